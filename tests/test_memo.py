import re
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from helpers import (
    EXAMPLE,
    LEVELS,
    ROOT,
    decided,
    decision,
    example_fit,
    loaded,
    page_with,
    pages,
    small_screen,
    write_study,
)
from pypdf import PdfReader

import screenvoi as sv
from screenvoi.models.model import chosen_model
from screenvoi.output.pdf import PrintedTable
from screenvoi.phrases import money
from screenvoi.track_record import track_record

TEN = {f"factor number {i}": [f"{'long name ' * 5}{x}" for x in "AB"] for i in range(10)}
ODD_SCREENS = {
    "zeros": (LEVELS, small_screen(yields=0), "None gave product"),
    "all the same": (LEVELS, small_screen(yields=42), "Lock in"),
    "at 100": (LEVELS, small_screen(yields=np.linspace(10, 100, 12)), "Lock in"),
    "five": (LEVELS, small_screen(size=5), "With only 5 reactions|Never tried"),
    "one factor": ({"ligand": list("ABCDEFGH")}, None, "Never tried"),
    "ten factors": (TEN, None, "conditions have been tried"),
    "one level": (LEVELS | {"solvent": ["THF"]}, None, "THF"),
    "nothing left": (LEVELS, small_screen(size=24), "Widening one factor alone"),
}


def memo(cli, folder):
    assert cli("report", folder)[0] in (0, 3)
    return pages(folder / "out" / "memo.pdf")


def test_the_example(cli, tmp_path):
    assert cli("report", EXAMPLE, "--out", tmp_path)[0] == 0
    first, bench, *_ = text = pages(tmp_path / "memo.pdf")
    found = decision(tmp_path)
    best = next(row for row in found["value_table"] if f", {row['k']} reaction" in first)
    for figure in (
        f"${best['cost']:,}",
        f"{round(best['p_pays'], 2):.0%}",
        "91.1%",
        "one unconfirmed run",
    ):
        assert figure in first
    assert money(found["break_even_value_per_point"], "$") in first
    assert "carry over to the plant" in first
    assert "In replays of published screens" in first
    assert not re.search(r"[α-ω]|\b(EVPI|MCMC|CRPS|ESS|R-hat|posterior)\b", first)
    assert found["batch"][0]["ligand"] in bench
    assert "18 of the 60" in " ".join(text[1:])
    assert "ligand matters most" in " ".join(text[1:])
    window = page_with("Map of", text)
    assert all(name in window for name in ("temperature", "concentration"))
    model = " ".join(text[text.index(page_with("What other models would advise", text)) :])
    assert all(name in model for name in ("gaussian", "tobit", "logit-additive", "beyond 100%"))
    assert found["provenance"]["stan_source_hash"][:16] in page_with("Provenance", text)


@pytest.mark.usefixtures("rough", "blank_figures")
def test_the_lock_in_example(cli, tmp_path):
    cli("report", ROOT / "data" / "lock-in", "--out", tmp_path)
    assert decision(tmp_path)["verdict"] == "lock_in"
    first = pages(tmp_path / "memo.pdf")[0]
    assert "Lock in" in first
    assert decision(tmp_path)["incumbent"]["condition"]["additive"] in first


@pytest.mark.parametrize("name", ODD_SCREENS)
@pytest.mark.usefixtures("sketchy")
def test_odd_screens_keep_page_one_to_one_page(cli, tmp_path, name):
    levels, screen, expected = ODD_SCREENS[name]
    screen = small_screen(levels, 6) if screen is None else screen
    text = memo(cli, write_study(tmp_path, screen, levels))
    assert re.search(expected, text[0])
    assert "Before you act" in text[0]
    assert re.match("FOR THE BENCH|THE SCREEN", re.sub(r"(?<=[A-Z]) (?=[A-Z]\b)", "", text[1]))
    assert not re.search(r"\b(nan|None|inf)\b(?! gave|\. Only| is yet)|e-\d", " ".join(text))


@pytest.mark.parametrize(("top", "verdict"), [(55, "nothing_listed"), (99.6, "lock_in")])
@pytest.mark.usefixtures("rough", "blank_figures")
def test_a_full_plate_is_locked_in_only_if_no_gain_could_pay(cli, tmp_path, top, verdict):
    screen = small_screen(size=24, yields=np.linspace(0, top, 24))
    first = memo(cli, write_study(tmp_path, screen, rest="[round]\nwiden = false"))[0]
    assert decision(tmp_path / "out")["verdict"] == verdict
    assert ("Lock in" in first) == (verdict == "lock_in")
    assert ("until more levels are listed" in first) == (verdict == "nothing_listed")


@pytest.mark.usefixtures("sketchy", "blank_figures")
def test_a_filled_sheet_that_the_study_lacks_heads_page_one(cli, tmp_path):
    write_study(tmp_path, rest="[round]\ntime_for_two = false")
    assert "Results are missing" not in memo(cli, tmp_path)[0]
    sheet = pd.read_csv(tmp_path / "out" / "next_round.csv").assign(**{"yield": 20})
    sheet.to_csv(tmp_path / "out" / "next_round.csv", index=False)
    first, bench = memo(cli, tmp_path)[:2]
    assert 'filled in on "out/next_round.csv"' in first
    assert "next_round_2.csv" in bench
    assert (tmp_path / "out" / "next_round_2.csv").exists()
    pasted = pd.concat([small_screen(), sheet])
    assert "Results are missing" not in memo(cli, write_study(tmp_path, pasted))[0]


def test_failed_checks_put_no_price_on_page_one(cli, tmp_path):
    first = memo(cli, write_study(tmp_path, rest="[sampler]\ndraws = 10\nretries = 0"))[0]
    assert "No recommendation" in first
    assert "$" not in first


@pytest.mark.usefixtures("sketchy")
def test_names_stay_text(cli, tmp_path):
    names = ["<b>", "$x$", "{{ 1 }}", "=1+1", "α-Ω", r"$\oops{$", "<img src=x>"]
    levels = {"<i>": names, "b": [1, 2]}
    text = memo(cli, write_study(tmp_path, small_screen(levels, 11), levels))
    for figure in ("Results by level", "Effect of each level"):
        assert all(name in page_with(figure, text) for name in names)


def test_factors_that_change_together_are_pointed_out(tmp_path):
    screen = small_screen().assign(heat=lambda t: np.where(t.base == "KOH", 20, 80))
    assert "base and heat always changed together" in repr(loaded(tmp_path, screen))


def test_only_the_default_priors_have_a_track_record(tmp_path):
    assert not track_record(chosen_model(loaded(tmp_path), "logit"))
    changed = loaded(tmp_path, rest="[model.priors]\nnoise = [-1, 0.7]")
    assert not track_record(chosen_model(changed))


@pytest.mark.usefixtures("sketchy", "blank_figures")
def test_a_study_can_bring_a_template_but_it_can_fetch_nothing(cli, tmp_path):
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    folder = tmp_path / "study"
    template = write_study(folder, rest='[memo]\ntemplate = "ours.html"') / "ours.html"
    extension = '{% extends "memo.html" %}{% block method %}<section>ADDED</section>{% endblock %}'
    template.write_text(extension.replace("ADDED", "Ours: {{ decision.verdict }}"))
    assert "Ours: buy" in memo(cli, folder)[-1]

    (tmp_path / "outside.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for source in (f"http://127.0.0.1:{server.server_port}/logo.png", "../outside.svg"):
            template.write_text(extension.replace("ADDED", f'<img src="{source}">'))
            status, said = cli("report", folder)
            assert (status, "only files beside the template" in said) == (2, True)
        server.shutdown()
    assert not asked


def test_results_give_plots():
    fit = example_fit("plateau")
    results = {"levels": fit.study, "effects": fit, "checks": fit, "value": decided(fit)}
    for kind, result in results.items():
        plot = sv.plot(result, kind)
        assert isinstance(plot, p9.ggplot)
        assert plot.draw().axes


def test_a_table_too_wide_for_the_page_is_split_and_loses_no_cell():
    header = ["", *(f"factor-{n}" for n in range(6)), *(f"forecast-{n}" for n in range(7))]
    rows = [[str(row), *(f"{row}/{n}" for n in range(13))] for row in (1, 2)]
    words, figures = PrintedTable(header, rows, 7).split_if_overfull()
    assert not (words.crowding or "overfull" in figures.crowding)
    assert [[*a, *b[1:]] for a, b in zip(words.rows, figures.rows, strict=True)] == rows
    assert [row[0] for row in figures.rows] == ["1", "2"]
    assert not words.split_if_overfull()[1].rows


def test_money_is_rounded_to_what_is_known():
    assert money(8163, "$", signed=True) == "+$8,200"
    assert money(1e-32, "$", signed=True) == "$0"
    assert money(17_500, "CHF", None) == "CHF\xa017,500"
    assert example_fit("plateau").study.economics.net(-11_499.7, cost=11_500) == "−$11,500"


def test_a_wheel_writes_the_memo_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    program = "import screenvoi.files as f, screenvoi.cli.main as m; print(f.STAN); m.main()"
    study = write_study(tmp_path / "study", under_screen="assay_error = 0")
    command = [sys.executable, "-c", program, "report", study]
    ran = subprocess.run(command, cwd=tmp_path / "site", check=True, capture_output=True, text=True)
    assert str(tmp_path / "site" / "screenvoi" / "stan") in ran.stdout
    page = PdfReader(tmp_path / "study" / "out" / "memo.pdf").pages[0]
    fonts = [font.get_object()["/BaseFont"] for font in page["/Resources"]["/Font"].values()]
    assert all("Source Sans" in name for name in fonts)

"""What `decide` writes, and what it must never lose."""

import csv
import subprocess
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from helpers import (
    COMMAND,
    LEVELS,
    advice_for,
    contents,
    decided,
    decision,
    edit,
    example_fit,
    loaded,
    small_screen,
    write_study,
)

import screenvoi as sv
from screenvoi.analysis import analyse
from screenvoi.engine import sampling
from screenvoi.models import prior
from screenvoi.models.shortlist import usual_size
from screenvoi.output import files
from screenvoi.saved import fits
from screenvoi.studies.settings import LevelCost

CHEAP = "value_per_point = 50000\ncost_per_reaction = 50\ncost_per_round = 0\nlargest_round = 3"


def test_the_files_agree_with_each_other(cli, tmp_path):
    assert cli("decide", write_study(tmp_path))[0] == 0
    out, found = tmp_path / "out", decision(tmp_path / "out")
    best = max(found["value_table"], key=lambda row: row["expected_net"])
    assert [row["k"] for row in found["value_table"]] == list(range(13))
    assert found["value_table"][found["recommended_k"]]["expected_net"] == found["expected_net"]
    assert found["recommended_k"] <= best["k"]
    shortfall = best["expected_net"] - found["expected_net"]
    assert shortfall <= 3 * found["monte_carlo_error"]["expected_net"]
    assert (found["screened"], found["incumbent"]["yield"], found["verdict"]) == (12, 55, "buy")
    assert set(found["provenance"]["inputs"]) == {"study.toml", "screen.csv"}

    sheet = pd.read_csv(out / "next_round.csv")
    assert sheet.pop("yield").isna().all()
    assert sheet.to_dict("records") == found["batch"][: found["recommended_k"]]
    predictions = pd.read_csv(out / "predictions.csv")
    assert (len(predictions), predictions.measured.count()) == (24, 12)
    assert predictions.p_best.sum() == pytest.approx(1, abs=0.002)

    saved = az.from_netcdf(out / "posterior.nc").load()
    assert saved.posterior.factor.values.tolist() == list(LEVELS)
    assert saved.equals(sv.to_arviz(sv.load_fit(out)))
    assert az.loo(saved).n_data_points == 12


@pytest.mark.usefixtures("rough")
def test_the_seed_decides_and_the_order_of_rows_does_not(cli, tmp_path, monkeypatch):
    def answer(name, screen, seed):
        cli("decide", write_study(tmp_path / name, screen), "--seed", seed)
        return decision(tmp_path / name / "out") | {"provenance": None, "title": None}

    first = answer("first", small_screen(), 7)
    monkeypatch.setenv("SCREENVOI_CORES", "1")
    assert answer("shuffled", small_screen().sample(frac=1, random_state=5), 7) == first
    assert answer("other", small_screen(), 8)["value_table"] != first["value_table"]


@pytest.mark.usefixtures("rough")
def test_three_rounds_lose_no_result_and_keep_names_as_text(cli, tmp_path):
    levels = {"ligand": ["<b>", "$x$", "{{ 1 }}", "=1+1", "三苯基膦"], "base": ["-OH", "@", "None"]}
    levels["heat"] = [-78, 0.5]
    write_study(tmp_path, small_screen(levels, 8), levels, economics=CHEAP)
    files, typed = ["screen.csv"], []
    for name in ("next_round.csv", "next_round_2.csv", "next_round_3.csv"):
        assert cli("decide", tmp_path)[0] == 0
        sheet = tmp_path / "out" / name
        header, *rows = csv.reader(sheet.read_text("utf-8-sig").splitlines())
        assert len(rows) == 3
        assert not any(cell.startswith(("=", "@", "-O")) for row in rows for cell in row)
        for row in rows:
            typed.append(11.25 + len(typed))
            row[-1] = typed[-1]
        with sheet.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        files.append(f"out/{name}")
        write_study(
            tmp_path,
            small_screen(levels, 8),
            levels,
            economics=CHEAP,
            under_screen=f"file = {files}",
        )
    study = sv.load_study(tmp_path)
    assert (len(study.screen), len(study.tried)) == (17, 17)
    assert set(typed) <= set(study.screen.value)


def test_an_edited_file_is_never_overwritten(cli, tmp_path):
    out = write_study(tmp_path) / "out"
    cli("decide", tmp_path)
    cli("decide", tmp_path)
    assert [path.name for path in out.glob("next_round*")] == ["next_round.csv"]
    for name in ("next_round.csv", "predictions.csv"):
        (out / name).write_text("my own work")
    cli("decide", tmp_path)
    assert (out / "next_round.csv").read_text() == "my own work"
    assert (out / "predictions_earlier_1.csv").read_text() == "my own work"
    assert (out / "next_round_2.csv").exists()


@pytest.mark.usefixtures("rough", "blank_figures")
def test_new_economics_are_priced_without_sampling(cli, tmp_path, monkeypatch):
    cli("report", write_study(tmp_path))
    before = decision(tmp_path / "out")
    for module in (prior, sampling):
        monkeypatch.setattr(module, "sample", None)
    edit(tmp_path / "study.toml", "= 5000", "= 50")
    assert cli("decide", tmp_path)[0] == 0
    assert decision(tmp_path / "out")["verdict"] == "lock_in"
    assert not (tmp_path / "out" / "memo.pdf").exists()  # it said to buy
    assert (tmp_path / "out" / "memo_earlier_1.pdf").exists()
    assert cli("report", tmp_path)[0] == 0

    (tmp_path / "screen.csv").unlink()
    repriced = decided(sv.load_fit(tmp_path / "out"), value_per_point=5000)
    assert round(repriced.expected_net) == before["expected_net"]


def test_failed_checks_write_their_files_and_no_advice(cli, tmp_path):
    status, said = cli("decide", write_study(tmp_path, rest="[sampler]\ndraws = 10\nretries = 0"))
    found = decision(tmp_path / "out")
    assert (status, found["verdict"], found["recommended_k"]) == (3, "checks_failed", None)
    assert "No recommendation" in said
    assert pd.read_csv(tmp_path / "out" / "next_round.csv").empty


def test_a_failure_while_writing_leaves_the_earlier_outputs(cli, tmp_path, monkeypatch):
    cli("decide", write_study(tmp_path))
    before = contents(tmp_path / "out")

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(files, "write_fit", full_disk)
    assert cli("decide", tmp_path, "--seed", 2)[0] == 2
    assert contents(tmp_path / "out") == before


def test_a_missing_pango_names_the_command(tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [COMMAND, "report", write_study(tmp_path / "study")]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "apt install libpango" in run.stderr) == (1, True)
    assert "Traceback" not in run.stderr


def test_every_step_of_a_yield_is_saved_exactly():
    yields = np.arange(-255 * 128, 255 * 128 + 1, dtype=np.float32) / 128
    back = fits._from_steps(fits._as_steps(yields), 128)
    assert back.dtype == np.float32 and np.array_equal(back, yields)


def test_the_incumbent_is_a_mean_and_a_limit_is_drawn(tmp_path):
    screen = small_screen().astype({"yield": str})
    screen = pd.concat([screen, screen[:1].assign(**{"yield": "80"})])  # its other run gave 0
    exact = {"under_screen": "assay_error = 0"}
    advice = advice_for(tmp_path, screen, **exact)
    assert (advice.incumbent.mean, len(advice.study.screen)) == (55, 13)

    screen.iloc[11, -1] = "≥90%"
    advice = advice_for(tmp_path, screen, **exact)
    drawn = advice.appraisal.valuation.incumbent_value(advice.fit.shortlist)
    assert advice.incumbent.censored
    assert drawn.min() >= 89.999
    assert drawn.std() > 1
    assert advice.incumbent.mean == pytest.approx(drawn.mean(), abs=0.01)


def test_cheap_reactions_are_not_held_to_the_shortlist(tmp_path):
    levels = {name: [f"{name}{i}" for i in range(9)] for name in "abc"}
    economics = "value_per_point = 50000\ncost_per_reaction = 1\ncost_per_round = 0"
    study = loaded(tmp_path, small_screen(levels), levels, economics=economics)
    assert decided(sv.fit(study)).recommended_k > usual_size(study)


def test_two_studies_of_one_name_keep_their_own_outputs(cli, tmp_path):
    for parent in ("first", "second", "first"):
        cli(
            "decide", write_study(tmp_path / parent / "screen"), "--out-under", tmp_path / "reports"
        )
    assert sorted(path.name for path in (tmp_path / "reports").iterdir()) == ["screen", "screen_2"]


@pytest.mark.parametrize(("version", "model"), [(1, "logit-additive"), (2, "plateau")])
def test_an_older_fit_opens_but_its_forecast_is_not_reused(version, model):
    fit = sv.load_fit(Path(__file__).with_name("saved") / f"fit-format-{version}.npz")
    assert (fit.model.name, len(fit.study.screen)) == (model, 12)
    assert fit.summary().rhat.max() < 1.05
    assert f"{'weight' if version == 2 else 'main_scale'}[ligand]" in fit.scalars
    assert not any("depth" in name or "_free" in name for name in fit.scalars)
    assert sv.to_arviz(fit).posterior["noise"].shape == fit.scalars["noise"].shape
    # A dear level calls for a shortlist of its own, which the old program can no longer draw.
    dear = fit.for_study(fit.study.with_lab(costs={"base": {"KOH": LevelCost(plant=9000)}}))
    assert analyse(dear).decision.best_round.expected_gain > 0
    fresh = decided(fit).fit
    assert (fit.outdated, fresh.outdated) == (True, False)
    assert not np.array_equal(fresh.survey.yields, fit.survey.yields)
    saved = fit.survey.yields  # its four chains count as one
    error = saved.std(0) / np.sqrt(len(saved) / 4)
    assert (np.abs(fresh.survey.yields.mean(0) - saved.mean(0)) < 3 * error).all()


def test_a_fit_of_the_present_format_opens_and_is_priced_as_saved():
    file = Path(__file__).with_name("saved") / "fit-format-3.npz"
    fit = sv.load_fit(file)
    assert (fit.model.name, len(fit.study.screen)) == ("plateau", 12)
    assert fit.study.to_frame()["yield"].max() == 55
    assert np.array_equal(decided(fit).fit.survey.yields, fit.survey.yields)


def test_chains_forecast_with_their_own_random_numbers():
    yields = example_fit("plateau").shortlist.yields
    by_chain = (yields - yields.mean(0)).reshape(4, -1)
    assert np.abs(np.corrcoef(by_chain)[np.triu_indices(4, 1)]).max() < 0.05

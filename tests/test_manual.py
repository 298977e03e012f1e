import io
import re
import shutil

import pandas as pd
import pytest
from helpers import ROOT, example_alone, small_screen, write_study
from manual import follow, save_files

pytestmark = pytest.mark.usefixtures("sketchy", "blank_figures")

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_COMMANDS = [
    page
    for page in PAGES
    if re.search("```(sh|python)", page.read_text("utf-8")) and page.stem != "tutorial"
]


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.stem)
def test_the_commands_run_as_written(page, cli, tmp_path, monkeypatch, brief_sensitivity):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("5000\n1500\n10000\n"))
    shutil.copytree(ROOT / "data", "data", ignore=shutil.ignore_patterns("out", "arylation"))
    example_alone(tmp_path / "data" / "arylation")
    lock_in = "data/lock-in/screen.csv"  # several pages fit it many times, so halve it
    pd.read_csv(lock_in)[::2].to_csv(lock_in, index=False)
    shutil.copy("data/trial/units.csv", ".")
    small_screen().to_excel("results.xlsx", index=False)
    write_study(tmp_path / "path" / "to" / "study")
    (tmp_path / "campaign").mkdir()
    if page.stem == "further-round":
        save_files(page.with_stem("first-plate"))
    save_files(page)
    before = set(tmp_path.rglob("*"))
    follow(page, cli, tmp_path / "campaign" if page.stem == "README" else None)
    assert set(tmp_path.rglob("*")) > before


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

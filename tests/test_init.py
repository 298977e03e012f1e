import io
import tomllib

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE, small_screen, stan_data

pytestmark = pytest.mark.usefixtures("rough", "blank_figures")

ECONOMICS = ["--value-per-point", 5000, "--cost-per-reaction", 1500, "--cost-per-round", 10000]


@pytest.fixture
def export(tmp_path):
    screen = pd.read_csv(EXAMPLE / "screen.csv").rename(columns={"yield": "Yield (%)"})
    screen.insert(0, "Sample ID", [f"X-{i}" for i in range(60)])
    screen.insert(1, "ligand_smiles", screen.ligand.map(lambda name: f"C{name}P"))
    screen = screen.assign(cone_angle=screen.ligand.factorize()[0] + 140.5, time=12, ee=range(60))
    (tmp_path / "export.csv").write_text("Exported results\n" + screen.to_csv(sep=";"))
    return tmp_path / "export.csv"


def test_the_draft_is_the_study_one_would_write(cli, export):
    status, said = cli("init", export, *ECONOMICS)
    assert status == 0
    assert "ligand_smiles: restatement (fixed by ligand)" in said
    assert "cone_angle: restatement (fixed by ligand)" in said
    assert "time: constant" in said
    assert "ee: result" in said
    assert stan_data(export.parent) == stan_data(EXAMPLE)


def test_economics_are_asked_for_and_never_assumed(cli, export, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    status, said = cli("init", export)
    assert status == 2
    assert "--cost-per-reaction, --cost-per-round" in said
    assert not export.with_name("study.toml").exists()

    monkeypatch.setattr("sys.stdin", io.StringIO("5,000\n5000\n20\n300\n"))
    assert cli("init", export)[0] == 0
    economics = tomllib.loads(export.with_name("study.toml").read_text())["economics"]
    assert economics == {"value_per_point": 5000, "cost_per_reaction": 20, "cost_per_round": 300}


def test_an_ambiguous_unit_is_asked_about(cli, tmp_path, terminal):
    small_screen(yields=np.linspace(0, 0.05, 12)).to_csv(tmp_path / "low.csv", index=False)
    terminal("2")
    assert cli("init", tmp_path / "low.csv", *ECONOMICS)[0] == 0
    assert 'unit = "fraction"' in (tmp_path / "study.toml").read_text()


def test_a_study_file_is_never_overwritten(cli, export):
    theirs = export.with_name("study.toml")
    theirs.write_text("# another study")
    assert cli("init", export, *ECONOMICS)[0] == 0
    assert cli("init", export, *ECONOMICS)[0] == 2
    assert theirs.read_text() == "# another study"


def test_settings_off_any_grid_become_a_range_inside_them(cli, tmp_path):
    screen = small_screen(size=20).assign(heat=np.random.default_rng(0).uniform(31, 118, 20))
    screen.to_csv(tmp_path / "flow.csv", index=False)
    assert cli("init", tmp_path / "flow.csv", *ECONOMICS)[0] == 0
    steps = tomllib.loads((tmp_path / "study.toml").read_text())["factors"]["heat"]
    assert screen.heat.min() <= steps["from"] < steps["to"] <= screen.heat.max()


def test_from_a_results_file_to_a_memo(cli, tmp_path):
    small_screen().to_excel(tmp_path / "results.xlsx", index=False)
    command = ["init", tmp_path / "results.xlsx", "--report-under", tmp_path / "reports"]
    assert cli(*command, *ECONOMICS)[0] == 0
    assert (tmp_path / "reports" / "results" / "memo.pdf").exists()
    assert "already describes" in cli(*command)[1]

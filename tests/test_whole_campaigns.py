"""Every command in turn, on each kind of study that is no plain yield."""

import numpy as np
import pandas as pd
import pytest
from helpers import LEVELS, decision, edit, grid, pages, write_study

pytestmark = pytest.mark.usefixtures("sketchy")

LIMITS = """
[[requirement]]
response = "ee"
at_least = 80
[[requirement]]
response = "impurity"
at_most = 1
"""
KINDS = {
    "a cost under limits": ('goal = "minimise"\nrange = [0, inf]', LIMITS),
    "across substrates": ('across = "base"', ""),
}


def measured(sheet, kind):
    """A made-up truth, in the columns that this kind of study has."""
    ligand = sheet.ligand.map({"XPhos": 1, "SPhos": 0.7, "dppf": 0.4, "PPh3": 0.1})
    share = ligand * (0.4 + sheet.heat / 160) * np.where(sheet.base == "KOH", 1, 0.8)
    if kind == "across substrates":
        return sheet.assign(**{"yield": (100 * share).round(1)})
    others = {"ee": (75 + 20 * ligand - sheet.heat / 10).round(), "impurity": sheet.heat / 100}
    return sheet.assign(**{"yield": (300 - 250 * share).round(1)}, **others)


@pytest.mark.parametrize("kind", KINDS)
def test_from_a_design_to_a_second_round(cli, tmp_path, kind, brief_sensitivity):
    def ran(*arguments):
        status, said = cli(*arguments)
        assert status == 0, said
        return said

    under_screen, rest = KINDS[kind]
    economics = "value_per_point = 50000\ncost_per_reaction = 50\ncost_per_round = 100"
    write_study(tmp_path, "", LEVELS, under_screen=under_screen, economics=economics, rest=rest)
    screen, out = tmp_path / "screen.csv", tmp_path / "out"
    screen.unlink()
    ran("design", tmp_path, "--runs", 10)
    designed = pd.read_csv(screen)
    assert [*designed] == [*measured(designed[[*LEVELS]], kind)]
    measured(designed, kind).to_csv(screen, index=False)

    ran("decide", tmp_path)
    first = decision(out)
    assert first["verdict"] == "buy"
    measured(grid(), kind).to_csv(tmp_path / "all.csv", index=False)
    assert "CRPS" in ran("audit", out, tmp_path / "all.csv")

    sheet = out / "next_round.csv"
    measured(pd.read_csv(sheet), kind).to_csv(sheet, index=False)
    edit(tmp_path / "study.toml", '"screen.csv"', '["screen.csv", "out/next_round.csv"]')
    ran("decide", tmp_path)
    winner = decision(out)["incumbent"]["condition"]
    assert (winner["ligand"], winner["heat"]) == ("XPhos", 80)

    with (tmp_path / "study.toml").open("a") as file:
        file.write("[round]\nwiden = false\n")
    assert "held-out reactions" in ran("check", tmp_path, "--folds", 2)
    assert "plateau" in pages(out / "check.pdf")[0]

"""A round that looks like a plate, and advice for a group that does not know its value."""

import numpy as np
import pandas as pd
import pytest
from helpers import LEVELS, decided, decision, grid, loaded, pages, small_screen, write_study

import screenvoi as sv
from screenvoi.phrases import money
from screenvoi.reading.plates import plate_size
from screenvoi.studies.worksheet import placed, sheet_to_fill

pytestmark = pytest.mark.usefixtures("rough")

COSTS = "cost_per_reaction = 500\ncost_per_round = 2000"
MANY = {"ligand": [f"L{n:02}" for n in range(20)], "base": ["KOH", "DBU", "TEA"], "heat": [40, 80]}


@pytest.mark.parametrize(
    ("cells", "size"),
    [
        (["A1", "D6"], 24),
        (["a01", "B12"], 96),
        (["P3", "A1"], 384),
        (["AF48"], 1536),
        (["1", "2"], None),
    ],
)
def test_the_plate_is_the_smallest_that_has_the_wells(cells, size):
    assert plate_size(cells) == size


def test_init_sees_the_plate_or_asks_for_it_and_for_what_a_point_is_worth(cli, tmp_path, terminal):
    screen = small_screen()
    screen.assign(Well=[f"A{n}" for n in range(1, 13)]).to_csv(tmp_path / "wells.csv", index=False)
    costs = ("--cost-per-reaction", 500, "--cost-per-round", 2000)
    assert cli("init", tmp_path / "wells.csv", *costs, "--out", tmp_path / "seen")[0] == 0
    seen = sv.load_study(tmp_path / "seen")
    assert (seen.lab.rules.wells, seen.lab.rules.most_plates, seen.economics.value_known) == (
        96,
        1,
        False,
    )

    screen.to_csv(tmp_path / "plain.csv", index=False)
    terminal("", "500", "2000", "130", "900", "24")
    assert cli("init", tmp_path / "plain.csv", "--out", tmp_path / "asked")[0] == 0
    asked = sv.load_study(tmp_path / "asked")
    assert (asked.lab.rules.wells, asked.economics.value_per_point) == (24, 130 * 900 / 65)


def test_a_drafted_plate_has_one_temperature(cli, tmp_path):
    plate = grid().query("heat == 50").rename(columns={"heat": "Temp (°C)"})
    plate = plate.assign(well=[f"{r}{c}" for r in "AB" for c in range(1, 5)])
    plate.assign(**{"yield": [3, 9, 30, 41, 0, 2, 12, 15]}).to_csv(tmp_path / "p.csv", index=False)
    money = ("--value-per-point", 5000, "--cost-per-reaction", 300, "--cost-per-round", 2000)
    assert cli("init", tmp_path / "p.csv", *money)[0] == cli("decide", tmp_path)[0] == 0
    sheet = pd.read_csv(tmp_path / "out" / "next_round.csv")
    assert len(sheet) > 3 and sheet["Temp (°C)"].nunique() == sheet.plate.nunique() == 1


def test_a_plate_with_no_leader_takes_its_best_result_as_reference(tmp_path):
    rules = '[round]\nwells = 24\nshared = ["heat"]\nreference_wells = 2'
    study = loaded(tmp_path, rest=rules)
    sheet, screen = sheet_to_fill(study, study.untried), small_screen()
    for heat, plate in sheet.groupby("heat"):
        best = screen[screen.heat == heat].nlargest(1, "yield")
        assert len(plate.merge(best, on=list(LEVELS))) == 2


def test_a_plate_keeps_to_its_reagents_and_pays_for_its_references(cli, tmp_path):
    rules = "[round]\nwells = 24\nmost_plates = 1\nmost_reagents = 3\nreference_wells = 2"
    economics = "value_per_point = 50000\ncost_per_reaction = 100\ncost_per_round = 2000"
    cli("report", write_study(tmp_path, small_screen(MANY), MANY, economics=economics, rest=rules))
    found, sheet = decision(tmp_path / "out"), pd.read_csv(tmp_path / "out" / "next_round.csv")
    is_best = (sheet[list(MANY)] == pd.Series(found["incumbent"]["condition"])).all(axis=1)
    assert (is_best.sum(), len(sheet)) == (2, found["recommended_k"] + 2)
    assert sum(found["cost"].values()) == 2000 + 100 * len(sheet)
    assert sheet.well.is_unique and sheet[~is_best].ligand.nunique() == 3
    memo = " ".join(pages(tmp_path / "out" / "memo.pdf"))
    assert all(
        words in memo for words in ("a check", "2 reference wells at $100", "ligand by base")
    )


def test_a_crossed_batch_lies_in_rows_and_columns(tmp_path):
    study = loaded(tmp_path, small_screen(MANY), MANY, rest="[round]\nwells = 24")
    wanted = grid(MANY).query("ligand < 'L05' and heat == 80").iloc[1:]
    places = placed(study, study.space.find(wanted.to_numpy().tolist()))
    laid = study.space.frame(places.condition.to_numpy()).assign(
        row=places.well.str[0], column=places.well.str[1:]
    )
    assert len(laid) == 14
    assert (
        laid.groupby("column").ligand.nunique().max()
        == laid.groupby("row").base.nunique().max()
        == 1
    )


@pytest.mark.parametrize(
    ("price", "value", "shown"),
    [
        (
            "product_value_per_kg = 1100",
            200 * 1100 / 55,
            "200 kg × $1,100 of product a kg ÷ 55 points",
        ),
        (
            "materials_cost_per_kg = 1300",
            200 * 1300 / 65,
            "200 kg × $1,300 of materials a kg ÷ 65 points",
        ),
    ],
)
@pytest.mark.usefixtures("blank_figures")
def test_the_value_of_a_point_is_worked_out_and_the_sum_is_shown(
    cli, tmp_path, price, value, shown
):
    cli("report", write_study(tmp_path, economics=f"amount_kg = 200\n{price}\n{COSTS}"))
    assert decision(tmp_path / "out")["economics"]["value_per_point"] == value
    assert shown in pages(tmp_path / "out" / "memo.pdf")[0]


def test_with_no_value_page_one_says_what_a_point_must_be_worth(cli, tmp_path):
    assert cli("report", write_study(tmp_path, economics=COSTS))[0] == 0
    found, memo = decision(tmp_path / "out"), pages(tmp_path / "out" / "memo.pdf")
    size, worth = (
        len(pd.read_csv(tmp_path / "out" / "next_round.csv")),
        found["break_even_value_per_point"],
    )
    shown = money(worth, "$")
    assert f"A round of {size} pays if a point of yield is worth more than {shown}" in memo[0]
    assert found["verdict"] == "needs_value"
    assert found["expected_net"] is found["economics"]["value_per_point"] is None
    assert not any(
        words in " ".join(memo) for words in ("the study assumes", "Chance that it pays")
    )

    fit = sv.load_fit(tmp_path / "out")
    assert np.isnan(decided(fit).expected_net)
    verdicts = [decided(fit, value_per_point=times * worth).verdict for times in (0.7, 1.4)]
    assert verdicts == ["lock_in", "buy"]

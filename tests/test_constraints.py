"""Plates, level costs and a required second response, from the study file to the memo."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ECONOMICS,
    LEVELS,
    ROOT,
    advice_for,
    decision,
    grid,
    pages,
    small_screen,
    write_study,
)

from screenvoi.output.pages.bench import cost_lines

pytestmark = pytest.mark.usefixtures("rough")


@pytest.mark.usefixtures("blank_figures")
def test_the_plate_example_obeys_its_rules_and_its_costs_add_up(cli, tmp_path):
    study = tomllib.loads((ROOT / "data" / "plates" / "study.toml").read_text())
    assert cli("report", ROOT / "data" / "plates", "--out", tmp_path)[0] == 0
    sheet, found = pd.read_csv(tmp_path / "next_round.csv"), decision(tmp_path)
    rules, economics = study["round"], study["economics"]
    assert len(sheet) == found["recommended_k"] > 0
    assert len(sheet) % rules["step"] == 0
    assert (sheet.groupby("plate").temperature.nunique() == 1).all()
    assert not sheet.duplicated(["plate", "well"]).any()

    cost = economics["cost_per_round"] + len(sheet) * economics["cost_per_reaction"]
    cost += sheet.plate.nunique() * rules["cost_per_plate"]
    for factor, levels in study["costs"].items():
        for level, amounts in levels.items():
            uses = (sheet[factor] == level).sum()
            cost += uses * amounts.get("per_reaction", 0) + (uses > 0) * amounts.get("once", 0)
    assert cost == sum(found["cost"].values()) <= rules["budget"]
    first, bench, *rest = pages(tmp_path / "memo.pdf")
    assert f"${cost:,}" in first
    assert f"Total ${cost:,}" in bench + rest[0]
    assert "constraints" in first
    assert "Plate 1: temperature" in bench
    assert first.count("The advice") == 1
    for row in found["value_table"]:
        worth = economics["value_per_point"] * row["expected_gain"]
        assert row["expected_net"] == pytest.approx(worth - row["cost"], abs=1.5)


def test_every_line_of_the_bill(tmp_path):
    rest = """[round]\nshared = ["heat"]\nwells = 4\ncost_per_plate = 70\nsizes = [12]
[costs.ligand]\nXPhos = { per_reaction = 11, once = 300 }"""
    advice = advice_for(tmp_path, rest=rest)
    left = advice.study.space.frame(advice.study.untried)
    plates = np.ceil(left.heat.value_counts() / 4).sum()
    expected = [2000, 12 * 500, 70 * plates, 11 * (left.ligand == "XPhos").sum(), 300]
    assert [amount for _, amount in cost_lines(advice)] == expected
    assert advice.appraisal.pricing.costs.tolist() == [0, sum(expected)]


def test_rules_that_bind_nothing_change_nothing(tmp_path):
    free = advice_for(tmp_path / "free")
    loose = advice_for(tmp_path / "loose", rest="[round]\nbudget = 1e9\nwells = 96")
    pd.testing.assert_frame_equal(free.value_table, loose.value_table)
    broke = advice_for(tmp_path / "broke", rest="[round]\nbudget = 100")
    assert (broke.verdict, broke.recommended_k) == ("lock_in", 0)
    assert "budget" in repr(broke)


def test_plant_costs_change_the_incumbent_and_the_winner(tmp_path):
    screen = small_screen()
    costly = screen.ligand.iloc[-1]
    advice = advice_for(tmp_path, rest=f"[costs.ligand]\n{costly} = {{ plant = 600000 }}")
    assert advice.incumbent.mean == screen[screen.ligand != costly]["yield"].max()
    assert advice.predictions().query("ligand == @costly").p_best.sum() == 0
    assert costly not in advice.batch.ligand.tolist()
    assert advice.appraisal.at_value(advice.break_even * 1.1).pricing.best
    assert not advice.appraisal.at_value(advice.break_even * 0.9).pricing.best


def test_reactions_under_way_count_and_are_not_proposed_again(tmp_path, monkeypatch):
    monkeypatch.setattr("screenvoi.models.forecast.PRICING_DRAWS", 9600)  # two prices are compared
    free = advice_for(tmp_path)
    free.batch[list(LEVELS)].to_csv(tmp_path / "running.csv", index=False)
    waiting = advice_for(tmp_path, rest='[round]\nunder_way = "running.csv"')
    assert not set(waiting.decision.candidates) & set(free.decision.to_run)
    left_over = (
        free.appraisal.pricing.expected_gain[-1]
        - free.appraisal.pricing.expected_gain[free.appraisal.pricing.best]
    )
    assert waiting.appraisal.pricing.expected_gain[-1] == pytest.approx(left_over, abs=0.15)
    assert waiting.appraisal.pricing.costs[1] == 2500


def with_ee(best):
    screen = grid().sample(16, random_state=0).assign(**{"yield": np.linspace(0, 60, 16)})
    ee = np.where(screen.ligand.isin(["XPhos", "SPhos"]), best, -70) + np.linspace(-2, 2, 16)
    return screen.assign(ee=np.where(screen["yield"] > 0, ee, 99))


def test_only_conditions_that_meet_the_requirement_count(tmp_path):
    screen = with_ee(best=90)
    advice = advice_for(tmp_path, screen, rest='[requirement]\nresponse = "ee"\nat_least = 80')
    assert len(advice.study.requirements[0].screen) == 15  # an ee without product means nothing
    assert advice.incumbent.mean == screen[1:].query("ee >= 80")["yield"].max()
    forecast = advice.predictions(advice.study.untried)
    good = forecast.ligand.isin(["XPhos", "SPhos"])
    assert forecast.p_qualifies[good].min() > 0.6
    assert forecast.p_qualifies[~good].max() < 0.15
    assert (forecast.p_beats_incumbent <= forecast.p_qualifies + 0.05).all()


@pytest.mark.usefixtures("blank_figures")
def test_no_screened_condition_qualifies(cli, tmp_path):
    write_study(tmp_path, with_ee(best=60), rest='[requirement]\nresponse = "ee"\nat_least = 65')
    assert cli("report", tmp_path)[0] == 0
    assert decision(tmp_path / "out")["incumbent"] is None
    assert "nothing to lock in" in pages(tmp_path / "out" / "memo.pdf")[0]


@pytest.mark.usefixtures("blank_figures")
def test_the_memo_says_whether_the_advice_holds_across_values(cli, tmp_path):
    for low, expected in ((4000, "The advice holds"), (10, "The advice does not hold")):
        economics = f"{ECONOMICS}\nvalue_per_point_low = {low}\nvalue_per_point_high = 9000"
        cli("report", write_study(tmp_path, economics=economics))
        assert expected in pages(tmp_path / "out" / "memo.pdf")[0]


def test_a_condition_that_loses_money_is_no_incumbent(tmp_path):
    rest = "[costs.base]\nKOH = { plant = 400000 }\nDBU = { plant = 400000 }"
    advice = advice_for(tmp_path, rest=rest)
    assert advice.incumbent is None
    assert (
        advice.appraisal.pricing.expected_gain[-1] < 3
    )  # a yield must pass 80% to be worth anything


def test_one_block_means_one_temperature(tmp_path):
    advice = advice_for(tmp_path, rest='[round]\nshared = ["heat"]\nwells = 24\nmost_plates = 1')
    assert advice.recommended_k > 1
    assert advice.batch.heat.nunique() == 1

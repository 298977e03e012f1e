"""Continuous factors, the operating window, tolerances, and blocks that read high or low."""

import json
import tomllib
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import (
    LEVELS,
    ROOT,
    advice_for,
    decided,
    decision,
    grid,
    loaded,
    pages,
    small_screen,
    write_study,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

import screenvoi as sv
from screenvoi.decision.noisy import NoisyGains
from screenvoi.decision.pricing import price
from screenvoi.decision.terms import Terms
from screenvoi.models import forecast, window
from screenvoi.models.forecast import Request
from screenvoi.models.model import chosen_model
from screenvoi.models.prior import from_prior
from screenvoi.studies.blocks import linked
from screenvoi.studies.continuous import dialled

DOE = ROOT / "data" / "doe"
OPTIONS = ("--value-per-point", 5000, "--cost-per-reaction", 500, "--cost-per-round", 2000)


def true_yield(table):
    """Of the made-up design in data/doe."""
    heat, time, catalyst = ((np.asarray(table, float) - [70, 6, 2]) / [20, 4, 1]).T
    linear = 82 + 7 * heat + 5 * time + 4 * catalyst
    return linear - 9 * heat**2 - 5 * time**2 - 3 * catalyst**2 - 4 * heat * time


@pytest.fixture(scope="module")
def doe_out(tmp_path_factory):
    out = tmp_path_factory.mktemp("doe")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(forecast, "SURVEY_DRAWS", (100, 200))
        patch.setattr(forecast, "PRICING_DRAWS", 2400)
        patch.setattr(window, "DRAWS", 320)
        sv.report(decided(sv.fit(sv.load_study(DOE)), value_per_point=50_000), out)
    return out


@given(
    st.integers(-800, 3000),
    st.integers(1, 5000),
    st.sampled_from([1, 10, 1000]),
    st.integers(7, 26),
)
def test_dialled_settings_are_round_and_fill_the_range(start, width, scale, most):
    low, high = start / scale, (start + width) / scale
    settings = dialled(low, high, most)
    assert (settings[0], settings[-1]) == (low, high)
    assert 3 <= len(settings) <= most + 1
    assert (np.diff(settings) > 0).all()
    assert all(len(f"{x:g}".replace(".", "").strip("-0")) <= 6 for x in settings)


def test_a_precise_quadratic_is_forecast_nearly_as_well_as_by_a_quadratic(doe_out):
    table = pd.read_csv(doe_out / "predictions.csv")
    assert np.sqrt(np.mean((table["mean"] - true_yield(table.iloc[:, :3])) ** 2)) < 1.2
    best = decision(doe_out)["best_setting"]
    assert true_yield([[*best.values()]])[0] > true_yield(table.iloc[:, :3]).max() - 0.5


def test_a_round_confirms_the_best_setting_and_has_no_near_twins(doe_out):
    found = decision(doe_out)
    assert found["verdict"] == "buy"
    assert found["batch"][0] == found["best_setting"]
    run = pd.read_csv(DOE / "screen.csv").iloc[:, :3].to_numpy().tolist()
    places = np.array([[*x.values()] for x in found["batch"] if [*x.values()] not in run]) / [
        40,
        8,
        2,
    ]
    assert min(np.abs(a - b).max() for a, b in combinations(places, 2)) >= 0.1 - 1e-9


def test_the_window_holds(doe_out):
    low, high = np.array([*json.loads((doe_out / "window.json").read_text())["ranges"].values()]).T
    assert np.prod((high - low) / [40, 8, 2]) > 0.1
    assert (true_yield(np.random.default_rng(0).uniform(low, high, (1000, 3))) >= 75).mean() > 0.95
    assert any(
        "chance of yield of at least 75% is 90%" in page for page in pages(doe_out / "memo.pdf")
    )


def test_init_drafts_a_design_as_continuous(cli, tmp_path):
    assert cli("init", DOE / "screen.csv", "--out", tmp_path, *OPTIONS)[0] == 0
    drafted, written = (tomllib.loads((x / "study.toml").read_text()) for x in (tmp_path, DOE))
    assert drafted["factors"] == written["factors"]


@pytest.mark.usefixtures("rough")
def test_ten_continuous_factors_from_design_to_advice(tmp_path):
    levels = {f"x{number}": "{ from = 0, to = 100 }" for number in range(10)}
    write_study(tmp_path, "", levels)
    sheet = sv.design(sv.load_study(tmp_path, with_results=False), 30).sheet
    settings = sheet.iloc[:, :10]
    assert (settings.max() - settings.min()).min() >= 70
    sheet["yield"] = (20 + 0.6 * settings.x3).round(1)
    study = loaded(tmp_path, sheet, levels, rest="[sampler]\ndraws = 100\nretries = 0")
    assert len(study.conditions) < 18_000
    found = decided(sv.fit(study))
    assert study.choice(found.best_setting)["x3"] >= 90


@pytest.mark.parametrize(
    ("levels", "place"), [(LEVELS, 0.9), ({"a": [1, 2, 3], "b": [4, 5]}, -0.5)]
)
def test_settings_alone_are_expected_to_reach_less(tmp_path, levels, place):
    study = loaded(tmp_path, small_screen(levels, 5), levels, rest="[sampler]\ndraws = 2400")
    request = Request(np.arange(1), 2400, 2400)
    drawn, _ = from_prior(study, chosen_model(study), study.modelling.sampler, request)
    assert logit((drawn["ceiling"].draws - 2) / 103).mean() == pytest.approx(place, abs=0.3)


@pytest.mark.usefixtures("rough")
def test_a_tolerance_moves_the_winner_off_a_cliff(tmp_path):
    heat = np.arange(40, 101, 5)
    screen = pd.DataFrame(
        {"heat": heat, "yield": [40, 55, 68, 77, 80, 81, 81, 82, 84, 86, 30, 8, 3]}
    )
    levels = {"heat": "{ from = 40, to = 100 }"}
    rests = ("", "[tolerance]\nheat = 5")
    exact, drifting = (advice_for(tmp_path, screen, levels, rest=rest) for rest in rests)
    assert exact.study.choice(exact.incumbent.condition) == {"heat": 85}
    assert 60 <= drifting.study.choice(drifting.incumbent.condition)["heat"] <= 80


@pytest.mark.parametrize("top", [50, 92])
@pytest.mark.usefixtures("rough")
def test_a_stated_error_holds_at_the_top_of_the_screen(tmp_path, top):
    shares = np.minimum(np.linspace(0, 1.4, 20), 1) + np.tile([0.02, -0.02], 10)
    screen = grid()[:20].assign(**{"yield": (top * shares).round(1)})
    found = advice_for(tmp_path, screen, under_screen="assay_error = 5")
    assert found.incumbent.repeat_sd == pytest.approx(5, rel=0.2)
    assert top - 4 < found.incumbent.expected < screen["yield"].max() + 1


def two_days(tmp_path, second, **text):
    first = grid()[:16].assign(**{"yield": np.linspace(10, 80, 16).round()})
    screen = pd.concat([first.assign(Day="Mon"), second(first).assign(Day="Tue")])
    return advice_for(tmp_path, screen, LEVELS, under_screen='block = "Day"', **text)


@pytest.mark.usefixtures("rough")
def test_a_shift_is_learned_from_shared_conditions(tmp_path):
    def second(first):
        repeats = first[-5:].assign(**{"yield": first["yield"][-5:] - [9, 11, 10, 9, 11]})
        return pd.concat([repeats, grid()[16:19].assign(**{"yield": [60, 78, 66]})])

    found = two_days(tmp_path, second)
    sv.save(found, tmp_path / "out")
    monday, tuesday = decision(tmp_path / "out")["blocks"]
    assert (monday["name"], monday["shift"], tuesday["name"]) == ("Mon", 0, "Tue")
    assert tuesday["low"] < -10 < tuesday["high"] < 0
    assert (found.incumbent.mean, found.incumbent.expected > 82) == (78, True)
    assert "Tue read about" in repr(found)


@pytest.mark.usefixtures("rough")
def test_a_better_round_with_nothing_shared_is_not_explained_away(tmp_path):
    found = two_days(tmp_path, lambda _: grid()[16:20].assign(**{"yield": [90, 93, 95, 91]}))
    assert (found.incumbent.expected, found.shifts[1].shift) == (95, 0)
    assert "taken as it reads" in repr(found)


@pytest.mark.usefixtures("rough")
def test_better_conditions_do_not_hide_a_day_that_reads_low(tmp_path):
    def second(first):
        repeats = first[-3:].assign(**{"yield": first["yield"][-3:] - [9, 11, 10]})
        return pd.concat([repeats, grid()[16:].assign(**{"yield": np.linspace(70, 84, 8)})])

    tuesday = two_days(tmp_path, second).shifts[1]
    assert tuesday.low < -10 < tuesday.shift < -5


def test_blocks_are_linked_through_one_another():
    block, condition = np.array([0, 1, 2, 2, 3, 3, 0]), np.array([5, 6, 5, 6, 7, 8, 8])
    assert [*linked(block, condition, condition != 8, 4)] == [False, True, True, False]


@pytest.mark.parametrize(("drift", "included"), [(0, False), (15, True)])
def test_a_reference_joins_a_round_only_when_the_day_can_drift(drift, included):
    rng = np.random.default_rng(0)
    value = np.column_stack([np.full(9000, 80.0), rng.normal(72, 8, (9000, 3))])
    measured = value + rng.normal(0, 1, value.shape) + rng.normal(0, drift, (9000, 1))
    tried, nothing = np.arange(4) == 0, np.zeros(4, bool)
    gains = NoisyGains(
        value, measured, np.ones(value.shape, bool), tried, nothing, value[:, 0], 3000
    )
    pricing = price(gains, Terms(1000, 0, np.zeros(4), [2]), references=np.array([0]))
    assert (0 in pricing.batches[1]) == included


def test_init_finds_a_column_of_days(cli, tmp_path):
    first = grid().assign(**{"yield": np.linspace(5, 80, 24).round()}, Day=1)
    pd.concat([first, first[-4:].assign(Day=2)]).to_csv(tmp_path / "screen.csv", index=False)
    assert cli("init", tmp_path / "screen.csv", *OPTIONS)[0] == 0
    assert sv.load_study(tmp_path).sources.blocks == ("1", "2")

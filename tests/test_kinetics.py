"""The kinetics model against screens simulated from a known rate law."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from helpers import grid, loaded, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st

import screenvoi as sv
from screenvoi.errors import InputError, SamplerError
from screenvoi.models.fit import fit_key
from screenvoi.models.model import chosen_model

LOG_RATE = {"XPhos": 0.7, "SPhos": 0.0, "dppf": -0.7}  # at 50 °C
ACTIVATION = {"XPhos": 58, "SPhos": 70, "dppf": 82}
ORDER, FINAL_YIELD, HOTTEST = 1.3, 85, 70
UNTIMED = {"ligand": list(LOG_RATE), "temp_C": [30, 40, 50, 60, HOTTEST], "acid_M": [0.5, 1, 1.5]}
TIMED = UNTIMED | {"time_h": [0.5, 1, 2]}
SHORT = "[sampler]\nchains = 2\ndraws = 150\nretries = 0"


def true_yield(conditions, scatter=0):
    energy = conditions.ligand.map(ACTIVATION).astype(float) * 1000
    heat = np.exp(-energy / 8.314 * (1 / (conditions.temp_C + 273.15) - 1 / 323.15))
    rate = 0.5 * np.exp(conditions.ligand.map(LOG_RATE).astype(float) + scatter) * heat
    extent = rate * conditions.acid_M**ORDER * conditions.get("time_h", 1)
    return FINAL_YIELD * (1 - np.exp(-extent))


def cool_screen(levels, size=30):
    screen = grid(levels).query("temp_C < @HOTTEST").sample(size, random_state=0)
    screen["yield"] = true_yield(screen, np.random.default_rng(0).normal(0, 0.08, size)).round(1)
    return screen


def fitted(folder, screen, levels, **study):
    return sv.fit(loaded(folder, screen, levels, **study), "kinetics")


@cache
def default_fit(timed):
    levels = TIMED if timed else UNTIMED
    with TemporaryDirectory() as folder:
        return fitted(Path(folder), cool_screen(levels), levels)


def recovers(fit, name, truth, within):
    low, high = np.quantile(fit.scalars[name], [0.005, 0.995])
    return low < truth < high and abs(fit.scalars[name].mean() - truth) < within


@pytest.mark.parametrize("timed", [True, False])
def test_recovers_the_rate_law_and_passes_its_checks(timed):
    fit = default_fit(timed)
    assert fit.diagnostics.passed
    assert recovers(fit, "activation_energy[temp_C]", 70, within=7)
    assert recovers(fit, "order[acid_M]", ORDER, within=0.2)
    assert recovers(fit, "final_yield", FINAL_YIELD, within=8)
    assert recovers(fit, "activation_shift[ligand: XPhos]", -12, within=9)  # shrunk towards zero
    assert recovers(fit, "activation_shift[ligand: dppf]", 12, within=9)


@pytest.mark.parametrize("timed", [True, False])
def test_extrapolates_to_a_hotter_temperature(timed):
    fit = default_fit(timed)
    conditions = fit.study.space.frame(fit.survey.conditions)
    hot = (conditions.temp_C == HOTTEST).to_numpy()
    truth, draws = true_yield(conditions[hot]).to_numpy(), fit.survey.yields[:, hot]
    low, middle, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=0)
    assert np.abs(middle - truth).mean() < 5
    assert np.mean((low < truth) & (truth < high)) >= 0.75  # 14 of the 18


def test_kelvin_under_a_role_named_by_the_study(tmp_path):
    screen = cool_screen(UNTIMED).eval("temp_C = temp_C + 273").rename(columns={"temp_C": "T"})
    levels = {name: UNTIMED[name] for name in ("ligand", "acid_M")} | {"T": [303, 313, 323, 333]}
    rest = f'[units]\nT = "K"\n[model.roles]\ntemperature = ["T"]\n{SHORT}'
    assert recovers(fitted(tmp_path, screen, levels, rest=rest), "activation_energy[T]", 70, 7)


@pytest.mark.parametrize(
    ("name", "written"), [("T (°C)", lambda c: c), ("T (°F)", lambda c: round(1.8 * c + 32))]
)
def test_a_hot_screen_is_read_in_the_unit_of_its_header(tmp_path, name, written):
    celsius, times = [200, 220, 240, 260, 280], [1, 2, 4]
    screen = grid({name: celsius, "time": times})
    rate = 0.2 * np.exp(-80_000 / 8.314 * (1 / (screen[name] + 273.15) - 1 / 513.15))
    screen["yield"] = (FINAL_YIELD * (1 - np.exp(-rate * screen.time))).round(1)
    screen[name] = screen[name].map(written)
    levels = {name: list(map(written, celsius)), "time": times}
    fit = fitted(tmp_path, screen[:-1], levels, rest=SHORT)
    assert recovers(fit, f"activation_energy[{name}]", 80, within=10)


def test_another_unit_is_another_fit(tmp_path):
    levels, keys = {"base": ["KOH", "DBU"], "temp": [250, 300]}, set()
    for unit in ("°C", "K", "°F"):
        study = loaded(tmp_path, small_screen(levels, 3), levels, rest=f'[units]\ntemp = "{unit}"')
        keys.add(fit_key(study, chosen_model(study, "kinetics")))
    assert len(keys) == 3


@pytest.mark.parametrize("acids", [[0, 0.5, 1, 1.5], [0.01, 0.5, 1, 1.5]])
def test_a_forecast_does_not_depend_on_the_other_rows(tmp_path, acids):
    levels = TIMED | {"acid_M": acids, "time_h": [0, 0.5, 1, 2]}
    screen = cool_screen(levels, 36)
    screen["yield"] = true_yield(screen.assign(acid_M=screen.acid_M.clip(0.15))).round(1)
    fit = fitted(tmp_path, screen, levels, rest=SHORT)
    rows = grid({"ligand": ["SPhos"], "temp_C": [60], "acid_M": acids[:2], "time_h": [0, 0.7, 2]})
    extra = rows[:3].assign(temp_C=[-10, 0, 105], acid_M=[1e-5, 1e-4, 2.5], time_h=[1e-6, 1e-3, 4])
    alone, together = sv.predict(fit, rows), sv.predict(fit, pd.concat([rows, extra]))
    assert together["mean"][: len(rows)].tolist() == pytest.approx(alone["mean"].tolist(), abs=1)


@pytest.mark.usefixtures("rough")
def test_a_concentration_that_the_study_lacks_follows_the_law_but_zero_is_refused():
    fit = default_fit(True)
    rows = grid({"ligand": ["SPhos"], "temp_C": [60], "acid_M": [0.1, 0.25], "time_h": [2]})
    assert sv.predict(fit, rows)["mean"].tolist() == pytest.approx(true_yield(rows).tolist(), abs=5)
    with pytest.raises(SamplerError, match="Add 0 to its levels"):
        sv.predict(fit, rows.assign(acid_M=0))


def test_an_added_zero_leaves_settings_compared_by_ratio_where_they_were(tmp_path):
    levels = {"base": ["KOH", "DBU"], "acid_M": [0.01, 0.03, 0.1, 0.3, 1]}
    screen = grid(levels).assign(**{"yield": [5, 70, 75, 20, 8, 4, 60, 70, 25, 5]})
    fit = sv.fit(loaded(tmp_path, screen[:-1], levels, rest=SHORT))
    rows = grid({"base": ["KOH"], "acid_M": [0.012, 0.05, 0]})
    alone, together = (sv.predict(fit, some)["mean"][:2].tolist() for some in (rows[:2], rows))
    assert together == pytest.approx(alone, abs=2)


@pytest.mark.usefixtures("rough")
def test_zero_settings_give_no_product_and_repeats_are_used(tmp_path):
    levels = TIMED | {"acid_M": [0, 0.5, 1, 1.5], "time_h": [0, 0.5, 1, 2]}
    screen = cool_screen(levels, 36)
    screen = screen.iloc[[*range(36), *np.argsort(-screen["yield"])[3:5]]].copy()
    screen.iloc[-2:, -1] += [2, -2]
    fit = fitted(tmp_path, screen, levels, rest=SHORT)
    conditions = fit.study.space.frame(fit.survey.conditions)
    middle = np.median(fit.survey.truth, axis=0)
    assert middle[conditions.time_h == 0].max() < 1
    assert np.median(middle[(conditions.acid_M == 0) & (conditions.time_h > 0)]) < 1
    assert recovers(fit, "order[acid_M]", ORDER, within=0.4)


def test_any_yield_is_accepted_with_time_alone(tmp_path):
    levels = {"base": ["KOH", "DBU"], "time": [1, 2, 4, 8, 16]}
    screen = small_screen(levels, 8, [0, 1, 99.5, 100, 50, 99.4, 1.1, 20])
    survey = fitted(tmp_path, screen, levels, rest=SHORT).survey
    assert np.isfinite(survey.yields).all()
    assert np.isfinite(survey.rows["log_lik"]).all()


ROLES = ("temperature", "time", "concentration")
ROLE_OF = {
    **dict.fromkeys(["Temperature", "temp_C", "T (°C)", "T/K"], "temperature"),
    **dict.fromkeys(["time_h", "Residence time", "t (min)"], "time"),
    **dict.fromkeys(["HBr_mM", "TEMPO equiv", "Pd mol%", "conc", "acid (M)"], "concentration"),
    **dict.fromkeys(["pH", "rpm", "TEMPO"]),
}


@given(st.lists(st.sampled_from(list(ROLE_OF)), min_size=1, max_size=3, unique=True))
def test_roles_follow_from_names_and_some_factor_must_have_one(names):
    levels = {"base": ["KOH", "DBU"]} | {name: [1, 2] for name in names}
    with TemporaryDirectory() as folder:
        study = loaded(Path(folder), small_screen(levels, 3), levels)
    expected = {name: ROLE_OF[name] for name in names if ROLE_OF[name]}
    if expected:
        cast = chosen_model(study, "kinetics").cast(study)
        assert {name: role for role in ROLES for name in cast[role]} == expected
    else:
        with pytest.raises(InputError, match=r"kinetics needs .* \[model.roles\]"):
            chosen_model(study, "kinetics")


@pytest.mark.parametrize(
    ("settings", "rest", "message"),
    [
        ({"temp": [-300, 20]}, "", "-300, below absolute zero"),
        ({"temp": [200, 280]}, "", 'under [units], write "temp" = "°C" or "temp" = "K"'),
        ({"temp_F": [70, 140]}, "", "could be °C or °F"),
        ({"x (W)": [1, 2]}, '[model.roles]\ntemperature = ["x (W)"]', "is in W"),
        ({"log conc": [-1, 0]}, "", "concentration is -1"),
        ({"time": [1, 2], "premix time": [1, 2]}, "", "one temperature and one time"),
        ({"x": [1, 2]}, '[model.roles]\ntime = ["x"]\nconcentration = ["x"]', "'x' twice"),
    ],
)
def test_settings_outside_the_law_are_refused(cli, tmp_path, settings, rest, message):
    levels = {"base": ["KOH", "DBU"]} | settings
    study = write_study(tmp_path, small_screen(levels, 3), levels, rest=rest)
    status, printed = cli("decide", study, "--model", "kinetics")
    assert status != 0
    assert message in printed

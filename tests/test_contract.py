"""Short programs of a statistician's own, and the slips that must not pass."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLE,
    PROGRAMS,
    decided,
    decision,
    example_alone,
    grid,
    loaded,
    pages,
    write_study,
)
from stanio import dump_stan_json

import screenvoi as sv
from screenvoi.engine import compiler
from screenvoi.evaluation.cross_validation import k_fold
from screenvoi.evaluation.splits import folds_of
from screenvoi.models.model import chosen_model
from screenvoi.models.stan_data import StanData
from screenvoi.studies.response import USUAL_LIMITS

ADDITIVE, HURDLE, SLIPS = (PROGRAMS / f"{name}.stan" for name in ("additive", "hurdle", "slips"))


@pytest.mark.usefixtures("rough", "blank_figures")
def test_twenty_lines_with_no_header_get_a_memo_a_check_and_a_replay(
    cli, tmp_path, brief_sensitivity
):
    assert len(ADDITIVE.read_text().splitlines()) <= 20
    example = example_alone(tmp_path / "arylation")
    assert cli("report", example, "--model", ADDITIVE, "--out", tmp_path / "example")[0] == 0
    memo = pages(tmp_path / "example" / "memo.pdf")
    assert f"Run {decision(tmp_path / 'example')['recommended_k']} more" in memo[0]
    assert "priors alone" not in " ".join(memo)  # two of its parameters have no prior

    fit = sv.load_fit(tmp_path / "example")
    assert fit.model.limits == USUAL_LIMITS
    assert fit.parameters["depth"].draws.shape[2:] == (5, 12)
    assert fit.scalars["latent"].mean() == pytest.approx(fit.study.screen.value.mean(), abs=4)
    assert fit.scalars["sigma"].mean() == pytest.approx(17, rel=0.15)  # as under `gaussian`

    study = write_study(tmp_path / "study", rest="[sampler]\nchains = 2\nretries = 0")
    assert cli("check", study, "--model", ADDITIVE, "--folds", 2)[0] == 0
    options = ["--model", ADDITIVE, "--size", 9, "--screens", 1, "--out", tmp_path / "replay"]
    assert cli("replay", study / "screen.csv", *options)[0] == 0


@pytest.mark.usefixtures("rough")
def test_a_hurdle_model_is_compared_with_the_default():
    assert len(HURDLE.read_text().splitlines()) <= 45
    study = sv.load_study(EXAMPLE)
    table = sv.compare(sv.fit(study), sv.fit(study, HURDLE), folds=3)
    assert set(table.index) == {"plateau", "hurdle.stan"}
    assert table.verdict.iloc[0] == "best" and table.elpd_diff.iloc[1] < 0 < table.se_diff.iloc[1]
    assert table.crps.between(6, 12).all()
    assert table.elpd.between(-260, -170).all()


def test_every_fault_is_reported_at_once_before_compiling(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_link", None)
    program = tmp_path / "faulty.stan"
    program.write_text(
        '//| labels = { a = "lignad", b = "factor" }\n'
        "data { int N; array[N] int y; array[N] int level; int n_level; real nu, prior_a; }\n"
        "parameters { vector[2] a; }\ngenerated quantities { real log_lik; }"
    )
    status, said = cli("decide", write_study(tmp_path), "--model", program)
    assert status == 2
    for fault in [
        "`y_new` is missing",
        "`log_lik` is misshapen",
        "Declare `level_new`",
        "`y` is declared as int",
        "`level` is declared with 1 indices, but it is 12 by 3",
        "Did you mean `n_levels`?",
        "`nu`. Give it under [model.data]",
        "Give `a` among the priors",
        "Did you mean 'ligand'?",
        "names `b`, which it lacks",
    ]:
        assert fault in said


def weighed(folder, slip=0, mass='"Mass (mg)"', change=lambda screen: screen):
    """The yield follows a column that is no factor. The rows are in no order."""
    rng = np.random.default_rng(0)
    screen = (
        grid().sample(18, random_state=1).assign(**{"Mass (mg)": rng.uniform(0, 9, 18).round(1)})
    )
    screen["yield"] = (
        20 + 15 * (screen.ligand == "dppf") + 4 * screen["Mass (mg)"] + rng.normal(0, 1, 18)
    )
    rest = f'[model]\nname = "{SLIPS}"\n[model.data]\nslip = {slip}\nmass = {mass}'
    return loaded(folder, change(screen), rest=rest), screen


@pytest.mark.usefixtures("rough")
def test_a_named_column_travels_with_its_rows(tmp_path):
    def with_limits(screen):  # a censored run is sent last
        return screen.assign(**{"yield": [f"<{screen['yield'].iloc[0]:.0f}", *screen["yield"][1:]]})

    study, screen = weighed(tmp_path, change=with_limits)
    fit = sv.fit(study)
    assert fit.scalars["slope"].mean() == pytest.approx(4, abs=0.3)
    as_sent = study.to_frame().assign(sent=fit.parameters["kept"].draws[0, 0])
    matched = as_sent.merge(screen, on=["ligand", "base", "heat"])
    assert matched.sent.tolist() == matched["Mass (mg)"].tolist()
    assert k_fold(study, fit.model, folds_of(study, count=6), USUAL_LIMITS).rows.crps.median() < 1.5
    sv.save(decided(fit), tmp_path / "out")
    assert (
        sv.load_fit(tmp_path / "out").study.screen.columns["mass"].tolist() == as_sent.sent.tolist()
    )


@pytest.mark.parametrize(
    ("mass", "cell", "expected"),
    [
        (str(list(range(18))), 1, "one value for each reaction.*column of the results file"),
        ('"Yield"', 1, "names the response"),
        ('"Weight"', 1, "Weight"),
        ('"Mass (mg)"', "", r"row 2 \(cell D2\).*needs a number"),
        ('"Mass (mg)"', "lots", "is 'lots'.*needs a number"),
    ],
)
def test_data_that_cannot_be_lined_up_is_refused(tmp_path, mass, cell, expected):
    def change(screen):
        return screen.assign(**{"Mass (mg)": [cell, *screen["Mass (mg)"][1:]]})

    with pytest.raises(sv.InputError, match=expected):
        sv.fit(weighed(tmp_path, mass=mass, change=change)[0])


@pytest.mark.parametrize("name", [None, "plateau", "logit"])
@pytest.mark.usefixtures("sketchy")
def test_held_out_results_never_reach_stan(tmp_path, monkeypatch, name):
    study, _ = weighed(tmp_path)
    study, (fold, *_) = study.with_sampler(draws=50, retries=0), folds_of(study)
    sent, build = [], StanData.for_forecast

    def recorded(*arguments):
        sent[-1].append(json.loads(dump_stan_json(data := build(*arguments))))
        return data

    monkeypatch.setattr(StanData, "for_forecast", recorded)
    for held_out in (0, 77):
        sent.append([])
        other = replace(study.screen, value=np.where(fold.test, held_out, study.screen.value))
        k_fold(replace(study, screen=other), chosen_model(study, name), [fold], USUAL_LIMITS)
    assert sent[0] == sent[1]
    assert {data["N"] for data in sent[0]} == {fold.train.sum()}


@pytest.mark.parametrize(
    ("slip", "expected"),
    [(1, r"ignores y\[1\]"), (2, r"ignores y\[18\]"), (4, "gave 18 that were not NaN")],
)
def test_a_loop_over_the_wrong_count_is_refused(tmp_path, slip, expected):
    with pytest.raises(sv.InputError, match=expected):
        sv.fit(weighed(tmp_path, slip)[0])


@pytest.mark.parametrize("slip", [6, 7])
def test_forecasts_on_another_scale_fail_the_checks(cli, tmp_path, slip):
    weighed(tmp_path, slip)
    status, said = cli("decide", tmp_path)
    assert (status, decision(tmp_path / "out")["verdict"]) == (3, "checks_failed")
    assert "`y_new` is in percent" in said


@pytest.mark.parametrize(("slip", "missed"), [(0, None), (3, "sigma"), (5, "forecast against")])
@pytest.mark.usefixtures("rough")
def test_calibration_catches_a_wrong_density_and_a_forecast_that_ignores_the_screen(
    tmp_path, slip, missed
):
    found = sv.sbc(weighed(tmp_path, slip)[0], simulations=30 if missed else 60)
    assert found.passed == (missed is None)
    assert missed is None or found.p_values.filter(like=missed).min() < 0.01


@pytest.mark.usefixtures("rough")
def test_a_program_with_a_parameter_for_each_level_predicts_a_new_setting(tmp_path):
    screen = grid().assign(**{"yield": lambda table: table.heat * 0.8 + 3 * (np.arange(24) % 5)})
    fit = sv.fit(loaded(tmp_path, screen, rest="[sampler]\nchains = 2"), "gaussian")
    found = sv.predict(fit, pd.DataFrame({"ligand": "dppf", "base": "KOH", "heat": [20, 35]}))
    assert found["mean"][0] == pytest.approx(22, abs=5)
    assert found.q95[1] - found.q05[1] > 40  # to this model it is a name that it has never seen

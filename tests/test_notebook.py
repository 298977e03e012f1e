"""The Python API as a statistician uses it, with no files."""

import inspect
import pydoc
import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest
from helpers import LEVELS, ROOT, decided, example_fit, loaded, pages, small_screen

import screenvoi as sv
from screenvoi.engine.program import SHIPPED
from screenvoi.output.style import as_image

MONEY = {"value_per_point": 5000, "cost_per_reaction": 500, "cost_per_round": 2000}


@pytest.fixture(scope="module")
def fit():
    return sv.fit(sv.study(small_screen(), response="yield", factors=LEVELS))


@pytest.mark.usefixtures("blank_figures")
def test_a_frame_gives_what_its_file_gives(fit, tmp_path):
    from_file = decided(sv.fit(loaded(tmp_path)))
    advice = sv.decide(fit, **MONEY)
    pd.testing.assert_frame_equal(advice.value_table, from_file.value_table)
    assert (
        f"{advice.recommended_k} more" in pages(sv.report(advice, tmp_path / "out")["memo.pdf"])[0]
    )
    assert sv.load_fit(tmp_path / "out").study.to_frame().equals(fit.study.to_frame())


def test_levels_come_from_the_columns_or_their_categories():
    frame = small_screen().assign(note="ok", conversion=np.linspace(30, 90, 12))
    frame.loc[3, "yield"] = np.nan
    frame["base"] = pd.Categorical(frame.base, ["KOH", "DBU", "TEA"])
    for study in (sv.study(frame, factors=list(LEVELS)), sv.study(frame.set_index("ligand"))):
        levels = {factor.name: set(factor.levels) for factor in study.factors}
        assert levels == {name: set(x) for name, x in LEVELS.items()} | {
            "base": {"KOH", "DBU", "TEA"}
        }
        assert len(study.screen) == 11


@pytest.mark.usefixtures("rough")
def test_priors_reach_the_program_and_fits_under_them_compare(fit):
    vague = sv.fit(fit.study, priors={"noise": (4, 0.05)})
    assert vague.scalars["noise"].mean() == pytest.approx(np.exp(4), rel=0.1)
    table = sv.compare(vague, fit, folds=3)
    assert list(table.index) == ["plateau (2)", "plateau (1)"]
    assert table.crps.is_monotonic_increasing and table.elpd_diff.iloc[1] < 0


@pytest.mark.parametrize("model", ["gaussian", "tobit", "logit"])
def test_the_classical_effects_are_labelled_and_sum_to_zero(model):
    fit = example_fit(model)
    posterior = sv.to_arviz(fit).posterior
    ligand = posterior["main_effect_ligand"]
    assert abs(ligand.sum("ligand")).max() < 1e-6
    assert (ligand.sel(ligand="CgMe-PPh") > ligand.sel(ligand="PPhMe2")).mean() > 0.99
    assert posterior["intercept"].dims == ("chain", "draw")
    if model != "gaussian":
        table = posterior["interaction_ligand_solvent"]
        assert max(abs(table.sum(over)).max() for over in ("ligand", "solvent")) < 1e-6
    if model == "logit":  # as an independent implementation has them
        means = table.mean(("chain", "draw"))
        assert means.sel(ligand="BrettPhos", solvent="DMAc") == pytest.approx(-1.7, abs=0.2)
        assert means.sel(ligand="tBPh-CPhos", solvent="DMAc") == pytest.approx(1.3, abs=0.2)


@pytest.mark.parametrize("model", SHIPPED)
def test_arviz_can_power_scale_and_cross_validate(model):
    draws = sv.to_arviz(example_fit(model))
    found = az.psense_summary(draws, var_names=["noise"])
    assert 0 < found.prior["noise"] < 1 and 0 < found.likelihood["noise"] < 2
    assert draws.log_likelihood["yield"].shape == (*draws.posterior["noise"].shape, 60)


def test_tidy_draws_agree_with_the_summary_and_each_other():
    fit = example_fit("plateau")
    draws = sv.effect_draws(fit)
    means = draws.groupby(["factor", "level"], sort=False).effect.mean()
    assert means.tolist() == pytest.approx(sv.effects(fit).levels["mean"].tolist(), abs=1e-3)
    found = sv.contrasts(fit, "temperature", versus=90).groupby("level").difference.mean()
    assert found["120"] == pytest.approx(means["temperature", "120"] - means["temperature", "90"])
    assert set(sv.contrasts(fit, "ligand").versus) == {means["ligand"].idxmax()}


@pytest.mark.parametrize(
    ("kind", "of", "shown"),
    [
        ("trace", ["weight"], 3 * 2400),
        ("pairs", ["noise", "ceiling", "sharpness"], 3 * 800),
        ("interaction", ["ligand", "heat"], 12),
    ],
)
def test_plots_of_a_fit(fit, kind, of, shown):
    assert 0.2 * shown <= len(sv.plot(fit, kind, of).data) <= 1.3 * shown
    assert as_image(sv.plot(fit, kind)).startswith("data:image/svg")


@pytest.mark.usefixtures("rough")
def test_results_print_as_tables_with_the_users_text_as_text():
    fit = sv.fit(
        sv.study(small_screen().rename(columns={"base": "<b>base"}), factors=["<b>base", "heat"])
    )
    for html in (fit._repr_html_(), sv.effects(fit)._repr_html_()):
        assert "<table" in html and "&lt;b&gt;base" in html and "<b>" not in html


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda fit: sv.fit(small_screen()), "`study` is a DataFrame. Give a study, from sv.study"),
        (lambda fit: sv.decide(fit.study), "`fit` is a Study. Give a fit"),
        (lambda fit: sv.report(fit, "out"), "Give a decision, from sv.decide"),
        (lambda fit: sv.compare(fit, "logit"), "is 'logit'. Give a fit"),
        (lambda fit: sv.fit(fit.study, prior={}), "unexpected keyword.*It takes study, model"),
        (lambda fit: sv.fit(fit.study, priors={"nois": [0, 1]}), "Did you mean 'noise'"),
        (lambda fit: sv.fit(fit.study, priors={"noise": "wide"}), "noise"),
        (lambda fit: sv.decide(fit), "`cost_per_reaction` is missing"),
        (lambda fit: sv.decide(fit, **MONEY, value=1), "`value` is not a setting"),
        (lambda fit: sv.study("screen.csv"), "Give a DataFrame"),
        (lambda fit: sv.study(small_screen(), factors="ligand"), "Give a list"),
        (lambda fit: sv.study(small_screen(), factors=["lignad"]), "Did you mean 'ligand'"),
        (lambda fit: sv.contrasts(fit, "ligand", "XPos"), "typo for 'XPhos'"),
        (lambda fit: sv.plot(fit, "trace", ["wieght"]), "Did you mean 'weight'"),
        (lambda fit: sv.plot(fit, "effects", ["ligand"]), "takes no `of`"),
        (lambda fit: sv.compare(fit, example_fit("plateau")), "different screens"),
    ],
)
def test_a_wrong_argument_gets_a_message(fit, call, expected):
    with pytest.raises(sv.InputError, match=expected):
        call(fit)


def test_dir_help_and_a_type_checker_see_the_api(tmp_path):
    assert {"study", "fit", "compare", "decide"} <= set(dir(sv))
    assert all(inspect.getdoc(getattr(sv, name)) for name in sv.__all__)
    assert "priors" in pydoc.render_doc(sv.fit)
    (tmp_path / "use.py").write_text("import screenvoi as sv\nsv.fit('study.toml')\n")
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "use.py"],
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert 'incompatible type "str"; expected "Study"' in checked.stdout

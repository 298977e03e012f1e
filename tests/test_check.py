"""Cross-validation, conformal intervals and sensitivity."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import LEVELS, decided, decision, edit, grid, loaded, pages, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import screenvoi as sv
from screenvoi.evaluation.comparison import psis_loo, why_not_loo
from screenvoi.evaluation.conformal import conformal
from screenvoi.evaluation.cross_validation import k_fold, log_density_from
from screenvoi.evaluation.reweighting import Reweighter
from screenvoi.evaluation.splits import Fold, folds_of
from screenvoi.models.fit import sample_posterior
from screenvoi.models.model import chosen_model
from screenvoi.models.stan_data import StanData
from screenvoi.studies.response import USUAL_LIMITS


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    screen = grid().sample(16, random_state=0)
    noise = np.random.default_rng(0).normal(0, 7, 16)
    screen["yield"] = (screen.heat - 28 + 10 * (screen.base == "KOH") + noise).clip(0).round(1)
    return sv.fit(loaded(tmp_path_factory.mktemp("study"), screen))


def test_k_fold_matches_a_fit_that_never_had_the_rows(fit):
    study, (fold, *_) = fit.study, folds_of(fit.study)
    found = k_fold(study, fit.model, [fold], USUAL_LIMITS)
    separate = sv.fit(replace(study, screen=study.screen.only(fold.train)), seed=9).shortlist
    draws = separate.yields[::2, separate.columns(study.screen.condition[fold.test])]
    truth = study.screen.value[fold.test]
    exact = truth > 1
    assert found.rows.pit[exact].tolist() == pytest.approx((draws < truth).mean(0)[exact], abs=0.05)
    read = USUAL_LIMITS.read(draws)
    crps = np.abs(read - truth).mean(0) - np.abs(read[:, None] - read).mean((0, 1)) / 2
    assert found.rows.crps.tolist() == pytest.approx(crps, rel=0.1, abs=0.3)


def test_psis_loo_matches_exact_refits_where_k_is_low(fit):
    loo, side = psis_loo(fit), fit.posterior.data.censored[1]
    reliable = np.flatnonzero(loo.k < 0.5)
    rows = sorted({*reliable[:4], *reliable[side[reliable] != 0][:2]})
    assert side[rows].any()
    folds = [Fold(np.arange(16) != row, np.arange(16) == row) for row in rows]
    exact = k_fold(fit.study, fit.model, folds, USUAL_LIMITS).rows.log_density
    assert loo.log_density[rows].tolist() == pytest.approx(exact.tolist(), abs=0.3)


@pytest.mark.usefixtures("rough")
def test_k_fold_takes_over_where_loo_cannot_compare(fit):
    calm = psis_loo(fit).assign(k=0.1)
    assert why_not_loo([fit], [calm], USUAL_LIMITS) is None
    assert "unreliable" in why_not_loo([fit], [calm.assign(k=0.9)], USUAL_LIMITS)
    assert "censors other rows" in why_not_loo(
        [sv.fit(fit.study, "gaussian")], [calm], USUAL_LIMITS
    )


@pytest.mark.parametrize("name", ["logit", "tobit"])
def test_the_classical_log_lik_matches_exact_refits(fit, name):
    other = sv.fit(fit.study, name)
    loo = psis_loo(other)
    rows = np.flatnonzero(loo.k < 0.5)[[0, 1, -2, -1]]
    folds = [Fold(np.arange(16) != row, np.arange(16) == row) for row in rows]
    exact = k_fold(fit.study, other.model, folds, USUAL_LIMITS).rows.log_density
    assert loo.log_density[rows].tolist() == pytest.approx(exact.tolist(), abs=0.3)


@pytest.mark.parametrize(("value", "side"), [(1, -1), (1.2, 0), (20, 0), (45, 0), (40, 1)])
def test_a_density_from_draws_matches_its_closed_form(value, side):
    truth, rng = norm(15, 20), np.random.default_rng(0)
    found = [log_density_from(truth.rvs(8000, rng), value, side, USUAL_LIMITS) for _ in range(20)]
    exact = [truth.logpdf, truth.logsf, truth.logcdf][side](value)
    assert np.mean(found) == pytest.approx(exact, abs=0.07)


@pytest.mark.usefixtures("sketchy")
def test_sbc_writes_its_report(cli, tmp_path):
    assert cli("check", write_study(tmp_path), "--sbc", 20)[0] == 0
    assert "passes" in pages(tmp_path / "out" / "sbc.pdf")[0]


@pytest.fixture(scope="module")
def replicated(tmp_path_factory):
    screen = pd.concat([small_screen(size=18), small_screen(size=6, yields=30)])
    screen["day"] = ["2026-03-02"] * 9 + ["2026-01-15"] * 9 + ["2026-04-01"] * 6
    rest = '[families.ligand]\nbiaryl = ["XPhos", "SPhos"]\nother = ["dppf"]'
    folder = tmp_path_factory.mktemp("replicated")
    return loaded(folder, screen, under_screen='round = "day"', rest=rest)


@given(
    st.sampled_from(["random", "level:ligand", "family:ligand", "round"]),
    st.integers(2, 30),
    st.integers(0, 99),
)
def test_no_split_leaks(replicated, split, count, seed):
    study = replicated.with_sampler(seed=seed)
    frame, screen = study.to_frame(), study.screen
    for fold in folds_of(study, split, count):
        assert not set(screen.condition[fold.train]) & set(screen.condition[fold.test])
        if ":" in split:
            assert not set(frame.ligand[fold.train]) & set(frame.ligand[fold.test])
        if split.startswith("family"):
            assert set(frame.ligand[fold.test]) in ({"XPhos", "SPhos"}, {"dppf"})
        if split == "round":
            assert screen.round[fold.train].max() < screen.round[fold.test].min()


def test_reweighting_matches_a_refit(fit):
    data, reweighter = fit.posterior.data, Reweighter(fit.posterior, 2400)
    model = replace(fit.model, priors=fit.model.priors | {"noise": [-1.8, 0.7]})
    censored = int(np.flatnonzero(data.censored[1])[0])
    without = replace(fit.study, screen=fit.study.screen.only(np.arange(16) != censored))
    for other, dropped in (
        (replace(data, model=model), None),
        (StanData(without, fit.model, np.ones(15, bool)), censored),
    ):
        moved, refit = (
            posterior.chains.variables()
            for posterior in (reweighter.moved(other, dropped), sample_posterior(other))
        )
        for name in ("noise", "floor_gap", "product_scale"):
            assert moved[name].mean() == pytest.approx(
                refit[name].mean(), abs=0.2 * refit[name].std()
            )
    far = replace(fit.model, priors=fit.model.priors | {"noise": [3, 0.1]})
    assert reweighter.moved(replace(data, model=far)) is None


@pytest.mark.usefixtures("rough")
def test_conformal_intervals_cover_even_when_the_model_is_wrong(tmp_path):
    levels = {name: [f"{name}{i}" for i in range(7)] for name in "abc"}
    truth = grid(levels).assign(**{"yield": np.random.default_rng(0).uniform(20, 80, 343)})
    sure = "[model]\npriors = { noise = 0.5, main_scale = 0.5 }"
    study = loaded(tmp_path, truth.sample(70, random_state=0), levels, rest=sure)
    model, folds = chosen_model(study, "gaussian"), folds_of(study, count=2)
    posteriors = k_fold(study, model, folds, USUAL_LIMITS).posteriors
    hidden = truth["yield"].to_numpy()[study.untried]
    bayesian = decided(sv.fit(study, model)).predictions(study.untried)
    assert ((bayesian.q05 <= hidden) & (hidden <= bayesian.q95)).mean() < 0.6

    def coverage(method, order):
        bounds = conformal(posteriors[::order], folds[::order], 0.9, method).bounds[study.untried]
        return ((bounds[:, 0] <= hidden) & (hidden <= bounds[:, 1])).mean()

    # 35 calibration points leave one split's coverage uncertain by 0.05, so take both splits.
    assert 0.8 < coverage("cv", 1) < 0.99
    assert 0.8 < (coverage("split", 1) + coverage("split", -1)) / 2 < 0.99
    too_few = conformal(posteriors, folds, 0.99)
    assert too_few.bounds is None
    assert "need 99" in str(too_few)


@pytest.mark.usefixtures("sketchy", "blank_figures", "brief_sensitivity")
def test_report_quotes_a_check_while_it_is_current(cli, tmp_path):
    screen = small_screen(yields=[*np.linspace(5, 50, 11), 100])
    out = write_study(tmp_path, screen, LEVELS) / "out"
    status, said = cli("check", tmp_path, "--compare", "tobit", "--folds", 3)
    assert (status, decision(out)["verdict"]) == (0, "lock_in")
    assert "reverses with the best result left out" in said
    assert "tobit" in pages(out / "check.pdf")[0]

    cli("report", tmp_path)
    text = pages(out / "memo.pdf")
    assert "if the best result were set aside" in text[0]
    assert "does not extend to a chosen batch" in " ".join(text[1:])
    assert (pd.read_csv(out / "predictions.csv").eval("conformal_low <= conformal_high")).all()

    issued = decision(out)
    cli("check", tmp_path, "--model", "tobit", "--folds", 2)
    assert decision(out) == issued
    assert (out / "memo.pdf").exists()

    edit(tmp_path / "study.toml", "= 5000", "= 6000")
    cli("report", tmp_path)
    assert "Not run for these data" in " ".join(pages(out / "memo.pdf"))
    assert "conformal_low" not in pd.read_csv(out / "predictions.csv")


@pytest.mark.usefixtures("rough", "brief_sensitivity")
def test_the_verdict_claims_only_what_was_done(fit):
    checked = sv.check(decided(fit), folds=2)
    assert "1 prior lower and higher" in checked.verdicts[-1]
    no_priors = replace(checked, sensitivity=checked.sensitivity.query("kind != 'prior'"))
    assert "No prior was varied" in no_priors.verdicts[-1]
    assert "lower and higher" not in no_priors.verdicts[-1]

    fold = checked.held_out.posteriors[0]
    unsound = replace(fold, diagnostics=replace(fold.diagnostics, max_rhat=1.5))
    failed = replace(checked, held_out=replace(checked.held_out, posteriors=[unsound]))
    assert "cross-validation could not be fitted soundly" in failed.headline

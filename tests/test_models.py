"""The programs against simulated truth and brute-force Gaussian algebra."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import (
    LEVELS,
    advice_for,
    decided,
    decision,
    grid,
    loaded,
    pages,
    small_screen,
    write_study,
)
from scipy.special import expit, logit

import screenvoi as sv
from screenvoi.engine import laplace, sampling
from screenvoi.engine.chains import Chains
from screenvoi.engine.importance import corrected
from screenvoi.models import lattice, parts
from screenvoi.models.fit import sample_posterior
from screenvoi.models.forecast import Request
from screenvoi.models.model import chosen_model
from screenvoi.models.stan_data import StanData
from screenvoi.output.pages import method as page_method

WIDE = {"a": list("ABCDEFGH"), "b": list("stuvwxyz"), "c": [0, 1, 2, 3, 4]}


def simulated(folder, to_yield, size, pairs=0.0, **options):
    rng, table = np.random.default_rng(3), grid(WIDE)
    a, b = table.a.factorize()[0], table.b.factorize()[0]
    latent = np.linspace(-2, 2, 8)[a] + np.linspace(-1, 1, 8)[b] + 0.2 * (table.c - 2)
    latent += pairs * rng.normal(size=(8, 8))[a, b] + rng.normal(0, 0.4, len(table))
    table["yield"] = np.clip(to_yield(latent), -10, 110)
    study = loaded(folder, table.sample(size, random_state=1), WIDE, **options)
    return study, table["yield"].clip(0, 100).to_numpy()


@pytest.mark.parametrize(
    ("model", "to_yield", "pairs", "noise"),
    [
        ("gaussian", lambda z: 50 + 10 * z, 0, 4),
        ("tobit", lambda z: 15 + 15 * z, 0.4, 6),
        ("logit-additive", lambda z: 100 * expit(1.5 * z - 2), 0, 0.6),
        ("logit", lambda z: 100 * expit(1.5 * z - 2), 0.4, 0.6),
        ("plateau", lambda z: 62 * expit(1.5 * z + 1) - 2, 0.4, None),
    ],
)
@pytest.mark.usefixtures("rough")
def test_each_program_recovers_simulated_truth(tmp_path, model, to_yield, pairs, noise):
    study, truth = simulated(tmp_path, to_yield, 90, pairs)
    fit = sv.fit(study, model)
    name, value = ("noise", noise) if noise else ("ceiling", 60)
    assert np.quantile(fit.scalars[name], 0.005) < value < np.quantile(fit.scalars[name], 0.995)
    assert fit.scalars[name].mean() == pytest.approx(value, rel=0.3 if noise else 0.06)
    forecast, truth = (
        decided(fit).predictions(study.untried),
        fit.model.limits.read(truth[study.untried]),
    )
    assert 0.82 < ((forecast.q05 <= truth) & (truth <= forecast.q95)).mean() < 0.98
    assert np.corrcoef(forecast["mean"], truth)[0, 1] > 0.88


def at_one_draw(fit):
    chains = fit.posterior.chains
    fixed = replace(fit.posterior, chains=Chains(chains.columns, chains.values[:1, :1]))
    return fixed, {name: draws[0, 0] for name, draws in fit.scalars.items()}


def assert_conditional_normal(draws, cov, seen, latent, mean):
    rest = np.setdiff1d(np.arange(len(cov)), seen)
    slope = np.linalg.solve(cov[np.ix_(seen, seen)], cov[np.ix_(seen, rest)]).T
    spread = cov[np.ix_(rest, rest)] - slope @ cov[np.ix_(seen, rest)]
    sd = np.sqrt(np.diag(spread))
    assert (draws.mean(0) - mean - slope @ (latent - mean)) / sd == pytest.approx(0, abs=0.03)
    assert (np.cov(draws.T) - spread) / np.outer(sd, sd) == pytest.approx(0, abs=0.04)


@pytest.mark.usefixtures("rough")
def test_logit_draws_are_the_exact_conditional_normal(tmp_path):
    study = loaded(tmp_path, small_screen(yields=np.linspace(5, 70, 12)))
    posterior, at = at_one_draw(sv.fit(study, "logit"))
    unit = {
        factor.name: (codes[:, None] == codes) - 1 / len(factor.levels)
        for factor, codes in zip(study.factors, study.conditions.T, strict=True)
    }
    cov = 1.5**2 + sum(at[f"main_scale[{name}]"] ** 2 * unit[name] for name in unit)
    cov += at["pair_scale[ligand × base]"] ** 2 * unit["ligand"] * unit["base"]
    cov += at["noise"] ** 2 * np.eye(24)
    draws = logit(posterior.draw(Request(study.untried, 40_000, 1)).yields.astype(float) / 100)
    assert_conditional_normal(draws, cov, study.tried, logit(study.screen.value / 100), -1)


@pytest.mark.parametrize("grouping", [[[0], [1], [2]], [[0, 2], [1]], [[0, 1, 2]]])
@pytest.mark.parametrize("ligands", [LEVELS["ligand"], [1, 2, 3, 5]])
@pytest.mark.usefixtures("rough")
def test_plateau_draws_are_exact_on_any_lattice(tmp_path, monkeypatch, grouping, ligands):
    """With two numeric factors beside the base, there is a quadratic too."""
    levels = LEVELS | {"ligand": ligands}
    screen = small_screen(levels, yields=np.linspace(5, 70, 12))
    screen.loc[0, "heat"] = 35
    study = loaded(tmp_path, screen, levels, rest="[model.priors]\nroughness = [-0.5, 0.1]")
    posterior, at = at_one_draw(sv.fit(study))
    monkeypatch.setattr(lattice, "_groupings", lambda points: [grouping])

    smooth = 1 - at.get("roughness", 1)

    def to_latent(y):
        top, k = at["ceiling"] * (1 - 0.4 * smooth**4), at["sharpness"] * np.exp(-3 * smooth**4)
        floor = -at["ceiling"] * at["floor_gap"] / 100
        y = np.maximum(y, floor + 1e-3)  # a rounded draw can lie just under it
        headroom = k * (top - y) / (top - floor)
        return -logit(np.logaddexp(0, headroom) / np.logaddexp(0, k))

    cov, table, coded = at["product_scale"] ** 2, study.space.frame(), []
    for name in table:
        levels = table[name].to_numpy()
        alike = levels[:, None] == levels
        if f"length_scale[{name}]" in at:
            coded.append(2 * (levels - levels.min()) / np.ptp(levels) - 1)
            r = (
                np.sqrt(3)
                * np.abs(coded[-1][:, None] - coded[-1])
                / 2
                / at[f"length_scale[{name}]"]
            )
            alike = (1 + r) * np.exp(-r)
        cov = cov * (1 - at[f"weight[{name}]"] * (1 - alike))
    terms = np.column_stack([*coded, *np.square(coded), np.prod(coded, axis=0)])
    cov = 1.7**2 + cov + (0.7 * smooth) ** 2 * 9 / 5 * terms @ terms.T
    cov += at["noise"] ** 2 * np.eye(len(table))
    draws = to_latent(posterior.draw(Request(study.untried, 40_000, 1)).yields.astype(float))
    assert_conditional_normal(draws, cov, study.tried, to_latent(study.screen.value), -1)


def test_forecasts_that_narrowly_miss_their_checks_keep_the_draws(tmp_path, monkeypatch):
    study = loaded(tmp_path)
    first, rhats = sv.fit(study).posterior.chains, [1.011]

    def missing_once(draws):
        return np.array([rhats.pop() if rhats else 1]), np.array([1000])

    monkeypatch.setattr(sys.modules["screenvoi.models.fit"], "rhat_and_ess", missing_once)
    fit = sv.fit(study)
    assert fit.diagnostics.passed and fit.diagnostics.attempts == 1
    kept, added = np.split(fit.posterior.chains.values, [first.length], axis=1)
    assert np.array_equal(kept, first.values)
    assert added.shape[1] >= 150 and not np.isin(added[..., 0], kept[..., 0]).any()


@pytest.mark.parametrize(("in_full_up_to", "brief"), [(512, False), (8, True)])
def test_a_large_noisy_screen_is_sampled(tmp_path, monkeypatch, in_full_up_to, brief):
    monkeypatch.setattr(sampling, "ALWAYS_SAMPLED", 5)
    monkeypatch.setattr(sampling, "SAMPLED_IF_NEED_BE", in_full_up_to)
    monkeypatch.setattr(sampling, "laplace_fit", None)
    found = sv.fit(loaded(tmp_path, under_screen="assay_error = 4")).diagnostics
    assert (found.passed, found.laplace, found.brief) == (True, False, brief)


def test_holding_the_censored_runs_gives_the_sampled_scales(tmp_path, monkeypatch):
    study, _ = simulated(tmp_path, lambda z: 85 * expit(z - 1.5) - 9, 90, pairs=0.4)
    data = StanData(study, chosen_model(study))
    assert np.count_nonzero(data.censored[1]) > 25
    exact = sample_posterior(data).chains.variables()
    monkeypatch.setattr(sampling, "ALWAYS_SAMPLED", 50)
    monkeypatch.setattr(laplace, "MOST_FREE", 10)
    fit = sv.fit(study.with_sampler(retries=0))
    assert fit.diagnostics.held > 25
    assert fit.diagnostics.coverage == pytest.approx(0.9, abs=0.06)
    held = fit.posterior.chains.variables()
    assert held["tail_z"].shape[-1] == exact["tail_z"].shape[-1]
    assert not np.ptp(held["tail_z"], axis=(0, 1)).any()
    for name in ("noise", "product_scale", "floor_gap"):
        assert held[name].mean() == pytest.approx(exact[name].mean(), abs=0.5 * exact[name].std())


def test_a_laplace_fit_reaches_the_high_ceilings(tmp_path, monkeypatch):
    """The screen stays far under its ceiling, whose posterior then has a long tail."""
    study, _ = simulated(tmp_path, lambda z: 85 * expit(z - 2), 70, pairs=0.4)
    data = StanData(study.with_sampler(draws=1500), chosen_model(study))
    exact = sample_posterior(data).chains.variables()
    monkeypatch.setattr(sampling, "ALWAYS_SAMPLED", 50)
    posterior = sample_posterior(data)
    assert posterior.diagnostics.laplace
    rough = posterior.chains.variables()
    for name in ("ceiling", "ceiling_free"):  # the one is shown, and the other is forecast from
        beyond = rough[name] > np.quantile(exact[name], 0.95)
        assert beyond.mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.usefixtures("blank_figures")
def test_a_laplace_fit_forecasts_like_the_sampled_one(tmp_path, monkeypatch, whole):
    study, _ = simulated(tmp_path, lambda z: 85 * expit(z - 1) - 3, 120, pairs=0.4)
    monkeypatch.setattr(sampling, "ALWAYS_SAMPLED", 50)
    monkeypatch.setattr(sampling, "SAMPLED_IF_NEED_BE", 50)
    if not whole:
        monkeypatch.setattr(parts, "LARGEST_WHOLE", 60)
        monkeypatch.setattr(parts, "LARGEST_PART", 60)
    rough, exact = (decided(sv.fit(study, exact=exact)) for exact in (False, True))
    assert (rough.fit.posterior.approximate, exact.fit.posterior.approximate) == (True, False)
    assert rough.fit.diagnostics.passed
    assert rough.fit.diagnostics.coverage == pytest.approx(0.9, abs=0.06)
    means = [advice.predictions(study.untried)["mean"] for advice in (rough, exact)]
    assert (means[0] - means[1]).abs().mean() < 1
    if whole:
        # This screen is half the size of any that gets a Laplace fit, and so less normal.
        gains = [advice.appraisal.pricing.expected_gain[3] for advice in (rough, exact)]
        assert gains[0] == pytest.approx(gains[1], abs=0.2)
        memo = " ".join(pages(sv.report(rough, tmp_path / "out")["memo.pdf"]))
        k, power = rough.fit.diagnostics.pareto_k, rough.fit.diagnostics.tempering_power
        assert "Laplace" in memo
        assert f"Pareto k of the weights {k:.2f}" in memo
        assert f"Tempering power of the weights {power:.2f}" in memo
        recorded = decision(tmp_path / "out")["diagnostics"]
        assert (recorded["pareto_k"], recorded["tempering_power"]) == (round(k, 3), round(power, 3))
        assert sv.load_fit(tmp_path / "out").diagnostics == rough.fit.diagnostics


def proposal_with(log_ratios):
    x = np.random.default_rng(1).normal(size=len(log_ratios))
    values = np.column_stack([log_ratios, np.zeros(len(x)), x])
    return Chains(["log_p__", "log_q__", "x"], values.reshape(2, -1, 3))


@pytest.mark.parametrize(("spread", "fully"), [(0.3, True), (4, False)])
def test_a_laplace_fit_says_how_far_it_was_corrected(spread, fully):
    _, found = corrected(proposal_with(np.random.default_rng(0).normal(0, spread, 1200)), {"x"})
    assert found.passed
    assert (found.pareto_k <= 0.7) == (found.tempering_power == 1) == fully
    assert ("fully corrected" if fully else "only partly corrected") in page_method._laplace(found)
    assert ("only partly" in str(found)) != fully
    unreliable = replace(found, pareto_k=0.9, tempering_power=1.0)
    assert "only partly corrected" in page_method._laplace(unreliable)
    older = replace(found, pareto_k=None, tempering_power=None)
    assert "does not record" in page_method._laplace(older)
    assert len(older.rows) == 1


def test_a_draw_without_a_finite_density_has_no_weight():
    log_ratios = np.random.default_rng(0).normal(0, 0.3, 1200)
    log_ratios[[0, 500, 1199]] = np.nan, np.inf, -np.inf
    chains, found = corrected(proposal_with(log_ratios), {"x"})
    assert np.isfinite(chains.values).all()
    assert found.fully_corrected


def test_parts_hold_every_row_once():
    levels = np.random.default_rng(0).integers(0, 7, (3001, 4))
    found = parts.parts_of(levels)
    assert sorted(np.concatenate(found)) == list(range(3001))
    assert max(map(len, found)) <= parts.LARGEST_PART


def test_settings_in_the_study_reach_the_program(tmp_path):
    rest = '[model]\nbelow = 12\ninteractions = [["heat", "base"]]\npriors = { noise = 0.01 }'
    fit = sv.fit(loaded(tmp_path, rest=rest), "logit")
    assert fit.scalars["noise"].max() < 0.25  # about 1 under the default prior
    assert "pair_scale[base × heat]" in fit.scalars
    assert np.count_nonzero(fit.posterior.data.censored[1]) == 3


def test_chains_that_are_only_too_short_are_extended_and_keep_their_draws(tmp_path):
    short, longer = (
        sample_posterior(StanData(study, chosen_model(study, None)))
        for retries in (0, 1)
        for study in [
            loaded(tmp_path, rest=f"[sampler]\ndraws = 120\nadapt_delta = 0.9\nretries = {retries}")
        ]
    )
    assert (short.diagnostics.passed, longer.diagnostics.passed) == (False, True)
    assert longer.diagnostics.attempts == 1
    assert longer.settings.draws == longer.chains.length > 120
    assert np.array_equal(longer.chains.values[:, :120], short.chains.values)
    steps, heights = (longer.chains.variables()[name] for name in ("stepsize__", "lp__"))
    assert steps[:, -1] == pytest.approx(steps[:, 0], rel=1e-4)
    assert heights[:, 120:].mean() == pytest.approx(heights[:, :120].mean(), abs=0.8)


def test_a_poor_fit_is_retried_and_a_hopeless_one_gives_no_advice(tmp_path):
    retried = sv.fit(loaded(tmp_path, rest="[sampler]\ndraws = 40\nretries = 3"))
    assert retried.diagnostics.attempts > 1
    assert retried.diagnostics.passed
    hopeless = advice_for(tmp_path, rest="[sampler]\ndraws = 10")
    assert (hopeless.verdict, hopeless.recommended_k) == ("checks_failed", None)
    assert hopeless.batch.empty


@pytest.mark.usefixtures("rough")
def test_prediction_for_new_rows_and_levels_never_screened(tmp_path):
    screen = grid().query("ligand != 'PPh3'").assign(**{"yield": lambda t: t.heat * 0.8})
    screen["yield"] += np.random.default_rng(0).normal(0, 3, len(screen))
    fit = sv.fit(loaded(tmp_path, screen))
    rows = pd.DataFrame(
        {"ligand": ["dppf"] * 3 + ["PPh3"], "base": "KOH", "heat": [20, 35, 50, 50]}
    )
    found = sv.predict(fit, rows)
    assert found["mean"][[0, 2, 3]].tolist() == pytest.approx([16, 40, 40], abs=6)
    # Off the grid, the forecast is what it would have been with that setting declared.
    finer = loaded(tmp_path, screen, LEVELS | {"heat": [20, 35, 50, 80]})
    declared = rows[1:2].merge(decided(sv.fit(finer)).predictions())
    assert found["mean"][1] == pytest.approx(declared["mean"][0], abs=1)
    assert found["mean"][0] < found["mean"][1] < found["mean"][2]
    assert (found.q95 - found.q05)[3] > (found.q95 - found.q05)[2]
    assert "ceiling" in repr(fit)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('compare = ["nothing"]', "no model 'nothing'"),
        ("priors = { noize = [0, 1] }", "Did you mean 'noise'"),
        ("priors = { noise = 1 }", "form of its default"),
        ('name = "logit"\ninteractions = [["ligand", "acid"]]', "'acid', which is not a factor"),
    ],
)
def test_faults_in_the_model_settings(cli, tmp_path, settings, expected):
    status, said = cli("decide", write_study(tmp_path, rest=f"[model]\n{settings}"))
    assert (status, expected in said, (tmp_path / "out").exists()) == (2, True, False)


def test_a_study_that_gives_plateau_pairs_still_runs(tmp_path):
    study = loaded(tmp_path, rest='[model]\ninteractions = "categorical"')
    assert np.array_equal(sv.fit(study).survey.yields, sv.fit(loaded(tmp_path)).survey.yields)

"""Noisy yields: the Stan against Gaussian algebra, and the pricing against closed forms."""

import numpy as np
import pandas as pd
import pytest
from helpers import decided, decision, grid, loaded, pages, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm

import screenvoi as sv
from screenvoi.decision.noisy import NoisyGains
from screenvoi.models.fit import sample_posterior
from screenvoi.models.forecast import Request
from screenvoi.models.model import chosen_model
from screenvoi.models.stan_data import StanData
from screenvoi.saved.fits import saved_fit, saved_posterior, write_fit

WIDE = {"a": list("ABCDEFGH"), "b": list("uvwxyz")}


def normal_round(means, sd, noise, run, draws=120_000, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.array(means) + sd * rng.normal(size=(draws, len(means)))
    measured, usable = truth + noise * rng.normal(size=truth.shape), np.ones(truth.shape, bool)
    idle = np.zeros(len(means), bool)
    return NoisyGains(truth, measured, usable, np.array(run), idle, truth[:, 0], draws // 3)


@pytest.mark.parametrize("repeated", [0, 1])
def test_one_noisy_run_is_worth_the_normal_loss_integral(repeated):
    noisy = normal_round([50, 48], sd=6, noise=8, run=[True, True])
    learned = 6**2 / np.hypot(6, 8)
    exact = learned * norm.pdf(2 / learned) - 2 * norm.sf(2 / learned)
    gain = noisy.of_batches([np.array([repeated])], slice(noisy.choosing, None))
    assert gain.mean() == pytest.approx(exact, abs=0.05)
    assert noisy.improvement[:, repeated].mean() == pytest.approx(exact, abs=0.05)


def test_a_condition_never_run_cannot_go_to_the_plant():
    noisy = normal_round([50, 90, 10], sd=1, noise=1, run=[True, False, False], draws=3000)
    gains = noisy.of_batches([np.array([2]), np.array([1])], slice(1000, None)).mean(1)
    assert gains == pytest.approx([0, 40], abs=0.2)


@given(st.integers(0, 1000), st.floats(0.5, 20))
def test_noise_never_beats_knowing_the_truth(seed, noise):
    noisy = normal_round([50, 49, 47, 45], 5, noise, [True, True, False, False], 900, seed)
    gain = noisy.of_batches([np.arange(4)], slice(300, None))[0]
    assert (gain <= noisy.value[300:].max(1) - noisy.incumbent[300:] + 1e-9).all()


@pytest.fixture(scope="module")
def replicated(tmp_path_factory):
    rng, table = np.random.default_rng(1), grid(WIDE)
    latent = np.repeat(np.linspace(-1.5, 0.7, 8), 6) + rng.normal(0, 0.5, 48)
    truth = 100 * expit(latent[:, None] + 0.6 * rng.normal(size=20_000)).mean(1)
    rows = np.repeat(rng.choice(48, 40, replace=False), 3)
    screen = table.iloc[rows].assign(
        **{"yield": 100 * expit(latent[rows] + rng.normal(0, 0.6, len(rows)))}
    )
    folder = write_study(tmp_path_factory.mktemp("replicated"), screen, WIDE)
    return decided(sv.fit(sv.load_study(folder).with_sampler(chains=2, retries=0))), truth


def test_replicates_separate_true_yield_from_repeat_noise(replicated):
    advice, truth = replicated
    run, found = advice.study.tried, advice.predictions()
    errors = [np.abs(found[column][run] - truth[run]).mean() for column in ("mean", "measured")]
    assert errors[0] < errors[1]
    assert 0.8 < ((found.q05 <= truth) & (truth <= found.q95)).mean() <= 1
    assert advice.decision.tried.expected.max() < advice.decision.tried.measured.max()
    draws = advice.fit.posterior.draw(Request(np.arange(48), 10_000, 200))
    scatter, level = (draws.yields - draws.truth).std(0), draws.truth.mean(0)
    assert (draws.yields - draws.truth).mean() == pytest.approx(0, abs=0.1)
    assert scatter[level > 40].mean() == pytest.approx(13, abs=2.5)
    assert scatter[level < 20].mean() < 0.9 * scatter[level > 40].mean()


@pytest.mark.usefixtures("rough", "blank_figures")
def test_with_everything_run_the_advice_is_to_rerun_the_leaders(tmp_path, cli):
    screen = grid().assign(**{"yield": np.random.default_rng(0).permutation(24) * 3.0})
    economics = "value_per_point = 50000\ncost_per_reaction = 4000\ncost_per_round = 2000"
    rest = "[round]\ntime_for_two = false\nwiden = false"
    write_study(tmp_path, screen, under_screen="assay_error = 12", economics=economics, rest=rest)
    status, said = cli("report", tmp_path)
    found, memo = decision(tmp_path / "out"), pages(tmp_path / "out" / "memo.pdf")
    assert (status, found["verdict"], found["noisy_yields"]) == (0, "buy", True)
    assert found["incumbent"]["expected_yield"] < found["incumbent"]["yield"]
    assert "Rerun" in said
    assert "it measured" in memo[0]
    assert "One more run of the best is worth" in memo[1]
    levels = sv.effects(sv.load_fit(tmp_path / "out")).levels
    assert (levels.q95 - levels.q05).min() > 2
    repeats = pd.read_csv(tmp_path / "out" / "next_round.csv").drop(columns="yield").merge(screen)
    assert repeats["yield"].mean() > 50


@pytest.mark.usefixtures("rough")
def test_yields_are_exact_unless_something_is_known_of_the_noise(tmp_path):
    screen = small_screen()
    failed_twice = loaded(tmp_path, pd.concat([screen, screen[:1]]))
    repeated = loaded(tmp_path, pd.concat([screen, screen[5:6]]))
    assert [failed_twice.noisy, repeated.noisy] == [False, True]
    assert not repeated.with_modelling(assay_error=0).noisy
    assert not decided(sv.fit(repeated, "logit")).decision.noisy


def test_a_brief_fit_is_never_reused_as_the_main_one(tmp_path):
    study = loaded(tmp_path, under_screen="assay_error = 5")
    data, file = StanData(study, chosen_model(study)), tmp_path / "fit.npz"
    write_fit(brief := sample_posterior(data, brief=True), file, tmp_path)
    assert (len(brief.chains.values), brief.diagnostics.passed) == (2, True)
    assert saved_posterior([file], study, data.model).diagnostics == brief.diagnostics
    assert saved_fit([file], study, data.model) is None


@pytest.mark.usefixtures("rough", "blank_figures")
def test_the_memo_says_whether_an_assay_error_would_change_the_advice(tmp_path, cli):
    # Nothing is left to run, so only noise can make a round pay.
    screen = grid().assign(**{"yield": np.random.default_rng(0).permutation(24) * 3.0})
    for value, expected in ((100, "would not reverse"), (1e6, "would change the advice: rerun")):
        economics = f"value_per_point = {value}\ncost_per_reaction = 500\ncost_per_round = 2000"
        screen.loc[0, "yield"] = 90 if value == 100 else 68
        cli(
            "report",
            write_study(tmp_path, screen, economics=economics, rest="[round]\nwiden = false"),
        )
        first = pages(tmp_path / "out" / "memo.pdf")[0]
        assert f"Assay error of 5 points {expected}" in first


@pytest.mark.usefixtures("rough")
def test_repeats_under_way_are_not_sold_again_and_are_audited(tmp_path):
    screen = grid().assign(**{"yield": np.random.default_rng(0).permutation(24) * 3.0, "ee": 95})
    leaders = screen.nlargest(3, "yield")
    rest = '[round]\nunder_way = "started.csv"\n[requirement]\nresponse = "ee"\nat_least = 90'
    write_study(tmp_path, screen, under_screen="assay_error = 12", rest=rest)
    leaders.drop(columns=["yield", "ee"]).to_csv(tmp_path / "started.csv", index=False)
    advice = decided(sv.fit(sv.load_study(tmp_path)))
    assert len(advice.study.lab.under_way) == 3
    assert advice.study.space.frame(advice.decision.candidates).merge(leaders).empty

    sv.save(advice, tmp_path / "out")
    screen.assign(**{"yield": screen["yield"] + 20}).to_csv(tmp_path / "later.csv", index=False)
    audited = sv.audit(tmp_path / "out", tmp_path / "later.csv")
    assert len(audited.ranked) == 24
    assert 0 <= audited.rounds.realised_gain.max() < 20

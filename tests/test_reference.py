"""The numbers of an independent PyMC implementation, on the example screen."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE, decided, example_fit

import screenvoi as sv
from screenvoi.engine.program import SHIPPED
from screenvoi.evaluation.scores import forecast_scores

TRUTH = pd.read_csv(EXAMPLE / "all_yields.csv")["yield"].to_numpy()


@cache
def advice(model):
    return decided(example_fit(model))


@pytest.mark.parametrize("model", SHIPPED)
def test_every_shipped_model_samples_soundly(model):
    checks = example_fit(model).diagnostics
    assert checks.divergences <= 0.001 * checks.draws
    assert checks.max_rhat <= 1.01
    assert checks.min_ess >= 400


@pytest.mark.parametrize(
    ("model", "noise", "negative", "best", "crps", "rmse", "coverage", "coverage_good"),
    [
        ("gaussian", 17, 0.22, 112.6, 10.20, 18.48, 0.924, 0.59),
        ("logit-additive", 1.7, 0, 100, 8.34, 17.89, 0.977, 0.70),
        ("logit", 1.09, 0, 99.5, 7.92, 17.50, 0.973, 0.70),
    ],
)
def test_forecast(model, noise, negative, best, crps, rmse, coverage, coverage_good):
    fit = example_fit(model)
    assert fit.scalars["noise"].mean() == pytest.approx(noise, rel=0.12)
    share = (fit.model.limits.read(fit.survey.yields) < 0).sum(1).mean() / 1728
    assert share == pytest.approx(negative, abs=0.03)
    assert np.median(advice(model).decision.best_yield) == pytest.approx(best, abs=2)
    scores = forecast_scores(advice(model).fit, fit.study.untried, TRUTH[fit.study.untried])
    assert scores["crps"] == pytest.approx(crps, abs=0.15)
    assert scores["rmse"] == pytest.approx(rmse, abs=0.3)
    assert scores["coverage"] == pytest.approx(coverage, abs=0.02)
    assert scores["coverage_good"] == pytest.approx(coverage_good, abs=0.07)


def test_scales():
    means = example_fit("logit").summary()["mean"]
    pairs = ("ligand × solvent", "ligand × base", "base × solvent")
    found = [means["main_scale[ligand]"], *(means[f"pair_scale[{pair}]"] for pair in pairs)]
    assert found == pytest.approx([2.29, 1.05, 0.76, 0.79], abs=0.15)
    additive = example_fit("logit-additive").scalars["main_scale[ligand]"]
    assert additive.mean() == pytest.approx(2.2, abs=0.15)


@pytest.mark.parametrize(
    ("model", "gains", "nets", "chances"),
    [
        ("gaussian", [7.3, 10.1, 13.1, 17.8], [20.4, 28.7, 31.5], [0.44, 0.55, 0.62]),
        ("logit", [4.69, 5.81, 6.74, 7.64], [7.5, 7.1, -0.3], [0.67, 0.75, 0]),
    ],
)
def test_value_of_a_round(model, gains, nets, chances):
    table = advice(model).value_table.set_index("k")
    assert table.expected_gain[[4, 8, 16, 48]].tolist() == pytest.approx(gains, rel=0.1)
    for k, net, gain in zip((4, 8, 16), nets, gains, strict=False):
        assert table.expected_net[k] / 1000 == pytest.approx(net, abs=0.1 * 5 * gain)
    assert table.p_pays[[4, 8, 24]].tolist() == pytest.approx(chances, abs=0.06)
    assert table.expected_gain.max() <= advice(model).decision.perfect_gain


def test_winners_and_interactions_under_logit():
    predictions = advice("logit").predictions()
    likeliest = predictions.nlargest(10, "p_best")
    assert predictions.p_best.sum() == pytest.approx(1)
    assert likeliest.p_best.sum() == pytest.approx(0.18, abs=0.06)
    assert (likeliest.ligand == "CgMe-PPh").sum() >= 8
    pairs = sv.effects(example_fit("logit")).pairs.set_index(["level", "other_level"])["mean"]
    assert pairs.idxmin() == ("BrettPhos", "DMAc")
    assert pairs["BrettPhos", "BuCN"] > 0
    assert pairs["tBPh-CPhos", "DMAc"] > 0

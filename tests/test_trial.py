import time
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import solve_ivp

from screenvoi import analyse_trial, assign_trial
from screenvoi.planning.trial import balance, significance

UNITS, FINISHED = (ROOT / "data" / "trial" / name for name in ("units.csv", "finished.csv"))


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def by_definition(x, split, rho):
    z = stats.zscore(x, ddof=1)
    return max(
        np.sum(abs(a.mean(0) - b.mean(0)) + rho * abs((a**2).mean(0) - (b**2).mean(0)))
        for a, b in combinations([z[np.array(split) == group] for group in set(split)], 2)
    )


def test_the_reference(tmp_path):
    weight = stats.truncnorm(-2 / 3, np.inf, loc=200, scale=300).rvs(20, random_state=123)
    units = saved(pd.DataFrame({"unit": range(1, 21), "w": weight}), tmp_path / "units.csv")
    assigned = assign_trial(units, ["A", "B"])
    first = assigned.sheet.treatment == assigned.sheet.treatment[0]
    assert list(np.flatnonzero(first) + 1) == [1, 4, 5, 6, 8, 12, 14, 16, 17, 18]
    assert (round(assigned.discrepancy, 4), assigned.gap) == (0.2127, 0)
    assert assigned.random_discrepancy == pytest.approx(0.80, abs=0.03)
    assert sorted(assigned.groups["w", "mean"].round(2)) == [302.79, 303.61]

    def growth(_, w):
        return w * (1 + np.maximum(0, 5 * np.log(400 / w)))

    final = solve_ivp(growth, (0, 1), weight, rtol=1e-9).y[:, -1] - 250 * first
    sheet = assigned.sheet.assign(treatment=np.where(first, "A", "B"), size=final)
    start = time.process_time()
    found = analyse_trial(saved(sheet, tmp_path / "done.csv"), response="size").differences.loc[0]
    assert time.process_time() - start < 5
    assert round(found.difference, 2) == -260.18
    assert found.bootstrap_sd == pytest.approx(115, abs=5)
    assert 1 / 1001 <= found.p == found.bootstrap_p < 0.008


@given(
    st.sampled_from([(4, 2), (8, 2), (6, 3)]),
    st.integers(1, 3),
    st.sampled_from([0, 0.5, 3]),
    st.integers(0, 10**6),
)
def test_no_split_beats_the_best(size, covariates, rho, seed):
    (units, groups), rng = size, np.random.default_rng(seed)
    x = rng.lognormal(size=(units, covariates)).round(2)
    features = balance.moments(x, rho)
    split = balance.best_splits(features[None], groups, rng)[0]
    equal = [s for s in product(range(groups), repeat=units) if sorted(s) == sorted(split)]
    assert set(np.bincount(split)) == {units // groups}
    least = min(by_definition(x, s, rho) for s in equal if s[0] == 0)
    assert by_definition(x, split, rho) == pytest.approx(least, abs=1e-8)
    assert balance.discrepancy(features, split, groups) == pytest.approx(least, abs=1e-8)


@pytest.mark.parametrize("units, groups", [(20, 2), (15, 3), (12, 4), (10, 5), (12, 6)])
def test_a_search_is_within_its_gap_of_the_optimum(units, groups, monkeypatch):
    rng = np.random.default_rng(units)
    features = np.array([balance.moments(x, 0.5) for x in rng.lognormal(size=(10, units, 1))])
    least = balance.discrepancy(features, balance.best_splits(features, groups, rng), groups)
    monkeypatch.setattr(balance, "MOST_COMPARISONS", 0)
    splits = balance.best_splits(features, groups, rng)
    assert (np.sort(splits) == np.repeat(range(groups), units // groups)).all()
    excess = balance.discrepancy(features, splits, groups) - least
    gaps = [balance.optimality_gap(*pair, groups) for pair in zip(features, splits, strict=True)]
    assert (excess > -1e-9).all() and (excess < np.add(gaps, 1e-9)).all()
    assert excess.mean() < 0.05


def test_a_gap_is_reported(tmp_path):
    units = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    assigned = assign_trial(saved(units, tmp_path / "units.csv"), ["A", "B", "C"])
    assert assigned.gap > 0 and "optimality gap" in str(assigned)
    done = saved(assigned.sheet.assign(**{"yield": range(30)}), tmp_path / "done.csv")
    text = str(analyse_trial(done, resamples=99))
    assert f"gap is at most {assigned.gap:.2g}" in text and "Warning" not in text


def test_treatments_and_ties_fall_at_random():
    features = np.tile(balance.moments(np.array([[0.0], [0], [1], [1]]), 0.5), (2000, 1, 1))
    splits = balance.best_splits(features, 2, np.random.default_rng(0))
    assert np.unique(splits, axis=0, return_counts=True)[1] == pytest.approx([500] * 4, abs=70)


def test_the_regression_is_a_t_test_when_the_covariate_says_nothing():
    x, split = np.array([[1.0], [2], [1], [2]] * 2), np.repeat([0, 1], 4)
    yields = np.array([3.0, 1, 1, 3, 7, 4, 4, 7])
    t = stats.ttest_ind(yields[:4], yields[4:]).statistic * np.sqrt(5 / 6)  # one df fewer
    assert significance.regression_p(yields, x, split) == pytest.approx(2 * stats.t.cdf(t, 5))
    assert significance.holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("units, groups, covariates", [(6, 2, 3), (8, 2, 4), (12, 2, 1), (9, 3, 2)])
def test_a_true_null_is_seldom_rejected(units, groups, covariates):
    rng, rejected = np.random.default_rng(0), []
    for x in rng.normal(size=(200, units, covariates)):
        features = balance.moments(x, 0.5)
        split = balance.best_splits(features[None], groups, rng)[0]
        drawn = significance.resample(features, split, 99, rng)
        for yields in rng.normal(size=(4, units)):
            rejected.append(significance.tested(yields, split, drawn, x)["p"].min() <= 0.05)
    assert np.mean(rejected) <= 0.07


def three_arms(folder, last, size=4):
    """A and B are 8 points apart, with noise under 1, and C gives `last`."""
    water = np.random.default_rng(3).normal(300, 40, 3 * size).round()
    units = saved(pd.DataFrame({"water": water}), folder / "units.csv")
    sheet = assign_trial(units, ["A", "B", "C"]).sheet.sort_values("treatment")
    sheet["yield"] = [*[60.4, 59.1, 60.9, 59.8][:size], *[68.2, 67.3, 68.8, 67.9][:size], *last]
    return analyse_trial(saved(sheet, folder / "done.csv"))


@pytest.mark.parametrize("last", [[11, 9, 10, 12], [0, 0, 0, 0], [2, 95, 40, 7], [99, 98, 99, 97]])
def test_a_pair_is_judged_whatever_another_arm_gave(tmp_path, last):
    found = three_arms(tmp_path, last).differences.loc[0]
    usual = three_arms(tmp_path, [64, 63, 65, 64]).differences.loc[0]
    assert max(found.p, usual.p) < 0.05
    assert found.drop("p").equals(usual.drop("p"))


def test_arms_of_two_are_too_few(tmp_path):
    assert "too few units" in str(three_arms(tmp_path, [10, 12], size=2))


def test_a_covariate_that_varies_only_in_another_arm_is_left_out():
    yields, split = np.array([3.0, 1, 2, 7, 4, 6]), np.repeat([0, 1], 3)
    expected = stats.ttest_ind(yields[:3], yields[3:]).pvalue
    assert significance.regression_p(yields, np.zeros((6, 1)), split) == pytest.approx(expected)


def test_the_sheet_remembers_its_settings(cli, tmp_path):
    command = ["trial", "assign", UNITS, "--treatments", "=A", "B", "C", "--covariates", "Water"]
    paths = [tmp_path / "trial.csv", tmp_path / "again.csv"]
    assert [cli(*command, "--rho", 2, "--out", path)[0] for path in paths] == [0, 0]
    assert paths[0].read_text() == paths[1].read_text()
    sheet = pd.read_csv(paths[0])
    assert sheet["yield"].isna().all() and set(sheet.treatment) == {"'=A", "B", "C"}
    sheet["yield"] = 60 + 20 * (sheet.treatment == "C") + sheet["water (ppm)"] / 100
    status, text = cli("trial", "test", saved(sheet, paths[0]))
    assert status == 0 and "balanced on water (ppm) (rho 2)" in text and "Warning" not in text
    assert cli("trial", "test", saved(sheet[::-1], paths[1]))[1] == text
    found = analyse_trial(paths[0]).differences
    assert list(found.difference) == pytest.approx([0, -20, -20], abs=1.5)
    assert "not the best split" in cli("trial", "test", paths[0], "--covariates", "purity")[1]
    status, text = cli(*command, "--out", tmp_path)
    assert status == 2 and "never overwritten" in text


def test_a_sheet_saved_another_way_reads_the_same(tmp_path):
    sheet, path = pd.read_csv(FINISHED), tmp_path / "sheet.csv"
    text = sheet.to_csv(sep=";", decimal=",", index=False)
    path.write_text(f"Trial 7\n\n{text}Mean;97;400;;82;;\n", "utf-16")
    sheet.to_excel(tmp_path / "sheet.xlsx", index=False)
    for other in (path, tmp_path / "sheet.xlsx"):
        assert analyse_trial(other).differences.equals(analyse_trial(FINISHED).differences)


def test_a_small_trial_goes_by_the_larger_p_value(tmp_path):
    sheet = pd.read_csv(FINISHED)
    sheet["yield"] = (sheet["purity (%)"] - 97) ** 2 + (sheet.treatment == "XPhos")
    found = analyse_trial(saved(sheet, tmp_path / "sheet.csv")).differences.loc[0]
    assert found.p == max(found.bootstrap_p, found.regression_p)


def test_a_sheet_not_yet_filled_in_gets_one_message(cli, tmp_path):
    cli("trial", "assign", UNITS, "--treatments", "A", "B", "--out", tmp_path)
    status, said = cli("trial", "test", tmp_path / "trial.csv")
    assert (status, "has no results yet" in said) == (2, True)


def test_equal_yields_and_four_units_establish_nothing(tmp_path):
    flat = saved(pd.read_csv(FINISHED).assign(**{"yield": 80.1}), tmp_path / "flat.csv")
    assert analyse_trial(flat).differences.loc[0, ["bootstrap_p", "p"]].tolist() == [1, 1]
    four = saved(pd.read_csv(UNITS)[:4], tmp_path / "four.csv")
    assert "too few units" in str(assign_trial(four, ["A", "B"]))


@pytest.mark.parametrize(
    "step, edit, options, message",
    [
        ("assign", ("B12,97.0,481\n", ""), [], "11 units"),
        ("assign", ("97.0,481", ","), [], "row 13 (cell B13)"),
        ("assign", ("481", '"1,481"'), [], "thousands or decimals"),
        ("assign", ("97.0", "97,0"), [], "4 cells under 3 headings"),
        ("assign", ("purity", "yield"), [], "two columns named 'yield'"),
        ("assign", ("", ""), ["--covariates", "batch"], "is not a number"),
        ("assign", ("", ""), ["--covariates", "colour"], "no column 'colour'"),
        ("assign", ("", ""), ["--treatments", "A", "a"], "a name of its own"),
        ("assign", ("", ""), ["--rho", "nan"], "rho is nan"),
        ("assign", ("", ""), ["--seed", "-1"], "--seed is -1"),
        ("test", ("89.5", ""), [], "row 2 (cell E2)"),
        ("test", ("126,XPhos", "126,XPhso"), [], "1 of 'XPhso'"),
        ("test", ("balanced on", "notes"), [], "--covariates"),
        ("test", ("0.5\nB02", "1\nB02"), [], "the same in every row"),
        ("test", ("", ""), ["--resamples", "0"], "--resamples is 0"),
    ],
)
def test_bad_input(cli, tmp_path, step, edit, options, message):
    path = tmp_path / "given.csv"
    path.write_text((UNITS if step == "assign" else FINISHED).read_text().replace(*edit))
    treatments = ["--treatments", "A", "B"] * (step == "assign")
    status, text = cli("trial", step, path, *treatments, *options)
    assert status == 2 and message in text

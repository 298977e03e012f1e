from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE, LEVELS, grid, loaded, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st

import screenvoi as sv
from screenvoi.models.model import chosen_model
from screenvoi.planning.design.choice import Design, choose, design
from screenvoi.planning.design.prior import prior_likeness
from screenvoi.studies.loading import study_file, study_from

NOISE = 0.05  # of the Gaussian process by which these tests judge a design
PLATES = '[round]\nshared = ["heat"]\nwells = 6\n'


def unscreened(folder, levels=LEVELS, **text):
    write_study(folder, "", levels, **text)
    (folder / "screen.csv").unlink()
    return study_from(*study_file(folder), with_results=False)


def likeness_of(study):
    return [0.6 + 0.4 * np.eye(len(factor.levels)) for factor in study.factors]


def chosen(study, runs, seed=1):
    """A design for a made-up prior, which needs no Stan."""
    return Design(
        study, chosen_model(study), choose(study.with_sampler(seed=seed), runs, likeness_of(study))
    )


def covariance_given(levels, likeness, rows):
    prior = np.prod([t[np.ix_(c, c)] for t, c in zip(likeness, levels.T, strict=True)], axis=0)
    seen = prior[np.ix_(rows, rows)] + NOISE * np.eye(len(rows))
    return prior - prior[:, rows] @ np.linalg.solve(seen, prior[rows])


def variance_left(study, rows):
    return covariance_given(study.conditions, likeness_of(study), list(rows)).trace()


def test_a_small_design_is_as_good_as_the_best_by_brute_force(tmp_path):
    study = unscreened(tmp_path, {"a": list("pqr"), "b": list("st"), "c": list("uv")})
    best = min(variance_left(study, rows) for rows in combinations(range(12), 6))
    assert variance_left(study, chosen(study, 6).conditions) < 1.02 * best


def test_the_prior_correlation_matches_its_closed_form(tmp_path):
    priors = "weight = [0, 0.01]\nweight_shared = 0.01\nlength_scale = [-0.7, 0.01]\n"
    # With the link fixed, the yield rises with the latent value and so has its ranks.
    priors += "product_scale = [1.1, 0.01]\nnoise = [-3, 0.01]\nceiling = [0, 0.003]\n"
    priors += "sharpness = [3.4, 0.01]\nfloor_gap = [1.3, 0.01]\nnumeric_weight = 0.001"
    heat = np.random.default_rng(0).permutation(41)
    study = unscreened(tmp_path, LEVELS | {"heat": heat.tolist()}, rest=f"[model.priors]\n{priors}")
    ligand, _, found = prior_likeness(study, chosen_model(study))
    lost = 0.5 * np.exp(2.2) / (1.7**2 + np.exp(2.2))

    def spearman(correlation):
        return 6 / np.pi * np.arcsin(correlation / 2)

    np.testing.assert_allclose(ligand, spearman(1 - lost * (1 - np.eye(4))), atol=0.05)
    r = np.sqrt(3) * np.abs(heat[:, None] - heat) / 40 / np.exp(-0.7)
    unlike = 1 - (1 + r) * np.exp(-r)
    np.testing.assert_allclose(found, spearman(1 - lost * unlike), atol=0.07)


def test_the_example_is_balanced_and_seeds_differ_but_are_equally_good():
    study = sv.load_study(EXAMPLE)
    first, second = design(study, 60), design(study, 60, seed=2)
    assert len(np.intersect1d(first.conditions, second.conditions)) < 20
    for name, count in {"ligand": 5, "base": 15, "solvent": 15, "temperature": 20}.items():
        assert set(first.sheet[name].value_counts()) == {count}
    pairs = [len(first.sheet.groupby([*p])) for p in combinations(first.sheet.columns[:5], 2)]
    assert first.pairs()["covered"].tolist() == pairs and sum(pairs) >= 236
    assert f"{sum(pairs)} of 241" in repr(first)

    left = [variance_left(study, each.conditions) for each in (first, second)]
    draws = (np.random.default_rng(seed).choice(1728, 60, replace=False) for seed in range(3))
    assert max(left) < min(1.02 * min(left), *(variance_left(study, rows) for rows in draws))


def test_results_are_ignored_even_off_the_grid(tmp_path):
    screen = small_screen()
    screen.loc[0, "heat"] = 65
    screened = loaded(tmp_path / "after", screen)
    before = design(unscreened(tmp_path / "before"), 8, "logit")
    pd.testing.assert_frame_equal(
        design(screened, 8, "logit").sheet, before.sheet, check_dtype=False
    )


@given(st.lists(st.integers(1, 7), min_size=2, max_size=5), st.integers(3, 40), st.integers(0, 99))
def test_levels_are_used_equally_on_any_full_grid(tmp_path_factory, shape, runs, seed):
    levels = {f"f{i}": list(range(count)) for i, count in enumerate([3, *shape][:4])}
    study = unscreened(tmp_path_factory.mktemp("grid"), levels)
    runs = min(runs, len(study.conditions))
    sheet = chosen(study, runs, seed).sheet
    assert len(sheet.drop_duplicates()) == runs
    for name, values in levels.items():
        assert np.ptp(np.bincount(sheet[name], minlength=len(values))) <= 1


def test_a_grid_beyond_the_shortlist_is_balanced_too(tmp_path):
    study = unscreened(tmp_path, {name: list(range(20)) for name in "abcd"})
    assert set(chosen(study, 20).balance()["runs"]) == {1}


@given(st.data())
def test_rules_hold_and_only_the_impossible_is_refused(tmp_path_factory, data):
    wells, most, runs = (data.draw(st.integers(*ends)) for ends in [(1, 6), (1, 4), (3, 10)])
    budget = 2000 + 500 * runs + 100 * data.draw(st.integers(0, 12))
    rules = f'[round]\nshared = ["heat"]\nwells = {wells}\nmost_plates = {most}\n'
    rules += f"cost_per_plate = 200\nbudget = {budget}\n[costs.ligand]\nXPhos = {{ once = 300 }}"
    study = unscreened(tmp_path_factory.mktemp("rules"), rest=rules)
    allowed = np.random.default_rng(data.draw(st.integers(0, 999))).permutation(24) < 16
    study = replace(study, space=replace(study.space, allowed=allowed))
    try:
        found = chosen(study, runs)
    except sv.InputError:
        usable = study.space.frame(np.flatnonzero(allowed)).query("ligand != 'XPhos'")
        sizes = [(usable["heat"] == heat).sum() for heat in LEVELS["heat"]]
        for plates in product(range(most + 1), repeat=3):
            fits = sum(plates) <= most and 2000 + 500 * runs + 200 * sum(plates) <= budget
            assert not fits or np.minimum(sizes, np.multiply(plates, wells)).sum() < runs
        return
    sheet, plates = found.sheet, found.sheet.groupby("plate")
    assert allowed[found.conditions].all() and len(set(found.conditions)) == runs
    assert len(plates) <= most and plates.size().max() <= wells
    assert set(plates["heat"].nunique()) == {1}
    cost = 2000 + 500 * runs + 200 * len(plates) + 300 * (sheet["ligand"] == "XPhos").any()
    assert found.cost == cost <= budget


@pytest.mark.parametrize(
    ("rules", "runs", "plates", "heats"),
    [
        (PLATES, 6, 3, 3),
        (PLATES, 18, 3, 3),
        (PLATES, 19, 4, 3),
        (PLATES + "most_plates = 2", 9, 2, 2),
        (PLATES + "cost_per_plate = 1000\nbudget = 7500", 6, 2, 2),
        ("[round]\nwells = 6", 13, 3, 3),
        ('[round]\nshared = ["heat", "base"]\nwells = 6', 12, 4, 3),
    ],
)
def test_plates_are_few_but_cover_the_shared_levels(tmp_path, rules, runs, plates, heats):
    sheet = chosen(unscreened(tmp_path, rest=rules), runs).sheet
    assert (len(sheet), sheet["plate"].max(), sheet["heat"].nunique()) == (runs, plates, heats)


def test_only_listed_conditions_that_no_rule_excludes_are_used(tmp_path):
    listed = grid().sample(15, random_state=1)
    listed.to_csv(tmp_path / "list.csv", index=False)
    rule = '[[exclude]]\nligand = "dppf"'
    study = unscreened(tmp_path, under_screen='candidates = "list.csv"', rest=rule)
    sheet = chosen(study, 7).sheet.astype({"ligand": str, "base": str})
    assert len(sheet.merge(listed.query("ligand != 'dppf'"))) == 7


def test_the_sheet_is_the_results_file_and_is_never_overwritten(tmp_path, cli):
    levels = LEVELS | {"base": ["=KOH", "DBU, dry"]}
    unscreened(tmp_path, levels, under_screen='round = "day"', rest=PLATES)
    status, said = cli("design", tmp_path, "--runs", 12)
    assert status == 0 and "12 runs among 24 conditions on 3 plates" in said
    file = tmp_path / "screen.csv"
    assert ",=KOH" not in file.read_text()
    pd.read_csv(file).assign(**{"yield": range(10, 22)}).to_csv(file, index=False)
    assert len(sv.load_study(tmp_path).tried) == 12

    filled = file.read_bytes()
    for more in ([], ["--out", file]):
        status, said = cli("design", tmp_path, "--runs", 12, *more)
        assert status == 2 and "never overwritten" in said and file.read_bytes() == filled
    status, said = cli("design", tmp_path, "--runs", 12, "--out", tmp_path / "new" / "b.csv")
    assert status == 0 and 'name "new/b.csv"' in said


@pytest.mark.parametrize(
    ("rules", "options", "message"),
    [
        ("", ["--runs", 2], "--runs is 2"),
        ("", ["--runs", 25], "24 allowed conditions"),
        ("", ["--runs", 6, "--seed", -1], "`seed` is -1"),
        ("", ["--runs", 6, "--out", "sheet.xlsx"], "written as CSV"),
        (PLATES + "most_plates = 2", ["--runs", 13], "at most 12 runs"),
        ("[round]\nbudget = 4000", ["--runs", 6], "costs $5,000, but round.budget is $4,000"),
    ],
)
def test_bad_requests_are_refused(tmp_path, cli, rules, options, message):
    unscreened(tmp_path, rest=rules)
    status, said = cli("design", tmp_path, *options)
    assert status == 2 and message in said and not (tmp_path / "screen.csv").exists()

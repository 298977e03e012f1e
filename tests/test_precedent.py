import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, grid, pages
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import screenvoi as sv
from screenvoi.engine.loading import load_program
from screenvoi.engine.nuts import sample
from screenvoi.engine.program import PRECEDENT
from screenvoi.planning.precedent.baselines import elkan_noto, self_training
from screenvoi.planning.precedent.model import inputs_of
from screenvoi.planning.precedent.ranking import MODEL, Cut
from screenvoi.planning.precedent.record import FAILURE, SUCCESS, UNKNOWN, load_record
from screenvoi.planning.precedent.scores import average_precision, held_out_curve, truth_curve

LEVELS = {"ligand": [*"ABCDEF", "=1+1", "<b>$x$"], "base": [*"PQRS"], "heat": [20, 40, 60, 80, 100]}
RULE = "at_least = { yield = 60 }"


def simulated():
    """Three ligands succeed when hot: 36 of 160 conditions."""
    table = grid(LEVELS)
    good = table.ligand.isin(["A", "=1+1", "<b>$x$"]) & (table.heat >= 60)
    return table.assign(**{"yield": np.where(good, 80, 10)})


def recorded(c=0.5, d=0.0):
    table = simulated()
    return table[np.random.default_rng(0).random(len(table)) < np.where(table["yield"] > 60, c, d)]


def study(folder, rows, rule=RULE, levels=LEVELS, section='[precedent]\nfile = "record.csv"'):
    (folder / "record.csv").write_text(rows if isinstance(rows, str) else rows.to_csv(index=False))
    simulated().to_csv(folder / "truth.csv", index=False)
    factors = "\n".join(f"{name} = {json.dumps(values)}" for name, values in levels.items())
    (folder / "study.toml").write_text(f"{section}\n{rule}\n[factors]\n{factors}\n")
    return folder


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = study(tmp_path_factory.mktemp("precedent"), recorded())
    return sv.precedent(folder, folder / "truth.csv")


def test_simulated_truth_is_recovered(found):
    share, c = found.intervals.loc["share"], found.intervals.loc["c"]
    assert found.diagnostics.passed
    assert share.q05 <= 36 / 160 <= share.q95 and c.q05 <= 0.5 <= c.q95
    assert found.scores.average_precision[MODEL] > 0.8
    assert found.table.p_given_record.mean() == pytest.approx(
        found.estimate.draws["share"].mean(), abs=0.01
    )
    rest = found.table.query("record == 'unrecorded'")
    assert (rest.p_given_record < rest.p_success).all()  # absence from the record counts against


@pytest.mark.parametrize("failures", [0, 0.2])
def test_with_a_known_chance_of_success_the_posterior_matches_quadrature(tmp_path, failures):
    record, program = load_record(study(tmp_path, recorded(d=failures))), load_program(PRECEDENT)
    flat = {"prior_sharpness": [-7, 0.01], "prior_centre": [-1000, 1]}
    draws = sample(program, inputs_of(record)[1] | flat, record.study.modelling.sampler).variables()
    p, (good, bad, rest) = expit(-1000 * np.exp(-7)), np.bincount(record.outcome)
    steps = np.linspace(0.001, 0.999, 500)
    c, d = np.meshgrid(steps, steps if failures else [0])
    weight = c**good * d**bad * (1 - c * p - d * (1 - p)) ** rest
    share = (good + rest * p * (1 - c) / (1 - c * p - d * (1 - p))) / 160
    for name, value in {"c": c, "share": share, **({"d": d} if failures else {})}.items():
        assert draws[name].mean() == pytest.approx(np.average(value, weights=weight), abs=0.01)


def test_shortlists(found):
    rest = found.table.query("record == 'unrecorded'")
    assert rest.p_given_record.is_monotonic_decreasing
    assert len(found.shortlist) == round(rest.p_given_record.sum())
    tenth = -(-len(rest) // 10)
    for cut, size in [(Cut(top=7), 7), (Cut(top=999), len(rest)), (Cut(quantile=0.9), tenth)]:
        assert list(replace(found, cut=cut).shortlist["rank"]) == list(range(1, size + 1))


def test_baselines_on_separable_truth(tmp_path):
    levels = {"ligand": ["A", "B"], **{name: list(range(10)) for name in "xyz"}}
    table = grid(levels).assign(**{"yield": [80] * 1000 + [10] * 1000})
    rows = table[np.random.default_rng(0).random(2000) < 0.3]
    record = load_record(study(tmp_path, rows, levels=levels))
    assert elkan_noto(record).c == pytest.approx(0.3, abs=0.04)
    assert elkan_noto(record).p_success.mean() == pytest.approx(0.5, abs=0.05)
    assert ((self_training(record) > 0.5) == (table["yield"] > 60)).all()


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=20))
def test_scores_match_their_definitions(rows):
    score, success = map(np.array, zip((2, True), *rows, strict=True))
    precisions = [success[score >= bar].mean() for bar in score[success]]
    assert average_precision(score, success) == pytest.approx(np.mean(precisions))
    curve = truth_curve(score, success).set_index("k")
    pd.testing.assert_frame_equal(curve, truth_curve(score[::-1], success[::-1]).set_index("k"))
    for top in (score >= bar for bar in score):
        expected = [success[top].mean(), success[top].sum() / success.sum()]
        assert list(curve.loc[top.sum()]) == pytest.approx(expected)


def test_held_out_successes_are_hidden_from_the_ranking(found):
    record, missed = found.record, 36 - found.record.count(SUCCESS)
    by_memory = held_out_curve(record, lambda seen: 1.0 * (seen.outcome == SUCCESS))
    by_truth = held_out_curve(record, lambda _: 1.0 * (record.truth == SUCCESS))
    assert by_memory.recall.max() == 0
    assert list(by_truth.recall[missed - 1 : missed + 1]) == [0, 1]


def test_thresholds_on_several_responses(tmp_path):
    cases = {
        "60,90,2": SUCCESS,
        ">95,>99,n.d.": SUCCESS,
        "70,95,<0.5": SUCCESS,
        "70%,95,0.1": SUCCESS,
        "59,95,1": FAILURE,
        "70,-95,1": FAILURE,
        "70,95,>2": FAILURE,
        "trace,,": FAILURE,
        ",50,": FAILURE,
        "70,n.d.,1": UNKNOWN,
        ">50,95,1": UNKNOWN,
        "70,95,<5": UNKNOWN,
        ",,": UNKNOWN,
    }
    rows = "run,yield,ee,dimer\n" + "".join(f"{i},{case}\n" for i, case in enumerate(cases))
    rule = "at_least = { yield = 60, ee = 90 }\nat_most = { dimer = 2 }"
    record = load_record(study(tmp_path, rows, rule, {"run": list(range(len(cases)))}))
    assert list(record.outcome) == list(cases.values())
    assert "9 used, 1 not yet run, 3 left out as undecided" in record.study.sources.account[1]


@pytest.mark.usefixtures("rough")
def test_a_bare_list_with_one_factor_a_repeat_and_a_setting_off_the_grid(tmp_path):
    levels = {"heat": list(range(20, 130, 10)), "base": ["P"]}
    rows = "Heat;Base\n100;p\n100;P\n105;P\n110;P\n120;P\n"
    found = sv.precedent(study(tmp_path, rows, "", levels))
    assert found.record.count(SUCCESS) == 4
    assert sorted(found.table.heat) == levels["heat"] and found.table.heat.iloc[0] == 90


def test_the_screen_is_the_default_record():
    folder = ROOT / "data" / "arylation"
    assert load_record(folder).count(SUCCESS) == len(pd.read_csv(folder / "screen.csv"))


def test_the_example_is_a_recording_of_true_successes():
    record = load_record(ROOT / "data" / "precedent", ROOT / "data/arylation/all_yields.csv")
    assert np.mean(record.truth == SUCCESS) == pytest.approx(0.099, abs=5e-4)
    assert (record.truth[record.outcome == SUCCESS] == SUCCESS).all()


@pytest.mark.usefixtures("rough")
def test_the_command_writes_every_candidate_and_keeps_text_as_text(tmp_path, cli):
    section = '[screen]\nfile = "record.csv"\nresponse = "yield"\n[precedent]'
    status, said = cli("precedent", study(tmp_path, recorded(d=0.1), section=section), "--top", 9)
    assert status == 0 and "Self-training" in said and "not biased recording" in said
    table = pd.read_csv(tmp_path / "out" / "precedent.csv")
    assert len(table) == 160 and table.p_success.between(0, 1, "neither").all()
    assert not table.ligand.str.startswith("=").any()
    assert len(pd.read_csv(tmp_path / "out" / "precedent_shortlist.csv")) == 9
    (page,) = pages(tmp_path / "out" / "precedent.pdf")
    assert "Chance that a failure is recorded" in page and "<b>$x$" in page


def test_failed_checks_give_status_3(tmp_path, cli):
    study(tmp_path, recorded(), f"{RULE}\n[sampler]\ndraws = 10\nretries = 0")
    status, said = cli("precedent", tmp_path, "--truth", tmp_path / "truth.csv")
    assert status == 3 and "do not rely on this ranking" in said


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"rule": "at_lest = 3"}, [], "Did you mean 'at_least'"),
        ({"rule": "at_least = 60"}, [], "`at_least` is 60"),
        ({"rule": "at_least = { yeild = 60 }"}, [], "Did you mean 'yield'"),
        ({"rule": "at_least = { yield = 90 }"}, [], "it takes 4"),
        ({"rule": RULE + "\nat_most = { yield = 5 }"}, [], "Swap them"),
        ({"section": "", "rule": ""}, [], "`file` is missing"),
        ({"rows": simulated()}, [], "none is left to rank"),
        ({"rows": recorded().assign(base="Z"), "rule": ""}, [], "not among the declared"),
        ({"rows": recorded().assign(**{"yield": 0.8})}, [], "under [precedent]"),
        ({"levels": LEVELS | {"time": list(range(126))}}, [], "limit for precedent is 20,000"),
        ({"rule": ""}, ["--truth", "truth.csv"], "no failure among the unrecorded"),
        ({}, ["--truth", "absent.csv"], "absent.csv"),
        ({}, ["--top", 0], "`top` is 0"),
        ({}, ["--quantile", 95], "`quantile` is 95"),
        ({}, ["--top", 3, "--quantile", 0.5], "not both"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, cli, change, options, message):
    monkeypatch.chdir(tmp_path)
    status, said = cli("precedent", study(tmp_path, **{"rows": recorded()} | change), *options)
    assert status == 2 and message in said

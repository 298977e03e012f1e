"""Two rounds, other batch rules, the look back at a finished round, and replays of campaigns."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLE,
    advice_for,
    decision,
    edit,
    example_fit,
    grid,
    loaded,
    pages,
    write_study,
)
from scipy.special import expit, softmax

import screenvoi as sv
from screenvoi.errors import SamplerError
from screenvoi.evaluation import campaign
from screenvoi.evaluation.campaign import SimulatedLab
from screenvoi.evaluation.problems import assay_error, read_problems
from screenvoi.models.forecast import Request
from screenvoi.validation import changed

LEVELS = {"a": list("ABCDEF"), "b": list("wxyz"), "heat": [20, 50, 80]}
CHEAP_ROUNDS = "value_per_point = 5000\ncost_per_reaction = 2500\ncost_per_round = 0"


def complete_table():
    table, rng = grid(LEVELS), np.random.default_rng(2)
    effects = [rng.normal(0, 1, 6)[table[name].factorize()[0]] for name in LEVELS]
    return table.assign(**{"yield": (90 * expit(sum(effects) - 1)).round(1)})


@pytest.mark.parametrize("error", [None, 8])
def test_conditioning_on_a_simulated_round_matches_a_full_refit(tmp_path, error):
    screen = complete_table().sample(14, random_state=0)
    study = loaded(tmp_path, screen, LEVELS, rest="[model]\nbelow = 15")
    fit = sv.fit(study.with_modelling(assay_error=error))
    columns = np.r_[0, 1, -1, 2:11]
    pool, possible = fit.shortlist.conditions[columns], fit.shortlist.yields[:, columns[:3]]
    # A round that goes well, and one with a censored result.
    results = possible[[possible.max(1).argsort()[-700], np.abs(possible.min(1) - 12).argmin()]]
    results = results.clip(0, 100)
    # Each several times over, since a rare result leaves few draws with any weight.
    draws = fit.posterior.draw(Request(pool, 2400, 2400, simulated=np.tile(results, (8, 1))))
    for scenario, values in enumerate(results):
        weights = softmax(draws.simulated_log_lik[scenario::2])
        conditioned = fit.model.limits.read(draws.at_plant[scenario::2, 3:])
        runs = np.zeros((len(study.conditions), 1))
        runs[pool[:3], 0] = values
        refit = sv.fit(SimulatedLab(runs).with_results(fit.study, pool[:3])).survey
        expected = fit.model.limits.read(refit.at_plant[:, refit.columns(pool[3:])])
        mean = weights @ conditioned
        assert mean == pytest.approx(expected.mean(0), abs=0.2 * float(expected.std(0).mean()))
        assert np.sqrt(weights @ (conditioned - mean) ** 2) == pytest.approx(
            expected.std(0), rel=0.2
        )


def test_two_rounds_win_when_delay_is_free_and_never_beat_perfect_information():
    dear, free = (sv.decide(example_fit("plateau"), cost_per_round=cost) for cost in (1e5, 0))
    assert (dear.two_rounds.p_second, dear.two_rounds.recommended) == (0, False)
    assert dear.two_rounds.expected_net == dear.two_rounds.first_round.expected_net
    assert free.two_rounds.recommended
    assert free.expected_net < free.two_rounds.expected_net < 5000 * free.decision.perfect_gain


def test_a_plan_is_never_recommended_against_the_verdict():
    for value in (900, 1300):
        advice = sv.decide(example_fit("plateau"), value_per_point=value, cost_per_round=0)
        assert advice.verdict == "buy" or not advice.two_rounds.recommended


@pytest.mark.usefixtures("rough", "blank_figures")
def test_a_campaign_through_the_command_line(tmp_path, cli):
    table, out = complete_table(), tmp_path / "out"
    write_study(tmp_path, table.sample(8, random_state=3), LEVELS, economics=CHEAP_ROUNDS)
    status, said = cli("report", tmp_path)
    promised, sheet = decision(out), out / "first_of_two_rounds.csv"
    first = pd.read_csv(sheet).drop(columns="yield").merge(table)
    assert (status, sheet.name in said) == (0, True)
    page_one, bench = pages(out / "memo.pdf")[:2]
    assert f"Run {promised['recommended_k']} more reactions" in page_one
    assert f"running {len(first)} reactions and then deciding again" in bench
    assert len(first) < promised["recommended_k"] == len(pd.read_csv(out / "next_round.csv"))

    before = pd.read_csv(out / "predictions.csv").merge(first)
    first.to_csv(sheet, index=False)
    edit(tmp_path / "study.toml", '"screen.csv"', f'["screen.csv", "out/{sheet.name}"]')
    for command in ("decide", "report"):  # the second no longer has the earlier forecast
        assert "The last round" in cli(command, tmp_path)[1]
    looked = json.loads((out / "last_round.json").read_text())
    gain = max(0, first["yield"].max() - promised["incumbent"]["yield"])
    assert looked["gain"] == pytest.approx(gain)
    assert looked["promised"] == promised["value_table"][len(first)] | {"first_of_two": True}
    assert abs(looked["inside"] - before["yield"].between(before.q05, before.q95).sum()) <= 1
    assert "How the last forecast did" in pages(out / "memo.pdf")[0][:200]
    assert pd.read_csv(sheet).equals(first)


def test_other_batch_rules_are_priced_alike_and_gain_no_more():
    fit = example_fit("plateau")
    found = {
        rule: sv.decide(
            fit.for_study(fit.study.with_lab(rules=changed(fit.study.lab.rules, rule=rule))),
            two_rounds=False,
        )
        for rule in ("joint", "improvement", "variance")
    }
    gains = [advice.appraisal.pricing.expected_gain[8] for advice in found.values()]
    assert gains[0] > gains[1] > gains[2]
    spread = fit.model.limits.read(fit.survey.yields).std(0)
    chosen = spread[fit.survey.columns(found["variance"].decision.rounds[8].conditions)]
    assert chosen.min() > np.quantile(spread, 0.95)


def test_the_truth_is_the_replicates_that_were_not_used(tmp_path):
    study, lab = loaded(tmp_path), SimulatedLab(np.tile([10.0, 20, 60], (24, 1)))
    condition, truths = study.untried[:1], []
    for _ in range(3):
        study = lab.with_results(study, condition)
        truths.append(lab.truth(condition[0]))
    assert study.screen.value[study.screen.condition == condition].tolist() == [10, 20]
    assert truths == [40, 60, 60]


def test_a_round_stays_paid_for_when_the_next_fit_crashes(tmp_path, monkeypatch):
    advice = advice_for(tmp_path)

    def crash(*_):
        raise SamplerError("Stan stopped")

    monkeypatch.setattr(campaign, "fit", crash)
    first = advice.decision.best_round.conditions
    played = campaign.followed(advice, SimulatedLab(np.full((24, 1), 99.0)), 3, first)
    assert (played.rounds, played.spent) == (1, 2000 + 500 * len(first))
    assert played.sent in first


@pytest.mark.usefixtures("sketchy", "blank_figures")
def test_replay_with_hidden_replicates_over_several_rounds(tmp_path, cli):
    table = pd.concat([complete_table().assign(substrate=name) for name in "ppppqqqq"])
    share = table["yield"] / 100
    table["yield"] += np.random.default_rng(0).normal(0, 8 * 4 * share * (1 - share))
    table.round(1).to_csv(file := tmp_path / "table.csv", index=False)
    assert assay_error(read_problems(file, 8)) == pytest.approx(8, rel=0.1)
    options = ["--screens", 2, "--size", 8, "--rounds", 2, "--start", "design", "--out", tmp_path]
    status, said = cli("replay", file, "--hide-replicates", "--cost-per-round", 500, *options)
    assert status == 0, said
    rows = pd.read_csv(tmp_path / "replay.csv")
    assert rows.rounds.max() > 0
    assert rows.spent.tolist() == (500 * rows.rounds + 1500 * rows.reactions).tolist()
    gained = 5000 * (rows.final_yield - rows.incumbent_truth)
    assert rows.realised.tolist() == pytest.approx((gained - rows.spent).tolist(), abs=1)


@pytest.mark.usefixtures("sketchy")
def test_replay_starts_from_given_screens(tmp_path, cli):
    table = EXAMPLE / "all_yields.csv"
    own = pd.read_csv(table).sample(15, random_state=0).assign(chemist=["x"] * 10 + ["y"] * 5)
    own.to_csv(tmp_path / "own.csv", index=False)
    card = sv.replay(table, out=tmp_path, start=tmp_path / "own.csv", size=8)
    assert card.screens.incumbent.tolist() == [own["yield"][:8].max()]
    status, said = cli("replay", table, "--hide-replicates", "--out", tmp_path)
    assert (status, "no replicate to hide" in said) == (2, True)

"""Any response, any limits, and general conditions, from the file to the memo."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
from helpers import LEVELS, ROOT, decided, decision, edit, grid, pages, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st

import screenvoi as sv
from screenvoi.decision.learning import most_telling
from screenvoi.decision.noisy import NoisyGains
from screenvoi.output.pages.caveats import caveats
from screenvoi.studies.response import BEST, WORST, Response
from screenvoi.studies.span import spanned

pytestmark = pytest.mark.usefixtures("rough")

COSTS = {"cost_per_reaction": 500, "cost_per_round": 2000}
OPTIONS = ("--value-per-point", 5000, "--cost-per-reaction", 500, "--cost-per-round", 2000)
SCREEN = small_screen(size=14)


def study_of(name, values, **settings):
    frame = SCREEN.drop(columns="yield").assign(**{name: values})
    return sv.study(frame, name, LEVELS, **settings)


def limited(columns, *requirements):
    return sv.study(SCREEN.assign(**columns), factors=LEVELS, requirement=[*requirements])


def advice(study, value=5000):
    return decided(sv.fit(study), value_per_point=value, **COSTS)


def assert_same_advice(first, second):
    assert (first.verdict, first.recommended_k) == (second.verdict, second.recommended_k)
    assert first.decision.best_round.expected_net == pytest.approx(
        second.decision.best_round.expected_net
    )
    assert [*first.decision.best_round.conditions] == [*second.decision.best_round.conditions]


def test_the_unit_of_a_ratio_changes_nothing():
    ratio = SCREEN["yield"] / 17
    small, large = (advice(study_of("P/IS", times * ratio), 85_000 / times) for times in (1, 1000))
    assert_same_advice(small, large)
    assert large.break_even == pytest.approx(small.break_even / 1000)
    assert large.predictions().q95.max() > 1000 * ratio.max()  # it has no known top
    assert small.track_record is None
    top = large.study.response.rounded(BEST)
    assert any(f"up to {top}" in text for text in caveats(large))


def test_minimising_the_shortfall_is_maximising_the_yield():
    shortfall = study_of("loss", 100 - SCREEN["yield"], screen={"goal": "minimise"})
    lowered, raised = advice(shortfall), advice(study_of("yield", SCREEN["yield"]))
    assert_same_advice(lowered, raised)
    assert np.allclose(lowered.predictions().q05, 100 - raised.predictions().q95)


@given(
    st.lists(st.integers(1, 10_000), min_size=3, max_size=30, unique=True),
    st.sampled_from(["maximise", "minimise"]),
    st.sampled_from([0, -np.inf]),
    st.floats(1e-3, 1e3),
)
def test_an_open_span_leaves_room_to_improve_in_any_unit(values, goal, lowest, times):
    def standard(results):
        response = Response.named("signal", goal, (lowest, np.inf))
        return spanned(response, results, np.zeros(len(results), np.int8)).standard(results)

    values = np.array(values, float)
    assert WORST < standard(values).max() < BEST
    assert standard(times * values) == pytest.approx(standard(values), rel=1e-6, abs=1e-6)


def test_a_few_dreadful_costs_do_not_blur_the_good_ones():
    costs = [20, 22, 25, 27, 30, 34, 40, 55, 70, 90, 150, 400, 2000, 9000]
    study = study_of("Cost ($/kg)", costs, screen={"goal": "minimise"})
    assert study.response.units_per_hundredth < 1
    assert sorted(study.to_frame()["Cost ($/kg)"]) == pytest.approx(costs)


@pytest.mark.parametrize(
    ("name", "unit", "quantity", "ends"),
    [
        ("Cost ($/kg)", " $/kg", "cost", (0, np.inf)),
        ("STY [g/L/h]", " g/L/h", "STY", (0, np.inf)),
        ("P/IS", "", "P/IS", (0, np.inf)),
        ("ee (%)", "%", "ee", (-100, 100)),
        ("d.r.", "%", "de", (-100, 100)),
        ("Assay yield (HPLC)", "%", "yield", (0, 100)),
        ("Purity_%", "%", "purity", (0, 100)),
    ],
)
def test_what_a_header_implies(name, unit, quantity, ends):
    response = Response.named(name)
    assert (response.unit, response.quantity, (response.low, response.high)) == (
        unit,
        quantity,
        ends,
    )


@pytest.mark.parametrize(
    ("name", "cell", "settings", "message"),
    [
        ("Cost ($/kg)", 30, {}, 'goal = "minimise"'),
        ("Cost ($/kg)", "n.d.", {"goal": "minimise"}, "best result possible"),
        ("TON", "1,200", {}, "thousands or decimals"),
        ("signal", 500, {}, "wider `range`"),
        ("er", 95, {}, "not a ratio"),
        ("signal", 5, {"range": [5, 0]}, "lower end first"),
    ],
)
def test_what_cannot_be_guessed_is_refused(name, cell, settings, message):
    with pytest.raises(sv.InputError, match=re.escape(message)):
        study_of(name, [cell, *range(2, 15)], screen=settings)


def test_a_cost_memo_speaks_of_cost(cli, tmp_path):
    costs = (3000 / (SCREEN["yield"] + 20)).round(1)
    SCREEN.drop(columns="yield").assign(**{"Cost ($/kg)": costs}).to_csv(
        tmp_path / "c.csv", index=False
    )
    assert cli("init", tmp_path / "c.csv", *OPTIONS)[0] == 0
    assert cli("report", tmp_path)[0] == 0
    assert decision(tmp_path / "out")["incumbent"]["yield"] == costs.min() == 40
    text = " ".join(pages(tmp_path / "out" / "memo.pdf"))
    assert "The best cost is 40 $/kg" in text
    assert "no track record" in text
    assert not re.search(
        r"(?<!percent )\byields?\b|\bpoints?\b(?! on the chance)|ighest (?!R-hat|expected|at)", text
    )

    sheet = pd.read_csv(tmp_path / "out" / "next_round.csv").assign(**{"Cost ($/kg)": 31.0})
    sheet = sheet[sheet.get("new levels", pd.Series(index=sheet.index)).isna()]
    sheet.to_csv(tmp_path / "later.csv", index=False)
    status, said = cli("audit", tmp_path / "out", tmp_path / "later.csv")
    assert (status, "Best measured: 31 $/kg" in said) == (0, True), said
    edit(tmp_path / "study.toml", '"c.csv"', '["c.csv", "later.csv"]')
    assert "It gained 9.0 $/kg" in cli("decide", tmp_path)[1]


def test_not_detected_meets_an_upper_limit_and_tenths_are_resolved():
    impurity = [*np.linspace(0.2, 0.9, 12).round(2), "n.d.", 1.1]
    found = advice(limited({"impurity": impurity}, {"response": "impurity", "at_most": 0.5}))
    assert found.incumbent.mean == SCREEN["yield"].iloc[-2]
    assert "impurity not detected" in repr(found)
    untried = found.predictions().iloc[found.study.untried]
    assert (untried["q95 impurity"] - untried["q05 impurity"]).max() < 1.3
    assert 0.1 < untried["p_meets impurity"].mean() < 0.7


def test_every_limit_must_be_met():
    ee = ["99:1"] * 13 + ["80:20"]
    acidity = [7.0] * 11 + [7.5, 9.0, 7.0]
    study = limited(
        {"er": ee, "pH": acidity},
        {"response": "er", "at_least": "95:5"},
        {"response": "pH", "at_least": 6, "at_most": 8, "range": [0, 14]},
    )
    assert [str(each) for each in study.requirements] == ["ee of at least 90%", "pH of 6 to 8"]
    met = np.all([each.known_to_meet(study.tried) for each in study.requirements], axis=0)
    assert study.condition_means(study.screen.value)[met].max() == SCREEN["yield"].iloc[-3]


def test_the_other_hand_is_pointed_out_or_accepted():
    columns, limit = {"ee": [*range(30, 95, 5), -96]}, {"response": "ee", "at_least": 92}
    strict = advice(limited(columns, limit))
    assert strict.incumbent is None
    assert "gave 55% at −96% ee. The other hand" in repr(strict)
    either = advice(limited(columns, limit | {"either_hand": True}))
    assert (either.incumbent.mean, "other hand" in repr(either)) == (55, False)


def test_a_plant_cost_for_each_unit(tmp_path):
    study = sv.load_study(write_study(tmp_path, rest="[costs.heat]\nper_unit = { plant = 300 }"))
    everything = np.arange(len(study.conditions))
    assert [*study.level_cost("plant", everything)] == [*(300 * study.space.frame().heat)]
    with pytest.raises(sv.InputError, match="numeric"):
        sv.load_study(write_study(tmp_path, rest="[costs.base]\nper_unit = { plant = 1 }"))


def test_the_example_with_two_limits(cli, tmp_path):
    assert cli("report", ROOT / "data" / "asymmetric", "--out", tmp_path)[0] == 0
    screen = pd.read_csv(ROOT / "data" / "asymmetric" / "screen.csv")
    impurity = pd.to_numeric(screen["impurity (%)"], errors="coerce").fillna(0)
    winner = screen[(screen.ee >= 90) & (impurity <= 0.5)].nlargest(1, "yield").iloc[0]
    found = decision(tmp_path)["incumbent"]
    assert (found["yield"], found["responses"]["ee"]) == (winner["yield"], winner.ee)
    text = " ".join(pages(tmp_path / "memo.pdf"))
    assert all(x in text for x in ("What it costs", "Yield against ee", "Yield against impurity"))
    table = pd.read_csv(tmp_path / "predictions.csv").query("measured.isna()")
    both = table["p_meets ee"] * table["p_meets impurity (%)"]
    assert np.abs(table.p_qualifies - both).mean() < 0.02


GENERAL = {
    "substrate": ["S1", "S2", "S3"],
    "ligand": ["even", "patchy", "poor"],
    "base": ["A", "B"],
}
BY_LIGAND = {"even": [60, 62, 58], "patchy": [95, 90, 20], "poor": [10, 12, 8]}


def on_every_substrate():
    table = grid(GENERAL)
    yields = [
        BY_LIGAND[x.ligand][int(x.substrate[1]) - 1] - 5 * (x.base == "B")
        for x in table.itertuples()
    ]
    return table.assign(**{"yield": yields})


@pytest.mark.parametrize(
    ("summary", "ligand", "value"), [("mean", "patchy", 205 / 3), ("worst", "even", 58)]
)
def test_a_condition_is_judged_over_its_substrates(summary, ligand, value):
    screen = {"across": "substrate", "summary": summary}
    found = advice(sv.study(on_every_substrate()[:-1], factors=GENERAL, screen=screen))
    assert found.study.choice(found.incumbent.condition) == {"ligand": ligand, "base": "A"}
    assert found.incumbent.expected == pytest.approx(value, abs=1e-3)
    assert set(found.decision.candidates) == set(found.study.untried)


def test_one_easy_substrate_does_not_make_a_winner():
    table = on_every_substrate()
    table["yield"] = table["yield"].where(table.substrate != "S1", 97) - 30 * (
        table.substrate != "S1"
    )
    table = table[(table.ligand != "poor") | (table.substrate == "S1")].assign(
        **{"yield": lambda x: x["yield"].clip(2)}
    )
    found = advice(sv.study(table, factors=GENERAL, screen={"across": "substrate"}))
    unfinished = found.predictions().query("ligand == 'poor'")
    assert unfinished.overall_mean.max() < 80
    assert (unfinished.overall_q95 - unfinished.overall_q05).min() > 10


def test_a_hard_substrate_keeps_its_own_ceiling():
    levels = GENERAL | {"ligand": [f"L{number}" for number in range(8)]}
    table = grid(levels)
    shares = np.tile(np.repeat([0.1, 0.3, 0.6, 0.9, 0.96, 0.98, 1, 1], 2) + [0, -0.02] * 8, 3)
    shares += np.random.default_rng(0).normal(0, 0.04, len(shares))
    table["yield"] = table.substrate.map({"S1": 90, "S2": 85, "S3": 30}) * shares
    screen = table[(table.substrate != "S3") | (table.ligand != "L7")]
    study = sv.study(screen, factors=levels, screen={"across": "substrate"})
    fit = sv.fit(study.with_sampler(chains=2, draws=150, retries=0))
    assert np.median(fit.scalars["substrate_ceiling[S3]"]) == pytest.approx(30, abs=6)
    assert sv.predict(fit, table[-2:].drop(columns="yield")).q95.max() < 45


def test_a_rule_on_one_substrate_bars_the_whole_condition():
    rule = {"substrate": "S3", "ligand": "patchy"}
    study = sv.study(
        on_every_substrate(), factors=GENERAL, screen={"across": "substrate"}, exclude=[rule]
    )
    assert "patchy" not in set(study.space.frame(study.space.candidates).ligand)


def test_the_most_telling_reaction_is_the_uncertain_one_of_a_close_rival():
    rng = np.random.default_rng(0)
    # Three conditions on two substrates: the known leader, a close rival, and a hopeless one.
    results = [60, 60, 58, 58, 10, 10] + rng.normal(size=(3000, 6)) * [0, 0, 2, 20, 25, 25]
    value = results.reshape(-1, 3, 2).mean(2).repeat(2, 1)
    tried = np.arange(6) < 2
    gains = NoisyGains(value, results, np.ones(value.shape, bool), tried, tried, value[:, 0], 1000)
    assert most_telling(gains, np.arange(6) // 2).argmax() == 1


def test_the_example_across_substrates(cli, tmp_path):
    assert cli("report", ROOT / "data" / "substrates", "--out", tmp_path)[0] == 0
    found, (first, *rest) = decision(tmp_path), pages(tmp_path / "memo.pdf")
    assert [*found["incumbent"]["condition"]] == ["activator", "base", "solvent"]
    assert all("substrate" in reaction for reaction in found["batch"])
    assert "mean over 6 substrates" in first
    assert "The leading conditions on each" in " ".join(rest)


def test_init_asks_about_substrates_and_drafts_limits(cli, tmp_path):
    file = tmp_path / "screen.csv"
    on_every_substrate().assign(ee=np.arange(18) * 5.1, impurity=np.arange(18)[::-1] / 7).to_csv(
        file, index=False
    )
    status, said = cli("init", file, *OPTIONS)
    assert (status, "--across substrate" in said) == (2, True)
    status, said = cli("init", file, *OPTIONS, "--across", "Substrate", "--at-least", "ee=80")
    assert (status, "impurity has no limit" in said) == (0, True), said
    drafted = tomllib.loads((tmp_path / "study.toml").read_text())
    assert drafted["screen"]["across"] == "substrate"
    assert drafted["requirement"] == [{"response": "ee", "at_least": 80}]


def test_a_replay_pays_only_for_what_meets_the_limit(tmp_path):
    table = grid().assign(cost=np.linspace(200, 20, 24), ee=[95, 95, 95, 40] * 6)
    table.to_csv(tmp_path / "table.csv", index=False)
    plan = {"objective": {"goal": "minimise"}, "requirements": [{"response": "ee", "at_least": 90}]}
    card = sv.replay(
        tmp_path / "table.csv", out=tmp_path, response="cost", screens=2, size=10, **plan
    )
    for row in card.screens.itertuples():
        assert table.cost[table.ee > 90].sub(row.final_yield).abs().min() < 1e-6
        assert row.realised == pytest.approx(
            5000 * (row.incumbent - row.final_yield) - row.spent, abs=0.01
        )


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ({"Cost ($/kg)": ["$950", "$1,200"] * 7}, ["--response", "Cost ($/kg)"], "thousands"),
        ({"TON": ["1,200", "12,500"] * 7}, ["--response", "TON"], "thousands"),
        ({"Pd (ppm)": range(14)}, ["--response", "Pd (ppm)"], "better, or less"),
        ({"Cost": np.arange(14) * 3.1}, ["--goal", "minimise"], "would minimise 'yield'"),
        ({"dr": ["9:1", "3:1"] * 7}, ["--at-least", "dr=20"], "no ratio"),
        ({"E/Z ratio": range(14)}, ["--at-least", "E/Z ratio=20:1"], "valid number"),
        ({"impurity (%)": range(14)}, ["--at-most", "impurity (%)=50 ppm"], "own unit"),
        ({"purity": range(80, 94)}, ["--at-least", "purity=0.95"], "in percent"),
    ],
)
def test_a_doubtful_unit_or_direction_stops_init(cli, tmp_path, column, options, message):
    SCREEN.assign(**column).to_csv(tmp_path / "screen.csv", index=False)
    status, said = cli("init", tmp_path / "screen.csv", *OPTIONS, *options)
    assert (status, message in said) == (2, True), said


def test_headers_that_only_look_like_another_kind():
    assert Response.named("Yield (LC/MS)").is_yield
    assert not any(Response.named(name).is_excess for name in ("de-Boc (%)", "De-bromo impurity"))


def test_a_tight_limit_is_not_lost_in_the_censored_end():
    limit = {"response": "impurity", "at_most": 0.1}
    (needed,) = limited({"impurity": ["n.d.", *np.linspace(0.12, 30, 13)]}, limit).requirements
    assert not needed.met_by(needed.response.limits.read(needed.response.standard(0.11)))


def test_a_limit_on_the_objective_takes_its_name_and_range():
    settings = {
        "screen": {"range": [0, np.inf]},
        "requirement": {"response": "signal", "at_least": 900},
    }
    study = study_of("Signal (a.u.)", 40 * SCREEN["yield"], **settings)
    assert (len(study.requirements), study.limited) == (1, [])


def test_plant_costs_cannot_rule_out_every_cost():
    costs = {"base": {"KOH": {"plant": 45_000}, "DBU": {"plant": 60_000}}}
    study = study_of("Cost", np.linspace(100, 109, 14), screen={"goal": "minimise"}, costs=costs)
    assert set(study.level_cost("plant", study.tried)) == {0, 15_000}

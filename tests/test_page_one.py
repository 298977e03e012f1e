"""Page one agrees with itself, with its data and with the other outputs."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    EXAMPLE,
    LEVELS,
    advice_for,
    decided,
    decision,
    edit,
    example_fit,
    grid,
    loaded,
    pages,
    small_screen,
    write_study,
)

import screenvoi as sv
from screenvoi import track_record as records
from screenvoi.analysis import as_scenarios
from screenvoi.engine.loading import load_program
from screenvoi.models.model import chosen_model
from screenvoi.output.pages.decision import decision_page
from screenvoi.output.plots import outcome_bands
from screenvoi.output.records import decision_record
from screenvoi.output.wording import replayed_odds_text
from screenvoi.studies.naming import condition_text

TOPS = (4, 35, 70, 92, 99.96, 100)


def page_one(advice, compared=()):
    page = decision_page(replace(advice, scenarios=list(as_scenarios(compared))))
    words = [page[name] for name in ("headline", "lead", "runners_up")]
    words += [" ".join(step) for step in page["first"]]
    return page, " ".join(
        [*words, *page["caveats"], *page.get("firmness", []), *page.get("flips", [])]
    )


def amounts(text):
    found = re.findall(r"(−?)\$([\d,]+)", text)
    return [float(digits.replace(",", "")) * (-1 if sign else 1) for sign, digits in found]


@pytest.mark.parametrize("seed", range(len(TOPS)))
@pytest.mark.usefixtures("rough")
def test_page_one_is_consistent(tmp_path, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(6, 20))
    yields = (rng.beta(0.8, 1.5, size) * TOPS[seed]).round(1)
    yields[0] = TOPS[seed]
    noise = "assay_error = 6" if seed % 3 == 1 else ""
    fit = sv.fit(loaded(tmp_path, small_screen(size=size, yields=yields), under_screen=noise))
    for value in np.exp(rng.uniform(np.log(100), np.log(100_000), 5)).round():
        check_page_one(decided(fit, value_per_point=value))


def check_page_one(advice):
    (page, text), record = page_one(advice), decision_record(advice)
    verdict, size, value = (
        record["verdict"],
        record["recommended_k"],
        advice.decision.value_per_hundredth,
    )
    opening = {"buy": "Run|Rerun", "lock_in": "Lock in|Stop", "too_close": "Too close"}[verdict]
    assert re.match(opening, page["headline"])
    assert str(advice).startswith(page["headline"])
    assert condition_text(advice.study, advice.incumbent.condition) in page["lead"]
    assert "clearly above zero" not in text

    (_, cost, reactions), (_, net, spread), (_, odds, note) = page["figures"]
    marked = page["options"].rows[page["options"].marked]
    if size:
        assert reactions.startswith(f"for {size} reaction")
        assert (marked[1], marked[3]) == (cost, net)
        assert marked[4] in (odds, note.rpartition("says ")[2])
        assert amounts(cost)[0] == sum(record["cost"].values())
        assert amounts(net)[0] == pytest.approx(record["expected_net"], rel=0.06, abs=1)
        quoted = int(re.search(r"\d+", odds)[0])
        assert quoted == 50 or ("gamble" in text) == (verdict == "buy" and quoted < 50)
    else:
        assert marked[3] == "$0"
        assert "Runners-up" in text
        assert "confirm it" in text
    if (turning := record["break_even_value_per_point"]) and verdict != "too_close":
        assert (turning < value) == (verdict == "buy")

    bands = outcome_bands(advice)
    assert bands.chance.sum() == pytest.approx(1)
    assert bands.chance[bands.pays].sum() == pytest.approx(advice.decision.best_round.p_pays)
    for band in bands.itertuples():
        if "more than" in band.outcome and band.chance > 0.05:
            assert amounts(band.outcome)[0] < amounts(spread)[-1]
        if band.outcome.startswith("Finds better") and advice.incumbent.expected > 99.5:
            assert band.chance == 0
    if not advice.decision.noisy:
        assert amounts(spread)[-1] <= 1.06 * value * advice.decision.most_gain
        assert amounts(spread)[0] >= -amounts(cost)[0]


def test_the_smallest_round_within_monte_carlo_error_is_advised():
    advice = decided(example_fit("plateau"), cost_per_reaction=1, cost_per_round=100)
    table = advice.value_table
    close = table[
        table.expected_net >= table.expected_net.max() - 1.1 * advice.decision.best_round.net_error
    ]
    assert close.k.min() <= advice.recommended_k < table.k[table.expected_net.idxmax()] / 1.2


def smooth_screen():
    screen = grid(LEVELS | {"heat": [20, 35, 50, 65, 80]}).sample(28, random_state=1)
    effect = screen.ligand.map({"XPhos": 45, "SPhos": 30, "dppf": 12, "PPh3": 4})
    noise = np.random.default_rng(0).normal(0, 1, 28)
    return screen.assign(**{"yield": (effect * (0.6 + screen.heat / 100) + noise).round(1)})


def suspects_of(tmp_path, screen):
    advice = advice_for(tmp_path, screen, LEVELS | {"heat": [20, 35, 50, 65, 80]})
    return advice, decision_record(advice)["suspects"], page_one(advice)[1]


@pytest.mark.usefixtures("rough")
def test_a_mistyped_winner_is_named_but_not_dropped(tmp_path):
    screen = smooth_screen()
    assert not suspects_of(tmp_path, screen)[1]
    row = screen.index[screen.ligand == "PPh3"][0]
    screen.loc[row, "yield"] = 84
    advice, (suspect,), text = suspects_of(tmp_path, screen)
    assert suspect["condition"] == screen.loc[row, list(LEVELS)].to_dict()
    assert advice.incumbent.mean == suspect["measured"] == 84
    assert all(
        "Repeat first. The advice rests on the 84% with PPh3" in x for x in (text, str(advice))
    )


@pytest.mark.usefixtures("rough")
def test_wild_repeats_are_named_and_so_is_the_highest_result(tmp_path):
    screen = smooth_screen()
    screen = pd.concat([screen, screen[screen.ligand == "PPh3"][:1].assign(**{"yield": 90})])
    _, (suspect,), text = suspects_of(tmp_path, screen)
    assert "repeats disagree" in suspect["reason"]
    assert "The highest result, 90%, is passed over because its repeats were lower" in text


@pytest.mark.parametrize(
    ("cells", "flagged"),
    [([71.3] * 4, 4), ([41.5, 42.5, 43.5, 44.5], 4), ([0] * 6, 0), ([12.1, 12.1], 0)],
)
def test_signs_of_a_filled_down_column(tmp_path, cells, flagged):
    yields = np.random.default_rng(0).uniform(5, 60, 16).round(1)
    yields[4 : 4 + len(cells)] = cells
    study = loaded(tmp_path, small_screen(size=16, yields=yields))
    assert len(study.sources.filled_down) == flagged
    assert all("rows 6 to 9" in sign for *_, sign in study.sources.filled_down)


@pytest.mark.parametrize("missing", ["n.d.", ""])
@pytest.mark.usefixtures("rough")
def test_a_best_reaction_without_its_second_result_is_named(tmp_path, missing):
    screen = small_screen().assign(purity=[*range(88, 99), missing])
    advice = advice_for(tmp_path, screen, rest='[requirement]\nresponse = "purity"\nat_least = 90')
    text = page_one(advice)[1]
    assert "Measure first." in text
    assert "gave 55%, but is not counted, because it has no purity value" in text


@pytest.mark.usefixtures("rough")
def test_a_tie_is_pointed_out_when_locking_in(tmp_path):
    advice = advice_for(tmp_path, small_screen(yields=[*range(10, 60, 5), 99.1, 99.3]))
    assert "The winner ties with 1 other" in page_one(advice)[1]


def test_a_model_that_advises_the_opposite_is_on_page_one():
    own, other = (decided(example_fit(x), value_per_point=3000) for x in ("plateau", "gaussian"))
    assert (own.verdict, other.verdict) == ("lock_in", "buy")
    assert "(gaussian) would run another round" in page_one(own, [other])[1]


@pytest.mark.usefixtures("rough")
def test_untried_settings_and_vague_names_are_spelled_out(tmp_path):
    levels = {"first": ["a", "b"], "second": ["a", "b"], "Temp (°C)": [20, 50, 80, 110]}
    screen = grid(levels | {"Temp (°C)": [20, 50, 80]}).assign(**{"yield": range(4, 64, 5)})
    text = page_one(advice_for(tmp_path, screen, levels))[1]
    assert "first b, second b, 80 °C" in text
    assert "Never tried: 110 °C." in text


def test_no_interaction_is_claimed_among_dead_ligands():
    dead = pd.read_csv(EXAMPLE / "all_yields.csv").groupby("ligand")["yield"].mean().nsmallest(3)
    assert not sv.effects(example_fit("plateau")).pairs.head(20).level.isin(dead.index).any()


@pytest.mark.usefixtures("rough", "blank_figures")
def test_what_was_tested_of_assay_error_is_said(cli, tmp_path):
    cli("report", write_study(tmp_path))
    first = pages(tmp_path / "out" / "memo.pdf")[0]
    assert "Assay error of 5 points would" in first
    assert decision(tmp_path / "out")["suspects"] == []


def test_odds_that_replays_contradict_are_not_the_ones_to_quote():
    assert "Go by that, not by the model's 96%" in replayed_odds_text(
        records.ReplayedOdds("random", 0.96, 30, 0.67, False)
    )
    assert "a fair one to go by" in replayed_odds_text(
        records.ReplayedOdds("random", 0.5, 200, 0.46, True)
    )


def test_the_track_record_outlives_comments_but_not_changes(tmp_path, monkeypatch):
    model = chosen_model(loaded(tmp_path))

    def edited(old, new):
        edit(Path(shutil.copy(model.program.path, tmp_path)), old, new)
        return records.track_record(replace(model, program=load_program(tmp_path / "plateau.stan")))

    for start in ("random", "plate", "blind"):
        assert records.track_record(model, start=start), "run benchmarks/promises.py again"
    assert edited("// percent\n", "/* in percent */\n")
    assert not edited("<lower=0.02>", "<lower=0.04>")
    assert not records.track_record(model, rule="variance")
    code = records.without_comments
    assert code('def f():\n    """Why."""\n    return 2  # how') == code("def f():\n    return 2")
    monkeypatch.setattr(records, "pricing_code", lambda blind: code("NEARLY = 0.2"))
    assert not records.track_record(model)

"""Rounds that bring in levels which nobody has listed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import LEVELS, decided, decision, edit, grid, loaded, pages, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st

import screenvoi as sv
from screenvoi.evaluation.blind import BlindLab
from screenvoi.evaluation.jobs import Plan, planned_jobs
from screenvoi.evaluation.problems import first_plate
from screenvoi.models.model import chosen_model
from screenvoi.output.wording import headline
from screenvoi.studies.widening import widened

MONEY = ("--value-per-point", 5000, "--cost-per-reaction", 500, "--cost-per-round", 2000)
PLATE = {
    "ligand": ["XPhos", "dppf", "PPh3", "BINAP"],
    "base": ["KOH", "DBU"],
    "solvent": ["THF", "DMF"],
}


def plate():
    """The ligand matters most, and nothing has levelled off."""
    table = grid(PLATE).assign(**{"Temperature (°C)": 80})
    by_ligand = table.ligand.map({"XPhos": 3, "dppf": 36, "PPh3": 0, "BINAP": 12})
    scale = np.where(table.base == "DBU", 1.3, 1) * np.where(table.solvent == "DMF", 1.1, 1)
    return table.assign(**{"yield": (by_ligand * scale).round(1)})


@pytest.mark.usefixtures("rough", "blank_figures")
def test_an_untouched_draft_is_widened_and_its_filled_sheet_is_taken_back(cli, tmp_path):
    plate().to_csv(tmp_path / "plate.csv", index=False)
    assert cli("init", tmp_path / "plate.csv", *MONEY)[0] == cli("report", tmp_path)[0] == 0
    out = tmp_path / "out"
    found, memo, sheet = decision(out), pages(out / "memo.pdf"), pd.read_csv(out / "next_round.csv")
    assert found["verdict"] == "widen"
    assert {row["factor"] for row in found["widen"]} == {*PLATE, "Temperature (°C)"}
    assert [x["expected_net"] for x in found["widen"]] == sorted(
        (x["expected_net"] for x in found["widen"]), reverse=True
    )
    assert found["expected_net"] > 0.9 * found["widen"][0]["expected_net"] > 0
    assert found["incumbent"]["condition"] == {"ligand": "dppf", "base": "DBU", "solvent": "DMF"}
    assert found["constants"] == {"Temperature (°C)": 80}
    for words in (
        "Try ",
        "ligand",
        "assumed to be as good",
        "If they give 20% less",
        "16 of 16",
    ):
        assert words in memo[0]
    assert "a new level" in memo[1]
    assert len(pd.read_csv(out / "predictions.csv")) == 16
    assert set(sheet["Temperature (°C)"].astype(str)) <= {"80", "above 80", "below 80"}

    # SPhos is one letter from XPhos, and is no typo where the sheet had a place for it.
    filled = sheet.astype(str).replace({"above 80": "100", "below 80": "60"})
    filled = filled.replace(r"new (\w+) (\d)", r"\1-\2", regex=True).fillna("").replace("nan", "")
    filled = filled.replace(filled.ligand[filled.ligand.str.startswith("ligand-")].iloc[0], "SPhos")
    filled["yield"] = np.where(filled.ligand == "SPhos", 77, 20)
    filled.to_csv(out / "next_round.csv", index=False)
    edit(tmp_path / "study.toml", '"plate.csv"', '["plate.csv", "out/next_round.csv"]')
    status, said = cli("decide", tmp_path)
    assert (status, decision(out)["incumbent"]["condition"]["ligand"]) == (0, "SPhos")
    assert f"The last round, {len(sheet)} reactions, was expected to add" in said


def sheet_study(folder, row):
    (folder / "round.csv").write_text(f"ligand,base,heat,time (h),new levels,yield\n{row}\n")
    files = 'file = ["screen.csv", "round.csv"]'
    return loaded(folder, under_screen=files, rest='[constants]\n"time (h)" = 2')


def test_a_constant_that_was_varied_becomes_a_factor(tmp_path):
    study = sheet_study(
        tmp_path, "dppf,KOH,110,4 h,heat + time (h),60\nnew ligand 1,KOH,80,2,ligand,"
    )
    assert [factor.declared for factor in study.factors[2:]] == [(20, 50, 80, 110), (2, 4)]
    assert len(study.factors[0].declared) == 4  # a place that was not used adds nothing
    assert study.to_frame()["time (h)"].value_counts().to_dict() == {2: 12, 4: 1}


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("dppf,KOH,above 80,2,heat,60", "heat is still 'above 80'"),
        ("dppf,KOHH,110,2,heat,60", "typo for 'KOH'"),
        ("dppf,KOH,110,4,heat,60", "the study holds it at 2"),
    ],
)
def test_only_the_places_on_a_sheet_take_new_levels(tmp_path, row, expected):
    with pytest.raises(sv.InputError, match=expected):
        sheet_study(tmp_path, row)


def test_a_study_listed_by_hand_is_widened_only_when_nothing_is_left(tmp_path):
    done = grid().assign(**{"yield": np.arange(24.0)})
    assert not widened(loaded(tmp_path)).space.is_new.any()
    assert widened(loaded(tmp_path, done)).space.is_new.any()
    assert not widened(loaded(tmp_path, done, rest="[round]\nwiden = false")).space.is_new.any()
    only = widened(loaded(tmp_path, rest='[round]\nwiden = ["base"]'))
    assert [len(factor.new) for factor in only.factors] == [0, 3, 0]


def test_substrates_switches_and_odd_constants_are_not_widened(tmp_path):
    levels = {"substrate": ["1a", "1b"], "sieves": ["yes", "no"], "base": ["KOH", "DBU", "TEA"]}
    rest = '[round]\nwiden = true\n[constants]\noperator = "JK"\nsolvent = "THF"'
    study = widened(loaded(tmp_path, small_screen(levels, 8), levels, rest=rest))
    assert [factor.name for factor in study.factors if factor.new] == ["base", "solvent"]


@given(st.lists(st.integers(0, 400), min_size=2, max_size=8, unique=True), st.integers(0, 99))
def test_widening_keeps_what_was_listed_and_never_names_a_setting_beyond_it(
    tmp_path_factory, settings, seed
):
    levels = {"ligand": LEVELS["ligand"], "conc": [x / 100 for x in settings]}
    screen = small_screen(levels, 6, np.random.default_rng(seed).uniform(0, 90, 6).round())
    study = loaded(tmp_path_factory.mktemp("study"), screen, levels, rest="[round]\nwiden = true")
    wide = widened(study)
    assert widened(wide) is wide
    assert wide.listed.factors == study.factors
    assert np.array_equal(wide.listed.conditions, study.conditions)
    assert len(np.unique(wide.conditions, axis=0)) == len(wide.conditions)
    assert min(wide.factors[1].levels) >= 0
    shown = wide.space.frame(np.flatnonzero(wide.space.is_new)).conc
    assert all(isinstance(x, str) or min(levels["conc"]) <= x <= max(levels["conc"]) for x in shown)


@pytest.mark.usefixtures("blank_figures")
def test_a_new_name_is_priced_as_one_that_was_listed_but_never_run(tmp_path):
    screen, more = plate().drop(columns="Temperature (°C)"), [f"L{n}" for n in range(4)]
    studies = [
        loaded(tmp_path, screen, PLATE, rest='[round]\nwiden = ["ligand"]'),
        loaded(tmp_path, screen, PLATE | {"ligand": PLATE["ligand"] + more}),
    ]
    # One fit's Monte Carlo error is a tenth of the gain.
    advice = [[decided(sv.fit(study, seed=seed)) for seed in range(1, 5)] for study in studies]
    blind, listed = (each[0] for each in advice)
    assert (blind.verdict, listed.verdict) == ("widen", "buy")
    gains = np.mean([[x.value_table.expected_gain[[2, 4]] for x in each] for each in advice], 1)
    assert gains[0] == pytest.approx(gains[1], rel=0.12)
    assert (
        "Without them no round would pay"
        in pages(sv.report(listed, tmp_path / "out")["memo.pdf"])[0]
    )


@pytest.mark.usefixtures("rough", "blank_figures")
def test_check_and_audit_work_on_a_widened_study(cli, tmp_path, brief_sensitivity):
    levels = PLATE | {"base": ["KOH", "DBU", "TEA"]}
    rest = '[round]\nwiden = true\n[constants]\n"Temperature (°C)" = 80'
    write_study(tmp_path, plate(), levels, rest=rest)
    assert cli("check", tmp_path, "--folds", 2)[0] == 0
    assert len(pd.read_csv(tmp_path / "out" / "predictions.csv").conformal_low.dropna()) == 24
    plate().query("base == 'DBU'").assign(base="TEA").to_csv(tmp_path / "later.csv", index=False)
    assert len(sv.audit(tmp_path / "out", tmp_path / "later.csv").ranked) == 8
    fit = sv.load_fit(tmp_path / "out")
    assert sv.predict(fit, grid(PLATE)[4:5])["mean"].item() == pytest.approx(36, abs=5)


@pytest.mark.usefixtures("rough", "blank_figures")
def test_lock_in_says_that_widening_would_not_pay_either(cli, tmp_path):
    screen = plate().drop(columns="Temperature (°C)")
    economics = "value_per_point = 200\ncost_per_reaction = 500\ncost_per_round = 2000"
    cli("report", write_study(tmp_path, screen, PLATE, economics=economics))
    found, first = decision(tmp_path / "out"), pages(tmp_path / "out" / "memo.pdf")[0]
    assert found["verdict"] == "lock_in" and "Widening one factor alone" in first
    assert len(found["widen"]) == 3 and all(row["expected_net"] < 0 for row in found["widen"])


@pytest.fixture
def table(tmp_path):
    levels = LEVELS | {"ligand": list("ABCDEFGHIJ"), "heat": [20, 40, 60, 80]}
    whole = grid(levels).rename(columns={"heat": "temperature"})
    whole["yield"] = (whole.ligand.map(ord) - 64) ** 2 * 0.7 + whole.temperature / 4
    whole.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


@given(st.integers(0, 10_000), st.integers(4, 40))
def test_a_first_plate_is_a_small_full_grid(seed, size):
    conditions = np.indices((10, 4, 3)).reshape(3, -1).T
    rows = first_plate(conditions, size, seed)
    own_grid = np.prod([len(np.unique(column)) for column in conditions[rows].T])
    assert len(set(rows)) == size <= own_grid < 2 * size


def test_a_blind_replay_shows_only_the_plate_and_fills_places_from_the_table(tmp_path, table):
    plan = Plan(screens=6, size=8, start="plate", blind=True)
    for job in planned_jobs(table, [chosen_model(loaded(tmp_path))], plan):
        lab = BlindLab(job.problem, job.study, np.random.default_rng(0))
        study = widened(lab.study_of(job.rows))
        assert len(study.listed.conditions) < 16
        assert sorted(study.screen.value) == pytest.approx(sorted(job.problem.yields[job.rows]))
        best = study.space.whole_condition(study.screen.condition[study.screen.value.argmax()])
        for condition in np.flatnonzero(study.space.is_new):
            wanted = study.space.whole_condition(condition)
            for row in lab.rows_for(study, np.array([condition])):
                assert row not in job.rows
                for factor, code in zip(
                    job.problem.factors, job.problem.conditions[row], strict=True
                ):
                    asked, found = wanted[factor.name], factor.levels[code]
                    way, _, edge = str(asked).partition(" ")
                    if found == best[factor.name]:  # no such level is to be had
                        continue
                    if way in ("above", "below"):
                        assert (found > float(edge)) == (way == "above")
                    elif way != "new" and not factor.numeric:
                        assert found == asked


@pytest.mark.usefixtures("rough")
def test_a_blind_campaign_adds_up(cli, tmp_path, table):
    options = ["--start", "plate", "--blind", "--size", 8, "--screens", 2, "--rounds", 2]
    assert cli("replay", table, *options, "--out", tmp_path / "replay")[0] == 0
    rows = pd.read_csv(tmp_path / "replay" / "replay.csv")
    assert rows.rounds.any()
    assert rows.spent.tolist() == (10_000 * rows.rounds + 1500 * rows.reactions).tolist()
    assert rows.realised.tolist() == pytest.approx(
        (5000 * (rows.final_yield - rows.incumbent) - rows.spent).tolist()
    )


def test_a_round_of_mostly_listed_levels_is_not_headed_by_its_new_ones(tmp_path):
    found = decided(
        sv.fit(loaded(tmp_path, rest='[round]\nwiden = ["ligand"]')), value_per_point=1e5
    )
    study, decision = found.study, found.decision
    new, listed = np.flatnonzero(study.space.is_new), study.listed.untried

    def heading(*conditions):
        best = replace(decision.best_round, conditions=np.array(conditions))
        return headline(
            replace(found, decision=replace(decision, verdict="widen", best_round=best))
        )

    assert heading(new[0], *listed[:3]) == "Run 4 more reactions, 1 of them with a new ligand"
    assert heading(listed[0], new[0]) == "Run 2 more reactions, 1 of them with a new ligand"
    assert heading(new[0], listed[0]).startswith("Try another ligand")

"""What `init` takes each column for, and when it asks."""

import re
import shlex
import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from awkward_screens import awkward_screen, reading_of
from helpers import decision, edit, grid, pages

import screenvoi as sv

pytestmark = pytest.mark.usefixtures("rough", "blank_figures")

ECONOMICS = ["--value-per-point", 5000, "--cost-per-reaction", 1500, "--cost-per-round", 10000]
LEVELS = {"ligand": ["XPhos", "SPhos", "dppf"], "base": ["KOH", "DBU"], "temp": [40, 70, 100]}
RNG = np.random.default_rng(4)
YIELDS = RNG.uniform(3, 80, 18).round(1)
PLATE = grid(LEVELS).assign(**{"yield": YIELDS})
ANILINES = ["4-bromoaniline", "2-methylaniline", "3-aminopyridine"]


@pytest.fixture
def init(cli, tmp_path):
    def call(table, *options):
        table.to_csv(tmp_path / "screen.csv", index=False)
        return cli("init", tmp_path / "screen.csv", *ECONOMICS, *options)

    return call


@pytest.fixture
def drafted(init, tmp_path):
    def call(table, *options):
        status, said = init(table, *options)
        assert status == 0, said
        return tomllib.loads((tmp_path / "study.toml").read_text("utf-8"))

    return call


def test_no_added_column_is_silently_misread(tmp_path):
    shares = Counter(reading_of(*awkward_screen(seed)[:2], tmp_path) for seed in range(300))
    assert not shares["wrong"]
    assert shares["right"] > 0.75 * 300


def test_no_clean_screen_is_asked_about(tmp_path):
    for seed in range(200):
        table, factors, added = awkward_screen(seed)
        assert reading_of(table.drop(columns=list(added)), factors, tmp_path) == "right", seed


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        ((100 - YIELDS + RNG.normal(0, 3, 18)).round(1), "result"),
        ([f"{x}:{100 - x}" for x in range(70, 88)], "result"),
        (np.where(YIELDS > 50, "went well", "stalled"), "note"),
        ([f"Q{number:03}" for number in range(18)], "identifier"),
        (PLATE.ligand.map({"XPhos": 210.4, "SPhos": 204.9, "dppf": 178.2}), "restatement"),
        (PLATE.temp + 273.15, "restatement"),
        (0.25, "constant"),
    ],
)
def test_an_unfamiliar_column_is_judged_by_its_cells(drafted, cells, role):
    study = drafted(PLATE.assign(Zorp=cells))
    assert list(study["factors"]) == list(LEVELS)
    assert study["columns"]["Zorp"]["role"] == role


def test_a_volume_fixed_by_two_amounts_is_no_factor(drafted):
    table = grid({"loading": [1, 2, 4], "equiv": [1, 2, 3]}).assign(**{"yield": YIELDS[:9]})
    study = drafted(table.assign(MeCN=400 - 20 * table.loading - 35 * table.equiv))
    assert list(study["factors"]) == ["loading", "equiv"]


def test_many_reagents_run_once_are_a_factor_or_asked_about(init, drafted):
    table = pd.DataFrame({"Zorp": [f"P-{n}" for n in range(40)], "solvent": ["THF", "DMF"] * 20})
    table["yield"] = np.random.default_rng(0).uniform(0, 90, 40).round()
    status, said = init(table)
    assert (status, "--role Zorp=factor" in said) == (2, True)
    assert len(drafted(table.rename(columns={"Zorp": "ligand"}))["factors"]["ligand"]) == 40


def test_a_note_that_tells_two_reactions_apart_is_asked_about(init):
    table = pd.concat([PLATE.assign(Notes=""), PLATE[:1].assign(Notes="under air")])
    table["yield"] = [75, *YIELDS[1:], 4]
    assert "would count as replicates" in init(table)[1]


def test_a_sheet_of_notes_and_a_stray_full_stop_change_nothing(cli, tmp_path):
    with pd.ExcelWriter(tmp_path / "screen.xlsx") as book:
        pd.DataFrame({"Method": ["UPLC, 3 min"]}).to_excel(book, sheet_name="Notes")
        PLATE.assign(base=["KOH.", *PLATE.base[1:]]).to_excel(book, sheet_name="Plate")
    assert "with 18 conditions" in cli("init", tmp_path / "screen.xlsx", *ECONOMICS)[1]


def test_true_replicates_need_no_question(drafted):
    again = PLATE.assign(**{"yield": YIELDS + 2})
    table = pd.concat([PLATE.assign(Rep=1), again.assign(Rep=2)]).assign(Entry=range(36))
    assert list(drafted(table)["factors"]) == list(LEVELS)


@pytest.mark.parametrize(
    ("written", "levels", "said"),
    [
        (lambda t: t.temp + np.resize([0, -0.3, 0.4, 0.2], 18), [40, 70, 100], "39.7 as 40"),
        (lambda t: t.temp.replace(40, "r.t."), [22, 70, 100], "'r.t.' was read as 22 °C"),
        (lambda t: t.temp.map({40: "40 °C", 70: "70°C", 100: "373.15 K"}), [40, 70, 100], "from K"),
    ],
)
def test_temperatures_as_they_are_written(drafted, tmp_path, written, levels, said):
    assert drafted(PLATE.assign(temp=written))["factors"]["temp"] == levels
    study = sv.load_study(tmp_path)
    assert (len(study.conditions), len(study.untried)) == (18, 0)
    assert said in study.sources.account[0]


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("time", ["2 h", "16 hours", "45 min"], [0.75, 2, 16]),
        ("time (min)", ["30", "2 h", "1 d"], [30, 120, 1440]),
        ("conc", ["0.1 M", "0.2 mol/L", "50 mM"], [0.05, 0.1, 0.2]),
    ],
)
def test_mixed_units_are_converted(drafted, tmp_path, name, cells, levels):
    table = PLATE.assign(temp=cells * 6).rename(columns={"temp": name})
    assert drafted(table)["factors"][name] == levels
    assert not len(sv.load_study(tmp_path).untried)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "24", "30 min"] * 6, "several units"),
        (["500", "750", "1,000"] * 6, "thousands or decimals"),
        ([*["40", "70", "100"] * 5, "40", "7O", "100"], "(cell C18): '7O' is not a number"),
    ],
)
def test_unclear_settings_are_refused(init, cells, expected):
    status, said = init(PLATE.assign(temp=cells).rename(columns={"temp": "time"}))
    assert (status, expected in said) == (2, True), said


def test_numbered_reagents_are_names(init, drafted):
    assert "amounts or labels" in init(PLATE.assign(ligand=np.repeat([1, 2, 3], 6)))[1]
    table = PLATE.assign(ligand=np.repeat([1, 2, 4, 5, 7, 10], 3))
    assert drafted(table)["factors"]["ligand"] == ["1", "2", "4", "5", "7", "10"]


@pytest.mark.parametrize("ditto", ["", '"', "dto."])
def test_a_level_written_once_a_block_is_carried_down(drafted, tmp_path, ditto):
    repeated = {name: PLATE[name] == PLATE[name].shift() for name in ("ligand", "base")}
    drafted(
        PLATE.assign(**{name: PLATE[name].mask(same, ditto) for name, same in repeated.items()})
    )
    found = sv.load_study(tmp_path).to_frame().astype({"ligand": str, "base": str})
    assert len(found.merge(PLATE)) == 18


def test_a_blank_that_completes_the_plate_is_none(drafted):
    table = PLATE.replace("KOH", "").rename(columns={"base": "additive"})
    assert drafted(table)["factors"]["additive"] == ["DBU", "none"]


def test_one_blank_is_asked_about(init):
    assert "--blank base=none" in init(PLATE.assign(base=PLATE.base.mask(PLATE.index == 4)))[1]


@pytest.mark.parametrize("name", ["Cost (€/kg)", "A/IS", "Yield (mg)", "Dimer yield", "TON"])
def test_another_kind_of_response_is_not_taken_for_a_yield(drafted, tmp_path, name):
    screen = drafted(PLATE.rename(columns={"yield": name}))["screen"]
    assert (screen.get("goal") == "minimise") == (name in ("Cost (€/kg)", "Dimer yield"))
    assert ("range" in screen) == (name != "Dimer yield")
    assert not sv.load_study(tmp_path).response.is_yield


def test_a_unit_under_the_header_counts_too(drafted):
    table = pd.concat([pd.DataFrame({"yield": ["mg"]}), PLATE])[[*PLATE]]
    assert drafted(table)["screen"]["range"] == [0, float("inf")]


@pytest.mark.parametrize("name", ["Zorp", "Zorp yield", "Conversion (%)"])
def test_an_unclear_response_is_asked_about_and_the_option_answers(init, drafted, name):
    table = PLATE.rename(columns={"yield": name})
    status, said = init(table)
    assert status == 2
    options = shlex.split(said.split(f"  {name}: ")[1].splitlines()[0])
    assert drafted(table, *options)["screen"]["response"] == name


@pytest.mark.parametrize("name", ["Substrate", "ArBr", "Zorp"])
def test_substrates_are_never_optimised_over_unasked(init, drafted, tmp_path, name):
    table = PLATE.replace(LEVELS["ligand"], ANILINES).rename(columns={"ligand": name})
    assert "substrates" in init(table)[1]
    assert drafted(table, "--only", f"{name}=2-methylaniline")["constants"] == {name: ANILINES[1]}
    assert sorted(sv.load_study(tmp_path).screen.value) == sorted(YIELDS[6:12])


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (PLATE[::2].assign(**{"H2 uptake (equiv)": [1, 1, 2, 3, 2, 1, 1, 3, 2]}), "set before"),
        (
            PLATE.replace(LEVELS["ligand"], ["M1", "M2", "M3"]).rename(columns={"ligand": "Z"}),
            "sub",
        ),
        (
            pd.concat([PLATE, PLATE[:1].assign(**{"yield": 99})]).assign(
                Entry=[*range(18), "18[c]"]
            ),
            "footnotes (18[c])",
        ),
    ],
)
def test_what_only_looks_plain_is_not_taken_on_trust(init, table, expected):
    status, said = init(table)
    assert (status, expected in said) == (2, True), said


def test_a_question_is_put_once_at_a_terminal(drafted, terminal):
    terminal("9", "5")
    table = PLATE.replace(LEVELS["ligand"], ANILINES).rename(columns={"ligand": "amine"})
    assert "amine" in drafted(table)["factors"]


def test_a_draft_is_not_used_until_it_is_answered(cli, init, tmp_path):
    table = PLATE.rename(columns={"yield": "Zorp"})
    assert [init(table)[0] for _ in range(2)] == [2, 2]
    (saved,) = tmp_path.glob("*.toml")
    assert "unanswered" in cli("decide", saved)[1]
    saved.write_text(re.sub(r"unanswered = .*?]\n", "", saved.read_text(), flags=re.S))
    assert len(sv.load_study(saved).screen) == 18
    assert "screen.draft.toml exists" in init(table)[1]


def test_a_guess_past_a_limit_names_the_columns(init, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"additive {n}": rng.choice(list("ABCDEFGH"), 60) for n in range(8)})
    status, said = init(table.assign(**{"yield": rng.uniform(0, 90, 60)}))
    assert (status, "additive 7 (8)" in said, "--role" in said) == (2, True, True)
    assert (tmp_path / "screen.draft.toml").exists()


def test_constants_are_named_with_the_winner_and_the_round(cli, drafted, tmp_path):
    drafted(PLATE[:-3].assign(**{"Conc (M)": 0.15, "time": "16 h", "Vial": range(15)}))
    edit(tmp_path / "study.toml", "= 5000", "= 500000")
    edit(tmp_path / "study.toml", "widen = true", "widen = false")
    said = cli("report", tmp_path)[1]
    first, bench, *rest = pages(tmp_path / "out" / "memo.pdf")
    assert all("0.15 M, 16 h" in text for text in (said, first, bench))
    assert "Vial identifier" in " ".join(rest)
    assert decision(tmp_path / "out")["constants"] == {"Conc (M)": 0.15, "time": 16}
    assert (
        sv.load_fit(tmp_path / "out").study.space.constants
        == sv.load_study(tmp_path).space.constants
    )

    sheet = pd.read_csv(tmp_path / "out" / "next_round.csv").assign(**{"yield": 50})
    edit(tmp_path / "study.toml", '"screen.csv"', '["screen.csv", "later.csv"]')
    sheet.to_csv(tmp_path / "later.csv", index=False)
    assert len(sv.load_study(tmp_path).screen) == 15 + len(sheet)
    sheet.assign(time="2 h").to_csv(tmp_path / "later.csv", index=False)
    with pytest.raises(sv.InputError, match="holds it at 16"):
        sv.load_study(tmp_path)

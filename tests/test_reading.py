"""A file as people save it gives Stan the same data as a clean one."""

import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import EXAMPLE, LEVELS, edit, grid, loaded, small_screen, stan_data, write_study
from hypothesis import given
from hypothesis import strategies as st

import screenvoi as sv
from screenvoi.reading.dates import in_time_order
from screenvoi.reading.text import as_cell, from_cell

SCREEN = pd.read_csv(EXAMPLE / "screen.csv")
CLEAN = SCREEN.to_csv(index=False)
HEADER, BODY = CLEAN.split("\n", 1)
WITH_UNITS = SCREEN.assign(temperature=SCREEN.temperature.map("{} °C".format)).to_csv(index=False)
FORMS = {
    "tabs": SCREEN.to_csv(index=False, sep="\t").encode(),
    "pipes": SCREEN.to_csv(index=False, sep="|").encode(),
    "decimal comma": SCREEN.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal comma": SCREEN.to_csv(index=False, decimal=",").encode(),
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": WITH_UNITS.encode("utf-16"),
    "Windows": WITH_UNITS.encode("cp1252"),
    "Chinese Windows": ("筛选结果\n" + WITH_UNITS.replace("°C", "℃")).encode("gb18030"),
    "title": f"Screen 7, ligand study\n\n{CLEAN}".encode(),
    "units row": f"{HEADER}\n,,,M,°C,%\n{BODY}".encode(),
    "units in the header": CLEAN.replace("temperature,yield", "Temperature /°C,Yield (%)").encode(),
    "gaps": "".join(f",{line},\n,,,\n\n" for line in CLEAN.splitlines()).encode(),
    "spaces and case": CLEAN.upper().replace(",", " , ").encode(),
    "percent signs": f"{HEADER}\n{BODY.replace('\n', '%\n')}".encode(),
    "totals": f"{CLEAN}Average,,,,,24.5\nchecked by QC\n".encode(),
    "header twice": f"{CLEAN}{HEADER}\n".encode(),
    "pending rows": f"{CLEAN}PPh3,KOAc,DMAc,0.1,90,PENDING\nPPh3,KOAc,BuCN,0.1,90,\n".encode(),
    "shuffled": SCREEN.sample(frac=1, random_state=1).iloc[:, ::-1].to_csv().encode(),
}


@pytest.fixture
def example(tmp_path):
    for name in ("study.toml", "screen.csv"):
        shutil.copy(EXAMPLE / name, tmp_path)
    return tmp_path


def but_for_blocks(folder):
    """Each file is a block."""
    return stan_data(folder) | dict.fromkeys(["B", "block", "block_linked"])


def assert_clean(folder):
    assert but_for_blocks(folder) == but_for_blocks(EXAMPLE)


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(example, form):
    (example / "screen.csv").write_bytes(FORMS[form])
    assert_clean(example)


def test_fractions(example):
    SCREEN.assign(**{"yield": SCREEN["yield"] / 100}).to_csv(example / "screen.csv", index=False)
    edit(example / "study.toml", "[screen]", '[screen]\nunit = "fraction"')
    assert_clean(example)


def test_workbook_with_a_title_percent_cells_and_other_sheets(example):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Plate 1")
    sheet.append(["Arylation"])
    sheet.append(list(SCREEN))
    for *condition, value in SCREEN.itertuples(index=False):
        sheet.append([*condition, value / 100])
        sheet.cell(sheet.max_row, 6).number_format = "0.0%"
    book.save(example / "screen.xlsx")
    edit(example / "study.toml", "screen.csv", "screen.xlsx")
    assert_clean(example)

    book.copy_worksheet(sheet)
    book.save(example / "screen.xlsx")
    with pytest.raises(sv.InputError, match="several sheets"):
        sv.load_study(example)
    edit(example / "study.toml", "[screen]", '[screen]\nsheet = "plate 1"')
    assert_clean(example)


def test_one_file_a_round(example):
    SCREEN[:40].to_csv(example / "screen.csv", index=False)
    SCREEN[40:].to_csv(example / "later.tsv", index=False, sep="\t")
    edit(example / "study.toml", '"screen.csv"', '["screen.csv", "later.tsv"]')
    assert_clean(example)
    assert np.bincount(sv.load_study(example).screen.round).tolist() == [40, 20]

    SCREEN.replace(91.11, 91).to_csv(example / "later.tsv", index=False)
    with pytest.raises(sv.InputError, match="count twice"):
        sv.load_study(example)


def test_plate_matrix_with_its_layout(example):
    wells = [f"{row}{column:02}" for row in "ABCDE" for column in range(1, 13)]
    SCREEN.drop(columns="yield").assign(Well=wells)[::-1].to_csv(
        example / "layout.csv", index=False
    )
    matrix = pd.DataFrame(SCREEN["yield"].to_numpy().reshape(5, 12), list("ABCDE"), range(1, 13))
    (example / "screen.csv").write_text("Plate 7\n" + matrix.to_csv())
    edit(example / "study.toml", "[screen]", '[screen]\nlayout = "layout.csv"')
    assert_clean(example)


def test_values_and_their_account(tmp_path):
    cells = ["<5", ">95", "≥90%", "trace", "n.d.", "", "PENDING", "104", "-2", "85%", "0.4", "50"]
    screen = grid()[:12].assign(**{"yield": cells})
    study = loaded(tmp_path, screen)
    assert study.sources.account[0].startswith("screen.csv: 10 used (5 of them censored")
    assert "2 not yet run" in study.sources.account[0]
    data = stan_data(tmp_path)
    below, above = [(1, -1)] * 4 + [(5, -1)], [(90, 1), (95, 1), (99.5, 1)]
    assert sorted(zip(data["y"], data["cens"], strict=True)) == [*below, (50, 0), (85, 0), *above]


def test_fractions_beside_marked_percentages(tmp_path):
    cells = ["≥90%", *np.linspace(0.1, 0.97, 11).round(2)]
    assert loaded(tmp_path, small_screen(yields=cells)).screen.value.max() == 97


def test_levels_that_look_like_something_else(tmp_path):
    levels = {"additive": ["None", "NA", "nan"], "metal": ["Co", "CO"], "dry": [True, False]}
    text = "additive,metal,dry,yield\nNone,Co,TRUE,5\nna,CO,no,6\nnan,CO,Yes,7\n"
    frame = loaded(tmp_path, text, levels).to_frame().astype(str)
    assert frame[list(levels)].to_numpy().tolist() == [
        ["None", "Co", "true"],
        ["NA", "CO", "false"],
        ["nan", "CO", "true"],
    ]
    with pytest.raises(sv.InputError, match="could be Co, CO"):
        loaded(tmp_path, text.replace("Co", "co"), levels)


def test_a_missed_set_point_is_used_at_its_true_value(tmp_path):
    screen = small_screen()
    screen.loc[0, "heat"] = 35
    study = loaded(tmp_path, screen)
    assert "heat 35" in study.sources.account[1]
    assert 35 not in study.space.frame(study.untried).heat.tolist()
    assert 0.25 in [pair["4"] for pair in stan_data(tmp_path)["level_pairs"]]


def test_ranges_rules_and_lists(tmp_path):
    levels = LEVELS | {"heat": "{ from = 20, to = 80, step = 7.5 }"}
    rule = '[[exclude]]\nbase = "dbu"\nheat = { above = 50 }'
    study = loaded(tmp_path, small_screen(), levels, rest=rule)
    open_now = study.space.frame(study.untried)
    assert open_now[open_now.base == "KOH"].heat.nunique() == 9
    assert open_now[open_now.base == "DBU"].heat.max() == 50

    grid().query("ligand == 'dppf'").to_csv(tmp_path / "list.csv", index=False)
    study = loaded(tmp_path, under_screen='candidates = "list.csv"')
    assert set(study.space.frame(study.untried).ligand) == {"dppf"}


def test_a_factor_added_halfway(tmp_path):
    screen = small_screen()
    screen.query("base == 'KOH'").drop(columns="base").to_csv(tmp_path / "first.csv", index=False)
    files = 'file = [{ file = "first.csv", fixed = { base = "KOH" } }, "screen.csv"]'
    write_study(tmp_path, screen.query("base == 'DBU'"), under_screen=files)
    assert but_for_blocks(tmp_path) == but_for_blocks(write_study(tmp_path / "whole", screen))


def test_dates_are_ordered_or_refused():
    assert in_time_order(["2026-03-01", "2026-02-11", "2026-03-01 14:00"]).tolist() == [1, 0, 1]
    assert in_time_order(["13/02/2026", "3 March 2026"]).tolist() == [0, 1]
    assert in_time_order(["10", "9"]).tolist() == [1, 0]
    with pytest.raises(sv.InputError, match="day or the month"):
        in_time_order(["01/02/2026", "02/01/2026"])


@given(st.text("=+-@ a1.", min_size=1))
def test_no_text_becomes_a_formula_or_gets_lost(text):
    cell = as_cell(text)
    assert from_cell(cell) == text
    assert not cell.startswith(("=", "@"))
    if cell.startswith(("+", "-")):
        assert np.isfinite(float(cell))


def study_with(folder, cells, **options):
    return loaded(folder, small_screen(yields=cells), **options)


def test_a_small_plain_number_among_percentages_is_a_percentage(tmp_path):
    for small in ("<1", "0.9"):
        study = study_with(tmp_path, [small, *(f"{x}%" for x in range(30, 85, 5))])
        assert study.screen.value.max() == 80


def test_one_percentage_among_fractions_is_asked_about(tmp_path):
    with pytest.raises(sv.InputError, match="ambiguous"):
        study_with(tmp_path, [85, *np.linspace(0.2, 0.9, 11).round(2)])


def test_a_result_with_a_bad_label_is_never_dropped_as_a_note(tmp_path):
    with pytest.raises(sv.InputError, match="BINAP"):
        loaded(tmp_path, small_screen().to_csv(index=False) + "BINAP,,,95\n")


def test_minutes_among_plain_hours_are_refused(tmp_path):
    with pytest.raises(sv.InputError, match="several units"):
        loaded(tmp_path, "time,yield\n1,5\n24,9\n30 min,7\n", {"time": [1, 24]})


def test_a_filled_sheet_is_read_by_its_own_columns_whatever_the_first_file_needed(tmp_path):
    first = small_screen().assign(well=[f"A{i}" for i in range(1, 13)], day=1)
    first.to_csv(tmp_path / "layout.csv", index=False)
    (tmp_path / "next.csv").write_text("plate,well,ligand,base,heat,yield\n1,A1,dppf,DBU,80,97\n")
    under = 'file = ["screen.csv", "next.csv"]\nlayout = "layout.csv"\nround = "day"'
    study = loaded(tmp_path, first[["well", "yield"]], under_screen=under)
    best = study.screen.value.argmax()
    assert list(study.space.condition(study.screen.condition[best]).values()) == ["dppf", "DBU", 80]
    assert study.screen.round[best] == study.screen.round.max() > 0


def test_a_run_that_the_candidate_list_omits_may_not_go_to_the_plant(tmp_path):
    grid().query("base == 'KOH'").to_csv(tmp_path / "list.csv", index=False)
    study = loaded(tmp_path, under_screen='candidates = "list.csv"')
    assert (study.space.allowed == (study.space.frame().base == "KOH")).all()

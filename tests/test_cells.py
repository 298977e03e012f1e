"""Cells and rows as spreadsheets and people leave them."""

import numpy as np
import openpyxl
import pytest
from helpers import grid, loaded, small_screen, stan_data, write_study
from openpyxl.styles import PatternFill

import screenvoi as sv
from screenvoi.reading.dates import in_time_order
from screenvoi.reading.files import read_sheets, read_text
from screenvoi.reading.tables import likely_table

SCREEN = grid()[:12].assign(**{"yield": range(10, 70, 5)})


@pytest.fixture
def from_workbook(tmp_path):
    def load(change):
        write_study(tmp_path, under_screen='file = "screen.xlsx"')
        SCREEN.to_excel(tmp_path / "screen.xlsx", index=False, engine="openpyxl")
        book = openpyxl.load_workbook(tmp_path / "screen.xlsx")
        change(book.active)
        book.save(tmp_path / "screen.xlsx")
        return sv.load_study(tmp_path)

    return load


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.9, '0.0" area%"', (0.9, "no")),
        (0.9, "0.0_%", (0.9, "no")),
        (0.9, r"0.0\%", (0.9, "no")),
        (0.9, "[Red]0.0%;(0.0%)", (90, "no")),
        (5, '"<"0', (5, "below")),
        (0.95, r"\>0%", (95, "above")),
        (7, '[<5]"<5";0', (7, "no")),
    ],
)
def test_a_number_is_read_as_its_format_shows_it(from_workbook, value, number_format, expected):
    def change(sheet):
        sheet["D2"], sheet["D2"].number_format = value, number_format

    first = from_workbook(change).to_frame().iloc[0]
    assert (first["yield"], first.censored) == expected


def test_merged_hidden_and_far_cells(from_workbook):
    def change(sheet):
        sheet.merge_cells("A2:A7")
        sheet.merge_cells("B2:B4")
        sheet.row_dimensions[9].hidden = True
        sheet["XFD3"].fill = PatternFill("solid", fgColor="FFFF00")

    study = from_workbook(change)
    assert len(study.to_frame().astype({"ligand": str, "base": str}).merge(SCREEN)) == 12
    assert "Hidden rows are used too: 9" in study.sources.account[0]


def test_a_formula_with_no_saved_value_is_refused_only_where_it_is_used(from_workbook):
    assert len(from_workbook(lambda sheet: sheet.cell(3, 5, "=1+1")).screen) == 12
    with pytest.raises(sv.InputError, match="no saved value, in D3"):
        from_workbook(lambda sheet: sheet.cell(3, 4, "=1+1"))


def test_an_open_document_workbook(tmp_path):
    write_study(tmp_path, under_screen='file = "screen.ods"')
    small_screen().to_excel(tmp_path / "screen.ods", index=False)
    assert stan_data(tmp_path) == stan_data(write_study(tmp_path / "clean"))


@pytest.mark.parametrize("note", ["dark; filtered", "InChI=1S/C2H4O2.K/c1-2(3)4;/q;+1", "a|b"])
def test_another_separator_inside_a_cell(tmp_path, note):
    assert len(loaded(tmp_path, small_screen().assign(note=note)).screen) == 12


@pytest.mark.parametrize(
    ("cell", "encoding"),
    [
        ("≥90", "gb18030"),
        ("甲苯", "gb18030"),
        ("80°C", "cp1252"),
        ("4Å", "cp1252"),
        ("≥9", "utf-16-le"),
    ],
)
def test_a_short_file_in_each_encoding(tmp_path, cell, encoding):
    (tmp_path / "short.csv").write_bytes(f"a,b\n1,{cell}\n".encode(encoding))
    assert read_text(tmp_path / "short.csv") == f"a,b\n1,{cell}\n"


@pytest.mark.parametrize(
    ("line", "is_data"),
    [
        ("max,80,50", True),
        ("slow,,", True),
        ("fast,80,good", True),
        ("BINAP,,95", True),
        ("Max,,67", False),
        ("Average,60,40", False),
        ("Mean yield:,,40", False),
        (",,123", False),
        ("checked by QC", False),
        ("STIRRING,Temp,Yield", False),
    ],
)
def test_which_rows_are_data(tmp_path, line, is_data):
    text = f"stirring,temp,yield\n,°C,%\nslow,40,5\nfast,40,9\nslow,80,n.d.\nfast,60,7\n{line}\n"
    (tmp_path / "rows.csv").write_text(text, "utf-8")
    table = likely_table(read_sheets(tmp_path / "rows.csv"))
    assert [row.line for row in table.rows] == [3, 4, 5, 6, 7][: 4 + is_data]


def test_months_and_clock_changes():
    assert in_time_order(["Jan-27", "Mar-26", "Dec-26"]).tolist() == [2, 0, 1]
    stamps = ["2026-03-30T00:30+02:00", "2026-03-28T09:00+01:00", "2026-03-30T15:00+02:00"]
    assert in_time_order(stamps).tolist() == [1, 0, 1]
    for labels in (["Dec-30", "Jan-05"], ["20 Dec", "3 Jan"]):
        with pytest.raises(sv.InputError, match="Without full years"):
            in_time_order(labels)


def test_an_enantiomer_ratio_is_an_excess(tmp_path):
    screen = small_screen(yields=50).assign(ee=["78:22", ">99:1", "22:78"] * 4)
    study = loaded(tmp_path, screen, rest='[requirement]\nresponse = "ee"\nat_least = 50')
    (needed,) = study.requirements
    assert np.unique(needed.response.natural(needed.screen.value)) == pytest.approx([-56, 56, 98])

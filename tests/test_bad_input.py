"""Bad input gets one clear message and status 2, before anything compiles."""

import pytest
from helpers import LEVELS, edit, small_screen, write_study


@pytest.fixture(autouse=True)
def no_toolchain(monkeypatch, tmp_path):
    monkeypatch.setenv("SCREENVOI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CMDSTAN", raising=False)


def refusal(cli, folder, *options):
    status, said = cli("decide", folder, *options)
    assert status == 2
    assert not (folder / "out").exists()
    return said


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("cost_per_reaction = 500", "cost_per_reaction = -5", ["cost_per_reaction", "-5"]),
        ("cost_per_round", "cost_per_rond", ["cost_per_rond", "Did you mean 'cost_per_round'"]),
        ("value_per_point = 5000", "amount_kg = 9", ["`amount_kg` with one of"]),
        ("= 5000", '= "5000"', ["value_per_point", "'5000'"]),
        ("= 5000", "= nan", ["value_per_point", "finite"]),
        ("= 5000", "= $5,000", ["not valid TOML", "line"]),
        ('response = "yield"', 'response = "yeild"', ["no column 'yeild'", "Did you mean 'yield'"]),
        ('"screen.csv"', '"other.csv"', ["other.csv", "cannot be read"]),
        ('"DBU"', '"KOH"', ["'KOH' twice"]),
        ("[20, 50, 80]", "[]", ["factor 'heat'"]),
        ("[20, 50, 80]", "{ from = 80, to = 20, step = 5 }", ["`to` below `from`"]),
        ("[20, 50, 80]", "{ from = 0, to = 1e9, step = 0.001 }", ["limit is 1,000"]),
    ],
)
def test_faults_in_the_study_file(cli, tmp_path, old, new, expected):
    edit(write_study(tmp_path) / "study.toml", old, new)
    said = refusal(cli, tmp_path)
    assert all(part in said for part in expected), said


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("[modle]", "Did you mean 'model'"),
        ('[model]\nname = "platau"', "Did you mean 'plateau'"),
        ("[model]\nbelow = 50\nabove = 10", "`below` must be less than `above`"),
        ('[round]\nwiden = ["lignad"]', "Did you mean 'ligand'"),
        ("[round]\nreference_wells = 2", "need `wells`"),
        ("[sampler]\nchains = 1", "sampler.chains"),
        ('[round]\nshared = ["heat"]', "need `wells`"),
        ("[costs.ligand]\nXPos = { plant = 1 }", "typo for 'XPhos'"),
        ('[[exclude]]\nbase = ["KOH", "DBU"]', "exclude every reaction"),
        ('[requirement]\nresponse = "ee"\nat_least = 90', "no column 'ee'"),
        ('[memo]\ntemplate = "mine.html"', "mine.html cannot be read"),
    ],
)
def test_faults_in_optional_sections(cli, tmp_path, rest, expected):
    assert expected in refusal(cli, write_study(tmp_path, rest=rest))


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        ("ligand", "XPhoss", "row 5 (cell A5): ligand 'XPhoss' looks like a typo for 'XPhos'"),
        ("ligand", "BINAP", "row 5 (cell A5): ligand 'BINAP' is not among the declared levels"),
        ("ligand", "", "(cell A5): ligand is blank"),
        ("heat", "500", "(cell C5): heat '500' is far outside the declared 20 to 80"),
        ("heat", "reflux", "(cell C5): heat 'reflux' is not a number"),
        ("yield", "good", "(cell D5): yield 'good' is not a number"),
        ("yield", "-", "(cell D5): yield '-' is not a number"),
        ("yield", "inf", "(cell D5): yield 'inf' is not a number"),
        ("yield", "333", "(cell D5): yield '333' is impossible"),
    ],
)
def test_a_bad_cell_is_named(cli, tmp_path, column, cell, expected):
    screen = small_screen().astype(str)
    screen.loc[3, column] = cell
    assert expected in refusal(cli, write_study(tmp_path, screen))


def test_all_bad_cells_come_in_one_message(cli, tmp_path):
    said = refusal(cli, write_study(tmp_path, small_screen(yields=[333, -222, *range(10)])))
    assert "cell D2" in said
    assert "cell D3" in said


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("ligand,base,heat,yield\n", "0 measured reactions"),
        ("ligand,heat,yield\nXPhos,20,5\n", "no column 'base'"),
        ("ligand,base,heat,yield,yield\nXPhos,KOH,20,5,6\n", "several columns"),
        ("ligand,base,heat,yield\nXPhos,KOH,20,85,3\ndppf,DBU,20,4\n", "5 cells under 4 headings"),
        ("ligand,base,heat,yield\nXPhos,KOH,20 °C,8\ndppf,DBU,50 K,4\n", "several units"),
        ("ligand,base,heat,yield\nXPhos,KOH,20,0.8\ndppf,DBU,20,0.4\n", 'unit = "fraction"'),
        ("Well,area\nA1,5000\nA2,700\n", "conditions are missing"),
    ],
)
def test_faults_in_the_results_file(cli, tmp_path, text, expected):
    assert expected in refusal(cli, write_study(tmp_path, text))


def test_limits(cli, tmp_path):
    vast = {f"f{i}": list(range(100)) for i in range(10)}
    assert "limit is 2,000,000" in refusal(cli, write_study(tmp_path, "", vast))
    many = {f"f{i}": [1] for i in range(21)}
    assert "limit is 20" in refusal(cli, write_study(tmp_path, "", many))
    header, row = "ligand,base,heat,yield\n", "XPhos,KOH,20,5\n"
    assert "to 6,000" in refusal(cli, write_study(tmp_path, header + row * 6001))
    assert "20,000 rows" in refusal(cli, write_study(tmp_path, header + row * 20_001))
    assert "limit is 20 MB" in refusal(cli, write_study(tmp_path, " " * 20_000_001, LEVELS))


def test_a_broken_workbook(cli, tmp_path):
    write_study(tmp_path, under_screen='file = "screen.xlsx"')
    (tmp_path / "screen.xlsx").write_text("not a workbook")
    assert "not a readable workbook" in refusal(cli, tmp_path)


def test_a_missing_cmdstan_names_the_command(cli, tmp_path):
    status, said = cli("decide", write_study(tmp_path))
    assert status == 1
    assert "screenvoi setup" in said

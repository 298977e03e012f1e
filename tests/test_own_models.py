"""A statistician's own program, the contract and the compile cache."""

import shutil

import arviz as az
import pytest
from helpers import ROOT, edit, write_study
from manual import follow

from screenvoi.engine.compiler import executable
from screenvoi.engine.program import SHIPPED, load_program
from screenvoi.files import STAN


@pytest.fixture
def copy(cli, tmp_path):
    assert cli("copy-model", "plateau", write_study(tmp_path))[0] == 0
    return tmp_path / "my-plateau.stan"


def test_the_tutorial_works_as_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = write_study(tmp_path / "my-study")
    said = follow(ROOT / "docs" / "tutorial.md", cli, study)
    assert "robust.stan predicts" in "".join(said)
    posterior = az.from_netcdf(study / "out" / "posterior.nc").posterior
    assert posterior["spread"].dims == ("chain", "draw", "reaction")

    options = ["--model", study / "robust.stan", "--size", 6, "--screens", 1]
    assert cli("replay", study / "screen.csv", *options, "--study", study)[0] == 0


@pytest.mark.parametrize("name", SHIPPED)
def test_a_copy_can_be_edited_and_keeps_its_priors(cli, tmp_path, name):
    cli("copy-model", name, write_study(tmp_path))
    copied = load_program(tmp_path / f"my-{name}.stan")
    assert "\nparameters {" in copied.path.read_text()
    assert copied.header == load_program(name).header
    assert copied.source_hash == load_program(name).source_hash
    assert cli("copy-model", name, tmp_path)[0] == 2


def test_a_compile_error_names_the_users_own_line(cli, copy):
    edit(copy, "  depth ~ std_normal();", "  depth ~ std_normal(oops);")
    line = next(n for n, text in enumerate(copy.read_text().splitlines(), 1) if "oops" in text)
    status, said = cli("decide", copy.parent, "--model", copy)
    assert status == 2
    assert f"my-plateau.stan', line {line}," in said


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("generated quantities {", "generated quantities {}\n/*", "`yield_draws` is missing"),
        ("generated quantities {", "generated quantities { real yield_draws; }\n/*", "misshapen"),
        ("  vector[2] prior_noise;", "vector[2] prior_noise; real nu;", "under [model.data]"),
        ("  vector[2] prior_noise;", "vector[2] prior_noise; real prior_nu;", "//| header"),
    ],
)
def test_a_broken_contract_names_the_variable(cli, copy, old, new, expected):
    edit(copy, old, new)
    if "/*" in new:
        copy.write_text(copy.read_text().split("/*")[0])
    status, said = cli("decide", copy.parent, "--model", copy)
    assert (status, expected in said) == (2, True), said


def test_only_an_edit_to_the_program_or_an_include_rebuilds_it(copy):
    shipped = executable(load_program("plateau"))
    built = shipped.stat().st_mtime_ns
    edit(copy, "noise = [-1.3, 0.7]", "noise = [-1, 1]")
    assert executable(load_program(copy)) == shipped
    assert shipped.stat().st_mtime_ns == built

    shutil.copytree(STAN / "functions", copy.parent / "functions")
    assert load_program(copy).source_hash == load_program("plateau").source_hash
    edit(copy.parent / "functions" / "covariance.stan", "0.005", "0.006")
    assert load_program(copy).source_hash != load_program("plateau").source_hash

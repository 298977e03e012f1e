"""A statistician's copy of a shipped program, and the compile cache."""

import shutil
from dataclasses import replace
from pathlib import Path

import arviz as az
import pytest
from helpers import EXAMPLE, ROOT, edit, write_study
from manual import follow

import screenvoi as sv
from screenvoi.engine.compiler import executable
from screenvoi.engine.loading import load_program
from screenvoi.engine.program import PRECEDENT, SHIPPED, TESTED, read_program
from screenvoi.files import STAN


@pytest.fixture
def copy(cli, tmp_path):
    assert cli("copy-model", "plateau", write_study(tmp_path))[0] == 0
    return tmp_path / "my-plateau.stan"


@pytest.mark.usefixtures("sketchy", "blank_figures")
def test_the_tutorial_works_as_written(cli, tmp_path, monkeypatch, brief_sensitivity):
    monkeypatch.chdir(tmp_path)
    study = write_study(tmp_path / "my-study")
    said = follow(ROOT / "docs" / "tutorial.md", cli, study)
    assert "robust.stan predicts" in "".join(said)
    posterior = az.from_netcdf(study / "out" / "posterior.nc").posterior
    assert posterior["day_shift"].dims == ("chain", "draw", "block")

    options = ["--model", study / "robust.stan", "--size", 6, "--screens", 1]
    assert cli("replay", study / "screen.csv", *options, "--study", study)[0] == 0


@pytest.mark.parametrize("name", SHIPPED)
def test_a_copy_can_be_edited_and_keeps_its_priors(cli, tmp_path, name):
    cli("copy-model", name, write_study(tmp_path))
    copied = load_program(tmp_path / f"my-{name}.stan")
    assert "\nparameters {" in copied.path.read_text()
    assert copied.header == load_program(name).header
    assert copied.declared.code_hash == load_program(name).declared.code_hash
    assert cli("copy-model", name, tmp_path)[0] == 2


def test_a_compile_error_names_the_users_own_line(cli, copy):
    edit(copy, "  tail_z ~ std_normal();", "  tail_z ~ std_normal(oops);")
    line = next(n for n, text in enumerate(copy.read_text().splitlines(), 1) if "oops" in text)
    status, said = cli("decide", copy.parent, "--model", copy)
    assert status == 2
    assert f"my-plateau.stan', line {line}," in said


def test_only_an_edit_to_the_program_or_an_include_rebuilds_it(tmp_path):
    shipped, copy = load_program("plateau"), shutil.copy(STAN / "plateau.stan", tmp_path)
    edit(Path(copy), "noise = [-1.1, 0.7]", "noise = [-1, 1]")
    assert executable(load_program(copy)) == executable(shipped)

    shutil.copytree(STAN / "functions", tmp_path / "functions")
    assert load_program(copy).source_hash == shipped.source_hash
    edit(tmp_path / "functions" / "kernel.stan", "sqrt(3)", "sqrt(5)")
    assert load_program(copy).source_hash != shipped.source_hash


def test_the_list_of_tested_programs_is_current():
    programs = map(read_program, [*SHIPPED, PRECEDENT])
    assert TESTED.read_text() == "".join(f"{x.source_hash} {x.path.name}\n" for x in programs)


def test_a_program_edited_in_place_no_longer_counts_as_shipped():
    shipped = read_program("plateau")
    assert shipped.is_shipped()
    assert not replace(shipped, code=shipped.code.replace("sqrt(3)", "sqrt(5)")).is_shipped()


def test_the_starter_passes_its_checks_and_labels_its_effects(cli, tmp_path):
    assert cli("copy-model", "starter", write_study(tmp_path))[0] == 0
    fit = sv.fit(sv.load_study(EXAMPLE), tmp_path / "my-starter.stan")
    assert fit.diagnostics.passed
    posterior = sv.to_arviz(fit).posterior
    assert posterior["effect_base"].sizes["base"] == 4
    assert posterior["effect_ligand"].mean(("chain", "draw")).idxmax("ligand") == "CgMe-PPh"

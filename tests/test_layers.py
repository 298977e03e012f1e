"""The shape of the code: which way imports and work run, and what the package declares."""

import ast
import dataclasses
import graphlib
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import numpy as np
import pytest
from helpers import ROOT, loaded, pages, small_screen

import screenvoi as sv
from screenvoi.analysis import with_evidence, with_history, with_scenarios
from screenvoi.decision.decision import Decision
from screenvoi.output.memo import evidence_pages
from screenvoi.output.terminal import after_writing
from screenvoi.workflow.reporting import write_report

SOURCE = ROOT / "src" / "screenvoi"
LAYERS = "reading engine studies models track_record decision saved analysis planning evaluation"
LAYERS = [*LAYERS.split(), "output", "workflow", "cli"]
# Each is slow to import, and is needed late in a run or not at all.
LOADED_ON_DEMAND = {"arviz_stats.base", "cmdstanpy", "openpyxl", "pint"}


def name_of(path):
    return ".".join(("screenvoi", *path.relative_to(SOURCE).with_suffix("").parts))


TREES = {name_of(path): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            whole = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in whole)


OWN_IMPORTS = {name: set(imported_by(tree)) & TREES.keys() for name, tree in TREES.items()}


def test_a_package_imports_only_from_those_before_it():
    def height(module):
        layer = module.split(".")[1]
        return LAYERS.index(layer) if layer in LAYERS else -1

    for module, imports in OWN_IMPORTS.items():
        assert all(height(used) <= height(module) for used in imports), module


def test_no_files_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(OWN_IMPORTS).static_order())) == len(TREES)


def test_imports_stand_at_the_top():
    for module, tree in TREES.items():
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            assert set(imported_by(function)) <= LOADED_ON_DEMAND, module


def test_every_package_that_is_imported_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {*map(plain, project["dependencies"] + project["optional-dependencies"]["smiles"])}
    used = {name.split(".")[0] for tree in TREES.values() for name in imported_by(tree)}
    providers = packages_distributions()
    for package in used - sys.stdlib_module_names - {"screenvoi"}:
        assert declared & {*map(plain, providers[package])}, package


def test_every_package_says_what_lives_there():
    assert all(ast.get_docstring(tree) for tree in TREES.values())


def test_help_loads_no_numerical_library():
    program = (
        "import sys, screenvoi.cli.main; print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    """With every kind of scenario."""
    folder = tmp_path_factory.mktemp("study")
    economics = "value_per_point = 5000\nvalue_per_point_low = 50\ncost_per_reaction = 500\n"
    rest = '[round]\nwells = 6\n[costs.base]\nDBU = { once = 90 }\n[model]\ncompare = ["tobit"]'
    study = loaded(folder, small_screen(), economics=f"{economics}cost_per_round = 0", rest=rest)
    decided = with_history(sv.decide(sv.fit(study)), folder / "out")
    return with_scenarios(with_evidence(decided), folder / "out")


def test_rendering_never_reaches_stan_or_the_pricing(analysis, tmp_path):
    assert {each.kind for each in analysis.scenarios} == {
        "model",
        "value",
        "unconstrained",
        "assay error",
    }
    computing = [SOURCE / "engine" / f"{name}.py" for name in ("compiler", "processes", "sampling")]
    computing += [path for path in (SOURCE / "decision").glob("*.py") if path.stem != "decision"]
    forbidden, reached = set(map(str, computing)), set()
    monitoring, tool = sys.monitoring, 4

    def note(code, _):
        reached.add(code.co_filename)
        return monitoring.DISABLE

    monitoring.use_tool_id(tool, "layers")
    monitoring.register_callback(tool, monitoring.events.PY_START, note)
    monitoring.set_events(tool, monitoring.events.PY_START)
    try:
        plain = dataclasses.replace(analysis, appraisal=None)
        said = after_writing(
            plain, written := write_report(plain, evidence_pages(plain), tmp_path), tmp_path
        )
    finally:
        monitoring.set_events(tool, 0)
        monitoring.free_tool_id(tool)
    assert str(SOURCE / "output" / "memo.py") in reached
    assert not reached & forbidden
    assert said.split(".")[0] in pages(written["memo.pdf"])[0]


def test_a_decision_holds_only_plain_data(analysis):
    def is_plain(value):
        if dataclasses.is_dataclass(value):
            value = [getattr(value, field.name) for field in dataclasses.fields(value)]
        if isinstance(value, dict | list | tuple):
            return all(map(is_plain, value.values() if isinstance(value, dict) else value))
        return value is None or isinstance(value, str | int | float | np.ndarray | np.generic)

    decisions = [analysis.decision, *(scenario.decision for scenario in analysis.scenarios)]
    assert all(isinstance(each, Decision) and is_plain(each) for each in decisions)


def test_a_compared_fit_is_saved_without_forecasts_and_decides_as_before(analysis, tmp_path):
    write_report(analysis, evidence_pages(analysis), tmp_path)
    main, compared = (tmp_path / "fits" / f"{name}.npz" for name in ("fit", "compared-1"))
    holds_forecasts = [b'"survey"' in np.load(x)["described"].tobytes() for x in (main, compared)]
    assert holds_forecasts == [True, False]
    again, (before,) = sv.decide(sv.load_fit(compared)), analysis.scenarios_of("model")
    assert again.decision.best_round.expected_net == before.decision.best_round.expected_net


def test_a_saved_fit_holds_no_absolute_path_and_can_be_moved(analysis, tmp_path):
    folder = analysis.study.sources.folder
    sv.save(analysis, folder / "out")
    described = np.load(folder / "out" / "fits" / "fit.npz")["described"].tobytes().decode()
    assert not re.search(r'"/\w', described)
    moved = sv.load_fit(sv.save(analysis, folder / "out")["decision.json"].parent)
    assert moved.study.sources.inputs == analysis.study.sources.inputs
    assert moved.model == analysis.fit.model
    assert moved.study.lab.costs == analysis.study.lab.costs
    assert np.array_equal(moved.shortlist.yields, analysis.fit.shortlist.yields)

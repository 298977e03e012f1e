import ast
import subprocess
import sys

from helpers import ROOT

LAYERS = "reading study models decision results planning evaluation memo pipeline cli"
LAYERS = LAYERS.split()


def test_a_package_imports_only_from_those_before_it():
    source = ROOT / "src" / "screenvoi"
    for path in source.rglob("*.py"):
        layer = path.relative_to(source).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else []
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("screenvoi."):
                used = node.module.split(".")[1]
                assert used not in LAYERS or used in allowed, f"{path} imports {node.module}"
                assert layer != "decision" or used in ("decision", "arrays"), (
                    f"{path} is not arrays only"
                )


def test_help_loads_no_numerical_library():
    program = (
        "import sys, screenvoi.cli.main; print(sorted({'numpy', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"

"""Load a program together with what it declares, which stanc is asked for once."""

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from screenvoi.engine.compiler import build_folder, staged, unfinished
from screenvoi.engine.program import Declarations, Program, Variable, read_program
from screenvoi.engine.toolchain import Toolchain, cmdstanpy_for, find_toolchain
from screenvoi.errors import InputError

BLOCKS = ("inputs", "parameters", "transformed parameters", "generated quantities")


def load_program(model: str | Path, folder: Path = Path()) -> Program:
    """A shipped program by name, or a `.stan` file by its path from `folder`."""
    program, toolchain = read_program(model, folder), find_toolchain()
    saved = build_folder(toolchain) / f"{program.source_hash[:20]}-declared.json"
    if not saved.exists():
        with unfinished(saved.parent) as scratch:
            (scratch / saved.name).write_text(json.dumps(_inspect(program, toolchain, scratch)))
            (scratch / saved.name).replace(saved)
    found = json.loads(saved.read_text())
    data, parameters, transformed, generated = (_variables(found[block]) for block in BLOCKS)
    declared = Declarations(data, parameters, transformed, generated, found["code_hash"])
    return replace(program, declared=declared)


def _variables(block: dict[str, Any]) -> dict[str, Variable]:
    return {
        name: Variable(x["type"] if isinstance(x["type"], str) else "tuple", x["dimensions"])
        for name, x in block.items()
    }


def _inspect(program: Program, toolchain: Toolchain, scratch: Path) -> dict[str, Any]:
    cmdstanpy = cmdstanpy_for(toolchain)
    source = staged(program, scratch)
    options = {"include-paths": [str(source.parent)]}
    try:
        found = cmdstanpy.compilation.src_info(str(source), options)
    except ValueError as error:
        said = str(error).partition("Console:")[2].replace(f"{source.parent}{os.sep}", "")
        raise InputError(f"Stan cannot compile {program.path}:\n{said.strip()}") from None
    cmdstanpy.format_stan_file(
        source,
        overwrite_file=True,
        backup=False,
        canonicalize=["includes", "strip-comments"],
        stanc_options=options,
    )
    bare = "".join(source.read_text("utf-8", "replace").split())
    return found | {"code_hash": hashlib.sha256(bare.encode()).hexdigest()}

"""Compile Stan programs into a locked user cache, keyed on content."""

import hashlib
import json
import os
import shutil
import subprocess
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from screenvoi.errors import InputError, ToolchainError
from screenvoi.files import cache_folder
from screenvoi.models.processes import check_signal
from screenvoi.models.program import Program
from screenvoi.models.toolchain import Toolchain, find_toolchain
from screenvoi.progress import log
from screenvoi.scratch import UNFINISHED, remove_abandoned, temporary_folder, working_folder

# The time goes into Cholesky factors, which this processor's vector instructions speed up.
FLAGS = "-march=native -fno-math-errno"
MOVE_CACHE = "set SCREENVOI_CACHE to another folder"


def _build_folder(toolchain: Toolchain) -> Path:
    processor = np.show_config(mode="dicts")["SIMD Extensions"]
    key = json.dumps([str(toolchain.cmdstan), toolchain.version, FLAGS, processor])
    return cache_folder() / "programs" / hashlib.sha256(key.encode()).hexdigest()[:12]


def _unfinished(folder: Path) -> AbstractContextManager[Path]:
    return working_folder(folder, UNFINISHED, MOVE_CACHE)


def executable(program: Program) -> Path:
    """The program's binary, built now if no earlier run built it."""
    toolchain = find_toolchain()
    binary = _build_folder(toolchain) / program.source_hash[:20]
    remove_abandoned(binary.parent)
    if not binary.exists():
        with _unfinished(binary.parent) as scratch, FileLock(binary.with_suffix(".lock")):
            if not binary.exists():
                _build(program, toolchain, binary, scratch)
    return binary


def variables_of(program: Program) -> dict[str, dict[str, Any]]:
    """What the program declares in each block, with types and dimensions."""
    toolchain = find_toolchain()
    saved = _build_folder(toolchain) / f"{program.source_hash[:20]}.json"
    if not saved.exists():
        with _unfinished(saved.parent) as scratch:
            unfinished = scratch / saved.name
            unfinished.write_text(_stanc(program, toolchain, "--info"))
            unfinished.replace(saved)
    return json.loads(saved.read_text())


def _build(program: Program, toolchain: Toolchain, binary: Path, scratch: Path) -> None:
    source = scratch / "program.hpp"
    _stanc(program, toolchain, "--name=program_model", f"--o={source}")
    log.info("Compiling %s (once for each edit, about a minute)", program.name)
    # CmdStan's own main.o was built without FLAGS, and Eigen cannot mix the two.
    main = binary.parent / "main.o"
    with suppress(Timeout):  # if another build is making it, get on with this one
        _ensure_main(toolchain, main, scratch, wait=0)
    # The shipped programs are tested not to index out of range; an edited one may.
    unchecked = " -DSTAN_NO_RANGE_CHECKS" if program.is_shipped() else ""
    _make(toolchain, main, source.with_suffix(".o"), unchecked)
    _ensure_main(toolchain, main, scratch, wait=-1)
    _make(toolchain, main, source.with_suffix(""))
    source.with_suffix("").replace(binary)


def _ensure_main(toolchain: Toolchain, main: Path, scratch: Path, wait: int) -> None:
    with FileLock(main.with_suffix(".lock"), timeout=wait):
        if not main.exists():
            _make(toolchain, scratch / main.name, scratch / main.name)
            (scratch / main.name).replace(main)


def _stanc(program: Program, toolchain: Toolchain, *options: str) -> str:
    includes = "--include-paths=" + ",".join(map(str, program.include_paths))
    with temporary_folder() as scratch:
        # The user's own file gives errors their true lines, but a saved fit may have outlived it.
        source = program.path
        if not program.is_on_disk():
            source = scratch / source.name
            source.write_text(program.code, "utf-8")
        command = [str(toolchain.stanc), includes, *options, str(source)]
        run = subprocess.run(command, capture_output=True, text=True)
    check_signal(run.returncode, cache_folder(), MOVE_CACHE)
    if run.returncode:
        raise InputError(f"Stan cannot compile {program.path}:\n{run.stderr.strip()}")
    return run.stdout


def _make(toolchain: Toolchain, main: Path, target: Path, more_flags: str = "") -> None:
    variables = toolchain.make_variables() | {
        "CXXFLAGS_OPTIM": FLAGS + more_flags,
        "CMDSTAN_MAIN_O": str(main),
        "PRECOMPILED_HEADERS": "false",
    }
    make = shutil.which("make", path=f"{toolchain.cmdstan.parent}{os.pathsep}{os.environ['PATH']}")
    if not make:
        raise ToolchainError("`make` is missing. Unset CMDSTAN and run `screenvoi setup`.")
    command = [make, *(f"{name}={value}" for name, value in variables.items()), str(target)]
    # The compiler's own temporary files then go with the scratch folder.
    environment = os.environ | {"TMPDIR": str(target.parent)}
    run = subprocess.run(
        command, cwd=toolchain.cmdstan, env=environment, capture_output=True, text=True
    )
    if run.returncode:
        raise ToolchainError(
            f"The C++ compiler failed:\n{run.stderr[-2000:]}\n"
            f"Unset CMDSTAN, delete {cache_folder()} and run `screenvoi setup`."
        )

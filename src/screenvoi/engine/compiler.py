"""Compile Stan programs through cmdstanpy, into a cache keyed on content."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from filelock import FileLock

from screenvoi.engine.processes import available_cores
from screenvoi.engine.program import Program
from screenvoi.engine.toolchain import Toolchain, cmdstanpy_for, find_toolchain
from screenvoi.errors import ToolchainError
from screenvoi.files import cache_folder, suits_make
from screenvoi.progress import log
from screenvoi.scratch import UNFINISHED, remove_abandoned, working_folder

# The time goes into Cholesky factors, which this processor's vector instructions speed up.
FLAGS = "-march=native -fno-math-errno"
# An edited program is waited for, so it is optimised less. It may also index out of range.
FOR_SHIPPED, FOR_EDITED = "-O2 -DSTAN_NO_RANGE_CHECKS", "-O1"
MAIN = "main.o"
MOVE_CACHE = "set SCREENVOI_CACHE to another folder"


def build_folder(toolchain: Toolchain) -> Path:
    processor = np.show_config(mode="dicts")["SIMD Extensions"]
    key = json.dumps([str(toolchain.cmdstan), toolchain.version, FLAGS, FOR_SHIPPED, processor])
    return cache_folder() / "programs" / hashlib.sha256(key.encode()).hexdigest()[:12]


def unfinished(folder: Path) -> AbstractContextManager[Path]:
    return working_folder(folder, UNFINISHED, MOVE_CACHE)


def executable(program: Program) -> Path:
    """The program's binary, built now if no earlier run built it."""
    toolchain = find_toolchain()
    binary = build_folder(toolchain) / program.source_hash[:20]
    remove_abandoned(binary.parent)
    if not binary.exists():
        with unfinished(binary.parent) as scratch, FileLock(binary.with_suffix(".lock")):
            if not binary.exists():
                _build(program, toolchain, binary, scratch)
    return binary


def compile_all(programs: Iterable[Program]) -> None:
    """Side by side and the longest first, once the shortest has built the part that they share."""
    by_code = {program.code: program for program in programs}
    distinct = [by_code[code] for code in sorted(by_code, key=len, reverse=True)]
    if distinct and not (build_folder(find_toolchain()) / MAIN).exists():
        executable(distinct[-1])
    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(executable, distinct))


def _build(program: Program, toolchain: Toolchain, binary: Path, scratch: Path) -> None:
    log.info("Compiling %s (once for each edit, a minute or two)", program.name)
    # CmdStan's own main.o was built without FLAGS, and Eigen cannot mix the two.
    shared = binary.parent / MAIN
    main = shared if shared.exists() else scratch / shared.name
    options = toolchain.make_variables() | {
        "O": "1",  # for main.o, in which little time is spent
        "CXXFLAGS_OPTIM": FLAGS,
        "CXXFLAGS_PROGRAM": FOR_SHIPPED if program.is_shipped() else FOR_EDITED,
        "CMDSTAN_MAIN_O": str(main),
        "MAKEFLAGS": "-j2",  # main.o beside the program
        "PRECOMPILED_HEADERS": "false",
        "TMPDIR": str(scratch),  # so that the compiler's own files go with the scratch folder
    }
    cmdstanpy = cmdstanpy_for(toolchain)
    # The binary takes the file's name, which might be that of a folder of includes.
    copy = staged(program, scratch)
    source = copy.rename(copy.with_name(f"program-{binary.name}.stan"))
    try:
        built = cmdstanpy.compile_stan_file(
            source, stanc_options={"name": "program_model"}, cpp_options=options
        )
    except ValueError as error:
        raise ToolchainError(
            f"The C++ compiler failed:\n{str(error)[-2000:]}\n"
            f"Unset CMDSTAN, delete {cache_folder()} and run `screenvoi setup`."
        ) from None
    if main != shared:
        main.replace(shared)
    Path(built).replace(binary)


def staged(program: Program, scratch: Path) -> Path:
    """A copy of the program with its includes, so that make never sees the user's path.

    The user's own files give errors their true lines, but a saved fit may have outlived them.
    """
    folder = scratch / "stan"
    folder.mkdir()
    source = folder / re.sub(r"[^\w.-]", "_", program.path.name, flags=re.ASCII)
    findable = program.is_on_disk() and suits_make(folder.resolve())
    includes = program.included_files() if findable else None
    if includes is None or any(Path(name).is_absolute() or ".." in name for name in includes):
        source.write_text(program.code, "utf-8")
        return source
    for name, file in includes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return shutil.copyfile(program.path, source)

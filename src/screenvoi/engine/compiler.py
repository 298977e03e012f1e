"""Compile Stan programs with CmdStan's makefile, into a cache keyed on content.

Two parts are built once and shared: CmdStan's `main.o` and, with Clang, a precompiled header.
"""

import hashlib
import json
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from screenvoi import interrupts
from screenvoi.engine.helper_threads import PATIENCE, helper_threads, is_abandoned
from screenvoi.engine.processes import available_cores
from screenvoi.engine.program import DEFAULT_MODEL, Program, read_program
from screenvoi.engine.toolchain import Toolchain, find_toolchain
from screenvoi.errors import ToolchainError
from screenvoi.files import cache_folder, suits_make
from screenvoi.progress import log
from screenvoi.scratch import UNFINISHED, remove_abandoned, working_folder

# The time goes into Cholesky factors, which this processor's vector instructions speed up.
FLAGS = "-march=native -fno-math-errno"
# The default model runs most often, and its indices are tested. The header would check them again.
FOR_THE_DEFAULT_MODEL = "-O3 -fno-unroll-loops -DNDEBUG -DSTAN_NO_RANGE_CHECKS"
# Eigen unrolls and vectorises its own loops. Clang is slow to do it again, and gains little.
FOR_OTHERS_WITH_CLANG = (
    "-O2 -fno-unroll-loops -fno-vectorize -fno-slp-vectorize "
    "-mllvm -inline-threshold=140 -mllvm -inlinehint-threshold=140"
)
FOR_OTHERS_SHIPPED_WITH_GCC = "-O2"
FOR_THE_HEADER = "-Xclang -emit-pch -fpch-instantiate-templates -Xclang -fno-pch-timestamp"
ENTRY_POINTS = b"using stan_model ="  # how they start, at the end of the C++ that stanc writes
# A program's blocks become one class, which holds up to eight copies of each and mostly calls
# functions. Those are optimised all the same, and GCC passes over this line.
BLOCKS, UNOPTIMISED = b"\nclass program_model final", b"\n#pragma clang optimize off"
MOVE_CACHE = "set SCREENVOI_CACHE to another folder"


def build_folder(toolchain: Toolchain) -> Path:
    processor = np.show_config(mode="dicts")["SIMD Extensions"]
    flags = FLAGS, FOR_THE_DEFAULT_MODEL, FOR_OTHERS_WITH_CLANG, FOR_OTHERS_SHIPPED_WITH_GCC
    key = [str(toolchain.cmdstan), toolchain.version, flags, processor]
    return cache_folder() / "programs" / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:12]


def unfinished(folder: Path) -> AbstractContextManager[Path]:
    return working_folder(folder, UNFINISHED, MOVE_CACHE)


def executable(program: Program) -> Path:
    """The program's binary, built now if no earlier run built it."""
    (binary,) = compile_all([program])
    return binary


def compile_all(programs: Iterable[Program]) -> list[Path]:
    """Their distinct binaries. Those that are missing are built side by side, the longest first."""
    toolchain = find_toolchain()
    remove_abandoned(folder := build_folder(toolchain))
    longest_first = sorted(programs, key=lambda program: -len(program.code))
    binaries = {folder / program.source_hash[:20]: program for program in longest_first}
    jobs = [
        partial(_once, binary, partial(_link, program, toolchain))
        for binary, program in binaries.items()
        if not binary.exists()
    ]
    if jobs:
        jobs.insert(1, partial(_main_object, toolchain))
        with helper_threads(available_cores()) as pool:
            list(pool.map(lambda job: job(), jobs))
    return list(binaries)


def _once(product: Path, build: Callable[[Path], Path]) -> Path:
    """`build` makes it in a scratch folder, unless another thread or run has done so."""
    with unfinished(product.parent) as scratch, FileLock(product.with_suffix(".lock")):
        if not product.exists():
            build(scratch).replace(product)
    return product


def _link(program: Program, toolchain: Toolchain, scratch: Path) -> Path:
    log.info("Compiling %s (once for each edit, a minute or two)", program.name)
    source = _translated(program, "program", toolchain, scratch)
    source.write_bytes(source.read_bytes().replace(BLOCKS, UNOPTIMISED + BLOCKS))
    _make(source.with_suffix(".o"), toolchain, scratch, CXXFLAGS_PROGRAM=_flags(program, toolchain))
    return _make(source.with_suffix(""), toolchain, scratch, CMDSTAN_MAIN_O=_main_object(toolchain))


def _flags(program: Program, toolchain: Toolchain) -> str:
    if program.shipped_as() == f"{DEFAULT_MODEL}.stan":
        return FOR_THE_DEFAULT_MODEL
    if header := _header(toolchain):
        return f"-include-pch {header} {FOR_OTHERS_WITH_CLANG}"
    return FOR_OTHERS_SHIPPED_WITH_GCC if program.is_shipped() else ""


def _main_object(toolchain: Toolchain) -> Path:
    """CmdStan's own was built without FLAGS, and Eigen cannot mix the two."""

    def build(scratch: Path) -> Path:
        return _make(scratch / "main.o", toolchain, scratch, CMDSTAN_MAIN_O=scratch / "main.o")

    return _once(build_folder(toolchain) / "main.o", build)


def _header(toolchain: Toolchain) -> Path | None:
    """Stan's library with every template that the default model uses, which halves a compile.

    GCC's headers hold no instantiated templates, and save too little for their size.
    """
    if not (macros := toolchain.clang_macros(FLAGS)):
        return None
    key = hashlib.sha256(macros).hexdigest()[:12]  # it suits one compiler and one processor
    source = build_folder(toolchain) / f"header-{key}.hpp"  # Clang looks for it at every use

    def build(scratch: Path) -> Path:
        whole = _translated(read_program(DEFAULT_MODEL), "header", toolchain, scratch).read_bytes()
        source.write_bytes(whole.rpartition(ENTRY_POINTS)[0])
        return _make(source.with_suffix(".o"), toolchain, scratch, CXXFLAGS_PROGRAM=FOR_THE_HEADER)

    return _once(source.with_suffix(".pch"), build)


def _translated(program: Program, name: str, toolchain: Toolchain, scratch: Path) -> Path:
    """To C++, under a name that cannot be that of a folder of includes."""
    copy, cpp = staged(program, scratch), scratch / f"{name}.hpp"
    options = [f"--name={name}_model", f"--include-paths={copy.parent}", f"--o={cpp}"]
    stanc = str(toolchain.cmdstan / "bin" / "stanc")
    _run([stanc, *options, f"--filename-in-msg={copy.name}", str(copy)])
    return cpp


def _make(target: Path, toolchain: Toolchain, scratch: Path, **own: str | Path) -> Path:
    # cmdstanpy cannot build the parts, and changes the working directory under other threads.
    variables = toolchain.make_variables() | {
        "O": "1",
        "CXXFLAGS_OPTIM": FLAGS,
        "PRECOMPILED_HEADERS": "false",
        "TMPDIR": scratch,  # so that the compiler's own files go with the scratch folder
    }
    settings = [f"{name}={value}" for name, value in (variables | own).items()]
    _run([toolchain.make(), "-s", "-C", str(toolchain.cmdstan), *settings, str(target)])
    return target


def _run(command: list[str]) -> None:
    said, pipe = None, subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, errors="replace") as process:
        while said is None:
            if is_abandoned() or interrupts.received():
                process.terminate()  # make passes that on to the compiler
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=PATIENCE)[1]
    if process.returncode:
        raise ToolchainError(
            f"The compiler failed:\n{said[-2000:]}\n"
            f"Unset CMDSTAN, delete {cache_folder()} and run `screenvoi setup`."
        )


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

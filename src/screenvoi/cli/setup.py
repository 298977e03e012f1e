"""`screenvoi setup` and `screenvoi copy-model`: the shipped programs."""

import shlex
from argparse import Namespace
from importlib import import_module

from screenvoi.engine.compiler import compile_all
from screenvoi.engine.installing import ensure_toolchain
from screenvoi.engine.loading import load_program
from screenvoi.engine.program import PRECEDENT, SHIPPED, STARTER, editable_text
from screenvoi.errors import InputError, unknown
from screenvoi.files import STAN
from screenvoi.saved.folder import new_file


def setup(arguments: Namespace) -> int:
    toolchain = ensure_toolchain()
    if arguments.no_compile:
        return 0
    compile_all([*map(load_program, SHIPPED), load_program(PRECEDENT)])
    if not arguments.quiet:
        print(f"CmdStan {toolchain.version} is at {toolchain.cmdstan}.")
        print(f"Compiled: {', '.join(SHIPPED)} and precedent.")
        import_module("screenvoi.output.pdf")  # says what to install if Pango is missing
    return 0


def copy_model(arguments: Namespace) -> int:
    known = [*SHIPPED, STARTER.stem]
    if arguments.model not in known:
        raise InputError(
            f"No model '{arguments.model}' is shipped. {unknown(arguments.model, known)}"
        )
    if not arguments.study.exists():
        raise InputError(f"{arguments.study} does not exist. Name a study.toml or its folder.")
    folder = arguments.study if arguments.study.is_dir() else arguments.study.parent
    path = folder / f"{(arguments.name or f'my-{arguments.model}').removesuffix('.stan')}.stan"
    with new_file(path, "--name"):
        path.write_text(editable_text(STAN / f"{arguments.model}.stan"), "utf-8")
    command = shlex.join(["screenvoi", "decide", str(arguments.study), "--model", str(path)])
    print(f"Wrote {path}. Edit it, then run `{command}`.")
    return 0

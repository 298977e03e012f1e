"""Find CmdStan and its compiler."""

import logging
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from screenvoi.errors import ToolchainError
from screenvoi.files import cache_folder

INSTALLED_VERSION = "2.39"
OLDEST_VERSION = (2, 37)
# What the compiler needs of an activated environment. Its optimisation flags would override ours.
ACTIVATED = ("PATH", "CXX", "SDKROOT", "CONDA_BUILD_SYSROOT", "MACOSX_DEPLOYMENT_TARGET")


@dataclass(frozen=True)
class Toolchain:
    cmdstan: Path
    version: str

    def make_variables(self) -> dict[str, str]:
        """For a CmdStan from conda: its compiler, as activating that environment sets it up."""
        prefix = self.cmdstan.parents[1]
        if not (prefix / "conda-meta").is_dir():
            return {}
        shell = import_module("rattler.shell")  # slow, and needed only to compile
        script = shell.activate(prefix, shell.ActivationVariables(), shell.Shell.bash).script
        shown = " ".join(f'"${name}"' for name in ACTIVATED)
        bash = ["bash", "-c", f"{{ {script}\n}} >&2; printf '%s\\n' {shown}"]
        values = subprocess.run(bash, capture_output=True, text=True).stdout.splitlines()
        return {name: value for name, value in zip(ACTIVATED, values, strict=False) if value}

    def make(self) -> str:
        """The one that came with it, if any did."""
        path = f"{self.cmdstan.parent}{os.pathsep}{os.environ['PATH']}"
        if not (make := shutil.which("make", path=path)):
            raise ToolchainError("`make` is missing. Unset CMDSTAN and run `screenvoi setup`.")
        return make

    def clang_macros(self, flags: str) -> bytes | None:
        """What conda's Clang defines under these flags. None for any other compiler."""
        activated = self.make_variables()
        if "clang" not in activated.get("CXX", ""):
            return None
        command = [activated["CXX"], *flags.split(), "-dM", "-E", "-x", "c++", os.devnull]
        return subprocess.run(command, capture_output=True, env=os.environ | activated).stdout


def own_prefix() -> Path:
    return cache_folder() / f"cmdstan-{INSTALLED_VERSION}"


def _toolchain_at(folder: Path) -> Toolchain | None:
    if not (folder / "bin" / "stanc").exists():
        return None
    version = re.search(r"CMDSTAN_VERSION := (\S+)", (folder / "makefile").read_text())
    if not version or tuple(map(int, version[1].split(".")[:2])) < OLDEST_VERSION:
        return None
    return Toolchain(folder, version[1])


def _places() -> Iterator[Path]:
    if named := os.environ.get("CMDSTAN"):
        yield Path(named)
    if (own_prefix() / "complete").exists():
        yield own_prefix() / "bin" / "cmdstan"
    with suppress(ValueError):
        yield Path(_cmdstanpy().cmdstan_path())


def _cmdstanpy() -> ModuleType:
    # A quarter of a second at every start, for what only a new or edited program needs.
    return import_module("cmdstanpy")


def cmdstanpy_for(toolchain: Toolchain) -> ModuleType:
    """cmdstanpy, pointed at this CmdStan."""
    cmdstanpy = _cmdstanpy()
    cmdstanpy.set_cmdstan_path(str(toolchain.cmdstan))
    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)  # it would announce every step
    return cmdstanpy


def search() -> Toolchain | None:
    return next(filter(None, map(_toolchain_at, _places())), None)


def find_toolchain() -> Toolchain:
    if toolchain := search():
        return toolchain
    raise ToolchainError(
        f"CmdStan {'.'.join(map(str, OLDEST_VERSION))} or later was not found. "
        "Run `screenvoi setup` to install it, or set CMDSTAN to its folder."
    )

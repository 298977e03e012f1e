"""Find or install CmdStan and its compiler."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from screenvoi.errors import ToolchainError
from screenvoi.files import cache_folder
from screenvoi.progress import log

INSTALLED_VERSION = "2.39"
OLDEST_VERSION = (2, 37)


@dataclass(frozen=True)
class Toolchain:
    cmdstan: Path
    version: str

    @property
    def stanc(self) -> Path:
        return self.cmdstan / "bin" / "stanc"

    def make_variables(self) -> dict[str, str]:
        """Name conda's own compiler, which CmdStan otherwise finds only after activation."""
        programs = self.cmdstan.parent
        for compiler in ("*-conda-*-c++", "*-apple-*-clang++"):
            if found := sorted(programs.glob(compiler)):
                return {"CXX": str(found[0])}
        return {}


def _own_prefix() -> Path:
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
    if (_own_prefix() / "complete").exists():
        yield _own_prefix() / "bin" / "cmdstan"
    from cmdstanpy import cmdstan_path

    with suppress(ValueError):
        yield Path(cmdstan_path())


def _search() -> Toolchain | None:
    return next(filter(None, map(_toolchain_at, _places())), None)


def find_toolchain() -> Toolchain:
    if toolchain := _search():
        return toolchain
    raise ToolchainError(
        f"CmdStan {'.'.join(map(str, OLDEST_VERSION))} or later was not found. "
        "Run `screenvoi setup` to install it, or set CMDSTAN to its folder."
    )


def ensure_toolchain() -> Toolchain:
    """The toolchain, installed from conda-forge into the user's cache if there is none."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / "install.lock"):
        if not _search():
            import asyncio

            log.info("Installing CmdStan %s and a compiler in %s", INSTALLED_VERSION, _own_prefix())
            asyncio.run(_install(_own_prefix()))
    return find_toolchain()


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    try:
        wanted = [f"cmdstan={INSTALLED_VERSION}"]
        records = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
        await install(records, target_prefix=prefix, show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise ToolchainError(
            f"CmdStan could not be installed from conda-forge: {error}\n"
            "Check the network and run `screenvoi setup` again, or set CMDSTAN to a CmdStan folder."
        ) from error
    (prefix / "complete").touch()

"""Install CmdStan and a compiler from conda-forge."""

import asyncio
from pathlib import Path

from filelock import FileLock
from rattler import Subdir, VirtualPackage, install, solve

from screenvoi.engine.toolchain import (
    INSTALLED_VERSION,
    Toolchain,
    find_toolchain,
    own_prefix,
    search,
)
from screenvoi.errors import ToolchainError
from screenvoi.files import cache_folder
from screenvoi.progress import log

# For its precompiled headers. macOS gets Clang with CmdStan, and Linux on ARM keeps GCC.
CLANG_IN_PLACE_OF_GCC = {"linux-64": ["clangxx_linux-64=19"]}
NEVER_RUN = ("gcc_", "gxx_", "libsanitizer", "compiler-rt")  # 600 MB that would come with it


def ensure_toolchain() -> Toolchain:
    """The toolchain, installed from conda-forge into the user's cache if there is none."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / "install.lock"):
        if not search():
            log.info("Installing CmdStan %s and a compiler in %s", INSTALLED_VERSION, own_prefix())
            asyncio.run(_install(own_prefix()))
    return find_toolchain()


async def _install(prefix: Path) -> None:
    clang = CLANG_IN_PLACE_OF_GCC.get(str(Subdir.current()), [])
    try:
        wanted = [f"cmdstan={INSTALLED_VERSION}", *clang]
        records = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
        records = [x for x in records if not (clang and x.name.normalized.startswith(NEVER_RUN))]
        await install(records, target_prefix=prefix, show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise ToolchainError(
            f"CmdStan could not be installed from conda-forge: {error}\n"
            "Check the network and run `screenvoi setup` again, or set CMDSTAN to a CmdStan folder."
        ) from error
    (prefix / "complete").touch()

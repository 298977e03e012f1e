"""Can the environment be solved for other machines? Nothing is installed or run.

Usage: python benchmarks/platforms.py
"""

import asyncio
import runpy
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from rattler import BuildString, GenericVirtualPackage, PackageName, Version, solve

from screenvoi.engine.toolchain import INSTALLED_VERSION

ROOT = Path(__file__).parents[1]
MACOS, LINUX = {"__osx": "14.0"}, {"__glibc": "2.34", "__linux": "5.14"}
# For each of conda's platforms: its system, and the tags of the wheels that it accepts.
PLATFORMS = {
    "osx-64": (MACOS, ["macosx_14_0_x86_64"]),
    "osx-arm64": (MACOS, ["macosx_14_0_arm64"]),
    "linux-aarch64": (LINUX, [f"manylinux_2_{minor}_aarch64" for minor in range(17, 35)]),
}


def conda_solves(platform: str, system: dict[str, str], packages: list[str]) -> str:
    virtual = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in (system | {"__unix": "0"}).items()
    ]
    try:
        solving = solve(
            ["conda-forge"], packages, platforms=[platform, "noarch"], virtual_packages=virtual
        )
        return f"{len(asyncio.run(solving))} packages"
    except Exception as error:  # rattler's errors share no base class
        return f"FAILS: {str(error)[:300]}"


def wheels_exist(tags: list[str]) -> str:
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with tempfile.TemporaryDirectory() as target:
        options = ["--dry-run", "--quiet", "--only-binary=:all:", "--target", target]
        options += [f"--platform={tag}" for tag in tags]
        pip = [sys.executable, "-m", "pip", "install", *options, *wanted]
        ran = subprocess.run(pip, capture_output=True, text=True)
    return f"FAILS: {ran.stderr[-300:]}" if ran.returncode else "all have wheels"


if __name__ == "__main__":
    base = runpy.run_path(str(ROOT / "scripts" / "bootstrap.py"))["PACKAGES"]
    for platform, (system, tags) in PLATFORMS.items():
        print(platform)
        print("  Python and Pango:", conda_solves(platform, system, base))
        print("  CmdStan:", conda_solves(platform, system, [f"cmdstan={INSTALLED_VERSION}"]))
        print("  Python packages:", wheels_exist(tags), flush=True)

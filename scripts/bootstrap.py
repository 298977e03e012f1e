"""Build .venv from conda-forge on a machine that has only python3, 3.9 or later.

A plain virtual environment is not enough: the libraries need one particular Python, and
WeasyPrint needs Pango.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

PYTHON = (Path(__file__).parents[1] / ".python-version").read_text().strip()
PACKAGES = [f"python={PYTHON}", "pip", "pango", "font-ttf-noto-cjk"]


async def build(prefix: str) -> None:
    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(build(sys.argv[1]))
    os._exit(0)  # under Python 3.9, py-rattler's threads can crash the interpreter's shutdown

"""Run the other tools, each in an environment of its own under .bench/."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PACKAGES = {
    "pymc": ["pymc==6.5.1", "nutpie==0.16.11", "numpy<2.5", "pandas"],
    "baybe": ["baybe==0.15.0"],
}


def rival(script: str) -> list[str]:
    """The command for a script in peers/. PYTHON_FOR_<TOOL> can name a ready interpreter."""
    tool = script.split("_")[0]
    ready = os.environ.get(f"PYTHON_FOR_{tool.upper()}")
    python = Path(ready or HERE.parent / ".bench" / tool / "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[tool]], check=True)
    return [str(python), str(HERE / "peers" / f"{script}.py")]

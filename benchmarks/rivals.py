"""Run the other tools, each in an environment of its own under .bench/."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PACKAGES = {
    "pymc_logit": ["pymc==6.5.1", "nutpie==0.16.11", "numpy<2.5", "pandas"],
    "baybe_batch": ["baybe==0.15.0"],
}


def rival(script: str) -> list[str]:
    """The command for a script in peers/. PYTHON_FOR_<SCRIPT> can name a ready interpreter."""
    ready = os.environ.get(f"PYTHON_FOR_{script.upper()}")
    python = Path(ready or HERE.parent / ".bench" / script / "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES[script]], check=True)
    return [str(python), str(HERE / "peers" / f"{script}.py")]

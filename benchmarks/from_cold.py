"""Time a fresh clone's first memo, and then an edit to plateau.stan, here and at the last release.

Usage: python benchmarks/from_cold.py
Each commit builds its own environment and compiler. Downloads come from the machine's own caches.
"""

import os
import tempfile
from pathlib import Path

from speed import RELEASE, alone, checked_out, show, timed

EDIT = "\nmodel {\n", "\nmodel {\n  noise ~ normal(0, 5);\n"


def from_cold(commit: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        os.environ["SCREENVOI_CACHE"] = str(work / "cache")
        clone = checked_out(commit, work)
        first = show(
            f"Fresh clone to first memo at {commit}", [timed("make", "-C", clone, "report")]
        )
        program = clone / "stan" / "plateau.stan"
        program.write_text(program.read_text().replace(*EDIT))
        edited = timed("make", "-C", clone, "report", f"STUDY={alone(work)}")
        return first, show(f"An edit to its memo at {commit}", [edited])


if __name__ == "__main__":
    before, now = from_cold(RELEASE), from_cold("HEAD")
    print(
        "Shares of the release's times:",
        *(f"{a / b:.2f}" for a, b in zip(now, before, strict=True)),
    )

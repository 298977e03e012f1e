"""How often `init` reads a screen with added columns right, asks, or is silently wrong.

python benchmarks/column_roles.py [FIRST_SEED]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from awkward_screens import SHAPES, awkward_screen, reading_of

SCREENS = 1000

if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 100_000
    seeds = range(first, first + SCREENS)
    shapes = pd.Series([SHAPES[seed % len(SHAPES)] for seed in seeds], name="shape")
    with tempfile.TemporaryDirectory() as folder:
        for hidden in (False, True):
            found = [reading_of(*awkward_screen(seed, hidden)[:2], Path(folder)) for seed in seeds]
            print("\nWith one factor's header unfamiliar too" if hidden else "Added columns")
            print(pd.crosstab(shapes, pd.Series(found, name="reading"), margins=True))

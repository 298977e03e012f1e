"""Signs that a column of yields was filled down, which only the order of a file's rows shows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from screenvoi.reading.yields import EXACT
from screenvoi.studies.response import BEST, WORST, Response
from screenvoi.studies.results import Reaction

FALSE_ALARMS = 0.002  # a file
USUAL_REPEATS = (WORST + 2, BEST - 1)  # results beyond these are often equal: nothing, or all


def filled_down(
    reactions: Sequence[Reaction], response: Response
) -> Iterator[tuple[list[Reaction], str]]:
    """Each run of rows whose yields are equal, or count up by one, too long for chance."""
    values = np.array([r.value if r.side == EXACT else np.nan for r in reactions])
    start = 0
    for step, steps in groupby(np.diff(values).round(6)):
        end = start + len(list(steps))
        run = slice(start, end + 1)
        telling = USUAL_REPEATS[0] < response.standard(values[start]) < USUAL_REPEATS[1]
        if step in (0, 1) and end - start >= 2 and telling and _too_rare(values, run):
            rows = f"rows {reactions[start].line} to {reactions[end].line}"
            pattern = "count up by one" if step else "are all the same"
            yield list(reactions[run]), f"the yields in {rows} {pattern}, as if filled down"
        start = end


def _too_rare(values: np.ndarray, run: slice) -> bool:
    first = values[run][0]
    others = np.delete(values, run)
    known = values[np.isfinite(values)]
    grain = next(
        size for size in (5, 1, 0.1, 1e-9) if np.allclose(known / size, (known / size).round())
    )
    # Neighbouring wells are alike, so a match is likelier than the whole range would make it.
    match = max(grain / 12, float(np.mean(others == first)) if len(others) else 0, 0.005)
    return len(values) * match ** (len(values[run]) - 1) < FALSE_ALARMS

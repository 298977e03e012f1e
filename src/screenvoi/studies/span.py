"""Choose the part of a response's range that the standard scale covers.

A percent yield uses its whole range. A ratio or a cost has no known end, and an impurity fills
only a sliver of its range, so their span follows from the results. It uses no round number, which
keeps the advice the same in any unit.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from screenvoi.arrays import Floats, Sides
from screenvoi.errors import InputError
from screenvoi.reading.headers import Header
from screenvoi.reading.yields import BELOW, EXACT
from screenvoi.studies.response import BEST, USUAL_LIMITS, DetectionLimits, Response

BEST_SO_FAR = 0.6  # where the best result lies in a span with an open top; lower overpromises
MARGIN = 0.1  # beyond the worst result
POOR = 6  # times the best quarter's width; a result further off counts only as poor
COARSEST_DETECTION = 2  # on the standard scale


def spanned(
    response: Response, values: Floats, sides: Sides, marks: Sequence[float] = ()
) -> Response:
    """For these results, in its own unit. The `marks` are limits, which the span must contain."""
    narrow = response.is_limited or Header(response.name).names_an_impurity
    if len(values) and (narrow or math.isinf(response.high - response.low)):
        response = replace(response, span=_span(response, values, marks, narrow))
    limits = _detection_limits(response, values, sides)
    if response.span and len(marks) and not response.detection_limit:
        # A forecast that is read as perfect must really meet the limit.
        beyond = float(response.standard(marks).max() + BEST) / 2
        limits = replace(limits, above=max(limits.highest, min(beyond, BEST - 0.01)))
    return replace(response, limits=limits)


def _span(
    response: Response, values: Floats, marks: Sequence[float], narrow: bool
) -> tuple[float, float]:
    way = response.direction  # times this, more is better
    worst, best = sorted([way * response.low, way * response.high])
    seen, limits = np.clip(way * values, worst, best), way * np.array(marks, float)
    top, bottom = np.append(seen, limits).max(), np.append(seen, limits).min()
    if narrow or math.isinf(worst):
        if (quarter := top - np.quantile(seen, 0.75)) > 0:
            bottom = np.append(limits, max(bottom, top - POOR * quarter)).min()
        worst = max(worst, bottom - MARGIN * (top - bottom))
    if top == worst:
        raise InputError(
            f"Every result for {response.name} is {way * top + 0:g}, so nothing sets its scale. "
            "Give it a `range` with two finite ends."
        )
    return float(way * worst), float(way * min(best, worst + (top - worst) / BEST_SO_FAR))


def _detection_limits(response: Response, values: Floats, sides: Sides) -> DetectionLimits:
    """Unless it is stated, that of an impurity is the least that was measured."""
    stated = response.detection_limit
    if response.goal == "maximise":
        below = stated and float(np.clip(response.standard(stated), 0.01, BEST / 2))
        return DetectionLimits(below, None).or_else(USUAL_LIMITS)
    measured = values[(sides == EXACT) & (values > 0)]
    if stated:
        above = float(response.standard(stated))
    elif np.any((sides == BELOW) & (values == 0)) and len(measured):
        above = max(float(response.standard(measured.min())), BEST - COARSEST_DETECTION)
    else:
        return USUAL_LIMITS
    return replace(USUAL_LIMITS, above=float(np.clip(above, BEST / 2, BEST - 0.01)))

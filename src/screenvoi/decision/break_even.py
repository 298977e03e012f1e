"""The value of a point at which a round starts to pay."""

from dataclasses import replace

import numpy as np

from screenvoi.decision.appraisal import Appraisal

SEARCH_RATIO = 256  # how far the search goes, either way from the study's own value


def break_even(appraisal: Appraisal) -> float | None:
    """For a point of the standard scale. None if the advice never flips."""
    valuation, study = appraisal.valuation, appraisal.study
    if not study.level_cost("plant", np.concatenate([study.tried, appraisal.candidates])).any():
        return appraisal.pricing.break_even
    # Plant costs change the gains along with the value, so search for where the advice flips.
    low, high = (
        valuation.value_per_hundredth / SEARCH_RATIO,
        valuation.value_per_hundredth * SEARCH_RATIO,
    )
    if _pays_at(appraisal, low) or not _pays_at(appraisal, high):
        return None
    while high / low > 1.02:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if _pays_at(appraisal, middle) else (middle, high)
    return high


def _pays_at(appraisal: Appraisal, value_per_hundredth: float) -> bool:
    """Would any of the rounds already chosen pay? Only their conditions need be valued again."""
    pricing, proposable, forecast = appraisal.pricing, appraisal.proposable, appraisal.forecast
    kept = ~proposable | (appraisal.study.run_counts[forecast.conditions] > 0)
    kept[np.flatnonzero(proposable)[np.unique(np.concatenate(pricing.batches))]] = True
    narrowed = replace(appraisal.at_value(value_per_hundredth), forecast=forecast.only(kept))
    column = np.cumsum(kept[proposable]) - 1
    batches = [column[batch] for batch in pricing.batches]
    gains = narrowed.gains.of_batches(batches, slice(appraisal.gains.choosing, None))
    return bool((value_per_hundredth * gains.mean(1) > pricing.costs).any())

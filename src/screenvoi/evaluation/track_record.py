"""How the default model's advice has fared in replays, for the memo."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from screenvoi.models.model import Model
from screenvoi.study.settings import Economics

RECORD = Path(__file__).with_name("track_record.json")
SIMILAR_ODDS = 0.1
FEWEST_SIMILAR = 30


@dataclass(frozen=True)
class TrackRecord:
    fingerprint: str
    economics: Economics
    screen_size: dict[str, int]  # by family
    screens: int
    promised: float  # a screen, on average
    realised: float
    realised_error: float
    stated: list[float]  # for each sound fit, the chance given that its best round would pay
    paid: list[int]  # and whether it did

    def at_odds(self, chance: float) -> str:
        """What became of the rounds that were given about this chance of paying."""
        stated = np.array(self.stated)
        distance = np.abs(stated - chance)
        reach = max(SIMILAR_ODDS, np.sort(distance)[:FEWEST_SIMILAR][-1])
        mean, paid = stated[distance <= reach].mean(), np.array(self.paid)[distance <= reach]
        which = (
            f"{len(paid)} rounds were given similar odds ({mean:.0%} on average), and"
            if reach == SIMILAR_ODDS
            else f"few rounds had such odds; the nearest {len(paid)} were given {mean:.0%}, and"
        )
        return f"{which} {paid.mean():.0%} of them paid"


def track_record(model: Model) -> TrackRecord | None:
    """None for any model but the one that was replayed, down to its last prior."""
    saved = json.loads(RECORD.read_text())
    if saved["fingerprint"] != model.fingerprint:
        return None
    return TrackRecord(**saved | {"economics": Economics(**saved["economics"])})

"""The reactions that have been run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from screenvoi.arrays import NO_CONDITIONS, Codes, Floats, Indices, Mask, Sides, distinct, positions
from screenvoi.reading.dates import in_time_order
from screenvoi.reading.text import fold, quantity
from screenvoi.reading.yields import BELOW
from screenvoi.studies.blocks import blocks_of
from screenvoi.studies.factors import Factor
from screenvoi.studies.response import WORST, Response
from screenvoi.studies.results import Reaction
from screenvoi.studies.space import Space


@dataclass(frozen=True)
class Screen:
    """The reactions run, in an order that does not depend on their order in the files."""

    condition: Indices  # row of Space.conditions
    value: Floats  # on the standard scale; for a censored result, its limit
    side: Sides  # BELOW, EXACT or ABOVE its value
    round: Indices  # in order of time: by file, or by the study's round column
    block: Indices  # a file, or a day or plate within one
    # Other columns of the results file that the model takes, by their names in Stan.
    columns: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.value)

    @property
    def assured(self) -> Floats:
        """What each result is known to reach. One under a limit may be anything."""
        return np.where(self.side == BELOW, np.minimum(self.value, WORST), self.value)

    @property
    def _arrays(self) -> tuple[Indices, Floats, Sides, Indices, Indices]:
        return self.condition, self.value, self.side, self.round, self.block

    def only(self, rows: Mask | Indices) -> Screen:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Screen(
            self.condition[rows],
            self.value[rows],
            self.side[rows],
            self.round[rows],
            self.block[rows],
            columns,
        )

    def joined(self, other: Screen) -> Screen:
        condition, value, side, round, block = map(
            np.append, self._arrays, other._arrays, strict=True
        )
        columns = {name: np.append(x, other.columns[name]) for name, x in self.columns.items()}
        return Screen(condition, value, side, round, block, columns).ordered()

    def ordered(self) -> Screen:
        return self.only(np.lexsort((*self.columns.values(), *reversed(self._arrays))))


def exact_screen(conditions: Indices, values: Floats, round: int = 0) -> Screen:
    rounds = np.full(len(values), round)
    return Screen(conditions, values, np.zeros(len(values), np.int8), rounds, rounds)


NO_SCREEN = exact_screen(NO_CONDITIONS, np.zeros(0))


def codes_of(factors: Sequence[Factor], reactions: Sequence[Reaction]) -> Codes:
    codes = [
        list(map(Factor.code, factors, reaction.settings, strict=True)) for reaction in reactions
    ]
    return np.array(codes, np.int16).reshape(-1, len(factors))


def including(
    factors: Sequence[Factor], candidates: Codes, reactions: Sequence[Reaction]
) -> tuple[tuple[Factor, ...], Codes]:
    """The factors and the sorted conditions, once these reactions are among them."""
    grown = tuple(f.including(r.settings[i] for r in reactions) for i, f in enumerate(factors))
    everything = np.vstack([codes_of(grown, reactions), candidates])
    return grown, everything[distinct(everything)[0]]


def screen_of(space: Space, response: Response, rounds: Sequence[Sequence[Reaction]]) -> Screen:
    reactions = [reaction for batch in rounds for reaction in batch]
    condition = positions(space.conditions, codes_of(space.factors, reactions))
    value = response.standard([reaction.value for reaction in reactions])
    side = np.array([response.direction * reaction.side for reaction in reactions], np.int8)
    origin = np.array([number for number, batch in enumerate(rounds) for _ in batch], np.intp)
    dated = np.isin(origin, origin[np.array([bool(r.when) for r in reactions], bool)])
    if dated.any():  # a file without the column, such as next_round.csv, comes after those with it
        times = in_time_order([r.when for r, known in zip(reactions, dated, strict=True) if known])
        origin += times.max() + 1
        origin[dated] = times
    names = reactions[0].others if reactions else {}
    columns = {name: _numbers([reaction.others[name] for reaction in reactions]) for name in names}
    return Screen(condition, value, side, origin, blocks_of(rounds)[0], columns).ordered()


def _numbers(cells: list[str]) -> Floats:
    """Names are numbered from 1, in alphabetical order."""
    found = [quantity(cell) for cell in cells]
    if all(found):
        return np.array([each[0] for each in found if each], float)
    return np.unique([fold(cell) for cell in cells], return_inverse=True)[1] + 1.0

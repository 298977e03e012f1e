"""Factors, their levels, and which level a cell means."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from screenvoi import limits
from screenvoi.errors import InputError, listing, nearest, unknown
from screenvoi.reading.headers import Header
from screenvoi.reading.text import (
    UNITS,
    Level,
    Unreadable,
    fold,
    level_key,
    number_text,
    quantity,
    unit_named,
)
from screenvoi.reading.units import TEMPERATURES, header_unit
from screenvoi.studies.continuous import MOST_SETTINGS, dialled, settings_for_each
from screenvoi.studies.settings import Steps
from screenvoi.validation import validated

_YES_NO = {"yes": True, "y": True, "1": True, "no": False, "n": False, "0": False}


def level_text(level: Level) -> str:
    if isinstance(level, bool):
        return str(level).lower()
    return level if isinstance(level, str) else number_text(level)


def _key(text: str) -> str:
    found = quantity(text)
    return number_text(found[0]) + fold(found[1]) if found else level_key(text)


@dataclass(frozen=True)
class Factor:
    name: str
    declared: tuple[Level, ...]
    off_grid: tuple[float, ...] = ()  # settings that were run but are not candidates
    unit: str = field(default="", repr=False)  # of its numbers; the model never sees it
    new: tuple[Level, ...] = ()  # levels that nobody has listed; see `widening`
    held: bool = False  # a constant, which is a factor only for the sake of those
    continuous: bool = False  # its declared settings are only the round ones in its range

    @cached_property
    def numeric(self) -> bool:
        return not any(isinstance(level, str | bool) for level in self.declared)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return self.declared + self.off_grid + self.new

    @property
    def is_a_range(self) -> bool:
        """Do runs fall anywhere in it, so that counting its levels says nothing?"""
        return self.continuous or bool(self.off_grid)

    @property
    def is_temperature(self) -> bool:
        return Header(self.name).is_temperature or self.unit in TEMPERATURES

    @property
    def new_codes(self) -> range:
        return range(len(self.levels) - len(self.new), len(self.levels))

    def beyond(self, code: int) -> int:
        """1 for a new setting above all the others, -1 for one below them, and otherwise 0."""
        if not (self.numeric and code in self.new_codes):
            return 0
        setting, known = float(self.levels[code]), [*map(float, self.declared + self.off_grid)]
        return (setting > max(known)) - (setting < min(known))

    def shown(self, code: int) -> Level:
        """The level itself, but never a number outside the range that the chemist declared."""
        if not (way := self.beyond(code)):
            return self.levels[code]
        known = [*map(float, self.declared + self.off_grid)]
        return f"above {number_text(max(known))}" if way > 0 else f"below {number_text(min(known))}"

    @cached_property
    def labels(self) -> list[str]:
        return [level_text(level) for level in self.levels]

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def _spellings(self) -> dict[str, list[Level]]:
        found: dict[str, list[Level]] = {}
        for level in self.declared:
            found.setdefault(_key(level_text(level)), []).append(level)
        return found

    def code(self, level: Level) -> int:
        return self._codes[level_text(level)]

    def including(self, settings: Iterable[Level]) -> Factor:
        extra = {level_text(level) for level in settings} - set(self.labels)
        added = tuple(sorted(map(float, extra)))  # last, so that every code keeps its meaning
        grown = (
            replace(self, new=self.new + added)
            if self.new
            else replace(self, off_grid=self.off_grid + added)
        )
        _check_size(self.name, len(grown.levels))
        return grown

    def read(self, text: str) -> Level:
        """The declared level that a cell means or, for a number, its true setting."""
        if text in self._codes:
            return self.levels[self._codes[text]]
        if not text:
            raise Unreadable(
                f"{self.name} is blank. Fill it in, or say what a blank means with `blanks` under "
                "[screen]."
            )
        return self._setting(text) if self.numeric else self._name(text)

    def _name(self, text: str) -> Level:
        matches = self._spellings.get(_key(text))
        if not matches and (found := quantity(text)):
            matches = self._spellings.get(number_text(found[0]))
        if not matches and fold(text) in _YES_NO:
            matches = [level for level in self.declared if level is _YES_NO[fold(text)]]
        if matches and len(matches) == 1:
            return matches[0]
        if matches:
            raise Unreadable(f"{self.name} '{text}' could be {listing(matches)}. Spell it exactly.")
        if guess := nearest(text, self.labels):
            raise Unreadable(
                f"{self.name} '{text}' looks like a typo for '{guess}'. Correct it, or add it "
                "under [factors] if it is a new level."
            )
        raise Unreadable(
            f"{self.name} '{text}' is not among the declared levels ({listing(self.labels, 8)}). "
            "Add it under [factors], or remove the row."
        )

    def _setting(self, text: str) -> Level:
        found = quantity(text)
        if not found:
            raise Unreadable(f"{self.name} '{text}' is not a number. Write the setting as one.")
        readings = [found[0]]
        if re.match(r"[1-9]\d{0,2},\d{3}(?!\d)", text):
            readings.append(found[0] * 1000)  # the comma may separate thousands
        known = [self._codes[t] for t in map(number_text, readings) if t in self._codes]
        if len(known) == 1:
            return self.levels[known[0]]
        low, high = (pick(map(float, self.declared)) for pick in (min, max))
        reach = max(high - low, 0.25 * abs(high), 2 if self.unit == "°C" else 0)
        plausible = [value for value in readings if low - reach <= value <= high + reach]
        if len(plausible) > 1:
            raise Unreadable(f"{self.name} '{text}' is ambiguous. Write it without the comma.")
        if not plausible:
            raise Unreadable(
                f"{self.name} '{text}' is far outside the declared {low:g} to {high:g}. Check its "
                "unit, or add it under [factors]."
            )
        return plausible[0]


def declare_factors(
    declared: dict[str, Any], where: str, units: dict[str, str] | None = None
) -> tuple[Factor, ...]:
    if len(declared) > limits.FACTORS:
        raise InputError(f"{where} has {len(declared)} factors; the limit is {limits.FACTORS}.")
    factors = [declare_factor(name, x, where, units or {}) for name, x in declared.items()]
    listed = [len(factor.declared) for factor in factors if not factor.continuous]
    most = settings_for_each(listed, len(factors) - len(listed))
    return tuple(
        replace(f, declared=dialled(float(f.declared[0]), float(f.declared[-1]), most))
        if f.continuous
        else f
        for f in factors
    )


def declare_factor(name: str, given: Any, where: str, units: dict[str, str]) -> Factor:
    if name in units and not unit_named(units[name]):
        raise InputError(
            f"In {where}, the unit of '{name}' is '{units[name]}'. {unknown(units[name], [*UNITS])}"
        )
    unit = unit_named(units.get(name, "")) or header_unit(name)
    continuous = isinstance(given, dict) and "step" not in given
    return Factor(name, _levels(name, given, where), unit=unit, continuous=continuous)


def _levels(name: str, given: Any, where: str) -> tuple[Level, ...]:
    if isinstance(given, dict):
        return _stepped(name, validated(Steps, given, f"{where}, factor '{name}'"), where)
    if not isinstance(given, list) or not given or not all(map(_is_level, given)):
        raise InputError(
            f"In {where}, factor '{name}' is {given!r}. Give a list of names or numbers, such as "
            '["THF", "DMAc"], or a range, such as { from = 60, to = 120 }.'
        )
    _check_size(name, len(given))
    levels = tuple(level.strip() if isinstance(level, str) else level for level in given)
    labels = [level_text(level) for level in levels]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"In {where}, factor '{name}' lists '{twice[0]}' twice. Remove one.")
    return levels


def _is_level(level: Any) -> bool:
    if isinstance(level, str):
        return bool(level.strip())
    return isinstance(level, int | float) and math.isfinite(level)


def _stepped(name: str, steps: Steps, where: str) -> tuple[Level, ...]:
    if steps.stop < steps.start:
        raise InputError(f"In {where}, factor '{name}' has `to` below `from`. Swap them.")
    if steps.step is None:
        if steps.stop == steps.start:
            raise InputError(f"In {where}, factor '{name}' has no range. Move it to [constants].")
        return dialled(steps.start, steps.stop, MOST_SETTINGS)
    count = int(min((steps.stop - steps.start) / steps.step + 1e-9, 1e15)) + 1
    _check_size(name, count)
    values = [float(number_text(round(steps.start + i * steps.step, 12))) for i in range(count)]
    return tuple(int(value) if value.is_integer() else value for value in values)


def _check_size(name: str, count: int) -> None:
    if count > limits.LEVELS:
        raise InputError(
            f"Factor '{name}' has {count:,} distinct levels; the limit is {limits.LEVELS:,}. "
            "Use a larger step, or round its settings."
        )


def factor_index(factors: Sequence[Factor], name: str, where: str) -> int:
    names = [factor.name for factor in factors]
    if name not in names:
        raise InputError(f"{where} names '{name}', which is not a factor. {unknown(name, names)}")
    return names.index(name)


def level_code(factor: Factor, level: Any, where: str) -> int:
    try:
        return factor.code(factor.read(level_text(level)))
    except Unreadable as error:
        raise InputError(f"In {where}, {error}") from None
    except KeyError, TypeError:
        raise InputError(f"In {where}, {level!r} is not a level of {factor.name}.") from None

"""A column of a table, and what its cells alone say about it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from screenvoi.arrays import Floats, Indices
from screenvoi.reading.headers import Header
from screenvoi.reading.tables import Table
from screenvoi.reading.text import Level, Unreadable, fold, level_key, quantity
from screenvoi.reading.units import (
    TEMPERATURES,
    commonest_unit,
    is_room_temperature,
    likely_set_points,
    plain_number,
)
from screenvoi.reading.yields import excess, is_missing, is_result, read_value, without_currency

type BlankMeaning = Literal["above", "none"]
NONE = "none"
MOST_LISTED_SETTINGS = 12
_DITTO = re.compile(
    r"-?(\"|''|′′|〃|”|“|//)-?|↓|ditto|d(t|it)?o\.|idem|id\.|同上|(same )?as above|same|s\. ?o\."
)
_NO_AMOUNT = {"", "-", NONE}

_REAGENT_NAME = re.compile(
    r".*(phos|binap|dpp[a-z]|bi?py|phen\b|pph|pcy|imes|ipr|tmeda|oac|co3|po4|tbu|hmds|otf|bf4|pf6).*"
    r"|(li|na|k|cs|ag|cu|zn|mg|pd|ni|fe|tba)\d?\(?(oh|f|cl|br|i|h|ome|oet|o|opiv|dba)\)?\d?"
    r"|dbu|dbn|dipea|dmap|dabco|tea|net3|et3n|mtbd|btmg|tmg|nmm|hatu|hbtu|edci?|dcc|dic|t3p|hobt"
    r"|(2-?)?(me-?)?thf|dm(f|a|ac|so|e)|nmp|dc[me]|mecn|acn|(me|et|i-?pr|ac|t-?am)oh|h2o|ipa|hfip|tfe"
    r"|cpme|mtbe|phme|water|toluene|(1,4-)?dioxane|(m?ethan|isopropan)ol|aceto(ne|nitrile)|.*xylene"
    r"|tfa|none"
)
_COMPOUND_NAME = re.compile(
    r"\d{1,2}[a-z]{1,2}|(s|sm|ar|sub\w*)[- ]?\d+|.*\b(\d|[omp])-[(a-z].*"
    r"|.*(bromo|chloro|iodo|fluoro|methyl|methoxy|phenyl|benz|anilin|pyrid|indol|amine|boronic"
    r"|naphth|aldehyde).*|.*(ole?|[ie]ne|one|ide|ate|acid)"
)
_STRUCTURE = re.compile(
    r"InChI=.*|\d{2,7}-\d\d-\d"
    r"|(?=.*[=(1])(?:Cl|Br|[BCNOPSFIcnops\d()=#/\\.+-]|\[.*?\]){8,}"
)
_APPEARANCE = re.compile(
    r"\b(cloudy|clear|turbid|hazy|ppt|precipit\w*|slurry|suspension|gel|tar|gum|oily?|colou?rless"
    r"|black|brown|yellow|orange|pale|messy|clean|decomp\w*|leak\w*|ok|fail\w*|good|bad|poor)\b"
)
_FOOTNOTED = re.compile(r"\d+ ?(\D+)")
_WELL_OR_TIME = re.compile(r"[a-p]\d\d?|.*\d[-/.:]\d\d?[-/.:]\d.*|\d\d?:\d\d")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: list[str]
    unit_below: str = ""  # from a row of units under the header

    @cached_property
    def header(self) -> Header:
        return Header(f"{self.name} ({self.unit_below})" if self.unit_below else self.name)

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def unit(self) -> str:
        return self.header.unit or commonest_unit(self.filled)

    @cached_property
    def logged(self) -> dict[str, float] | None:
        """What each cell is in the column's unit, if all that have a value are numbers."""
        cells = {cell for cell in self.filled if not is_missing(cell) and not is_no_amount(cell)}
        if not any(map(quantity, cells)):
            return None
        with suppress(Unreadable):
            found = {cell: quantity(plain_number(cell, self.unit)) for cell in cells}
            if all(found.values()):
                return {cell: reading[0] for cell, reading in found.items() if reading}
        return None

    @property
    def is_temperature(self) -> bool:
        named = self.header.is_temperature or self.unit in TEMPERATURES
        return named or any(map(is_room_temperature, set(self.filled)))

    @cached_property
    def numbers(self) -> dict[str, float] | None:
        """The same, with readings that scatter around set points taken as those."""
        if not self.logged:
            return None
        values = [self.logged[cell] for cell in self.cells if cell in self.logged]
        set_points = likely_set_points(values, self.is_temperature)
        if len({set_points.get(x, x) for x in values}) == 1 and not self.header.is_plain_setting:
            return self.logged  # a descriptor may well vary by only a percent
        return {cell: set_points.get(value, value) for cell, value in self.logged.items()}

    @cached_property
    def codes(self) -> Indices:
        """For each row, the number of its level. A blank is a level of its own."""
        keys: dict[str, str | float] = {cell: level_key(cell) for cell in set(self.cells)}
        keys |= self.numbers or {}
        order: dict[str | float, int] = {}
        return np.array([order.setdefault(keys[cell], len(order)) for cell in self.cells], np.intp)

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.codes)

    @cached_property
    def names(self) -> list[str]:
        """Sorted, each in its commonest spelling."""
        spellings = reversed(Counter(self.filled).most_common())
        distinct = {level_key(cell): cell for cell, _ in spellings}.values()
        numbers = self.logged or {}
        return sorted(distinct, key=lambda name: (numbers.get(name, 0), name))

    @cached_property
    def levels(self) -> list[Level]:
        if self.numbers:
            return [int(x) if x == int(x) else x for x in sorted(set(self.numbers.values()))]
        return [*self.names]

    @property
    def other_spellings(self) -> list[str]:
        spellings = {" ".join(cell.split()) for cell in self.filled}
        kept = {" ".join(name.split()) for name in self.names}
        return [] if self.numbers else sorted(spellings - kept)

    @cached_property
    def readings(self) -> Floats:
        """Each cell as a measurement such as 85, <5, trace or 78:22, and NaN where it is none."""
        found = {cell: _reading(without_currency(cell)) for cell in set(self.cells)}
        return np.array([found[cell] for cell in self.cells])

    @cached_property
    def holds_readings(self) -> bool:
        present = sum(not is_missing(cell) for cell in self.filled)
        return 2 * int(np.isfinite(self.readings).sum()) > present

    @cached_property
    def is_scattered(self) -> bool:
        """Readings that seldom recur, as results and freely chosen settings do."""
        if not self.holds_readings:
            return False
        counts = np.bincount(self.codes[np.isfinite(self.readings)])
        counts = counts[counts > 0]
        if len(counts) > MOST_LISTED_SETTINGS:
            return bool(counts.min() < max(2, counts.max() / 2))
        return len(counts) > 4 and bool(np.sum(counts == 1) > 0.4 * counts.sum())

    @property
    def is_round(self) -> bool:
        """Numbers that a person would choose, such as 0.25, 60 or 105."""
        return bool(self.numbers) and all(map(is_round, (self.numbers or {}).values()))

    @cached_property
    def rests(self) -> bool:
        """Does it run through its levels once, and otherwise stay as it is from row to row?"""
        changes = int(np.count_nonzero(np.diff(self.codes)))
        return changes <= len(self.counts) + 1 and not self.is_unique

    @property
    def is_seldom_filled(self) -> bool:
        return len(self.filled) < 0.4 * len(self.cells)

    @property
    def holds_plain_words(self) -> bool:
        """With none of the capitals and digits that the names of chemicals have."""
        return all(re.fullmatch(r"\w[a-z ,.!?]*", name) for name in self.names)

    @cached_property
    def is_unique(self) -> bool:
        return len(self.counts) == len(self.cells)

    @cached_property
    def is_numbering(self) -> bool:
        """Whole numbers with few gaps, as labels have and amounts seldom do."""
        values = sorted(set((self.logged or {}).values()))
        if len(values) < 2 or self.unit or not all(value.is_integer() for value in values):
            return False
        return values[0] >= 0 and 1 in np.diff(values) and values[-1] - values[0] < 2 * len(values)

    @cached_property
    def is_serial(self) -> bool:
        """A different label for each row, made by counting or by a machine."""
        if not self.is_unique:
            return False
        if self.logged:
            values = np.array(sorted(set(self.logged.values())))
            if len(values) < len(self.cells) or (values % 1).any():
                return False
            gaps = np.diff(values)
            return bool(np.mean(gaps == 1) >= 0.8) or (self._one_length and len(self.filled[0]) > 4)
        stems = {re.sub(r"\d+[a-z]?$|\d+", "", fold(cell)) for cell in self.filled}
        coded = self._one_length and self.share(re.compile(r"\S*\d\S*")) > 0.8
        return len(stems) == 1 or coded or self.share(_WELL_OR_TIME) == 1

    @property
    def _one_length(self) -> bool:
        return len(set(map(len, self.filled))) == 1

    def share(self, pattern: re.Pattern[str]) -> float:
        """Of its distinct names, those that match."""
        return float(np.mean([bool(pattern.fullmatch(fold(name))) for name in self.names or [""]]))

    @cached_property
    def holds_reagents(self) -> bool:
        return self.share(_REAGENT_NAME) >= 0.6 and not self.holds_structures

    @cached_property
    def holds_structures(self) -> bool:
        return 2 * sum(bool(_STRUCTURE.fullmatch(name)) for name in self.names) > len(self.names)

    @cached_property
    def holds_compounds(self) -> bool:
        """Systematic names, structures or numbers such as 1a, which is how substrates are given."""
        if self.holds_reagents or (self.numbers and not self.unit):
            return False
        return self.holds_structures or self.share(_COMPOUND_NAME) >= 0.5

    @cached_property
    def holds_remarks(self) -> bool:
        if self.holds_readings or self.holds_reagents:
            return False
        remarks = [len(n.split()) > 3 or bool(_APPEARANCE.search(fold(n))) for n in self.names]
        return 2 * sum(remarks) >= len(remarks) > 0 and not self.holds_compounds

    @property
    def footnotes(self) -> Column:
        """The marks on entries such as 7[c], where other entries have none."""
        marks = [found[1] if (found := _FOOTNOTED.fullmatch(cell)) else "" for cell in self.cells]
        return Column(
            self.name, marks if any(map(str.isdecimal, self.cells)) else [""] * len(marks)
        )

    def only(self, rows: Iterable[int]) -> Column:
        return replace(self, cells=[self.cells[row] for row in rows])


def columns_of(table: Table) -> list[Column]:
    return [
        Column(name, [row[place] for row in table.rows], table.unit_below(place))
        for place, name in enumerate(table.header.cells)
    ]


def is_round(value: float) -> bool:
    digits = f"{abs(value):.6e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) <= 2 or (len(digits) == 3 and digits[-1] == "5")


def is_no_amount(cell: str) -> bool:
    return fold(cell) in _NO_AMOUNT


def filled_in(cells: Sequence[str], blank: BlankMeaning | None, numeric: bool) -> list[str]:
    """With ditto marks written out, and blanks too if their meaning is known."""
    written: list[str] = []
    for cell in cells:
        if written and (_DITTO.fullmatch(fold(cell)) or (not cell and blank == "above")):
            cell = written[-1]
        elif blank == "none" and numeric and is_no_amount(cell):
            cell = "0"
        elif blank == "none" and not cell:
            cell = NONE
        written.append(cell)
    return written


def _reading(cell: str) -> float:
    if is_result(cell) and (measured := read_value(cell)):
        return measured.value
    if found := quantity(cell):
        return found[0]
    from_ratio = excess(cell.lstrip("<>≤≥ "))
    return np.nan if from_ratio is None else from_ratio

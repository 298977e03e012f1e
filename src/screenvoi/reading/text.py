"""Names and numbers as people type them."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

type Level = str | bool | int | float


class Unreadable(ValueError):
    """One cell is bad. Whoever catches this adds where it is."""


class KnownUnit(NamedTuple):
    spellings: str  # a pattern, in lower case
    pint_name: str = ""  # none for a unit that converts to no other


UNITS = {
    "°C": KnownUnit(r"(?:° ?|o|deg(?:rees)?[ _]?)?c|°", "degC"),
    "K": KnownUnit("k|kelvin", "kelvin"),
    "°F": KnownUnit("(?:° ?|deg ?)f", "degF"),
    "s": KnownUnit(r"s|secs?\.?|seconds?", "second"),
    "min": KnownUnit(r"mins?\.?|minutes?", "minute"),
    "h": KnownUnit(r"h|hrs?\.?|hours?", "hour"),
    "d": KnownUnit("d|days?", "day"),
    "M": KnownUnit("m|mol/l|mmol/ml", "molar"),
    "mM": KnownUnit("mm|mmol/l", "millimolar"),
    "µM": KnownUnit("[μu]m|[μu]mol/l", "micromolar"),
    "equiv": KnownUnit(r"eq\.?|equivs?\.?|equivalents?", "dimensionless"),
    "mol%": KnownUnit("mol ?-?%", "percent"),
    "ppm": KnownUnit("ppm", "ppm"),
    "mol": KnownUnit("mol", "mole"),
    "mmol": KnownUnit("mmol", "millimole"),
    "µmol": KnownUnit("[μu]mol", "micromole"),
    "bar": KnownUnit("bar", "bar"),
    "mbar": KnownUnit("mbar", "millibar"),
    "atm": KnownUnit("atm", "atmosphere"),
    "psi": KnownUnit("psi", "psi"),
    "MPa": KnownUnit("mpa", "megapascal"),
    "L": KnownUnit("l", "liter"),
    "mL": KnownUnit("ml", "milliliter"),
    "µL": KnownUnit("[μu]l", "microliter"),
    "L/min": KnownUnit("l/min", "liter / minute"),
    "mL/min": KnownUnit("ml/min", "milliliter / minute"),
    "µL/min": KnownUnit("[μu]l/min", "microliter / minute"),
    "g": KnownUnit("g", "gram"),
    "mg": KnownUnit("mg", "milligram"),
    "%": KnownUnit("%"),
    "wt%": KnownUnit("wt ?%"),
    "vol%": KnownUnit("vol ?%"),
    **{name: KnownUnit(name.lower()) for name in ("nm", "rpm", "W", "mA", "V", "vol")},
}
_SPELLINGS = "|".join(unit.spellings for unit in UNITS.values())
_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?"
_QUANTITY = re.compile(rf"({_NUMBER}) ?({_SPELLINGS})?")
_HEADER_UNIT = re.compile(rf" ?(?:\(.*\)|\[.*\]|/.*|,.*| in .*|%|[ _](?:{_SPELLINGS}))$")


@lru_cache(2**16)
def fold(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = re.sub("[\u2010-\u2015\u2212]", "-", plain.replace("\u2019", "'"))
    return " ".join(re.sub("[\u200b\ufeff]", "", plain).split())


def level_key(name: str) -> str:
    """The same for the name of a level, which a stray full stop does not change."""
    return fold(name).rstrip(".") or name


def without_unit(header: str) -> str:
    """`Yield (%)` and `Temp /°C` as `yield` and `temp`."""
    return _HEADER_UNIT.sub("", fold(header)).replace("_", " ")


@lru_cache(2**10)
def unit_named(spelling: str) -> str:
    """Its usual spelling, or nothing if it is no unit."""
    matching = (
        name for name, unit in UNITS.items() if re.fullmatch(unit.spellings, fold(spelling))
    )
    return next(matching, "")


@lru_cache(2**16)
def quantity(text: str) -> tuple[float, str] | None:
    """A number and its unit, which may be empty. A comma is a decimal comma."""
    found = _QUANTITY.fullmatch(fold(text))
    if not found:
        return None
    return float(found[1].replace(",", ".")), unit_named(found[2] or "")


def number_text(value: float) -> str:
    return f"{value:.10g}"


def as_cell(text: str) -> str:
    """Text that a spreadsheet will show and not run. The readers drop the apostrophe again."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not quantity(text)
    return f"'{text}" if formula else text


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and as_cell(text[1:]) == text else text

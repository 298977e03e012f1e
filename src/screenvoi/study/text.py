"""Names and numbers as people type them."""

import re
import unicodedata

_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?"
_UNITS = (
    r"(?:°|o|deg ?)?c|°|k|[mμu]?m|[mμu]?mol(?:/l| ?%)?|(?:wt|vol)? ?%|h|hrs?|hours?|mins?|s|sec|d"
    r"|eq\.?|equivs?\.?|m?bar|atm|psi|[mμu]?l(?:/min)?|nm|rpm|w|ma|v|vol|m?g|ppm"
)
_QUANTITY = re.compile(rf"({_NUMBER}) ?({_UNITS})?")
_HEADER_UNIT = re.compile(rf" ?(?:\(.*\)|\[.*\]|/.*|,.*| in .*|%|[ _](?:{_UNITS}))$")


def fold(text: str) -> str:
    """The form in which two spellings of one name are equal."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = re.sub("[\u2010-\u2015\u2212]", "-", plain.replace("\u2019", "'"))
    return " ".join(re.sub("[\u200b\ufeff]", "", plain).split())


def without_unit(header: str) -> str:
    """`Yield (%)` and `Temp /°C` as `yield` and `temp`."""
    return _HEADER_UNIT.sub("", fold(header)).replace("_", " ")


def quantity(text: str) -> tuple[float, str] | None:
    """A number and its unit, which may be empty. A comma is a decimal comma."""
    found = _QUANTITY.fullmatch(fold(text))
    if not found:
        return None
    return float(found[1].replace(",", ".")), found[2] or ""


def number_text(value: float) -> str:
    return f"{value:.10g}"


def as_cell(text: str) -> str:
    """Text that a spreadsheet will show and not run. The readers drop the apostrophe again."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not quantity(text)
    return f"'{text}" if formula else text


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and as_cell(text[1:]) == text else text

"""The options that say what is optimised and what is limited, for `init` and `replay`."""

from argparse import Namespace
from typing import Any

from screenvoi.errors import InputError
from screenvoi.reading.headers import Header
from screenvoi.reading.text import quantity
from screenvoi.reading.yields import excess


def objective_options(arguments: Namespace) -> dict[str, Any]:
    """As [screen] would have them."""
    found = {name: getattr(arguments, name) for name in ("goal", "across", "summary")}
    if arguments.range:
        try:
            low, high = map(float, arguments.range.split(","))
        except ValueError:
            raise InputError(
                f"--range is '{arguments.range}'. Give its two ends, as in --range 0,inf."
            ) from None
        found["range"] = [low, high]
    return {name: value for name, value in found.items() if value}


def limit_options(arguments: Namespace) -> list[dict[str, Any]]:
    """As each [[requirement]] would have them."""
    found: dict[str, dict[str, Any]] = {}
    for side in ("at_least", "at_most"):
        for entry in getattr(arguments, side) or []:
            name, _, text = entry.rpartition("=")
            number, unit = quantity(text), Header(name).unit or "%"
            limit = number[0] if number and number[1] in ("", unit) else text
            if not name or (limit == text and excess(text) is None):
                raise InputError(
                    f"--{side.replace('_', '-')} is '{entry}'. Give it as COLUMN=NUMBER, in the "
                    "column's own unit."
                )
            found.setdefault(name, {"response": name})[side] = limit
    return list(found.values())

"""A draft as the text of a study file."""

import json
import math
import os
import textwrap
from pathlib import Path

from screenvoi.reading.headers import Header
from screenvoi.reading.text import number_text
from screenvoi.studies.draft import Draft
from screenvoi.studies.worksheet import plate_shape

AMOUNTS = {
    "value_per_point": "what a {} is worth at the plant",
    "cost_per_reaction": "each further reaction, analysis included",
    "cost_per_round": "setting up a round, and the delay",
}
VALUE_FROM = {
    "amount_kg": "how much product is to be made",
    "materials_cost_per_kg": "of product, at the best yield so far; or give product_value_per_kg",
}


def study_text(drafted: Draft, economics: dict[str, object], folder: Path) -> str:
    """To be saved in `folder`. An amount that `economics` lacks is left for the user to write."""
    screen = {"file": ""} | drafted.source.model_dump(exclude_defaults=True)  # `file` first
    for name in screen.keys() & {"file", "layout"}:
        screen[name] = Path(os.path.relpath(screen[name], folder)).as_posix()
    lines = [f"# {line}" for remark in drafted.remarks for line in textwrap.wrap(remark, 96)]
    lines.append(f"title = {_toml(Path(drafted.source.file).stem.replace('_', ' '))}")
    if drafted.doubts:
        lines += [
            "\n# What follows is a guess. Correct it where it is wrong, then delete this list.",
            f"unanswered = {_toml([doubt.question for doubt in drafted.doubts])}",
        ]
    lines += [
        "\n[screen]  # for a further round, make `file` a list and add its results file",
        *(f"{name} = {_toml(value)}" for name, value in screen.items()),
        f"response = {_toml(drafted.response)}",
        *(f"{name} = {_toml(value)}" for name, value in drafted.objective.items()),
        *_limits(drafted),
        *_section("factors", "add every level worth considering, screened or not", drafted.factors),
        *_section("constants", "to vary one, move it to [factors]", drafted.constants),
        *_section("units", "of the numbers above", drafted.units),
        "\n[economics]",
    ]
    response = drafted.as_response
    for name, note in AMOUNTS.items():
        given, note = name in economics, note.format(response.what_is_priced)
        lines.append(
            f"{name} = {_toml(economics[name])}  # {note}" if given else f"# {name} = {note}"
        )
    if "value_per_point" not in economics and response.is_yield:
        lines.append(
            "# Without that, the memo says what a point must be worth. Or work it out from:"
        )
        for name, note in VALUE_FROM.items():
            lines.append(
                f"{name} = {_toml(economics[name])}  # {note}"
                if name in economics
                else f"# {name} = {note}"
            )
    if "currency" in economics:
        lines.append(f"currency = {_toml(economics['currency'])}  # only for display")
    lines += ["\n[round]", "widen = true  # also price levels that are not listed above"]
    if drafted.wells:
        heated = [name for name in drafted.constants if Header(name).is_temperature]
        lines += [
            f"wells = {drafted.wells}",
            "most_plates = 1",
            f"shared = {_toml(heated)}  # the same in every well",
            f"most_reagents = {plate_shape(drafted.wells)[1]}  # different ones, of each factor",
            "reference_wells = 0  # that repeat the best so far",
        ]
    lines += _section(
        "columns", "for the memo only: what each column was taken for", drafted.columns
    )
    return "\n".join(lines) + "\n"


def _limits(drafted: Draft) -> list[str]:
    lines = []
    for each in drafted.requirements:
        lines += ["\n[[requirement]]", *(f"{name} = {_toml(x)}" for name, x in each.items())]
    for name in drafted.could_be_limited:
        side = "at_least" if Header(name).excess else "at_most"
        lines += ["\n# [[requirement]]", f"# response = {_toml(name)}", f"# {side} = the limit"]
    return lines


def _section(name: str, note: str, entries: dict) -> list[str]:
    lines = [f"{_toml(key)} = {_toml(value)}" for key, value in entries.items()]
    return [f"\n[{name}]  # {note}", *lines] if lines else []


def _toml(value: object) -> str:
    if isinstance(value, dict):
        keys = [key if key.isascii() and key.isidentifier() else _toml(key) for key in value]
        pairs = (f"{key} = {_toml(item)}" for key, item in zip(keys, value.values(), strict=True))
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        items = [_toml(item) for item in value]
        if len(inline := ", ".join(items)) <= 76:
            return f"[{inline}]"
        return "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    if isinstance(value, float):
        return number_text(value) if math.isfinite(value) else str(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

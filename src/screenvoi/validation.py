"""Check settings against their schema, and say plainly what is wrong."""

import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from screenvoi.errors import InputError, unknown


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )


def read_toml[S: Section](section: type[S], text: str, path: Path) -> S:
    return validated(section, parsed_toml(text, path), str(path))


def parsed_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in quotes, and write numbers with a "
            "decimal point and no currency sign or thousands separator."
        ) from None


def validated[S: Section](section: type[S], values: Any, where: str) -> S:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(f"In {where}, {_explain(section, first)}") from None


def changed[S: Section](settings: S, **changes: Any) -> S:
    given = settings.model_dump(exclude_unset=True) | changes
    return validated(type(settings), given, "the options given")


def _explain(section: type[Section], error: ErrorDetails) -> str:
    keys = [key for key in error["loc"] if isinstance(key, str) and "[" not in key]
    keys = [key for key in keys if key not in ("float", "int", "str", "bool")]
    name = ".".join(keys) or "the settings"
    if error["type"] == "extra_forbidden":
        return f"`{name}` is not a setting. {unknown(keys[-1], _keys_under(section, keys[:-1]))}"
    if error["type"] == "missing":
        return f"`{name}` is missing. Add it."
    rule = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if error["type"] == "value_error":
        return f"{name}: {rule}."
    return f"`{name}` is {error['input']!r}, but {rule[0].lower()}{rule[1:]}. Change it."


def _keys_under(section: type[Section], keys: list[str]) -> list[str]:
    for key in keys:
        if key in section.model_fields:
            section = _section_in(section.model_fields[key].annotation) or section
    return [field.alias or name for name, field in section.model_fields.items()]


def _section_in(annotation: Any) -> type[Section] | None:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)

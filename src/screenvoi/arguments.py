"""Refuse a Python call's argument of the wrong type with a message, before it does any work."""

import functools
import inspect
import numbers
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

from screenvoi.errors import InputError

# What else will do for a declared type.
_AS_GOOD: dict[Any, type] = {
    int: numbers.Integral,
    float: numbers.Real,
    Path: os.PathLike,
    bool: object,
}
_MADE_BY = {
    "Study": "a study, from sv.study or sv.load_study",
    "Fit": "a fit, from sv.fit or sv.load_fit",
    "Analysis": "a decision, from sv.decide",
    "Check": "the result of sv.check",
    "Precedent": "the result of sv.precedent",
    "Model": "a fit's model",
    "DataFrame": "a DataFrame",
    "Mapping": "a dictionary",
    "Sequence": "a list",
    "Path": "a path",
    "str": "text",
    "int": "a whole number",
    "float": "a number",
}


def checked[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*positional: P.args, **named: P.kwargs) -> R:
        try:
            given = signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise InputError(
                f"{function.__name__}: {error}. It takes {', '.join(signature.parameters)}."
            ) from None
        hints = get_type_hints(function)
        for name, value in given.items():
            kind = signature.parameters[name].kind
            if kind != inspect.Parameter.VAR_KEYWORD:
                for each in value if kind == inspect.Parameter.VAR_POSITIONAL else [value]:
                    _check(function.__name__, name, each, hints[name])
        return function(*positional, **named)

    return call


def _options(hint: Any) -> list[Any]:
    if isinstance(hint, TypeAliasType):
        return _options(hint.__value__)
    if get_origin(hint) is UnionType or type(None) in get_args(hint):
        return [option for part in get_args(hint) for option in _options(part)]
    return [hint]


def _check(function: str, name: str, value: Any, hint: Any) -> None:
    classes = [get_origin(option) or option for option in _options(hint)]
    if (
        get_origin(hint) is Sequence
        and get_args(hint) != (str,)
        and isinstance(value, list | tuple)
    ):
        for item in value:
            _check(function, f"{name}[…]", item, get_args(hint)[0])
    if Any in classes or not all(isinstance(each, type) for each in classes):
        return
    for of_class in classes:
        if of_class is Sequence:  # an array or a column will do, but text is no list of names
            if hasattr(value, "__len__") and not isinstance(value, str):
                return
        elif isinstance(value, _AS_GOOD.get(of_class, of_class)):
            return
    wanted = [_MADE_BY.get(x.__name__, x.__name__) for x in classes if x is not type(None)]
    found = (
        repr(value)
        if isinstance(value, str | numbers.Number | None)
        else f"a {type(value).__name__}"
    )
    raise InputError(f"{function}: `{name}` is {found}. Give {', or '.join(wanted)}.")

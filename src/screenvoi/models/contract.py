"""What a Stan program must take and give. Every fault is reported at once, before it compiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from screenvoi.engine.cmdstan import densities_at_start
from screenvoi.engine.program import Variable
from screenvoi.errors import InputError, nearest, unknown
from screenvoi.models.parameters import OUTPUTS, label_kinds
from screenvoi.models.stan_data import StanData
from screenvoi.reading.yields import EXACT
from screenvoi.studies.response import BEST

FOR_EACH_SURFACE = ("y_new", "mu_new")


def check_contract(data: StanData) -> None:
    if faults := [*_outputs(data), *_inputs(data), *_own_data(data), *_header(data)]:
        listed = "".join(f"\n- {fault}" for fault in faults)
        raise InputError(
            f"{data.model.program.path} cannot be run (see docs/own-models.md):{listed}"
        )


def check_that_it_reads_the_screen(data: StanData) -> None:
    """A loop over the wrong count leaves results out, and still compiles and samples well."""
    program = data.model.program
    exact = np.flatnonzero(data.censored[1][data.order] == EXACT)
    if program.is_shipped() or not len(exact):
        return
    inputs, altered = data.for_sampling(), []
    for row in exact[[0, -1]]:
        y = inputs["y"].copy()
        y[row] = 0.1 * BEST if y[row] > BEST / 2 else 0.9 * BEST
        altered.append(inputs | {"y": y})
    own, *others = densities_at_start(program, [inputs, *altered])
    for row, other in zip(exact[[0, -1]], others, strict=True):
        if other == own:
            raise InputError(
                f"The likelihood of {program.path} ignores y[{row + 1}]. It must cover every "
                "fitted run, from 1 to N. (M counts the new runs, and is 0 while sampling.)"
            )


def _outputs(data: StanData) -> Iterator[str]:
    program = data.model.program
    if not program.declared.parameters:
        yield "It declares no parameters, so there is nothing to fit."
    for name, form in OUTPUTS.items():
        dimensions = 1
        if name in FOR_EACH_SURFACE and program.takes("S"):
            dimensions, form = 2, f"array[S] {form}"
        found = program.declared.generated.get(name)
        if found.dimensions != dimensions if found else name == "y_new":
            state = "misshapen" if found else "missing"
            yield f"The generated quantity `{name}` is {state}. Declare it as `{form} {name};`."


def _inputs(data: StanData) -> Iterator[str]:
    program, offered = data.model.program, data.own_data | data.on_offer(data.nothing_new)
    if not program.takes("y"):
        yield "It never sees the results. Declare `vector[N] y;` as data."
    if not any(map(program.takes, ("level_new", "x_new", "lattice"))):
        yield "It never sees the new runs' conditions. Declare `level_new` or `x_new` as data."
    for name, declared in program.declared.data.items():
        if name in offered:
            yield from _mismatch(name, declared, offered[name])
        elif name.startswith("prior_"):
            prior = name.removeprefix("prior_")
            yield f"It takes `{name}`. Give `{prior}` among the priors in its //| header."
        elif name in data.model.extra_data:
            yield f"It takes `{name}` from a results file's column, and this command reads none."
        else:
            guess = nearest(name, [*offered, "x_new"])
            instead = f"Did you mean `{guess}`? Otherwise give" if guess else "Give"
            yield f"It takes the data `{name}`. {instead} it under [model.data] in the study file."


def _mismatch(name: str, declared: Variable, value: Any) -> Iterator[str]:
    if declared.kind == "tuple" or (isinstance(value, list) and not value):
        return
    try:
        array = np.asarray(value, float)
    except TypeError, ValueError:
        yield f"`{name}` must be a number, or lists of numbers that are equally long."
        return
    if array.ndim != declared.dimensions:
        shape = " by ".join(map(str, array.shape)) or "a single number"
        yield f"`{name}` is declared with {declared.dimensions} indices, but it is {shape}."
    elif declared.kind == "int" and np.asarray(value).dtype.kind == "f":
        yield f"`{name}` is declared as int, but it holds real numbers."


def _own_data(data: StanData) -> Iterator[str]:
    program, offered = data.model.program, data.on_offer(data.nothing_new)
    for name, value in data.own_data.items():
        if not program.takes(name):
            continue
        if name in offered:
            yield f"model.data.{name} has the name of data that screenvoi supplies. Rename it."
        elif isinstance(value, list) and len(value) == len(data.study.screen):
            yield (
                f"model.data.{name} has one value for each reaction, but reactions reach Stan in "
                "another order. Put the values in a column of the results file, and name it: "
                f'{name} = "that column\'s header". If they are not by reaction, give them as a '
                "prior in the //| header."
            )


def _header(data: StanData) -> Iterator[str]:
    header, declared = data.model.program.header, data.model.program.declared
    variables = declared.parameters | declared.transformed | declared.generated
    for name in [*header.labels, *header.hidden, *filter(None, [header.ceiling])]:
        if name not in variables:
            yield f"The header names `{name}`, which it lacks. {unknown(name, list(variables))}"
    known = label_kinds(data)
    for name, label in header.labels.items():
        kinds = [label] if isinstance(label, str) else label
        for kind in kinds:
            if kind not in known:
                yield f"The header labels `{name}` by '{kind}'. {unknown(kind, known)}"
        if name in variables and variables[name].dimensions != len(kinds):
            count = variables[name].dimensions
            yield f"`{name}` has {count} indices, and the header labels {len(kinds)}."

"""A model: a Stan program together with the priors, limits and interactions chosen for it."""

import hashlib
import json
import re
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.engine.program import DEFAULT_MODEL, Program, load_program
from screenvoi.errors import InputError, unknown
from screenvoi.reading.text import fold
from screenvoi.reading.units import TEMPERATURES
from screenvoi.studies.factors import Factor, factor_index
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.response import DetectionLimits
from screenvoi.studies.settings import ModelSettings
from screenvoi.studies.study import Study

COLDEST_KELVIN = 170  # about -100 °C; a screen with a lower number is not in kelvin
_NAMES_FAHRENHEIT = re.compile(r"fahrenheit|[ _(\[/]f[)\]]?$")


@dataclass(frozen=True)
class Model:
    program: Program
    limits: DetectionLimits
    interactions: str | list[list[str]]
    priors: dict[str, float | list[float]]
    extra_data: dict[str, Any]

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def fingerprint(self) -> str:
        """Changes with any edit to the program or its settings."""
        settings = [vars(self.limits), self.interactions, self.priors, self.extra_data]
        text = self.program.source_hash + json.dumps(settings, sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()

    def is_noisy(self, study: Study) -> bool:
        """Is a condition's true yield told apart from what one run of it gives?"""
        return "repeats" in self.program.header.uses and study.noisy

    def knowledge(self, study: Study) -> Knowledge:
        return study.modelling.knowledge if "knowledge" in self.program.header.uses else Knowledge()

    def cast(self, study: Study) -> dict[str, list[str]]:
        """The numeric factors in each of the program's roles: as the study says, else by name.

        Temperatures that are not in °C are listed again, under `in_kelvin` or `in_fahrenheit`.
        """
        patterns, given = self.program.header.roles, study.modelling.model.roles
        numeric = [factor.name for factor in study.factors if factor.numeric]
        for role, names in given.items() if patterns else ():
            if role not in patterns:
                raise InputError(f"model.roles.{role} is no role. {unknown(role, list(patterns))}")
            if strays := [name for name in names if name not in numeric]:
                raise InputError(
                    f"model.roles.{role} names '{strays[0]}', which is not a numeric factor. "
                    + unknown(strays[0], numeric)
                )
        cast, free = {}, [name for name in numeric if not any(name in n for n in given.values())]
        for role, pattern in patterns.items():
            cast[role] = given.get(role, [name for name in free if re.search(pattern, fold(name))])
            free = [name for name in free if name not in cast[role]]
        played = [name for names in cast.values() for name in names]
        if patterns and not played:
            raise InputError(
                f"{self.name} needs a numeric factor in one of its roles ({', '.join(patterns)}), "
                f"and found none among the numeric factors ({', '.join(numeric) or 'none'}). Name "
                f'one under [model.roles], as in {next(iter(patterns))} = ["T"], or use '
                f"{DEFAULT_MODEL}."
            )
        if twice := [name for name in played if played.count(name) > 1]:
            raise InputError(f"model.roles names '{twice[0]}' twice. Give it one role.")
        if "temperature" in cast:
            heated = [factor for factor in study.factors if factor.name in cast["temperature"]]
            for role, unit in (("in_kelvin", "K"), ("in_fahrenheit", "°F")):
                cast[role] = [f.name for f in heated if _temperature_unit(f) == unit]
        return cast

    def pairs(self, study: Study) -> list[tuple[int, ...]]:
        """The factors, by position, that get an interaction scale."""
        if isinstance(self.interactions, list):
            named = [
                tuple(sorted({factor_index(study.factors, n, "model.interactions") for n in pair}))
                for pair in self.interactions
            ]
            if any(len(pair) != 2 for pair in named):
                raise InputError(
                    f"model.interactions is {self.interactions}. Each entry must name two "
                    'different factors, such as [["ligand", "solvent"]].'
                )
            return sorted(set(named))
        chosen = [
            index
            for index, factor in enumerate(study.factors)
            if len(factor.levels) > 1 and (self.interactions == "all" or not factor.numeric)
        ]
        return [] if self.interactions == "none" else list(combinations(chosen, 2))


def _temperature_unit(factor: Factor) -> str:
    if factor.unit in TEMPERATURES:
        return factor.unit
    if factor.unit:
        raise InputError(
            f"'{factor.name}' is taken for the temperature, but is in {factor.unit}. Correct its "
            "unit under [units], or name the temperature under [model.roles]."
        )
    lowest, highest = (pick(map(float, factor.declared)) for pick in (min, max))
    fahrenheit = _NAMES_FAHRENHEIT.search(fold(factor.name))
    if fahrenheit or lowest >= COLDEST_KELVIN:
        other = "°F" if fahrenheit else "K"
        raise InputError(
            f"'{factor.name}' runs from {lowest:g} to {highest:g}, which could be °C or {other}. "
            f'Say which in the study file: under [units], write "{factor.name}" = "°C" or '
            f'"{factor.name}" = "{other}".'
        )
    return "°C"


def configure(program: Program, settings: ModelSettings | None = None) -> Model:
    """The program's own defaults, changed by what the study says."""
    header, settings = program.header, settings or ModelSettings()
    for name, value in settings.priors.items():
        if name not in header.priors:
            raise InputError(
                f"model.priors.{name} is not a prior of {program.name}. "
                + unknown(name, list(header.priors))
            )
        if np.shape(value) != np.shape(header.priors[name]) or np.ravel(value)[-1] <= 0:
            raise InputError(
                f"model.priors.{name} is {value}. Give it in the form of its default for "
                f"{program.name}, {header.priors[name]}, with a positive spread."
            )
    limits = DetectionLimits(settings.below or header.below, settings.above or header.above)
    if limits.lowest >= limits.highest:
        raise InputError(f"model.below is {limits.below}, not under model.above, {limits.above}.")
    interactions = header.interactions if settings.interactions is None else settings.interactions
    priors = header.priors | settings.priors
    return Model(program, limits, interactions or "none", priors, settings.data)


def chosen_model(study: Study, name: Model | str | Path | None = None) -> Model:
    """The model asked for, else the study's, else the default."""
    if isinstance(name, Model):
        return name
    if name:
        program = load_program(name)
    else:
        program = load_program(study.modelling.model.name or DEFAULT_MODEL, study.sources.folder)
    model = configure(program, study.modelling.model)
    model.pairs(study), model.cast(study)  # refuse bad names before anything compiles
    return model


def compared_models(study: Study, names: list[str] | None = None) -> list[Model]:
    """Each with its own priors. Only the limits carry over, being facts about the assay."""
    listed, folder = (
        (study.modelling.model.compare, study.sources.folder) if names is None else (names, Path())
    )
    programs = [load_program(name, folder) for name in dict.fromkeys(listed)]
    assay = ModelSettings(
        below=study.modelling.model.below,
        above=study.modelling.model.above,
        data=study.modelling.model.data,
    )
    uncensored = ModelSettings(data=study.modelling.model.data)
    return [configure(p, assay if p.header.below else uncensored) for p in programs]

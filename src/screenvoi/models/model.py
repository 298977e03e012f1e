"""A model: a Stan program together with the priors, limits and interactions chosen for it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from screenvoi.engine.loading import load_program
from screenvoi.engine.program import DEFAULT_MODEL, Program
from screenvoi.errors import InputError, unknown
from screenvoi.progress import log
from screenvoi.reading.text import fold
from screenvoi.reading.units import TEMPERATURES
from screenvoi.studies.factors import Factor, factor_index
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.response import USUAL_LIMITS, DetectionLimits, Response
from screenvoi.studies.settings import ModelSettings
from screenvoi.studies.study import Study
from screenvoi.validation import changed

type Priors = Mapping[str, float | Sequence[float]]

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

    def for_response(self, response: Response) -> Model:
        """The same program and priors, under another response's detection limits."""
        return replace(self, limits=response.limits) if self.program.header.censored else self

    def is_noisy(self, study: Study) -> bool:
        """Is a condition's true yield told apart from what one run of it gives?"""
        return self.program.gives("mu_new") and study.noisy

    def knowledge(self, study: Study) -> Knowledge:
        """As much of what the group knew as the program takes."""
        known, takes = study.modelling.knowledge, self.program.takes
        return Knowledge(
            known.likeness if takes("level_pairs") else {},
            known.predictors if takes("predictor") else {},
        )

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
            return sorted(p for p in set(named) if all(len(study.factors[f].levels) > 1 for f in p))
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


def _checked(priors: Priors, program: Program) -> dict[str, float | list[float]]:
    plain = {name: np.asarray(value, object).tolist() for name, value in priors.items()}
    given, usual = changed(ModelSettings(), priors=plain).priors, program.header.priors
    for name, value in given.items():
        if name not in usual:
            raise InputError(
                f"model.priors.{name} is not a prior of {program.name}. "
                + unknown(name, list(usual))
            )
        if np.shape(value) != np.shape(usual[name]) or np.ravel(value)[-1] <= 0:
            raise InputError(
                f"model.priors.{name} is {value}. Give it in the form of its default for "
                f"{program.name}, {usual[name]}, with a positive spread."
            )
    return given


def configure(
    program: Program, settings: ModelSettings | None = None, usual: DetectionLimits = USUAL_LIMITS
) -> Model:
    """The program's own defaults, changed by what the study says."""
    header, settings = program.header, settings or ModelSettings()
    limits = DetectionLimits(settings.below or header.below, settings.above or header.above)
    if header.censored:
        limits = limits.or_else(usual)
    if limits.lowest >= limits.highest:
        raise InputError(f"model.below is {limits.below}, not under model.above, {limits.above}.")
    interactions = header.interactions if settings.interactions is None else settings.interactions
    if interactions not in (None, "none") and not program.takes("pair"):
        log.info("%s takes no pairs of factors, so model.interactions is not used", program.name)
        interactions = None
    priors = header.priors | _checked(settings.priors, program)
    return Model(program, limits, interactions or "none", priors, settings.data)


def chosen_model(
    study: Study, name: Model | str | Path | None = None, priors: Priors | None = None
) -> Model:
    """The model asked for, else the study's, else the default."""
    if isinstance(name, Model):
        return replace(name, priors=name.priors | _checked(priors or {}, name.program))
    if name:
        program = load_program(name)
    else:
        program = load_program(study.modelling.model.name or DEFAULT_MODEL, study.sources.folder)
    model = configure(program, study.modelling.model, study.response.limits)
    model.pairs(study), model.cast(study)  # refuse bad names before anything compiles
    return chosen_model(study, model, priors)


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
    return [
        configure(p, assay if p.header.censored else uncensored, study.response.limits)
        for p in programs
    ]

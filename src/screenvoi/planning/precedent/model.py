"""Fit stan/precedent.stan to a record."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from screenvoi.arrays import Codes, Floats, Indices
from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.cmdstan import generate
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.engine.loading import load_program
from screenvoi.engine.nuts import sample
from screenvoi.engine.program import PRECEDENT, Program
from screenvoi.engine.sampling import sample_checked
from screenvoi.errors import InputError
from screenvoi.planning.precedent.record import FAILURE, SUCCESS, Record
from screenvoi.studies.factors import Factor
from screenvoi.studies.study import Study

MOST_ENTRIES = 600_000  # of the design: they set the time of a gradient
MOST_EFFECTS = 5_000
ESTIMATED = ("c", "d", "share")
FORECAST_DRAWS = 800
ROUGH = {"chains": 2, "draws": 50}  # enough for a ranking, though not for an interval
# Sizes of a numeric factor's slope and bend, beside 1 for the effect of a named level.
SLOPE, BEND = 0.6, 0.25


@dataclass(frozen=True)
class Column:
    """For each condition, which of a group of effects applies, and how many times over."""

    effect: NDArray[np.integer]
    value: Floats

    def __mul__(self, other: Column) -> Column:
        cell = self.effect.astype(int) * (int(other.effect.max()) + 1) + other.effect
        return Column(cell, self.value * other.value)


@dataclass(frozen=True)
class Estimate:
    p_success: Floats  # by condition, from its factors alone
    p_given_record: Floats  # 1 or 0 where recorded
    draws: Arrays  # of `c`, `share` and, if failures are known, `d`
    diagnostics: Diagnostics


def estimate(record: Record) -> Estimate:
    program, data = inputs_of(record)
    chains, _, diagnostics = sample_checked(program, data, record.study.modelling.sampler)
    draws = {name: x.ravel() for name, x in chains.variables().items() if name in ESTIMATED}
    return Estimate(*_probabilities(record, program, data, chains), draws, diagnostics)


def rough_ranking(record: Record) -> Floats:
    """`p_given_record` from short chains, which are not checked."""
    program, data = inputs_of(record)
    chains = sample(program, data, record.study.with_sampler(**ROUGH).modelling.sampler)
    return _probabilities(record, program, data, chains)[1]


def inputs_of(record: Record) -> tuple[Program, dict[str, Any]]:
    program, order = load_program(PRECEDENT), np.argsort(record.outcome, kind="stable")
    candidates = np.flatnonzero(record.study.space.allowed[order]) + 1
    return program, {
        "n_conditions": len(order),
        "n_successes": record.count(SUCCESS),
        "n_failures": record.count(FAILURE),
        "n_candidates": len(candidates),
        "candidate": candidates,
        "forecast": 0,
        **_design(record.study, order),
        **{f"prior_{name}": prior for name, prior in program.header.priors.items()},
    }


def _probabilities(
    record: Record, program: Program, data: dict[str, Any], chains: Chains
) -> tuple[Floats, Floats]:
    step = math.ceil(math.prod(chains.values.shape[:2]) / FORECAST_DRAWS)
    thinned = chains.only(slice(None, None, step))
    found = generate(
        program, data | {"forecast": 1}, thinned, record.study.modelling.sampler.seed, "Ranking"
    )
    place = np.argsort(np.argsort(record.outcome, kind="stable"))
    means = {name: values.mean((0, 1), dtype=float) for name, values in found.items()}
    return means["p_success"][place], means["p_given_record"][place]


def _design(study: Study, order: Indices) -> dict[str, Any]:
    varied = zip(study.factors, study.conditions[order].T, strict=True)
    mains = [_main_columns(factor, codes) for factor, codes in varied if np.ptp(codes)]
    pairs = list(combinations(range(len(mains)), 2))
    _check_size(len(order) * (sum(map(len, mains)) + len(pairs)), MOST_ENTRIES, "entries")
    terms = [*mains, *([mains[a][0] * mains[b][0]] for a, b in pairs)]
    term, effects, values = list[int](), [], []
    for number, columns in enumerate(terms, 1):
        for column in columns:
            used, effect = np.unique(column.effect, return_inverse=True)
            effects.append(effect + len(term) + 1)
            values.append(column.value)
            term += [number] * len(used)
    _check_size(len(term), MOST_EFFECTS, "effects")
    return {
        "n_factors": len(mains),
        "n_pairs": len(pairs),
        "pair": np.array(pairs, int).reshape(-1, 2).T + 1,
        "n_effects": len(term),
        "term": term,
        "n_entries": len(order) * len(values),
        "entry": np.column_stack(values).ravel(),
        "entry_effect": np.column_stack(effects).ravel(),
        "row_start": np.arange(len(order) + 1) * len(values) + 1,
    }


def _main_columns(factor: Factor, codes: Codes) -> list[Column]:
    """An effect for each name; for a number, a slope and a bend. Only the first interacts."""
    if not factor.numeric:
        return [Column(codes, np.ones(len(codes)))]
    setting, one = _standard(np.array(factor.levels, float)[codes]), np.zeros_like(codes)
    if len(np.unique(codes)) == 2:
        return [Column(one, SLOPE * setting)]
    return [Column(one, SLOPE * setting), Column(one, BEND * _standard(setting**2))]


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _check_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise InputError(
            f"The factors and their pairs give the precedent model {size:,} {what}; the limit is "
            f"{most:,}. Drop factors or levels under [factors]."
        )

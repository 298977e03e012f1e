"""How alike a model expects the levels of each factor to be, before any data."""

from dataclasses import replace

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats, Indices
from screenvoi.engine.settings import SamplerSettings
from screenvoi.models.forecast import Request
from screenvoi.models.model import Model
from screenvoi.models.prior import from_prior
from screenvoi.studies.factors import Factor
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.screen import NO_SCREEN
from screenvoi.studies.space import Space
from screenvoi.studies.study import Study

MOST_PROBES = 32  # levels of one factor that are drawn; the others follow from them
DRAWS = (100, 1200)
WORK = 2e8  # draws times the size of Stan's tables of levels and points


def prior_likeness(study: Study, model: Model) -> list[Floats]:
    """For each factor, the prior rank correlation of two conditions that differ in it alone."""
    factors = tuple(replace(factor, off_grid=()) for factor in study.factors)
    probes = [_probes(factor) for factor in factors]
    units = np.eye(len(factors), dtype=np.int16)
    points = np.vstack([np.outer(*pair) for pair in zip(probes, units, strict=True)])
    probing = replace(study, space=Space.all_allowed(factors, points), screen=NO_SCREEN)
    probing = probing.with_modelling(knowledge=Knowledge(study.modelling.knowledge.likeness))

    size = len(factors) * len(points) ** 2 + sum(len(f.levels) ** 2 for f in factors)
    count, seed = int(np.clip(WORK / size, *DRAWS)), study.modelling.sampler.seed
    settings = SamplerSettings(chains=2, draws=count // 2, seed=seed)
    request = Request(np.arange(len(points)), 1, posterior_draws=count)
    yields = from_prior(probing, model, settings, request)[1].yields
    lines = np.split(
        pd.DataFrame(yields).rank().to_numpy(),
        np.cumsum([len(levels) for levels in probes])[:-1],
        1,
    )
    related = [factor.name in model.knowledge(study).likeness for factor in factors]
    return list(map(_correlation, factors, probes, lines, related, strict=True))


def _order(factor: Factor) -> Indices:
    return np.argsort(factor.levels) if factor.numeric else np.arange(len(factor.levels))


def _probes(factor: Factor) -> Indices:
    count = len(factor.levels)
    spaced = np.linspace(0, count - 1, min(count, MOST_PROBES)).round().astype(np.intp)
    return _order(factor)[spaced]


def _correlation(factor: Factor, probes: Indices, ranks: Floats, related: bool) -> Floats:
    if len(probes) == 1 or not ranks.std(0).all():
        return np.eye(len(factor.levels))
    found = np.asarray(np.corrcoef(ranks.T))
    if factor.numeric or (related and len(probes) == len(factor.levels)):
        places = np.argsort(_order(factor))
        between = np.array(
            [np.interp(places, places[probes], unit) for unit in np.eye(len(probes))]
        )
        return between.T @ found @ between
    # Names are interchangeable, so pooling their pairs removes most of the Monte Carlo noise.
    alike = max(0, found[np.triu_indices(len(probes), 1)].mean())
    return alike + (1 - alike) * np.eye(len(factor.levels))

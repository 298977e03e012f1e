"""What drives the yield, read off the forecast of the whole grid in points of yield."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from screenvoi.arrays import Codes, Floats, Indices, distinct
from screenvoi.models.fit import Fit
from screenvoi.studies.candidates import on_grid

MOST_DRAWS = 500
MOST_CONDITIONS = 20_000  # a random sample of a larger grid gives the same averages
DEAD = 0.25  # a level is dead under this share of the mean yield of its factor's best
MOST_CELLS = 600  # of a pair of factors


@dataclass(frozen=True)
class Effects:
    levels: pd.DataFrame  # factor, level, runs, mean, q05, q95
    pairs: pd.DataFrame  # the same for two levels together, beyond their own effects

    def __repr__(self) -> str:
        shown = (self.levels.round(1), self.pairs.head(8).round(1))
        return "\n\n".join(frame.to_string(index=False, max_rows=60) for frame in shown)


def effects(fit: Fit) -> Effects:
    """Each level's average yield less the overall average, and what pairs of levels add."""
    study, (codes, table) = fit.study, _table(fit)
    in_units = study.response.direction * study.response.units_per_hundredth
    screened = study.conditions[study.screen.condition]
    levels = []
    for column, factor in enumerate(study.factors):
        cells, _, means = _averages(table, codes[:, [column]])
        means = means - table.mean(0)
        if len(cells) > 1:
            runs = np.bincount(screened[:, column], minlength=len(factor.levels))[cells[:, 0]]
            labels = {"factor": factor.name, "level": [factor.labels[c] for c in cells[:, 0]]}
            levels.append(pd.DataFrame(labels | {"runs": runs} | _spread(in_units * means)))
    (codes, rest), pairs = _beyond_own_effects(codes, table), []
    for f, g in combinations(range(len(study.factors)), 2):
        first, second = study.factors[f], study.factors[g]
        sizes = len(np.unique(codes[:, f])), len(np.unique(codes[:, g]))
        if min(sizes) > 1 and sizes[0] * sizes[1] <= MOST_CELLS:
            cells, _, means = _averages(rest, codes[:, [f, g]])
            named = {
                "factor": first.name,
                "level": [first.labels[code] for code in cells[:, 0]],
                "other_factor": second.name,
                "other_level": [second.labels[code] for code in cells[:, 1]],
                "runs": (screened[:, None, [f, g]] == cells).all(2).sum(0),
                "clarity": np.abs(means.mean(1)) / (means.std(1) + 1e-3),
            }
            pairs.append(pd.DataFrame(named | _spread(in_units * means)))
    empty = pd.DataFrame(columns=["factor", "level", "runs", "clarity", "mean", "q05", "q95"])
    return Effects(
        pd.concat(levels or [empty], ignore_index=True),
        pd.concat(pairs or [empty]).sort_values("clarity", ascending=False, ignore_index=True),
    )


def _beyond_own_effects(codes: Codes, table: Floats) -> tuple[Codes, Floats]:
    """Among levels that give product. A dead one is at zero whatever it is paired with, which
    would pass for an interaction with every good or bad partner."""
    alive = np.ones(len(codes), bool)
    for column in range(codes.shape[1]):
        _, place, means = _averages(table, codes[:, [column]])
        alive &= (means.mean(1) >= DEAD * means.mean(1).max())[place]
    if alive.any():
        codes, table = codes[alive], table[alive]
    rest = table - table.mean(0)
    averages = [_averages(rest, codes[:, [column]]) for column in range(codes.shape[1])]
    return codes, rest - sum(means[place] for _, place, means in averages)


def _table(fit: Fit) -> tuple[Codes, Floats]:
    """Conditions on the declared grid, and their yields by (condition, draw)."""
    study, survey = fit.study, fit.survey
    columns = np.sort(np.random.default_rng(0).permutation(len(study.untried))[:MOST_CONDITIONS])
    step = -(-len(survey.yields) // MOST_DRAWS)
    yields = survey.at_plant[::step][:, columns]
    codes = study.conditions[study.untried[columns]]
    if len(columns) == len(study.untried):
        kept = on_grid(study.factors, study.conditions[study.tried])
        if survey.truth is None:
            known = study.condition_means(survey.per_draw("y_filled")[::step])
        else:
            known = survey.truth[::step][:, survey.columns(study.tried)]
        yields = np.hstack([yields, known[:, kept].astype(np.float32)])
        codes = np.vstack([codes, study.conditions[study.tried[kept]]])
    return codes, np.ascontiguousarray(fit.model.limits.read(yields).T)


def _averages(table: Floats, keys: Codes) -> tuple[Codes, Indices, Floats]:
    first, place = distinct(keys)
    share = (1 / np.bincount(place))[place].astype(np.float32)
    return keys[first], place, csr_array((share, (place, np.arange(len(place))))) @ table


def _spread(draws: Floats) -> dict[str, Floats]:
    low, high = np.quantile(draws, [0.05, 0.95], axis=1)
    return {"mean": draws.mean(1, dtype=float), "q05": low.astype(float), "q95": high.astype(float)}

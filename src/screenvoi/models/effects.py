"""What drives the yield, read off the forecast of the whole grid in points of yield."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import scipy

from screenvoi.arguments import checked
from screenvoi.arrays import Codes, Floats, Indices, distinct
from screenvoi.errors import InputError
from screenvoi.models.fit import Fit
from screenvoi.studies.candidates import on_grid
from screenvoi.studies.factors import factor_index, level_code
from screenvoi.studies.study import Study

MOST_DRAWS = 500
MOST_CONDITIONS = 20_000  # a random sample of a larger grid gives the same averages
DEAD = 0.25  # a level is dead under this share of the mean yield of its factor's best
MOST_CELLS = 600  # of a pair of factors


@dataclass(frozen=True)
class Effects:
    levels: pd.DataFrame  # factor, level, runs, mean, q05, q95
    pairs: pd.DataFrame  # the same for two levels together, beyond their own effects

    @property
    def _shown(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return self.levels.round(1), self.pairs.head(8).round(1)

    def __repr__(self) -> str:
        return "\n\n".join(frame.to_string(index=False, max_rows=60) for frame in self._shown)

    def _repr_html_(self) -> str:
        return "".join(frame.to_html(index=False, max_rows=60) for frame in self._shown)


@checked
def effects(fit: Fit) -> Effects:
    """Each level's average yield less the overall average, and what pairs of levels add."""
    study, (codes, table) = fit.study.listed, _table(fit)
    in_units, screened = _in_units(study), study.conditions[study.screen.condition]
    levels = []
    for column, present, draws in _level_effects(study, codes, table):
        factor = study.factors[column]
        runs = np.bincount(screened[:, column], minlength=len(factor.levels))[present]
        labels = {"factor": factor.name, "level": [factor.labels[code] for code in present]}
        levels.append(pd.DataFrame(labels | {"runs": runs} | _spread(draws)))
    (codes, rest), pairs = _beyond_own_effects(codes, table), []
    for f, g in combinations(range(len(study.factors)), 2):
        first, second = study.factors[f], study.factors[g]
        sizes = len(np.unique(codes[:, f])), len(np.unique(codes[:, g]))
        # Close settings would repeat one finding many times. The window's map shows these pairs.
        if (
            not (first.continuous or second.continuous)
            and min(sizes) > 1
            and sizes[0] * sizes[1] <= MOST_CELLS
        ):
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


@checked
def effect_draws(fit: Fit) -> pd.DataFrame:
    """Draws of each level's average yield less the overall average, in points.

    One row for each draw and level. They come from the forecast, so every model has them.
    """
    parts = [pd.DataFrame({"draw": [], "factor": [], "level": [], "effect": []})]
    for column, present, draws in _level_effects(fit.study.listed, *_table(fit)):
        factor, (place, draw) = fit.study.factors[column], np.indices(draws.shape).reshape(2, -1)
        levels = np.array(factor.labels)[present[place]]
        tidy = {"draw": draw, "factor": factor.name, "level": levels, "effect": draws.ravel()}
        parts.append(pd.DataFrame(tidy).astype({"effect": float}))
    return pd.concat(parts[1:] or parts, ignore_index=True)


@checked
def contrasts(fit: Fit, factor: str, versus: str | float | None = None) -> pd.DataFrame:
    """Draws of each level's average yield less that of `versus`, by default the best on average.

    The share of a level's draws with `difference` above zero is the chance that it is the better.
    """
    chosen = fit.study.listed.factors[factor_index(fit.study.listed.factors, factor, "`factor`")]
    draws = effect_draws(fit)
    wide = draws[draws.factor == factor].pivot(index="draw", columns="level", values="effect")
    if wide.empty:
        raise InputError(f"'{factor}' has one level, so there is nothing to contrast.")
    if versus is None:
        name = (fit.study.response.direction * wide.mean()).idxmax()
    elif (name := chosen.labels[level_code(chosen, versus, "`versus`")]) not in wide:
        raise InputError(f"No condition of the study has {factor} {name}. Choose another level.")
    differences = wide.drop(columns=name).sub(wide[name], axis=0).stack().rename("difference")
    found = differences.reset_index().assign(factor=factor, versus=name)
    return found[["draw", "factor", "level", "versus", "difference"]]


def pair_means(fit: Fit, first: str, second: str) -> pd.DataFrame:
    """The average yield of every two levels of these factors, with its 90% interval."""
    study, (codes, table) = fit.study.listed, _table(fit)
    columns = [factor_index(study.factors, name, "`of`") for name in (first, second)]
    cells, _, means = _averages(table, codes[:, columns])
    labels = [np.array(study.factors[c].labels)[x] for c, x in zip(columns, cells.T, strict=True)]
    named = {"level": labels[0], "other_level": labels[1]}
    return pd.DataFrame(named | _spread(study.response.natural(means)))


def _in_units(study: Study) -> float:
    return study.response.direction * study.response.units_per_hundredth


def _level_effects(
    study: Study, codes: Codes, table: Floats
) -> Iterator[tuple[int, Codes, Floats]]:
    """For each factor that varies: its place, its levels, and their effects by level and draw."""
    for column in range(len(study.factors)):
        cells, _, means = _averages(table, codes[:, [column]])
        if len(cells) > 1:
            yield column, cells[:, 0], _in_units(study) * (means - table.mean(0))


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
    study, survey = fit.study.listed, fit.survey
    columns = np.sort(np.random.default_rng(0).permutation(len(study.untried))[:MOST_CONDITIONS])
    step = -(-len(survey.yields) // MOST_DRAWS)
    yields = survey.own[::step][:, columns]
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
    averaging = scipy.sparse.csr_array((share, (place, np.arange(len(place)))))
    return keys[first], place, averaging @ table


def _spread(draws: Floats) -> dict[str, Floats]:
    low, high = np.quantile(draws, [0.05, 0.95], axis=1)
    return {"mean": draws.mean(1, dtype=float), "q05": low.astype(float), "q95": high.astype(float)}

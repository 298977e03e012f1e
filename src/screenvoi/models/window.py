"""The operating window: how far numeric settings can move while every limit still holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats
from screenvoi.errors import SamplerError
from screenvoi.models.fit import Fit
from screenvoi.models.forecast import Forecast, Request
from screenvoi.models.off_grid import with_conditions
from screenvoi.studies.candidates import excluded
from screenvoi.studies.continuous import dialled
from screenvoi.studies.study import Study

SURE = 0.9
NEAR_THE_BEST = 0.9  # of the centre's forecast, where the study sets the objective no limit
SAFE_CENTRE = 0.97
CURVE_SETTINGS, MAP_SETTINGS = 26, 22
SHARES = (1, 0.7, 0.5, 0.4, 0.3, 0.2, 0.12, 0.06)  # of the centre's margin, for one factor to use
MOST_CORNERS = 32
DRAWS, POSTERIOR_DRAWS = 800, 160


@dataclass(frozen=True)
class Window:
    """Responses are on the standard scale. Each table has `mean`, `q05`, `q95` and `p_holds`."""

    centre: int  # the condition whose settings are moved
    floor: float | None  # asked of the objective, if the study sets it no limit
    p_centre: float
    curves: pd.DataFrame  # by `factor` and `setting`, with the others at the centre
    mapped: list[str]  # the two factors that matter most, or none
    surface: pd.DataFrame  # by their settings, `x` and `y`
    ranges: dict[str, tuple[float, float]]  # empty if no window is sure enough
    runs: pd.DataFrame  # the settings of the reactions that have the centre's other levels


def operating_window(fits: Sequence[Fit], centre: int) -> Window | None:
    """The first fit is of the objective. None where no numeric setting was varied."""
    study = fits[0].study
    columns = [
        n
        for n, f in enumerate(study.factors)
        if f.numeric and len(f.declared) > 1 and f.name != study.plant.across
    ]
    if not columns:
        return None
    probe = _Probe(fits, centre, columns)
    try:
        if not any(each.name == study.response.name for each in study.requirements):
            zero, best = study.response.no_process, probe.at(probe.middle[None])["mean"].iloc[0]
            probe = replace(probe, floor=float(zero + NEAR_THE_BEST * (best - zero)))
        return _window(replace(probe, centre=_safe_centre(probe)))
    except SamplerError:  # a program with a parameter for each level has none in between
        return None


@dataclass(frozen=True)
class _Probe:
    """Forecasts at any settings of the numeric factors, with the rest as at the centre."""

    fits: Sequence[Fit]
    centre: int
    columns: list[int]
    floor: float | None = None

    @property
    def study(self) -> Study:
        return self.fits[0].study

    @property
    def middle(self) -> Floats:
        return self.settings(np.array([self.centre]))[0]

    def settings(self, conditions: np.ndarray) -> Floats:
        study = self.study
        values = [
            np.array(study.factors[n].levels, float)[study.conditions[conditions, n]]
            for n in self.columns
        ]
        return np.column_stack(values)

    def alike(self, conditions: np.ndarray) -> np.ndarray:
        """Those that differ from the centre only in these settings, or in their substrate."""
        study = self.study
        free = [
            f.name == study.plant.across or n in self.columns for n, f in enumerate(study.factors)
        ]
        same = (study.conditions[conditions] == study.conditions[self.centre]) | free
        return conditions[same.all(1)]

    def margins(self, forecasts: Sequence[Forecast]) -> list[Floats]:
        """For each limit, by draw and condition: how far inside it the response lies."""
        values = {
            fit.study.response.name: fit.model.limits.read(forecast.at_plant)
            for fit, forecast in zip(self.fits, forecasts, strict=True)
        }
        limits = [(values[each.name], *each.bounds) for each in self.study.requirements]
        if self.floor is not None:
            limits.append((values[self.study.response.name], self.floor, np.inf))
        return [np.minimum(draws - low, high - draws) for draws, low, high in limits]

    def chance(self, forecasts: Sequence[Forecast]) -> Floats:
        """That every limit holds. The responses are independent."""
        chances = [(margin >= 0).mean(0) for margin in self.margins(forecasts)]
        return np.prod(chances, axis=0) if chances else np.ones(len(forecasts[0].conditions))

    def at(self, points: Floats) -> pd.DataFrame:
        factors = list(self.study.factors)
        codes = np.tile(self.study.conditions[self.centre], (len(points), 1))
        for column, values in zip(self.columns, points.T.tolist(), strict=True):
            factors[column] = factors[column].including(values)
            codes[:, column] = [*map(factors[column].code, values)]
        forecasts = []
        for fit in self.fits:
            data, conditions = with_conditions(fit.posterior.data, tuple(factors), codes)
            request = Request(conditions, DRAWS, POSTERIOR_DRAWS)
            forecasts.append(replace(fit.posterior, data=data).draw(request, stream=9))
        draws = self.fits[0].model.limits.read(forecasts[0].at_plant)
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        on_each = self.study.plant.on_every_substrate(tuple(factors), codes)
        barred = excluded(on_each.reshape(-1, len(factors)), factors, self.study.space.rules)
        holds = self.chance(forecasts) * ~barred.reshape(len(points), -1).any(1)
        columns = {"mean": draws.mean(0), "q05": low, "q95": high, "p_holds": holds}
        for number, margin in enumerate(self.margins(forecasts)):
            columns[f"margin {number}"] = np.quantile(margin, 1 - SURE, axis=0)
        return pd.DataFrame(columns)


def _safe_centre(probe: _Probe) -> int:
    """The best setting often lies right at a limit, and a window has to start inside them all."""
    pool = probe.alike(probe.study.space.candidates)
    for fit in probe.fits:
        pool = np.intersect1d(pool, fit.survey.conditions)
    if not probe.study.is_continuous or not len(pool):
        return probe.centre
    forecasts = [fit.survey.only(fit.survey.columns(pool)) for fit in probe.fits]
    chance = probe.chance(forecasts)
    if chance.max() < SURE or (chance[pool == probe.centre] >= SAFE_CENTRE).any():
        return probe.centre
    safest = chance >= min(float(chance.max()), SAFE_CENTRE)
    return int(pool[np.where(safest, forecasts[0].at_plant.mean(0), -np.inf).argmax()])


def _window(probe: _Probe) -> Window:
    study, middle = probe.study, probe.middle
    names = [study.factors[column].name for column in probe.columns]
    listed = probe.settings(np.append(probe.alike(study.space.candidates), probe.centre))
    ends = list(zip(listed.min(0).tolist(), listed.max(0).tolist(), strict=True))

    def line(place: int, most: int) -> Floats:
        low, high = ends[place]
        return np.union1d(dialled(low, high, most) if low < high else [], middle[place])

    lines = [line(place, CURVE_SETTINGS) for place in range(len(names))]
    moved = [
        np.where(np.arange(len(names)) == place, settings[:, None], middle)
        for place, settings in enumerate(lines)
    ]
    curves = probe.at(np.vstack(moved)).assign(
        factor=np.repeat(names, [*map(len, lines)]), setting=np.concatenate(lines)
    )
    by_factor = [curves[curves.factor == name] for name in names]
    p_centre = min(
        float(x.p_holds[x.setting == at].iloc[0]) for x, at in zip(by_factor, middle, strict=True)
    )

    pair = np.argsort([-np.ptp(each["mean"]) for each in by_factor], kind="stable")[:2]
    mapped, surface = list[str](), pd.DataFrame()
    if len(pair) == 2 and all(len(lines[place]) > 1 for place in pair):
        grid = np.array([*product(*(line(place, MAP_SETTINGS) for place in pair))])
        points = np.tile(middle, (len(grid), 1))
        points[:, pair] = grid
        mapped, surface = (
            [names[n] for n in pair],
            probe.at(points).assign(x=grid[:, 0], y=grid[:, 1]),
        )

    box = _largest_box(probe, by_factor) if p_centre >= SURE else []
    runs = pd.DataFrame(probe.settings(probe.alike(study.screen.condition)), columns=names)
    ranges = dict(zip(names, box, strict=False))
    return Window(probe.centre, probe.floor, p_centre, curves, mapped, surface, ranges, runs)


def _largest_box(probe: _Probe, curves: Sequence[pd.DataFrame]) -> list[tuple[float, float]]:
    """Let each factor alone use up a share of the margin: the most at which the corners hold."""

    def reach(curve: pd.DataFrame, middle: float, share: float) -> tuple[float, float]:
        settings, margins = curve.setting.to_numpy(), curve.filter(like="margin").to_numpy()
        spent = (margins < (1 - share) * margins[settings == middle]).any(1)
        failing = settings[(spent | (curve.p_holds < SURE).to_numpy()) & (settings != middle)]
        below = failing[failing < middle].max(initial=-np.inf)
        above = failing[failing > middle].min(initial=np.inf)
        kept = settings[(settings > below) & (settings < above)]
        return float(kept[0]), float(kept[-1])

    count = len(curves)
    corners = np.array([*product((0, 1), repeat=count)]) if 2**count <= MOST_CORNERS else None
    if corners is None:
        corners = np.random.default_rng(0).integers(2, size=(MOST_CORNERS, count))
    boxes = [
        [reach(*each, share) for each in zip(curves, probe.middle, strict=True)] for share in SHARES
    ]
    points = np.vstack([np.array(box)[np.arange(count), corners] for box in boxes])
    holds = (probe.at(points).p_holds.to_numpy() >= SURE).reshape(len(boxes), -1).all(1)
    box = boxes[int(holds.argmax())] if holds.any() else []
    return box if any(low < high for low, high in box) else []

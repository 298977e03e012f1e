"""Joint yield draws for conditions, from a program's generated quantities."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.engine.chains import Arrays, Chains
from screenvoi.engine.cmdstan import generate
from screenvoi.errors import InputError
from screenvoi.models.replicates import filled_in, share_below
from screenvoi.models.stan_data import NOT_RUN, NewRuns, StanData
from screenvoi.studies.study import Study

SURVEY_DRAWS = (100, 800)
SURVEY_NUMBERS = 24_000_000  # conditions times draws, which is what the survey's time follows
SLICE = 4096
PRICING_DRAWS = 4800
MOST_POSTERIOR_DRAWS = 10_000
FEWEST_POSTERIOR_DRAWS = 72
WORK = 1e10  # posterior draws times the cube of the screen's size
# Draws are kept to this many steps a point and cut at this size, to be saved in two bytes each.
STEPS, LARGEST_YIELD = 128, 255


@dataclass(frozen=True)
class Forecast:
    """Joint draws for some conditions, in the order of the chains."""

    conditions: Indices
    yields: Floats  # draw, condition; not yet cut at the reading limits
    # Of the screen, by chain, posterior draw and reaction: `y_filled` and `pit`, `log_lik` if the
    # program gives it, and `y_rep` if it was asked for. Empty if some reactions were held out.
    rows: Arrays
    taken: Indices  # which posterior draws of each chain were used
    truth: Floats | None = None  # like `yields`, without the repeat noise
    simulated_log_lik: Floats | None = None  # by draw, of its simulated round
    overall: Floats | None = None  # over all substrates and tolerances, if the study has any

    @property
    def own(self) -> Floats:
        """Each reaction's true yield."""
        return self.yields if self.truth is None else self.truth

    @property
    def at_plant(self) -> Floats:
        return self.own if self.overall is None else self.overall

    def columns(self, conditions: Indices) -> Indices:
        """Where each of these is. All must have been drawn."""
        order = np.argsort(self.conditions)
        found = order[np.searchsorted(self.conditions, conditions, sorter=order)]
        assert np.array_equal(self.conditions[found], conditions)
        return found

    def only(self, kept: Mask | Indices) -> Forecast:
        found = self.changed(lambda draws: draws[:, kept])
        return replace(found, conditions=self.conditions[kept])

    def changed(self, change: Callable[[Floats], Floats]) -> Forecast:
        """With that done to each of its tables of draws."""
        truth, overall = (None if x is None else change(x) for x in (self.truth, self.overall))
        return replace(self, yields=change(self.yields), truth=truth, overall=overall)

    def per_draw(self, name: str) -> Floats:
        """A row quantity, repeated to line up with `yields`."""
        values = self.rows[name].reshape(-1, self.rows[name].shape[-1])
        return np.repeat(values, len(self.yields) // len(values), axis=0)

    def by_chain(self, n_chains: int) -> Floats:
        """One draw for each posterior draw used, by chain, draw and condition."""
        surfaces = len(self.yields) // (n_chains * len(self.taken))
        return self.yields[::surfaces].reshape(n_chains, len(self.taken), len(self.conditions))


@dataclass(frozen=True)
class Request:
    conditions: Indices
    draws: int  # at least this many
    posterior_draws: int  # spread over at most this many
    rows: Indices | None = None  # if the conditions stand for these reactions of the screen
    replicate: bool = False  # also forecast the screen itself
    # For each surface of a posterior draw: results at the first conditions, to be taken as known.
    simulated: Floats | None = None


def draw(data: StanData, chains: Chains, request: Request, seed: int) -> Forecast:
    program, screen, count = data.model.program, data.study.screen, len(request.conditions)
    n_chains, taken = len(chains.values), _posterior_draws(data, chains, request)
    surfaces = -(-request.draws // (n_chains * len(taken)))
    if request.simulated is not None:
        surfaces = len(request.simulated)

    # A program that does not say how the screen stands has that worked out from replicates of it.
    whole = data.training is None
    says_all = program.gives("y_filled") and program.gives("pit")
    again = np.arange(
        len(screen) if whole and (request.replicate or not count or not says_all) else 0
    )
    rows = np.full(count, NOT_RUN) if request.rows is None else request.rows
    conditions = np.append(request.conditions, screen.condition[again])
    new = NewRuns(conditions, np.append(rows, again), surfaces, request.simulated)
    repeats = 1 if program.takes("S") else surfaces
    found = generate(program, data.for_forecast(new), chains.only(taken.repeat(repeats)), seed)

    def shaped(name: str, size: int, for_each_surface: bool = True) -> Floats:
        """By chain, posterior draw, surface and place."""
        at_once = surfaces // repeats if for_each_surface else 1
        values = found.pop(name, np.zeros((n_chains, len(taken), 0)))
        if values.shape[2:] != (at_once * size,) or np.isnan(values).any():
            given = np.count_nonzero(~np.isnan(values), axis=-1).min() // at_once
            raise InputError(
                f"{program.path} must give `{name}` a number for each of the {size:,} runs, and it "
                f"gave {given:,} that were not NaN. "
                "Check its size and its loops: N counts the fitted runs, and M the new ones."
            )
        values = values.reshape(n_chains, len(taken), repeats, size, at_once).swapaxes(3, 4)
        return values.reshape(n_chains, len(taken), repeats * at_once, size)

    def by_draw(values: Floats) -> Floats:
        return values[..., :count].reshape(n_chains * len(taken) * surfaces, count)

    drawn = _in_steps(shaped("y_new", len(conditions)))
    about = {"y_rep": drawn[:, :, 0, count:].copy()} if len(again) else {}
    for name in filter(program.gives, ("y_filled", "pit", "log_lik") if whole else ()):
        about[name] = shaped(name, len(screen), False)[:, :, 0, np.argsort(data.order)]
    if whole and "y_filled" not in about:
        about["y_filled"] = filled_in(about["y_rep"], *data.censored, seed)
    if whole and "pit" not in about:
        about["pit"] = share_below(about["y_rep"], data.censored[0])
    return Forecast(
        request.conditions,
        by_draw(drawn),
        about,
        taken,
        by_draw(_in_steps(shaped("mu_new", len(conditions)))) if data.noisy else None,
        None if request.simulated is None else shaped("simulated_log_lik", 1).ravel(),
    )


def _in_steps(yields: Floats) -> Floats:
    """In place, since a survey can be large."""
    np.clip(yields, -LARGEST_YIELD, LARGEST_YIELD, out=yields)
    yields *= STEPS
    return np.divide(yields.round(out=yields), STEPS, out=yields)


def _posterior_draws(data: StanData, chains: Chains, request: Request) -> Indices:
    n_chains, length = len(chains.values), chains.length
    wanted = request.posterior_draws
    sampled = "divergent__" in chains.columns
    # With the effects integrated out, each posterior draw costs a factorisation of the screen, and
    # further surfaces little. The checks of a sampled fit need all its draws.
    if data.model.program.takes("S") and not (request.replicate and sampled):
        fewest = FEWEST_POSTERIOR_DRAWS // max(1, len(data.parts))
        wanted = min(wanted, max(fewest, int(WORK / (1 + len(data.order)) ** 3)))
    per_chain = min(length, max(1, wanted // n_chains))
    return np.linspace(0, length - 1, per_chain).round().astype(np.intp)


def survey_request(study: Study, conditions: Indices) -> Request:
    """A first look at every condition, with fewer draws the more there are."""
    # Close settings tell of each other, and each tolerance triples the settings drawn.
    numbers = SURVEY_NUMBERS // (6 if study.is_continuous else 1) // 3 ** len(study.plant.tolerance)
    draws = int(np.clip(numbers // max(1, len(conditions)), *SURVEY_DRAWS))
    return Request(conditions, draws, posterior_draws=min(draws, 400))


def pricing_request(conditions: Indices, replicate: bool = False) -> Request:
    return Request(conditions, PRICING_DRAWS, MOST_POSTERIOR_DRAWS, replicate=replicate)


def in_slices(count: int) -> list[slice]:
    """Columns a few at a time, so that work on a large survey needs no second copy of it."""
    return [slice(start, start + SLICE) for start in range(0, count, SLICE)]

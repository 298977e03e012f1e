"""Joint yield draws for conditions, from a program's generated quantities."""

from dataclasses import dataclass, replace

import numpy as np

from screenvoi.arrays import Floats, Indices, Mask
from screenvoi.engine.cmdstan import Arrays, Chains, generate
from screenvoi.errors import InputError
from screenvoi.models.stan_data import StanData

WATCHED = 50
DIAGNOSED_DRAWS = 1200  # what R-hat needs to tell 1.01 from noise
SURVEY_DRAWS = (100, 1500)
SURVEY_NUMBERS = 24_000_000  # conditions times draws, which is what the survey's time follows
SLICE = 4096
PRICING_DRAWS = 6000
ROW_QUANTITIES = ("y_filled", "y_rep", "log_lik", "pit")


@dataclass(frozen=True)
class Forecast:
    """Joint draws for some conditions, in the order of the chains."""

    conditions: Indices
    yields: Floats  # draw, condition; not yet cut at the reading limits
    rows: Arrays  # each of ROW_QUANTITIES by chain, posterior draw and reaction
    watched: Floats  # chain, posterior draw, condition
    taken: Indices  # which posterior draws of each chain were used
    truth: Floats | None = None  # like `yields`, without the repeat noise
    simulated_log_lik: Floats | None = None  # by draw, of its simulated round

    @property
    def at_plant(self) -> Floats:
        return self.yields if self.truth is None else self.truth

    def columns(self, conditions: Indices) -> Indices:
        """Where each of these is. All must have been drawn."""
        order = np.argsort(self.conditions)
        found = order[np.searchsorted(self.conditions, conditions, sorter=order)]
        assert np.array_equal(self.conditions[found], conditions)
        return found

    def only(self, kept: Mask) -> "Forecast":
        conditions, yields = self.conditions[kept], self.yields[:, kept]
        truth = None if self.truth is None else self.truth[:, kept]
        return replace(self, conditions=conditions, yields=yields, truth=truth)

    def per_draw(self, name: str) -> Floats:
        """A row quantity, repeated to line up with `yields`."""
        values = self.rows[name].reshape(-1, self.rows[name].shape[-1])
        return np.repeat(values, len(self.yields) // len(values), axis=0)


@dataclass(frozen=True)
class Request:
    conditions: Indices
    draws: int  # at least this many
    posterior_draws: int  # spread over at most this many
    watched: int = 0
    # For each surface of a posterior draw: results at the first conditions, to be taken as known.
    simulated: Floats | None = None


def draw(data: StanData, chains: Chains, request: Request, seed: int) -> Forecast:
    n_chains, length = chains.values.shape[:2]
    # Each posterior draw costs a factorisation of the whole screen, and further surfaces little.
    fewest = DIAGNOSED_DRAWS if request.watched else 72 // max(1, len(data.blocks))
    affordable = max(fewest, int(1e10 / (1 + int(data.fitted.sum())) ** 3))
    per_chain = min(length, max(1, min(request.posterior_draws, affordable) // n_chains))
    taken = np.linspace(0, length - 1, per_chain).round().astype(np.intp)
    surfaces = -(-request.draws // (n_chains * per_chain))
    if request.simulated is not None:
        surfaces = len(request.simulated)
    watched = min(request.watched, len(request.conditions))
    inputs = data.for_forecast(request.conditions, surfaces, watched, request.simulated)
    found = generate(data.model.program, inputs, chains.only(taken), seed)

    def shaped(name: str, *shape: int) -> Floats:
        values = found.pop(name, np.zeros((n_chains, per_chain, 0), np.float32))
        if values.shape[2:] != (np.prod(shape),) or np.isnan(values).any():
            raise InputError(
                f"{data.model.program.path} must give `{name}` as {' x '.join(map(str, shape))} "
                "numbers, none of them NaN. See docs/own-models.md."
            )
        return values.reshape(n_chains, per_chain, *reversed(shape))

    def by_draw(name: str) -> Floats:
        values = shaped(name, surfaces, len(request.conditions)).swapaxes(2, 3)
        return values.reshape(n_chains * per_chain * surfaces, len(request.conditions))

    screen_order = np.argsort(data.order)
    return Forecast(
        request.conditions,
        by_draw("yield_draws"),
        {name: shaped(name, len(data.order))[..., screen_order] for name in ROW_QUANTITIES},
        shaped("watched_latent", watched),
        taken,
        by_draw("true_draws") if data.noisy else None,
        None if request.simulated is None else shaped("simulated_log_lik", surfaces).ravel(),
    )


def survey_request(conditions: Indices) -> Request:
    """A first look at every condition, with fewer draws the more there are."""
    draws = int(np.clip(SURVEY_NUMBERS // max(1, len(conditions)), *SURVEY_DRAWS))
    return Request(conditions, draws, posterior_draws=min(draws, 500))


def pricing_request(conditions: Indices) -> Request:
    return Request(conditions, PRICING_DRAWS, posterior_draws=PRICING_DRAWS // 2, watched=WATCHED)


def in_slices(count: int) -> list[slice]:
    """Columns a few at a time, so that work on a large survey needs no second copy of it."""
    return [slice(start, start + SLICE) for start in range(0, count, SLICE)]

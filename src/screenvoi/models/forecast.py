"""Joint yield draws for conditions, from a program's generated quantities."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from screenvoi.errors import InputError
from screenvoi.models.cmdstan import Arrays, Chains, generate
from screenvoi.models.stan_data import StanData

WATCHED = 50
DIAGNOSED_DRAWS = 1200  # what R-hat needs to tell 1.01 from noise
SHORTLIST = 240
CONTENDERS = 24  # conditions already run that a noisy round could still send to the plant
SURVEY_DRAWS = (100, 1500)
SURVEY_NUMBERS = 24_000_000  # conditions times draws, which is what the survey's time follows
PRICING_DRAWS = 6000
ROW_QUANTITIES = ("y_filled", "y_rep", "log_lik", "pit")


@dataclass(frozen=True)
class Draws:
    """Joint draws for some conditions, in the order of the chains."""

    conditions: NDArray[np.intp]
    yields: NDArray[np.float32]  # draw, condition; not yet cut at the reading limits
    rows: Arrays  # each of ROW_QUANTITIES by chain, posterior draw and reaction
    watched: NDArray[np.float32]  # chain, posterior draw, condition
    taken: NDArray[np.intp]  # which posterior draws of each chain were used
    truth: NDArray[np.float32] | None = None  # like `yields`, without the repeat noise
    simulated_log_lik: NDArray[np.float32] | None = None  # by draw, of its simulated round

    @property
    def at_plant(self) -> NDArray[np.float32]:
        return self.yields if self.truth is None else self.truth

    def columns(self, conditions: NDArray[np.intp]) -> NDArray[np.intp]:
        """Where each of these is. One that was not drawn gets some other's column."""
        order = np.argsort(self.conditions)
        found = np.searchsorted(self.conditions, conditions, sorter=order)
        return order[np.minimum(found, len(order) - 1)]

    def only(self, kept: NDArray[np.bool_]) -> "Draws":
        conditions, yields = self.conditions[kept], self.yields[:, kept]
        truth = None if self.truth is None else self.truth[:, kept]
        return replace(self, conditions=conditions, yields=yields, truth=truth)

    def per_draw(self, name: str) -> NDArray[np.float32]:
        """A row quantity, repeated to line up with `yields`."""
        values = self.rows[name].reshape(-1, self.rows[name].shape[-1])
        return np.repeat(values, len(self.yields) // len(values), axis=0)


@dataclass(frozen=True)
class Request:
    conditions: NDArray[np.intp]
    draws: int  # at least this many
    posterior_draws: int  # spread over at most this many
    watched: int = 0
    # For each surface of a posterior draw: results at the first conditions, to be taken as known.
    simulated: NDArray[np.floating] | None = None


def draw(data: StanData, chains: Chains, request: Request, seed: int) -> Draws:
    n_chains, length = chains.values.shape[:2]
    # Each posterior draw costs a factorisation of the whole screen, and further surfaces little.
    sampled = "lp__" in chains.columns and len(data.blocks) == 1
    fewest = DIAGNOSED_DRAWS if request.watched and sampled else 72 // max(1, len(data.blocks))
    affordable = max(fewest, int(1e10 / (1 + int(data.fitted.sum())) ** 3))
    per_chain = min(length, max(1, min(request.posterior_draws, affordable) // n_chains))
    taken = np.linspace(0, length - 1, per_chain).round().astype(np.intp)
    surfaces = -(-request.draws // (n_chains * per_chain))
    if request.simulated is not None:
        surfaces = len(request.simulated)
    watched = min(request.watched, len(request.conditions))
    found = generate(
        data.model.program,
        data.for_forecast(request.conditions, surfaces, watched, request.simulated),
        Chains(chains.columns, chains.values[:, taken]),
        seed,
    )

    def shaped(name: str, *shape: int) -> NDArray[np.float32]:
        values = found.pop(name, np.zeros((n_chains, per_chain, 0), np.float32))
        if values.shape[2:] != (np.prod(shape),) or np.isnan(values).any():
            raise InputError(
                f"{data.model.program.path} must give `{name}` as {' x '.join(map(str, shape))} "
                "numbers, none of them NaN. See docs/own-models.md."
            )
        return values.reshape(n_chains, per_chain, *reversed(shape))

    def by_draw(name: str) -> NDArray[np.float32]:
        values = shaped(name, surfaces, len(request.conditions)).swapaxes(2, 3)
        return values.reshape(n_chains * per_chain * surfaces, len(request.conditions))

    screen_order = np.argsort(data.order)
    return Draws(
        request.conditions,
        by_draw("yield_draws"),
        {name: shaped(name, len(data.order))[..., screen_order] for name in ROW_QUANTITIES},
        shaped("watched_latent", watched),
        taken,
        by_draw("true_draws") if data.noisy else None,
        None if request.simulated is None else shaped("simulated_log_lik", surfaces).ravel(),
    )


def survey_request(conditions: NDArray[np.intp]) -> Request:
    """A first look at every condition, with fewer draws the more there are."""
    draws = int(np.clip(SURVEY_NUMBERS // max(1, len(conditions)), *SURVEY_DRAWS))
    return Request(conditions, draws, posterior_draws=min(draws, 500))


def pricing_request(conditions: NDArray[np.intp]) -> Request:
    return Request(conditions, PRICING_DRAWS, posterior_draws=PRICING_DRAWS // 2, watched=WATCHED)


def by_promise(
    conditions: NDArray[np.intp], margins: Callable[[slice], NDArray[np.floating]]
) -> NDArray[np.intp]:
    """Best first, from each slice's draws of the margin over the result to beat.

    The score is expected improvement, softened below zero so that few draws still rank near misses.
    """
    score = np.zeros(len(conditions))
    for part in in_slices(len(conditions)):
        margin = margins(part)
        score[part] = (np.maximum(margin, 0) + 3 * np.exp(np.minimum(margin, 0) / 3)).mean(0)
    return conditions[np.argsort(-score, kind="stable")]


def in_slices(count: int, size: int = 4096) -> list[slice]:
    """Columns a few at a time, so that work on a large survey needs no second copy of it."""
    return [slice(start, start + size) for start in range(0, count, size)]

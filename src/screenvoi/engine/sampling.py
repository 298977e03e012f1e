"""Draw a program's parameters, trying harder until the draws pass their checks."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from screenvoi.engine.arviz_process import still_to_import
from screenvoi.engine.chains import Chains
from screenvoi.engine.diagnostics import Diagnostics, diagnose
from screenvoi.engine.laplace import laplace_fit
from screenvoi.engine.nuts import sample
from screenvoi.engine.processes import import_meanwhile
from screenvoi.engine.program import Program
from screenvoi.engine.settings import USUAL_DEPTH, SamplerSettings
from screenvoi.errors import SamplerError
from screenvoi.progress import log

ALWAYS_SAMPLED = 256  # reactions; more get a Laplace fit
SAMPLED_IF_NEED_BE = 512  # when that fit fails its checks
LONGEST = 4  # times their first length, to which chains are extended before they are given up


def sample_checked(
    program: Program,
    inputs: dict[str, Any],
    usual: SamplerSettings,
    after: Diagnostics | None = None,
    brief: bool = False,
) -> tuple[Chains, SamplerSettings, Diagnostics]:
    """The last attempt, which has passed unless the retries ran out.

    A `brief` fit has half the chains, and a lower standard to meet.
    """
    rows, usual = inputs.get("N", 0), program.sampler(usual)
    # With a parameter for each leader's error, the mode lies far below the posterior's ceiling.
    noisy = "leader_z" in program.declared.parameters and inputs.get("n_leaders", 0) > 0
    exact = usual.exact
    if noisy and not exact and inputs.get("n_parts", 1) == 1:  # one in parts would take hours
        exact, brief = True, brief or rows > SAMPLED_IF_NEED_BE
    if brief:
        usual = usual.model_copy(update={"chains": max(2, usual.chains // 2)})
    import_meanwhile(*still_to_import())
    while True:
        if after:
            log.info("Fitting again with more effort: %s", "; ".join(after.faults))
        attempts = after.attempts + 1 if after else 1
        if exact or rows <= (SAMPLED_IF_NEED_BE if after else ALWAYS_SAMPLED):
            settings = _with_effort(usual, after if after and not after.laplace else None)
            longer = partial(_more_draws, program, settings.draws, brief) if usual.retries else None
            chains = sample(program, inputs, settings, longer)
            settings = settings.model_copy(update={"draws": chains.length})
            found = _diagnosed(chains, tuple(program.declared.parameters), brief)
        else:
            settings = _with_effort(usual, after)
            starts = attempts * (8 if rows <= SAMPLED_IF_NEED_BE else 2)
            try:
                chains, found = laplace_fit(program, inputs, settings, starts)
            except SamplerError:
                if rows > SAMPLED_IF_NEED_BE:
                    raise
                log.info("Sampling %s, because its Laplace fit failed", program.name)
                exact = True
                continue
        after = replace(found, attempts=attempts)
        if after.passed or attempts > usual.retries:
            return chains, settings, after


def lengthened(
    program: Program,
    inputs: dict[str, Any],
    settings: SamplerSettings,
    chains: Chains,
    missed: Diagnostics,
    first: int,
) -> tuple[Chains, SamplerSettings, Diagnostics] | None:
    """With a short run added to each chain, if that should mend a check that was made later.

    `first` is the length that the chains had before any extension.
    """
    if missed.laplace or not (draws := _worth_adding(missed, first, chains.length)):
        return None
    seed = (settings.seed + chains.length) % 2**32
    more = sample(program, inputs, settings.model_copy(update={"draws": draws, "seed": seed}))
    chains = chains.followed_by(more)
    found = diagnose(chains, program.declared.parameters, missed.brief)
    settings = settings.model_copy(update={"draws": chains.length})
    return chains, settings, replace(found, attempts=missed.attempts)


@lru_cache(maxsize=1)  # the last look at chains that might be extended is also their verdict
def _diagnosed(chains: Chains, parameters: tuple[str, ...], brief: bool) -> Diagnostics:
    return diagnose(chains, parameters, brief)


def _more_draws(program: Program, first: int, brief: bool, chains: Chains) -> int:
    found = _diagnosed(chains, tuple(program.declared.parameters), brief)
    return _worth_adding(found, first, chains.length)


def _worth_adding(found: Diagnostics, first: int, length: int) -> int:
    """Draws for each chain. None once they pass, or if more of the same would not."""
    room = LONGEST * first / length
    if found.passed or room <= 1:
        return 0
    # What the checks would show at full length, if only chance were at fault.
    hoped = replace(
        found,
        draws=int(found.draws * room),
        max_rhat=1 + (found.max_rhat - 1) / (2 * room),
        min_ess=found.min_ess * room,
    )
    return first // 2 if hoped.passed else 0


def _with_effort(usual: SamplerSettings, failed: Diagnostics | None) -> SamplerSettings:
    if not failed:
        return usual
    effort = 2**failed.attempts
    # Smaller steps cost time and cure only divergences, so the first retry does without them.
    cautious = failed.divergences > 0 or failed.attempts > 1
    delta = 1 - (1 - usual.adapt_delta) / (effort**2 if cautious else 1)
    longer = {"warmup": usual.warmup * effort, "draws": usual.draws * effort}
    careful = {"adapt_delta": delta, "warmup_depth": USUAL_DEPTH, "dense": False}
    return usual.model_copy(update=longer | careful)

"""The settings that the engine takes: of the sampler, and of a program's header."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from screenvoi.validation import Section

USUAL_DEPTH = 10

Limit = Annotated[float, Field(gt=0, lt=100)]  # on the scale of Stan's `y`


class SamplerSettings(Section):
    """These defaults suit a program with many parameters. A header may set its own."""

    chains: Annotated[int, Field(ge=2, le=32)] = 4
    warmup: Annotated[int, Field(ge=0, le=20_000)] = 500
    draws: Annotated[int, Field(ge=8, le=20_000)] = 1000
    adapt_delta: Annotated[float, Field(gt=0, lt=1)] = 0.95
    # The deepest tree in the warm-up of a first attempt, where steps are at first far too short.
    warmup_depth: Annotated[int, Field(ge=1, le=USUAL_DEPTH)] = USUAL_DEPTH
    dense: bool = False  # a first attempt learns how the parameters vary together; for a few dozen
    retries: Annotated[int, Field(ge=0, le=3)] = 2
    exact: bool = True  # sample even a large screen, however long that takes
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1


class ModelChoices(Section):
    """What a program's header gives defaults for, and a study may change."""

    below: Limit | None = None
    above: Limit | None = None
    interactions: Literal["none", "categorical", "all"] | list[list[str]] | None = None
    priors: dict[str, float | list[float]] = {}

    @model_validator(mode="after")
    def _limits_in_order(self) -> Self:
        if self.below and self.above and self.below >= self.above:
            raise ValueError("`below` must be less than `above`")
        return self

"""What the group knew before the screen, in the two forms that a model takes."""

from dataclasses import dataclass, field

from screenvoi.arrays import Floats
from screenvoi.studies.response import Response


@dataclass(frozen=True)
class KnownValues:
    source: str  # in words
    values: Floats
    top: float | None = None  # how high the yield went, if this is an earlier screen's forecast


@dataclass(frozen=True)
class Knowledge:
    likeness: dict[str, KnownValues] = field(
        default_factory=dict
    )  # by factor: its levels' correlations
    predictors: dict[str, KnownValues] = field(default_factory=dict)  # by name: a score a condition

    def sources(self, response: Response) -> list[str]:
        related = [f"Likeness of {name}: {known.source}" for name, known in self.likeness.items()]
        predictors = [f"Predictor: {known.source}" for known in self.predictors.values()]
        top = self.earlier_top
        if top is None:
            return related + predictors
        ceiling = f"Ceiling: the earlier screen reached about {response.rounded(top)}"
        return [*related, *predictors, ceiling]

    @property
    def earlier_top(self) -> float | None:
        tops = [known.top for known in self.predictors.values() if known.top is not None]
        return sum(tops) / len(tops) if tops else None

    def __bool__(self) -> bool:
        return bool(self.likeness or self.predictors)

"""What the group knew before the screen, in the two forms that a model takes."""

from dataclasses import dataclass, field

from screenvoi.arrays import Floats


@dataclass(frozen=True)
class Known:
    source: str  # in words
    values: Floats
    top: float | None = None  # how high the yield went, if this is an earlier screen's forecast


@dataclass(frozen=True)
class Knowledge:
    likeness: dict[str, Known] = field(default_factory=dict)  # by factor: its levels' correlations
    predictors: dict[str, Known] = field(default_factory=dict)  # by name: a score a condition

    @property
    def sources(self) -> list[str]:
        related = [f"Likeness of {name}: {known.source}" for name, known in self.likeness.items()]
        predictors = [f"Predictor: {known.source}" for known in self.predictors.values()]
        top = self.earlier_top
        earlier = [] if top is None else [f"Ceiling: the earlier screen reached about {top:.0f}%"]
        return related + predictors + earlier

    @property
    def earlier_top(self) -> float | None:
        tops = [known.top for known in self.predictors.values() if known.top is not None]
        return sum(tops) / len(tops) if tops else None

    def __bool__(self) -> bool:
        return bool(self.likeness or self.predictors)

"""A question about a results file, and the answers given so far."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from screenvoi.reading.columns import BlankMeaning

type Options = dict[str, str]  # of `screenvoi init`, by name without the dashes


@dataclass(frozen=True)
class Doubt:
    question: str
    answers: dict[str, Options]  # in words, with the options that give each; the likeliest first
    otherwise: str = ""  # what to do if none is right

    def __str__(self) -> str:
        lines = [f"  {answer}: {as_typed(options)}" for answer, options in self.answers.items()]
        return "\n".join(filter(None, [self.question, *lines, self.otherwise]))


def as_typed(options: Options) -> str:
    return " ".join(
        f"--{name}{'=' if value[:1] == '-' else ' '}{shlex.quote(value)}"
        for name, value in options.items()
    )


@dataclass(frozen=True)
class Answers:
    """Each by column name."""

    response: str | None = None
    factors: list[str] | None = None  # all of them
    roles: dict[str, str] = field(default_factory=dict)
    blanks: dict[str, BlankMeaning] = field(default_factory=dict)
    only: dict[str, str] = field(default_factory=dict)  # the one level whose rows are used
    objective: dict[str, Any] = field(default_factory=dict)  # as [screen] has them
    requirements: list[dict[str, Any]] = field(default_factory=list)
    either_hand: bool = False

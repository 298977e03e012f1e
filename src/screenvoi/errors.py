"""The errors that reach a user as one message, with no traceback."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType

CHECKS_FAILED = 3  # the exit status of an answer that cannot be trusted


class ScreenvoiError(Exception):
    """A failure that the user can act on. Its text says what, where and what to do."""

    exit_status = 1


class InputError(ScreenvoiError):
    """Something is wrong in a study file, a results file, a Stan program or an option."""

    exit_status = 2


class Question(InputError):
    """The input can be read in several ways, and one setting says which is right."""

    def __init__(
        self, problem: str, setting: str, answers: Sequence[str], section: str = "screen"
    ) -> None:
        self.problem, self.setting, self.answers = problem, setting, answers
        choices = " or ".join(f'`{setting} = "{answer}"`' for answer in answers[:2])
        super().__init__(
            f"{problem} Say which in the study file, under [{section}], as {choices}. For init and "
            f"audit, give --{setting}."
        )


@contextmanager
def asked_under(section: str) -> Iterator[None]:
    """For a file whose settings are in another section of the study than [screen]."""
    try:
        yield
    except Question as question:
        raise Question(question.problem, question.setting, question.answers, section) from None


class ToolchainError(ScreenvoiError):
    """CmdStan, its compiler or Pango is missing or broken."""


class MachineError(ScreenvoiError):
    """The disk, a limit or a signal stopped the work.

    Not a SamplerError, which callers take as a verdict on the model and carry on.
    """


class SamplerError(ScreenvoiError):
    """A Stan process stopped with an error."""


def optional_module(name: str, needed_for: str, extra: str) -> ModuleType:
    """A module that rests on a package which only an extra installs."""
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f'{needed_for}. Install screenvoi with its "{extra}" extra.') from None


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.75)
    return by_folded[matches[0]] if matches else None


def unknown(word: str, choices: Sequence[str]) -> str:
    """What to tell someone who wrote `word` where one of `choices` belongs."""
    guess = nearest(word, choices)
    return f"Did you mean '{guess}'?" if guess else f"Choose from: {listing(choices, 20)}."


def listing(items: Sequence[object], most: int = 12) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"

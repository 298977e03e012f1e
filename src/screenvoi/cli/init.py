"""`screenvoi init`."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from screenvoi.cli.arguments import file_options
from screenvoi.cli.main import run
from screenvoi.cli.objective import limit_options, objective_options
from screenvoi.errors import InputError, Question, unknown
from screenvoi.reading.doubts import Answers, Doubt
from screenvoi.reading.files import read_text
from screenvoi.reading.headers import Header
from screenvoi.reading.roles import ROLE_ANSWERS
from screenvoi.saved.folder import new_file, own_folder, refuse_existing
from screenvoi.studies.draft import Draft, draft
from screenvoi.studies.draft_text import study_text
from screenvoi.studies.loading import study_from
from screenvoi.studies.response import Response
from screenvoi.studies.settings import GivenEconomics, ResultsFile, RoundRules, StudyFile
from screenvoi.studies.study import Study
from screenvoi.validation import read_toml, validated

QUESTIONS = {
    "value_per_point": "What is a {} worth at the plant?",
    "cost_per_reaction": "What does one more reaction cost, analysis included?",
    "cost_per_round": "What does a round cost besides, for set-up and delay?",
}
ANSWER_OPTIONS = (
    "response",
    "factors",
    "role",
    "blank",
    "only",
    "sheet",
    "unit",
    "layout",
    "wells",
    *("goal", "range", "across", "summary", "at_least", "at_most", "block"),
)


def init(arguments: Namespace) -> int:
    path = _study_file(arguments)
    if not arguments.report_under:
        refuse_existing(path)
    if not path.exists():
        _write(arguments, path)
    else:
        print(f"Using {path}, which already describes {arguments.file.name}.")
        if any(getattr(arguments, name) is not None for name in (*ANSWER_OPTIONS, *QUESTIONS)):
            print("It overrules the options given. Edit it, or delete it to start again.")
    if arguments.report_under:
        out = own_folder(arguments.report_under / arguments.file.stem, path)
        return run(["report", str(path), "--out", str(out)])
    print(f"Check the levels in it, then run `screenvoi report {path}`.")
    return 0


def _study_file(arguments: Namespace) -> Path:
    """Beside the results: `study.toml`, unless another screen's study has that name."""
    if out := arguments.out:
        return out if out.suffix == ".toml" else out / "study.toml"
    file = arguments.file

    def describes_the_file(path: Path) -> bool:
        text = read_text(path)
        return f'"{file.name}"' in text and not re.search(r"^unanswered\b", text, re.MULTILINE)

    for path in _names(file.with_name("study.toml"), file.stem, "study"):
        if not path.exists():
            break
        if describes_the_file(path):
            return path
    drafts = sorted(p for p in file.parent.glob("*.draft.toml") if p.name.startswith(file.stem))
    return next(filter(describes_the_file, drafts), path)


def _names(first: Path, stem: str, kind: str) -> Iterator[Path]:
    yield first
    yield first.with_name(f"{stem}.{kind}.toml")
    for number in count(2):
        yield first.with_name(f"{stem}-{number}.{kind}.toml")


def _write(arguments: Namespace, path: Path) -> None:
    drafted, study = _settled(arguments, path)
    for name, column in drafted.columns.items():
        print(f"{name}: {column['role']} ({column['reason']})")
    print(*drafted.remarks, *study.sources.account, sep="\n")
    economics = _economics(arguments, study.response).model_dump(exclude_defaults=True)
    wells = _wells(drafted, arguments)
    if _at_a_terminal() and _limits_asked(drafted, arguments):
        drafted, study = _settled(arguments, path)
    for name in drafted.could_be_limited:
        print(f"{name} has no limit, so the advice ignores it. To set one, see the study file.")
    drafted = replace(drafted, wells=wells)
    with new_file(path):
        path.write_text(study_text(drafted, economics, path.resolve().parent), "utf-8")
    print(f"Wrote {path}, with {len(study.conditions):,} conditions.")


def _settled(arguments: Namespace, path: Path) -> tuple[Draft, Study]:
    """A draft that is known to load, once every doubt has been put to the user."""
    while True:
        source = ResultsFile(
            file=os.path.realpath(arguments.file), block=arguments.block, **file_options(arguments)
        )
        answers, drafted = _answers(arguments), None
        try:
            drafted = draft(source, answers)
            if not (doubts := drafted.doubts):
                return drafted, _loaded(drafted, Path(source.file).with_name(path.name))
        except Question as question:
            choices = {answer: {question.setting: answer} for answer in question.answers}
            doubts = [Doubt(f"{question.problem} Which is it?", choices)]
            with suppress(InputError):  # a draft on the first answer, if that gives one
                drafted = draft(source.model_copy(update=choices[question.answers[0]]), answers)
                drafted = replace(drafted, doubts=doubts + drafted.doubts)
        if not (_at_a_terminal() and _answer(doubts[0], arguments)):
            raise _unanswered(doubts, drafted, arguments, path)


def _loaded(drafted: Draft, path: Path) -> Study:
    text = study_text(drafted, dict.fromkeys(QUESTIONS, 1), path.parent)
    return study_from(read_toml(StudyFile, text, path), path)


def _answers(arguments: Namespace) -> Answers:
    return Answers(
        arguments.response,
        arguments.factors,
        _by_column("role", arguments.role, ROLE_ANSWERS),
        _by_column("blank", arguments.blank, ("above", "none")),
        _by_column("only", arguments.only),
        objective_options(arguments),
        limit_options(arguments),
        arguments.either_hand,
    )


def _by_column(option: str, given: list[str] | None, choices: Sequence[str] = ()) -> dict[str, Any]:
    found = {}
    for entry in given or []:
        # A level may be a SMILES, with = in it; a role never has one, but a header may.
        name, _, value = entry.rpartition("=") if choices else entry.partition("=")
        if not (name and value):
            raise InputError(f"--{option} is '{entry}'. Give it as COLUMN=ANSWER.")
        if choices and value not in choices:
            raise InputError(f"--{option} for {name} is '{value}'. {unknown(value, choices)}")
        found[name] = value
    return found


def _answer(doubt: Doubt, arguments: Namespace) -> bool:
    """Ask at the terminal, and add the answer to the options. False if none was given."""
    menu = {str(number): answer for number, answer in enumerate(doubt.answers, 1)}
    lines = [f"  {number}  {answer}" for number, answer in menu.items()]
    print(doubt.question, *lines, *filter(None, [doubt.otherwise]), sep="\n")
    while (typed := _typed("Type a number, or only Enter to stop:")) not in menu:
        if not typed:
            return False
    for name, value in doubt.answers[menu[typed]].items():
        repeatable = name in ("role", "blank", "only")
        setattr(
            arguments, name, [*(getattr(arguments, name) or []), value] if repeatable else value
        )
    return True


def _unanswered(
    doubts: list[Doubt], drafted: Draft | None, arguments: Namespace, path: Path
) -> InputError:
    advice = 'Add the option that answers it (with make, as OPTIONS="...").'
    if drafted:
        given = {name: getattr(arguments, name) for name in (*QUESTIONS, "currency")}
        economics = {name: value for name, value in given.items() if value is not None}
        text, stem = study_text(drafted, economics, path.resolve().parent), arguments.file.stem
        names = _names(path.with_name(f"{stem}.draft.toml"), stem, "draft")
        saved = next(name for name in names if not name.exists() or read_text(name) == text)
        if not saved.exists():
            with new_file(saved):
                saved.write_text(text, "utf-8")
        advice += f" Or edit the draft {saved}, and run `screenvoi report` on it."
    return InputError("\n\n".join([*map(str, doubts), advice]))


def _economics(arguments: Namespace, response: Response) -> GivenEconomics:
    amounts = {name: getattr(arguments, name) for name in QUESTIONS}
    costs_given = None not in (amounts["cost_per_reaction"], amounts["cost_per_round"])
    for name in [name for name, amount in amounts.items() if amount is None]:
        optional = name == "value_per_point"
        if optional and costs_given and not _at_a_terminal():
            continue
        amounts[name] = _number(QUESTIONS[name].format(response.what_is_priced), optional)
        if amounts[name] is None and not optional:
            costs = ("cost_per_reaction", "cost_per_round")
            missing = [f"--{x.replace('_', '-')}" for x in costs if amounts[x] is None]
            raise InputError(
                "The economics have no defaults. "
                f"Give {', '.join(missing)}, or answer at a terminal."
            )
    if amounts["value_per_point"] is None and response.is_yield and _at_a_terminal():
        amount = _number("How many kg of product are to be made?", optional=True)
        cost = amount and _number("What do the materials for one kg cost today?", optional=True)
        amounts |= {"amount_kg": amount, "materials_cost_per_kg": cost} if cost else {}
    return validated(
        GivenEconomics, amounts | {"currency": arguments.currency or "$"}, "the options"
    )


def _number(question: str, optional: bool) -> float | None:
    """None at the end of the input or, if it is `optional`, for an empty answer."""
    while (answer := _typed(question + (" (Enter to skip)" if optional else ""))) is not None:
        if optional and not answer:
            break
        if answer.replace(".", "", 1).isdecimal():
            return float(answer)
        print("Type a plain number, such as 1500, with no sign or separator.")
    return None


def _limits_asked(drafted: Draft, arguments: Namespace) -> bool:
    """Add each answer to the options. False if there was none."""
    answered = False
    for name in drafted.could_be_limited:
        side, word = ("at_least", "least") if Header(name).excess else ("at_most", "most")
        if Header(name).names_a_ratio_of_hands:
            limit: float | str | None = _typed(
                f"What is the least {name}, such as 95:5? (Enter to skip)"
            )
        else:
            limit = _number(f"What is the {word} {name} that will do?", optional=True)
        if limit:
            setattr(arguments, side, [*(getattr(arguments, side) or []), f"{name}={limit}"])
            answered = True
    return answered


def _wells(drafted: Draft, arguments: Namespace) -> int | None:
    wells = arguments.wells or drafted.wells
    if not wells and _at_a_terminal():
        wells = _number("If a round is one plate, how many wells has it?", optional=True)
    return validated(RoundRules, {"wells": int(wells) if wells else None}, "the options").wells


def _at_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _typed(question: str) -> str | None:
    try:
        return input(f"{question} ").strip()
    except EOFError, OSError, RuntimeError:
        print()
        return None

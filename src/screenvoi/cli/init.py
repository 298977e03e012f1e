"""`screenvoi init`."""

import os
from argparse import Namespace
from itertools import chain, count
from pathlib import Path

from screenvoi.cli.arguments import file_options
from screenvoi.cli.main import run
from screenvoi.errors import InputError, Question
from screenvoi.results.folder import new_file, own_folder, refuse_existing
from screenvoi.study.draft import Draft, draft
from screenvoi.study.loading import study_from
from screenvoi.study.settings import Economics, ResultsFile, StudyFile
from screenvoi.study.sheets import read_text
from screenvoi.study.study import Study
from screenvoi.study.validation import read_toml, validated

QUESTIONS = {
    "value_per_point": "What is one more point of yield worth at the plant?",
    "cost_per_reaction": "What does one more reaction cost, analysis included?",
    "cost_per_round": "What does a round cost besides, for set-up and delay?",
}


def init(arguments: Namespace) -> int:
    path, exists = _study_file(arguments)
    if not arguments.report_under:
        refuse_existing(path)
    if exists:
        print(f"Using {path}, which already describes {arguments.file.name}.")
    else:
        _write(arguments, path)
    if arguments.report_under:
        out = own_folder(arguments.report_under / arguments.file.stem, path)
        return run(["report", str(path), "--out", str(out)])
    print(f"Check the levels in it, then run `screenvoi report {path}`.")
    return 0


def _study_file(arguments: Namespace) -> tuple[Path, bool]:
    """Beside the results: `study.toml`, unless another screen's study has that name."""
    if arguments.out:
        path = arguments.out / "study.toml" if arguments.out.suffix != ".toml" else arguments.out
        return path, path.exists()
    file = arguments.file
    names = chain(["study", f"{file.stem}.study"], (f"{file.stem}-{n}.study" for n in count(2)))
    paths = (file.with_name(f"{name}.toml") for name in names)
    path = next(p for p in paths if not p.exists() or f'"{file.name}"' in read_text(p))
    return path, path.exists()


def _write(arguments: Namespace, path: Path) -> None:
    drafted, study = _readable(arguments, path)
    print(*drafted.choices, *study.account, sep="\n")
    text = drafted.text(_economics(arguments), path.resolve().parent)
    with new_file(path):
        path.write_text(text, "utf-8")
    print(f"Wrote {path}, with {len(study.conditions):,} conditions.")


def _readable(arguments: Namespace, path: Path) -> tuple[Draft, Study]:
    """A draft that is known to load, asking about the sheet and the unit where they are unclear."""
    source = ResultsFile(file=os.path.realpath(arguments.file), **file_options(arguments))
    trial = Economics(value_per_point=1, cost_per_reaction=0, cost_per_round=0)
    beside = Path(source.file).with_name(path.name)
    while True:
        try:
            drafted = draft(source, arguments.response, arguments.factors)
            settings = read_toml(StudyFile, drafted.text(trial, beside.parent), beside)
            return drafted, study_from(settings, beside)
        except Question as question:
            options = dict(enumerate(question.answers, 1))
            menu = ", ".join(f"{number} for {answer}" for number, answer in options.items())
            answer = _ask(f"{question.problem}\nType {menu}:", str(question))
            chosen = options.get(int(answer)) if answer.isdecimal() else answer
            if chosen not in question.answers:
                raise
            source = source.model_copy(update={question.setting: chosen})


def _economics(arguments: Namespace) -> Economics:
    amounts = {name: getattr(arguments, name) for name in QUESTIONS}
    missing = [name for name, amount in amounts.items() if amount is None]
    options = ", ".join(f"--{name.replace('_', '-')}" for name in missing)
    for name in missing:
        unanswered = f"The economics have no defaults. Give {options}, or answer at a terminal."
        while not (answer := _ask(QUESTIONS[name], unanswered)).replace(".", "", 1).isdecimal():
            print("Type a plain number, such as 1500, with no sign or separator.")
        amounts[name] = float(answer)
    return validated(Economics, amounts | {"currency": arguments.currency or "$"}, "the options")


def _ask(question: str, unanswered: str) -> str:
    try:
        return input(f"{question} ").strip()
    except (EOFError, OSError, RuntimeError):
        print()
        raise InputError(unanswered) from None

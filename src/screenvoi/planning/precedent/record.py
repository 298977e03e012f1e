"""Read a record of past successes, and of any failures that were kept with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from screenvoi import limits
from screenvoi.arrays import Indices, positions
from screenvoi.errors import InputError, asked_under
from screenvoi.reading.files import hashes
from screenvoi.reading.text import fold
from screenvoi.reading.yields import ABOVE, BELOW
from screenvoi.studies.loading import results_files, study_file, study_from
from screenvoi.studies.response import Response
from screenvoi.studies.results import Reaction, Results, read_results
from screenvoi.studies.screen import codes_of, including
from screenvoi.studies.settings import ResultsFile, ScreenSettings
from screenvoi.studies.study import Study
from screenvoi.validation import validated

type Outcomes = NDArray[np.int8]  # one for each of a study's conditions
SUCCESS, FAILURE, UNKNOWN = 0, 1, 2  # the order in which Stan takes the conditions
FEWEST_SUCCESSES = 4
MOST_CANDIDATES = 20_000


class RecordSettings(ScreenSettings):
    """The [precedent] section: files as under [screen], and what makes a row a success."""

    at_least: dict[str, float] = {}
    at_most: dict[str, float] = {}

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return {
            name: (self.at_least.get(name, -math.inf), self.at_most.get(name, math.inf))
            for name in self.at_least | self.at_most
        }

    @property
    def rule(self) -> str:
        parts = [f"{name} of {value:g} or more" for name, value in self.at_least.items()]
        parts += [f"{name} of {value:g} or less" for name, value in self.at_most.items()]
        if not parts:
            return "There are no thresholds, so every row is a success."
        return f"A success has {' and '.join(parts)}."

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for name, (low, high) in self.bounds.items():
            if low > high:
                raise ValueError(f"no {name} is at least {low:g} and at most {high:g}. Swap them")
        return self


@dataclass(frozen=True)
class Record:
    study: Study  # its conditions are the candidates, which are `allowed`, and all those recorded
    outcome: Outcomes
    truth: Outcomes | None = None

    @property
    def unrecorded(self) -> Indices:
        return np.flatnonzero(self.outcome == UNKNOWN)

    def count(self, outcome: int) -> int:
        return int(np.sum(self.outcome == outcome))


def load_record(
    path: str | Path, truth: str | Path | None = None, seed: int | None = None
) -> Record:
    """The record that a study names and, from a fuller table, the truth to score against."""
    settings, path = study_file(path)
    inherited = {"response", "candidates"}
    if "screen" in settings.model_fields_set and "file" not in settings.precedent:
        inherited = set(ScreenSettings.model_fields)
    given = settings.screen.model_dump(include=inherited) | settings.precedent
    rules = validated(RecordSettings, given, f"[precedent] of {path}")
    settings = settings.model_copy(update={"screen": rules})
    study = study_from(settings, path, with_results=False).with_sampler(seed=seed)
    if len(study.conditions) > MOST_CANDIDATES:
        raise InputError(
            f"{path} has {len(study.conditions):,} candidate conditions; the limit for precedent "
            f"is {MOST_CANDIDATES:,}. Drop levels, add [[exclude]] rules or list `candidates`."
        )

    sources = results_files(settings)
    files = [_judged(source, study, rules, limits.RESULT_LINES) for source in sources]
    rows = [row for results in files for row in results.reactions]
    study = _including(study, rows)
    record = Record(study, _outcomes(study, rows))
    account = [rules.rule, *(results.account() for results in files)]
    _check_amount(record, " ".join(account))
    if outside := np.count_nonzero(~study.space.allowed):
        account.append(f"Used, but at conditions that are not candidates: {outside:,}.")
    read = [study.sources.folder / name for s in sources for name in (s.file, s.layout) if name]
    if truth:
        record = replace(record, truth=_truth(Path(truth), record, rules))
        read.append(Path(truth))
    inputs = study.sources.inputs | hashes(read)
    files_read = replace(study.sources, account=tuple(account), inputs=inputs)
    return replace(record, study=replace(study, sources=files_read))


def _judged(source: ResultsFile, study: Study, rules: RecordSettings, most: int) -> Results:
    """A file's rows, each with the value 1 for a success or 0 for a failure."""
    if not rules.bounds:
        nothing = Response("(no response)")
        found = read_results(
            source, study.sources.folder, study.factors, nothing, most, optional=True
        )
        return replace(found, reactions=found.pending(1), not_run=[])

    columns = [_column(source, study, name, rules, most) for name in rules.bounds]
    rows, verdicts = {}, dict[int, list[bool | None]]()
    for column, bounds in zip(columns, rules.bounds.values(), strict=True):
        for row in column.reactions:
            rows[row.line] = row
            verdicts.setdefault(row.line, []).append(_meets(row, *bounds))
    first = columns[0]
    found = Results(first.name, fractions=any(column.fractions for column in columns))
    found.left_out = [(line, why) for line, why in first.left_out if line not in rows]
    for line, met in sorted(verdicts.items()):
        if False in met or met.count(True) == len(columns):
            found.reactions.append(Reaction(rows[line].settings, False not in met, 0, line))
        else:
            found.left_out.append((line, "undecided, for want of a value"))
    # A row that lacks only the first response was run, and is counted above.
    found.not_run = first.not_run[len(rows) - len(first.reactions) :]
    return found


def _column(
    source: ResultsFile, study: Study, name: str, rules: RecordSettings, most: int
) -> Results:
    """The yield is read as in any screen. Other responses are any number, taken as written."""
    response = Response(name)
    if fold(name) != fold(rules.response):
        # `n.d.` is none of an impurity, but an ee that was not determined.
        response = Response(
            name,
            -math.inf,
            math.inf,
            quantity=name,
            written_as="percent",
            is_limited=name not in rules.at_most,
        )
    with asked_under("precedent"):
        return read_results(source, study.sources.folder, study.factors, response, most)


def _meets(row: Reaction, low: float, high: float) -> bool | None:
    """None where a value given only as a limit could lie on either side."""
    if row.side == BELOW:
        return False if row.value <= low else (row.value <= high and low == -math.inf) or None
    if row.side == ABOVE:
        return False if row.value >= high else (row.value >= low and high == math.inf) or None
    return low <= row.value <= high


def _including(study: Study, rows: Sequence[Reaction]) -> Study:
    factors, conditions = including(study.factors, study.conditions, rows)
    allowed = positions(study.conditions, conditions) >= 0
    return replace(
        study, space=replace(study.space, factors=factors, conditions=conditions, allowed=allowed)
    )


def _outcomes(study: Study, rows: Sequence[Reaction]) -> Outcomes:
    """A condition that was run several times is a success if at least half of the runs were."""
    condition, size = (
        positions(study.conditions, codes_of(study.factors, rows)),
        len(study.space.allowed),
    )
    runs = np.bincount(condition, minlength=size)
    successes = np.bincount(condition, [row.value for row in rows], size)
    return np.select([runs == 0, 2 * successes >= runs], [UNKNOWN, SUCCESS], FAILURE).astype("i1")


def _check_amount(record: Record, account: str) -> None:
    if record.count(SUCCESS) < FEWEST_SUCCESSES:
        raise InputError(
            f"{account} The number of successful conditions is {record.count(SUCCESS)}, and it "
            f"takes {FEWEST_SUCCESSES}. Add records, or relax the thresholds under [precedent]."
        )
    if not record.count(UNKNOWN):
        raise InputError(
            f"{account} Every candidate is in the record, so none is left to rank. Add levels "
            "under [factors]."
        )


def _truth(file: Path, record: Record, rules: RecordSettings) -> Outcomes:
    source = ResultsFile(file=str(file.resolve()), unit=rules.unit)
    rows = _judged(source, record.study, rules, limits.TABLE_LINES).reactions
    wider = _including(record.study, rows)
    truth = _outcomes(wider, rows)[wider.space.allowed]
    if not rules.bounds:  # the file can only be a list of all the successes
        truth[truth == UNKNOWN] = FAILURE
    for outcome, name in ((SUCCESS, "success"), (FAILURE, "failure")):
        if outcome not in truth[record.unrecorded]:
            raise InputError(
                f"{file} has no {name} among the unrecorded candidates, so it cannot score a "
                f"ranking. {rules.rule} Set `at_least` under [precedent], or give a fuller table."
            )
    return truth

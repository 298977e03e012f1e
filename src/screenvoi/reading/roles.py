"""The one rule for what each column is: its role, the reason, and a question if that is not sure.

A factor was set by design, so its levels repeat and cross the others'. Anything else was observed
or written down afterwards. The steps, in order:

1. Set aside what a column shows alone: constants, labels, notes and results that say so.
2. Set aside what only restates another column.
3. Find the design: the plain settings, and whatever completes a grid or a series with them.
4. Judge every column that is left against that design.
5. Doubt any column whose loss would turn reactions that disagree into replicates.
"""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from screenvoi.errors import listing
from screenvoi.reading import layout
from screenvoi.reading.columns import Column
from screenvoi.reading.doubts import Doubt
from screenvoi.reading.headers import Header
from screenvoi.reading.text import fold
from screenvoi.reading.yields import excess

type Role = Literal["response", "factor", "result", "constant", "restatement", "identifier", "note"]
ROLE_ANSWERS = ("factor", "names", "result", "restatement", "identifier", "note")
MOST_SUBSTRATES_OFFERED = 12
FOLLOWS_THE_YIELD = 0.8  # rank correlation


@dataclass(frozen=True)
class Judgement:
    role: Role
    reason: str
    doubt: Doubt | None = None
    as_names: bool = False  # a factor whose numbers only label its levels


def judge_columns(
    columns: list[Column], response: Column, given: dict[str, str], all_factors_given: bool = False
) -> dict[Column, Judgement]:
    """For each column that holds anything. `given` has the roles that the user stated, by name."""
    judge = _Judge([c for c in columns if c.filled or c is response], response)
    for column in judge.columns:
        if column is response:
            judge.found[column] = Judgement("response", "the result to optimise")
        elif column.name in given:
            judge.found[column] = _as_given(column, given[column.name])
        elif evident := _evident(column, judge.columns):
            judge.found[column] = evident
    judge.set_aside_restatements()
    if all_factors_given:
        for column in judge.undecided:
            role: Role = "result" if column.holds_readings else "note"
            judge.found[column] = Judgement(role, "not among the factors given")
    else:
        judge.find_the_design()
        judge.judge_the_rest()
        judge.doubt_lost_distinctions(given)
        judge.doubt_kinds_of_factor(given)
    return {column: judge.found[column] for column in judge.columns}


def _as_given(column: Column, answer: str) -> Judgement:
    if answer in ("factor", "names"):
        return Judgement("factor", "as you said", as_names=answer == "names")
    return Judgement(answer, "as you said")  # type: ignore[arg-type]


def _evident(column: Column, columns: list[Column]) -> Judgement | None:
    header = column.header
    if header.names_a_note:
        return Judgement("note", "its header says so")
    if header.is_bookkeeping and (column.name or column.is_unique):
        return Judgement("identifier", "it labels the reaction, its place or its date")
    if header.names_a_result and not header.names_a_setting:
        if column.holds_readings:
            return Judgement("result", _result_reason(column, "its header names a result"))
        if not column.holds_compounds or len(column.names) == 1:
            return Judgement("note", "it describes the outcome in words")
    if len(column.counts) == 1 or (
        len(column.filled) == 1 and column.cells[0] and header.names_an_amount
    ):
        named = [
            c for c in columns if c.header.words[:1] == header.words[:1] and len(c.counts) == 1
        ]
        if _is_structure(column) and (names := [c for c in named if not _is_structure(c)]):
            return Judgement("restatement", f"the structure or number of {names[0].name}")
        if not header.is_plain_setting and column.holds_remarks:
            return Judgement("note", "the same remark in every row")
        return Judgement("constant", "it was held at one level")
    is_ratio = excess(column.filled[0]) is not None
    if (
        column.is_serial
        and not is_ratio
        and not header.names_a_setting
        and not header.names_a_substrate
    ):
        return Judgement("identifier", "a different label in every row")
    return None


def _is_structure(column: Column) -> bool:
    named = any(word.startswith(("smiles", "inchi", "cas")) for word in column.header.words)
    return named or column.holds_structures


def _result_reason(column: Column, reason: str) -> str:
    if (ee := excess(column.filled[0])) is not None:
        return f"ratios such as {column.filled[0]}, which is an excess of {ee:g}%"
    return reason


class _Judge:
    def __init__(self, columns: list[Column], response: Column) -> None:
        self.columns, self.response = columns, response
        self.rows, self.yields = len(response.cells), response.readings
        self.found: dict[Column, Judgement] = {}
        self.is_closed = False  # is the design a full grid or a series, and so whole as it stands?

    @property
    def undecided(self) -> list[Column]:
        return [column for column in self.columns if column not in self.found]

    @property
    def factors(self) -> list[Column]:
        return [c for c in self.columns if c in self.found and self.found[c].role == "factor"]

    def set_aside_restatements(self) -> None:
        """The most readable of each set is kept: a name, before a structure or a number."""
        kept = self.factors
        for column in sorted(self.undecided, key=_unreadability):
            if sources := self._restated_by(column, kept):
                names = listing([source.name for source in sources])
                self.found[column] = Judgement("restatement", f"fixed by {names}")
            elif column.header.is_plain_setting or not column.is_scattered:
                kept.append(column)

    def _restated_by(self, column: Column, kept: list[Column]) -> list[Column]:
        if source := next((each for each in kept if _restates(column, each)), None):
            return [source]
        return layout.calculated_from(column, kept) if column.numbers else []

    def find_the_design(self) -> None:
        for column in self.undecided:
            if column.header.is_plain_setting and not column.is_scattered:
                self.found[column] = Judgement("factor", "a setting whose levels repeat")
        repeating = [column for column in self.undecided if not column.is_scattered]
        if grid := layout.full_grid_among(self.factors, repeating):
            self._add_factors(grid, "its levels cross those of the other factors")
            self.is_closed = True
        elif series := self._series():
            self._add_factors(series, "it was varied while the other factors were held")
            self.is_closed = True

        free = [column for column in self.undecided if column.header.is_plain_setting]
        needed = layout.combinations_run(self.factors, self.rows) <= 0.8 * self.rows
        matters = any(layout.splits_repeats(c, self.factors, self.yields) > 0.5 for c in free)
        # One such column beside factors that tell all rows apart may be a reading, such as a pH.
        if sum([needed, matters, len(free) > 1, not self.is_closed]) >= 2:
            self._add_factors(free, "a setting that was chosen freely")
            self.is_closed = self.is_closed and not free
        self._add_factors([c for c in free if c.is_round and not self.is_closed], "round settings")

    def _series(self) -> list[Column]:
        """The factors, if they were varied one at a time."""
        resting = [column for column in self.undecided if column.rests]
        likely = [*self.factors, *resting]
        series = self.factors + [
            column
            for column in resting
            if column.header.is_plain_setting
            or layout.varies_alone(column, [other for other in likely if other is not column])
        ]
        return series if layout.is_one_at_a_time(series) else []

    def _add_factors(self, columns: list[Column], reason: str) -> None:
        for column in columns:
            self.found.setdefault(column, Judgement("factor", reason))

    def judge_the_rest(self) -> None:
        for column in self.undecided:
            judge = self._of_scattered if column.is_scattered else self._of_repeating
            if judged := judge(column):
                self.found[column] = judged
        for column in self.undecided:
            tells_rows_apart = layout.splits_repeats(column, self.factors, self.yields) > 0.25
            tells_rows_apart |= not column.is_scattered and layout.tells_all_apart(
                column, self.factors
            )
            why = "neither its header nor the layout of the screen shows which"
            likelier = tells_rows_apart or column.header.is_plain_setting
            self.found[column] = self._in_doubt(column, why, likelier)

    def _of_scattered(self, column: Column) -> Judgement | None:
        header, follows = column.header, abs(layout.rank_correlation(column.readings, self.yields))
        if header.is_plain_setting or (header.names_a_dose and not self.is_closed):
            return None
        among_free = any(factor.is_scattered for factor in self.factors)
        is_ratio = excess(column.filled[0]) is not None
        often_none = np.mean(column.readings == 0) > 0.15 and not header.names_a_setting
        if among_free and not (is_ratio or often_none or self._behaves_as_a_result(column)):
            return None
        if header.names_a_setting and not self.is_closed and column.is_round:
            return None
        reason = "it follows the yield" if follows >= FOLLOWS_THE_YIELD else "its values scatter"
        return Judgement("result", _result_reason(column, f"{reason}, and fit no design"))

    def _behaves_as_a_result(self, column: Column) -> bool:
        """A strong factor follows the yield too, but the other factors do not explain it."""
        follows = abs(layout.rank_correlation(column.readings, self.yields))
        return follows >= 0.5 and layout.share_explained(column, self.factors) > 0.3

    def _of_repeating(self, column: Column) -> Judgement | None:
        header = column.header
        observed: Role = "result" if column.holds_readings else "note"
        set_like = column.holds_reagents or (column.is_round and header.names_a_dose)
        named = column.holds_reagents or self._names_only_a_chemical(header)
        if set_like and named and not self.is_closed and column.counts.max() > 1:
            return Judgement("factor", "its levels repeat, and are reagents or their amounts")
        if set_like:
            return None
        if layout.sorts_the_yields(column, self.yields):
            return Judgement(observed, "it only sorts the yields into ranges")
        if column.holds_remarks:
            return Judgement("note", "it describes reactions in words")
        if not header.names_a_setting:
            if column.holds_readings and self._behaves_as_a_result(column):
                return Judgement("result", "it follows the yield, and the factors explain it")
            if column.is_seldom_filled and not column.holds_readings and column.holds_plain_words:
                return Judgement("note", "a few words, in a few rows")
        # A fractional design adds a factor to a full grid, and balances it exactly.
        balanced = all(layout.is_full_grid([column, factor]) for factor in self.factors)
        balanced = balanced and layout.unevenness(column) == 0
        if self.is_closed and not balanced and not header.is_plain_setting:
            return Judgement(observed, "the design is whole without it")
        return None

    def _names_only_a_chemical(self, header: Header) -> bool:
        """`NaOH equiv`, or `phos equiv` beside `phosphine`, but not `H2 uptake (equiv)`."""
        formulas = map(fold, re.findall(r"[A-Z][a-z]?(?:[A-Z][A-Za-z]*)+", header.text))
        others = [word for c in self.factors if not c.numbers for word in c.header.words]
        known = [*formulas, *others]
        return all(any(x.startswith(word) for x in known) for word in header.unfamiliar_words)

    def _in_doubt(self, column: Column, why: str, likely_a_factor: bool) -> Judgement:
        observed: Role = "result" if column.holds_readings else "note"
        answers = [
            ("It was set", {"role": f"{column.name}=factor"}),
            ("It was observed, or is a label", {"role": f"{column.name}={observed}"}),
        ]
        question = (
            f"Was '{column.name}' ({listing(column.names, 4)}) set before each reaction, or only "
            f"recorded? I cannot tell: {why}."
        )
        doubt = Doubt(question, dict(answers if likely_a_factor else answers[::-1]))
        return Judgement("factor" if likely_a_factor else observed, "a guess", doubt)

    def doubt_lost_distinctions(self, given: dict[str, str]) -> None:
        factors = self.factors
        conditions = layout.combinations_run(factors, self.rows)
        for column, judged in list(self.found.items()):
            if column.name in given or judged.doubt or not column.name:
                continue
            if judged.role not in ("result", "note", "identifier"):
                continue
            if column.holds_readings and self._behaves_as_a_result(column):
                continue
            footnoted = layout.splits_repeats(column.footnotes, factors, self.yields)
            if judged.role == "identifier" and footnoted:
                self.found[column] = Judgement("identifier", "a guess", _doubt_of_footnotes(column))
                continue
            split = layout.splits_repeats(column, factors, self.yields)
            header = column.header
            if header.is_bookkeeping or (header.names_a_result and not header.names_a_setting):
                # These differ between true replicates too, so only a large loss counts.
                crosses = not column.is_unique and layout.is_full_grid([*factors, column])
                counts_repeats = column.is_numbering and header.is_bookkeeping
                hides_a_factor = self.rows > 6 * conditions and not column.holds_readings
                lost = split > 0.5 and ((crosses and not counts_repeats) or hides_a_factor)
                lost = lost and not any(other.doubt for other in self.found.values())
            elif column.is_scattered or column.is_serial:
                lost = split > 0.4 or (column.rests and layout.tells_all_apart(column, factors))
            else:
                explains = layout.tells_all_apart(column, factors) and not header.names_a_note
                lost = split > 0 or explains
            if lost:
                why = "without it, reactions with very different yields would count as replicates"
                likely = split > 0.5 and not header.is_bookkeeping and not header.names_a_result
                self.found[column] = self._in_doubt(column, why, likely)

    def doubt_kinds_of_factor(self, given: dict[str, str]) -> None:
        for column in self.factors:
            if column.name not in given:
                self.found[column] = self._kind_of_factor(column, self.found[column])

    def _kind_of_factor(self, column: Column, judged: Judgement) -> Judgement:
        header, labels = column.header, _numbers_are_labels(column)
        if _could_be_substrates(column, labels is not False) and (
            header.names_a_substrate or not judged.doubt
        ):
            return Judgement("factor", "a guess", _doubt_of_substrates(column), as_names=True)
        if judged.doubt:
            return judged
        if labels:
            return Judgement("factor", "its numbers label reagents, so are names", as_names=True)
        if labels is None:
            return Judgement("factor", "a guess", _doubt_of_numbers(column))
        familiar = (
            header.is_plain_setting
            or header.names_a_setting
            or column.holds_reagents
            or column.unit
        )
        others = [factor for factor in self.factors if factor is not column]
        idle = not familiar and layout.splits_repeats(column, others, self.yields) < 0.1
        if idle and layout.combinations_run(others, self.rows) < 0.6 * self.rows:
            return self._in_doubt(column, "its levels give much the same yields", True)
        return judged


def _restates(column: Column, source: Column) -> bool:
    plain, structure = column.header.is_plain_setting, _is_structure(column)
    same_thing = column.header.words[:1] == source.header.words[:1]
    if plain and not (column.numbers or structure or same_thing):
        return False  # two reagents that changed together are still both reagents
    if plain and not source.numbers and column.header.is_temperature:
        return False  # the winner has to be named with its temperature
    if plain and source.numbers and len(source.counts) > len(column.counts):
        return False  # a finely set number decides much that is a factor in its own right
    if not (
        source.header.names_a_setting or source.header.names_a_substrate or source.holds_reagents
    ):
        # Of two unfamiliar columns, one restates the other only if it is plainly the derived one.
        derived = not source.numbers or (source.is_round and not column.is_round)
        if not derived or len(source.counts) != len(column.counts):
            return False
    chance = layout.chance_of_deciding(source, column)
    if structure and same_thing and source.is_unique:
        return True
    return chance < (1 if structure and (same_thing or not plain) else layout.TOO_RARE_FOR_CHANCE)


def _unreadability(column: Column) -> tuple[object, ...]:
    """Among settings that are alike, fewer levels come first: the others follow from those."""
    header = column.header
    familiar, numeric = header.is_plain_setting or column.holds_reagents, bool(column.numbers)
    dialled = column.is_round and not column.is_numbering
    return (
        not familiar,
        not (familiar or dialled),
        numeric,
        _is_structure(column),
        not header.names_a_setting,
        # An unfamiliar column with few levels may group one with many, as a family does ligands.
        len(column.counts) if numeric and header.is_plain_setting else -len(column.counts),
    )


def _could_be_substrates(column: Column, numbered: bool) -> bool:
    """Substrates cross the other factors as reagents do, so only their names tell them apart."""
    header = column.header
    if column.numbers:
        return numbered and header.names_a_substrate
    if header.names_a_substrate:
        return not header.names_an_amount or column.holds_compounds
    if column.holds_reagents or column.holds_readings:
        return False
    if header.names_a_setting and header.words != ["acid"]:
        return False
    return column.holds_compounds or not column.holds_plain_words


def _numbers_are_labels(column: Column) -> bool | None:
    """None where they could be either labels or amounts."""
    header = column.header
    if not column.numbers or column.unit or header.names_an_amount:
        return False
    values = np.array(column.levels, float)
    if (values % 1).any() or values.min() < 0:
        return False
    if not (header.names_a_reagent or header.names_a_substrate):
        return None if column.is_numbering and len(values) > 2 else False
    if header.names_a_number or (column.is_numbering and len(values) > 5):
        return True
    return False if not (values % 5).any() or len(values) == 2 else None


def _doubt_of_numbers(column: Column) -> Doubt:
    return Doubt(
        f"Are the numbers in '{column.name}' ({listing(column.levels, 6)}) amounts or labels?",
        {
            "Amounts": {"role": f"{column.name}=factor"},
            "Labels of different reagents or set-ups": {"role": f"{column.name}=names"},
            "Labels of repeats, days or plates": {"role": f"{column.name}=identifier"},
        },
    )


def _doubt_of_footnotes(column: Column) -> Doubt:
    marked = [cell for cell, mark in zip(column.cells, column.footnotes.cells, strict=True) if mark]
    return Doubt(
        f"Entries with footnotes ({listing(marked, 4)}) have the same conditions as others, but "
        "very different yields. Are they true repeats?",
        {"Yes": {"role": f"{column.name}=identifier"}},
        "If not, add a column for what the footnotes change, or delete those rows.",
    )


def _doubt_of_substrates(column: Column) -> Doubt:
    offered = column.names[:MOST_SUBSTRATES_OFFERED]
    answers = {"All of them: find general conditions": {"across": column.name}}
    answers |= {f"Decide for {name} alone": {"only": f"{column.name}={name}"} for name in offered}
    free = {"Any: it is ours to choose, like a reagent": {"role": f"{column.name}=names"}}
    return Doubt(
        f"'{column.name}' may be {len(column.names)} substrates, and then the best yield would "
        "only pick the easiest. Which do you need conditions for?",
        answers | free if column.header.names_a_substrate else free | answers,
    )

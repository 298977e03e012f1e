"""What the results files amount to, and what a reader should be told about them."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from screenvoi import limits
from screenvoi.errors import InputError, listing
from screenvoi.reading.tables import is_named
from screenvoi.reading.yields import EXACT
from screenvoi.studies.response import Response
from screenvoi.studies.results import Results
from screenvoi.studies.settings import StudyFile
from screenvoi.studies.study import Study


def check_amount(files: Sequence[Results], response: Response) -> None:
    count = sum(len(results.reactions) for results in files)
    if not limits.FEWEST_REACTIONS <= count <= limits.REACTIONS:
        advice = (
            f" Fill in the {response.plural}." if any(results.not_run for results in files) else ""
        )
        raise InputError(
            f"The screen has {count:,} measured reactions, and needs {limits.FEWEST_REACTIONS} to "
            f"{limits.REACTIONS:,}. {' '.join(results.account() for results in files)}{advice}"
        )
    tallies = [
        Counter(
            (reaction.settings, reaction.value)
            for reaction in results.reactions
            if reaction.side == EXACT and response.low < reaction.value < response.high
        )
        for results in files
    ]
    for (early, earlier), (late, later) in permutations(zip(files, tallies, strict=True), 2):
        repeated = (earlier & later).total()
        if repeated > max(2, earlier.total() / 2):
            raise InputError(
                f"{late.name} repeats {repeated:,} results of {early.name}, so they would count "
                "twice. List only the one that is complete under [screen]."
            )


def column_roles(settings: StudyFile, files: Sequence[Results]) -> dict[str, tuple[str, str]]:
    """The role of each column of the results files, and the reason. The study has the last word."""
    used = dict.fromkeys(settings.constants, "constant") | dict.fromkeys(settings.factors, "factor")
    used |= {given.response: "requirement" for given in settings.requirement}
    used |= {settings.screen.block: "block"} if settings.screen.block else {}
    used[settings.screen.response] = "response"
    roles = {}
    for header in dict.fromkeys(name for results in files for name in results.columns):
        role = used.get(header) or next((x for n, x in used.items() if is_named(header, n)), None)
        drafted = settings.columns.get(header)
        unused = drafted and drafted.role not in ("response", "factor", "constant")
        if drafted and (drafted.role == role or (unused and not role)):
            roles[header] = (str(drafted.role), drafted.reason)
        elif role:
            roles[header] = (role, "the study says so")
        else:
            roles[header] = ("not used", "the study does not name it")
    return roles


def account_of(study: Study, files: Sequence[Results]) -> list[str]:
    """What became of every row."""
    account = [*(results.account() for results in files), *_notes(study, files)]
    if barred := np.count_nonzero(~study.space.allowed[study.screen.condition]):
        account.append(f"Used, but at conditions that may not go to the plant: {barred:,}.")
    if not len(study.lab.under_way) and any(results.not_run for results in files):
        account.append(
            "Rows not yet run can be proposed. If started, name their file as `under_way`."
        )
    for needed in study.limited if files else ():
        used, others = len(needed.screen), max(0, len(study.screen) - len(needed.screen))
        account.append(
            f"{needed.response.name}: {used:,} values used"
            + (
                f"; the other {others:,} reactions formed no product or have no value."
                if others
                else "."
            )
        )
        if used < limits.FEWEST_REACTIONS:
            raise InputError(
                f"{account[-1]} It takes {limits.FEWEST_REACTIONS}. Measure more, or drop the rule."
            )
    return account


def _notes(study: Study, files: Sequence[Results]) -> list[str]:
    factors, low, high = study.factors, study.response.low, study.response.high
    reactions = [reaction for results in files for reaction in results.reactions]
    notes = [
        f"Off the grid, and used at their true values: {factor.name} "
        f"{listing(factor.labels[len(factor.declared) :], 4)}."
        for factor in factors
        if factor.off_grid and not factor.continuous
    ]
    columns = [[reaction.settings[i] for reaction in reactions] for i in range(len(factors))]
    for (f, first), (g, second) in combinations(zip(factors, columns, strict=True), 2):
        pairs = len(set(zip(first, second, strict=True)))
        if 1 < pairs == len(set(first)) == len(set(second)) <= len(reactions) / 2:
            notes.append(
                f"{f.name} and {g.name} always changed together, so their effects cannot be told "
                "apart."
            )
    if beyond := [f"{r.value:g}" for r in reactions if not low <= r.value <= high]:
        notes.append(
            f"Taken as assay error, and read as {low:g} or {high:g}: {listing(beyond, 6)}."
        )
    return notes

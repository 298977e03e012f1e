"""What the results files amount to, and what a reader should be told about them."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, permutations

from screenvoi import limits
from screenvoi.errors import InputError, listing
from screenvoi.reading.tables import is_named
from screenvoi.reading.yields import EXACT
from screenvoi.study.factors import Factor
from screenvoi.study.results import Results
from screenvoi.study.settings import StudyFile


def check_amount(files: Sequence[Results]) -> None:
    count = sum(len(results.reactions) for results in files)
    if not limits.FEWEST_REACTIONS <= count <= limits.REACTIONS:
        raise InputError(
            f"The screen has {count:,} measured reactions, and needs {limits.FEWEST_REACTIONS} to "
            f"{limits.REACTIONS:,}. {' '.join(results.account() for results in files)}"
            + " Fill in the yields."
            * any(results.not_run for results in files)
        )
    tallies = [
        Counter((r.settings, r.value) for r in f.reactions if r.side == EXACT and 0 < r.value < 100)
        for f in files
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
    used[settings.screen.response] = "response"
    if settings.requirement:
        used[settings.requirement.response] = "requirement"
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


def notes(factors: Sequence[Factor], files: Sequence[Results]) -> list[str]:
    reactions = [reaction for results in files for reaction in results.reactions]
    notes = [
        f"Off the grid, and used at their true values: {factor.name} "
        f"{listing(factor.labels[len(factor.declared) :], 4)}."
        for factor in factors
        if factor.off_grid
    ]
    columns = [[reaction.settings[i] for reaction in reactions] for i in range(len(factors))]
    for (f, first), (g, second) in combinations(zip(factors, columns, strict=True), 2):
        pairs = len(set(zip(first, second, strict=True)))
        if 1 < pairs == len(set(first)) == len(set(second)) <= len(reactions) / 2:
            notes.append(
                f"{f.name} and {g.name} always changed together, so their effects cannot be told "
                "apart."
            )
    if beyond := [f"{r.value:g}" for r in reactions if not 0 <= r.value <= 100]:
        notes.append(f"Taken as assay error, and read as 0 or 100: {listing(beyond, 6)}.")
    return notes

"""Load a study file and everything that it names."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, permutations
from pathlib import Path

import numpy as np

from screenvoi.errors import InputError, listing
from screenvoi.study import limits
from screenvoi.study.candidates import (
    Codes,
    check_grid_size,
    distinct,
    excluded,
    factor_index,
    full_grid,
    level_code,
    listed_conditions,
)
from screenvoi.study.factors import Factor, declare_factors
from screenvoi.study.results import Reaction, Results, read_results
from screenvoi.study.settings import LevelCost, Requirement, ResultsFile, StudyFile, read_settings
from screenvoi.study.sheets import read_bytes, read_sheets, read_text
from screenvoi.study.study import Study, codes_of, positions, screen_of
from screenvoi.study.tables import table_with
from screenvoi.study.text import fold
from screenvoi.study.yields import BELOW, DETECTION_LIMIT, Response

FEWEST_REACTIONS = 3
# Columns that the outputs put beside the factors.
RESERVED_NAMES = ("measured", "mean", "q05", "q95", "p_best", "p_beats_incumbent")


def load_study(path: str | Path) -> Study:
    """Read a `study.toml`, or the one in a folder."""
    path = Path(path) / "study.toml" if Path(path).is_dir() else Path(path)
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path} holds results, not a study. Run `screenvoi init {path}` first.")
    return study_from(read_settings(read_text(path), path), path)


def study_from(settings: StudyFile, path: Path) -> Study:
    folder, response, listed = path.parent, settings.screen.response, settings.screen.candidates
    declared = declare_factors(settings.factors, str(path))
    _check_names(declared, response, path)
    for name in settings.round.shared:
        factor_index(declared, name, "round.shared")
    if not listed:
        check_grid_size(declared)

    sources = _sources(settings)
    files = [read_results(source, folder, declared, Response(response)) for source in sources]
    _check_amount(files)
    reactions = [reaction for results in files for reaction in results.reactions]
    factors = tuple(
        factor.including(reaction.settings[column] for reaction in reactions)
        for column, factor in enumerate(declared)
    )

    candidates = listed_conditions(folder / listed, declared) if listed else full_grid(declared)
    candidates = candidates[~excluded(candidates, declared, settings.exclude)]
    under_way = _under_way(settings, folder, declared)
    everything = np.vstack([codes_of(factors, reactions), under_way, candidates])
    conditions = everything[distinct(everything)[0]]
    screen = screen_of(factors, conditions, [results.reactions for results in files])
    allowed = ~excluded(conditions, factors, settings.exclude)
    if not allowed[screen.condition].any():
        raise InputError(f"The [[exclude]] rules in {path} exclude every reaction run. Relax them.")

    account = [*(results.account() for results in files), *_notes(factors, files)]
    second_screen = None
    if requirement := settings.requirement:
        rounds = [
            _second_response(requirement, source, folder, declared, results)
            for source, results in zip(sources, files, strict=True)
        ]
        second_screen = screen_of(factors, conditions, rounds)
        account.append(_second_account(requirement, len(second_screen), len(screen)))

    template = folder / settings.memo.template if settings.memo.template else None
    if template:
        read_bytes(template)  # refuse a missing one before any fitting
    named = [listed, settings.round.under_way, *(n for s in sources for n in (s.file, s.layout))]
    read = [file for file in [path, *(folder / name for name in named if name)] if file.exists()]
    return Study(
        title=settings.title or path.resolve().parent.name,
        factors=factors,
        conditions=conditions,
        allowed=allowed,
        screen=screen,
        economics=settings.economics,
        response=response,
        rules=settings.round,
        costs=_level_costs(settings, factors),
        under_way=np.setdiff1d(positions(conditions, under_way), screen.condition),
        requirement=settings.requirement,
        second_screen=second_screen,
        model=settings.model,
        sampler=settings.sampler,
        families=settings.families,
        template=template,
        folder=folder,
        account=tuple(account),
        inputs={file.resolve(): hashlib.sha256(read_bytes(file)).hexdigest() for file in read},
    )


def _under_way(settings: StudyFile, folder: Path, factors: Sequence[Factor]) -> Codes:
    name = settings.round.under_way
    if not name:
        return np.zeros((0, len(factors)), np.int16)
    listed = [(folder / source.file).resolve() for source in settings.screen.file]
    if (folder / name).resolve() not in listed:
        table = table_with(read_sheets(folder / name), [factor.name for factor in factors])
        response = Response(settings.screen.response)
        source = ResultsFile(file=name, unit="percent")
        has_column = table.column(response.name) is not None
        if has_column and read_results(source, folder, factors, response).reactions:
            raise InputError(
                f"{name} is listed as under way, but it holds results. Add it to `file` under "
                "[screen] as well, so that they are used."
            )
    return listed_conditions(folder / name, factors)


def _level_costs(settings: StudyFile, factors: Sequence[Factor]) -> dict[str, dict[str, LevelCost]]:
    costs = {}
    for name, by_level in settings.costs.items():
        factor = factors[factor_index(factors, name, "[costs]")]
        codes = [level_code(factor, level, f"[costs.{name}]") for level in by_level]
        costs[name] = {factor.labels[c]: x for c, x in zip(codes, by_level.values(), strict=True)}
    return costs


def _second_response(
    requirement: Requirement,
    source: ResultsFile,
    folder: Path,
    factors: Sequence[Factor],
    yields: Results,
) -> list[Reaction]:
    """Only where product formed: elsewhere a purity or an ee means nothing, whatever was typed."""
    formed = {r.line for r in yields.reactions if r.side != BELOW and r.value >= DETECTION_LIMIT}
    response = Response(requirement.response, *requirement.ends, is_yield=False)
    source = source.model_copy(update={"unit": requirement.unit})
    return [
        replace(reaction, value=requirement.scaled(reaction.value))
        for reaction in read_results(source, folder, factors, response).reactions
        if reaction.line in formed
    ]


def _second_account(requirement: Requirement, used: int, reactions: int) -> str:
    account = (
        f"{requirement.response}: {used:,} values used; the other {reactions - used:,} reactions "
        "formed no product or have no value."
    )
    if used < FEWEST_REACTIONS:
        raise InputError(f"{account} It takes {FEWEST_REACTIONS}. Measure more, or drop the rule.")
    return account


def _sources(settings: StudyFile) -> list[ResultsFile]:
    """Each results file, with what [screen] says for all of them filled in."""
    shared = settings.screen.model_dump(include={"sheet", "unit", "layout", "round"})
    return [
        source.model_copy(update=shared | source.model_dump(include=set(shared), exclude_none=True))
        for source in settings.screen.file
    ]


def _check_names(factors: Sequence[Factor], response: str, path: Path) -> None:
    for factor in factors:
        if factor.name in RESERVED_NAMES or fold(factor.name) == fold(response):
            raise InputError(
                f"In {path}, the factor '{factor.name}' has the name of the response or of a "
                "forecast column. Rename or remove it."
            )


def _check_amount(files: Sequence[Results]) -> None:
    count = sum(len(results.reactions) for results in files)
    if not FEWEST_REACTIONS <= count <= limits.REACTIONS:
        raise InputError(
            f"The screen has {count:,} measured reactions, and needs from {FEWEST_REACTIONS} to "
            f"{limits.REACTIONS:,}. {' '.join(results.account() for results in files)}"
        )
    tallies = [Counter((r.settings, r.value, r.side) for r in f.reactions) for f in files]
    for (early, earlier), (late, later) in permutations(zip(files, tallies, strict=True), 2):
        if len({value for _, value, _ in earlier}) > 2 and earlier <= later:
            raise InputError(
                f"{late.name} repeats every result in {early.name}, so they would count twice. "
                f"List only {late.name} under [screen]."
            )


def _notes(factors: Sequence[Factor], files: Sequence[Results]) -> list[str]:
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

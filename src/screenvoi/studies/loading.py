"""Load a study file and everything that it names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from screenvoi import limits
from screenvoi.arguments import checked
from screenvoi.arrays import positions
from screenvoi.errors import InputError, asked_under
from screenvoi.reading.files import hashes, read_bytes, read_text
from screenvoi.reading.text import fold
from screenvoi.reading.workbooks import WORKBOOK_READERS
from screenvoi.reading.yields import BELOW
from screenvoi.studies.account import account_of, check_amount, column_roles
from screenvoi.studies.blocks import blocks_of
from screenvoi.studies.candidates import (
    check_grid_size,
)
from screenvoi.studies.declared_space import space_of
from screenvoi.studies.factors import (
    Factor,
    declare_factor,
    declare_factors,
    factor_index,
    level_code,
)
from screenvoi.studies.filled_down import filled_down
from screenvoi.studies.knowledge import Knowledge
from screenvoi.studies.new_levels import with_named_levels
from screenvoi.studies.plant import Plant
from screenvoi.studies.predictors import predictor_file, read_predictor
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.response import Response
from screenvoi.studies.results import Reaction, Results, read_results
from screenvoi.studies.screen import codes_of, screen_of
from screenvoi.studies.settings import (
    PER_UNIT,
    LevelCost,
    Reading,
    RequirementSettings,
    ResultsFile,
    StudyFile,
)
from screenvoi.studies.similarity import likeness
from screenvoi.studies.space import Space
from screenvoi.studies.span import spanned
from screenvoi.studies.study import Lab, Modelling, Sources, Study
from screenvoi.studies.value import worked_out
from screenvoi.validation import parsed_toml, read_toml

# Columns that the outputs put beside the factors.
FORECAST_COLUMNS = ("measured", "mean", "q05", "q95", "p_best", "p_beats_incumbent")


@checked
def load_study(path: str | Path, with_results: bool = True) -> Study:
    """Read a `study.toml`, or the one in a folder.

    Without its results a study has an empty screen, and needs no [screen] or [economics].
    """
    settings, path = study_file(path)
    for section in ("screen", "economics"):
        if with_results and section not in settings.model_fields_set:
            raise InputError(f"In {path}, `{section}` is missing. Add it.")
    return study_from(settings, path, with_results)


def study_file(path: str | Path) -> tuple[StudyFile, Path]:
    path = Path(path) / "study.toml" if Path(path).is_dir() else Path(path)
    if path.suffix.lower() in (".csv", ".tsv", *WORKBOOK_READERS):
        raise InputError(f"{path} holds results, not a study. Run `screenvoi init {path}` first.")
    text = read_text(path)
    if questions := parsed_toml(text, path).get("unanswered"):
        raise InputError(
            f"{path} is a draft that rests on guesses. Correct it, then delete its `unanswered` "
            f"list, which says: {' '.join(map(str, np.ravel(questions)))}"
        )
    return read_toml(StudyFile, text, path), path


def study_from(settings: StudyFile, path: Path, with_results: bool = True) -> Study:
    folder, response = path.parent, settings.screen.as_response
    settings = with_named_levels(settings, path) if with_results else settings
    declared, constants = _declared(settings, path)
    sources = results_files(settings) if with_results else []
    files = [
        read_results(
            source,
            folder,
            declared,
            response,
            constants=constants,
            for_model=settings.model.columns,
        )
        for source in sources
    ]
    if with_results:
        check_amount(files, response)
    reactions = [reaction for results in files for reaction in results.reactions]
    if files and settings.screen.round and not any(reaction.when for reaction in reactions):
        raise InputError(f"No results file has the round column '{settings.screen.round}'. Add it.")
    if files and settings.screen.block and not any(reaction.block for reaction in reactions):
        raise InputError(f"No results file has the block column '{settings.screen.block}'. Add it.")
    started = _under_way(settings, folder, declared, files) if files else []

    limited = _limited_results(settings, folder, declared, constants, files)
    measured = [reaction for rounds in limited.values() for batch in rounds for reaction in batch]

    plant = _plant(settings, declared)
    space = space_of(settings, path, declared, plant, reactions, [*started, *measured])
    response = _spanned(response, reactions, _marks_on(response.name, settings))
    screen = screen_of(space, response, [results.reactions for results in files])
    requirements = [
        Requirement(response, given.at_least, given.at_most, screen)
        if fold(given.response) == fold(response.name)
        else _requirement(given, space, limited.get(given.response, []))
        for given in settings.requirement
    ]
    under_way = np.unique(positions(space.conditions, codes_of(space.factors, started)))
    study = Study(
        title=settings.title or path.resolve().parent.name,
        space=replace(space, constants=constants, families=settings.families),
        screen=screen,
        response=response,
        requirements=tuple(requirements),
        plant=plant,
        lab=Lab(settings.round, _level_costs(settings, space.factors), under_way),
        modelling=Modelling(settings.model, settings.sampler, _assay_error(settings, response)),
    )
    if settings.economics:
        study = replace(study, economics=worked_out(settings.economics, study))
    study = replace(study, sources=_sources(settings, path, study, files))
    return study.with_modelling(knowledge=_knowledge(settings, study, with_results))


def _declared(settings: StudyFile, path: Path) -> tuple[tuple[Factor, ...], tuple[Factor, ...]]:
    """The factors and the constants."""
    factors = declare_factors(settings.factors, str(path), settings.units)
    constants = tuple(
        declare_factor(name, [level], str(path), settings.units)
        for name, level in settings.constants.items()
        if name not in settings.factors
    )
    for name in settings.units:
        factor_index([*factors, *constants], name, "[units]")
    _check_names(factors, settings.screen.response, path)
    for name, column in settings.model.columns.items():
        if fold(column) == fold(settings.screen.response):
            raise InputError(
                f"In {path}, model.data.{name} names the response, which would show the model its "
                "held-out results. Remove it: the results are in `y`."
            )
    for name in settings.round.widen if isinstance(settings.round.widen, list) else ():
        factor_index([*factors, *constants], name, "round.widen")
    for name in settings.round.shared:
        factor_index([*factors, *constants], name, "round.shared")
    names = [fold(given.response) for given in settings.requirement]
    for given in settings.requirement:
        _check_names(factors, given.response, path)
        if names.count(fold(given.response)) > 1:
            raise InputError(
                f"In {path}, two requirements name '{given.response}'. Put `at_least` and "
                "`at_most` in one."
            )
    if not settings.screen.candidates and not any(factor.continuous for factor in factors):
        check_grid_size(factors)
    return factors, constants


def _plant(settings: StudyFile, factors: Sequence[Factor]) -> Plant:
    if across := settings.screen.across:
        count = len(factors[factor_index(factors, across, "screen.across")].declared)
        if not 1 < count <= limits.SUBSTRATES or len(factors) == 1:
            raise InputError(
                f"screen.across names '{across}', which has {count:,} levels. It needs 2 to "
                f"{limits.SUBSTRATES}, and another factor to choose."
            )
    for name in settings.tolerance:
        factor = factors[factor_index(factors, name, "[tolerance]")]
        if not factor.numeric or len(factor.declared) < 2 or name == across:
            raise InputError(f"[tolerance] names '{name}', which is no setting that is varied.")
    for given in settings.requirement if across or settings.tolerance else ():
        if len(given.marks) == 2 and given.response != settings.screen.response:
            raise InputError(
                f"The limit on '{given.response}' has two sides, and only one can be tested across "
                "substrates or tolerances. Keep the side that is at risk."
            )
    return Plant(across, settings.screen.summary, settings.tolerance)


def _marks_on(name: str, settings: StudyFile) -> list[float]:
    limited = [given for given in settings.requirement if fold(given.response) == fold(name)]
    return [mark for given in limited for mark in given.marks]


def _spanned(response: Response, reactions: Sequence[Reaction], marks: list[float]) -> Response:
    values = np.array([reaction.value for reaction in reactions])
    return spanned(response, values, np.array([r.side for r in reactions], np.int8), marks)


def _assay_error(settings: StudyFile, response: Response) -> float | None:
    """On the standard scale."""
    if not (stated := settings.screen.assay_error):
        return stated
    most = limits.ASSAY_ERROR * response.units_per_hundredth
    if stated > most and (response.span or math.isfinite(response.high - response.low)):
        raise InputError(
            f"`screen.assay_error` is {stated:g}, but can be at most {most:.3g}. Give the standard "
            f"deviation of repeats, in {response.gain_unit}."
        )
    return round(stated / response.units_per_hundredth, 9)


def _sources(settings: StudyFile, path: Path, study: Study, files: Sequence[Results]) -> Sources:
    folder = path.parent
    template = folder / settings.memo.template if settings.memo.template else None
    if template:
        read_bytes(template)  # refuse a missing one before any fitting
    named = [settings.screen.candidates, settings.round.under_way]
    named += [name for s in results_files(settings)[: len(files)] for name in (s.file, s.layout)]
    named += [name for s in settings.similarity.values() for name in (s.descriptors, s.smiles)]
    paths = [path, *(folder / name for name in named if name)]
    paths += [predictor_file(given, folder) for given in settings.predictors]
    return Sources(
        folder=folder,
        inputs=hashes(filter(Path.exists, paths)),
        template=template,
        account=tuple(account_of(study, files)),
        columns=column_roles(settings, files),
        filled_down=_filled_down(study, files),
        blocks=_block_names(files),
    )


def _block_names(files: Sequence[Results]) -> tuple[str, ...]:
    blocks = blocks_of([results.reactions for results in files])[1]
    if len(blocks) > limits.BLOCKS:
        raise InputError(
            f"The results fall in {len(blocks):,} blocks; the limit is {limits.BLOCKS}. Name a "
            "column of days or plates as `block`, not one that differs for each reaction."
        )
    labels = [label for _, label in blocks]
    return tuple(
        label if labels.count(label) == 1 and label else f"{files[file].name} {label}".strip()
        for file, label in blocks
    )


def _filled_down(study: Study, files: Sequence[Results]) -> tuple[tuple[int, float, str], ...]:
    found = []
    for results in files:
        for rows, sign in filled_down(results.reactions, study.response):
            conditions = study.space.find([reaction.settings for reaction in rows]).tolist()
            values = study.response.standard([reaction.value for reaction in rows]).tolist()
            pairs = zip(conditions, values, strict=True)
            found += [(*pair, f"in {results.name}, {sign}") for pair in pairs]
    return tuple(found)


def _knowledge(settings: StudyFile, study: Study, with_predictors: bool) -> Knowledge:
    found = Knowledge()
    for name, similarity in settings.similarity.items():
        factor = study.factors[factor_index(study.factors, name, "[similarity]")]
        families = settings.families.get(name, {})
        with asked_under(f"similarity.{name}"):
            found.likeness[name] = likeness(factor, similarity, families, study.sources.folder)
    for given in settings.predictors if with_predictors else ():
        if (name := given.name or given.column or given.file) in found.predictors:
            raise InputError(f"Two [[predictors]] are called '{name}'. Give each its own `name`.")
        with asked_under("[predictors]"):
            found.predictors[name] = read_predictor(given, study)
        if _ranks_by_own_screen(
            settings, predictor_file(given, study.sources.folder), study.sources.folder
        ):
            raise InputError(
                f"{given.file} ranks conditions by this same screen, which would count twice. Give "
                "[precedent] a `file` of other records, or remove the predictor."
            )
    return found


def _ranks_by_own_screen(settings: StudyFile, file: Path, folder: Path) -> bool:
    """Is this what `precedent` wrote for this very study, from one of its results files?"""
    record = settings.precedent.get("file")
    shared = not record or any(repr(source.file) in repr(record) for source in settings.screen.file)
    ours = bool(settings.precedent) or file.resolve().parent.parent == folder.resolve()
    return file.name == "precedent.csv" and ours and shared


def _under_way(
    settings: StudyFile, folder: Path, factors: Sequence[Factor], files: Sequence[Results]
) -> list[Reaction]:
    """The rows of the `under_way` file that have no result yet."""
    if not (name := settings.round.under_way):
        return []
    path, response = (folder / name).resolve(), settings.screen.as_response
    listed = [(folder / source.file).resolve() for source in settings.screen.file]
    if path in listed:
        found = files[listed.index(path)]
    else:
        source = ResultsFile(file=name, unit="percent")
        found = read_results(source, folder, factors, response, optional=True)
        if found.reactions:
            raise InputError(
                f"{name} is listed as under way, but it holds results. Add it to `file` under "
                "[screen] as well, so that they are used."
            )
    return found.pending(np.nan)


def _level_costs(settings: StudyFile, factors: Sequence[Factor]) -> dict[str, dict[str, LevelCost]]:
    costs = {}
    for name, by_level in settings.costs.items():
        factor = factors[factor_index(factors, name, "[costs]")]
        rate = by_level.get(PER_UNIT)
        if rate and (rate.once or rate.per_reaction or not factor.numeric):
            raise InputError(
                f"In [costs.{name}], `{PER_UNIT}` is the plant's cost for one unit of a numeric "
                f"factor. Write it as {PER_UNIT} = {{ plant = 8000 }}, and other costs by level."
            )
        costs[name] = {
            level
            if level == PER_UNIT
            else factor.labels[level_code(factor, level, f"[costs.{name}]")]: cost
            for level, cost in by_level.items()
        }
    return costs


def _limited_results(
    settings: StudyFile,
    folder: Path,
    declared: Sequence[Factor],
    constants: Sequence[Factor],
    files: Sequence[Results],
) -> dict[str, list[list[Reaction]]]:
    """Of each other response, by file. Beside no product, a purity or an ee means nothing."""
    main, found = settings.screen.as_response, dict[str, list[list[Reaction]]]()
    others = [given for given in settings.requirement if fold(given.response) != fold(main.name)]
    for source, results in zip(results_files(settings), files, strict=False):
        failed = {
            r.line
            for r in results.reactions
            if main.is_yield and (r.side == BELOW or not main.formed(r.value))
        }
        for given in others:
            with asked_under("requirement"):
                read = read_results(
                    source,
                    folder,
                    declared,
                    given.as_response,
                    constants=constants,
                    for_model=settings.model.columns,
                )
            kept = [reaction for reaction in read.reactions if reaction.line not in failed]
            found.setdefault(given.response, []).append(kept)
    return found


def _requirement(
    given: RequirementSettings, space: Space, rounds: list[list[Reaction]]
) -> Requirement:
    reactions = [reaction for batch in rounds for reaction in batch]
    response = _spanned(given.as_response, reactions, given.marks)
    return Requirement(response, given.at_least, given.at_most, screen_of(space, response, rounds))


def results_files(settings: StudyFile) -> list[ResultsFile]:
    """Each results file, with what [screen] says for all of them filled in."""
    shared = settings.screen.model_dump(include=set(Reading.model_fields))
    return [
        source.model_copy(update=shared | source.model_dump(include=set(shared), exclude_none=True))
        for source in settings.screen.file
    ]


def _check_names(factors: Sequence[Factor], response: str, path: Path) -> None:
    for factor in factors:
        if factor.name in FORECAST_COLUMNS or fold(factor.name) == fold(response):
            raise InputError(
                f"In {path}, the factor '{factor.name}' has the name of the response or of a "
                "forecast column. Rename or remove it."
            )

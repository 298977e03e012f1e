"""A study: the factors, the screen, the candidate conditions and the economics."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from screenvoi.errors import InputError, listing
from screenvoi.study import limits
from screenvoi.study.candidates import (
    Codes,
    check_grid_size,
    distinct,
    excluded,
    full_grid,
    listed_conditions,
)
from screenvoi.study.factors import Factor, declare_factors
from screenvoi.study.results import Reaction, Results, read_results
from screenvoi.study.settings import (
    Economics,
    Level,
    ModelSettings,
    ResultsFile,
    SamplerSettings,
    StudyFile,
    changed,
    read_settings,
)
from screenvoi.study.sheets import read_bytes, read_text
from screenvoi.study.text import fold

FEWEST_REACTIONS = 3
# Columns that the outputs put beside the factors.
RESERVED_NAMES = ("measured", "mean", "q05", "q95", "p_best", "p_beats_incumbent")


@dataclass(frozen=True)
class Screen:
    """The reactions run, in an order that does not depend on their order in the files."""

    condition: NDArray[np.intp]  # row of Study.conditions
    value: NDArray[np.float64]  # percent, within 0 to 100; the limit of a censored row
    side: NDArray[np.int8]
    round: NDArray[np.intp]  # which file it came from

    def __len__(self) -> int:
        return len(self.value)


@dataclass(frozen=True)
class Study:
    title: str
    factors: tuple[Factor, ...]
    conditions: Codes  # every candidate and every condition run, sorted
    allowed: NDArray[np.bool_]  # false for a condition that was run but that a rule excludes
    screen: Screen
    economics: Economics
    response: str = "yield"
    model: ModelSettings = field(default_factory=ModelSettings)
    sampler: SamplerSettings = field(default_factory=SamplerSettings)
    folder: Path = Path()
    account: tuple[str, ...] = ()  # what became of every row
    inputs: dict[Path, str] = field(default_factory=dict)  # each file read, and its hash

    @cached_property
    def open(self) -> NDArray[np.intp]:
        """The conditions not yet run."""
        return np.flatnonzero(self.runs == 0)

    @cached_property
    def runs(self) -> NDArray[np.intp]:
        return np.bincount(self.screen.condition, minlength=len(self.conditions))

    @cached_property
    def run(self) -> NDArray[np.intp]:
        """The conditions that have been run."""
        return np.flatnonzero(self.runs)

    def condition_means(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """From one value a reaction, along the last axis, to one for each of `run`."""
        starts = np.searchsorted(self.screen.condition, self.run)
        return np.add.reduceat(values, starts, axis=-1, dtype=float) / self.runs[self.run]

    def with_seed(self, seed: int | None) -> "Study":
        if seed is None:
            return self
        return replace(self, sampler=changed(self.sampler, seed=seed))

    def condition(self, index: int) -> dict[str, Level]:
        codes = self.conditions[index]
        return {f.name: f.levels[code] for f, code in zip(self.factors, codes, strict=True)}

    def frame(self, indices: NDArray[np.intp] | slice = slice(None)) -> pd.DataFrame:
        """Conditions with one column a factor: numbers as numbers, names as categories."""
        return pd.DataFrame(
            {
                factor.name: np.array(factor.levels)[codes]
                if factor.numeric
                else pd.Categorical.from_codes(codes, pd.Index(factor.labels))
                for factor, codes in zip(self.factors, self.conditions[indices].T, strict=True)
            }
        )

    def to_frame(self) -> pd.DataFrame:
        """The screen, one row a reaction."""
        frame = self.frame(self.screen.condition)
        frame[self.response] = self.screen.value
        frame["censored"] = np.array(["below", "no", "above"])[self.screen.side + 1]
        return frame

    def __repr__(self) -> str:
        shape = " x ".join(f"{len(f.declared)} {f.name}" for f in self.factors)
        size = f"{len(self.screen):,} reactions among {len(self.conditions):,} conditions ({shape})"
        return "\n".join([self.title, size, *self.account])


def assemble(
    factors: Sequence[Factor], candidates: Codes, rounds: Sequence[Sequence[Reaction]]
) -> tuple[tuple[Factor, ...], Codes, Screen]:
    """Factors with their off-grid settings, all conditions, and the screen in canonical order."""
    reactions = [reaction for batch in rounds for reaction in batch]
    grown = tuple(
        factor.including(reaction.settings[column] for reaction in reactions)
        for column, factor in enumerate(factors)
    )
    run = np.array([list(map(Factor.code, grown, r.settings)) for r in reactions], np.int16)
    everything = np.vstack([run.reshape(-1, len(grown)), candidates])
    first, place = distinct(everything)
    condition = place[: len(reactions)]
    value = np.clip([reaction.value for reaction in reactions], 0.0, 100.0)
    side = np.array([reaction.side for reaction in reactions], np.int8)
    origin = np.repeat(np.arange(len(rounds)), [len(batch) for batch in rounds])
    order = np.lexsort((origin, side, value, condition))
    screen = Screen(condition[order], value[order], side[order], origin[order])
    return grown, everything[first], screen


def load_study(path: str | Path) -> Study:
    """Read a `study.toml`, or the one in a folder, and everything that it names."""
    path = Path(path) / "study.toml" if Path(path).is_dir() else Path(path)
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"{path} holds results, not a study. Run `screenvoi init {path}` first.")
    return study_from(read_settings(read_text(path), path), path)


def study_from(settings: StudyFile, path: Path) -> Study:
    folder, screen_settings = path.parent, settings.screen
    factors = declare_factors(settings.factors, str(path))
    _check_names(factors, screen_settings.response, path)
    if not screen_settings.candidates:
        check_grid_size(factors)

    sources = _sources(settings)
    files = [read_results(s, folder, factors, screen_settings.response) for s in sources]
    _check_amount(files)
    if screen_settings.candidates:
        candidates = listed_conditions(folder / screen_settings.candidates, factors)
    else:
        candidates = full_grid(factors)
    candidates = candidates[~excluded(candidates, factors, settings.exclude)]
    grown, conditions, screen = assemble(factors, candidates, [f.reactions for f in files])
    allowed = ~excluded(conditions, grown, settings.exclude)
    if not allowed[screen.condition].any():
        raise InputError(f"The [[exclude]] rules in {path} exclude every reaction run. Relax them.")

    named = [screen_settings.candidates, *(n for s in sources for n in (s.file, s.layout))]
    read = [file for file in [path, *(folder / name for name in named if name)] if file.exists()]
    return Study(
        title=settings.title or path.resolve().parent.name,
        factors=grown,
        conditions=conditions,
        allowed=allowed,
        screen=screen,
        economics=settings.economics,
        response=screen_settings.response,
        model=settings.model,
        sampler=settings.sampler,
        folder=folder,
        account=(*(results.account() for results in files), *_notes(grown, files)),
        inputs={file.resolve(): hashlib.sha256(read_bytes(file)).hexdigest() for file in read},
    )


def _sources(settings: StudyFile) -> list[ResultsFile]:
    """Each results file, with what [screen] says for all of them filled in."""
    shared = settings.screen.model_dump(include={"sheet", "unit", "layout"})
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
    if beyond := [f"{r.value:g}" for r in reactions if not 0 <= r.value <= 100]:
        notes.append(f"Taken as assay error, and read as 0 or 100: {listing(beyond, 6)}.")
    return notes

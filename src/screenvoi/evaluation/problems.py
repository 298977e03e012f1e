"""Complete tables, and the screens that a replay draws from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from screenvoi import limits
from screenvoi.arrays import Codes, Floats, Indices, positions
from screenvoi.errors import InputError, listing
from screenvoi.evaluation.campaign import Limited, SimulatedLab
from screenvoi.progress import log
from screenvoi.reading.columns import columns_of
from screenvoi.reading.files import read_text
from screenvoi.reading.roles import judge_columns
from screenvoi.reading.tables import read_table
from screenvoi.reading.text import fold
from screenvoi.reading.yields import BELOW
from screenvoi.studies.candidates import check_grid_size, listed_conditions
from screenvoi.studies.factors import Factor, declare_factors
from screenvoi.studies.plant import Plant
from screenvoi.studies.response import BEST, Response
from screenvoi.studies.results import Reaction, read_results
from screenvoi.studies.screen import codes_of
from screenvoi.studies.settings import Economics, Objective, RequirementSettings, ResultsFile
from screenvoi.studies.space import Space
from screenvoi.studies.study import Study
from screenvoi.validation import Section, read_toml

USUAL_SEPARATOR = "substrate"
LEVEL_DROPS = 400
A_YIELD = Objective(response="yield")
SCREEN_COLUMNS = ("screen", "chemist")  # tell apart the screens of one file


class Benchmark(Section):
    screen_size: Annotated[dict[str, int], Field(min_length=1)]


@dataclass(frozen=True)
class Problem:
    family: str
    name: str
    factors: tuple[Factor, ...]
    conditions: Codes  # sorted
    yields: Floats  # the mean of each condition's runs, in the response's own unit
    runs: Floats  # a row a condition, padded with NaN
    objective: Objective = A_YIELD
    limited: Sequence[Limited] = ()

    def unscreened(self, seed: int, economics: Economics) -> Study:
        """All that a model gets, once results are added: it is not even told the table's name."""
        space = Space.all_allowed(self.factors, self.conditions)
        response, plant = (
            self.objective.as_response,
            Plant(self.objective.across, self.objective.summary),
        )
        study = Study("", space, response=response, plant=plant, economics=economics)
        return study.with_sampler(seed=seed)

    def lab(self, seed: int, hide_replicates: bool) -> SimulatedLab:
        if not hide_replicates:
            return SimulatedLab(self.yields[:, None], self.limited)
        lots = np.random.default_rng([seed, 1]).random(self.runs.shape) + np.isnan(self.runs)
        return SimulatedLab(np.take_along_axis(self.runs, lots.argsort(1), 1), self.limited)


def assay_error(problems: Sequence[Problem]) -> float:
    """The sd of repeats from 50% yield up, if at a lower share p it is 4 p (1 - p) times that."""
    variance = expected = np.float64(0)
    for problem in problems:
        runs = problem.runs[np.isfinite(problem.runs).sum(1) > 1]
        share = np.minimum(np.nanmean(runs, 1) / BEST, 0.5)
        variance += np.nanvar(runs, 1, ddof=1).sum()
        expected += np.sum((4 * share * (1 - share)) ** 2)
    if not expected:
        raise InputError("No other problem has replicates to learn from. Give --assay-error.")
    return round(float(np.sqrt(variance / expected)), 1)


def first_plate(conditions: Codes, size: int, seed: int) -> Indices:
    """How chemists start: levels are dropped at random until few combinations are left."""
    rng, rows = np.random.default_rng(seed), np.arange(len(conditions))
    for _ in range(LEVEL_DROPS):
        levels = conditions[rows, rng.integers(conditions.shape[1])]
        if len(rest := rows[levels != rng.choice(np.unique(levels))]) >= size:
            rows = rest
    return rng.choice(rows, size, replace=False)


def given_screens(path: Path, problem: Problem, size: int) -> list[Indices]:
    """The first `size` conditions of each screen in a file that has so many."""
    table = read_table(path, [factor.name for factor in problem.factors])
    rows = positions(problem.conditions, listed_conditions(table, problem.factors))
    if (rows < 0).any():
        line = table.rows[int(rows.argmin())].line
        raise InputError(f"{path}, row {line}: the table has no such condition. Remove the row.")
    label = next((c for name in SCREEN_COLUMNS if (c := table.column(name)) is not None), None)
    owners = ["" if label is None else fold(row[label]) for row in table.rows]
    screens = pd.Series(rows).groupby(owners, sort=False).unique()
    if not (found := [screen[:size] for screen in screens if len(screen) >= size]):
        longest = max(map(len, screens), default=0)
        raise InputError(f"No screen in {path} has {size} conditions. Give --size {longest}.")
    return found


def families(path: Path, size: int | None) -> Iterator[tuple[Path, int]]:
    """Each table with its screen size. A .toml file lists several, as [screen_size] family = n."""
    if path.suffix != ".toml":
        yield path, 24 if size is None else size
        return
    for family, own_size in read_toml(Benchmark, read_text(path), path).screen_size.items():
        yield path.with_name(f"{family}.csv"), own_size if size is None else size


def read_problems(
    path: Path,
    size: int,
    objective: Objective = A_YIELD,
    by: str | None = None,
    requirements: Sequence[RequirementSettings] = (),
) -> list[Problem]:
    """Columns that are neither results nor identifiers are factors. Replicates are averaged."""
    response, across = objective.response, objective.across
    table = read_table(path, [response])
    outcome = table.columns([response, *([by] if by else [])])[0]
    separator = table.column(by or USUAL_SEPARATOR)
    if across:
        objective = objective.model_copy(update={"across": table.header[table.index(across)]})
        separator = None if separator == table.index(across) else separator
    if separator == outcome:
        raise InputError(f"--by names the response, '{response}'. Name a column of conditions.")
    # Another result, such as a conversion, would tell the model the hidden yields.
    columns = columns_of(table)
    given = {} if separator is None else {table.header[separator]: "factor"}
    given |= {objective.across: "factor"} if objective.across else {}
    given |= {table.header[table.index(each.response)]: "result" for each in requirements}
    roles = judge_columns(columns, columns[outcome], given) if table.rows else {}
    columns = [
        column
        for column, judged in roles.items()
        if judged.role == "factor"
        or (judged.role == "restatement" and column.header.is_plain_setting)
    ]
    log.info("%s: columns used are %s", path.name, listing([column.name for column in columns], 20))
    if not columns or not table.rows:
        raise InputError(f"{path} needs a column for each factor and a row for each condition.")
    factors = declare_factors({column.name: column.levels for column in columns}, str(path))
    source = ResultsFile(file=str(path), sheet=table.sheet.tab)

    def results(of: Response) -> list[Reaction]:
        return read_results(source, Path(), factors, of, limits.TABLE_LINES).reactions

    def values(reactions: Sequence[Reaction]) -> pd.Series:
        """By line, with one under a limit taken as none."""
        return pd.Series(
            {r.line: min(r.value, 0) if r.side == BELOW else r.value for r in reactions},
            dtype=float,
        )

    main = objective.as_response
    found = results(main)
    frame = pd.DataFrame(codes_of(factors, found), [reaction.line for reaction in found])
    yields = values(found)
    others = [
        (each, values(results(each.as_response)).reindex(frame.index)) for each in requirements
    ]
    names = [factor.name for factor in factors]
    split = None if separator is None else names.index(table.header[separator])
    problems = []
    for code, part in frame.groupby(np.zeros(len(frame)) if split is None else frame[split]):
        varied = [column for column in part if part[column].nunique() > 1]
        name = path.stem if split is None else factors[split].labels[code]
        keys = [part[c] for c in varied or list(part)]
        grouped = yields[part.index].groupby(keys)
        means, runs = grouped.mean(), np.full((grouped.ngroups, grouped.size().max()), np.nan)
        runs[grouped.ngroup(), grouped.cumcount()] = yields[part.index].clip(main.low, main.high)
        if not limits.FEWEST_REACTIONS <= size < min(len(means), limits.REACTIONS):
            raise InputError(
                f"A screen of {size} cannot be drawn from '{name}', which has {len(means):,} "
                f"conditions. Give a --size from {limits.FEWEST_REACTIONS} to one less than that."
            )
        used = [np.unique(means.index.get_level_values(c), return_inverse=True) for c in varied]
        own = tuple(
            replace(factors[c], declared=tuple(factors[c].levels[code] for code in codes))
            for c, (codes, _) in zip(varied, used, strict=True)
        )
        check_grid_size(own, len(means))
        conditions = np.column_stack([place for _, place in used]).astype(np.int16)
        truth = means.clip(main.low, main.high).to_numpy()
        limited = [(each, x[part.index].groupby(keys).mean().to_numpy()) for each, x in others]
        problem = Problem(
            path.stem, name, own, conditions, truth, np.sort(runs), objective, limited
        )
        problems.append(_on_every_substrate(problem) if across else problem)
    return problems


def _on_every_substrate(problem: Problem) -> Problem:
    """Only the conditions that were run on them all have a known value."""
    plant = Plant(problem.objective.across)
    if plant.across not in [factor.name for factor in problem.factors]:
        raise InputError(f"'{problem.name}' has one {plant.across}, so --across means nothing.")
    group = plant.groups(problem.factors, problem.conditions)
    kept = np.bincount(group)[group] == len(problem.factors[plant.column(problem.factors)].declared)
    if len(np.unique(group[kept])) < 2:
        raise InputError(
            f"'{problem.name}' has no two conditions that were run on every {plant.across}."
        )
    return replace(
        problem,
        conditions=problem.conditions[kept],
        yields=problem.yields[kept],
        runs=problem.runs[kept],
        limited=[(each, values[kept]) for each, values in problem.limited],
    )

"""Replay with only the screen's own levels known, filling each new level in at random."""

from dataclasses import dataclass, replace

import numpy as np

from screenvoi.analysis import Analysis, analyse
from screenvoi.arrays import Codes, Indices, positions
from screenvoi.errors import SamplerError
from screenvoi.evaluation.campaign import Campaign, SimulatedLab
from screenvoi.evaluation.problems import Problem
from screenvoi.models.fit import fit
from screenvoi.studies.factors import Factor
from screenvoi.studies.space import Space
from screenvoi.studies.study import Study


@dataclass(frozen=True)
class BlindLab:
    problem: Problem
    unscreened: Study
    rng: np.random.Generator

    def study_of(self, rows: Indices) -> Study:
        """As `init` would draft it from these rows of the table."""
        problem = self.problem
        seen = [np.unique(column) for column in problem.conditions[rows].T]
        factors = [
            replace(factor, declared=tuple(factor.levels[code] for code in codes))
            for factor, codes in zip(problem.factors, seen, strict=True)
        ]
        listed = np.flatnonzero(
            np.all(list(map(np.isin, problem.conditions.T, seen, strict=True)), axis=0)
        )
        codes = np.column_stack(
            list(map(np.searchsorted, seen, problem.conditions[listed].T, strict=True))
        )
        varied = [len(each) > 1 for each in seen]
        space = Space(
            tuple(factor for factor in factors if len(factor.declared) > 1),
            codes[:, varied].astype(np.int16),
            np.ones(len(listed), bool),
            tuple(factor for factor in factors if len(factor.declared) == 1),
        )
        lab = SimulatedLab(problem.yields[listed, None])
        return lab.with_results(
            replace(self.unscreened, space=space), np.searchsorted(listed, rows)
        )

    def rows_for(self, study: Study, conditions: Indices) -> Indices:
        return np.array([*self.supplied(study, conditions).values()], np.intp)

    def supplied(self, study: Study, conditions: Indices) -> dict[int, int]:
        """The table's row for each condition of a round.

        A place gets one untried level throughout, where the table has that row, and else another.
        With none to be had, it gets the best condition's level. A reaction that is then not in the
        table, or has been run, is left out.
        """
        table, names = self.problem.conditions, [factor.name for factor in self.problem.factors]
        known = self._table_codes(study.listed, study.tried)
        best = known[study.condition_means(study.screen.value).argmax()]
        free = positions(known, table) < 0
        drawn: dict[tuple[int, int], Indices] = {}
        chosen = {}
        for condition, wanted in zip(conditions, self._table_codes(study, conditions), strict=True):
            rows = np.flatnonzero(free & ((table == wanted) | (wanted < 0)).all(1))
            for factor, code in zip(study.factors, study.conditions[condition], strict=True):
                if code not in factor.new_codes:
                    continue
                column = names.index(factor.name)
                untried = _untried(factor, code, self.problem.factors[column])
                if (column, code) not in drawn:
                    taken = [
                        x for (own, _), levels in drawn.items() if own == column for x in levels
                    ]
                    drawn[column, code] = self.rng.permutation(np.setdiff1d(untried, taken))[:1]
                choices = (drawn[column, code], untried, best[[column]])
                fitting = [rows[np.isin(table[rows, column], levels)] for levels in choices]
                rows = next((each for each in fitting if len(each)), rows[:0])
            if len(rows):
                chosen[int(condition)] = int(self.rng.choice(rows))
                free[chosen[condition]] = False
        return chosen

    def _table_codes(self, study: Study, conditions: Indices) -> Codes:
        """With -1 for a new level."""
        own = {factor.name: factor for factor in (*study.space.constants, *study.factors)}
        settings = map(study.space.whole_condition, conditions)
        codes = [
            [
                f.code(x[f.name]) if x[f.name] in own[f.name].declared else -1
                for f in self.problem.factors
            ]
            for x in settings
        ]
        return np.array(codes, np.int16).reshape(-1, len(self.problem.factors))

    def cost(self, rows: Indices) -> float:
        economics = self.unscreened.economics
        return (economics.cost_per_round + len(rows) * economics.cost_per_reaction) * bool(
            len(rows)
        )

    def followed(
        self, analysis: Analysis, screen: Indices, first: Indices, most_rounds: int
    ) -> Campaign:
        """Run the rows `first`, and then each round advised, until told to stop."""
        rows, to_run, rounds = screen, first, list[Indices]()
        while len(to_run):
            rows, rounds = np.union1d(rows, to_run), [*rounds, to_run]
            if len(rounds) == most_rounds:
                break
            try:
                analysis = analyse(fit(self.study_of(rows), analysis.fit.model))
            except SamplerError:  # the money is spent all the same
                break
            to_run = self.rows_for(analysis.study, analysis.decision.to_run)
        sent = int(rows[(self.unscreened.response.direction * self.problem.yields[rows]).argmax()])
        return Campaign(len(rounds), len(rows) - len(screen), sum(map(self.cost, rounds)), sent)


def _untried(factor: Factor, code: int, whole: Factor) -> Indices:
    """The table's levels that could fill a place: for a number, those in the same gap or beyond
    the same end."""
    untried = np.array([level not in factor.declared for level in whole.levels])
    if factor.numeric:
        known = np.sort(np.array(factor.declared, float))
        gaps = np.searchsorted(known, np.array(whole.levels, float))
        untried &= gaps == np.searchsorted(known, float(factor.levels[code]))
    return np.flatnonzero(untried)

"""Everything that `screenvoi check` finds out about a model, and its verdict."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from screenvoi.analysis import Analysis
from screenvoi.arguments import checked
from screenvoi.arrays import Indices
from screenvoi.engine.diagnostics import inside_90
from screenvoi.errors import InputError
from screenvoi.evaluation.comparison import cross_validated
from screenvoi.evaluation.conformal import CAVEAT, Conformal, conformal
from screenvoi.evaluation.cross_validation import HeldOut, k_fold
from screenvoi.evaluation.sensitivity import sensitivity
from screenvoi.evaluation.splits import folds_of
from screenvoi.models.predictive import misfits, predictive_checks
from screenvoi.phrases import counted, in_words, shortened
from screenvoi.saved.findings import Findings, decision_key


@dataclass(frozen=True, repr=False)
class Check:
    analysis: Analysis
    compared: Sequence[Analysis]
    method: str  # how the models were compared, and why
    comparison: pd.DataFrame
    predictive: pd.DataFrame
    held_out: HeldOut
    conformal: Conformal
    sensitivity: pd.DataFrame

    @property
    def coverage(self) -> tuple[int, int]:
        inside = inside_90(self.held_out.rows.pit)
        return int(inside.sum()), len(inside)

    @property
    def most_promising(self) -> Indices:
        return self.analysis.appraisal.candidates[:5]

    @property
    def unsound_folds(self) -> int:
        return sum(not fold.diagnostics.passed for fold in self.held_out.posteriors)

    @property
    def unsound_changes(self) -> int:
        return int((self.sensitivity.verdict == "checks_failed").sum())

    @property
    def concerns(self) -> list[str]:
        """What a statistician should look into, in a few words each."""
        found = {
            "sampling failed": not self.analysis.decision.diagnostics.passed,
            "cross-validation could not be fitted soundly": self.unsound_folds > 0,
            "its sensitivity could not be tested soundly": self.unsound_changes
            > len(self.sensitivity) / 4,
            "it misses part of the screen": bool(misfits(self.predictive)),
            "its intervals are miscalibrated": binomtest(*self.coverage, 0.9).pvalue < 0.01,
            "another model predicts better": (self.comparison.gap > 2 * self.comparison.se).any(),
            "the advice is sensitive": self.sensitivity.flips.any(),
        }
        return [concern for concern, holds in found.items() if holds]

    @property
    def headline(self) -> str:
        name = self.analysis.fit.model.name
        if concerns := self.concerns:
            return f"Use {name} with care: {in_words(concerns)}"
        return f"{name} passes its checks"

    @property
    def verdicts(self) -> list[str]:
        inside, tested = self.coverage
        held = (
            f"90% intervals held {inside} of {tested} held-out reactions ({inside / tested:.0%})."
        )
        if self.unsound_folds:
            held += f" {counted(self.unsound_folds, 'fold')} failed the sampler checks."
        conformal = str(self.conformal)
        if self.conformal.bounds is not None:
            conformal += f" {CAVEAT}"
        return [*self._ranking(), held, conformal, self._robustness()]

    def _ranking(self) -> list[str]:
        others, name = self.comparison.iloc[1:], self.analysis.fit.model.name
        ways = np.select(
            [others.gap > 2 * others.se, others.gap < -2 * others.se],
            ["worse than", "better than"],
            "no differently, within two standard errors, from",
        )
        parts = [f"{way} {in_words(list(others.index[ways == way]))}" for way in np.unique(ways)]
        return [f"On held-out reactions, {name} predicts {'; '.join(parts)}."] if parts else []

    def _robustness(self) -> str:
        table = self.sensitivity
        if table.empty:
            return "Sensitivity was not tested, because there is no priced decision."
        kinds = table.kind.value_counts()
        left_out = kinds.get("reaction", 0) + kinds.get("incumbent", 0)
        changes = {
            f"{counted(kinds.get('prior', 0) // 2, 'prior')} lower and higher": "prior" in kinds,
            "the detection limit halved and doubled": "limit" in kinds,
            f"{counted(left_out, 'result')} left out in turn": left_out,
        }
        made = in_words([change for change, was_made in changes.items() if was_made])
        tried = f"{counted(len(table), 'change')} tried: {made}."
        if "prior" not in kinds:
            tried += " No prior was varied, because the program's header lists none."
        if self.unsound_changes:
            tried += f" {self.unsound_changes} could not be fitted soundly, and so say nothing."
        flips = [shortened(text, 90) for text in table.change[table.flips]]
        if not flips:
            return (
                f"{tried} None {'of the rest ' if self.unsound_changes else ''}reverses the advice."
            )
        more = f", and {len(flips) - 3} more" if len(flips) > 3 else ""
        return f"{tried} The advice reverses with {'; '.join(flips[:3])}{more}."

    def findings(self) -> Findings:
        flips = self.sensitivity[self.sensitivity.flips]
        causes = {
            "incumbent": "the best result were set aside",
            "reaction": "one other result were set aside",
            "prior": "the model started from other reasonable assumptions",
            "limit": "the detection limit were different",
        }
        named = [cause for kind, cause in causes.items() if (flips.kind == kind).any()]
        instead = "lock in" if self.analysis.decision.buying else "run another round"
        warning = f"The advice is sensitive: it would be to {instead} if {', or if '.join(named)}."
        tables = {"comparison": self.comparison.reset_index(), "sensitivity": self.sensitivity}
        saved = {name: json.loads(each.to_json(orient="records")) for name, each in tables.items()}
        key, warnings = decision_key(self.analysis.fits), [warning] if named else []
        return Findings(key, self.verdicts, warnings, self.conformal.bounds, saved)

    def __repr__(self) -> str:
        table = self.comparison.drop(columns="rows").round(2).to_string()
        lines = [f"{self.headline}.", str(self.analysis.decision.diagnostics), *self.verdicts]
        return "\n".join([*lines, "", self.method, table])


@checked
def check(
    analysis: Analysis,
    compared: Sequence[Analysis] = (),
    split: str = "random",
    folds: int = 5,
    level: float = 0.9,
    conformal_method: str | None = None,
) -> Check:
    """Cross-validate the models of these decisions, and test the first one's sensitivity."""
    if not 0 < level < 1:
        raise InputError(f"--level is {level}. Give a share between 0 and 1, such as 0.9.")
    study, scoring = analysis.study, analysis.fit.scoring_limits
    found = cross_validated([each.fit for each in (analysis, *compared)], split, folds)
    comparison, own, random = found.table, found.held_out[0], folds_of(study, "random", folds)
    comparison["advice"] = [each.decision.in_brief for each in (analysis, *compared)]

    calibration = own if split == "random" else k_fold(study, analysis.fit.model, random, scoring)
    untested = pd.DataFrame({"kind": [], "verdict": [], "flips": np.zeros(0, bool)})
    intervals = conformal(calibration.posteriors, random, level, conformal_method)
    changes = sensitivity(analysis) if analysis.decision.priced else untested
    predictive = predictive_checks(analysis.fit)
    return Check(analysis, compared, found.method, comparison, predictive, own, intervals, changes)

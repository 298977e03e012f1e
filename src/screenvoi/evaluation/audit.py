"""Score a saved forecast against yields measured afterwards."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from screenvoi import limits
from screenvoi.analysis import Analysis, analyse
from screenvoi.arguments import checked
from screenvoi.arrays import Floats
from screenvoi.decision.decision import UNUSABLE
from screenvoi.decision.noisy import credited
from screenvoi.errors import InputError
from screenvoi.evaluation.scores import Outcome, forecast_scores
from screenvoi.phrases import counted
from screenvoi.reading.yields import BELOW, EXACT
from screenvoi.saved.fits import load_fit
from screenvoi.saved.names import limited_fit
from screenvoi.studies.naming import condition_text
from screenvoi.studies.requirements import Requirement
from screenvoi.studies.response import GOOD, WORST
from screenvoi.studies.results import read_results
from screenvoi.studies.settings import ResultsFile
from screenvoi.studies.study import Study
from screenvoi.validation import validated


@dataclass(frozen=True)
class Audit:
    analysis: Analysis
    account: list[str]
    scores: dict[str, float]
    ranked: pd.DataFrame  # the conditions measured, best first, with their chance of being best
    rounds: pd.DataFrame  # each size whose reactions were all measured

    def __repr__(self) -> str:
        return "\n".join([*self.account, "", *self._forecast(), *self._winners(), *self._rounds()])

    def _forecast(self) -> list[str]:
        def share(name: str) -> str:
            return "none measured" if np.isnan(self.scores[name]) else f"{self.scores[name]:.1%}"

        response = self.analysis.study.response
        good = f"{response.exactly(GOOD)} or {'more' if response.direction > 0 else 'less'}"
        if not self.scores:
            return ["Every result is only a limit, so the forecast cannot be scored."]
        crps, rmse = (response.number(self.scores[name], 2) for name in ("crps", "rmse"))
        return [
            f"CRPS {crps} {response.gain_unit}; RMSE {rmse} {response.gain_unit}.",
            f"Coverage of 90% intervals: {share('coverage')} overall, {share('coverage_failures')} "
            f"among failures, {share('coverage_good')} among those at {good}.",
        ]

    def _winners(self) -> list[str]:
        ranked, p_best = self.ranked, self.analysis.grid["p_best"]
        best, held = ranked.iloc[0], ranked.p_best.sum()
        lines = [
            f"Best measured: {self.analysis.study.response.text(best.measured)} with "
            f"{condition_text(self.analysis.study, int(ranked.index[0]))}; its P(best) was "
            f"{best.p_best:.3f}, with {(p_best > best.p_best).sum():,} conditions rated higher.",
            f"The conditions measured held {held:.2f} of P(best).",
        ]
        if len(ranked) > 10 and held:
            lines[-1] += (
                f" Their true top ten held {ranked.p_best.head(10).sum():.2f}, and weighted by "
                "P(best) they averaged "
                f"{self.analysis.study.response.text(ranked.measured @ ranked.p_best / held)}."
            )
        return lines

    def _rounds(self) -> list[str]:
        if self.analysis.study.plant.varies:
            return ["To see what the round gained, add its results to the study and decide again."]
        if len(self.rounds) == 1:
            return ["No proposed round was measured in full, so none is valued."]
        table = (
            self.rounds.iloc[1:]
            .round(self.analysis.study.response.digits(2))
            .round({"expected_net": 0, "realised_net": 0})
        )
        table = table.astype({"expected_net": int, "realised_net": int})
        economics = self.analysis.study.economics
        lines = ["", table.to_string(index=False)]
        for row in self.rounds[
            self.rounds.k == (self.analysis.decision.recommended_k or -1)
        ].itertuples():
            lines.append(
                f"\nThe recommended round of {row.k} promised "
                f"{economics.estimate(row.expected_net, signed=True)} and realised "
                f"{economics.estimate(row.realised_net, 3, signed=True)}."
            )
        return lines


@checked
def audit(out: str | Path, file: str | Path, **reading: Any) -> Audit:
    """`reading` may give the file's `sheet`, `unit` and `layout`."""
    fit = load_fit(out)
    saved = {x.name: Path(out) / limited_fit(place) for place, x in enumerate(fit.study.limited)}
    analysis = analyse(fit, {name: load_fit(file) for name, file in saved.items() if file.exists()})
    study, source = (
        fit.study.listed,
        validated(ResultsFile, {"file": str(file)} | reading, "the options"),
    )
    response = study.response
    results = read_results(source, Path(), study.factors, response, limits.TABLE_LINES)

    place = study.space.find([reaction.settings for reaction in results.reactions])
    seen = (place >= 0) & (study.run_counts[place] > 0)
    if analysis.decision.noisy:  # a repeat is news, unless it is the screen's own row again
        own = set(zip(study.screen.condition, study.screen.value, strict=True))
        values = response.standard([reaction.value for reaction in results.reactions])
        seen &= [row in own for row in zip(place, values, strict=True)]
    new = (place >= 0) & ~seen
    account = [
        results.account(),
        f"Scored: {counted(int(new.sum()), 'reaction')}. Not counted: {seen.sum():,} at conditions "
        f"that the fit had seen, {(place < 0).sum():,} at conditions that it did not forecast.",
    ]
    if not new.any():
        raise InputError(f"{file} holds nothing to score. {' '.join(account)} Give later results.")

    reactions = [reaction for reaction, kept in zip(results.reactions, new, strict=True) if kept]
    side = np.array([response.direction * reaction.side for reaction in reactions])
    value = response.standard([reaction.value for reaction in reactions])
    failed = (side == BELOW) & (value <= fit.scoring_limits.lowest)
    value = np.where(side == BELOW, WORST, value)
    known = (side == EXACT) | failed
    if not known.all():
        account.append(f"{(~known).sum():,} given only as a limit count in the gains alone.")

    measured = pd.Series(value).groupby(place[new]).mean().sort_values(ascending=False)
    conditions, at_plant = measured.index.to_numpy(), np.full(len(fit.study.conditions), np.nan)
    at_plant[conditions] = _true_yields(
        analysis, measured
    ) - analysis.appraisal.valuation.plant_cost(conditions)
    if analysis.decision.noisy:
        account.append("Results are noisy, so gains count a result only as far as it is credible.")
    if study.requirements:
        meets = np.array([_meets(study, x, source).reindex(conditions) for x in study.requirements])
        no_product = ~response.formed(measured) & response.is_yield
        at_plant[conditions[(meets == 0).any(0) | no_product]] = UNUSABLE
        # Without its other responses, a result that would win cannot be valued.
        winning = at_plant[conditions] > Outcome(analysis, at_plant).to_beat
        at_plant[conditions[np.isnan(meets).any(0) & winning]] = np.nan
    if study.plant.varies:  # one result says too little of what its condition is worth
        at_plant[:] = np.nan
    return Audit(
        analysis,
        account,
        forecast_scores(fit, place[new][known], value[known]) if known.any() else {},
        study.space.frame(conditions)
        .set_index(conditions)
        .assign(measured=measured, p_best=analysis.grid["p_best"][conditions]),
        Outcome(analysis, at_plant).rounds().query("k == 0 or realised_gain.notna()"),
    )


def _true_yields(analysis: Analysis, measured: pd.Series) -> Floats:
    """The best of some noisy results is partly luck, so shrink each as the forecast says to."""
    if not analysis.decision.noisy:
        return measured.to_numpy()
    survey, read = analysis.fit.survey, analysis.fit.model.limits.read
    columns = survey.columns(measured.index.to_numpy())
    truth, runs = read(survey.own[:, columns]), read(survey.yields[:, columns])
    return credited(measured.to_numpy(), truth, runs)


def _meets(study: Study, needed: Requirement, source: ResultsFile) -> pd.Series:
    """By condition, for those that the file measures."""
    response = needed.response
    found = read_results(
        source, Path(), study.factors, response, limits.TABLE_LINES, optional=True
    ).reactions
    values = response.standard([r.value for r in found])
    values[[response.direction * r.side == BELOW for r in found]] = WORST
    means = pd.Series(values).groupby(study.space.find([r.settings for r in found])).mean()
    return needed.met_by(means).astype(float)

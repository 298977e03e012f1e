"""The one place that orders fits and decisions. Everything that is written comes from an Analysis.

`analyse` decides. `with_history` adds what an output folder remembers. A memo also needs
`with_evidence`, `with_two_rounds` and `with_scenarios`, none of which depends on another.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from screenvoi.decision import shortlisting
from screenvoi.decision.appraisal import Appraisal, decision_of
from screenvoi.decision.break_even import break_even
from screenvoi.decision.decision import Decision, TwoRounds
from screenvoi.decision.grid import GridSummary, grid_summary, reach
from screenvoi.decision.limited import fragile_conditions, limit_summary
from screenvoi.decision.study_terms import constrains_the_round
from screenvoi.decision.two_rounds import first_round, price_two_rounds
from screenvoi.decision.valuation import JointForecast, Valuation, valuation_of
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.engine.sampling import SAMPLED_IF_NEED_BE
from screenvoi.engine.toolchain import find_toolchain
from screenvoi.models.effects import Effects, effects
from screenvoi.models.fit import Fit, Posterior, fit, sample_posterior
from screenvoi.models.forecast import Request, pricing_request
from screenvoi.models.model import Model, compared_models
from screenvoi.models.predictive import predictive_checks
from screenvoi.models.prior import priors_in_use, with_prior_screens
from screenvoi.models.shifts import Shift, shifts
from screenvoi.models.shortlist import CONTENDERS, usual_size
from screenvoi.models.suspects import Suspect, suspects
from screenvoi.models.window import Window, operating_window
from screenvoi.progress import log
from screenvoi.saved.findings import Findings, saved_findings
from screenvoi.saved.fits import saved_fit, saved_posterior
from screenvoi.saved.folder import sheet_path
from screenvoi.saved.last_round import look_back
from screenvoi.saved.names import FIRST_SHEET, FITS, NOISY_FIT, SHEET
from screenvoi.saved.unlisted import unlisted_sheets
from screenvoi.studies.study import Study
from screenvoi.studies.widening import widened
from screenvoi.track_record import ReplayedOdds, TrackRecord, record_for

SUPPOSED_ERROR = 5  # of the assay, on the standard scale
WORSE_BY = 0.2  # the share of their yield that new levels lose, in a scenario
SCENARIO_POSTERIOR_DRAWS = 800
JUST_OVER = 1.001
LIMIT_STREAMS = 100  # the first of those that the limited responses are drawn with
SCENARIO_NUMBERS = 3e6  # conditions times draws

# The pages of the memo pick their scenarios by these.
type ScenarioKind = (
    Literal["model", "value", "unconstrained", "assay error", "without a limit"]
    | Literal["widen", "worse new levels", "tried levels"]
    | SensitivityKind
)
type SensitivityKind = Literal["prior", "limit", "incumbent", "reaction"]  # what `check` varies


@dataclass(frozen=True)
class Scenario:
    """The decision under other assumptions."""

    kind: ScenarioKind
    label: str
    decision: Decision
    model: Model | None = None  # if it is not the analysis's own
    fits: dict[str, Posterior] = field(default_factory=dict)  # saved for reuse, by file name


@dataclass(frozen=True)
class Evidence:
    """What the memo's later pages show."""

    effects: Effects | None  # None if the checks failed
    limit_effects: dict[str, Effects]
    window: Window | None
    predictive: pd.DataFrame
    priors: dict[str, float | list[float]]
    # With noisy yields: the expected gain and the cost of rerunning the best one, and three.
    reruns: dict[int, tuple[float, float]]


@dataclass(frozen=True)
class Analysis:
    fit: Fit
    limit_fits: dict[str, Fit]  # of the other responses that the study limits, by name
    decision: Decision
    grid: GridSummary
    limit_grids: dict[str, GridSummary]
    best_setting: int | None  # with a continuous factor
    shifts: list[Shift]
    break_even: float | None  # the value of a unit of the response at which a round pays
    suspects: list[Suspect]
    widening: list[Scenario]  # new levels of each factor alone, best first
    track_record: TrackRecord | None
    cmdstan_version: str
    appraisal: Appraisal  # to order further scenarios from; no output reads it
    # From `with_history`.
    findings: Findings | None = None
    last_round: dict[str, Any] | None = None
    unlisted_sheets: Sequence[str] = ()
    sheet_names: dict[str, str] = field(default_factory=dict)  # what each new sheet will be called
    evidence: Evidence | None = None  # from `with_evidence`
    two_rounds: TwoRounds | None = None  # from `with_two_rounds`
    scenarios: Sequence[Scenario] = ()  # from `with_scenarios`: each kind in `MEMO_SCENARIOS`

    @property
    def study(self) -> Study:
        return self.fit.study

    @property
    def fits(self) -> list[Fit]:
        return [self.fit, *self.limit_fits.values()]

    @property
    def replayed_odds(self) -> ReplayedOdds | None:
        record = self.track_record
        return record.at_odds(self.decision.best_round.p_pays) if record else None

    def scenarios_of(self, kind: ScenarioKind) -> list[Scenario]:
        return [scenario for scenario in self.scenarios if scenario.kind == kind]


def analyse(fitted: Fit, limit_fits: dict[str, Fit] | None = None, **economics: Any) -> Analysis:
    """Keywords such as `value_per_point=8000` replace the study's economics."""
    study = fitted.study
    if not fitted.posterior.data.noisy:  # a repeat of an exact result adds nothing
        study = study.with_lab(under_way=np.setdiff1d(study.lab.under_way, study.tried))
    valuation = valuation_of(fitted.for_study(study), **economics)
    fitted, study = valuation.fit, valuation.study
    limit_fits = {
        each.name: (limit_fits or {}).get(each.name)
        or fit(study.of_limited(each), fitted.model.for_response(each.response))
        for each in study.limited
    }

    survey = _survey(fitted, limit_fits)
    valuation = replace(valuation, fragile=fragile_conditions(study, survey))
    appraisal = _on_a_shortlist(valuation, survey, limit_fits)
    turning = break_even(appraisal)
    if turning and not study.economics.value_known:  # offer the round that needs the least
        value = JUST_OVER * turning / study.response.units_per_hundredth
        appraisal = appraisal.with_economics(value_per_point=value, value_known=False)
        valuation, turning = appraisal.valuation, break_even(appraisal)
    if study.space.is_new.any():  # the best of the grid is the best of what is listed
        survey = survey.only(~study.space.is_new[survey.conditions])
        best_yield = reach(valuation, survey).best_yield
        appraisal = replace(appraisal, reach=replace(appraisal.reach, best_yield=best_yield))
    decision = decision_of(appraisal)
    return Analysis(
        fit=valuation.fit,
        limit_fits=limit_fits,
        decision=decision,
        widening=sorted(
            _each_factor_widened(appraisal), key=lambda x: -x.decision.best_round.expected_net
        ),
        grid=grid_summary(valuation, survey, appraisal.forecast),
        limit_grids={
            each.name: limit_summary(study, each, survey, appraisal.forecast)
            for each in study.limited
        },
        best_setting=valuation.best_expected(survey) if study.is_continuous else None,
        shifts=shifts(fitted),
        break_even=turning and turning / study.response.units_per_hundredth,
        suspects=suspects(fitted),
        track_record=record_for(study, fitted.model, decision.best_round.conditions),
        cmdstan_version=find_toolchain().version,
        appraisal=appraisal,
    )


def _survey(fitted: Fit, limit_fits: dict[str, Fit]) -> JointForecast:
    return JointForecast(fitted.survey, {name: each.survey for name, each in limit_fits.items()})


def _on_a_shortlist(
    valuation: Valuation, survey: JointForecast, limit_fits: dict[str, Fit]
) -> Appraisal:
    fitted, limit = valuation.fit, reach(valuation, survey)

    def drawn(size: int) -> JointForecast:
        request = pricing_request(shortlisting.by_value(valuation, survey, size))
        if fitted.outdated:  # its program cannot be run, so the survey's fewer draws must do
            return survey.only(np.isin(survey.conditions, request.conditions))
        others = {
            name: each.posterior.draw(request, stream=LIMIT_STREAMS + place)
            for place, (name, each) in enumerate(limit_fits.items())
        }
        return JointForecast(fitted.posterior.draw(request, stream=3), others)

    own_will_do = shortlisting.goes_by_yield_alone(valuation)
    forecast = JointForecast(fitted.shortlist) if own_will_do else drawn(usual_size(fitted.study))
    checks, to_confirm = (
        _worst_checks(fitted, limit_fits),
        shortlisting.setting_to_confirm(valuation, survey),
    )
    appraisal = Appraisal(valuation, forecast, limit, checks, to_confirm=to_confirm)
    if size := shortlisting.longer_size_needed(appraisal):
        return replace(appraisal, forecast=drawn(size))
    return appraisal


def _each_factor_widened(appraisal: Appraisal) -> Iterator[Scenario]:
    study = appraisal.study
    if not study.space.is_new.any():
        return
    new = np.array(
        [
            np.isin(codes, f.new_codes)
            for f, codes in zip(study.factors, study.conditions.T, strict=True)
        ]
    )
    for factor, has_new in zip(study.factors, new, strict=True):
        if factor.new:
            decision = decision_of(appraisal.among(has_new & (new.sum(0) == 1)))
            if has_new[decision.best_round.conditions].any():
                yield Scenario("widen", factor.name, decision)


def analyse_study(study: Study, model: Model, out: Path) -> Analysis:
    """Sampling only what `out` does not already hold."""
    study = widened(study)
    fitted = _fit_or_reuse(study, model, out)
    limit_fits = {
        each.name: _fit_or_reuse(study.of_limited(each), model.for_response(each.response), out)
        for each in study.limited
    }
    return analyse(fitted, limit_fits)


def _fit_or_reuse(study: Study, model: Model, out: Path) -> Fit:
    if saved := saved_fit(sorted((out / FITS).glob("*.npz")), study, model):
        log.info("Reusing the saved %s fit: its data and settings are unchanged", model.name)
        return saved
    log.info("Fitting %s to %s", model.name, study.response.name)
    return fit(study, model)


def with_history(analysis: Analysis, out: Path) -> Analysis:
    inputs, listed = analysis.study.sources.inputs, analysis.study.listed
    return replace(
        analysis,
        findings=saved_findings(analysis.fits, out),
        last_round=look_back(listed, analysis.decision.tried, out),
        unlisted_sheets=unlisted_sheets(listed, out),
        sheet_names={name: sheet_path(out, name, inputs).name for name in (SHEET, FIRST_SHEET)},
    )


def with_two_rounds(analysis: Analysis) -> Analysis:
    appraisal, decision, program = analysis.appraisal, analysis.decision, analysis.fit.model.program
    if analysis.two_rounds or not (first := first_round(appraisal, decision)):
        return analysis
    if not program.gives("simulated_log_lik"):
        return analysis
    after = analysis.fit.posterior.draw(first.request, stream=8)
    return replace(analysis, two_rounds=price_two_rounds(appraisal, decision, first, after))


def with_scenarios(analysis: Analysis, out: Path) -> Analysis:
    return replace(analysis, scenarios=[x for kind in MEMO_SCENARIOS for x in kind(analysis, out)])


def with_evidence(analysis: Analysis) -> Analysis:
    fitted, decision = with_prior_screens(analysis.fit), analysis.decision
    leaders, reruns = decision.tried.leaders[:3], {}
    if decision.noisy and np.isin(leaders, decision.candidates).sum() == 3:
        priced = {count: analysis.appraisal.pricing_of(leaders[:count]) for count in (1, 3)}
        reruns = {n: (float(x.expected_gain[0]), float(x.costs[0])) for n, x in priced.items()}
    sound = decision.diagnostics.passed
    evidence = Evidence(
        effects=effects(fitted) if sound else None,
        limit_effects={name: effects(x) for name, x in analysis.limit_fits.items() if sound},
        window=_window(analysis) if sound else None,
        predictive=predictive_checks(fitted),
        priors=priors_in_use(fitted),
        reruns=reruns,
    )
    return replace(analysis, fit=fitted, evidence=evidence)


def _window(analysis: Analysis) -> Window | None:
    """Around the best setting or, where all the levels are listed, the incumbent."""
    incumbent, centre = analysis.decision.incumbent, analysis.best_setting
    if centre is None and incumbent and analysis.decision.has_process:
        centre = incumbent.condition
    return None if centre is None else operating_window(analysis.fits, centre)


# Scenarios. `appraisal.with_economics` and `replace(appraisal, ...)` reuse the analysis's own
# draws. `decided_again` is for another posterior.


def other_models(analysis: Analysis, models: Sequence[Model], out: Path) -> list[Analysis]:
    others = [model for model in models if model.name != analysis.fit.model.name]
    return [analyse_study(analysis.study, model, out) for model in others]


def as_scenarios(analyses: Sequence[Analysis], stem: str = "compared") -> Iterator[Scenario]:
    """A scenario for each model, with its fits to be saved as `stem-1.npz` and so on."""
    for number, each in enumerate(analyses, 1):
        endings = ["", *(f"-response-{n}" for n in range(2, len(each.fits) + 1))]
        names = [f"{FITS}/{stem}-{number}{ending}.npz" for ending in endings]
        fits = {name: own.posterior for name, own in zip(names, each.fits, strict=True)}
        yield Scenario("model", each.fit.model.name, each.decision, each.fit.model, fits)


def _compared_models(analysis: Analysis, out: Path) -> Iterator[Scenario]:
    return as_scenarios(other_models(analysis, compared_models(analysis.study), out))


def _other_values(analysis: Analysis, _: Path) -> Iterator[Scenario]:
    economics = analysis.study.economics
    ends = {"low": economics.value_per_point_low, "high": economics.value_per_point_high}
    if any(ends.values()):
        for label, value in ends.items():
            value = value or economics.value_per_point
            other = analysis.appraisal.with_economics(value_per_point=value)
            yield Scenario("value", label, decision_of(other))


def _no_constraints(analysis: Analysis, _: Path) -> Iterator[Scenario]:
    if constrains_the_round(analysis.study):
        free = replace(analysis.appraisal, constrained=False)
        yield Scenario("unconstrained", "without the lab's constraints", decision_of(free))


def _assay_error(analysis: Analysis, out: Path) -> Iterator[Scenario]:
    """A modest one, where yields were taken as exact for want of replicates."""
    decision, best = analysis.decision, analysis.decision.incumbent
    study = analysis.study.with_modelling(assay_error=SUPPOSED_ERROR)
    data = replace(analysis.fit.posterior.data, study=study)
    assumed_exact = not decision.inferred and analysis.study.modelling.assay_error is None
    unconfirmed = best and best.mean and best.runs == 1 and not best.censored
    if not (assumed_exact and unconfirmed and data.noisy and study.economics.value_known):
        return
    too_slow_to_sample = len(study.screen) > SAMPLED_IF_NEED_BE
    if too_slow_to_sample or not decision.diagnostics.passed:
        return
    noisy = saved_posterior([out / NOISY_FIT], study, data.model) or sample_posterior(
        data, brief=True
    )
    decided = decided_again(analysis, forecast_briefly(analysis, noisy))
    label = study.response.difference(SUPPOSED_ERROR)
    yield Scenario("assay error", label, decided, fits={NOISY_FIT: noisy})


def _worse_new_levels(analysis: Analysis, _: Path) -> Iterator[Scenario]:
    appraisal, is_new = analysis.appraisal, analysis.study.space.is_new
    if is_new[analysis.decision.chosen.conditions].any() and analysis.decision.priced:
        main = appraisal.forecast.main
        share = np.where(is_new[main.conditions], 1 - WORSE_BY, 1).astype(np.float32)
        zero = np.float32(analysis.study.response.no_process)
        worse = replace(appraisal.forecast, main=main.changed(lambda x: zero + share * (x - zero)))
        yield Scenario("worse new levels", "", decision_of(replace(appraisal, forecast=worse)))


def _tried_levels_only(analysis: Analysis, _: Path) -> Iterator[Scenario]:
    """Without the levels that are listed but were never run. New ones stay."""
    study, fitted = analysis.study, analysis.fit
    run = study.conditions[study.tried]
    known = (
        np.all(list(map(np.isin, study.conditions.T, run.T, strict=True)), axis=0)
        | study.space.is_new
    )
    off_the_grid = any(factor.is_a_range for factor in study.factors) or study.plant.varies
    if known.all() or off_the_grid or not (analysis.decision.priced and analysis.decision.buying):
        return
    survey = _survey(fitted, analysis.limit_fits)
    among = survey.only(known[survey.conditions])
    yield Scenario(
        "tried levels", "", _on_the_survey(analysis, analysis.appraisal.valuation, among)
    )


def _without_each_limit(analysis: Analysis, _: Path) -> Iterator[Scenario]:
    study, valuation = analysis.study, analysis.appraisal.valuation
    for dropped in (
        study.requirements if study.limited and analysis.decision.diagnostics.passed else ()
    ):
        rest = tuple(each for each in study.requirements if each is not dropped)
        freer = replace(valuation, fit=valuation.fit.for_study(replace(study, requirements=rest)))
        survey = _survey(analysis.fit, analysis.limit_fits)
        yield Scenario("without a limit", dropped.name, _on_the_survey(analysis, freer, survey))


def _on_the_survey(analysis: Analysis, valuation: Valuation, survey: JointForecast) -> Decision:
    """With its fewer draws, and so with no call of Stan."""
    wanted = shortlisting.by_value(valuation, survey, usual_size(analysis.study))
    forecast = survey.only(np.isin(survey.conditions, wanted))
    return decision_of(replace(analysis.appraisal, valuation=valuation, forecast=forecast))


MEMO_SCENARIOS: list[Callable[[Analysis, Path], Iterator[Scenario]]] = [
    _compared_models,
    _other_values,
    _no_constraints,
    _assay_error,
    _worse_new_levels,
    _tried_levels_only,
    _without_each_limit,
]


def forecast_briefly(
    analysis: Analysis, posterior: Posterior, posterior_draws: int = SCENARIO_POSTERIOR_DRAWS
) -> Fit:
    """Every scenario uses one random stream, so that their differences are not noise."""
    tried = posterior.data.study.tried
    conditions = np.setdiff1d(shortlisting.for_a_scenario(analysis.appraisal), tried)
    if posterior.data.inferred:
        conditions = np.concatenate([conditions, tried])
    count = np.clip(SCENARIO_NUMBERS / max(1, len(conditions)), 600, 6 * posterior_draws)
    forecast = posterior.draw(Request(conditions, int(count), posterior_draws), stream=6)
    return Fit(posterior, forecast, forecast)


def decided_again(analysis: Analysis, brief: Fit) -> Decision:
    """On a fit from `forecast_briefly`."""
    study, conditions = brief.study, brief.shortlist.conditions
    valuation = replace(analysis.appraisal.valuation, fit=brief)
    contending = np.isin(conditions, [*valuation.tried.leaders[:CONTENDERS], *study.lab.under_way])
    kept = contending | (study.run_counts[conditions] == 0)
    forecast = JointForecast(brief.shortlist.only(kept), analysis.appraisal.forecast.others)
    checks = _worst_checks(brief, analysis.limit_fits)
    return decision_of(Appraisal(valuation, forecast, reach(valuation, forecast), checks))


def _worst_checks(fitted: Fit, limit_fits: dict[str, Fit]) -> Diagnostics:
    return min((x.diagnostics for x in (fitted, *limit_fits.values())), key=lambda x: x.passed)

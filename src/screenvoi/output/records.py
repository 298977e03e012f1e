"""The content of decision.json and two_rounds.json."""

import os
from importlib.metadata import version
from typing import Any

import numpy as np

from screenvoi import __version__
from screenvoi.analysis import Analysis, Scenario
from screenvoi.decision.decision import Decision, TwoRounds
from screenvoi.models.shifts import Shift
from screenvoi.output.frames import value_table
from screenvoi.output.widening import new_levels_of
from screenvoi.studies.response import Response
from screenvoi.studies.settings import Economics

FORMAT_VERSION = 1
MONEY = ("cost", "expected_net", "net_05", "net_95")
LEAST_LISTED = 8


def decision_record(analysis: Analysis) -> dict[str, Any]:
    study, decision = analysis.study, analysis.decision
    natural, condition = study.response.natural, study.space.condition
    low, middle, high = np.quantile(natural(decision.best_yield.astype(float)), [0.05, 0.5, 0.95])
    suspects = [
        {
            "condition": condition(x.condition),
            "measured": round(natural(x.measured), study.response.digits(8)),
            "reason": x.reason,
        }
        for x in analysis.suspects
    ]
    return {
        "format_version": FORMAT_VERSION,
        "title": study.title,
        "model": analysis.fit.model.name,
        "response": {
            "name": study.response.name,
            "goal": study.response.goal,
            "unit": study.response.unit.strip(),
        },
        "screened": len(study.screen),
        "incumbent": _incumbent(analysis),
        "constants": {constant.name: constant.declared[0] for constant in study.space.constants},
        "suspects": suspects,
        "noisy_yields": decision.noisy,
        "verdict": decision.verdict,
        "recommended_k": decision.recommended_k,
        **_price(analysis),
        "widen": [_widened(analysis, x) for x in analysis.widening if decision.priced],
        "best_achievable": {
            name: round(value, study.response.digits(2))
            for name, value in (("q05", low), ("median", middle), ("q95", high))
        },
        "best_setting": None
        if analysis.best_setting is None
        else study.choice(analysis.best_setting),
        "blocks": [_block(study.response, each) for each in analysis.shifts],
        "batch": [condition(each) for each in _listed(decision)],
        "value_table": _value_rows(analysis),
        "diagnostics": _diagnostics(analysis),
        "economics": _economics(study.economics),
        "rows": list(study.sources.account),
        "columns": {name: role for name, (role, _) in study.sources.columns.items()},
        "provenance": provenance(analysis),
    }


def _widened(analysis: Analysis, scenario: Scenario) -> dict[str, Any]:
    best = scenario.decision.best_round
    _, codes, _ = next(new_levels_of(analysis.study, best.conditions))
    return {
        "factor": scenario.label,
        "new_levels": len(codes),
        "k": best.size,
        "expected_net": round(best.expected_net),
        "p_pays": round(best.p_pays, 4),
    }


def _economics(economics: Economics) -> dict[str, Any]:
    found = economics.model_dump(exclude={"value_known"})
    return found if economics.value_known else found | {"value_per_point": None}


def _incumbent(analysis: Analysis) -> dict[str, Any] | None:
    if not (best := analysis.decision.incumbent):
        return None
    study, decision, response = analysis.study, analysis.decision, analysis.study.response
    repeat_sd = round(best.repeat_sd * response.units_per_hundredth, response.digits(2))
    members = np.flatnonzero(study.group == study.group[best.condition])
    return {
        "yield": _rounded(response, best.mean, 6),
        "expected_yield": _rounded(response, best.expected, 2 if decision.inferred else 6),
        "repeat_sd": repeat_sd if decision.noisy else None,
        "condition": study.choice(best.condition),
        "responses": {
            each.name: _rounded(each.response, np.nanmin(each.measured(members)), 6)
            for each in study.limited
        },
        "runs": best.runs,
        "censored": best.censored,
    }


def _rounded(response: Response, standard: float | np.floating, digits: int) -> float:
    return round(float(response.natural(standard)), response.digits(digits)) + 0.0


def _block(response: Response, found: Shift) -> dict[str, Any]:
    size, digits = response.direction * response.units_per_hundredth, response.digits(2)
    low, high = sorted([size * found.low, size * found.high])
    amounts = {"shift": size * found.shift, "low": low, "high": high}
    rounded = {name: round(float(x), digits) + 0.0 for name, x in amounts.items()}
    return {"name": found.name, **rounded, "shared_conditions": found.shared}


def window_record(analysis: Analysis) -> dict[str, Any] | None:
    if not (analysis.evidence and (window := analysis.evidence.window)):
        return None
    study = analysis.study
    limits = {x.name: {"at_least": x.at_least, "at_most": x.at_most} for x in study.requirements}
    if window.floor is not None:
        side = "at_least" if study.response.direction > 0 else "at_most"
        limits[study.response.name] = {"at_least": None, "at_most": None}
        limits[study.response.name][side] = _rounded(study.response, window.floor, 2)
    return {
        "format_version": FORMAT_VERSION,
        "centre": study.choice(window.centre),
        "limits": limits,
        "ranges": window.ranges,
    }


def _price(analysis: Analysis) -> dict[str, Any]:
    """All null if the checks failed, and mostly so if the value of a point is not known."""
    decision, best = analysis.decision, analysis.decision.best_round
    price = {
        "expected_net": round(decision.chosen.expected_net),
        "p_pays": round(decision.chosen.p_pays, 4),
        "monte_carlo_error": {
            "expected_net": round(best.net_error),
            "p_pays": round(best.p_pays_error, 4),
        },
        "nearly_as_good": list(decision.nearly_as_good),
        "cost": best.bill if decision.buying else dict.fromkeys(best.bill, 0.0),
        "break_even_value_per_point": analysis.break_even and _rate(analysis.break_even),
        "perfect_information": round(decision.perfect_gain * decision.value_per_hundredth),
    }
    if decision.diagnostics.passed and not analysis.study.economics.value_known:
        kept = {
            "cost": best.bill,
            "break_even_value_per_point": price["break_even_value_per_point"],
        }
        return dict.fromkeys(price) | kept
    return price if decision.diagnostics.passed else dict.fromkeys(price)


def _rate(amount: float) -> float:
    """Whole money, unless a unit of the response is worth little."""
    return round(amount) if amount >= 100 else float(f"{amount:.3g}")


def _diagnostics(analysis: Analysis) -> dict[str, Any]:
    checks = analysis.decision.diagnostics
    return {
        "divergences": checks.divergences,
        "draws": checks.draws,
        "max_rhat": round(checks.max_rhat, 4),
        "min_ess": round(checks.min_ess),
        "attempts": checks.attempts,
        "blocks": len(analysis.fit.posterior.data.parts),
        "laplace_shift": checks.shift and round(checks.shift, 3),
        "pareto_k": checks.pareto_k and round(checks.pareto_k, 3),
        "tempering_power": checks.tempering_power and round(checks.tempering_power, 3),
        "block_coverage": checks.coverage and round(checks.coverage, 3),
    }


def plan_record(analysis: Analysis, plan: TwoRounds) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "recommended": plan.recommended,
        "expected_net": round(plan.expected_net),
        "p_pays": round(plan.p_pays, 4),
        "p_second": round(plan.p_second, 4),
        "advantage": round(plan.advantage),
        "monte_carlo_error": round(plan.advantage_error),
        "first": [analysis.study.space.condition(condition) for condition in plan.first],
        "first_alone": next(row for row in _value_rows(analysis) if row["k"] == len(plan.first)),
    }


def _value_rows(analysis: Analysis) -> list[Any]:
    digits = dict.fromkeys(MONEY, 0) | {"p_gain": 4, "p_pays": 4}
    table = value_table(analysis).round(
        digits | {"expected_gain": analysis.study.response.digits(4)}
    )
    known = table.dropna(axis=1)
    rows = known.astype({name: int for name in MONEY if name in known}).to_dict("records")
    return [dict.fromkeys(table) | row for row in rows]


def _listed(decision: Decision) -> list[int]:
    """The recommended round first, then what the largest round priced would add."""
    largest = decision.rounds[-1]
    order = [*decision.chosen.conditions, *largest.conditions, *decision.candidates]
    return list(dict.fromkeys(order))[: max(LEAST_LISTED, largest.size)]


def provenance(analysis: Analysis) -> dict[str, Any]:
    sources, model = analysis.study.sources, analysis.fit.model
    versions = {"screenvoi": __version__, "cmdstan": analysis.cmdstan_version}
    versions |= {name: version(name) for name in ("cmdstanpy", "arviz-stats", "numpy", "pandas")}
    folder = sources.file.parent
    return {
        "inputs": {
            os.path.relpath(file, folder): digest for file, digest in sources.inputs.items()
        },
        "seed": analysis.study.modelling.sampler.seed,
        "versions": versions,
        "stan_source_hash": model.program.source_hash,
        "priors": model.priors,
        "censoring": vars(model.limits),
    }

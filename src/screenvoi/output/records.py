"""The content of decision.json and two_rounds.json."""

import os
from importlib.metadata import version
from typing import Any

import numpy as np

from screenvoi import __version__
from screenvoi.analysis import Analysis
from screenvoi.decision.decision import Decision, TwoRounds
from screenvoi.output.frames import value_table

FORMAT_VERSION = 1
MONEY = ("cost", "expected_net", "net_05", "net_95")
LEAST_LISTED = 8


def decision_record(analysis: Analysis) -> dict[str, Any]:
    study, decision = analysis.study, analysis.decision
    natural, condition = study.response.natural, study.space.condition
    low, middle, high = np.quantile(natural(decision.best_yield.astype(float)), [0.05, 0.5, 0.95])
    suspects = [
        {"condition": condition(x.condition), "measured": natural(x.measured), "reason": x.reason}
        for x in analysis.suspects
    ]
    return {
        "format_version": FORMAT_VERSION,
        "title": study.title,
        "model": analysis.fit.model.name,
        "screened": len(study.screen),
        "incumbent": _incumbent(analysis),
        "constants": {constant.name: constant.declared[0] for constant in study.space.constants},
        "suspects": suspects,
        "noisy_yields": decision.noisy,
        "verdict": decision.verdict,
        "recommended_k": decision.recommended_k,
        **_price(analysis),
        "best_achievable": {
            "q05": round(low, 2),
            "median": round(middle, 2),
            "q95": round(high, 2),
        },
        "batch": [condition(each) for each in _listed(decision)],
        "value_table": _value_rows(analysis),
        "diagnostics": _diagnostics(analysis),
        "economics": study.economics.model_dump(),
        "rows": list(study.sources.account),
        "columns": {name: role for name, (role, _) in study.sources.columns.items()},
        "provenance": provenance(analysis),
    }


def _incumbent(analysis: Analysis) -> dict[str, Any] | None:
    if not (best := analysis.decision.incumbent):
        return None
    natural = analysis.study.response.natural
    return {
        "yield": round(natural(best.mean), 8),
        "expected_yield": round(natural(best.expected), 2 if analysis.decision.noisy else 8),
        "condition": analysis.study.space.condition(best.condition),
        "runs": best.runs,
        "censored": best.censored,
    }


def _price(analysis: Analysis) -> dict[str, Any]:
    """All null if the checks failed."""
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
        "break_even_value_per_point": analysis.break_even and round(analysis.break_even),
        "perfect_information": round(decision.perfect_gain * decision.value_per_hundredth),
    }
    return price if decision.diagnostics.passed else dict.fromkeys(price)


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
    table = value_table(analysis).round(4).round(dict.fromkeys(MONEY, 0))
    return table.astype(dict.fromkeys(MONEY, int)).to_dict("records")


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

"""The content of decision.json and two_rounds.json."""

import os
from importlib.metadata import version
from typing import Any

import numpy as np

from screenvoi import __version__
from screenvoi.models.toolchain import find_toolchain
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.two_rounds import TwoRounds

DECISION, PLAN = "decision.json", "two_rounds.json"
FORMAT_VERSION = 1
MONEY = ("cost", "expected_net", "net_05", "net_95")
LEAST_LISTED = 8


def decision_record(advice: Recommendation) -> dict[str, Any]:
    study, pricing, checks = advice.study, advice.pricing, advice.diagnostics
    low, middle, high = np.quantile(advice.outlook.best_yield.astype(float), [0.05, 0.5, 0.95])
    priced = {
        "expected_net": round(advice.expected_net),
        "p_pays": round(advice.p_pays, 4),
        "monte_carlo_error": {
            "expected_net": round(advice.net_error),
            "p_pays": round(advice.p_pays_error, 4),
        },
        "nearly_as_good": list(pricing.nearly_as_good),
        "cost": advice.terms.bill(pricing.batches[pricing.best]),
        "break_even_value_per_point": advice.break_even and round(advice.break_even),
        "perfect_information": round(advice.perfect_gain * advice.worth.value_per_point),
    }
    incumbent = advice.incumbent
    return {
        "format_version": FORMAT_VERSION,
        "title": study.title,
        "model": advice.fit.model.name,
        "screened": len(study.screen),
        "incumbent": incumbent
        and {
            "yield": round(incumbent.mean, 8),
            "expected_yield": round(incumbent.expected, 2 if advice.worth.noisy else 8),
            "condition": study.condition(incumbent.condition),
            "runs": incumbent.runs,
            "censored": incumbent.censored,
        },
        "constants": {constant.name: constant.declared[0] for constant in study.constants},
        "suspects": [
            {"condition": study.condition(x.condition), "measured": x.measured, "reason": x.reason}
            for x in advice.suspects
        ],
        "noisy_yields": advice.worth.noisy,
        "verdict": advice.verdict,
        "recommended_k": advice.recommended_k,
        **(priced if checks.passed else dict.fromkeys(priced)),
        "best_achievable": {
            "q05": round(low, 2),
            "median": round(middle, 2),
            "q95": round(high, 2),
        },
        "batch": [study.condition(condition) for condition in _listed(advice)],
        "value_table": _value_rows(advice),
        "diagnostics": {
            "divergences": checks.divergences,
            "draws": checks.draws,
            "max_rhat": round(checks.max_rhat, 4),
            "min_ess": round(checks.min_ess),
            "attempts": checks.attempts,
            "blocks": len(advice.fit.posterior.data.blocks),
            "laplace_shift": checks.shift and round(checks.shift, 3),
            "pareto_k": checks.pareto_k and round(checks.pareto_k, 3),
            "tempering_power": checks.tempering_power and round(checks.tempering_power, 3),
            "block_coverage": checks.coverage and round(checks.coverage, 3),
        },
        "economics": study.economics.model_dump(),
        "rows": list(study.account),
        "columns": {name: role for name, (role, _) in study.columns.items()},
        "provenance": provenance(advice),
    }


def plan_record(advice: Recommendation, plan: TwoRounds) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "recommended": plan.recommended,
        "expected_net": round(plan.expected_net),
        "p_pays": round(plan.p_pays, 4),
        "p_second": round(plan.p_second, 4),
        "advantage": round(plan.advantage),
        "monte_carlo_error": round(plan.advantage_error),
        "first": [advice.study.condition(condition) for condition in plan.first],
        "first_alone": _value_rows(advice)[plan.entry],
    }


def _value_rows(advice: Recommendation) -> list[Any]:
    table = advice.value_table.round(4).round(dict.fromkeys(MONEY, 0))
    return table.astype(dict.fromkeys(MONEY, int)).to_dict("records")


def _listed(advice: Recommendation) -> list[int]:
    """The recommended round first, then what the largest round priced would add."""
    pricing = advice.pricing
    order = [*advice.conditions_of(pricing.best), *advice.conditions_of(len(pricing.batches) - 1)]
    spares = advice.candidates[np.argsort(-advice.gains.mean(0), kind="stable")[: 2 * LEAST_LISTED]]
    return list(dict.fromkeys([*order, *spares]))[: max(LEAST_LISTED, pricing.sizes[-1])]


def provenance(advice: Recommendation) -> dict[str, Any]:
    study, model, folder = advice.study, advice.fit.model, advice.study.file.parent
    libraries = {name: version(name) for name in ("cmdstanpy", "arviz-stats", "numpy", "pandas")}
    return {
        "inputs": {os.path.relpath(file, folder): digest for file, digest in study.inputs.items()},
        "seed": study.sampler.seed,
        "versions": {"screenvoi": __version__, "cmdstan": find_toolchain().version} | libraries,
        "stan_source_hash": model.program.source_hash,
        "priors": model.priors,
        "censoring": vars(model.limits),
    }

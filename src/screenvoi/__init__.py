"""Lock in the best reaction condition, or pay for another round?

study = screenvoi.load_study("study.toml")
fit = screenvoi.fit(study)
decision = screenvoi.decide(fit)
screenvoi.report(decision, "out")
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Loaded on first use, so that `screenvoi --help` imports none of the numerical libraries.
_HOMES = {
    "InputError": "errors",
    "ScreenvoiError": "errors",
    "load_study": "studies.loading",
    "design": "planning.design.choice",
    "fit": "models.fit",
    "decide": "workflow.deciding",
    "effects": "models.effects",
    "load_fit": "saved.fits",
    "to_arviz": "models.labelled",
    "precedent": "planning.precedent.ranking",
    "save_precedent": "workflow.checking",
    "predict": "models.prediction",
    "assign_trial": "planning.trial.assignment",
    "analyse_trial": "planning.trial.analysis",
    "check": "evaluation.check",
    "sbc": "evaluation.sbc",
    "audit": "evaluation.audit",
    "replay": "evaluation.replay",
    "plot": "workflow.reporting",
    "report": "workflow.reporting",
    "save_check": "workflow.checking",
    "save": "workflow.deciding",
    "show_progress": "progress",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'screenvoi' has no attribute '{name}'")
    return getattr(import_module(f"screenvoi.{_HOMES[name]}"), name)

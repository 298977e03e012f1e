"""`screenvoi decide`."""

from argparse import Namespace

from screenvoi.analysis import analyse_study, with_history
from screenvoi.cli.opening import opened
from screenvoi.engine.processes import import_meanwhile
from screenvoi.errors import CHECKS_FAILED
from screenvoi.output.files import write_analysis
from screenvoi.output.terminal import after_writing


def decide(arguments: Namespace) -> int:
    study, model, out = opened(arguments)
    import_meanwhile("screenvoi.models.labelled")  # it brings xarray
    analysis = with_history(analyse_study(study, model, out), out)
    print(after_writing(analysis, write_analysis(analysis, out, {}), out))
    return 0 if analysis.decision.diagnostics.passed else CHECKS_FAILED

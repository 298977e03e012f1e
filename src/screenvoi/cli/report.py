"""`screenvoi report`."""

from argparse import Namespace

from screenvoi.analysis import analyse_study, for_the_memo
from screenvoi.cli.opening import opened
from screenvoi.errors import CHECKS_FAILED
from screenvoi.output.terminal import after_writing
from screenvoi.workflow.reporting import write_report


def report(arguments: Namespace) -> int:
    study, model, out = opened(arguments)
    analysis = for_the_memo(analyse_study(study, model, out), out)
    print(after_writing(analysis, write_report(analysis, out), out))
    return 0 if analysis.decision.diagnostics.passed else CHECKS_FAILED

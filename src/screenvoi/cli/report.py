"""`screenvoi report`."""

from argparse import Namespace
from importlib import import_module

from screenvoi.analysis import analyse_study
from screenvoi.cli.opening import opened
from screenvoi.engine.compiler import compile_all
from screenvoi.engine.processes import import_meanwhile
from screenvoi.errors import CHECKS_FAILED
from screenvoi.models.model import compared_models
from screenvoi.output.terminal import after_writing

WRITER = "screenvoi.workflow.reporting"  # it brings plotnine, which is slow to import


def report(arguments: Namespace) -> int:
    study, model, out = opened(arguments)
    compile_all(each.program for each in [model, *compared_models(study)])
    import_meanwhile("screenvoi.output.pdf", WRITER)  # without Pango, the first stops the fit
    analysis, writer = analyse_study(study, model, out), import_module(WRITER)
    analysis, pages = writer.with_pages(analysis, out)
    print(after_writing(analysis, writer.write_report(analysis, pages, out), out))
    return 0 if analysis.decision.diagnostics.passed else CHECKS_FAILED

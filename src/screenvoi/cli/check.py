"""`screenvoi check`."""

from argparse import Namespace
from pathlib import Path

from screenvoi.analysis import analyse_study, other_models
from screenvoi.cli.opening import opened
from screenvoi.errors import CHECKS_FAILED
from screenvoi.evaluation.check import check as run_checks
from screenvoi.evaluation.sbc import sbc
from screenvoi.evaluation.splits import folds_of
from screenvoi.models.model import Model, compared_models
from screenvoi.output.check_memo import sbc_memo
from screenvoi.output.files import write_files
from screenvoi.saved.names import CHECK
from screenvoi.studies.study import Study
from screenvoi.workflow.checking import save_check


def check(arguments: Namespace) -> int:
    study, model, out = opened(arguments)
    others = compared_models(study, arguments.compare)
    folds_of(study, arguments.split, arguments.folds)  # refuse a bad split before any fitting
    if arguments.sbc is not None:
        return _calibrate(study, model, out, arguments.sbc)
    analysis = analyse_study(study, model, out)
    options = (arguments.split, arguments.folds, arguments.level, arguments.conformal)
    checked = run_checks(analysis, other_models(analysis, others, out), *options)
    written = save_check(checked, out)
    print(f"\n{checked}\n\nWrote {written[CHECK]}. A report with this model will quote it.")
    return 0 if analysis.decision.diagnostics.passed else CHECKS_FAILED


def _calibrate(study: Study, model: Model, out: Path, simulations: int) -> int:
    calibration = sbc(study, model, simulations)
    contents = {"sbc.pdf": sbc_memo(calibration), "sbc.csv": calibration.ranks.round(4)}
    write_files(out, study.sources.inputs, contents)
    print(f"{calibration!r}\n\nWrote sbc.pdf, sbc.csv in {out}")
    return 0 if calibration.passed else CHECKS_FAILED

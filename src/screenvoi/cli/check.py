"""`screenvoi check`."""

from argparse import Namespace
from pathlib import Path

from screenvoi.cli.decide import opened
from screenvoi.cli.main import CHECKS_FAILED
from screenvoi.evaluation.splits import folds_of
from screenvoi.memo.pdf import require_pango
from screenvoi.models.model import Model, compared_models
from screenvoi.results.storage import fit_or_reuse
from screenvoi.study.study import Study


def check(arguments: Namespace) -> int:
    study, model, out = opened(arguments)
    others = compared_models(study, arguments.compare)
    folds_of(study, arguments.split, arguments.folds)  # refuse a bad split before any fitting
    require_pango()
    if arguments.sbc is not None:
        return _calibrate(study, model, out, arguments.sbc)
    from screenvoi import pipeline
    from screenvoi.evaluation.check import check as run_checks

    advice = pipeline.advise(fit_or_reuse(study, model, out), out)
    options = (arguments.split, arguments.folds, arguments.level, arguments.conformal)
    checked = run_checks(advice, pipeline.compare(advice, others, out), *options)
    written = pipeline.save_check(checked, out)
    print(f"\n{checked}\n\nWrote {written['check.pdf']}. A report with this model will quote it.")
    return 0 if advice.diagnostics.passed else CHECKS_FAILED


def _calibrate(study: Study, model: Model, out: Path, simulations: int) -> int:
    from screenvoi.evaluation.sbc import sbc
    from screenvoi.memo.check_memo import sbc_memo
    from screenvoi.pipeline import write_files

    calibration = sbc(study, model, simulations)
    contents = {"sbc.pdf": sbc_memo(calibration), "sbc.csv": calibration.ranks.round(4)}
    write_files(out, study.inputs, contents)
    print(f"{calibration!r}\n\nWrote sbc.pdf, sbc.csv in {out}")
    return 0 if calibration.passed else CHECKS_FAILED

"""The whole job: from a study to its output folder."""

import json
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from screenvoi.evaluation.findings import FILE as CHECK_RECORD
from screenvoi.evaluation.findings import Findings, saved_findings
from screenvoi.models.fit import Fit, fit_key
from screenvoi.models.model import Model, compared_models
from screenvoi.progress import import_meanwhile, log
from screenvoi.results.bench import sheet_to_fill, write_table
from screenvoi.results.folder import FIRST_SHEET, SHEET, Outputs, outputs
from screenvoi.results.labelled import write_netcdf
from screenvoi.results.look_back import LAST_ROUND, look_back
from screenvoi.results.recommendation import Recommendation, decide
from screenvoi.results.record import DECISION, PLAN, decision_record, plan_record
from screenvoi.results.storage import FOLDER, IF_NOISY, MAIN, SECOND, fit_or_reuse, write_fit
from screenvoi.results.what_if import if_noisy

if TYPE_CHECKING:
    from screenvoi.evaluation.check import Check
    from screenvoi.planning.precedent.ranking import Precedent

MEMO, CHECK = "memo.pdf", "check.pdf"
POSTERIOR = "posterior.nc"
type Contents = dict[str, Any]  # by file name: bytes, a record, a table, a fit, or None for no file


def advise(fitted: Fit, out: Path) -> Recommendation:
    """Price a fit, sampling a second response only if `out` does not already hold it."""
    second = fitted.study.of_second_response()
    return decide(fitted, fit_or_reuse(second, fitted.model, out) if second else None)


def save(advice: Recommendation, out: str | Path) -> dict[str, Path]:
    """Write the data files, and return where each went."""
    last_round = look_back(advice, Path(out))
    return _write(advice, Path(out), saved_findings(advice, Path(out)), {LAST_ROUND: last_round})


def report(advice: Recommendation, out: str | Path) -> dict[str, Path]:
    """Write the data files and the memo, which also weighs other models, noise and two rounds."""
    out, memo = Path(out), "screenvoi.memo.decision_memo"
    import_meanwhile(memo)
    compared = compare(advice, compared_models(advice.study), out)
    findings, last_round = saved_findings(advice, out), look_back(advice, out)
    log.info("Writing the memo")
    advice.fit.prior_screens()  # Stan stays in this thread, where an interrupt stops it
    with ThreadPoolExecutor(1) as helper:
        pages = helper.submit(lambda: import_module(memo).supporting_pages(advice, compared))
        two, noisy = advice.two_rounds, if_noisy(advice, out)
    contents = {
        MEMO: import_module(memo).decision_memo(
            advice, pages.result(), compared, findings, noisy, last_round, out
        ),
        PLAN: two and plan_record(advice, two),
        FIRST_SHEET: sheet_to_fill(advice.study, two.first) if two and two.recommended else None,
        LAST_ROUND: last_round,
        IF_NOISY: noisy and noisy.fit,
    }
    return _write(advice, out, findings, contents | _fits("compared", compared))


def compare(advice: Recommendation, models: Sequence[Model], out: Path) -> list[Recommendation]:
    others = [model for model in models if model.name != advice.fit.model.name]
    return [advise(fit_or_reuse(advice.study, model, out), out) for model in others]


def save_check(checked: "Check", out: str | Path) -> dict[str, Path]:
    """Write check.pdf and the findings that `report` quotes. Another decision in `out` stays."""
    from screenvoi.memo.check_memo import check_memo

    advice, out, findings = checked.advice, Path(out), checked.findings()
    contents = {CHECK: check_memo(checked), **findings.files()}
    if _contradicts(decision_record(advice), out):
        fits = _fits("checked", [advice, *checked.compared])
        return write_files(out, advice.study.inputs, contents | fits)
    fits = _fits("compared", checked.compared)
    return _write(advice, out, findings, contents | fits | {LAST_ROUND: look_back(advice, out)})


def save_precedent(found: "Precedent", out: str | Path) -> dict[str, Path]:
    from screenvoi.memo.precedent_memo import precedent_memo

    contents = {
        "precedent.csv": found.table,
        "precedent_shortlist.csv": found.shortlist,
        "precedent_curves.csv": found.curves,
        "precedent.pdf": precedent_memo(found),
    }
    return write_files(Path(out), found.record.study.inputs, contents)


def write_files(out: Path, inputs: Collection[Path], contents: Contents) -> dict[str, Path]:
    with outputs(out, inputs) as files:
        _stage(files, contents)
    return files.written


def _write(
    advice: Recommendation, out: Path, findings: Findings | None, contents: Contents
) -> dict[str, Path]:
    forecasts = dict.fromkeys(["mean", "q05", "q95"], 2)
    chances = {name: 4 for name in advice.outlook.columns if name.startswith("p_")}
    predictions = advice.predictions().round(forecasts | chances | {"measured": 8})
    if findings and findings.conformal is not None:
        predictions[["conformal_low", "conformal_high"]] = findings.conformal.round(2)
    tables = {SHEET: sheet_to_fill(advice.study, advice.to_run), "predictions.csv": predictions}
    record = decision_record(advice)
    with outputs(out, advice.study.inputs) as files:
        _stage(files, contents | {DECISION: record, SECOND: advice.second_fit})
        _stage(files, tables)
        if not files.is_current(POSTERIOR, fit_key(advice.study, advice.fit.model)):
            write_netcdf(advice.fit, files.stage(POSTERIOR))
        # The main fit is always saved afresh, because it carries the study's economics.
        write_fit(advice.fit, files.stage(MAIN))
        if contradicts := _contradicts(record, out):
            files.set_aside += [MEMO, LAST_ROUND] + [CHECK, CHECK_RECORD] * (findings is None)
        if contradicts or MEMO in contents:
            files.discard += [FIRST_SHEET.replace(".", "*."), PLAN]
    return files.written


def _stage(files: Outputs, contents: Contents) -> None:
    for name, content in contents.items():
        if isinstance(content, Fit):
            if not files.is_current(name, fit_key(content.study, content.model)):
                write_fit(content, files.stage(name))
        elif isinstance(content, pd.DataFrame):
            write_table(content, files.stage(name))
        elif content:
            files.stage(name).write_bytes(content if isinstance(content, bytes) else _json(content))


def _fits(stem: str, decisions: Sequence[Recommendation]) -> Contents:
    return {
        f"{FOLDER}/{stem}-{number}{ending}.npz": fitted
        for number, each in enumerate(decisions, 1)
        for ending, fitted in (("", each.fit), ("-second-response", each.second_fit))
    }


def _json(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode()


def _contradicts(record: dict[str, Any], out: Path) -> bool:
    saved = out / DECISION
    return saved.is_file() and saved.read_bytes() != _json(record)

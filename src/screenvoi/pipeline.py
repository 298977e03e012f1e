"""The whole job: from a study to its output folder."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from screenvoi.evaluation.findings import FILE as CHECK_RECORD
from screenvoi.evaluation.findings import Findings, saved_findings
from screenvoi.models.fit import Fit, fit_key, with_prior_screens
from screenvoi.models.model import Model, compared_models
from screenvoi.progress import import_meanwhile, log
from screenvoi.results import look_back
from screenvoi.results.bench import sheet_to_fill, write_table
from screenvoi.results.folder import FIRST_SHEET, SHEET, Outputs, outputs
from screenvoi.results.labelled import write_netcdf
from screenvoi.results.recommendation import Recommendation, decide
from screenvoi.results.record import DECISION, PLAN, decision_record, plan_record
from screenvoi.results.storage import FOLDER, IF_NOISY, MAIN, SECOND, fit_or_reuse, write_fit
from screenvoi.results.what_if import if_noisy

if TYPE_CHECKING:
    from screenvoi.evaluation.check import Check

MEMO, CHECK = "memo.pdf", "check.pdf"
POSTERIOR = "posterior.nc"
FIRST_SHEETS = FIRST_SHEET.replace(".", "*.")


def advise(fitted: Fit, out: Path) -> Recommendation:
    """Price a fit, sampling a second response only if `out` does not already hold it."""
    second = fitted.study.of_second_response()
    return decide(fitted, fit_or_reuse(second, fitted.model, out) if second else None)


def save(advice: Recommendation, out: str | Path) -> dict[str, Path]:
    """Write the data files, and return where each went."""
    return _write(advice, Path(out), (), saved_findings(advice, Path(out)), {})


def report(advice: Recommendation, out: str | Path) -> dict[str, Path]:
    """Write the data files and the memo, which also weighs other models, noise and two rounds."""
    out, memo = Path(out), "screenvoi.memo.decision_memo"
    import_meanwhile(memo)
    compared = compare(advice, compared_models(advice.study), out)
    advice = advice.with_fit(with_prior_screens(advice.fit))
    findings, last_round = saved_findings(advice, out), look_back.look_back(advice, out)
    log.info("Writing the memo")
    with ThreadPoolExecutor(1) as helper:  # Stan stays in this thread, where an interrupt stops it
        pages = helper.submit(lambda: import_module(memo).supporting_pages(advice, compared))
        plan, noisy = advice.two_rounds, if_noisy(advice, out)
    pdf = import_module(memo).decision_memo(advice, pages.result(), findings, noisy, last_round)
    documents = {MEMO: pdf}
    if plan:
        documents[PLAN] = _json(plan_record(advice, plan))

    def more(files: Outputs) -> None:
        _keep_fit(files, IF_NOISY, noisy.fit if noisy else None)
        files.stale += [FIRST_SHEETS, PLAN]
        if plan and plan.recommended:
            write_table(sheet_to_fill(advice.study, plan.first), files.stage(FIRST_SHEET))

    return _write(advice, out, compared, findings, documents, more)


def compare(advice: Recommendation, models: Sequence[Model], out: Path) -> list[Recommendation]:
    others = [model for model in models if model.name != advice.fit.model.name]
    return [advise(fit_or_reuse(advice.study, model, out), out) for model in others]


def save_check(checked: "Check", out: str | Path) -> dict[str, Path]:
    """Write check.pdf and the findings that `report` quotes. Another decision in `out` stays."""
    from screenvoi.memo.check_memo import check_memo

    advice, out, findings = checked.advice, Path(out), checked.findings()
    documents = {CHECK: check_memo(checked), **findings.files()}
    if not _contradicts(_json(decision_record(advice)), out):
        return _write(advice, out, checked.compared, findings, documents)
    with outputs(out, advice.study.inputs) as files:
        for name, content in documents.items():
            files.stage(name).write_bytes(content)
        _keep_fits(files, "checked", [advice, *checked.compared])
    return files.written


def _json(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode()


def _contradicts(record: bytes, out: Path) -> bool:
    return (out / DECISION).is_file() and (out / DECISION).read_bytes() != record


def _write(
    advice: Recommendation,
    out: Path,
    compared: Sequence[Recommendation],
    findings: Findings | None,
    documents: dict[str, bytes],
    more: Callable[[Outputs], None] = lambda files: None,
) -> dict[str, Path]:
    study = advice.study
    forecasts = dict.fromkeys(["mean", "q05", "q95"], 2)
    chances = {name: 4 for name in advice.outlook.columns if name.startswith("p_")}
    predictions = advice.predictions().round(forecasts | chances | {"measured": 8})
    if findings and findings.conformal is not None:
        predictions[["conformal_low", "conformal_high"]] = findings.conformal.round(2)
    record = _json(decision_record(advice))
    if last_round := look_back.look_back(advice, out):
        documents = documents | {look_back.FILE: _json(last_round)}
    with outputs(out, study.inputs) as files:
        for name, content in (documents | {DECISION: record}).items():
            files.stage(name).write_bytes(content)
        if _contradicts(record, out):
            files.outdated += [MEMO] * (MEMO not in documents) + [CHECK, CHECK_RECORD] * (
                findings is None
            )
            files.stale += [FIRST_SHEETS, PLAN]
            files.outdated += [look_back.FILE] * (not last_round)
        write_table(sheet_to_fill(study, advice.to_run), files.stage(SHEET))
        write_table(predictions, files.stage("predictions.csv"))
        if not files.is_current(POSTERIOR, _identity(advice.fit)):
            write_netcdf(advice.fit, files.stage(POSTERIOR))
        # The main fit is always saved afresh, because it carries the study's economics.
        write_fit(advice.fit, files.stage(MAIN))
        _keep_fit(files, SECOND, advice.second_fit)
        _keep_fits(files, "compared", compared)
        more(files)
    return files.written


def _keep_fits(files: Outputs, stem: str, decisions: Sequence[Recommendation]) -> None:
    for number, other in enumerate(decisions, 1):
        _keep_fit(files, f"{FOLDER}/{stem}-{number}.npz", other.fit)
        _keep_fit(files, f"{FOLDER}/{stem}-{number}-second-response.npz", other.second_fit)


def _keep_fit(files: Outputs, name: str, fitted: Fit | None) -> None:
    if fitted and not files.is_current(name, _identity(fitted)):
        write_fit(fitted, files.stage(name))


def _identity(fitted: Fit) -> str:
    return fit_key(fitted.study, fitted.model)

"""The whole job: from a study to its output folder."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from screenvoi.models.fit import Fit, fit, with_prior_screens
from screenvoi.models.model import Model, compared_models
from screenvoi.progress import log
from screenvoi.results.bench import sheet_to_fill, write_table
from screenvoi.results.folder import SHEET, outputs
from screenvoi.results.labelled import to_arviz
from screenvoi.results.recommendation import Recommendation, decide
from screenvoi.results.record import decision_record
from screenvoi.results.storage import FOLDER, MAIN, SECOND, reusable_fit, write_fit
from screenvoi.study.study import Study

MEMO, DECISION = "memo.pdf", "decision.json"


def advise(study: Study, model: Model, out: Path) -> Recommendation:
    """Fit and price, sampling only what `out` does not already hold."""
    second = study.of_second_response()
    return decide(_fitted(study, model, out), second and _fitted(second, model, out))


def _fitted(study: Study, model: Model, out: Path) -> Fit:
    if saved := reusable_fit(out, study, model):
        log.info("Reusing the saved %s fit: its data and settings are unchanged", model.name)
        return saved
    log.info("Fitting %s to %s", model.name, study.response)
    return fit(study, model)


def save(advice: Recommendation, out: str | Path) -> dict[str, Path]:
    """Write the data files, and return where each went."""
    return _write(advice, Path(out), compared=(), memo=None)


def report(advice: Recommendation, out: str | Path) -> dict[str, Path]:
    """Write the data files and the memo, fitting the models that the study compares."""
    from screenvoi.memo.decision_memo import decision_memo

    others = [m for m in compared_models(advice.study) if m.name != advice.fit.model.name]
    compared = [advise(advice.study, model, Path(out)) for model in others]
    advice = replace(advice, fit=with_prior_screens(advice.fit))
    log.info("Writing the memo")
    return _write(advice, Path(out), compared, decision_memo(advice, compared, Path(out)))


def _write(
    advice: Recommendation, out: Path, compared: Sequence[Recommendation], memo: bytes | None
) -> dict[str, Path]:
    study, pricing = advice.study, advice.pricing
    record = json.dumps(decision_record(advice), indent=1, ensure_ascii=False) + "\n"
    fits = {MAIN: advice.fit, SECOND: advice.second_fit}
    for number, other in enumerate(compared, 1):
        fits[f"{FOLDER}/compared-{number}.npz"] = other.fit
        fits[f"{FOLDER}/compared-{number}-second-response.npz"] = other.second_fit
    forecasts = dict.fromkeys(["mean", "q05", "q95"], 2)
    chances = {name: 4 for name in advice.outlook.columns if name.startswith("p_")}
    with outputs(out, study.inputs) as files:
        if memo:
            files.stage(MEMO).write_bytes(memo)
        elif not (out / DECISION).is_file() or (out / DECISION).read_bytes() != record.encode():
            files.outdated.append(MEMO)
        files.stage(DECISION).write_bytes(record.encode())
        to_run = advice.conditions_of(pricing.best if advice.recommended_k else 0)
        write_table(sheet_to_fill(study, to_run), files.stage(SHEET))
        predictions = advice.predictions().round(forecasts | chances | {"measured": 8})
        write_table(predictions, files.stage("predictions.csv"))
        to_arviz(advice.fit).to_netcdf(files.stage("posterior.nc"), engine="h5netcdf")
        for name, fitted in fits.items():
            if fitted:
                write_fit(fitted, files.stage(name))
    return files.written

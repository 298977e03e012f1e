"""Write an analysis, and anything else, into an output folder."""

import json
from collections.abc import Collection, Iterable
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from screenvoi.analysis import Analysis, Scenario
from screenvoi.models.fit import Fit, Posterior, fit_key
from screenvoi.output.frames import predictions
from screenvoi.output.records import decision_record, plan_record
from screenvoi.saved import names
from screenvoi.saved.fits import posterior_of, write_fit
from screenvoi.saved.folder import Outputs, outputs
from screenvoi.saved.netcdf import write_netcdf
from screenvoi.saved.tables import write_table
from screenvoi.studies.response import Response
from screenvoi.studies.worksheet import sheet_to_fill

type Contents = dict[str, Any]  # by file name: bytes, a record, a table, a fit, or None for no file


def write_files(out: Path, inputs: Collection[Path], contents: Contents) -> dict[str, Path]:
    with outputs(out, inputs) as files:
        _stage(files, contents)
    return files.written


def write_analysis(
    analysis: Analysis, out: Path, besides: Contents, memo: Future[bytes] | None = None
) -> dict[str, Path]:
    """The data files, and what goes `besides` them. Returns where each went.

    The `memo` is waited for last, so that the draws are compressed while it is laid out.
    """
    study, record = analysis.study, decision_record(analysis)
    contents = besides | {
        names.LAST_ROUND: analysis.last_round,
        names.DECISION: record,
        **{names.limited_fit(n): each for n, each in enumerate(analysis.limit_fits.values())},
        names.SHEET: sheet_to_fill(
            study, analysis.decision.to_run, analysis.decision.tried.leaders
        ),
        names.PREDICTIONS: _rounded_predictions(analysis),
    }
    with outputs(out, study.sources.inputs) as files:
        if memo:
            memo_file = files.stage(names.MEMO)  # to head the list of what was written
        _stage(files, contents)
        if not files.is_current(names.POSTERIOR, fit_key(study, analysis.fit.model)):
            # xarray is slow to import, and a reused fit does without it.
            tree = import_module("screenvoi.models.labelled").to_arviz(analysis.fit)
            write_netcdf(tree, files.stage(names.POSTERIOR))
        # The main fit is always saved afresh, because it carries the study's economics.
        write_fit(analysis.fit, files.stage(names.MAIN_FIT), out / names.FITS)
        if memo:
            memo_file.write_bytes(memo.result())
        if contradicts := holds_another_decision(out, record):
            files.set_aside += [names.MEMO, names.LAST_ROUND]
            if not analysis.findings:
                files.set_aside += [names.CHECK, names.FINDINGS]
        if contradicts or memo:
            files.discard += [names.FIRST_SHEET.replace(".", "*."), names.PLAN, names.WINDOW]
    return files.written


def plan_files(analysis: Analysis) -> Contents:
    if not (plan := analysis.two_rounds):
        return {}
    leaders = analysis.decision.tried.leaders
    sheet = sheet_to_fill(analysis.study, plan.first, leaders) if plan.recommended else None
    return {names.PLAN: plan_record(analysis, plan), names.FIRST_SHEET: sheet}


def fit_files(scenarios: Iterable[Scenario]) -> Contents:
    return {name: fit for scenario in scenarios for name, fit in scenario.fits.items()}


def holds_another_decision(out: Path, record: dict[str, Any]) -> bool:
    saved = out / names.DECISION
    return saved.is_file() and saved.read_bytes() != _json(record)


def _rounded_predictions(analysis: Analysis) -> pd.DataFrame:
    def digits(name: str, response: Response) -> int:
        return 4 if name.startswith("p_") else response.digits(8 if name == "measured" else 2)

    study, places = analysis.study, analysis.study.response.digits(2)
    rounding = {name: digits(name, study.response) for name in analysis.grid}
    for each in study.limited:
        columns = analysis.limit_grids[each.name]
        rounding |= {f"{name} {each.name}": digits(name, each.response) for name in columns}
    table = predictions(analysis).round(rounding)
    if analysis.findings and (bounds := analysis.findings.conformal) is not None:
        low, high = analysis.study.response.natural_range(*bounds[: len(table)].T)
        table = table.assign(conformal_low=low.round(places), conformal_high=high.round(places))
    return table


def _stage(files: Outputs, contents: Contents) -> None:
    for name, content in contents.items():
        if isinstance(content, Fit | Posterior):
            data = posterior_of(content).data
            if not files.is_current(name, fit_key(data.study, data.model)):
                write_fit(content, files.stage(name), files.folder / names.FITS)
        elif isinstance(content, pd.DataFrame):
            write_table(content, files.stage(name))
        elif content:
            files.stage(name).write_bytes(content if isinstance(content, bytes) else _json(content))


def _json(record: dict[str, Any]) -> bytes:
    return (json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode()

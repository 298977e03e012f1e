"""The decision memo."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from screenvoi.evaluation.findings import Findings
from screenvoi.memo.knowledge import knowledge_table
from screenvoi.memo.page_bench import bench_page
from screenvoi.memo.page_decision import decision_page
from screenvoi.memo.page_drivers import drivers_page
from screenvoi.memo.page_method import method_page
from screenvoi.memo.page_model import model_page
from screenvoi.memo.page_screen import screen_page
from screenvoi.memo.pdf import render
from screenvoi.results.folder import FIRST_SHEET, SHEET, sheet_path
from screenvoi.results.look_back import look_back_text
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.unlisted import unlisted_sheets, unlisted_text

NOT_RUN = (
    "Not run for these data and settings. The command screenvoi check tests the forecast on "
    "held-out reactions, and the advice against other priors and the loss of any one reaction."
)


def supporting_pages(advice: Recommendation, compared: Sequence[Recommendation]) -> dict[str, Any]:
    """Those that need no more from Stan, so that they can be drawn while it runs."""
    return {
        "screen": screen_page(advice.study, advice.fit.model.limits.below, advice.suspects),
        "drivers": drivers_page(advice),
        "model": model_page(advice, compared),
        "knowledge": knowledge_table(advice.fit),
    }


def decision_memo(
    advice: Recommendation,
    supporting: dict[str, Any],
    compared: Sequence[Recommendation],
    findings: Findings | None,
    if_noisy: Recommendation | None,
    last_round: dict[str, Any] | None,
    out: Path,
) -> bytes:
    study = advice.study
    sheets = [sheet_path(out, name, study.inputs).name for name in (SHEET, FIRST_SHEET)]
    content = supporting | {
        "title": advice.study.title,
        "decision": decision_page(
            advice, findings.warnings if findings else [], if_noisy, compared
        ),
        "last_round": look_back_text(last_round, advice) if last_round else "",
        "bench": bench_page(advice, *sheets),
        "unlisted": unlisted_text(unlisted_sheets(study, out)),
        "checks": findings.verdicts if findings else [NOT_RUN],
        "method": method_page(advice),
    }
    return render("memo.html", content, advice.study.template)

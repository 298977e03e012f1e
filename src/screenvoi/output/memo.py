"""The decision memo: what each block of `reports/templates/memo.html` is given."""

from typing import Any

from screenvoi.analysis import Analysis
from screenvoi.output.pages.bench import bench_page
from screenvoi.output.pages.decision import decision_page
from screenvoi.output.pages.drivers import drivers_page
from screenvoi.output.pages.knowledge import knowledge_table
from screenvoi.output.pages.limits import limits_page
from screenvoi.output.pages.method import method_page
from screenvoi.output.pages.model import model_page, predictive_section
from screenvoi.output.pages.screen import screen_page
from screenvoi.output.pages.substrates import substrates_page
from screenvoi.output.pages.window import window_page
from screenvoi.output.pdf import render
from screenvoi.output.wording import last_round_text, unlisted_text

NOT_CHECKED = (
    "Not run for these data and settings. The command screenvoi check tests the forecast on "
    "held-out reactions, and the advice against other priors and the loss of any one reaction."
)


def evidence_pages(analysis: Analysis) -> dict[str, Any]:
    """These hold most of the figures, and need no scenario."""
    assert analysis.evidence
    return {
        "predictive": predictive_section(analysis.evidence.predictive),
        "screen": screen_page(analysis),
        "drivers": drivers_page(analysis),
        "substrates": substrates_page(analysis),
        "window": window_page(analysis),
    }


def decision_memo(analysis: Analysis, evidence: dict[str, Any]) -> bytes:
    """From an analysis with its scenarios, and its `evidence_pages`."""
    content = evidence | {
        "title": analysis.study.title,
        "unlisted": unlisted_text(analysis),
        "last_round": last_round_text(analysis),
        "decision": decision_page(analysis),
        "bench": bench_page(analysis),
        "limits": limits_page(analysis),
        "model": model_page(analysis, evidence["predictive"]),
        "knowledge": knowledge_table(analysis.fit),
        "checks": analysis.findings.verdicts if analysis.findings else [NOT_CHECKED],
        "method": method_page(analysis),
    }
    return render("memo.html", content, analysis.study.sources.template)

"""The decision memo."""

from collections.abc import Sequence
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
from screenvoi.results.look_back import look_back_text
from screenvoi.results.recommendation import Recommendation

NOT_RUN = (
    "Not run for these data and settings. The command screenvoi check tests the forecast on "
    "held-out reactions, and the advice against other priors and the loss of any one reaction."
)


def decision_memo(
    advice: Recommendation,
    compared: Sequence[Recommendation],
    findings: Findings | None,
    if_noisy: Recommendation | None,
    last_round: dict[str, Any] | None,
) -> bytes:
    study = advice.study
    content = {
        "title": study.title,
        "decision": decision_page(advice, findings.warnings if findings else [], if_noisy),
        "last_round": look_back_text(last_round, advice) if last_round else "",
        "knowledge": knowledge_table(advice.fit),
        "bench": bench_page(advice),
        "screen": screen_page(study, advice.fit.model.limits.below),
        "drivers": drivers_page(advice),
        "model": model_page(advice, compared),
        "checks": findings.verdicts if findings else [NOT_RUN],
        "method": method_page(advice),
    }
    return render("memo.html", content, study.template)

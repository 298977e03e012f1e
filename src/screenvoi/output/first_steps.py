"""What to settle at the bench before acting on the advice, and what else came close."""

import numpy as np

from screenvoi.analysis import Analysis
from screenvoi.phrases import counted, shortened
from screenvoi.studies.naming import condition_text
from screenvoi.studies.study import Study

NAME_LENGTH = 40
TIE = 0.5  # points
RUNNERS_UP = 2


def _named(study: Study, condition: int) -> str:
    return shortened(condition_text(study, condition, NAME_LENGTH, held=None), 150)


def to_do_first(analysis: Analysis) -> list[tuple[str, str]]:
    """Each step, and why."""
    steps = {"Repeat first.": _suspect_text(analysis), "Measure first.": _unmeasured_text(analysis)}
    return [(step, reason) for step, reason in steps.items() if reason]


def _suspect_text(analysis: Analysis) -> str:
    """The advice rests on a suspect that is the winner or would be, or on very many."""
    study, best, suspects = analysis.study, analysis.decision.incumbent, analysis.suspects
    if not (best and suspects):
        return ""
    decisive = [x for x in suspects if x.condition == best.condition or x.measured > best.mean]
    if not decisive and 4 * len(suspects) < len(study.tried):
        return ""
    first = (decisive or suspects)[0]
    others = " More such results are listed with the screen." if suspects[1:] else ""
    return (
        f"The advice rests on the {study.response.text(first.measured)} with "
        f"{_named(study, first.condition)}, but {first.reason}. It may be real or a slip: check "
        f"the record, and run it again.{others}"
    )


def _unmeasured_text(analysis: Analysis) -> str:
    study, tried = analysis.study, analysis.decision.tried
    if not (needed := study.requirement):
        return ""
    values = tried.expected - tried.plant_cost
    unmeasured = study.space.allowed[study.tried] & ~np.isin(study.tried, needed.screen.condition)
    would_win = unmeasured & (values > tried.values.max(initial=study.response.limits.lowest))
    if not would_win.any():
        return ""
    top, more = int(np.where(would_win, values, -np.inf).argmax()), int(would_win.sum()) - 1
    others = f" The same goes for {counted(more, 'other')}." if more else ""
    return (
        f"{_named(study, study.tried[top])} gave {study.response.text(tried.measured[top])}, but "
        f"is not counted, because its {shortened(needed.response.name, 20)} is blank or “not "
        "detected”. If it meets the requirement, it is the best so far and a round is worth less "
        f"than shown.{others}"
    )


def runners_up(analysis: Analysis) -> list[str]:
    """For advice to lock in: what came next, any tie, and whether the winner is confirmed."""
    study, decision, tried = analysis.study, analysis.decision, analysis.decision.tried
    stopping = decision.verdict in ("lock_in", "too_close") and not decision.buying
    if not (decision.incumbent and decision.has_process and stopping) or len(study.lab.under_way):
        return []
    about, texts = "about " if decision.noisy else "", []
    following = [
        f"{_named(study, each)} ({about}{study.response.text(tried.expected[tried.place(each)])})"
        for each in tried.leaders[1 : 1 + RUNNERS_UP]
    ]
    if following:
        texts.append(f"Runners-up: {'; '.join(following)}.")
    if tied := int(np.sum(tried.values > tried.values.max() - TIE)) - 1:
        texts.append(
            f"The winner ties with {counted(tied, 'other')}, to {study.response.difference(TIE)}, "
            "so choose among them on cost or safety."
        )
    if decision.incumbent.runs == 1:
        texts.append(
            "The winner was run once: confirm it with a repeat before it goes to the plant."
        )
    return texts

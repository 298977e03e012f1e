"""What to settle at the bench before acting on the advice, and what else came close."""

import numpy as np

from screenvoi.analysis import Analysis
from screenvoi.phrases import counted, shortened
from screenvoi.studies.naming import choice_text, condition_text
from screenvoi.studies.response import Response
from screenvoi.studies.study import Study

NAME_LENGTH = 40
TIE = 0.5  # points
RUNNERS_UP = 2


def _named(study: Study, condition: int) -> str:
    return shortened(condition_text(study, condition, NAME_LENGTH, held=None), 150)


def to_do_first(analysis: Analysis) -> list[tuple[str, str]]:
    """Each step, and why."""
    steps = {
        "Repeat first.": _suspect_text(analysis),
        "Measure first.": _unmeasured_text(analysis),
        "Try the other hand.": _other_hand_text(analysis),
    }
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
    if not study.limited or study.plant.across:
        return ""
    values = tried.expected - tried.plant_cost
    lacking = np.array([np.isnan(each.measured(study.tried)) for each in study.requirements])
    met = np.array([each.known_to_meet(study.tried) for each in study.requirements])
    unmeasured = study.space.allowed[study.tried] & lacking.any(0) & (lacking | met).all(0)
    would_win = unmeasured & (values > tried.values.max(initial=study.response.limits.lowest))
    if not would_win.any():
        return ""
    top, more = int(np.where(would_win, values, -np.inf).argmax()), int(would_win.sum()) - 1
    others = f" The same goes for {counted(more, 'other')}." if more else ""
    response = study.requirements[int(lacking[:, top].argmax())].response
    return (
        f"{_named(study, study.tried[top])} gave {study.response.text(tried.measured[top])}, but "
        f"is not counted, because it has no {shortened(response.quantity, 20)} value. "
        "If it meets the requirement, it is the best so far and a round is worth less "
        f"than shown.{others}"
    )


def _other_hand_text(analysis: Analysis) -> str:
    """The mirror image of a catalyst gives the mirror image of its product."""
    study, tried = analysis.study, analysis.decision.tried
    if study.plant.across:
        return ""
    values, meets, excesses = tried.expected, study.space.allowed[study.tried], []
    if _has_hands(study.response):
        excesses.append(study.response.natural(tried.measured))
        values = study.response.standard(-study.response.natural(values))
    for each in study.limited:
        if _has_hands(each.response):
            excesses.append(each.response.natural(each.measured(study.tried)))
            meets = meets & each.met_by(each.response.standard(-excesses[-1]))
        else:
            meets = meets & each.known_to_meet(study.tried)
    margins = np.where(meets, values - tried.plant_cost - tried.values.max(initial=0), 0)
    if not excesses or margins.max() <= TIE:
        return ""
    top = int(margins.argmax())
    gave = f"{excesses[0][top]:g}% ee".replace("-", "−")
    if not _has_hands(study.response):
        gave = f"{study.response.text(tried.measured[top])} at {gave}"
    does = "meet the limit, and be" if study.limited else "be"
    return (
        f"{_named(study, study.tried[top])} gave {gave}. The other hand of its ligand or catalyst "
        f"should {does} the best so far, which the figures below leave out. If it can be had, or "
        "either enantiomer will do, add either_hand = true to the study and run this again."
    )


def _has_hands(response: Response) -> bool:
    """A de has a sign too, but no mirror image changes it."""
    return response.quantity == "ee" and response.low < 0


def runners_up(analysis: Analysis) -> list[str]:
    """For advice to lock in: what came next, any tie, and whether the winner is confirmed."""
    study, decision, tried = analysis.study, analysis.decision, analysis.decision.tried
    stopping = decision.verdict in ("lock_in", "too_close") and not decision.buying
    if not (decision.incumbent and decision.has_process and stopping) or len(study.lab.under_way):
        return []
    about, texts = "about " if decision.inferred else "", []
    following = [
        f"{shortened(choice_text(study, each, NAME_LENGTH, held=None), 150)} "
        f"({about}{study.response.text(tried.expected[tried.place(each)])})"
        for each in tried.leaders[1 : 1 + RUNNERS_UP]
    ]
    if following:
        texts.append(f"Runners-up: {'; '.join(following)}.")
    if tied := int(np.sum(tried.values > tried.values.max() - TIE)) - 1:
        texts.append(
            f"The winner ties with {counted(tied, 'other')}, to {study.response.difference(TIE)}, "
            "so choose among them on cost or safety."
        )
    if decision.incumbent.runs == 1 and not study.plant.across:
        texts.append(
            "The winner was run once: confirm it with a repeat before it goes to the plant."
        )
    return texts

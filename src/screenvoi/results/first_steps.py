"""What to settle at the bench before acting on the advice, and what else came close."""

from typing import TYPE_CHECKING

import numpy as np

from screenvoi.results.phrases import condition_text, counted, percent, shortened

if TYPE_CHECKING:
    from screenvoi.results.recommendation import Recommendation

NAME_LENGTH = 40
TIE = 0.5  # points
RUNNERS_UP = 2


def _named(advice: "Recommendation", condition: int) -> str:
    return shortened(condition_text(advice.study, condition, NAME_LENGTH, held=None), 150)


def to_do_first(advice: "Recommendation") -> list[tuple[str, str]]:
    """Each step, and why."""
    steps = [("Repeat first.", _suspect_text(advice)), ("Measure first.", _unmeasured_text(advice))]
    return [(title, text) for title, text in steps if text]


def _suspect_text(advice: "Recommendation") -> str:
    """The advice rests on a suspect that is the winner or would be, or on very many."""
    best, suspects = advice.incumbent, advice.suspects
    if not (best and suspects):
        return ""
    decisive = [x for x in suspects if x.condition == best.condition or x.measured > best.mean]
    if not decisive and 4 * len(suspects) < len(advice.study.run):
        return ""
    first = (decisive or suspects)[0]
    others = " More such results are listed with the screen." if suspects[1:] else ""
    return (
        f"The advice rests on the {percent(first.measured)} with "
        f"{_named(advice, first.condition)}, but {first.reason}. It may be real or a slip: check "
        f"the record, and run it again.{others}"
    )


def _unmeasured_text(advice: "Recommendation") -> str:
    study, worth, second = advice.study, advice.worth, advice.study.of_second_response()
    if not second:
        return ""
    values = worth.expected - worth.handicap(study.run)
    to_beat = worth.of_run(worth.expected).max(initial=1)
    unknown = study.allowed[study.run] & ~np.isin(study.run, second.run) & (values > to_beat)
    if not unknown.any():
        return ""
    top = int(np.where(unknown, values, -np.inf).argmax())
    more = int(unknown.sum()) - 1
    others = f" The same goes for {counted(more, 'other')}." if more else ""
    return (
        f"{_named(advice, study.run[top])} gave {percent(worth.measured_mean[top])}, but is not "
        f"counted, because its {shortened(second.response, 20)} is blank or “not detected”. If it "
        "meets the requirement, it is the best so far and a round is worth less than shown."
        f"{others}"
    )


def runners_up(advice: "Recommendation") -> list[str]:
    """For advice to lock in: what came next, any tie, and whether the winner is confirmed."""
    best, worth, study = advice.incumbent, advice.worth, advice.study
    if (
        not (best and best.mean)
        or advice.pricing.best
        or advice.verdict not in ("lock_in", "too_close")
    ):
        return []
    if len(study.under_way):
        return []
    places = np.searchsorted(study.run, worth.leaders)
    values, yields = worth.of_run(worth.expected)[places], worth.expected[places]
    about = "about " if worth.noisy else ""
    following = [
        f"{_named(advice, condition)} ({about}{percent(value)})"
        for condition, value in zip(worth.leaders[1 : 1 + RUNNERS_UP], yields[1:], strict=False)
    ]
    texts = [f"Runners-up: {'; '.join(following)}."] if following else []
    if tied := int(np.sum(values[1:] > values[0] - TIE)):
        texts.append(
            f"The winner ties with {counted(tied, 'other')}, to half a point, so choose among them "
            "on cost or safety."
        )
    if best.runs == 1:
        texts.append(
            "The winner was run once: confirm it with a repeat before it goes to the plant."
        )
    return texts

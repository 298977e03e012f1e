"""A decision, for the terminal."""

import os
from pathlib import Path

from screenvoi.analysis import Analysis
from screenvoi.output import wording
from screenvoi.output.first_steps import runners_up, to_do_first
from screenvoi.output.frames import predictions
from screenvoi.output.widening import assumption_text, naming_text
from screenvoi.phrases import chance, counted
from screenvoi.saved.names import FIRST_SHEET, SHEET
from screenvoi.studies.naming import choice_text


def summary(analysis: Analysis) -> str:
    study, decision = analysis.study, analysis.decision
    lines = [f"{wording.headline(analysis)}."]
    if decision.incumbent and decision.has_process:
        where = choice_text(study, decision.incumbent.condition)
        others = wording.other_responses_text(analysis, decision.incumbent.condition)
        gives = f"{wording.incumbent_yield(analysis)}{others.replace(', with', ',')}"
        lines.append(f"Best so far: {gives} with {where}.")
    lines += filter(None, [wording.best_setting_text(analysis), wording.shifts_text(analysis)])
    lines += [f"{step} {reason}" for step, reason in to_do_first(analysis)]
    if decision.verdict == "checks_failed":
        return "\n".join([*lines, str(decision.diagnostics), decision.diagnostics.remedy])
    if decision.verdict == "needs_value":
        lines.append("Give the value of a point under [economics] to turn this into advice.")
    else:
        lines += _price(analysis) if decision.priced else [wording.no_round_text(analysis)]
    lines += filter(None, [assumption_text(analysis), naming_text(analysis)])
    lines += runners_up(analysis)
    if len(decision.to_run):
        shown = [*study.space.frame(decision.to_run), "mean", "p_beats_incumbent"]
        table = predictions(analysis, decision.to_run)[shown]
        table = table.round({"mean": study.response.digits(1), "p_beats_incumbent": 2})
        held = wording.held_constant(study, decision.to_run)
        lines += ["", table.to_string(index=False, max_rows=24), *held, ""]
    return "\n".join([*lines, f"Model {analysis.fit.model.name}. {decision.diagnostics}"])


def _price(analysis: Analysis) -> list[str]:
    best, economics = analysis.decision.best_round, analysis.study.economics
    lines = [
        f"The best round is {counted(best.size, 'reaction')}: it costs "
        f"{economics.exact(best.cost)} and is expected to gain "
        f"{analysis.study.response.gain_text(best.expected_gain)}.",
        f"Expected net value {economics.net(best.expected_net, best.cost)} (Monte Carlo error "
        f"{economics.estimate(best.net_error, 1)}); chance that it pays {chance(best.p_pays)}.",
    ]
    if (odds := analysis.replayed_odds) and odds.overstated:
        lines.append(wording.replayed_odds_text(odds))
    return lines


def after_writing(analysis: Analysis, written: dict[str, Path], out: Path) -> str:
    """The summary, with where the files went and what to do next."""
    paragraphs = [wording.last_round_text(analysis), summary(analysis)]
    if FIRST_SHEET in written:
        sheet = written[FIRST_SHEET].name
        paragraphs.append(f"{wording.two_rounds_text(analysis)} Its sheet is {sheet}.")
    names = ", ".join(path.name for path in written.values() if path.parent == out)
    wrote = f"Wrote {names} in {out}"
    if len(analysis.decision.to_run):
        entry = Path(os.path.relpath(written[SHEET], analysis.study.sources.folder)).as_posix()
        wrote += (
            f'\nWhen the round is done, fill in {written[SHEET].name}, add "{entry}" to `file` in '
            "the study and run this again."
        )
    return "\n\n".join(filter(None, [*paragraphs, wrote, wording.unlisted_text(analysis)]))

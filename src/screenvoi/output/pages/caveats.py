"""Page one's "Before you act": what the advice assumes, and what would change it."""

import numpy as np

from screenvoi.analysis import SUPPOSED_ERROR, Analysis
from screenvoi.decision.decision import Incumbent
from screenvoi.output.widening import assumption_text, naming_text
from screenvoi.output.wording import buying_text, overall_name, shifts_text
from screenvoi.phrases import chance, counted, in_words, shortened
from screenvoi.studies.naming import condition_text, setting_text
from screenvoi.studies.response import BEST
from screenvoi.studies.study import Study

CARRY_OVER = (
    "Screening {} are assumed to carry over to the plant. If less does, a round is worth less."
)
NAME_LENGTH = 28
LOW_YIELD = 20
LOW_TOP = 65  # of an earlier screen: clearly under the ceiling that the models expect
FEW_REACTIONS = 12


def caveats(analysis: Analysis) -> list[str]:
    """In the order printed. One that does not apply is empty."""
    found = [
        *(analysis.findings.warnings if analysis.findings else []),
        _opposing_models(analysis),
        assumption_text(analysis),
        naming_text(analysis),
        shifts_text(analysis),
        CARRY_OVER.format(analysis.study.response.plural),
        _without_a_process(analysis),
        _without_a_top(analysis),
        _on_the_best(analysis),
        _on_the_rest(analysis),
        _earlier_screen(analysis),
    ]
    return [caveat for caveat in found if caveat]


def _opposing_models(analysis: Analysis) -> str:
    decision, compared = analysis.decision, analysis.scenarios_of("model")
    names = [other.label for other in compared if other.decision.opposes(decision)]
    if not (names and decision.priced):
        return ""
    step = "stop here" if decision.buying else "run another round"
    return (
        f"The advice depends on the model: {len(names)} of {counted(len(compared), 'other')} "
        f"compared ({shortened(in_words(names), 60)}) would {step}. The page on the model says why."
    )


def _on_the_best(analysis: Analysis) -> str:
    decision, response = analysis.decision, analysis.study.response
    if analysis.study.modelling.assay_error and not decision.noisy:
        return (
            f"This model ignores the stated assay error and takes {response.plural} as exact, "
            "so the best result and a round's gain are both flattered."
        )
    if len(decision.to_run) and decision.tried.measured.max() < analysis.fit.scoring_limits.lowest:
        return (
            "Nothing has given product, so the price rests on what other reactions usually do, and "
            "not on this screen. If this one cannot work at all, the round's cost is lost."
        )
    if not (best := decision.incumbent) or not decision.has_process:
        return ""
    if decision.inferred and analysis.study.plant.varies:
        return _over_the_plant(analysis, best)
    if decision.noisy:
        truth = response.range_text(*(analysis.grid[end][best.condition] for end in ("q05", "q95")))
        return (
            f"The best condition's true {response.quantity} is likely to be {truth}, if repeats "
            f"of it vary by about {response.gain_text(best.repeat_sd)}. If they vary more, it is "
            "overrated and a round is worth more."
        )
    if best.censored:
        return (
            f"The best result is known only as a limit, so its {response.quantity} is estimated. "
            "Measure it exactly: the better it is, the less a round is worth."
        )
    if not decision.diagnostics.passed:
        return "The best result is one unconfirmed run." if best.runs == 1 else ""
    if best.runs == 1:
        supposing = _with_assay_error(analysis, best)
        return f"The best result is one unconfirmed run, taken as exact. {supposing}"
    return (
        f"The best result is the mean of {best.runs} runs, but a new winner would rest on one. "
        "Repeat it before it goes to the plant."
    )


def _over_the_plant(analysis: Analysis, best: Incumbent) -> str:
    study, grid = analysis.study, analysis.grid
    likely = study.response.range_text(
        *(grid[f"overall_{x}"][best.condition] for x in ("q05", "q95"))
    )
    what = (
        overall_name(study)
        if study.plant.across
        else f"{study.response.quantity} within the plant's tolerances"
    )
    text = (
        f"For the best condition so far, the {what} is partly forecast: likely {likely}. The "
        f"chance that no other is better is {chance(grid['p_best'][best.condition])}."
    )
    if study.plant.across:
        text += " In replays, such winners and rounds fell somewhat short of their forecasts."
    if study.limited:
        meets = np.prod([each["p_meets"][best.condition] for each in analysis.limit_grids.values()])
        text += f" The chance that it meets the limits throughout is {chance(meets)}."
    return text


def _without_a_top(analysis: Analysis) -> str:
    response = analysis.study.response
    if not (analysis.decision.priced and response.direction > 0 and np.isinf(response.high)):
        return ""
    return (
        f"With no known top, the price allows for {response.quantity} of up to "
        f"{response.rounded(BEST)}. If far more is within reach, a round is worth more: give "
        "the study a range."
    )


def _without_a_process(analysis: Analysis) -> str:
    response = analysis.study.response
    if analysis.decision.incumbent or not analysis.decision.priced:
        return ""
    return (
        f"With nothing to lock in, gains are counted from {response.quantity} of "
        f"{response.rounded(response.no_process)}. If you have a fallback, a round is worth less."
    )


def _with_assay_error(analysis: Analysis, best: Incumbent) -> str:
    study, scenario = analysis.study, next(iter(analysis.scenarios_of("assay error")), None)
    if (
        not scenario
        or scenario.decision.verdict == "checks_failed"
        or not scenario.decision.incumbent
    ):
        return "If it was lucky, a round is worth more than shown."
    other, other_best = scenario.decision, scenario.decision.incumbent
    tested = f"Assay error of {scenario.label}"
    if other_best.repeat_sd < 0.7 * SUPPOSED_ERROR:  # it shrinks with the result
        at_best = study.response.gain_number(other_best.repeat_sd)
        tested += f", which the model takes as {at_best} at a result as poor as the best,"
    if other.buying != analysis.decision.buying:
        if other.verdict == "too_close":
            return f"{tested} would leave it too close to call."
        step = buying_text(other).lower() if other.buying else "stop here"
        return f"{tested} would change the advice: {step}."
    if not other.buying and other_best.condition != best.condition:
        where = shortened(condition_text(study, other_best.condition, held=None), 120)
        return f"{tested} would still say to stop, but favour {where}."
    return f"{tested} would not reverse the advice. A larger error was not tested."


def _on_the_rest(analysis: Analysis) -> str:
    study, decision, best = analysis.study, analysis.decision, analysis.decision.incumbent
    stopping = not decision.buying and decision.verdict != "nothing_listed"
    if (
        stopping
        and best
        and decision.has_process
        and best.mean < LOW_YIELD
        and study.response.is_yield
    ):
        return (
            f"About {study.response.rounded(best.expected)} is the best seen, and may be too low "
            "for a process. If so, look for other reagents or another route."
        )
    if never := _never_tried(study.listed):
        some = in_words(never if len(never) < 4 else [*never[:2], f"{len(never) - 2} more levels"])
        guess = "The forecast there is a guess from the other levels."
        return f"Never tried: {some}. {guess}{_what_they_add(analysis)}"
    if not decision.priced:
        return ""
    if len(study.screen) < FEW_REACTIONS:
        return (
            f"With only {len(study.screen)} reactions, the figures rest more on the model's "
            "assumptions than on this screen."
        )
    if stopping and not study.space.is_new.any():
        return "Only the listed levels were considered. New reagents could still do better."
    return ""


def _what_they_add(analysis: Analysis) -> str:
    if not (scenarios := analysis.scenarios_of("tried levels")):
        return ""
    own, without = analysis.decision, scenarios[0].decision
    added, estimate = (
        own.chosen.expected_net - without.chosen.expected_net,
        analysis.study.economics.estimate,
    )
    if not without.buying:
        return " Without them no round would pay."
    if added < 2 * np.hypot(own.best_round.net_error, without.best_round.net_error):
        return " They add nothing clear to the round's return."
    return f" They add about {estimate(added)} to the round's return."


def _never_tried(study: Study) -> list[str]:
    """A setting between two that were run off the grid counts as tried."""
    never = []
    for column, factor in enumerate(study.factors):
        run = [factor.levels[code] for code in np.unique(study.conditions[study.tried, column])]
        listed = [
            factor.levels[c] for c in np.unique(study.conditions[study.space.candidates, column])
        ]
        untried = [level for level in listed if level not in run]
        if factor.is_a_range:
            low, high = min(map(float, run)), max(map(float, run))
            untried = [level for level in untried if not low < float(level) < high]
        if factor.continuous:  # one entry for each end that the runs stop well short of
            ends = [float(factor.declared[0]), float(factor.declared[-1])]
            margin = 0.1 * (ends[1] - ends[0])
            untried = [f"below {low:.4g}"] if low > ends[0] + margin else []
            untried += [f"above {high:.4g}"] if high < ends[1] - margin else []
        never += [setting_text(study, factor, level, NAME_LENGTH) for level in untried]
    return never


def _earlier_screen(analysis: Analysis) -> str:
    top = analysis.fit.posterior.data.knowledge.earlier_top
    if top is None or top >= LOW_TOP or not analysis.fit.model.program.takes("earlier_top"):
        return ""
    return (
        f"An earlier screen reached only about {analysis.study.response.rounded(top)}, and the "
        "forecast allows for that. If the two reactions are unrelated, a round could be worth more."
    )

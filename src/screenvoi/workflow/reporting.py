"""The calls that end in a PDF or a figure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from plotnine import ggplot

from screenvoi.analysis import (
    Analysis,
    with_evidence,
    with_history,
    with_scenarios,
    with_two_rounds,
)
from screenvoi.arguments import checked
from screenvoi.engine.helper_threads import helper_threads
from screenvoi.errors import InputError, unknown
from screenvoi.models.effects import effects
from screenvoi.models.fit import Fit, up_to_date
from screenvoi.models.predictive import predictive_checks
from screenvoi.output import figures, plots, posterior_plots
from screenvoi.output.files import fit_files, plan_files, write_analysis
from screenvoi.output.memo import decision_memo, evidence_pages
from screenvoi.output.records import window_record
from screenvoi.phrases import in_words
from screenvoi.progress import log
from screenvoi.saved.names import WINDOW
from screenvoi.studies.study import Study


def _effects_plot(fit: Fit) -> ggplot:
    return plots.effects_plot(fit.study, effects(fit))


PLOTS: dict[type, dict[str, Callable[..., ggplot]]] = {
    Study: {"yields": plots.yields_plot, "levels": plots.levels_plot},
    Fit: {
        "effects": _effects_plot,
        "checks": lambda fit: figures.predictive(predictive_checks(up_to_date(fit))),
        "trace": posterior_plots.traces_plot,
        "pairs": posterior_plots.pairs_plot,
        "interaction": posterior_plots.interaction_plot,
    },
    Analysis: {"value": plots.value_plot, "outcomes": plots.outcomes_plot},
}
WITH_NAMES = ["trace", "pairs", "interaction"]


@checked
def report(analysis: Analysis, out: str | Path) -> dict[str, Path]:
    """Write the data files and the memo, which also weighs other models, noise and two rounds."""
    return write_report(*with_pages(analysis, Path(out)), Path(out))


def with_pages(analysis: Analysis, out: Path) -> tuple[Analysis, dict[str, Any]]:
    """The analysis with all that a memo shows, and the pages that were drawn while Stan ran."""

    def all_but_the_scenarios() -> tuple[Analysis, dict[str, Any]]:
        shown = with_evidence(analysis)
        pages = evidence_pages(shown)
        return with_two_rounds(shown), pages

    # Each alone would leave a core idle whenever it is Python's turn.
    with helper_threads(1) as helper:
        the_rest = helper.submit(all_but_the_scenarios)
        scenarios = with_scenarios(analysis, out).scenarios
        shown, pages = the_rest.result()
    return replace(with_history(shown, out), scenarios=scenarios), pages


def write_report(analysis: Analysis, pages: dict[str, Any], out: Path) -> dict[str, Path]:
    log.info("Writing the memo")
    contents = {WINDOW: window_record(analysis)} | plan_files(analysis)
    contents |= fit_files(analysis.scenarios)
    with helper_threads(1) as helper:
        memo = helper.submit(decision_memo, analysis, pages)
        return write_analysis(analysis, out, contents, memo)


@checked
def plot(
    result: Study | Fit | Analysis, kind: str | None = None, of: Sequence[str] | None = None
) -> ggplot:
    """A plotnine figure, by default of the first kind listed.

    A study has `yields` and `levels`. A fit has `effects`, `checks`, `trace`, `pairs` and
    `interaction`. A decision has `value` and `outcomes`. `of` names the parameters for `trace` and
    `pairs`, or the two factors for `interaction`.
    """
    kinds = next(kinds for of_type, kinds in PLOTS.items() if isinstance(result, of_type))
    kind = kind or next(iter(kinds))
    if kind not in kinds:
        raise InputError(f"There is no plot '{kind}' of this result. {unknown(kind, list(kinds))}")
    if of is None:
        return kinds[kind](result)
    if kind not in WITH_NAMES:
        raise InputError(f"The plot '{kind}' takes no `of`. Only {in_words(WITH_NAMES)} do.")
    return kinds[kind](result, list(of))

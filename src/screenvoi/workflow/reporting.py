"""The calls that end in a PDF or a figure."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from plotnine import ggplot

from screenvoi.analysis import Analysis, for_the_memo
from screenvoi.errors import InputError, unknown
from screenvoi.models.effects import effects
from screenvoi.models.fit import Fit
from screenvoi.models.predictive import predictive_checks
from screenvoi.output import figures, plots
from screenvoi.output.files import fit_files, plan_files, write_analysis
from screenvoi.output.memo import decision_memo
from screenvoi.progress import log
from screenvoi.saved.names import MEMO
from screenvoi.studies.study import Study

PLOTS: dict[type, dict[str, Callable[[Any], ggplot]]] = {
    Study: {"yields": plots.yields_plot, "levels": plots.levels_plot},
    Fit: {
        "effects": lambda fit: plots.effects_plot(fit.study, effects(fit)),
        "checks": lambda fit: figures.predictive(predictive_checks(fit)),
    },
    Analysis: {"value": plots.value_plot, "outcomes": plots.outcomes_plot},
}


def report(analysis: Analysis, out: str | Path) -> dict[str, Path]:
    """Write the data files and the memo, which also weighs other models, noise and two rounds."""
    return write_report(for_the_memo(analysis, Path(out)), Path(out))


def write_report(analysis: Analysis, out: Path) -> dict[str, Path]:
    log.info("Writing the memo")
    contents = {MEMO: decision_memo(analysis)} | plan_files(analysis)
    return write_analysis(analysis, out, contents | fit_files(analysis.scenarios))


def plot(result: Study | Fit | Analysis, kind: str | None = None) -> ggplot:
    """By default the first of the kinds that `PLOTS` lists for this result."""
    kinds = next(kinds for of_type, kinds in PLOTS.items() if isinstance(result, of_type))
    if kind and kind not in kinds:
        raise InputError(f"There is no plot '{kind}' of this result. {unknown(kind, list(kinds))}")
    return kinds[kind or next(iter(kinds))](result)

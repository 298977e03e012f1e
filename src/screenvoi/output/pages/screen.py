"""Page three: what the screen found, and what it covered."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotnine import theme

from screenvoi.analysis import Analysis
from screenvoi.errors import listing
from screenvoi.models.suspects import Suspect
from screenvoi.output.heat_map import heat_map
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.plots import levels_plot, yields_plot
from screenvoi.output.style import as_image
from screenvoi.phrases import shortened
from screenvoi.reading.yields import ABOVE, BELOW, EXACT
from screenvoi.studies.coverage import pairs_covered, runs_by_level
from screenvoi.studies.naming import condition_text
from screenvoi.studies.response import WORST
from screenvoi.studies.study import Study

HISTOGRAM_SIZE = (2.9, 1.4)
MOST_PAIRS_LISTED = 10
MOST_SUSPECTS_LISTED = 4


def screen_page(analysis: Analysis) -> dict[str, Any]:
    study, screen, limit = (
        analysis.study.listed,
        analysis.study.screen,
        analysis.fit.scoring_limits.lowest,
    )
    exact = screen.value[screen.side == EXACT]
    zeros, traces = np.sum(exact == WORST), np.sum((exact > WORST) & (exact < limit))
    under, over = np.sum(screen.side == BELOW), np.sum(screen.side == ABOVE)
    counts = {
        "Exactly zero": zeros,
        f"Traces under {study.response.exactly(limit)}": traces,
        "Not detected, or under a limit": under,
        "Over a limit": over,
        "Conditions run more than once": np.sum(study.run_counts > 1),
    }
    response = study.response
    if response.direction < 0 or response.ends[0] != 0:  # its poor end is no zero
        zeros = traces = np.intp(0)
        counts = {
            "Given only as a limit": under + over,
            "Conditions run more than once": counts["Conditions run more than once"],
        }
    text = " ".join(f"{what}: {count:,}." for what, count in counts.items() if count)
    if len(exact):
        median, highest = map(study.response.text, (np.median(exact), exact.max()))
        text = (
            f"Of the exact results, the median is {median} and the {response.best_word} {highest}. "
            f"{text}"
        )
    failed = (
        zeros
        + traces
        + np.sum((screen.side == BELOW) & (screen.value <= 10) & (response.ends[0] == 0))
    )
    total = f"{len(screen):,} reactions"
    title = f"{failed:,} of the {total} gave little or nothing" if failed else f"The {total} so far"
    return {
        "title": title,
        "text": text,
        "heat_map": as_image(heat_map(study)),
        "histogram": as_image(yields_plot(study) + theme(figure_size=HISTOGRAM_SIZE)),
        "levels": as_image(levels_plot(study)),
        **_coverage(study),
        "account": study.sources.account,
        "blocks": _blocks(analysis),
        "suspects": _suspects(study, analysis.suspects),
        "columns": _columns(study),
    }


def _blocks(analysis: Analysis) -> PrintedTable:
    response, rows = analysis.study.response, []
    for place, each in enumerate(analysis.shifts):
        size = response.direction * response.units_per_hundredth
        low, high = (response.number(x, 1) for x in sorted([size * each.low, size * each.high]))
        shift = (
            f"{size * each.shift:+.{response.digits(1)}f} ({low} to {high}) at "
            f"{response.rounded(each.at)}"
        )
        shown = shift if each.linked else "taken as it reads" if place else "the standard"
        rows.append([shortened(each.name, 50), f"{each.reactions:,}", f"{each.shared:,}", shown])
    heading = f"Shift in {response.gain_unit} (90% range)"
    return PrintedTable(["Day, plate or file", "Reactions", "Shared conditions", heading], rows)


def _suspects(study: Study, suspects: Sequence[Suspect]) -> list[str]:
    texts = [
        f"{study.response.text(x.measured)} with "
        f"{condition_text(study, x.condition, 30, held=None)}: {x.reason}."
        for x in suspects[:MOST_SUSPECTS_LISTED]
    ]
    more = len(suspects) - len(texts)
    return [*texts, f"{more:,} more are in decision.json."] if more else texts


def _columns(study: Study) -> PrintedTable:
    """Columns with one role for one reason share a row."""
    held = {constant.name: constant.labels[0] for constant in study.space.constants}
    groups: dict[tuple[str, str], list[str]] = {}
    for name, role_and_reason in study.sources.columns.items():
        named = f"{name} = {held[name]}" if name in held else name
        groups.setdefault(role_and_reason, []).append(shortened(named, 80))
    rows = [[", ".join(names), role, reason] for (role, reason), names in groups.items()]
    return PrintedTable(["Column", "Role", "Why"], rows, text_columns=3)


def _coverage(study: Study) -> dict[str, Any]:
    off_grid, levels, never = {f.name for f in study.factors if f.is_a_range}, [], []
    for name, part in runs_by_level(study, study.screen.condition).groupby("factor", sort=False):
        each = "–".join(map(str, sorted({part.runs.min(), part.runs.max()})))
        run = f"{np.count_nonzero(part.runs)} of {len(part)}"
        if name in off_grid:
            column = [factor.name for factor in study.factors].index(str(name))
            run, each = str(len(np.unique(study.conditions[study.tried, column]))), "a range"
        levels.append([shortened(str(name), 24), run, each])
        if name not in off_grid and not part.runs.all():
            unused = [shortened(level, 40) for level in part.level[part.runs == 0]]
            never.append(f"{name} {listing(unused, 6)}")
    pairs = sorted(
        (seen / possible, f"{shortened(f, 14)} × {shortened(g, 14)}", f"{seen} of {possible}")
        for f, g, seen, possible in pairs_covered(study, study.tried).itertuples(index=False)
        if not off_grid & {f, g}
    )
    rows = [row[1:] for row in pairs[:MOST_PAIRS_LISTED]]
    return {
        "level_coverage": PrintedTable(["Factor", "Levels run", "Runs each"], levels),
        "pair_coverage": PrintedTable(["Pair of factors", "Pairs run"], rows),
        "never_run": f"Never run: {'; '.join(never)}." if never else "",
    }

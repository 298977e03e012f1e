"""Page three: what the screen found, and what it covered."""

from itertools import combinations
from typing import Any

import numpy as np

from screenvoi.errors import listing
from screenvoi.memo.pdf import Table
from screenvoi.memo.plots import levels_plot, yields_plot
from screenvoi.memo.style import as_image
from screenvoi.results.phrases import percent, shortened
from screenvoi.study.candidates import distinct
from screenvoi.study.study import Study
from screenvoi.study.yields import ABOVE, BELOW, DETECTION_LIMIT, EXACT

MOST_PAIRS_LISTED = 10


def screen_page(study: Study, below: float | None) -> dict[str, Any]:
    screen, limit = study.screen, below or DETECTION_LIMIT
    exact = screen.value[screen.side == EXACT]
    zeros, traces = np.sum(exact == 0), np.sum((exact > 0) & (exact < limit))
    under, over = np.sum(screen.side == BELOW), np.sum(screen.side == ABOVE)
    counts = {
        "Exactly zero": zeros,
        f"Traces under {limit:g}%": traces,
        "Known only to be under a limit, and drawn at it": under,
        "Known only to be over a limit, and drawn at it": over,
        "Conditions run more than once": np.sum(study.runs > 1),
    }
    text = " ".join(f"{what}: {count:,}." for what, count in counts.items() if count)
    if len(exact):
        median, highest = percent(np.median(exact)), percent(exact.max())
        text = f"The median measured yield is {median} and the highest {highest}. {text}"
    failed = zeros + traces + np.sum((screen.side == BELOW) & (screen.value <= 10))
    total = f"{len(screen):,} reactions"
    title = f"{failed:,} of the {total} gave little or nothing" if failed else f"The {total} so far"
    return {
        "title": title,
        "text": text,
        "histogram": as_image(yields_plot(study)),
        "levels": as_image(levels_plot(study)),
        "level_coverage": _level_coverage(study),
        "pair_coverage": _pair_coverage(study),
        "never_run": _never_run(study),
        "account": study.account,
    }


def _runs_by_level(study: Study) -> list[list[int]]:
    screened = study.conditions[study.screen.condition]
    return [
        np.bincount(codes, minlength=len(factor.levels))[: len(factor.declared)].tolist()
        for factor, codes in zip(study.factors, screened.T, strict=True)
    ]


def _level_coverage(study: Study) -> Table:
    rows = [
        [
            shortened(factor.name, 24),
            f"{np.count_nonzero(runs)} of {len(runs)}",
            "off grid" if factor.off_grid else "–".join(map(str, sorted({min(runs), max(runs)}))),
        ]
        for factor, runs in zip(study.factors, _runs_by_level(study), strict=True)
    ]
    return Table(["Factor", "Levels run", "Runs each"], rows)


def _pair_coverage(study: Study) -> Table:
    screened, found = study.conditions[study.run], []
    gridded = [i for i, f in enumerate(study.factors) if len(f.declared) > 1 and not f.off_grid]
    for pair in combinations(gridded, 2):
        first, second = (study.factors[index] for index in pair)
        seen, possible = len(distinct(screened[:, pair])[0]), len(first.levels) * len(second.levels)
        name = f"{shortened(first.name, 14)} × {shortened(second.name, 14)}"
        found.append((seen / possible, [name, f"{seen} of {possible}"]))
    return Table(
        ["Pair of factors", "Pairs run"], [r for _, r in sorted(found)[:MOST_PAIRS_LISTED]]
    )


def _never_run(study: Study) -> str:
    parts = []
    for factor, runs in zip(study.factors, _runs_by_level(study), strict=True):
        unused = [shortened(factor.labels[code], 40) for code, n in enumerate(runs) if not n]
        if unused and not factor.off_grid:
            parts.append(f"{factor.name} {listing(unused, 6)}")
    return f"Never run: {'; '.join(parts)}." if parts else ""

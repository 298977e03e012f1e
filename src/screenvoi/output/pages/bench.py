"""Page two: the reactions to run, where they go, and what they cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from screenvoi.analysis import Analysis
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.plots import value_plot
from screenvoi.output.style import as_image
from screenvoi.output.widening import reason_for
from screenvoi.output.wording import held_constant, two_rounds_text
from screenvoi.phrases import chance, counted, in_words, shortened
from screenvoi.saved.names import FIRST_SHEET, SHEET
from screenvoi.studies.factors import level_text
from screenvoi.studies.response import Response
from screenvoi.studies.study import Study
from screenvoi.studies.worksheet import placed, plate_shape, row_letter

WIDEST_LABELLED_PLATE = 6  # columns; wider plates show each well's number in the table
RULES = {
    "joint": "They are chosen as a set: each is there for what it adds if the others disappoint, "
    "so they are not simply the best forecasts. ",
    "improvement": "They are those with the highest expected improvement, each taken alone. ",
    "variance": "They are those whose forecasts are least certain, each taken alone. ",
}


def bench_page(analysis: Analysis) -> dict[str, Any] | None:
    study, decision, best = analysis.study, analysis.decision, analysis.decision.best_round
    if not (decision.priced or len(decision.to_run)):
        return None
    title = "If you ran a round anyway"
    text = "No round is expected to do clearly better than this one. It is not recommended."
    if len(decision.to_run):
        title = f"The {best.size:,} reactions to run" if best.size > 1 else "The reaction to run"
        text = f"The same list is in {analysis.sheet_names[SHEET]}, ready to fill in."
        if study.space.is_new[best.conditions].any():
            text += " Write over each new level with your choice: one number is one reagent."
    how_chosen = RULES[study.lab.rules.rule]
    if study.plant.across and study.lab.rules.rule == "joint":
        how_chosen = "They are chosen for what they show about which condition serves them all. "
    bill = [*cost_lines(analysis), ("Total", best.cost)]
    rows = [[item, study.economics.exact(amount)] for item, amount in bill]
    asides = filter(None, [_reruns(analysis), _two_rounds(analysis)])
    reactions, forecasts = _reactions(analysis).split_if_overfull()
    if references := len(reactions.rows) - best.size:
        text += f" The list also has {counted(references, 'reference well')}."
    return {
        "title": title,
        "text": how_chosen + text if best.size > 1 else text,
        "alternatives": [*held_constant(study, best.conditions), *asides],
        "reactions": reactions,
        "forecasts": forecasts,
        "plates": _plate_maps(study, placed(study, best.conditions, decision.tried.leaders)),
        "bill": PrintedTable(["Item", "Cost"], rows, marked=len(rows) - 1),
        "curve_title": _curve_title(analysis),
        "curve": as_image(value_plot(analysis)) if decision.priced else None,
    }


def _two_rounds(analysis: Analysis) -> str:
    text = two_rounds_text(analysis)
    if analysis.two_rounds and analysis.two_rounds.recommended:
        text += f" For that, use {analysis.sheet_names[FIRST_SHEET]} instead."
    return text


def _reruns(analysis: Analysis) -> str:
    """What confirming the leaders would be worth, where yields are noisy."""
    if not (analysis.evidence and analysis.evidence.reruns) or analysis.study.plant.across:
        return ""
    economics, value = analysis.study.economics, analysis.decision.value_per_hundredth
    (one, _), (three, cost) = analysis.evidence.reruns[1], analysis.evidence.reruns[3]
    return (
        "A repeat pays by changing which condition goes to the plant. One more run of the best is "
        f"worth {economics.estimate(max(0, one) * value)}. Rerunning the top three is worth "
        f"{economics.estimate(max(0, three) * value)}, and as a round of its own costs "
        f"{economics.exact(cost)}."
    )


def cost_lines(analysis: Analysis) -> list[tuple[str, float]]:
    """The best round's cost, item by item."""
    study, best, economics = analysis.study, analysis.decision.best_round, analysis.study.economics

    def line(count: int, noun: str, price: float, with_level: str = "") -> tuple[str, float]:
        items, each = counted(count, noun), economics.exact(price)
        text = f"{items} with {with_level} at {each} extra" if with_level else f"{items} at {each}"
        return text, count * price

    lines = [("Setting up the round", economics.cost_per_round)]
    lines.append(line(best.size, "reaction", economics.cost_per_reaction))
    if best.plates and study.lab.rules.cost_per_plate:
        lines.append(line(best.plates, "plate", study.lab.rules.cost_per_plate))
    if references := best.plates * study.lab.rules.reference_wells:
        lines.append(line(references, "reference well", economics.cost_per_reaction))
    for name, levels in study.lab.costs.items():
        used = [level_text(study.space.condition(each)[name]) for each in best.conditions]
        lines += [
            line(used.count(label), "reaction", cost.per_reaction, f"{name} {label}")
            for label, cost in levels.items()
            if cost.per_reaction and label in used
        ]
    return lines + [(f"Buying in {name}", cost) for name, cost in best.purchases.items()]


def forecast_cells(analysis: Analysis, condition: int, factors: Sequence[str]) -> list[str]:
    """A condition's levels of these factors, then its forecast with the 90% range."""
    response = analysis.study.response
    found = {name: values[condition] for name, values in analysis.grid.items()}
    whole = analysis.study.space.whole_condition(condition)
    levels = [level_text(whole[name]) for name in factors]
    tried = not np.isnan(found["measured"])
    if tried and not analysis.decision.noisy:
        return [*levels, f"{response.rounded(found['measured'])} (run)"]
    forecast = response.forecast_text(found["mean"], found["q05"], found["q95"])
    return [*levels, f"already run: {forecast}" if tried else forecast]


def _reactions(analysis: Analysis) -> PrintedTable:
    study, incumbent = analysis.study, analysis.decision.incumbent
    proposed = analysis.decision.best_round.conditions
    places, names = (
        placed(study, proposed, analysis.decision.tried.leaders),
        [*study.space.frame(proposed)],
    )
    chances = {"p_beats_incumbent": "Beats the best"} if incumbent else {}
    if study.requirements:
        chances["p_qualifies"] = "Meets the limits" if study.requirements[1:] else "Meets the limit"

    def cell(name: str, condition: int) -> str:
        itself = name == "p_beats_incumbent" and incumbent and condition == incumbent.condition
        return "is the best" if itself else chance(analysis.grid[name][condition])

    rows = []
    for number, (condition, *place) in enumerate(places.itertuples(index=False), 1):
        odds = [cell(name, condition) for name in chances]
        *levels, forecast = forecast_cells(analysis, condition, names)
        why = reason_for(analysis, condition)
        others = [
            each.response.forecast_text(
                *(found[name][condition] for name in ("mean", "q05", "q95"))
            )
            for each, found in zip(study.limited, analysis.limit_grids.values(), strict=True)
        ]
        rows.append([str(number), *map(str, place), *levels, why, forecast, *others, *odds])
    words = ["", *(name.title() for name in places.columns[1:]), *names, "Why"]
    limited = [forecast_heading(each.response) for each in study.limited]
    forecasts = [forecast_heading(study.response, alone=not limited), *limited]
    return PrintedTable([*words, *forecasts, *chances.values()], rows, len(words))


def forecast_heading(response: Response, alone: bool = False) -> str:
    if alone and response.quantity == "yield":
        return "Forecast (90% range)"
    unit = f", {response.unit.strip()}" if response.unit not in ("", "%") else ""
    return f"{shortened(response.title, 20)}{unit} (90% range)"


def _plate_maps(study: Study, places: pd.DataFrame) -> list[dict[str, Any]]:
    if not (wells := study.lab.rules.wells):
        return []
    n_rows, n_columns = plate_shape(wells)
    maps = []
    for plate, part in places.groupby("plate"):
        settings = study.space.frame(part.condition.to_numpy())
        common = [name for name in settings if settings[name].nunique() == 1 < len(part)]
        common = list(dict.fromkeys([*study.lab.rules.shared, *common]))
        held = {}
        for number, condition, well in zip(part.index + 1, part.condition, part.well, strict=True):
            own = [
                level_text(v)
                for k, v in study.space.whole_condition(condition).items()
                if k in settings and k not in common
            ]
            shown = [shortened(x, 16) for x in own] if n_columns <= WIDEST_LABELLED_PLATE else []
            held[well] = (str(number), shown)
        first = study.space.whole_condition(part.condition.iloc[0])
        shared = in_words([f"{name} {shortened(level_text(first[name]), 40)}" for name in common])
        title = f"Plate {plate}: {shared} in every well" if common else f"Plate {plate}"
        columns, letters = range(1, n_columns + 1), map(row_letter, range(n_rows))
        rows = {letter: [held.get(f"{letter}{column}") for column in columns] for letter in letters}
        maps.append({"title": title, "columns": columns, "rows": rows})
    return maps


def _curve_title(analysis: Analysis) -> str:
    decision, chosen = analysis.decision, analysis.decision.chosen
    if not decision.buying:
        return "No single round is expected to cover its cost"
    size = counted(chosen.size, "reaction")
    if chosen.size == decision.rounds[-1].size:
        return f"Value is highest at {size}, the largest round priced"
    if any(other.expected_net > chosen.expected_net for other in decision.rounds):
        return f"More than {size} would add nothing clear"
    return f"The value of one round peaks at {size}"

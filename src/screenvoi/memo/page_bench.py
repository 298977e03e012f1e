"""Page two: the reactions to run, where they go, and what they cost."""

from typing import Any

import numpy as np

from screenvoi.arrays import Indices
from screenvoi.memo.pdf import Table
from screenvoi.memo.plots import value_plot
from screenvoi.memo.style import as_image
from screenvoi.results.bench import placed, plate_shape, row_letter
from screenvoi.results.phrases import chance, counted, in_words, shortened
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.rounds import purchases
from screenvoi.results.summary import held_constant, two_rounds_text
from screenvoi.study.factors import level_text
from screenvoi.study.study import Study

WIDEST_LABELLED_PLATE = 6  # columns; wider plates show each well's number in the table
RULES = {
    "joint": "They are chosen as a set: each is there for what it adds if the others disappoint, "
    "so they are not simply the highest forecasts. ",
    "improvement": "They are those with the highest expected improvement, each taken alone. ",
    "variance": "They are those whose forecasts are least certain, each taken alone. ",
}


def bench_page(advice: Recommendation, sheet: str, first_sheet: str) -> dict[str, Any] | None:
    """The sheets are the names that the round, and the first of two, are saved under."""
    if not advice.priced:
        return None
    study, offer = advice.study, advice.one_round
    conditions = offer.first
    reactions = counted(len(conditions), "reaction")
    bill = cost_lines(advice, offer.entry)
    rows = [[item, advice.money(amount, None)] for item, amount in bill]
    total = ["Total", advice.money(sum(amount for _, amount in bill), None)]
    use = "No round is expected to do clearly better than this one. It is not recommended."
    if offer.recommended:
        use = f"The same list is in {sheet}, ready to fill in."
    return {
        "title": f"The {reactions} to run" if offer.recommended else "If you ran a round anyway",
        "text": RULES[study.rules.rule] + use if len(conditions) > 1 else use,
        "alternatives": [
            *held_constant(study),
            *filter(None, [_repeats(advice), _two_rounds(advice, first_sheet)]),
        ],
        "reactions": _reactions(advice, conditions),
        "plates": _plate_maps(study, conditions),
        "bill": Table(["Item", "Cost"], [*rows, total], marked=len(rows)),
        "curve_title": _curve_title(advice),
        "curve": as_image(value_plot(advice)),
    }


def _two_rounds(advice: Recommendation, sheet: str) -> str:
    if advice.two_rounds and advice.two_rounds.recommended:
        return f"{two_rounds_text(advice)} For that, use {sheet} instead."
    return two_rounds_text(advice)


def _repeats(advice: Recommendation) -> str:
    """What confirming the leaders would be worth, where yields are noisy."""
    leaders = advice.worth.leaders[:3]
    if not advice.worth.noisy or np.isin(leaders, advice.candidates).sum() < 3:
        return ""
    (one, _), (three, cost) = advice.of_batch(leaders[:1]), advice.of_batch(leaders)
    worth = [advice.money(max(0, gain) * advice.worth.value_per_point) for gain in (one, three)]
    return (
        f"A repeat pays by changing which condition goes to the plant. One more run of the best is "
        f"worth {worth[0]}. Rerunning the top three is worth {worth[1]}, and as a round of its own "
        f"costs {advice.money(cost, None)}."
    )


def cost_lines(advice: Recommendation, entry: int) -> list[tuple[str, float]]:
    """A round's cost, item by item."""
    study, batch = advice.study, advice.pricing.batches[entry]
    conditions, economics = advice.candidates[batch], study.economics

    def each(count: int, noun: str, price: float, extra: str = "") -> tuple[str, float]:
        at = advice.money(price, None)
        return f"{counted(count, noun)}{extra} at {at}{' extra' * bool(extra)}", count * price

    lines = [("Setting up the round", economics.cost_per_round)]
    lines.append(each(len(batch), "reaction", economics.cost_per_reaction))
    if (plates := advice.terms.plates) and plates.cost:
        lines.append(each(plates.needed(batch), "plate", plates.cost))
    for name, levels in study.costs.items():
        used = [level_text(study.condition(condition)[name]) for condition in conditions]
        lines += [
            each(used.count(label), "reaction", cost.per_reaction, f" with {name} {label}")
            for label, cost in levels.items()
            if cost.per_reaction and label in used
        ]
    bought = {name: x for name, x in purchases(study, conditions).items() if x.needed_by.any()}
    return lines + [(f"Buying in {name}", item.cost) for name, item in bought.items()]


def forecast_cells(advice: Recommendation, condition: int) -> list[str]:
    """A condition's levels, then its forecast with the 90% range."""
    found = {name: values[condition] for name, values in advice.outlook.columns.items()}
    levels = [level_text(level) for level in advice.study.condition(condition).values()]
    run, digits = not np.isnan(found["measured"]), int(found["q95"] < 10)
    if run and not advice.worth.noisy:
        return [*levels, f"{found['measured']:.0f}% (run)"]
    forecast = "{mean:.{0}f}% ({q05:.{0}f}–{q95:.{0}f})".format(digits, **found)
    return [*levels, "already run: " * run + forecast]


def _reactions(advice: Recommendation, conditions: Indices) -> Table:
    study, columns, places = advice.study, advice.outlook.columns, placed(advice.study, conditions)
    chances = {"p_beats_incumbent": "Beats the best"} if advice.incumbent else {}
    if study.requirement:
        chances["p_qualifies"] = f"Meets {shortened(study.requirement.response, 14)}"

    def cell(name: str, condition: int) -> str:
        itself = name == "p_beats_incumbent" and condition == advice.worth.leaders[0]
        return "is the best" if itself else chance(columns[name][condition])

    rows = []
    for number, (condition, *place) in enumerate(places.itertuples(index=False), 1):
        odds = [cell(name, condition) for name in chances]
        rows.append([str(number), *map(str, place), *forecast_cells(advice, condition), *odds])
    words = ["", *(name.title() for name in places.columns[1:]), *(f.name for f in study.factors)]
    return Table([*words, "Forecast (90% range)", *chances.values()], rows, len(words))


def _plate_maps(study: Study, conditions: Indices) -> list[dict[str, Any]]:
    if not (wells := study.rules.wells):
        return []
    n_rows, n_columns = plate_shape(wells)
    places, maps = placed(study, conditions), []
    for plate, part in places.groupby("plate"):
        settings = study.frame(part.condition.to_numpy())
        common = [name for name in settings if settings[name].nunique() == 1 < len(part)]
        common = list(dict.fromkeys([*study.rules.shared, *common]))
        held = {}
        for number, condition, well in zip(part.index + 1, part.condition, part.well, strict=True):
            own = [level_text(v) for k, v in study.condition(condition).items() if k not in common]
            shown = [shortened(text, 16) for text in own] * (n_columns <= WIDEST_LABELLED_PLATE)
            held[well] = (str(number), shown)
        first = study.condition(part.condition.iloc[0])
        shared = in_words([f"{name} {shortened(level_text(first[name]), 40)}" for name in common])
        title = f"Plate {plate}" + f": {shared} in every well" * bool(common)
        columns, letters = range(1, n_columns + 1), map(row_letter, range(n_rows))
        rows = {letter: [held.get(f"{letter}{column}") for column in columns] for letter in letters}
        maps.append({"title": title, "columns": columns, "rows": rows})
    return maps


def _curve_title(advice: Recommendation) -> str:
    pricing = advice.pricing
    if not pricing.best:
        return "No single round is expected to cover its cost"
    size = counted(pricing.sizes[pricing.best], "reaction")
    if pricing.best == len(pricing.sizes) - 1:
        return f"Value is highest at {size}, the largest round priced"
    if pricing.best < pricing.expected_net.argmax():
        return f"More than {size} would add nothing clear"
    return f"The value of one round peaks at {size}"

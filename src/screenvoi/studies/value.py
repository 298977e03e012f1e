"""Work out the value of a point from what a group knows."""

from screenvoi.errors import InputError
from screenvoi.studies.response import BEST, WORST
from screenvoi.studies.settings import Economics, GivenEconomics
from screenvoi.studies.study import Study
from screenvoi.validation import validated

LOWEST_YIELD = 10  # no plant runs under this, and dividing by less would inflate the value
TYPICAL_GAIN = 10  # points
PROVISIONAL_GAIN = 1  # point; until the break-even value is known


def worked_out(given: GivenEconomics, study: Study) -> Economics:
    shared = given.model_dump(include=set(Economics.model_fields), exclude_unset=True)
    if given.value_per_point:
        return validated(Economics, shared, "[economics]")
    price = given.product_value_per_kg or given.materials_cost_per_kg
    if not (given.amount_kg and price):
        if given.value_per_point_low or given.value_per_point_high or study.lab.costs_of("plant"):
            raise InputError(
                "Plant costs, or a range of values, need the value of a point. Add "
                "`value_per_point` under [economics]."
            )
        provisional = max(given.cost_per_round + given.cost_per_reaction, 1) / PROVISIONAL_GAIN
        provisional /= study.response.units_per_hundredth
        unknown = {"value_per_point": provisional, "value_known": False}
        return validated(Economics, shared | unknown, "[economics]")

    if not study.response.is_yield:
        raise InputError(
            f"`amount_kg` gives the value of a point of yield, but the response is "
            f"'{study.response.name}'. Give `value_per_point`: what a "
            f"{study.response.what_is_priced} is worth over the whole amount to be made."
        )
    # The same materials make more product in proportion to the yield. Materials saved on the same
    # product fall off as the yield rises, so they are averaged over a typical gain.
    exact = study.screen.assured
    best_yield = float(study.condition_means(exact).max()) if len(exact) else WORST
    present = min(max(best_yield, LOWEST_YIELD), BEST)
    points = round(present if given.product_value_per_kg else min(present + TYPICAL_GAIN, BEST))
    value = float(f"{given.amount_kg * price / points:.3g}")
    economics = validated(Economics, shared | {"value_per_point": value}, "[economics]")
    what = "of product" if given.product_value_per_kg else "of materials"
    why = (
        "the yield so far" if points == round(best_yield) else "a yield that the plant might reach"
    )
    text = (
        f"{given.amount_kg:,.10g} kg × {economics.exact(price)} {what} a kg ÷ {points} points "
        f"({why}) = {economics.exact(value)}"
    )
    return economics.model_copy(update={"value_sum": text})

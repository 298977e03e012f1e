"""Numbers and conditions in words, rounded to what is known."""

import math

import numpy as np

from screenvoi.reading.headers import Header
from screenvoi.reading.text import Level, quantity, unit_named, without_unit
from screenvoi.reading.units import header_unit
from screenvoi.study.factors import Factor, level_text
from screenvoi.study.settings import Economics
from screenvoi.study.study import Study

SELF_EVIDENT_UNITS = ("°C", "K", "°F", "M", "mM", "h", "min", "s", "d", "bar", "nm", "rpm")
VAGUE_NAMES = ("none", "yes", "nan", "n/a", "true", "false", "low", "medium", "high", "off")


def money(amount: float, currency: str, figures: int | None = 2, signed: bool = False) -> str:
    """An estimate to a few significant figures, or with `figures=None` an exact cost."""
    if figures and abs(amount) >= 1:
        amount = round(amount, min(0, figures - 1 - math.floor(math.log10(abs(amount)))))
    digits = f"{abs(amount):,.2f}".removesuffix(".00") if figures is None else f"{abs(amount):,.0f}"
    sign = "" if digits == "0" else "−" if amount < 0 else "+" * signed
    return f"{sign}{currency}{'\xa0' * currency[-1:].isalpha()}{digits}"


def economics_text(economics: Economics) -> str:
    amounts = (economics.value_per_point, economics.cost_per_reaction, economics.cost_per_round)
    return "A point of yield is worth {}, a reaction costs {} and a round {}.".format(
        *(money(amount, economics.currency, None) for amount in amounts)
    )


def chance(probability: float | np.floating) -> str:
    """Never 0% or 100%: the draws are finite and the model is a model."""
    if probability < 0.005:
        return "under 1%"
    return "over 99%" if probability > 0.995 else f"{probability:.0%}"


def percent(value: float | np.floating) -> str:
    if 99.95 <= value < 100 or 0 < value < 0.05:  # not all, and not nothing
        return "over 99.9%" if value > 1 else "under 0.1%"
    return f"{float(value):.1f}%".replace(".0%", "%").replace("-", "−")


def points(gain: float) -> str:
    return "under 0.1" if gain < 0.05 else f"{gain:.1f}"


def counted(count: int, noun: str, between: str = "") -> str:
    return f"{count:,} {between}{noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    """Cut in the middle, because long names tend to differ at either end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


def in_words(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def condition_text(study: Study, condition: int, most: int = 1000, held: int | None = 1000) -> str:
    """A condition named whole: each name cut to `most`, and up to `held` of the constants.

    With `held=None` they are left unsaid, for a condition beside one that was named whole.
    """
    settings = [*zip(study.factors, study.condition(condition).values(), strict=True)]
    settings += [(constant, constant.declared[0]) for constant in study.constants[: held or 0]]
    text = ", ".join(setting_text(study, factor, level, most) for factor, level in settings)
    return text if held is None else text + _and_other_constants(study, held)


def constants_text(study: Study, most: int = 1000, held: int = 1000) -> str:
    settings = [setting_text(study, c, c.declared[0], most) for c in study.constants[:held]]
    return ", ".join(settings) + _and_other_constants(study, held)


def _and_other_constants(study: Study, shown: int) -> str:
    others = len(study.constants[shown:])
    return f" and {counted(others, 'constant', 'other ')}" if others else ""


def setting_text(study: Study, factor: Factor, level: Level, most: int = 1000) -> str:
    """`XPhos` and `120 °C` speak for themselves; `ligand 7` and `base none` need their factor."""
    others = [each for each in (*study.factors, *study.constants) if each.name != factor.name]
    name = shortened(_without_its_unit(factor), most)
    if factor.numeric:
        number = f"{level:.4g}" if abs(float(level)) < 1e4 else level_text(level)
        amount = f"{number}{'' if factor.unit == '%' else ' '}{factor.unit}".strip()
        alone = factor.unit in SELF_EVIDENT_UNITS and all(x.unit != factor.unit for x in others)
        return amount if alone else f"{name} {amount}".strip()
    text = level_text(level)
    vague = len(text) < 3 or quantity(text) or text.lower() in VAGUE_NAMES
    header = Header(factor.name)
    if factor in study.constants and not (header.names_a_reagent or header.names_a_substrate):
        vague = True
    shared = any(text in other.labels for other in others)
    return f"{name} {shortened(text, most)}" if vague or shared else shortened(text, most)


def _without_its_unit(factor: Factor) -> str:
    if not (factor.numeric and header_unit(factor.name)):
        return factor.name
    name = factor.name[: len(without_unit(factor.name))].replace("_", " ").strip()
    return "" if unit_named(name) else name

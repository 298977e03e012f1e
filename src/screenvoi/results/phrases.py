"""Numbers and conditions in words, rounded to what is known."""

import math

import numpy as np

from screenvoi.study.factors import level_text
from screenvoi.study.settings import Economics
from screenvoi.study.study import Study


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


def condition_text(study: Study, condition: int, most: int = 1000) -> str:
    """Names speak for themselves; numbers and short answers need their factor."""
    parts = []
    for name, level in study.condition(condition).items():
        text = f"{level:.4g}" if isinstance(level, float) and level < 1e4 else level_text(level)
        plain = isinstance(level, str) and text.lower() not in ("none", "yes", "no", "na", "nan")
        parts.append(shortened(text, most) if plain else f"{shortened(name, most)} {text}")
    return ", ".join(parts)

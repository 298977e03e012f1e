"""Numbers and lists in words, rounded to what is known."""

import math

import numpy as np


def money(amount: float, currency: str, figures: int | None = 2, signed: bool = False) -> str:
    """An estimate to a few significant figures, or with `figures=None` an exact cost."""
    if figures and abs(amount) >= 1:
        amount = round(amount, min(0, figures - 1 - math.floor(math.log10(abs(amount)))))
    digits = f"{abs(amount):,.2f}".removesuffix(".00") if figures is None else f"{abs(amount):,.0f}"
    sign = ""
    if digits != "0" and (amount < 0 or signed):
        sign = "−" if amount < 0 else "+"
    space = "\xa0" if currency[-1:].isalpha() else ""
    return f"{sign}{currency}{space}{digits}"


def chance(probability: float | np.floating) -> str:
    """Never 0% or 100%: the draws are finite and the model is a model."""
    if probability < 0.005:
        return "under 1%"
    return "over 99%" if probability > 0.995 else f"{probability:.0%}"


def counted(count: int, noun: str, between: str = "") -> str:
    return f"{count:,} {between}{noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    """Cut in the middle, because long names tend to differ at either end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


def in_words(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))

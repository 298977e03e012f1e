"""A study's conditions and economics, as a chemist would write them."""

from screenvoi.phrases import counted, shortened
from screenvoi.reading.headers import Header
from screenvoi.reading.text import Level, quantity, unit_named, without_unit
from screenvoi.reading.units import header_unit
from screenvoi.studies.factors import Factor, level_text
from screenvoi.studies.response import Response
from screenvoi.studies.settings import Economics
from screenvoi.studies.study import Study

SELF_EVIDENT_UNITS = ("°C", "K", "°F", "M", "mM", "h", "min", "s", "d", "bar", "nm", "rpm")
VAGUE_NAMES = ("none", "yes", "nan", "n/a", "true", "false", "low", "medium", "high", "off")


def economics_text(economics: Economics, response: Response) -> str:
    amounts = (economics.value_per_point, economics.cost_per_reaction, economics.cost_per_round)
    value, reaction, whole_round = map(economics.exact, amounts)
    return (
        f"A {response.what_is_priced} is worth {value}, a reaction costs {reaction} and a round "
        f"{whole_round}."
    )


def condition_text(study: Study, condition: int, most: int = 1000, held: int | None = 1000) -> str:
    """A condition named whole: each name cut to `most`, and up to `held` of the constants.

    With `held=None` they are left unsaid, for a condition beside one that was named whole.
    """
    settings = [*zip(study.factors, study.space.condition(condition).values(), strict=True)]
    settings += [
        (constant, constant.declared[0]) for constant in study.space.constants[: held or 0]
    ]
    text = ", ".join(setting_text(study, factor, level, most) for factor, level in settings)
    return text if held is None else text + _and_other_constants(study, held)


def constants_text(study: Study, most: int = 1000, held: int = 1000) -> str:
    settings = [setting_text(study, c, c.declared[0], most) for c in study.space.constants[:held]]
    return ", ".join(settings) + _and_other_constants(study, held)


def _and_other_constants(study: Study, shown: int) -> str:
    others = len(study.space.constants[shown:])
    return f" and {counted(others, 'constant', 'other ')}" if others else ""


def setting_text(study: Study, factor: Factor, level: Level, most: int = 1000) -> str:
    """`XPhos` and `120 °C` speak for themselves; `ligand 7` and `base none` need their factor."""
    others = [each for each in (*study.factors, *study.space.constants) if each.name != factor.name]
    name = shortened(_without_its_unit(factor), most)
    if factor.numeric:
        number = f"{level:.4g}" if abs(float(level)) < 1e4 else level_text(level)
        amount = f"{number}{'' if factor.unit == '%' else ' '}{factor.unit}".strip()
        alone = factor.unit in SELF_EVIDENT_UNITS and all(x.unit != factor.unit for x in others)
        return amount if alone else f"{name} {amount}".strip()
    text = level_text(level)
    vague = len(text) < 3 or quantity(text) or text.lower() in VAGUE_NAMES
    header = Header(factor.name)
    if factor in study.space.constants and not (header.names_a_reagent or header.names_a_substrate):
        vague = True
    shared = any(text in other.labels for other in others)
    return f"{name} {shortened(text, most)}" if vague or shared else shortened(text, most)


def _without_its_unit(factor: Factor) -> str:
    if not (factor.numeric and header_unit(factor.name)):
        return factor.name
    name = factor.name[: len(without_unit(factor.name))].replace("_", " ").strip()
    return "" if unit_named(name) else name

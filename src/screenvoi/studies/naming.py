"""A study's conditions and economics, as a chemist would write them."""

from collections.abc import Sequence

from screenvoi.phrases import counted, shortened
from screenvoi.reading.headers import Header
from screenvoi.reading.text import Level, quantity, unit_named, without_unit
from screenvoi.reading.units import header_unit
from screenvoi.studies.factors import Factor, level_text
from screenvoi.studies.response import Response
from screenvoi.studies.settings import Economics
from screenvoi.studies.study import Study

SELF_EVIDENT_UNITS = ("°C", "K", "°F", "M", "mM", "h", "min", "s", "d", "bar", "nm", "rpm")
SPELT_OUT = {"temp": "temperature", "conc": "concentration"}
VAGUE_NAMES = ("none", "yes", "nan", "n/a", "true", "false", "low", "medium", "high", "off")


def economics_text(economics: Economics, response: Response) -> str:
    value = economics.rate(economics.value_per_point, None)
    reaction, whole_round = map(
        economics.exact, (economics.cost_per_reaction, economics.cost_per_round)
    )
    if not economics.value_known:
        return f"A reaction costs {reaction} and a round {whole_round}."
    return (
        f"A {response.what_is_priced} is worth {value}, a reaction costs {reaction} and a round "
        f"{whole_round}."
    )


def choice_text(study: Study, condition: int, most: int = 1000, held: int | None = 1000) -> str:
    """What would go to the plant: the condition, less any substrate."""
    return _levels_text(study, study.choice(condition), most, held)


def condition_text(study: Study, condition: int, most: int = 1000, held: int | None = 1000) -> str:
    """A condition named whole: each name cut to `most`, and up to `held` of the constants.

    With `held=None` they are left unsaid, for a condition beside one that was named whole.
    """
    return _levels_text(study, study.space.condition(condition), most, held)


def _levels_text(study: Study, levels: dict[str, Level], most: int, held: int | None) -> str:
    settings = [(factor, levels[factor.name]) for factor in study.factors if factor.name in levels]
    constants = [each for each in study.space.constants[: held or 0] if each.name not in levels]
    settings += [(constant, constant.declared[0]) for constant in constants]
    text = ", ".join(setting_text(study, factor, level, most) for factor, level in settings)
    return text if held is None else text + _and_other_constants(study, held)


def constants_text(study: Study, constants: Sequence[Factor]) -> str:
    return ", ".join(setting_text(study, each, each.declared[0]) for each in constants)


def plain_name(factor: Factor) -> str:
    """For the middle of a sentence."""
    name = (_without_its_unit(factor) or factor.name).replace("_", " ")
    name = name.lower() if name.istitle() and len(name) > 3 else name
    return SPELT_OUT.get(name, name)


def _and_other_constants(study: Study, shown: int) -> str:
    others = len(study.space.constants[shown:])
    return f" and {counted(others, 'constant', 'other ')}" if others else ""


def setting_text(study: Study, factor: Factor, level: Level, most: int = 1000) -> str:
    """`XPhos` and `120 °C` speak for themselves; `ligand 7` and `base none` need their factor."""
    others = [each for each in (*study.factors, *study.space.constants) if each.name != factor.name]
    name = shortened(_without_its_unit(factor), most)
    if factor.numeric and isinstance(level, str):  # beyond the declared range
        return f"{name} {level} {factor.unit}".strip()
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

"""Read the conditions in a table's rows."""

from collections.abc import Sequence
from functools import cache

from screenvoi.errors import InputError, listing, unknown
from screenvoi.study.factors import Factor, level_text
from screenvoi.study.settings import Level
from screenvoi.study.sheets import Row
from screenvoi.study.tables import Table, Unreadable
from screenvoi.study.text import quantity

_TIMES = {"s", "min", "h", "d"}


class ConditionReader:
    """Reads the factor columns of a table."""

    def __init__(self, table: Table, factors: Sequence[Factor], fixed: dict[str, Level]) -> None:
        names = [factor.name for factor in factors]
        if strays := [name for name in fixed if name not in names]:
            raise InputError(f"`fixed` names '{strays[0]}', no factor. {unknown(strays[0], names)}")
        self.table, self.factors = table, factors
        self._fixed = {name: level_text(level) for name, level in fixed.items()}
        present = [name for name in names if name not in fixed or table.column(name) is not None]
        self._columns = dict(zip(present, table.columns(present), strict=True))
        self._level = cache(lambda index, text: factors[index].read(text))

    def text(self, row: Row, factor: Factor) -> str:
        own = row[self._columns[factor.name]] if factor.name in self._columns else ""
        return own or self._fixed.get(factor.name, "")

    def read(self, row: Row) -> tuple[tuple[Level, ...], list[str]]:
        """The levels that could be read, and a message for each that could not."""
        settings, problems = [], []
        for index, factor in enumerate(self.factors):
            try:
                settings.append(self._level(index, self.text(row, factor)))
            except Unreadable as error:
                place = self.table.sheet.place(row, self._columns.get(factor.name, 0))
                problems.append(f"{place}: {error}")
        return tuple(settings), problems

    def cells(self, row: Row) -> list[str]:
        return [row[column] for column in self._columns.values()]

    def check_units(self, rows: Sequence[Row]) -> None:
        """A unit is dropped on reading, so it must be the column's only one."""
        for factor in filter(lambda factor: factor.numeric, self.factors):
            found = list(filter(None, map(quantity, {self.text(row, factor) for row in rows})))
            units = {_same_unit(unit) for _, unit in found}
            # Beside plain numbers a unit is harmless only if it cannot be the odd one out.
            if (
                all(value in factor.declared for value, unit in found if unit)
                and not units & _TIMES
            ):
                units.discard("")
            if len(units - {""}) > 1 or (len(units) > 1 and "c" not in units):
                raise InputError(
                    f"{self.table.sheet.name} gives {factor.name} in several units "
                    f"({listing(sorted(unit or 'none' for unit in units))}). Write them all in the "
                    "unit of the study file."
                )


def _same_unit(unit: str) -> str:
    stems = {"h": "h", "min": "min", "eq": "eq", "s": "s", "°": "c", "oc": "c", "deg": "c"}
    return next((name for stem, name in stems.items() if unit.startswith(stem)), unit)

"""Read the conditions in a table's rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from screenvoi.errors import InputError, listing, unknown
from screenvoi.reading.columns import BlankMeaning, Column, filled_in
from screenvoi.reading.sheets import Row
from screenvoi.reading.tables import Table
from screenvoi.reading.text import Level, Unreadable, number_text, quantity
from screenvoi.reading.units import header_unit, is_room_temperature, onto_set_points, plain_number
from screenvoi.studies.factors import Factor, level_text

_TIMES = {"s", "min", "h", "d"}


class ConditionReader:
    """Reads the factor columns of a table. `notes` says what it took some cells to mean."""

    def __init__(
        self,
        table: Table,
        factors: Sequence[Factor],
        fixed: Mapping[str, Level] | None = None,
        blanks: Mapping[str, BlankMeaning] | None = None,
    ) -> None:
        names, fixed, blanks = [factor.name for factor in factors], fixed or {}, blanks or {}
        for setting, named in (("fixed", fixed), ("blanks", blanks)):
            if strays := [name for name in named if name not in names]:
                raise InputError(
                    f"`{setting}` names '{strays[0]}', no factor. {unknown(strays[0], names)}"
                )
        self.table, self.factors, self.notes = table, factors, list[str]()
        present = [name for name in names if name not in fixed or table.column(name) is not None]
        self._places = dict(zip(present, table.columns(present), strict=True))
        self._position = {row.line: position for position, row in enumerate(table.rows)}
        self._cells, self._levels = [], []
        for factor in factors:
            cells = self._written_out(factor, blanks.get(factor.name))
            if factor.name in fixed:
                cells = [cell or level_text(fixed[factor.name]) for cell in cells]
            self._cells.append(cells)
            self._levels.append(self._read_column(factor, cells))
        self._dittoed = {name for name, meaning in blanks.items() if meaning == "above"}

    def read(self, row: Row) -> tuple[tuple[Level, ...], list[str]]:
        """The levels that could be read, and a message for each that could not."""
        settings, problems, position = [], [], self._position[row.line]
        for factor, cells, levels in zip(self.factors, self._cells, self._levels, strict=True):
            level = levels[cells[position]]
            if isinstance(level, Unreadable):
                place = self.table.sheet.place(row, self._places.get(factor.name, 0))
                problems.append(f"{place}: {level}")
            else:
                settings.append(level)
        return tuple(settings), problems

    def has_no_conditions(self, row: Row) -> bool:
        """As a control well has none. A lone factor that is blank may just mean `none`."""
        if self._dittoed or any(row[place] for place in self._places.values()):
            return False
        return bool(self.read(row)[1])

    def _written_out(self, factor: Factor, blank: BlankMeaning | None) -> list[str]:
        place = self._places.get(factor.name)
        cells = ["" if place is None else row[place] for row in self.table.rows]
        if blank and "" in cells:
            meaning = "the same as the row above" if blank == "above" else "none"
            self.notes.append(f"A blank {factor.name} was read as {meaning}.")
        return filled_in(cells, blank, factor.numeric)

    def _read_column(self, factor: Factor, cells: list[str]) -> dict[str, Level | Unreadable]:
        column = Column(factor.name, cells)
        unit, written_in = self._units(factor, column) if factor.numeric else ("", "")
        levels: dict[str, Level | Unreadable] = {}
        for cell in dict.fromkeys(cells):
            try:
                text = plain_number(cell, unit, written_in) if factor.numeric else cell
                levels[cell] = factor.read(text)
            except Unreadable as error:
                levels[cell] = error
        has_set_points = factor.numeric and not factor.continuous
        return self._onto_set_points(factor, column, levels) if has_set_points else levels

    def _units(self, factor: Factor, column: Column) -> tuple[str, str]:
        """The unit of the factor's levels, and that of this column's plain numbers."""
        place = self._places.get(factor.name)
        in_header = ""
        if place is not None:
            in_header = header_unit(self.table.header[place]) or self.table.unit_below(place)
        found = [reading for cell in set(column.filled) if (reading := quantity(cell))]
        units = {own or in_header for _, own in found}
        unit = factor.unit or in_header or _unit_that_fits(factor, column, units)
        # Beside plain numbers a unit is harmless only if it cannot be the odd one out.
        declared = all(value in factor.declared for value, own in found if own)
        harmless = units <= {"", "°C"} or (declared and not units & _TIMES)
        stated = factor.unit and (factor.unit == column.header.unit or units <= {"", factor.unit})
        if ("" in units and len(units) > 1 and not (harmless or stated)) or (
            not unit and len(units - {""}) > 1
        ):
            raise InputError(
                f"{self.table.sheet.name} gives {factor.name} in several units "
                f"({listing(sorted(own or 'none' for own in units))}). Give every cell its unit, "
                "and name that of the study's levels under [units]."
            )
        if unit and (others := sorted(units - {"", unit})):
            self.notes.append(f"{factor.name} was converted from {listing(others)} to {unit}.")
        for cell in sorted(filter(is_room_temperature, set(column.filled)))[:1]:
            with suppress(Unreadable):
                read_as = f"{plain_number(cell, unit)} {unit or '°C'}"
                self.notes.append(f"{factor.name} '{cell}' was read as {read_as}.")
        return unit, in_header

    def _onto_set_points(
        self, factor: Factor, column: Column, levels: dict[str, Level | Unreadable]
    ) -> dict[str, Level | Unreadable]:
        values = [x for x in levels.values() if isinstance(x, int | float)]
        set_points = [float(level) for level in factor.declared]
        if not (near := onto_set_points(values, set_points, column.is_temperature)):
            return levels
        shown = [f"{number_text(x)} as {number_text(near[x])}" for x in sorted(near)]
        self.notes.append(f"Logged {factor.name} was read at its set points: {listing(shown, 4)}.")
        declared = dict(zip(set_points, factor.declared, strict=True))
        return {
            cell: declared[near[x]] if isinstance(x, int | float) and x in near else x
            for cell, x in levels.items()
        }


def _unit_that_fits(factor: Factor, column: Column, units: set[str]) -> str:
    """Of mixed units, the one in which every cell is a declared level, if there is one."""
    cells = [cell for cell in set(column.filled) if quantity(cell)]
    for unit in sorted(units) if len(units) > 1 and "" not in units else ():
        with suppress(Unreadable):
            if all(factor.read(plain_number(cell, unit)) in factor.declared for cell in cells):
                return unit
    return ""

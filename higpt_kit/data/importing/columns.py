"""Filters and templates over a table's columns. A cell's text is only ever a value."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from higpt_kit.arrays import Array
from higpt_kit.data import cells
from higpt_kit.data.importing.mapping import SLOT, parts_of
from higpt_kit.data.tables import Table
from higpt_kit.errors import InputError
from higpt_kit.graph.store import SPLITS

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXACT_DIGITS = 15  # of a float


def matches(table: Table, condition: str) -> Array:
    """[rows]. Numbers compare as numbers and dates as dates. Equality of text ignores letter case."""
    name, sign, value = parts_of(condition)
    wanted = [part.strip().strip("'\"") for part in (value.strip("[]").split(",") if "in" in sign else [value])]
    negated = sign in ("!=", "not in")
    values, code = table.codes(name)
    if sign in _ORDER:
        with suppress(ValueError):
            limit = float(wanted[0])
            return _ORDER[sign](cells.read_numbers(table, name), limit)
    if sign in _ORDER or cells.looks_like(wanted) == cells.looks_like(values[:2000]) == "date":
        times, limits = _dates(table, name, wanted, condition)
        return _ORDER[sign](times, limits[0]) if sign in _ORDER else np.isin(times, limits) != negated
    known = set(map(_comparable, wanted))
    return np.array([_comparable(each) in known for each in values], dtype=bool)[code] != negated


def _dates(table: Table, name: str, wanted: Sequence[str], condition: str) -> tuple[Array, list[float]]:
    """A column's dates, and those of a condition, which may be written as the column's are."""
    times = cells.read_times(table, name)
    try:
        limits = [cells.parse_date(each, times.day_first) for each in wanted]
    except cells.AmbiguousDateError as error:
        raise InputError(f"where: in `{condition}`, {error}") from None
    except ValueError, OverflowError:
        raise InputError(f"where: `{condition}` compares with no number and no date.") from None
    numbers = ~np.isnan(times.values) & (not times.dates)
    table.refuse(numbers, f"{name} is a number, but `{condition}` compares it with a date. Compare it with a number.")
    return times.values, limits


def _comparable(text: str) -> str | float:
    number = text.replace(",", ".")
    digits = number.removeprefix("-")
    return float(number) if digits.replace(".", "", 1).isdecimal() and len(digits) <= _EXACT_DIGITS else text.casefold()


def fill(table: Table, template: str) -> pa.ChunkedArray:
    """The template for each row. An empty cell takes with it the words that lead up to it."""
    parts = SLOT.split(template)
    if len(parts) == 1:
        return pa.chunked_array([pa.repeat(template, len(table))])
    if len(parts) == 3 and not parts[0] + parts[2]:
        return table.columns[parts[1]]
    pieces = []
    for at in range(1, len(parts), 2):
        cell = table.columns[parts[at]]
        tail = parts[-1] if at == len(parts) - 2 else ""
        pieces.append(pc.if_else(pc.equal(cell, ""), "", pc.binary_join_element_wise(parts[at - 1], cell, tail, "")))
    return pc.binary_join_element_wise(*pieces, "")


def standard_times(table: Table, name: str) -> pa.Array:
    times = cells.read_times(table, name)
    column = pa.array(times.values, from_pandas=True)
    if times.dates:
        moments = pc.round(pc.multiply(column, 1000)).cast(pa.int64()).cast(pa.timestamp("ms"))
        column = pc.strftime(moments, "%Y-%m-%dT%H:%M:%S")
    return pc.fill_null(column.cast(pa.string()), "")


def standard_splits(table: Table, template: str) -> pa.Array:
    return pa.array([*SPLITS, ""]).take(cells.read_splits(replace(table, columns={"split": fill(table, template)})))

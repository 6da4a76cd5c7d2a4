"""Filters and templates over a table's columns. A cell's text is only ever a value."""

import operator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError
from higpt_kit.graph.cells import parse_date, read_numbers, read_splits, read_times, read_weights
from higpt_kit.graph.importing.mapping import SLOT, parts_of
from higpt_kit.graph.store import SPLITS
from higpt_kit.graph.tables import Table

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def matches(table: Table, condition: str) -> Array:
    """[rows]. Equality ignores letter case and compares numbers as numbers; order is of numbers or of dates."""
    name, sign, value = parts_of(condition)
    if sign in _ORDER:
        try:
            return _ORDER[sign](read_numbers(table, name), float(value))
        except ValueError:
            pass
        try:
            return _ORDER[sign](read_times(table, name).values, parse_date(value))
        except ValueError, OverflowError:
            raise InputError(f"where: {value!r} in `{condition}` is no number and no date.") from None
    wanted = {
        _comparable(part.strip().strip("'\"")) for part in (value.strip("[]").split(",") if "in" in sign else [value])
    }
    values, code = table.codes(name)
    return np.array([_comparable(each) in wanted for each in values], dtype=bool)[code] != (sign in ("!=", "not in"))


def _comparable(text: str) -> str | float:
    number = text.replace(",", ".").removeprefix("-")
    return (
        float(text.replace(",", "."))
        if number.replace(".", "", 1).isdecimal() and len(number) < 16
        else text.casefold()
    )


def fill(table: Table, template: str) -> pa.ChunkedArray:
    """The template for each row. An empty cell takes with it the words that lead up to it."""
    parts = SLOT.split(template)
    if len(parts) == 1:
        return pa.chunked_array([pa.repeat(template, len(table))])
    if len(parts) == 3 and not parts[0] + parts[2]:
        return table.columns[parts[1]]
    pieces = [
        pc.if_else(
            pc.equal(table.columns[name], ""), "", pc.binary_join_element_wise(lead, table.columns[name], tail, "")
        )
        for lead, name, tail in zip(parts[:-1:2], parts[1::2], [""] * (len(parts) // 2 - 1) + parts[-1:], strict=True)
    ]
    return pc.binary_join_element_wise(*pieces, "")


def standard_times(table: Table, name: str) -> pa.Array:
    times = read_times(table, name)
    column = pa.array(times.values, from_pandas=True)
    if times.dates:
        column = pc.strftime(
            pc.round(pc.multiply(column, 1000)).cast(pa.int64()).cast(pa.timestamp("ms")), "%Y-%m-%dT%H:%M:%S"
        )
    return pc.fill_null(column.cast(pa.string()), "")


def standard_weights(table: Table, name: str) -> pa.Array:
    weights = read_weights(table, name)
    return pa.array(weights).cast(pa.string())


def standard_splits(table: Table, template: str) -> pa.Array:
    splits = read_splits(replace(table, columns={"split": fill(table, template)}))
    return pa.array([*SPLITS, ""]).take(splits)

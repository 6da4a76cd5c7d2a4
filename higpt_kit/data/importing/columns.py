"""Filters and templates over a table's columns. A cell's text is only ever a value."""

import operator
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from higpt_kit.arrays import Array
from higpt_kit.data.cells import (
    AmbiguousDateError,
    is_null,
    looks_like,
    parse_date,
    read_labels,
    read_numbers,
    read_splits,
    read_times,
    read_weights,
)
from higpt_kit.data.folder import require_one_spelling
from higpt_kit.data.importing.mapping import SLOT, parts_of
from higpt_kit.data.tables import Table
from higpt_kit.errors import InputError
from higpt_kit.graph.store import SPLITS

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def matches(table: Table, condition: str) -> Array:
    """[rows]. Numbers compare as numbers and dates as dates. Equality of text ignores letter case."""
    name, sign, value = parts_of(condition)
    wanted = [part.strip().strip("'\"") for part in (value.strip("[]").split(",") if "in" in sign else [value])]
    negated = sign in ("!=", "not in")
    values, code = table.codes(name)
    if sign in _ORDER:
        with suppress(ValueError):
            limit = float(wanted[0])
            return _ORDER[sign](read_numbers(table, name), limit)
    if sign in _ORDER or looks_like(wanted) == looks_like(values[:2000]) == "date":
        times, limits = _dates(table, name, wanted, condition)
        return _ORDER[sign](times, limits[0]) if sign in _ORDER else np.isin(times, limits) != negated
    known = set(map(_comparable, wanted))
    return np.array([_comparable(each) in known for each in values], dtype=bool)[code] != negated


def _dates(table: Table, name: str, wanted: Sequence[str], condition: str) -> tuple[Array, list[float]]:
    """A column's dates, and those of a condition, which may be written as the column's are."""
    times = read_times(table, name)
    try:
        limits = [parse_date(each, times.day_first) for each in wanted]
    except AmbiguousDateError as error:
        raise InputError(f"where: in `{condition}`, {error}") from None
    except ValueError, OverflowError:
        raise InputError(f"where: `{condition}` compares with no number and no date.") from None
    if not times.dates and (known := ~np.isnan(times.values)).any():
        table.refuse(known, f"{name} is a number, but `{condition}` compares it with a date. Compare it with a number.")
    return times.values, limits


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


def standard_labels(table: Table, name: str, declared: Container[str]) -> pa.Array:
    labels, code = read_labels(table, name, declared)
    require_one_spelling(table, "the label", labels, code)
    return pa.array(["", *labels]).take(code + 1)


def standard_aliases(table: Table, names: Sequence[str]) -> pa.ChunkedArray:
    cells = [pc.if_else(is_null(table.columns[name]), "", table.columns[name]) for name in names]
    return pc.utf8_trim(pc.binary_join_element_wise(*cells, "|"), "|")


def standard_weights(table: Table, name: str) -> pa.Array:
    weights = read_weights(table, name)
    return pa.array(weights).cast(pa.string())


def standard_splits(table: Table, template: str) -> pa.Array:
    splits = read_splits(replace(table, columns={"split": fill(table, template)}))
    return pa.array([*SPLITS, ""]).take(splits)

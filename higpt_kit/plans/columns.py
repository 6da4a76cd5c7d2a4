"""The nodes' columns, labels and times as plans compare them."""

import operator
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from higpt_kit.arrays import Array
from higpt_kit.data.cells import NULL_MARKERS, looks_like, parse_date, read_numbers, read_times
from higpt_kit.data.tables import Table
from higpt_kit.errors import InputError, suggest
from higpt_kit.features.context import label_times
from higpt_kit.graph.store import Graph
from higpt_kit.plans.matching import normalize
from higpt_kit.plans.syntax import Comparison, Constant, plain_number

COMPARE = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
COMPARE[">="] = operator.ge
_SNIFFED = 2000  # distinct cells that decide a column's kind
_DAY = 86400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

type Kind = Literal["number", "date", "text"]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: Array  # [nodes] numbers, seconds since 1970, or indices into `texts`; NaN where missing
    types: Array  # [types] which have it
    texts: list[str] = field(default_factory=list)
    known_from: Array | None = None  # [nodes] for labels

    def read(self, nodes: Array, cutoff: float) -> Array:
        if self.known_from is None:
            return self.values[nodes]
        return np.where(self.known_from[nodes] >= cutoff, np.nan, self.values[nodes])

    @cached_property
    def codes(self) -> dict[str, list[int]]:
        """The texts by their spelling without case and accents."""
        found: dict[str, list[int]] = {}
        for code, text in enumerate(self.texts):
            found.setdefault(normalize(text), []).append(code)
        return found

    def test(self, values: Array, comparison: Comparison, constant: Constant) -> Array:
        """Which of these values meet a condition. A missing one meets none."""
        written = constant if isinstance(constant, str) else str(plain_number(constant))
        if self.kind == "text":
            if comparison not in ("=", "!="):
                raise InputError(f"the column {self.name!r} holds text, so compare it with = or !=.")
            if normalize(written) not in self.codes:
                raise InputError(f"no node has {self.name} {written!r}. {suggest(written, self.texts[:_SNIFFED])}")
            order = ~np.isin(values, self.codes[normalize(written)])
        elif self.kind == "date":
            start, end = period(written)
            order = (values >= end).astype(int) - (values < start)
        elif isinstance(constant, str):
            raise InputError(f"the column {self.name!r} holds numbers. Write one without quotes for {constant!r}.")
        else:
            order = values - constant
        return COMPARE[comparison](order, 0) & ~np.isnan(values)

    def show(self, value: float) -> str | int | float:
        if self.kind == "date":
            return (_EPOCH + timedelta(seconds=value)).isoformat().removesuffix("+00:00").removesuffix("T00:00:00")
        return self.texts[int(value)] if self.kind == "text" else plain_number(value)


def period(text: str) -> tuple[float, float]:
    """When the year, month, day or second that is written starts and ends, in seconds since 1970."""
    try:
        if re.fullmatch(r"\d{4}(-\d\d)?", text):
            unit = np.datetime64(text)
            length = np.timedelta64(1, "M" if "-" in text else "Y")
            start, end = np.array([unit, unit + length]).astype("datetime64[s]").astype(float)
            return start, end
        start = parse_date(text)
    except ValueError, OverflowError:
        raise InputError(f'{text!r} is no clear date. Write it as "2024", "2024-12" or "2024-12-31".') from None
    return start, start + (1 if ":" in text else _DAY)


def read_columns(graph: Graph) -> dict[str, Column]:
    """Every column that holds a value, with `time` and `label` among them."""
    nodes = graph.nodes
    read = {name: _read(name, cells, graph.day_first) for name, cells in nodes.features.items()}
    read["time"] = ("date" if graph.dates else "number", nodes.time, [])
    columns = {}
    for name, (kind, values, texts) in read.items():
        types = np.bincount(nodes.type[~np.isnan(values)], minlength=len(nodes.types)) > 0
        if types.any():
            columns[name] = Column(name, kind, values, types, texts)
    if graph.labels:
        values = np.where(graph.label < 0, np.nan, graph.label)
        types = np.bincount(graph.label_type, minlength=len(nodes.types)) > 0
        texts = [label.name for label in graph.labels]
        columns["label"] = Column("label", "text", values, types, texts, label_times(graph))
    return columns


def _read(name: str, cells: pa.ChunkedArray, day_first: bool | None) -> tuple[Kind, Array, list[str]]:
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        numbers = cells.to_numpy().astype(float)
        return "number", np.where(np.isfinite(numbers), numbers, np.nan), []
    cells = pc.fill_null(cells.cast(pa.string()), "")
    table = Table(Path("nodes"), {name: cells})
    kind = looks_like(pc.unique(cells)[:_SNIFFED].to_pylist())
    with suppress(InputError):  # a column that can't be read without guessing stays text
        if kind == "number":
            return "number", read_numbers(table, name), []
        if kind == "date":
            return "date", read_times(table, name, day_first).values, []
    texts, code = table.codes(name)
    missing = np.array([not text or text in NULL_MARKERS for text in texts], bool)
    values = np.where(missing, np.nan, np.cumsum(~missing) - 1)[code]
    return "text", values, [text for text, absent in zip(texts, missing, strict=True) if not absent]

"""Feature columns as numbers and categories, and as a matrix for networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from higpt_kit.arrays import Array, Block
from higpt_kit.data.cells import looks_like, read_numbers, read_times
from higpt_kit.data.tables import Table
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.store import Nodes

OTHER = "(other)"
SNIFFED = 2000  # distinct cells that decide a column's kind
_SNIFFED_ROWS = 100_000
_QUANTILES = 1000
_MAX_DEVIATIONS = 10


@dataclass(frozen=True, eq=False)
class Category:
    values: list[str]
    code: Array  # [nodes] index into `values`, or -1

    def one_hot(self) -> sparse.csr_array:
        known = np.flatnonzero(self.code >= 0)
        ones = np.ones(len(known), np.float32)
        return sparse.csr_array((ones, (known, self.code[known])), shape=(len(self.code), len(self.values)))

    def commonest(self, most: int, among: Array | slice) -> Category:
        """Only the `most` commonest values of the nodes `among`; any other becomes OTHER, or missing if none of
        those nodes has such a value.
        """
        counts = np.bincount(self.code[among] + 1, minlength=len(self.values) + 1)[1:]
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
        others = [OTHER] if len(kept) < np.count_nonzero(counts) else []
        place = np.append(np.full(len(counts), len(kept) if others else -1), -1)
        place[kept] = np.arange(len(kept))
        return Category([self.values[index] for index in kept] + others, place[self.code])

    def cells(self, missing: str | None = "") -> pa.ChunkedArray:
        return pa.chunked_array([pa.array([missing, *self.values], pa.string()).take(self.code + 1)])


@dataclass(frozen=True, eq=False)
class Columns:
    names: list[str]
    numbers: Array  # [nodes, names], NaN where missing
    categories: dict[str, Category]

    def __getitem__(self, rows: Array) -> Self:
        chosen = {name: replace(each, code=each.code[rows]) for name, each in self.categories.items()}
        return type(self)(self.names, self.numbers[rows], chosen)

    def joined(self, blocks: Sequence[Block]) -> Self:
        names = self.names + [name for more, _ in blocks for name in more]
        return replace(self, names=names, numbers=np.hstack([self.numbers, *(numbers for _, numbers in blocks)]))

    def commonest(self, most: int, among: Array | slice = slice(None)) -> Self:
        return replace(self, categories={name: each.commonest(most, among) for name, each in self.categories.items()})


def read_column(nodes: Nodes, name: str, cells: pa.ChunkedArray, categorical: bool = False) -> Array | Category:
    """Numbers if most distinct cells are numbers or dates, so that a stray word is an error and not a category."""
    if not categorical and not pa.types.is_string(cells.type):
        numbers = cells.to_numpy()
        return np.where(np.isfinite(numbers), numbers, np.nan)
    cells = cells.cast(pa.string())
    table = replace(Table(Path("nodes"), {}) if nodes.origin is None else nodes.origin, columns={name: cells})
    filled = cells.filter(pc.not_equal(cells, ""))
    kind = None if categorical else looks_like(pc.unique(filled[:_SNIFFED_ROWS])[:SNIFFED].to_pylist())
    if kind:
        try:
            return read_numbers(table, name) if kind == "number" else read_times(table, name).values
        except InputError as error:
            raise InputError(f"{error} If the column holds categories, add categorical={name}") from None
    values, code = table.codes(name)
    # Spellings that differ only in case are one value, under its commonest spelling.
    usual: dict[str, int] = {"": -1}
    for index in np.argsort(-np.bincount(code, minlength=len(values)), kind="stable").tolist():
        usual.setdefault(values[index].casefold(), index)
    kept = np.array(sorted(set(usual.values()) - {-1}), np.int64)
    same = np.array([usual[value.casefold()] for value in values], np.int64)
    return Category([values[index] for index in kept], np.where(same < 0, -1, np.searchsorted(kept, same))[code])


def columns_of(nodes: Nodes, categorical: Sequence[str] = (), without: str | None = None) -> Columns:
    for name in categorical:
        if name not in nodes.features:
            raise InputError(f"categorical: the nodes have no column {name!r}. {suggest(name, nodes.features)}")
    features = {name: cells for name, cells in nodes.features.items() if name != without}
    read = {name: read_column(nodes, name, cells, name in categorical) for name, cells in features.items()}
    numeric = {name: each for name, each in read.items() if not isinstance(each, Category)}
    numbers = np.stack(list(numeric.values()), axis=1) if numeric else np.zeros((len(nodes), 0), np.float32)
    return Columns(list(numeric), numbers, {name: each for name, each in read.items() if isinstance(each, Category)})


class Scaler:
    """Scaling, imputation and one-hot categories, fitted on some nodes. Columns of 0 and 1 stay as they are."""

    def __init__(self, fitted: Columns, method: str) -> None:
        from sklearn.preprocessing import QuantileTransformer, StandardScaler

        numbers = fitted.numbers
        missing = np.isnan(fitted.numbers)
        varies = np.fmin.reduce(numbers, axis=0) < np.fmax.reduce(numbers, axis=0)
        flags = ((numbers == 0) | (numbers == 1) | missing).all(axis=0)
        self.flags = varies & flags
        self.scaled = varies & ~flags
        self.gaps = missing.any(axis=0) & ~missing.all(axis=0)
        quantiles = QuantileTransformer(n_quantiles=min(len(numbers), _QUANTILES), output_distribution="normal")
        self.scaler = quantiles.set_params(random_state=0) if method == "quantile" else StandardScaler()
        if self.scaled.any():
            self.scaler.fit(numbers[:, self.scaled])
        names = np.array(fitted.names, object)
        self.names = [*names[self.scaled], *names[self.flags], *(names[self.gaps] + " missing")]
        self.names += [f"{name}={value}" for name, each in fitted.categories.items() for value in each.values]

    def __call__(self, columns: Columns) -> Array:
        """[nodes, names]. A missing number becomes the usual one, and gets a flag."""
        scaled = columns.numbers[:, self.scaled]
        if self.scaled.any():
            scaled = self.scaler.transform(scaled).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        parts = [scaled, columns.numbers[:, self.flags], np.isnan(columns.numbers[:, self.gaps])]
        parts += [each.one_hot().toarray() for each in columns.categories.values()]
        return np.nan_to_num(np.hstack(parts, dtype=np.float32), copy=False)

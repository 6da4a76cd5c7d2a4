"""Neighbourhood feature aggregation (GraphLand, Bazhenov et al. 2025). Labels are never aggregated."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from higpt_kit.arrays import Array, Block, groups_of
from higpt_kit.classic.columns import Columns, columns_of
from higpt_kit.classic.hops import pure_hops, simple_adjacency
from higpt_kit.compiled import in_parallel, kernel
from higpt_kit.config.classic import NFASettings
from higpt_kit.data.plain import read_graph
from higpt_kit.errors import InputError
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.yamlfile import keywords

MAX_CELLS = 4_000_000_000  # nodes × aggregated columns
_FAR_CAP = 200  # beyond the first hop, unless `cap` says otherwise


@kernel()
def _summarise(starts: Array, others: Array, numbers: Array, out: Array, first: int, last: int) -> None:
    width = numbers.shape[1]
    total = np.empty(width)
    count = np.empty(width, np.int32)
    high = np.empty(width, numbers.dtype)
    low = np.empty(width, numbers.dtype)
    for node in range(first, last):
        total[:] = count[:] = 0
        high[:] = -np.inf
        low[:] = np.inf
        for entry in range(starts[node], starts[node + 1]):
            row = numbers[others[entry]]
            for column in range(width):
                value = row[column]
                total[column] += value if value == value else 0
                count[column] += value == value
                high[column] = value if value > high[column] else high[column]
                low[column] = value if value < low[column] else low[column]
        for column in range(width):
            known = count[column] > 0
            out[node, column, 0] = total[column] / count[column] if known else np.nan
            out[node, column, 1] = high[column] if known else np.nan
            out[node, column, 2] = low[column] if known else np.nan


def summarise(neighbours: sparse.csr_array, numbers: Array) -> Array:
    """[rows, columns, 3]: the mean, maximum and minimum over each row's neighbours that have a value."""
    numbers = np.ascontiguousarray(numbers)
    out = np.empty((neighbours.shape[0], numbers.shape[1], 3), numbers.dtype)
    in_parallel(lambda *rows: _summarise(neighbours.indptr, neighbours.indices, numbers, out, *rows), len(out))
    return out


def _block(columns: Columns, neighbours: sparse.csr_array) -> Iterator[Block]:
    names = [f"{name}_{kind}" for name in columns.names for kind in ("mean", "max", "min")]
    yield names, summarise(neighbours, columns.numbers).reshape(neighbours.shape[0], -1)
    for name, category in columns.categories.items():
        counts = (neighbours @ category.one_hot()).toarray().astype(columns.numbers.dtype)
        with np.errstate(invalid="ignore"):
            yield [f"{name}={value}_share" for value in category.values], counts / counts.sum(axis=1, keepdims=True)


def aggregates(columns: Columns, edges: Edges, relations: list[str], settings: NFASettings) -> list[Block]:
    """A block of columns for each hop and, if asked, each relation. `edges` index the rows of `columns`."""
    size = len(columns.numbers)
    parts = {f"{name}:": edges[:0] for name in relations} if settings.by_relation else {"": edges}
    if settings.by_relation:
        parts |= {f"{relations[index]}:": edges[rows] for index, rows in groups_of(edges.relation)}
    width = 3 * len(columns.names) + sum(len(each.values) for each in columns.categories.values())
    width *= len(parts) * settings.hops
    if size * width > MAX_CELLS:
        raise InputError(
            f"{size:,} nodes with {width:,} aggregated columns pass the limit of {MAX_CELLS:,} cells. "
            f"Use fewer hops, columns or categories, or one block for all relations."
        )
    blocks = []
    for prefix, own in parts.items():
        adjacency = simple_adjacency(size, own.source, own.target)
        capped = settings.cap or settings.hops > 1
        hops = pure_hops(adjacency, settings.hops, settings.cap or _FAR_CAP) if capped else []
        for number, hop in enumerate(hops if settings.cap else [adjacency, *hops[1:]], 1):
            suffix = f"_hop{number}" if number > 1 else ""
            blocks += [([f"{prefix}{name}{suffix}" for name in names], part) for names, part in _block(columns, hop)]
        if settings.degree:
            blocks.append(([f"{prefix}degree"], np.diff(adjacency.indptr)[:, None].astype(np.float32)))
    return blocks


def nfa_table(graph: Graph, settings: NFASettings) -> pd.DataFrame:
    nodes = graph.nodes
    own = columns_of(graph.nodes, settings.categorical)
    if not nodes.features and not settings.degree:
        raise InputError(f"{graph.name} has no feature columns to aggregate. Add columns to its nodes.")
    blocks = aggregates(own.commonest(settings.categories), graph.edges, list(graph.relation_index), settings)
    texts = {"id": nodes.ids, "type": pd.Categorical.from_codes(nodes.type, nodes.types)}
    texts |= {name: each.cells(None).to_pandas() for name, each in own.categories.items()}
    numbers = (pd.DataFrame(part, columns=names, copy=False) for names, part in [(own.names, own.numbers), *blocks])
    table = pd.concat([pd.DataFrame(texts), *numbers], axis=1)
    if len(twice := table.columns[table.columns.duplicated()]):
        raise InputError(f"{graph.name} has a column {twice[0]!r}, and an aggregate takes that name. Rename it.")
    return table


def nfa(graph: Graph | str | Path, **settings: Any) -> pd.DataFrame:
    """One row a node: `id`, `type`, its own columns, and their aggregates over its neighbours."""
    return nfa_table(read_graph(graph), keywords(NFASettings, settings))

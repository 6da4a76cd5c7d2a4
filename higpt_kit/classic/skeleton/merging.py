"""The nodes of a skeleton: their ids, texts and columns, from those of their members."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from higpt_kit.arrays import Array
from higpt_kit.classic.columns import Category, Columns
from higpt_kit.graph.store import Nodes
from higpt_kit.graph.text import clean

_TEXTS = 4  # members' texts that a node's text joins


def merged_nodes(
    nodes: Nodes, columns: Columns, leaders: Array, members: sparse.csr_array, is_group: Array, mean: bool
) -> Nodes:
    """`members` is [new nodes, old nodes] of ones, and `leaders` the old node that stands for each new one."""
    kept = nodes.take(leaders)
    ids = list(kept.ids)
    text = list(kept.text)
    names = list(kept.names or [""] * len(leaders))
    prefix = "group:"
    while any(name.startswith(prefix) for name in ids):
        prefix = f"+{prefix}"
    for row in np.flatnonzero(np.diff(members.indptr) > 1).tolist():
        some = members.indices[members.indptr[row] : members.indptr[row + 1]][:_TEXTS]
        texts = dict.fromkeys(filter(None, [text[row], *(nodes.text[node] for node in some)]))
        text[row] = clean("; ".join(list(texts)[:_TEXTS]))
        ids[row] = prefix + ids[row] if is_group[row] else ids[row]
        names[row] = "" if is_group[row] else kept.name(row)  # a target's text now goes on with that of others
    time = np.where(is_group, np.fmin.reduceat(nodes.time[members.indices], members.indptr[:-1]), nodes.time[leaders])
    counts = members @ np.isfinite(columns.numbers)
    numbers = members @ np.nan_to_num(columns.numbers)
    numbers = np.where(counts > 0, numbers / np.maximum(counts, 1) if mean else numbers, np.nan)
    found = {name: pa.array(numbers[:, at], from_pandas=True) for at, name in enumerate(columns.names)}
    found |= {name: _usual(each, leaders, members, is_group) for name, each in columns.categories.items()}
    return replace(
        kept,
        ids=ids,
        text=text,
        time=time,
        features={name: pa.chunked_array(found[name]) for name in nodes.features},
        names=names,
        aliases=[() if is_group[row] else each for row, each in enumerate(kept.aliases)],
        label_time=None if kept.label_time is None else np.where(is_group, np.nan, kept.label_time),
    )


def _usual(category: Category, leaders: Array, members: sparse.csr_array, is_group: Array) -> pa.ChunkedArray:
    """A group's commonest value. A target keeps its own, if it has one."""
    counts = members @ category.one_hot()
    code = category.code[leaders]
    if len(rows := np.flatnonzero((np.diff(counts.indptr) > 0) & (is_group | (code < 0)))):
        code[rows] = counts[rows].argmax(axis=1)
    return replace(category, code=code).cells()

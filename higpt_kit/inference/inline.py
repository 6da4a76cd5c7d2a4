"""Nodes that a question brings with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.graph.store import UNSET, Edges, Graph

UNNAMED = "new"  # the id of an inline node that gives none


@dataclass(frozen=True)
class InlineNode:
    type: int
    id: str | None
    text: str
    name: str
    edges: tuple[tuple[int, int, int], ...]  # source, relation and target, with -1 for the node itself


def with_inline_nodes(graph: Graph, new: Sequence[InlineNode]) -> Graph:
    """The graph with these nodes after its own, and their edges."""
    old = graph.nodes

    def longer(values: Array, fill: float) -> Array:
        return np.concatenate([values, np.full(len(new), fill, values.dtype)])

    ids = [node.id or UNNAMED for node in new]
    nodes = replace(
        old,
        ids=[*old.ids, *ids],
        type=np.append(old.type, [node.type for node in new]),
        text=[*old.text, *(node.text for node in new)],
        time=longer(old.time, np.nan),
        features={},
        label_time=None if old.label_time is None else longer(old.label_time, np.nan),
        names=[*(old.names or [""] * len(old)), *(node.name for node in new)],
    )
    triples = [
        (own if source < 0 else source, relation, own if target < 0 else target)
        for own, node in enumerate(new, len(old))
        for source, relation, target in node.edges
    ]
    return replace(
        graph,
        nodes=nodes,
        edges=graph.edges + Edges.of(*np.reshape(triples, (-1, 3)).T),
        label=longer(graph.label, -1),
        label_split=longer(graph.label_split, UNSET),
    )

"""A closely knit part of a large graph, to train on. No weight depends on the graph's size, and none needs it all."""

from dataclasses import replace

import numpy as np

from higpt_kit.arrays import Array, uniform
from higpt_kit.graph.splits import Split
from higpt_kit.graph.store import TEST, TRAIN, Edges, Graph

_SEED_SHARE = 0.01  # of the patch's edges, drawn evenly from the relations; and as many labelled nodes
_GROWTH = 1.25


def subgraph(graph: Graph, kept: Array) -> Graph:
    """The nodes of a mask, with the edges among them."""
    rows = np.flatnonzero(kept)
    place = np.cumsum(kept) - 1

    def within(edges: Edges) -> Edges:
        edges = edges[np.flatnonzero(kept[edges.source] & kept[edges.target])]
        return replace(edges, source=place[edges.source], target=place[edges.target])

    return replace(
        graph,
        nodes=graph.nodes.take(rows),
        edges=within(graph.edges),
        negatives=within(graph.negatives),
        label=graph.label[rows],
        label_split=graph.label_split[rows],
    )


def _evenly(group: Array, draw: Array, total: float) -> Array:
    """A mask of about `total` items, as many from each group; a small group is taken whole."""
    counts = np.bincount(group)
    return draw * counts[group] < max(total / max(int(np.count_nonzero(counts)), 1), 8)


def patch_of(split: Split, most: int | None, seed: int) -> Split:
    """The split on nodes with about `most` training edges among them. Test data plays no part in the choice.

    It starts from some edges of every relation and nodes of every label, then keeps adding the nodes with the
    largest share of their edges inside.
    """
    graph, edges, hashes = split.graph, split.graph.edges, split.graph.nodes.hashes
    side = np.maximum(split.side.astype(np.int8)[edges.relation], edges.split)
    if most is None or np.count_nonzero(side == TRAIN) <= most:
        return split
    rows, labelled = np.flatnonzero(side < TEST), np.flatnonzero((graph.label >= 0) & (graph.label_split < TEST))
    draw = uniform(hashes[edges.source[rows]] * np.uint64(3) + hashes[edges.target[rows]] + np.uint64(seed))
    rows = rows[_evenly(2 * edges.relation[rows] + side[rows], draw, _SEED_SHARE * most)]
    kept, luck = np.zeros(len(hashes), bool), uniform(seed, hashes)
    kept[edges.source[rows]] = kept[edges.target[rows]] = True
    kept[
        labelled[_evenly(2 * graph.label[labelled] + graph.label_split[labelled], luck[labelled], _SEED_SHARE * most)]
    ] = True
    source, target = edges.source[side == TRAIN], edges.target[side == TRAIN]
    degree = np.bincount(source, minlength=len(kept)) + np.bincount(target, minlength=len(kept))
    while True:
        first, second = kept[source], kept[target]
        if (missing := most - np.count_nonzero(first & second)) < 0.03 * most:
            return replace(split, graph=subgraph(graph, kept))
        inside = np.bincount(source[second], minlength=len(kept)) + np.bincount(target[first], minlength=len(kept))
        outside = np.flatnonzero(~kept & (degree > 0))
        best = outside[
            np.argsort(-((inside + luck / 2) / (degree + 1))[outside])[: int((_GROWTH - 1) * kept.sum()) + 1]
        ]
        kept[best[: np.searchsorted(np.cumsum(np.maximum(inside[best], 0.5)), missing) + 1]] = True

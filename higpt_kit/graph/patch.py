"""A closely knit part of a large graph, to train on. No weight depends on the graph's size, and none needs it all."""

from dataclasses import replace

import numpy as np

from higpt_kit.arrays import Array, uniform
from higpt_kit.graph.splits import Split
from higpt_kit.graph.store import TEST, TRAIN, Edges, Graph

_SEED_SHARE = 0.01  # of the patch's edges, drawn evenly from the relations; and as many labelled nodes
_LEAST_SEEDS = 8  # of each relation and label
_GROWTH = 0.25  # the most by which a round adds to the nodes
_TOLERANCE = 0.03  # the share of its edges that a patch may lack


def subgraph(graph: Graph, kept: Array) -> Graph:
    """The nodes of a mask, with the edges among them."""
    rows = np.flatnonzero(kept)
    place = np.cumsum(kept) - 1

    def within(edges: Edges) -> Edges:
        edges = edges[np.flatnonzero(kept[edges.source] & kept[edges.target])]
        return replace(edges, source=place[edges.source], target=place[edges.target])

    graph = graph.map_edges(within)
    return replace(graph, nodes=graph.nodes.take(rows), label=graph.label[rows], label_split=graph.label_split[rows])


def _evenly(group: Array, draw: Array, total: float) -> Array:
    """A mask of about `total` items, as many from each group; a small group is taken whole."""
    counts = np.bincount(group)
    return draw * counts[group] < max(total / max(int(np.count_nonzero(counts)), 1), _LEAST_SEEDS)


def patch_of(split: Split, most: int | None, seed: int) -> Split:
    """The split on nodes with about `most` training edges among them. Test data plays no part in the choice.

    It starts from some edges of every relation and nodes of every label, then keeps adding the nodes with the
    largest share of their edges inside.
    """
    graph = split.graph
    edges = graph.edges
    hashes = graph.nodes.hashes
    side = np.maximum(split.side.astype(np.int8)[edges.relation], edges.split)
    if most is None or np.count_nonzero(side == TRAIN) <= most:
        return split
    rows = np.flatnonzero(side < TEST)
    labelled = np.flatnonzero((graph.label >= 0) & (graph.label_split < TEST))
    draw = uniform(hashes[edges.source[rows]] * np.uint64(3) + hashes[edges.target[rows]] + np.uint64(seed))
    rows = rows[_evenly(2 * edges.relation[rows] + side[rows], draw, _SEED_SHARE * most)]
    kept = np.zeros(len(hashes), bool)
    noise = uniform(seed, hashes)
    kept[edges.source[rows]] = kept[edges.target[rows]] = True
    strata = 2 * graph.label[labelled] + graph.label_split[labelled]
    kept[labelled[_evenly(strata, noise[labelled], _SEED_SHARE * most)]] = True
    source, target = edges.source[side == TRAIN], edges.target[side == TRAIN]
    degree = np.bincount(source, minlength=len(kept)) + np.bincount(target, minlength=len(kept))
    while True:
        first, second = kept[source], kept[target]
        if (missing := most - np.count_nonzero(first & second)) < _TOLERANCE * most:
            return replace(split, graph=subgraph(graph, kept))
        inside = np.bincount(source[second], minlength=len(kept)) + np.bincount(target[first], minlength=len(kept))
        outside = np.flatnonzero(~kept & (degree > 0))
        share = (inside + noise / 2) / (degree + 1)
        best = outside[np.argsort(-share[outside])[: int(_GROWTH * kept.sum()) + 1]]
        kept[best[: np.searchsorted(np.cumsum(np.maximum(inside[best], 0.5)), missing) + 1]] = True

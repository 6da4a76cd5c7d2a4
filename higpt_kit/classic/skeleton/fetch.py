"""Which background nodes are kept. Distances run through background nodes only."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, rank_in_group, unit
from higpt_kit.classic.hops import rings
from higpt_kit.compiled import kernel
from higpt_kit.config.classic import SkeletonSettings

_PAIRS = 2_000_000  # held at once
_TARGETS = 100_000  # searched from at once
_COMPARED = 20_000  # pairs at once


@dataclass(frozen=True, eq=False)
class Fetched:
    bridge: Array  # [nodes]
    affiliations: Array  # [3, pairs]: a target, a node that it keeps, and their distance


@kernel()
def _two_nearest(starts: Array, others: Array, is_target: Array, depth: int) -> Array:
    """[nodes, 2]: the distances to the two nearest targets, up to `depth`; beyond that, more than any sum."""
    distance = np.full((len(is_target), 2), 4 * depth + 4, np.int32)
    first = np.full(len(is_target), -1, np.int32)  # the nearest target
    queue = np.empty((2 * len(is_target), 3), np.int32)  # a node, the target that reached it, and the distance
    end = at = 0
    for node in np.flatnonzero(is_target):
        queue[end] = node, node, 0
        end += 1
    while at < end and queue[at, 2] < depth:
        node, source, steps = queue[at]
        at += 1
        for entry in range(starts[node], starts[node + 1]):
            other = others[entry]
            if is_target[other] or first[other] == source or distance[other, 1] <= depth:
                continue
            if first[other] < 0:
                first[other] = source
            distance[other, int(first[other] != source)] = steps + 1
            queue[end] = other, source, np.int32(steps + 1)
            end += 1
    return distance


def reach(adjacency: sparse.csr_array, is_open: Array, targets: Array, depth: int) -> Iterator[tuple[Array, ...]]:
    """In parts: (target, node, distance) for every open node within `depth` of a target, by way of open nodes."""
    graph = adjacency.copy()
    graph.data *= is_open[graph.indices]
    graph.eliminate_zeros()
    while len(targets) and depth:
        counts, nodes = rings(graph.indptr, graph.indices, targets[:_TARGETS], depth, len(is_open), graph.nnz, _PAIRS)
        number, step = np.divmod(np.arange(len(counts)), depth)
        yield np.repeat(targets[number], counts), nodes, np.repeat(step + 1, counts)
        targets = targets[len(counts) // depth :]


def _pearson(features: Callable[[Array], Array], first: Array, second: Array) -> Array:
    """[pairs]. Zero variance counts as 0."""
    found = np.zeros(len(first))
    for start in range(0, len(first), _COMPARED):
        rows = slice(start, start + _COMPARED)
        nodes, at = np.unique(np.stack([first[rows], second[rows]]), return_inverse=True)
        vectors = features(nodes).astype(np.float64)
        vectors = unit(vectors - vectors.mean(axis=1, keepdims=True)) * (np.ptp(vectors, axis=1) > 0)[:, None]
        found[rows] = dots(vectors, at[0], vectors, at[1])
    return found.round(6)  # so that equal correlations tie


def fetch(
    adjacency: sparse.csr_array,
    is_target: Array,
    settings: SkeletonSettings,
    features: Callable[[Array], Array],
    id_rank: Array,
) -> Fetched:
    nearest = _two_nearest(adjacency.indptr, adjacency.indices, is_target, max(settings.d1 - 1, 0))
    bridge = nearest.sum(axis=1) <= settings.d1
    kept = [np.zeros((3, 0), np.int64)]
    for part in reach(adjacency, ~is_target, np.flatnonzero(is_target), settings.d2 if settings.k else 0):
        pairs = np.stack(part)[:, ~bridge[part[1]]]
        if settings.k != "all":
            pairs = pairs[:, np.argsort(id_rank[pairs[1]], kind="stable")]
            crowded = np.bincount(pairs[0])[pairs[0]] > settings.k
            likeness = np.zeros(pairs.shape[1])
            likeness[crowded] = _pearson(features, *pairs[:2, crowded])
            pairs = pairs[:, rank_in_group(pairs[0], -likeness) < settings.k]
        kept.append(pairs)
    return Fetched(bridge, np.hstack(kept))

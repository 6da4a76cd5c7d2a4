"""Which background nodes are kept. Distances run through background nodes only."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, rank_in_group, unit
from higpt_kit.compiled import grown, kernel
from higpt_kit.config.classic import SkeletonSettings

_PAIRS = 2_000_000  # held at once


@dataclass(frozen=True, eq=False)
class Fetched:
    bridge: Array  # [nodes]
    affiliations: Array  # [3, pairs]: a target, a node that it keeps, and their distance


@kernel()
def _two_nearest(starts: Array, others: Array, is_target: Array, depth: int) -> Array:
    """[nodes, 2]: the distances to the two nearest targets, up to `depth`; beyond that, more than any sum."""
    size = len(is_target)
    distance, first = np.full((size, 2), 4 * depth + 4, np.int32), np.full(size, -1, np.int32)
    queue, end, at = np.empty((2 * size, 3), np.int32), 0, 0
    for node in range(size):
        if is_target[node]:
            queue[end, 0], queue[end, 1], queue[end, 2] = node, node, 0
            end += 1
    while at < end and queue[at, 2] < depth:
        node, source, steps = queue[at, 0], queue[at, 1], queue[at, 2] + 1
        at += 1
        for entry in range(starts[node], starts[node + 1]):
            other = others[entry]
            if is_target[other] or first[other] == source or distance[other, 1] <= depth:
                continue
            if first[other] < 0:
                first[other], distance[other, 0] = source, steps
            else:
                distance[other, 1] = steps
            queue[end, 0], queue[end, 1], queue[end, 2] = other, source, steps
            end += 1
    return distance


@kernel()
def _balls(starts: Array, others: Array, is_open: Array, targets: Array, depth: int, seen_by: Array) -> tuple:
    """The open nodes near the first few targets, and how many lie at each distance from each."""
    found, counts, used = np.empty(1024, np.int32), np.zeros(len(targets) * depth, np.int64), 0
    for number, target in enumerate(targets):
        if used > _PAIRS:
            return found[:used], counts[: number * depth]
        first = last = used
        for step in range(depth):
            for at in range(first, last + (step == 0)):
                node = found[at] if step else target
                found = grown(found, used + starts[node + 1] - starts[node])
                for entry in range(starts[node], starts[node + 1]):
                    if is_open[others[entry]] and seen_by[others[entry]] != target:
                        seen_by[others[entry]], found[used] = target, others[entry]
                        used += 1
            first, last, counts[number * depth + step] = last, used, used - last
    return found[:used], counts


def reach(adjacency: sparse.csr_array, is_open: Array, targets: Array, depth: int) -> Iterator[tuple[Array, ...]]:
    """In parts: (target, node, distance) for every open node within `depth` of a target, by way of open nodes."""
    seen_by = np.full(len(is_open), -1, np.int32)
    while len(targets) and depth:
        nodes, counts = _balls(adjacency.indptr, adjacency.indices, is_open, targets[:100_000], depth, seen_by)
        number, step = np.divmod(np.arange(len(counts)), depth)
        yield np.repeat(targets[number], counts), nodes, np.repeat(step + 1, counts)
        targets = targets[len(counts) // depth :]


def _pearson(features: Callable[[Array], Array], first: Array, second: Array) -> Array:
    """[pairs]. Zero variance counts as 0."""
    found = np.zeros(len(first))
    for start in range(0, len(first), 20_000):
        rows = slice(start, start + 20_000)
        nodes, at = np.unique(np.stack([first[rows], second[rows]]), return_inverse=True)
        vectors = features(nodes).astype(np.float64)
        vectors = unit(vectors - vectors.mean(axis=1, keepdims=True)) * (np.ptp(vectors, axis=1) > 0)[:, None]
        found[rows] = dots(vectors, at.reshape(2, -1)[0], vectors, at.reshape(2, -1)[1])
    return found.round(6)  # so that equal correlations tie


def fetch(
    adjacency: sparse.csr_array,
    is_target: Array,
    settings: SkeletonSettings,
    features: Callable[[Array], Array],
    id_rank: Array,
) -> Fetched:
    nearest = _two_nearest(adjacency.indptr, adjacency.indices, is_target, max(settings.d1 - 1, 0))
    bridge, kept = nearest.sum(axis=1) <= settings.d1, [np.zeros((3, 0), np.int64)]
    for part in reach(adjacency, ~is_target, np.flatnonzero(is_target), settings.d2 if settings.k else 0):
        pairs = np.stack(part)[:, ~bridge[part[1]]]
        if settings.k != "all":
            pairs = pairs[:, np.argsort(id_rank[pairs[1]], kind="stable")]
            crowded, likeness = np.bincount(pairs[0])[pairs[0]] > settings.k, np.zeros(pairs.shape[1])
            likeness[crowded] = _pearson(features, *pairs[:2, crowded])
            pairs = pairs[:, rank_in_group(pairs[0], -likeness) < settings.k]
        kept.append(pairs)
    return Fetched(bridge, np.hstack(kept))

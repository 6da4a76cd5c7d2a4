"""The sampler's inner loop: which relations get a node's places, and which neighbours fill them."""

import numpy as np

from higpt_kit import arrays
from higpt_kit.arrays import Array
from higpt_kit.compiled import kernel

_POOL = 2  # candidates drawn for each place, so that a hub's cost does not grow with its degree
_mixed = kernel()(arrays.mixed)
_fraction = kernel()(arrays.fraction)


@kernel(inline="always")
def _insert(keys: Array, items: Array, used: int, most: int, key: float, item: int) -> int:
    """Keep the `most` least keys in order, each after its equals. Gives how many there are."""
    at = used
    while at and keys[at - 1] > key:
        if at < most:
            keys[at], items[at] = keys[at - 1], items[at - 1]
        at -= 1
    if at < most:
        keys[at], items[at] = key, item
    return min(used + 1, most)


@kernel()
def draw(
    nodes: Array,
    cutoff: Array,
    seed: np.uint64,
    cap: int,
    least: int,
    by_node: tuple[Array, Array, Array],
    by_edge_type: tuple[Array, Array],
    by_group: tuple[Array, Array, Array],
    by_entry: tuple[Array, Array, Array],
    weight: Array,
) -> tuple[Array, Array]:
    """How many neighbours each node gets, and their adjacency entries. A group needs `least` entries to count."""
    hashes, degree, first_group = by_node
    quota, priority = by_edge_type
    group_edge_type, group_start, group_size = by_group
    others, edges, times = by_entry
    degrees = np.minimum(degree[nodes], cap)
    cap = degrees.max() if len(nodes) else 0
    counts = np.zeros(len(nodes), np.int64)
    found = np.empty(degrees.sum(), np.int64)
    used = 0
    claims, claimant = np.empty(cap), np.empty(cap, np.int64)
    finish, ranked = np.empty(cap), np.empty(cap, np.int64)
    sizes, won, place = np.zeros((3, len(quota)), np.int64)
    for number, node in enumerate(nodes):
        first = first_group[node]
        groups = first_group[node + 1] - first
        state = _mixed(_mixed(np.uint64(0), seed), hashes[node])
        count = 0

        # The cap's places go to relations in proportion to their priority (D'Hondt).
        for own in range(groups):
            edge_type = group_edge_type[first + own]
            start, size = group_start[first + own], group_size[first + own]
            sizes[own] = size = np.searchsorted(times[start : start + size], cutoff[number]) if len(times) else size
            for seat in range(min(size, quota[edge_type]) if size >= least else 0):
                if count == cap and (seat + 1) / priority[edge_type] >= claims[cap - 1]:
                    break
                count = _insert(claims, claimant, count, cap, (seat + 1) / priority[edge_type], own)
        for at in range(count):
            won[claimant[at]] += 1

        # Each relation has a pool of candidates, evenly spaced from a random start. An exponential race among them is
        # weighted sampling without replacement, in which hubs run slower.
        taken = 0
        for own in range(groups):
            if not won[own]:
                continue
            start, size = group_start[first + own], sizes[own]
            pool = min(size, _POOL * quota[group_edge_type[first + own]])
            shift = _fraction(_mixed(state, np.uint64(size)))
            place[own] = taken
            ran = 0
            if pool == 1:
                ranked[taken] = start
            for step in range(pool if pool > 1 else 0):
                entry = start + int((step + shift) * size / pool)
                speed = (weight[edges[entry]] + np.float32(1e-9)) / np.sqrt(degree[others[entry]])
                time = -np.log(_fraction(_mixed(state, hashes[others[entry]]))) / speed
                ran = _insert(finish, ranked[taken:], ran, won[own], time, entry)
            taken += won[own]
            won[own] = 0
        for at in range(count):
            found[used + at] = ranked[place[claimant[at]]]
            place[claimant[at]] += 1
        counts[number] = count
        used += count
    return counts, found[:used]

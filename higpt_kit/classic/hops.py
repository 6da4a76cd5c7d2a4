"""A graph as a plain symmetric matrix, and the nodes at each exact distance."""

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array
from higpt_kit.compiled import grown, in_parallel, kernel
from higpt_kit.errors import InputError

MAX_ENTRIES = 500_000_000  # in all the hops together
_WORK = 2_000_000_000  # edges read for a capped hop, over all nodes
_LEAST_WORK = 2_000  # and at least for each


def simple_adjacency(size: int, source: Array, target: Array) -> sparse.csr_array:
    """[size, size] of ones: both ways, without repeats or loops."""
    keys: Array = np.empty((2, len(source)), np.int64)
    for half, (row, column) in zip(keys, ((source, target), (target, source)), strict=True):
        np.left_shift(row, 32, out=half, dtype=np.int64)
        half |= column
        half[source == target] = -1
    keys = keys.ravel()
    keys.sort()
    keys = keys[np.append(keys[:1] >= 0, keys[1:] != keys[:-1])]
    starts = np.searchsorted(keys, np.arange(size + 1) << 32).astype(np.int32)
    return sparse.csr_array((np.ones(len(keys), np.float32), keys.astype(np.int32), starts), shape=(size, size))


def normalised(matrix: sparse.csr_array, symmetric: bool = False) -> sparse.csr_array:
    """D⁻¹ A, or D^-½ A D^-½."""
    scale = 1 / np.maximum(matrix.sum(axis=1), 1e-9) ** (0.5 if symmetric else 1)
    values = matrix.data * np.repeat(scale, np.diff(matrix.indptr)) * (scale[matrix.indices] if symmetric else 1)
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def pure_hops(
    adjacency: sparse.csr_array, depth: int, cap: int | None = None, nodes: Array | None = None
) -> list[sparse.csr_array]:
    """For each distance from 1 to `depth`, [len(nodes), size]: the nodes at exactly that distance, or `cap` of them.

    A capped search reads a bounded number of edges for each node and hop. Where that cuts a hop short, a node
    that it missed may be listed under a later one, so hops 1 and 2 are always pure.
    """
    size = adjacency.shape[0]
    asked = np.arange(size) if nodes is None else nodes
    work = adjacency.nnz if cap is None else max(_WORK // max(len(asked), 1), _LEAST_WORK, 4 * cap)

    def search(start: int, stop: int) -> tuple[Array, Array]:
        room = MAX_ENTRIES * (stop - start) // max(len(asked), 1)
        return rings(adjacency.indptr, adjacency.indices, asked[start:stop], depth, cap or size, work, room)

    counts, found = (np.concatenate(part) for part in zip(*in_parallel(search, len(asked)), strict=True))
    if len(counts) < len(asked) * depth:
        raise InputError(f"{depth} hops reach over {MAX_ENTRIES:,} pairs of nodes. Set a lower cap, or fewer hops.")
    starts = np.append(0, np.cumsum(counts))
    stacked = sparse.csr_array((np.ones(len(found), np.float32), found, starts), shape=(len(counts), size))
    return [stacked[hop::depth].sorted_indices() for hop in range(depth)]


@kernel()
def rings(starts: Array, others: Array, nodes: Array, depth: int, cap: int, work: int, room: int) -> tuple:
    """How many nodes each (node, hop) keeps, and those nodes. It stops short once it has found over `room`."""
    seen_by = np.full(len(starts) - 1, -1, np.int32)
    queue = np.empty(len(starts) - 1, np.int32)
    counts = np.zeros(len(nodes) * depth, np.int64)
    found = np.empty(1024, np.int32)
    used = 0
    for number, node in enumerate(nodes):
        if used > room:
            return counts[: number * depth], found[:used]
        seen_by[node] = number
        queue[0] = node
        first, last = 0, 1  # the last hop's place in the queue
        draw = node + 1
        for hop in range(depth):
            end = last
            read = 0
            for at in range(first, last):
                begin, stop = starts[queue[at]], starts[queue[at] + 1]
                for entry in range(begin, stop, 1 if hop == 0 else 1 + (stop - begin) // (work + 1)):
                    read += 1
                    if seen_by[others[entry]] != number:
                        seen_by[others[entry]] = number
                        queue[end] = others[entry]
                        end += 1
                if read > work:
                    break
            first, last = last, end
            kept = min(cap, last - first)
            found = grown(found, used + kept)
            for at in range(first, first + kept):
                if last - first > cap:  # a partial shuffle, by the MINSTD generator
                    draw = draw * 48271 % 2147483647
                    other = at + draw % (last - at)
                    queue[at], queue[other] = queue[other], queue[at]
                found[used] = queue[at]
                used += 1
            counts[number * depth + hop] = kept
    return counts, found[:used]

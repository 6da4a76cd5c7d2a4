"""Small vectorised building blocks."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray  # shapes and types are given where each array is declared
Row = dict[str, Any]  # of a report or a data set
Block = tuple[list[str], Array]  # column names, and [rows, columns]
_PAIRS = 2048  # of vectors that are multiplied at once


def starts_of(counts: Array) -> Array:
    return np.cumsum(counts) - counts


def expand(counts: Array) -> tuple[Array, Array]:
    """For counts [2, 0, 1]: the owners [0, 0, 2] and each item's position within its owner, [0, 1, 0]."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - starts_of(counts)[owner]


def stable_order(keys: Array) -> Array:
    """A stable argsort of whole numbers from 0. Sorting them with their positions packed in is quicker."""
    bits = len(keys).bit_length()
    order = np.arange(len(keys))
    for shift in range(0, int(keys.max(initial=0)).bit_length(), 64 - bits):
        packed = (keys[order] >> shift if shift else keys).astype(np.uint64)
        packed <<= np.uint64(bits)
        packed |= np.arange(len(keys), dtype=np.uint64)
        packed.sort()
        packed &= np.uint64((1 << bits) - 1)
        order = order[packed.view(np.int64)] if shift else packed.view(np.int64)
    return order


def rank_in_group(group: Array, key: Array) -> Array:
    """Each item's rank, from 0, among the items of its group in ascending order of `key`."""
    order = np.lexsort((key, group))
    ordered = group[order]
    rank = np.empty(len(order), dtype=np.int64)
    rank[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return rank


def find(ordered: Array, keys: Array) -> Array:
    """The position of each key in a sorted array, or -1."""
    if not len(ordered):
        return np.full(np.shape(keys), -1)
    at = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[at] == keys, at, -1)


def renumbered(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and each key's place among them; without sorting, where they are dense enough."""
    if keys.max(initial=0) >= 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def mixed(state: Array, key: Array) -> Array:
    """A step of SplitMix64, on unsigned integers."""
    state = state + key + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def fraction(state: Array) -> Array:
    return ((state >> np.uint64(12)) + 0.5) / 2.0**52


def uniform(*keys: Array | int) -> Array:
    """Numbers in (0, 1) that depend only on the keys at the same position.

    Unlike a generator's, an item's draw does not change when other items come or go.
    """
    state: Array = np.zeros(1, dtype=np.uint64)
    for key in keys:
        state = mixed(state, np.asarray(key).astype(np.uint64))
    return fraction(state)


def hash_texts(texts: Iterable[str], size: int = 8) -> Array:
    """Stable hashes: integers for 8 bytes, byte strings otherwise."""
    digests = b"".join(blake2b(text.encode(), digest_size=size).digest() for text in texts)
    return np.frombuffer(digests, dtype="<u8" if size == 8 else f"S{size}")


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """An independent random stream for each purpose."""
    return np.random.default_rng([seed, int(hash_texts([" ".join(map(str, purpose))])[0])])


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def dots(left: Array, rows: Array, right: Array, columns: Array) -> Array:
    """`left[rows] · right[columns]`, pair by pair; through one matrix product where the pairs nearly fill it."""
    if len(left) * len(right) <= 32 * len(rows):
        return (left @ right.T)[rows, columns]
    result = np.empty(len(rows), np.float32)
    for at in range(0, len(rows), _PAIRS):
        result[at : at + _PAIRS] = np.vecdot(left[rows[at : at + _PAIRS]], right[columns[at : at + _PAIRS]])
    return result


def groups_of(key: Array) -> Iterable[tuple[int, Array]]:
    """Each distinct key with the positions that hold it."""
    order = np.argsort(key, kind="stable")
    distinct, starts = np.unique(key[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def max_by(owner: Array, values: Array, size: int) -> Array:
    """The greatest of each owner's values, and 0 for an owner with none."""
    result = np.zeros(size, values.dtype)
    np.maximum.at(result, owner, values)
    return result


def fair_shares(available: Array, total: int, weight: Array | float = 1.0) -> Array:
    """Share out about `total` in proportion to `weight`, giving nobody more than is available."""
    low, high = 0.0, float(total) / np.min(weight, initial=1.0) + 1
    for _ in range(40):
        level = (low + high) / 2
        low, high = (level, high) if np.minimum(available, np.floor(level * weight)).sum() < total else (low, level)
    return np.minimum(available, np.floor(high * weight)).astype(np.int64)

"""Which fetched nodes merge, and what the edges between targets and groups weigh."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, find
from higpt_kit.classic.skeleton.fetch import Fetched, reach
from higpt_kit.config.classic import SkeletonSettings


@dataclass(frozen=True, eq=False)
class Condenser:
    adjacency: sparse.csr_array
    is_target: Array
    fetched: Fetched
    settings: SkeletonSettings

    @property
    def background(self) -> Array:
        """[nodes]: the fetched ones."""
        kept = self.fetched.bridge.copy()
        kept[self.fetched.affiliations[1]] = True
        return kept

    def _near(self) -> Iterator[tuple[Array, ...]]:
        return reach(self.adjacency, self.background, np.flatnonzero(self.is_target), self._radius)

    def stranded(self) -> Array:
        """[3, pairs]: the affiliations whose way to their target was not fetched."""
        pairs = self.fetched.affiliations
        size = len(self.is_target)
        far = pairs[:, pairs[2] > 1]
        reached = np.zeros(far.shape[1], bool)
        for target, node, _ in self._near() if far.size else ():
            reached |= np.isin(far[0] * size + far[1], target * size + node)
        return far[:, ~reached]

    @property
    def _radius(self) -> int:
        return max(self.settings.d1 - 1, self.settings.d2)

    def distances(self, stranded: Array) -> Iterator[tuple[Array, ...]]:
        """In parts: (target, node, distance) within the fetched subgraph, as far as fetching looked."""
        yield from self._near()
        yield tuple(stranded)

    def groups(self, kind: Array, id_rank: Array, stranded: Array) -> Array:
        """[nodes]: the node that stands for each, which is its group's lowest id; -1 if it is folded or dropped.

        A set of targets is known by a 128-bit sum of random numbers, so the sets themselves are never held.
        """
        size = len(kind)
        alpha = self.settings.strategy == "alpha"
        number = np.cumsum(self.is_target) - 1
        tokens = np.random.default_rng(0).integers(2**64, size=(2, number[-1] + 1, self._radius + 1), dtype=np.uint64)
        sums = np.zeros((2, size), np.uint64)
        for target, node, distance in self.distances(stranded):
            for total, own in zip(sums, tokens, strict=True):
                np.add.at(total, node, own[number[target], distance if alpha else 0])
        members = np.flatnonzero(self.fetched.bridge if self.settings.strategy == "gamma" else self.background)
        keys = np.vstack([kind[members].astype(np.uint64), sums[:, members]])
        order = np.lexsort((id_rank[members], *keys))
        members = members[order]
        keys = keys[:, order]
        first = np.append(np.ones(min(len(members), 1), bool), (keys[:, 1:] != keys[:, :-1]).any(axis=0))
        leader = np.where(self.is_target, np.arange(size), -1)
        leader[members] = members[first][np.cumsum(first) - 1]
        return leader

    def closeness(self, leader: Array, target: Array, group: Array, stranded: Array) -> Array:
        """For each (target, group's leader): Σ 1 / distance over the group's members."""
        size = len(leader)
        members = np.bincount(leader[leader >= 0], minlength=len(leader))
        keys, at = np.unique(target * size + group, return_inverse=True)
        total = np.zeros(len(keys) + 1)
        merged = (leader >= 0) & (members[leader] > 1)
        for source, node, distance in self.distances(stranded):
            own = merged[node]
            np.add.at(total, find(keys, source[own] * size + leader[node[own]]), 1 / distance[own])
        return np.where(members[group] > 1, total[at], np.nan)

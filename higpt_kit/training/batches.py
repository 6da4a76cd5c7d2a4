"""Batches in which every relation appears."""

import numpy as np

from higpt_kit.arrays import Array


class RelationBatches:
    def __init__(self, relation: Array) -> None:
        _, own, self.counts = np.unique(relation, return_inverse=True, return_counts=True)
        self.order = np.argsort(own, kind="stable")
        self.starts = np.cumsum(self.counts) - self.counts
        weights = self.counts[own] ** -0.5
        self.weights = (weights / weights.mean()).astype(np.float32)  # each row's: 1/√frequency

    def draw(self, size: int, turn: int, rng: np.random.Generator) -> Array:
        """A row of each relation, or of the next `size` of them where they outnumber the batch; then rows at random."""
        due = (turn * size + np.arange(min(size, len(self.counts)))) % len(self.counts)
        each = self.order[self.starts[due] + rng.integers(self.counts[due])]
        return np.concatenate([each, rng.integers(len(self.order), size=size - len(each))])

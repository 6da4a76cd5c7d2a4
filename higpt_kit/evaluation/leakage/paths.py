"""Test relations that are two steps along other relations, as "grandfather" is of "parent" and "father"."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from higpt_kit.arrays import Array, expand, generator, stable_order
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding
from higpt_kit.graph.store import VALID, Edges, Graph

MIN_RECALL = 0.8
MIN_PRECISION = 0.5
_MIN_EDGES = 4
_SAMPLE_EDGES = 200
_MAX_LOOKUPS = 200_000  # for a relation's sample, so that hubs cost no more than other nodes
_CANDIDATES = 10
_WALKS = 5  # from each sampled source


class _Arcs:
    """Every edge in both directions, by start and end. A step is twice the relation, plus one if reversed."""

    def __init__(self, graph: Graph, edges: Edges) -> None:
        self.size = len(graph.nodes)
        forward = 2 * edges.relation
        steps = np.concatenate([forward, forward + ~graph.symmetric[edges.relation]]).astype(np.int16)
        keys = np.concatenate([edges.source * self.size + edges.target, edges.target * self.size + edges.source])
        order = stable_order(keys)
        self.keys = keys[order]
        self.steps = steps[order]
        self.starts = np.searchsorted(self.keys, np.arange(self.size + 1) * self.size)
        self.keys_of = cache(lambda step: self.keys[self.steps == step])

    def between(self, start: Array, end: Array) -> tuple[Array, Array]:
        """(position, step) for each arc from a start to its end."""
        first = np.searchsorted(self.keys, start * self.size + end)
        position, offset = expand(np.searchsorted(self.keys, start * self.size + end, side="right") - first)
        return position, self.steps[first[position] + offset].astype(np.int64)

    def paths(self, source: Array, target: Array) -> tuple[Array, int]:
        """[paths, 3]: each distinct pair, first step and second step; and how many of the pairs were searched."""
        degree = self.starts[source + 1] - self.starts[source], self.starts[target + 1] - self.starts[target]
        smaller = np.where(degree[0] <= degree[1], source, target)
        cost = np.minimum(*degree)
        searched = min(max(int(np.searchsorted(np.cumsum(cost), _MAX_LOOKUPS)), _MIN_EDGES), len(source))
        pair, offset = expand(cost[:searched])
        middle = self.keys[self.starts[smaller[pair]] + offset] % self.size
        pair, middle = np.divmod(np.unique(pair * self.size + middle), self.size)
        at, first = self.between(source[pair], middle)
        onward, second = self.between(middle[at], target[pair[at]])
        return np.unique(np.stack([pair[at[onward]], first[onward], second], axis=1), axis=0), searched

    def walk(self, nodes: Array, step: int, rng: np.random.Generator) -> Array:
        """A random neighbour of each node along a step; -1 where there is none, or the node is -1."""
        keys = self.keys_of(step)
        first = np.searchsorted(keys, nodes * self.size)
        count = np.searchsorted(keys, (nodes + 1) * self.size) - first
        chosen = np.where(count > 0, first + (rng.random(len(nodes)) * count).astype(np.int64), 0)
        return np.where(count > 0, keys[chosen] % self.size, -1)


def two_step_paths(consumed: Consumed) -> Iterator[Finding]:
    graph = consumed.graph
    edges = graph.edges
    if not consumed.test_relations:
        return
    proper = edges.source != edges.target
    arcs = _Arcs(graph, edges[proper & (consumed.split.side != VALID)[edges.relation]])
    rows_of = np.split(graph.by_relation, np.cumsum(graph.edge_counts))
    for relation in consumed.test_relations:
        rng = generator(0, "paths")
        rows = rows_of[relation]
        sample = edges[rng.permutation(rows[proper[rows]])[:_SAMPLE_EDGES]]
        if len(sample) < _MIN_EDGES:
            continue
        found, searched = arcs.paths(sample.source, sample.target)
        steps, counts = np.unique(found[(found[:, 1:] // 2 != relation).all(axis=1), 1:], axis=0, return_counts=True)
        scored = []
        for index in np.argsort(-counts, kind="stable")[:_CANDIDATES]:
            if (recall := counts[index] / searched) < MIN_RECALL:
                break
            start = np.repeat(sample.source, _WALKS)
            end = arcs.walk(arcs.walk(start, steps[index, 0], rng), steps[index, 1], rng)
            arrived = (end >= 0) & (end != start)
            true = graph.holds(start[arrived], np.full(arrived.sum(), relation), end[arrived])
            path = "/".join("^" * (step % 2) + graph.relations[step // 2].name for step in steps[index])
            scored.append((true.sum() / max(len(true), 1), recall, path))
        precision, recall, path = max(scored, default=(0, 0, ""))
        if precision >= MIN_PRECISION:
            message = (
                f"The path {path} links {recall:.0%} of its pairs, and it holds for {precision:.0%} of such walks."
            )
            yield Finding("path", graph.relations[relation].name, "reported", message, len(rows), (path,))

"""A sample of each relation's visible edges, and what its ends are typically like."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, rank_in_group, uniform
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.graph.adjacency import Adjacency

PER_RELATION = 256


def traits(nodes: NodeVectors, source: Array, target: Array) -> Array:
    """[4, pairs]: what two nodes have in common, whatever the relation: their cosine, then their spelling."""
    pairs, pair = np.unique(source * len(nodes.nodes) + target, return_inverse=True)
    source, target = np.divmod(pairs, len(nodes.nodes))
    (left, row), (right, column) = (np.unique(end, return_inverse=True) for end in (source, target))
    cosine = dots(nodes.centred[left], row, nodes.centred[right], column)
    return np.vstack([cosine, nodes.spelling(source, target)])[:, pair]


class Examples:
    """`ends` is [2, examples], ordered by relation. A symmetric edge is there both ways."""

    def __init__(self, adjacency: Adjacency, nodes: NodeVectors) -> None:
        graph, edges = adjacency.graph, adjacency.graph.edges
        self.adjacency, self.nodes = adjacency, nodes
        draw = uniform(graph.nodes.hashes[edges.source] ^ graph.nodes.hashes[edges.target])
        likely = np.flatnonzero(draw * graph.edge_counts[edges.relation] < 2 * PER_RELATION)
        taken = edges[likely[rank_in_group(edges.relation[likely], draw[likely]) < PER_RELATION]]
        turned = taken[graph.symmetric[taken.relation]]
        relation = np.concatenate([taken.relation, turned.relation])
        order = np.argsort(relation, kind="stable")
        self.relation = relation[order]
        self.ends = np.concatenate([[taken.source, taken.target], [turned.target, turned.source]], axis=1)[:, order]
        self.count = np.bincount(relation, minlength=len(graph.relations))
        self.bounds = np.concatenate([[0], np.cumsum(self.count)])
        every = np.arange(len(graph.relations))
        self.edge_types = np.stack([2 * every, adjacency.backward(every)])  # [2, relations]

    def mean(self, values: Array | sparse.csr_array) -> Any:
        """From [examples, ...] to [relations, ...]; zero for a relation with no edges."""
        return self._averager @ values

    @cached_property
    def _averager(self) -> sparse.csr_array:
        weight = (1 / self.count[self.relation]).astype(np.float32)
        return sparse.csr_array((weight, np.arange(len(weight)), self.bounds), shape=(len(self.count), len(weight)))

    @cached_property
    def prototypes(self) -> Array:
        """[2, relations, width]: the mean source and the mean target."""
        return np.stack([self.mean(self.nodes.centred[end]) for end in self.ends])

    @cached_property
    def traits(self) -> Array:
        """[4, relations]."""
        return self.mean(traits(self.nodes, *self.ends).T).T

    def type_odds(self, ends: Array, relation: Array) -> Array:
        """[triples]: the log of how much likelier the ends' types are under the relation than for any two nodes.

        With no examples, the relation is taken to link the types that it allows in proportion to their sizes.
        """
        graph = self.adjacency.graph
        kinds, share = len(graph.nodes.types), graph.nodes.by_type[1] / len(graph.nodes)

        def keys(nodes: Array, of: Array) -> Array:
            return (of * kinds + graph.nodes.type[nodes[0]]) * kinds + graph.nodes.type[nodes[1]]

        seen, wanted = np.sort(keys(self.ends, self.relation)), keys(ends, relation)
        count = np.searchsorted(seen, wanted, side="right") - np.searchsorted(seen, wanted)
        by_table = graph.fits(ends[0], relation, ends[1]) / (graph.end_types @ share).prod(axis=0).clip(1e-9)[relation]
        by_edges = count / share[graph.nodes.type[ends]].prod(axis=0)
        return np.log((by_edges + 2 * by_table) / (self.count[relation] + 2) + 0.01).clip(max=6)

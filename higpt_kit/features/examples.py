"""A sample of each relation's visible edges, and what its ends are typically like."""

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, rank_in_group, uniform
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.graph.adjacency import Adjacency

PER_RELATION = 256
_TABLE_EXAMPLES = 2  # what the relation table's types count as
_LEAST_ODDS = 0.01
_MAX_LOG_ODDS = 6


def traits(nodes: NodeVectors, source: Array, target: Array) -> dict[str, Array]:
    """What two nodes have in common, whatever the relation."""
    pairs, pair = np.unique(source * len(nodes.nodes) + target, return_inverse=True)
    source, target = np.divmod(pairs, len(nodes.nodes))
    left, row = np.unique(source, return_inverse=True)
    right, column = np.unique(target, return_inverse=True)
    found = {"cosine": dots(nodes.centred[left], row, nodes.centred[right], column), **nodes.spelling(source, target)}
    return {name: values[pair] for name, values in found.items()}


class Examples:
    """`ends` is [2, examples], ordered by relation. A symmetric edge is there both ways."""

    def __init__(self, adjacency: Adjacency, nodes: NodeVectors) -> None:
        self.adjacency = adjacency
        self.nodes = nodes
        graph = adjacency.graph
        edges = graph.edges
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
        weight = (1 / self.count[self.relation]).astype(np.float32)
        # [relations, examples]: a product with it is each relation's mean, or zero for one with no edges.
        self.mean = sparse.csr_array((weight, np.arange(len(weight)), self.bounds), shape=(len(every), len(weight)))
        self.prototypes = np.stack([self.mean @ nodes.centred[end] for end in self.ends])  # [2, relations, width]
        self.traits = {name: self.mean @ values for name, values in traits(nodes, *self.ends).items()}

    def type_odds(self, ends: Array, relation: Array) -> Array:
        """[triples]: the log of how much likelier the ends' types are under the relation than for any two nodes.

        With no examples, the relation is taken to link the types that it allows in proportion to their sizes.
        """
        graph = self.adjacency.graph
        shape = len(self.count), len(graph.nodes.types), len(graph.nodes.types)
        share = graph.nodes.by_type[1] / len(graph.nodes)
        seen = np.sort(np.ravel_multi_index((self.relation, *graph.nodes.type[self.ends]), shape))
        wanted = np.ravel_multi_index((relation, *graph.nodes.type[ends]), shape)
        count = np.searchsorted(seen, wanted, side="right") - np.searchsorted(seen, wanted)
        by_table = graph.fits(ends[0], relation, ends[1]) / (graph.end_types @ share).prod(axis=0).clip(1e-9)[relation]
        by_edges = count / share[graph.nodes.type[ends]].prod(axis=0)
        odds = (by_edges + _TABLE_EXAMPLES * by_table) / (self.count[relation] + _TABLE_EXAMPLES)
        return np.log(odds + _LEAST_ODDS).clip(max=_MAX_LOG_ODDS)

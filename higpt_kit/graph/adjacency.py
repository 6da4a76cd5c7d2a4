"""A graph's edges indexed by node. Each edge appears twice, once from each end."""

from copy import copy
from functools import cached_property

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, expand, find, stable_order, starts_of
from higpt_kit.graph.store import Graph


class Adjacency:
    """Entries (node, edge type, other), sorted by node, then edge type, then time.

    An edge type is a relation with a direction: relation r is 2r from its source and 2r + 1 from its target, or 2r
    from both if it is symmetric. A group is one node's entries of one edge type.

    Nodes from index `residents` on are guests: they see their neighbours, and their neighbours do not see them.
    """

    def __init__(self, graph: Graph, residents: int | None = None) -> None:
        edges = graph.edges
        self.graph = graph
        self.size = len(graph.nodes)
        self.edge_types = 2 * len(graph.relations)
        key = np.concatenate([edges.source, edges.target]) * self.edge_types
        key += np.concatenate([2 * edges.relation, self.backward(edges.relation)])
        if graph.timed:
            order = np.lexsort((np.tile(np.nan_to_num(edges.time, nan=-np.inf), 2), key))
        else:
            order = stable_order(key)
        other = np.concatenate([edges.target, edges.source])
        if residents is not None:
            order = order[other[order] < residents]
        key = key[order]
        self.node, self.edge_type = np.divmod(key, max(self.edge_types, 1))
        self.other = other[order]
        self._order = order
        self.edge = order % max(len(edges), 1)
        self.degree = np.bincount(self.node, minlength=self.size)
        self.start = starts_of(self.degree)
        self.group_start = np.flatnonzero(np.diff(key, prepend=-1))
        self.group_size = np.diff(self.group_start, append=len(key))
        self.group_key = key[self.group_start]
        self.group_node, self.group_edge_type = np.divmod(self.group_key, max(self.edge_types, 1))

    def relabelled(self, graph: Graph) -> Adjacency:
        """For a graph with the same edges."""
        same = copy(self)
        same.graph = graph
        return same

    def backward(self, relation: Array) -> Array:
        """A relation's edge type as seen from its target."""
        return 2 * relation + ~self.graph.symmetric[relation]

    def opposite(self, edge_type: Array) -> Array:
        return np.where(self.graph.symmetric[edge_type // 2], edge_type, edge_type ^ 1)

    def group(self, node: Array, edge_type: Array) -> Array:
        """The group of each (node, edge type), or -1."""
        return find(self.group_key, node * self.edge_types + edge_type)

    def count(self, group: Array) -> Array:
        return self._padded_size[group]

    @cached_property
    def _padded_size(self) -> Array:
        return np.append(self.group_size, 0)

    @cached_property
    def entry_group(self) -> Array:
        return np.repeat(np.arange(len(self.group_size)), self.group_size)

    @cached_property
    def edge_type_size(self) -> Array:
        return np.bincount(self.edge_type, minlength=self.edge_types)

    @cached_property
    def far_group(self) -> Array:
        """[entries]: the group that holds the same edge as seen from its other end."""
        by_edge = np.empty_like(self.entry_group)
        by_edge[self._order] = self.entry_group
        return np.roll(by_edge, len(self.graph.edges))[self._order]

    @cached_property
    def profile(self) -> sparse.csr_array:
        """[nodes, edge types]: how many entries each node has of each."""
        values = self.group_size.astype(np.float32)
        return sparse.csr_array((values, (self.group_node, self.group_edge_type)), shape=(self.size, self.edge_types))

    def matrix(self, weight: Array | None = None) -> sparse.csr_array:
        """[nodes, nodes]: how many edges link each two; or, for products only, their entries' weights, unsummed."""
        values = np.ones(len(self.node), np.float32) if weight is None else weight.astype(np.float32)
        parts = values, self.other.astype(np.int32), np.append(self.start, len(values)).astype(np.int32)
        matrix = sparse.csr_array(parts, shape=(self.size, self.size))
        if weight is None:
            matrix.sum_duplicates()
        return matrix

    def of_nodes(self, nodes: Array, most: int) -> tuple[Array, Array]:
        """(position in `nodes`, entry), for at most `most` evenly spaced entries of each node."""
        return _spread(self.start[nodes], self.degree[nodes], most)

    def of_groups(self, groups: Array, most: int) -> tuple[Array, Array]:
        return _spread(self.group_start[groups], self.group_size[groups], most)


def _spread(start: Array, size: Array, most: int) -> tuple[Array, Array]:
    taken = np.minimum(size, most)
    owner, step = expand(taken)
    return owner, start[owner] + step * size[owner] // taken[owner]

"""What is built once for a graph, so that a plan's time depends only on what it touches."""

from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, stable_order
from higpt_kit.errors import InputError
from higpt_kit.graph.schema import Schema
from higpt_kit.graph.store import Graph
from higpt_kit.plans.columns import Column, read_columns
from higpt_kit.plans.matching import Matcher
from higpt_kit.plans.syntax import Named


class PlanIndex:
    """Entries (key, other), sorted and distinct, where key = node * edge_types + edge type.

    An edge type is 2r from a relation's source and 2r + 1 from its target; a symmetric relation has only 2r. An edge
    also counts for its relation's declared inverse. Of an edge's repeats the earliest is kept, so unlike in
    `Adjacency`, counting entries counts neighbours. Columns and names are indexed when first used.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.schema = Schema(graph)
        self.edge_types = 2 * len(graph.relations)
        edges = graph.edges
        rows = np.arange(len(edges))
        parts = [(edges.source, edges.relation, edges.target, rows)]
        for relation, inverse in self.schema.inverses:
            own = rows[edges.relation == inverse]
            parts.append((edges.target[own], np.full(len(own), relation), edges.source[own], own))
        source, relations, target, edge = (np.concatenate(each).astype(np.int64) for each in zip(*parts, strict=True))
        key = np.concatenate([source, target]) * self.edge_types
        key += np.concatenate([2 * relations, 2 * relations + ~graph.symmetric[relations]])
        other = np.concatenate([target, source])
        edge = np.tile(edge, 2)
        order = np.argsort(np.nan_to_num(edges.time, nan=-np.inf)[edge], kind="stable")
        order = order[stable_order(other[order])]
        order = order[stable_order(key[order])]
        order = order[(np.diff(key[order], prepend=-1) != 0) | (np.diff(other[order], prepend=-1) != 0)]
        self.key = key[order]
        self.other = other[order]
        self.edge = edge[order]

    def edge_type(self, relation: int, backward: bool) -> int:
        return 2 * relation + int(backward and not self.graph.symmetric[relation])

    def entries(self, keys: Array, width: int = 1) -> tuple[Array, Array]:
        """Where the entries with keys in [key, key + width) start, and how many there are."""
        first = np.searchsorted(self.key, keys)
        return first, np.searchsorted(self.key, keys + width) - first

    def of_types(self, types: Array) -> Array:
        """The nodes of a mask of types, in order."""
        order, counts = self.graph.nodes.by_type
        ends = np.cumsum(counts)
        parts = [order[ends[kind] - counts[kind] : ends[kind]] for kind in np.flatnonzero(types)]
        return parts[0] if len(parts) == 1 else np.sort(np.concatenate([order[:0], *parts]))

    @cached_property
    def columns(self) -> dict[str, Column]:
        return read_columns(self.graph)

    @cached_property
    def names(self) -> Matcher:
        """Finds nodes by their names and aliases."""
        nodes = self.graph.nodes
        names = [(nodes.name(node), node) for node in range(len(nodes))]
        return Matcher(names + [(alias, node) for node, aliases in enumerate(nodes.aliases) for alias in aliases])

    def resolve(self, named: Named) -> Array:
        """The nodes with exactly that name, or failing that, those that have it in another case or as an alias."""
        nodes = self.graph.nodes
        wanted = self.schema.only(named.type)
        if named.by_id:
            if (node := nodes.find(named.type, named.name)) < 0:
                raise InputError(f"no {named.type} has the id {named.name!r}.")
            return np.array([node])
        found = [node for node in self.names.lookup(named.name) if wanted[nodes.type[node]]]
        if not found:
            near = [node for match in self.names.find(named.name) for node in match.items if wanted[nodes.type[node]]]
            hint = f" Did you mean {nodes.name(near[0])!r}?" if near else ""
            raise InputError(f"no {named.type} is called {named.name!r}.{hint}")
        return np.unique([node for node in found if nodes.name(node) == named.name] or found)

"""Evidence about each end of a triple, from the relation's visible edges. A relation with none gives zeros."""

from functools import cached_property

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, groups_of, max_by, unit
from higpt_kit.features.examples import Examples

_PEERS = 128
_FACTS = 48
_SHARPNESS = 10
_SMOOTHING = 3


class Observed:
    def __init__(self, examples: Examples) -> None:
        self.examples, self.adjacency, self.nodes = examples, examples.adjacency, examples.nodes
        adjacency = self.adjacency
        self.white_ends = self.nodes.white[examples.ends]
        self.white_prototypes = np.stack([examples.mean(end) for end in self.white_ends])
        self.directions = unit(examples.prototypes)
        holders = np.bincount(adjacency.group_edge_type, minlength=adjacency.edge_types)
        self.repeats = np.where(holders > 0, 1 - holders / np.maximum(adjacency.edge_type_size, 1), 0)
        self.log_degree = np.log1p(adjacency.degree, dtype=np.float32)
        self.usual_degree = np.stack([examples.mean(self.log_degree[end]) for end in examples.ends])

        # Which other edge types the relation's ends hold, and how much likelier that is than for any node.
        self.edge_type_shares = np.stack(
            [examples.mean(adjacency.profile[end].sign()).toarray() for end in examples.ends]
        )
        base, seen = (holders + 1) / (adjacency.size + 1), examples.count[:, None]
        self.edge_type_odds = np.log(
            (seen * self.edge_type_shares + _SMOOTHING * base) / (seen + _SMOOTHING) / base
        ).astype(np.float32)
        for table in (self.edge_type_shares, self.edge_type_odds):
            table[:, np.arange(len(seen)), examples.edge_types] = 0
        self.edge_type_shares = unit(self.edge_type_shares)

    def end(self, side: int, node: Array, relation: Array, partner: Array) -> Array:
        """[triples, 19]: how well `node` suits this end of the relation, and suits `partner`."""
        adjacency, edge_types = self.adjacency, self.examples.edge_types
        edge_type, other_edge_type = edge_types[side, relation], edge_types[1 - side, relation]
        group = adjacency.group(node, edge_type)
        count, has_edges = adjacency.count(group), adjacency.edge_type_size[edge_type] > 0
        (nodes, at), (used, local) = (np.unique(part, return_inverse=True) for part in (node, relation))
        prototypes = self.white_prototypes[side, used]
        toward, focus = dots(self.nodes.white[nodes], at, prototypes, local), np.linalg.norm(prototypes, axis=1)[local]
        held = adjacency.profile[nodes].sign().toarray()
        breadth = np.sqrt(np.maximum(held.sum(axis=1), 1))[at]
        # An end repeats an earlier one as often as it has so far (Good-Turing); otherwise it is any node of its type.
        edges, of_type = (
            adjacency.edge_type_size[edge_type],
            adjacency.graph.nodes.by_type[1][adjacency.graph.nodes.type[node]],
        )
        repeat = (self.repeats[edge_type] * edges + 0.2 * has_edges) / (edges + 1)
        figures = [
            np.log(repeat * count / np.maximum(edges, 1) * of_type + 1 - repeat) / 5,
            np.log1p(count) / 2,
            count > 0,
            has_edges * np.log((count + 0.1) / (adjacency.edge_type_size[edge_type] + 1)) / 5,
            np.log1p(adjacency.count(adjacency.group(node, other_edge_type))) * (edge_type != other_edge_type) / 2,
            self.log_degree[node] / 3,
            has_edges * np.abs(self.log_degree[node] - self.usual_degree[side, relation]) / 2,
            self.repeats[edge_type],
            5 * toward,
            3 * toward / np.maximum(focus, 1e-6),
            focus,
            3 * dots(self.nodes.centred[nodes], at, self.directions[side, used], local),
            2 * dots(held, at, self.edge_type_shares[side, used], local) / breadth,
            dots(held, at, self.edge_type_odds[side, used], local) / breadth / 3,
        ]
        return np.stack([*figures, *self._peers(group, partner)], axis=1, dtype=np.float32)

    def _peers(self, group: Array, partner: Array) -> Array:
        """[5, triples]: how like the partner is to the node's present partners, in text and in facts."""
        figures = np.zeros((5, len(group)), np.float32)
        if not (rows := np.flatnonzero(group >= 0)).size:
            return figures
        adjacency, (groups, which) = self.adjacency, np.unique(group[rows], return_inverse=True)
        owner, entry = adjacency.of_groups(groups, _PEERS)
        share = (1 / np.bincount(owner)[owner]).astype(np.float32)
        peers = sparse.csr_array((share, (owner, adjacency.other[entry])), shape=(len(groups), adjacency.size))
        typical = peers @ self.nodes.white
        partners, at = np.unique(partner[rows], return_inverse=True)
        toward = dots(typical, which, self.nodes.white[partners], at)
        figures[:2, rows] = 3 * toward, 3 * toward / np.maximum(np.linalg.norm(typical, axis=1), 1e-6)[which]

        # Rules with a constant: of the nodes that share a fact with the partner, how many have this node here?
        facts = self._facts[partner[rows]]
        if facts.nnz:
            shared = peers @ self._facts
            shared.sort_indices()
            triple = np.repeat(np.arange(len(rows)), np.diff(facts.indptr))
            recall = shared[which[triple], facts.indices]
            size = adjacency.group_size
            confidence = np.minimum(recall * size[groups][which[triple]] / (size[facts.indices] + _SMOOTHING), 1)
            total, known = np.bincount(triple, confidence, len(rows)), np.maximum(np.diff(facts.indptr), 1)
            best = max_by(triple, confidence, len(rows))
            figures[2:, rows] = np.log1p(4 * total), 3 * np.sqrt(best), 3 * np.sqrt(total / known)
        return figures

    def support(self, side: int, node: int, relation: int, partner: int) -> tuple[Array, Array]:
        """The partner's entries, each with the share of the nodes with that fact that have `node` at this end."""
        adjacency = self.adjacency
        _, entries = adjacency.of_nodes(np.array([partner]), _FACTS)
        group = adjacency.group(np.array([node]), self.examples.edge_types[side, relation])
        peers = adjacency.other[adjacency.of_groups(group[group >= 0], _PEERS)[1]]
        fact = adjacency.far_group[entries]
        shared = self._facts[peers].sum(axis=0)[fact] * adjacency.count(group) / max(len(peers), 1)
        return entries, np.minimum(shared / (adjacency.group_size[fact] + _SMOOTHING), 1)

    @cached_property
    def _facts(self) -> sparse.csr_array:
        """[nodes, groups]: a fact is an edge type with the node at its far end, and counts if another node shares it."""
        adjacency = self.adjacency
        node, entry = adjacency.of_nodes(np.arange(adjacency.size), _FACTS)
        fact = adjacency.far_group[entry]
        shared = adjacency.group_size[fact] > 1
        values = np.ones(shared.sum(), np.float32)
        return sparse.csr_array(
            (values, (node[shared], fact[shared])), shape=(adjacency.size, len(adjacency.group_size))
        )

    def nearest(self, ends: Array, relation: Array) -> Array:
        """[3, triples, 2]: a sharp and a broad measure of how near the examples are: for source, target and both."""
        figures = np.zeros((3, len(relation), 2), np.float32)
        for index, rows in groups_of(relation):
            known = self.white_ends[:, slice(*self.examples.bounds[index : index + 2])]
            if not known.shape[1]:
                continue
            kernels, positions = [], []
            for side in (0, 1):
                nodes, at = np.unique(ends[side, rows], return_inverse=True)
                kernel = np.exp(_SHARPNESS * self.nodes.white[nodes] @ known[side].T)
                figures[side, rows] = np.stack([kernel.max(axis=1), kernel.mean(axis=1)], axis=1)[at]
                kernels.append(kernel)
                positions.append(at)
            for column, (first, second) in enumerate((kernels, [np.sqrt(kernel) for kernel in kernels])):
                figures[2, rows, column] = dots(first, positions[0], second, positions[1]) / known.shape[1]
            figures[:, rows] = np.log(figures[:, rows]) / 4
        return figures

"""Features of each end of a triple, from the relation's visible edges. A relation with none gives zeros."""

from functools import cached_property

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, groups_of, max_by, unit
from higpt_kit.features.examples import Examples
from higpt_kit.features.paths import summed

_PEERS = 128
_FACTS = 48
_SHARPNESS = 10
_SMOOTHING = 3
_PRIOR_REPEATS = 0.2  # how often an end is taken to repeat before the edges say
_PRIOR_COUNT = 0.1
_OF_PEERS = ("toward_peers", "peers_cosine", "fact_rules_sum", "fact_rules_best", "fact_rules_mean")
_OF_EXAMPLES = ("source_nearest_example", "source_example_density", "target_nearest_example", "target_example_density")


class Observed:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.adjacency = adjacency = examples.adjacency
        self.nodes = examples.nodes
        self.white_ends = self.nodes.white[examples.ends]
        self.white_prototypes = np.stack([examples.mean @ end for end in self.white_ends])
        self.holders = np.bincount(adjacency.group_edge_type, minlength=adjacency.edge_types)
        self.log_degree = np.log1p(adjacency.degree, dtype=np.float32)
        self.usual_degree = np.stack([examples.mean @ self.log_degree[end] for end in examples.ends])

        # Which other edge types the relation's ends hold, and how much likelier that is than for any node.
        shares = np.stack([(examples.mean @ adjacency.profile[end].sign()).toarray() for end in examples.ends])
        base = (self.holders + 1) / (adjacency.size + 1)
        seen = examples.count[:, None]
        self.edge_type_odds = np.log((seen * shares / base + _SMOOTHING) / (seen + _SMOOTHING)).astype(np.float32)
        for table in (shares, self.edge_type_odds):
            table[:, np.arange(len(seen)), examples.edge_types] = 0
        self.edge_type_shares = unit(shares)

    def end(self, side: int, node: Array, relation: Array, partner: Array) -> dict[str, Array]:
        """How well `node` suits this end of the relation, and suits `partner`."""
        adjacency = self.adjacency
        edge_type, opposite = self.examples.edge_types[[side, 1 - side]][:, relation]
        group = adjacency.group(node, edge_type)
        count = adjacency.count(group)
        edges = adjacency.edge_type_size[edge_type]
        nodes, at = np.unique(node, return_inverse=True)
        used, local = np.unique(relation, return_inverse=True)
        toward = dots(self.nodes.white[nodes], at, self.white_prototypes[side, used], local)
        focus = np.linalg.norm(self.white_prototypes[side, used], axis=1)[local]
        held = adjacency.profile[nodes].sign().toarray()
        breadth = np.sqrt(np.maximum(held.sum(axis=1), 1))[at]
        # An end repeats an earlier one as often as it has so far (Good-Turing); otherwise it is any node of its type.
        repeats = edges - self.holders[edge_type]
        repeat = (repeats + _PRIOR_REPEATS * (edges > 0)) / (edges + 1)
        of_type = adjacency.graph.nodes.by_type[1][adjacency.graph.nodes.type[node]]
        return dict(zip(_OF_PEERS, self._peers(group, partner), strict=True)) | {
            "expected": np.log(repeat * count / np.maximum(edges, 1) * of_type + 1 - repeat),
            "count": np.log1p(count),
            "has_one": count > 0,
            "share": (edges > 0) * np.log((count + _PRIOR_COUNT) / (edges + 1)),
            "count_as_other_end": np.log1p(adjacency.count(adjacency.group(node, opposite))) * (edge_type != opposite),
            "degree": self.log_degree[node],
            "odd_degree": (edges > 0) * np.abs(self.log_degree[node] - self.usual_degree[side, relation]),
            "ends_repeat": repeats / np.maximum(edges, 1),
            "toward_prototype": toward,
            "white_prototype_cosine": toward / np.maximum(focus, 1e-6),
            "prototype_focus": focus,
            "prototype_cosine": dots(self.nodes.centred[nodes], at, unit(self.examples.prototypes[side, used]), local),
            "edge_types_cosine": dots(held, at, self.edge_type_shares[side, used], local) / breadth,
            "edge_types_odds": dots(held, at, self.edge_type_odds[side, used], local) / breadth,
        }

    def _peers(self, group: Array, partner: Array) -> Array:
        """[_OF_PEERS, triples]: how like the partner is to the node's present partners, in text and in facts."""
        features = np.zeros((len(_OF_PEERS), len(group)), np.float32)
        if not (rows := np.flatnonzero(group >= 0)).size:
            return features
        adjacency = self.adjacency
        groups, which = np.unique(group[rows], return_inverse=True)
        owner, entry = adjacency.of_groups(groups, _PEERS)
        share = (1 / np.bincount(owner)[owner]).astype(np.float32)
        peers = sparse.csr_array((share, (owner, adjacency.other[entry])), shape=(len(groups), adjacency.size))
        typical = peers @ self.nodes.white
        partners, at = np.unique(partner[rows], return_inverse=True)
        toward = dots(typical, which, self.nodes.white[partners], at)
        features[:2, rows] = toward, toward / np.maximum(np.linalg.norm(typical, axis=1), 1e-6)[which]

        # Rules with a constant: of the nodes that share a fact with the partner, how many have this node here?
        facts = self._facts[partner[rows]]
        if facts.nnz:
            triple = np.repeat(np.arange(len(rows)), np.diff(facts.indptr))
            recall = (peers @ self._facts).sorted_indices()[which[triple], facts.indices]
            size = adjacency.group_size
            confidence = np.minimum(recall * size[groups][which[triple]] / (size[facts.indices] + _SMOOTHING), 1)
            mean = np.bincount(triple, confidence, len(rows)) / np.maximum(np.diff(facts.indptr), 1)
            best = max_by(triple, confidence, len(rows))
            features[2:, rows] = summed(triple, confidence, len(rows)), np.sqrt(best), np.sqrt(mean)
        return features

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
        """[nodes, groups]: a fact is an edge type with the node at its far end, and counts if another node has it."""
        adjacency = self.adjacency
        node, entry = adjacency.of_nodes(np.arange(adjacency.size), _FACTS)
        fact = adjacency.far_group[entry]
        shared = adjacency.group_size[fact] > 1
        shape = adjacency.size, len(adjacency.group_size)
        return sparse.csr_array((np.ones(shared.sum(), np.float32), (node[shared], fact[shared])), shape=shape)

    def nearest(self, ends: Array, relation: Array) -> dict[str, Array]:
        """A sharp and a broad measure of how near the relation's examples are: to the source, the target and both."""
        names = (*_OF_EXAMPLES, "nearest_pair", "pair_density")
        features = np.ones((len(names), len(relation)), np.float32)
        for index, rows in groups_of(relation):
            known = self.white_ends[:, slice(*self.examples.bounds[index : index + 2])]
            if not known.shape[1]:
                continue
            sources, source = np.unique(ends[0, rows], return_inverse=True)
            targets, target = np.unique(ends[1, rows], return_inverse=True)
            left = np.exp(_SHARPNESS * self.nodes.white[sources] @ known[0].T)
            right = np.exp(_SHARPNESS * self.nodes.white[targets] @ known[1].T)
            features[0:2, rows] = left.max(axis=1)[source], left.mean(axis=1)[source]
            features[2:4, rows] = right.max(axis=1)[target], right.mean(axis=1)[target]
            features[4, rows] = dots(left, source, right, target) / known.shape[1]
            features[5, rows] = dots(np.sqrt(left), source, np.sqrt(right), target) / known.shape[1]
        return dict(zip(names, np.log(features), strict=True))

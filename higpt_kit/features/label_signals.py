"""What a graph's visible labels teach: regressions and prototypes from text, and labels spread along the edges."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array, groups_of
from higpt_kit.compiled import product
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.informativeness import agreement, direct_witnesses, sibling_witnesses

_FITTED = 20_000  # the most nodes that a regression is fitted on
_MAX_VOTED_LABELS = 256  # up to which the neighbours' votes are inputs of the regression
_SPREAD_STEPS = 8
_RESTART = 0.2
_MIN_SPREAD = 0.005
_AGREEMENT_POWER = 3  # so that the relations that keep labels best outweigh the others
_RIDGE = 1.0
_SELF_TAUGHT_RIDGE = 10.0
_BELIEF_SHARPNESS = 10
_NEAR_SLACK = 0.01
_ALIKE_SLACK = 0.05


@dataclass(frozen=True, eq=False)
class Steps:
    """Weighted steps from some nodes to their neighbours, each [rows, nodes] with an entry an edge."""

    near: sparse.csr_array  # to any neighbour; a row sums to nearly 1
    alike: sparse.csr_array  # to those that tend to have the node's label; likewise
    shared: sparse.csr_array  # to those whose other neighbours tend to


@dataclass(frozen=True, eq=False)
class Affine:
    weights: Array  # [inputs, labels]
    bias: Array  # [labels]

    def __call__(self, *blocks: Array) -> Array:
        """[rows, labels], from inputs in blocks of columns that are never joined, as they may be large."""
        parts = np.split(self.weights, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
        return sum((block @ part for block, part in zip(blocks, parts, strict=True)), self.bias)


class LabelSignals:
    """Fitted once for a context. Its tables are [nodes, labels] unless they say otherwise."""

    def __init__(self, adjacency: Adjacency, vectors: Vectors) -> None:
        graph = adjacency.graph
        nodes = vectors.nodes
        self.adjacency = adjacency
        self._sample = nodes.sample
        self._white = nodes.white
        kind = graph.nodes.type
        labelled = np.flatnonzero(graph.label >= 0)
        self.counts = np.bincount(graph.label[labelled], minlength=len(graph.labels))
        self.known = np.zeros((len(kind), len(graph.labels)), np.float32)
        self.known[labelled, graph.label[labelled]] = 1

        self._direct = agreement(adjacency, direct_witnesses(adjacency)) ** _AGREEMENT_POWER
        self._sibling = agreement(adjacency, sibling_witnesses(adjacency)) ** _AGREEMENT_POWER
        sizes = adjacency.count(adjacency.entry_group)
        far_sizes = adjacency.count(adjacency.far_group)
        same_type = kind[adjacency.node] == kind[adjacency.other]
        steps = self.steps(adjacency.degree, adjacency.edge_type, adjacency.other, sizes, far_sizes, same_type)

        label_words = (vectors.labels + vectors.typed_labels).T
        self._by_words = self._standardised(nodes.centred, label_words)
        self.words = _standardised_by_type(nodes.centred @ label_words, kind)
        words_nearby = product(steps.near, self.words)
        self._words_nearby = words_nearby - words_nearby.mean(axis=0)
        self._one_hop = product(steps.near, nodes.white)  # [nodes, width]
        self.near_votes = product(steps.near, self.known)
        inputs = self._inputs(steps.near, nodes.centred, self._one_hop, self.near_votes)
        fitted = labelled[np.argsort(graph.nodes.hashes[labelled])]
        self._by_text = self._ridge(inputs[:1], fitted, self.known, _RIDGE)
        self._by_surroundings = self._ridge(inputs, fitted, self.known, _RIDGE)

        trust = 1 / (1 + np.log1p(len(labelled) / len(graph.labels)))
        by_words = self.words + words_nearby + product(steps.near, self._words_nearby)
        logits = _BELIEF_SHARPNESS * self._by_surroundings(*inputs) + trust * by_words
        self.beliefs = softmax(np.where(graph.label_type == kind[:, None], logits, -1e4), axis=1).astype(np.float32)
        self.beliefs[labelled] = self.known[labelled]
        self.beliefs[~np.isin(kind, graph.label_type)] = 0
        self._self_taught = self._ridge(inputs[:3], nodes.sample, self.beliefs, _SELF_TAUGHT_RIDGE)
        surrounded = np.add(nodes.white, inputs[2], out=inputs[2])
        self._prototype = self._nearness(nodes.centred, fitted, self.known)
        self._surrounded_prototype = self._nearness(surrounded, fitted, self.known)
        self._self_taught_prototype = self._nearness(surrounded, nodes.sample, self.beliefs)
        del inputs, surrounded
        self._sibling_votes = steps.shared[labelled].T @ self.known[labelled]
        self._spread = _spread(steps.alike, np.hstack([self.known, self.beliefs]))  # [nodes, 2 × labels]

    def steps(
        self, degree: Array, edge_type: Array, other: Array, sizes: Array, far_sizes: Array, same_type: Array
    ) -> Steps:
        """From each row's number of entries, and for each entry the size of its group and of that at its far end."""
        structure = other.astype(np.int32), np.append(0, np.cumsum(degree)).astype(np.int32)

        def matrix(weights: Array, slack: float | None = None) -> sparse.csr_array:
            found = sparse.csr_array((weights.astype(np.float32), *structure), shape=(len(degree), len(self.known)))
            if slack:  # so a row whose weights are all weak stays weak
                found.data /= np.repeat(found @ np.ones(len(self.known), np.float32) + slack, degree)
            return found

        damping = 1 / np.sqrt(sizes)
        return Steps(
            near=matrix(np.maximum(self._direct, self._sibling)[edge_type] * damping, _NEAR_SLACK),
            alike=matrix(self._direct[edge_type] * damping * same_type, _ALIKE_SLACK),
            shared=matrix(self._sibling[edge_type] / np.sqrt(far_sizes)),
        )

    def read(self, steps: Steps, centred: Array, white: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """Scores, and tallies of votes, each [rows, labels], for nodes with these steps and text vectors."""
        near = steps.near
        inputs = self._inputs(near, centred, near @ self._white, near @ self.known)
        surrounded = white + inputs[2]
        scores = {
            "words": self._by_words(centred),
            "words_nearby": near @ self.words,
            "words_two_hops": near @ self._words_nearby,
            "text": self._by_text(centred),
            "text_and_surroundings": self._by_surroundings(*inputs),
            "self_taught": self._self_taught(*inputs[:3]),
            "prototype": self._prototype(centred),
            "prototype_with_surroundings": self._surrounded_prototype(surrounded),
            "self_taught_prototype": self._self_taught_prototype(surrounded),
        }
        tallies = dict(zip(("spread_votes", "spread_beliefs"), np.hsplit(steps.alike @ self._spread, 2), strict=True))
        tallies |= {"votes": steps.alike @ self.known, "beliefs": steps.alike @ self.beliefs}
        return scores, tallies | {"sibling_votes": steps.shared @ self._sibling_votes}

    def _inputs(self, near: sparse.csr_array, centred: Array, one_hop: Array, near_votes: Array) -> list[Array]:
        """Of the regressions: a node's text, that of its neighbours and of theirs, and its neighbours' labels."""
        votes = [near_votes] if near_votes.shape[1] <= _MAX_VOTED_LABELS else []
        return [centred, one_hop, product(near, self._one_hop), *votes]

    def _standardised(self, vectors: Array, weights: Array) -> Affine:
        """`vectors @ weights`, in standard deviations among the nodes of each label's type."""
        graph = self.adjacency.graph
        mean, spread = np.zeros((2, len(graph.labels)), np.float32)
        for kind in np.unique(graph.label_type):
            columns = graph.label_type == kind
            rows = self._sample[graph.nodes.type[self._sample] == kind]
            usual = vectors[rows if len(rows) else self._sample] @ weights[:, columns]
            mean[columns] = usual.mean(axis=0)
            spread[columns] = usual.std(axis=0) + _MIN_SPREAD
        return Affine(weights / spread, -mean / spread)

    def _nearness(self, vectors: Array, members: Array, membership: Array) -> Affine:
        """How near a node is to each label's mean member, less the mean of the other labels' of its type."""
        label_type = self.adjacency.graph.label_type
        share = membership[members]
        means = share.T @ vectors[members] / np.maximum(share.sum(axis=0), 1e-6)[:, None]
        present = share.any(axis=0)
        for kind in np.unique(label_type[present]):
            columns = present & (label_type == kind)
            means[columns] -= means[columns].mean(axis=0)
        return self._standardised(vectors, means.T)

    def _ridge(self, inputs: list[Array], fitted: Array, targets: Array, penalty: float) -> Affine:
        """For each node type, a ridge regression from the inputs onto its own labels."""
        graph = self.adjacency.graph
        weights = np.zeros((sum(part.shape[1] for part in inputs), len(graph.labels)), np.float32)
        bias = np.zeros(len(graph.labels), np.float32)
        for kind in np.unique(graph.label_type):
            rows = fitted[graph.nodes.type[fitted] == kind][:_FITTED]
            columns = np.flatnonzero(graph.label_type == kind)
            if not len(rows):
                continue
            x = np.hstack([part[rows] for part in inputs])
            y = targets[np.ix_(rows, columns)]
            x_mean = x.mean(axis=0)
            x -= x_mean
            gram = x.T @ x + penalty * np.eye(x.shape[1], dtype=np.float32)
            weights[:, columns] = np.linalg.solve(gram, x.T @ (y - y.mean(axis=0)))
            bias[columns] = y.mean(axis=0) - x_mean @ weights[:, columns]
        return Affine(weights, bias)


def _standardised_by_type(scores: Array, kind: Array) -> Array:
    """In standard deviations among each node's own type, so that a type whose nodes read alike says nothing."""
    for _, rows in groups_of(kind):
        own = scores[rows]
        scores[rows] = (own - own.mean(axis=0, dtype=float)) / (own.std(axis=0) + _MIN_SPREAD)
    return scores


def _spread(walk: sparse.csr_array, signal: Array) -> Array:
    """Personalised PageRank but for its last step, which leaves out the asked node's own share."""
    total = restart = _RESTART * signal
    for _ in range(_SPREAD_STEPS - 1):
        total = product(walk, total)
        total *= 1 - _RESTART
        total += restart
    return total

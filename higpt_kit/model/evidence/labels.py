"""Evidence about a node's label: from the label's words, from labelled nodes' text, and from labels nearby."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array
from higpt_kit.compiled import product
from higpt_kit.errors import InputError
from higpt_kit.graph.context import Context
from higpt_kit.graph.informativeness import agreement, direct_witnesses, sibling_witnesses
from higpt_kit.graph.store import Graph
from higpt_kit.model.vectors import Vectors
from higpt_kit.tasks.questions import Questions

KNOTS = (0, 1, 5, 30, 200)  # numbers of visible examples a label
# Each figure with its weight at each knot, before any training. They are rounded from a linear fit on validation data.
PRIOR = {
    "words": (0.1, 0.25, 0.4, 0.3, 0.1),
    "words_nearby": (0, 0, 0, 0, 0),
    "words_two_hops": (0, 0.05, 0.15, 0.15, 0),
    "text": (0, 0, 0.05, 0.05, 0.1),
    "text_and_surroundings": (0, 0.05, 0.1, 0.2, 0.3),
    "self_taught": (0.2, 0.2, 0.15, 0.1, 0.15),
    "prototype": (0, 0, 0.05, 0.15, 0.25),
    "prototype_with_surroundings": (0, 0, 0, 0, 0.1),
    "self_taught_prototype": (0.6, 0.6, 0.4, 0.2, 0.05),
    "votes": (0, 0.05, 0.05, 0.05, 0.05),
    "sibling_votes": (0, 0, 0.1, 0.05, 0.15),
    "spread_votes": (0, 0.2, 0.45, 0.5, 0.5),
    "beliefs": (0.1, 0.2, 0.2, 0.2, 0.15),
    "spread_beliefs": (0.5, 0.5, 0.5, 0.45, 0.25),
    "sampled_beliefs": (0.05, 0.2, 0.15, 0.15, 0.1),
    "sampled_votes": (0, 0, 0.05, 0.1, 0.15),
    "frequency": (0, 0, 0.05, 0.1, 0.3),
}
SUPPORT = (
    7  # further columns, which say how much stands behind the figures; the last places the question among the knots
)
MAX_CELLS = 100_000_000  # nodes × labels
_FITTED = 20_000  # the most nodes that a regression is fitted on
_STEPS = 8


def check_size(graph: Graph) -> None:
    if len(graph.nodes) * len(graph.labels) > MAX_CELLS:
        raise InputError(
            f"{graph.name} has {len(graph.nodes):,} nodes and {len(graph.labels):,} labels; their product may be at "
            f"most {MAX_CELLS:,}. Merge rare labels, or check that the label column holds classes."
        )


def _rows_to_one(matrix: sparse.csr_array, slack: float) -> sparse.csr_array:
    """Scale rows in place to sum to nearly 1; a row whose weights are all weak stays weak."""
    matrix.data /= np.repeat(matrix @ np.ones(matrix.shape[1], np.float32) + slack, np.diff(matrix.indptr))
    return matrix


class LabelEvidence:
    """Holds [nodes, labels] signals for a whole context."""

    def __init__(self, context: Context, vectors: Vectors) -> None:
        check_size(context.past)
        graph, adjacency, nodes = context.past, context.adjacency, vectors.nodes
        self.context, self.graph, self.nodes = context, graph, nodes
        kind, labelled = graph.nodes.type, np.flatnonzero(graph.label >= 0)
        self.counts = np.bincount(graph.label[labelled], minlength=len(graph.labels))
        self.known = np.zeros((len(kind), len(graph.labels)), np.float32)
        self.known[labelled, graph.label[labelled]] = 1

        damping = 1 / np.sqrt(adjacency.count(adjacency.entry_group))
        direct = agreement(adjacency, direct_witnesses(adjacency)) ** 3
        sibling = agreement(adjacency, sibling_witnesses(adjacency)) ** 3
        same_type = kind[adjacency.node] == kind[adjacency.other]
        self.closeness = np.maximum(direct, sibling)[adjacency.arm] * damping  # [entries]
        near = _rows_to_one(adjacency.matrix(self.closeness), 0.01)
        alike = _rows_to_one(adjacency.matrix(direct[adjacency.arm] * damping * same_type), 0.05)
        up = adjacency.matrix(sibling[adjacency.arm] / np.sqrt(adjacency.count(adjacency.far_group)))

        words = self._standard(nodes.centred @ (vectors.labels + vectors.typed_labels).T)
        words_nearby = product(near, words)
        words_two_hops = product(near, words_nearby - words_nearby.mean(axis=0))
        one_hop = product(near, nodes.white)
        two_hops = product(near, one_hop)
        self.near_votes = product(near, self.known)
        inputs = [nodes.centred, one_hop, two_hops, *([self.near_votes] if len(graph.labels) <= 256 else [])]
        fitted = labelled[np.argsort(graph.nodes.hashes[labelled])]
        text, surroundings = (self._ridge(part, fitted, self.known, 1.0) for part in (inputs[:1], inputs))

        trust = 1 / (1 + np.log1p(len(labelled) / len(graph.labels)))
        logits = 10 * surroundings + trust * (words + words_nearby + words_two_hops)
        self.beliefs = softmax(np.where(graph.label_type == kind[:, None], logits, -1e4), axis=1).astype(np.float32)
        self.beliefs[labelled] = self.known[labelled]
        self.beliefs[~np.isin(kind, graph.label_type)] = 0
        self_taught = self._ridge(inputs[:3], nodes.sample, self.beliefs, 10.0)
        self.scores = [words, words_nearby, words_two_hops, 8 * text, 8 * surroundings, 8 * self_taught]
        surrounded = np.add(nodes.white, two_hops, out=two_hops)
        self.scores += [self._prototypes(part, fitted) for part in (nodes.centred, surrounded)]
        self.scores.append(self._prototypes(surrounded, nodes.sample, self.beliefs))
        del inputs, one_hop, two_hops, surrounded
        sibling_votes = product(up, up[labelled].T @ self.known[labelled])
        step = product(alike, np.hstack([self.known, self.beliefs]))
        (votes, beliefs), (spread_votes, spread_beliefs) = (np.hsplit(part, 2) for part in (step, _spread(alike, step)))
        self.tallies = [votes, sibling_votes, spread_votes, beliefs, spread_beliefs]

    def _standard(self, scores: Array) -> Array:
        """[nodes, labels] in standard deviations among the nodes of each label's type."""
        for own in np.unique(self.graph.label_type):
            columns, sample = self.graph.label_type == own, self.nodes.sample
            usual = (
                scores[sample[self.graph.nodes.type[sample] == own]][:, columns]
                if (self.graph.nodes.type[sample] == own).any()
                else scores[:, columns]
            )
            scores[:, columns] = (scores[:, columns] - usual.mean(axis=0)) / (usual.std(axis=0) + 0.005)
        return scores

    def _prototypes(self, vectors: Array, members: Array, weights: Array | None = None) -> Array:
        """How near each node is to each label's mean member, less the mean of the other labels' of its type."""
        share = (self.known if weights is None else weights)[members]
        means = share.T @ vectors[members] / np.maximum(share.sum(axis=0), 1e-6)[:, None]
        present = share.any(axis=0)
        for own in np.unique(self.graph.label_type[present]):
            columns = present & (self.graph.label_type == own)
            means[columns] -= means[columns].mean(axis=0)
        return self._standard(vectors @ means.T)

    def _ridge(self, inputs: list[Array], fitted: Array, targets: Array, penalty: float) -> Array:
        """For each node type, a ridge regression from the inputs onto its own labels."""
        kind, predicted = self.graph.nodes.type, np.zeros_like(targets)
        for own in np.unique(self.graph.label_type):
            rows, columns = fitted[kind[fitted] == own][:_FITTED], np.flatnonzero(self.graph.label_type == own)
            if not len(rows):
                continue
            x, y = np.hstack([part[rows] for part in inputs]), targets[np.ix_(rows, columns)]
            x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
            x, y = x - x_mean, y - y_mean
            weights = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1], dtype=np.float32), x.T @ y)
            blocks = np.split(weights, np.cumsum([part.shape[1] for part in inputs[:-1]]))
            everywhere = (
                sum(part @ block for part, block in zip(inputs, blocks, strict=True)) + y_mean - x_mean @ weights
            )
            predicted[:, columns] = everywhere * (kind == own)[:, None]
        return predicted

    def support(self, node: int, label: int) -> tuple[Array, Array]:
        """A node's adjacency entries, each with its weight in the averages times how far it speaks for the label."""
        adjacency = self.context.adjacency
        entries = adjacency.start[node] + np.arange(adjacency.degree[node])
        other, rivals = adjacency.other[entries], self.graph.label_type == self.graph.label_type[label]
        by_text = softmax(np.where(rivals, self.scores[0][other], -np.inf), axis=1)[:, label]
        speaks = (self.beliefs[other, label] + self.near_votes[other, label] + by_text) / 3
        return entries, speaks * self.closeness[entries] / (self.closeness[entries].sum() + 0.01)

    def __call__(self, questions: Questions) -> Array:
        """[questions, places, len(PRIOR) + SUPPORT].

        Each figure is relative to that of the question's best candidate.
        """
        node, label, real = questions.source[:, None], questions.candidates, questions.real
        owner, other, _ = self.context.sampler.reach(questions.source, questions.cutoff, self.nodes.white)
        pool = sparse.csr_array(
            (np.full(len(owner), 0.2, np.float32), (owner, other)), shape=(len(node), len(self.known))
        )
        sampled = [np.take_along_axis(pool @ part, label, axis=1) for part in (self.beliefs, self.near_votes)]
        tallies = [part[node, label] * real for part in self.tallies] + [part * real for part in sampled]
        mass = [tally.sum(axis=1, keepdims=True) for tally in tallies]
        shares = [np.log(tally / (total + 0.002) + 0.02) for tally, total in zip(tallies, mass, strict=True)]
        figures = np.stack(
            [*(part[node, label] for part in self.scores), *shares, np.log1p(self.counts[label]) / 2], axis=-1
        )
        figures -= np.where(real[..., None], figures, -np.inf).max(axis=1, keepdims=True)
        examples = (self.counts[label] * real).sum(axis=1, keepdims=True) / real.sum(axis=1, keepdims=True)
        support = [np.log1p(20 * total) / 2 for total in (*mass[:3], mass[4], mass[6])]
        support += [self.counts[label] > 0, np.log1p(np.minimum(examples, KNOTS[-1])) / 4]
        return np.concatenate([figures, np.stack(np.broadcast_arrays(*support), axis=-1)], axis=-1, dtype=np.float32)


def _spread(walk: sparse.csr_array, step: Array) -> Array:
    """Personalised PageRank, less the node's own share, from a signal's first step."""
    total = first = 0.2 * step
    for _ in range(_STEPS - 1):
        total = product(walk, total)
        total *= 0.8
        total += first
    return total

"""Evidence about a node's label: from the label's words, from labelled nodes' text, and from labels nearby."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError
from higpt_kit.features.context import Context
from higpt_kit.features.label_signals import LabelSignals, Steps
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Graph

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
LABEL_FEATURES = (
    *PRIOR,
    *(f"{name}_mass" for name in ("votes", "sibling_votes", "spread_votes", "spread_beliefs", "sampled_votes")),
    "has_examples",
    "log_examples",
)
MAX_CELLS = 100_000_000  # nodes × labels


def check_size(graph: Graph) -> None:
    if len(graph.nodes) * len(graph.labels) > MAX_CELLS:
        raise InputError(
            f"{graph.name} has {len(graph.nodes):,} nodes and {len(graph.labels):,} labels; their product may be at "
            f"most {MAX_CELLS:,}. Merge rare labels, or check that the label column holds classes."
        )


class LabelFeatures:
    """Reads the signals of a context at the asked nodes, through the edges that each question may see.

    So a node whose edges the statistics lack, as a guest's or those after the horizon, is read like any other.
    """

    def __init__(self, context: Context, vectors: Vectors, signals: LabelSignals | None = None) -> None:
        check_size(context.past)
        self.context = context
        self.nodes = vectors.nodes
        self.signals = signals or LabelSignals(context.adjacency, vectors)

    def support(self, node: int, label: int) -> tuple[Array, Array]:
        """A node's adjacency entries, each with its weight in the averages times how far it speaks for the label."""
        adjacency, signals = self.context.adjacency, self.signals
        entries = adjacency.start[node] + np.arange(adjacency.degree[node])
        other = adjacency.other[entries]
        rivals = adjacency.graph.label_type == adjacency.graph.label_type[label]
        by_text = softmax(np.where(rivals, signals.words[other], -np.inf), axis=1)[:, label]
        speaks = (signals.beliefs[other, label] + signals.near_votes[other, label] + by_text) / 3
        near = self._steps(np.array([node]), np.array([self.context.horizon]), adjacency).near
        return entries, speaks * near.data

    def _steps(self, nodes: Array, cutoff: Array, adjacency: Adjacency) -> Steps:
        """From each asked node to its neighbours from before its cut-off."""
        graph, known = adjacency.graph, self.signals.adjacency
        owner, entry = adjacency.of_nodes(nodes, len(adjacency.node))
        time = graph.edges.time[adjacency.edge[entry]]
        early = ~(time >= cutoff[owner])
        owner, entry, time = owner[early], entry[early], time[early]
        edge_type, other = adjacency.edge_type[entry], adjacency.other[entry]
        if self.context.tap and self.context.past is not self.context.graph:
            self.context.tap.edges(graph, graph.edges[adjacency.edge[entry]], cutoff[owner])
        _, group, sizes = np.unique(owner * adjacency.edge_types + edge_type, return_inverse=True, return_counts=True)
        uncounted = (time >= self.context.horizon) | (nodes[owner] >= known.size)
        far_sizes = known.count(known.group(other, known.opposite(edge_type))) + uncounted
        same_type = graph.nodes.type[nodes[owner]] == graph.nodes.type[other]
        degree = np.bincount(owner, minlength=len(nodes))
        return self.signals.steps(degree, edge_type, other, sizes[group], far_sizes, same_type)

    def __call__(self, node: Array, label: Array, cutoff: Array) -> Array:
        """[questions, places, len(PRIOR) + SUPPORT], for candidate labels that are padded with -1.

        Each figure is relative to that of the question's best candidate.
        """
        signals, sampler = self.signals, self.context.sampler
        real = label >= 0
        steps = self._steps(node, cutoff, sampler.adjacency)
        scores, tallies = signals.read(steps, self.nodes.centred[node], self.nodes.white[node])
        owner, other, _ = sampler.reach(node, cutoff, self.nodes.white)
        pool = sparse.csr_array(
            (np.full(len(owner), 0.2, np.float32), (owner, other)), shape=(len(node), len(signals.known))
        )
        tallies += [pool @ signals.beliefs, pool @ signals.near_votes]
        scores = [np.take_along_axis(part, label, axis=1) for part in scores]
        tallies = [np.take_along_axis(part, label, axis=1) * real for part in tallies]
        mass = [tally.sum(axis=1, keepdims=True) for tally in tallies]
        shares = [np.log(tally / (total + 0.002) + 0.02) for tally, total in zip(tallies, mass, strict=True)]
        counts = signals.counts[label]
        figures = np.stack([*scores, *shares, np.log1p(counts) / 2], axis=-1)
        figures -= np.where(real[..., None], figures, -np.inf).max(axis=1, keepdims=True)
        examples = (counts * real).sum(axis=1, keepdims=True) / real.sum(axis=1, keepdims=True)
        support = [np.log1p(20 * total) / 2 for total in (*mass[:3], mass[4], mass[6])]
        support += [counts > 0, np.log1p(np.minimum(examples, KNOTS[-1])) / 4]
        return np.concatenate([figures, np.stack(np.broadcast_arrays(*support), axis=-1)], axis=-1, dtype=np.float32)

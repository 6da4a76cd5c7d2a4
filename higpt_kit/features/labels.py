"""Features of a node's label: from the label's words, from labelled nodes' text, and from labels nearby."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError
from higpt_kit.features.context import Context
from higpt_kit.features.label_signals import LabelSignals, Steps
from higpt_kit.features.priors import LABEL_KNOTS, PRIORS
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Graph

# Those of `support` say how much stands behind the others.
LABEL_FEATURES = (*PRIORS["label"], *PRIORS["support"])
_SAMPLED_VOTE = 0.2  # the weight of each node that the sampler reaches
_LEAST_MASS = 0.002  # of votes; less than this is hardly any
_LEAST_SHARE = 0.02
_MASS_GAIN = 20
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
        adjacency = self.context.adjacency
        signals = self.signals
        entries = adjacency.start[node] + np.arange(adjacency.degree[node])
        other = adjacency.other[entries]
        rivals = adjacency.graph.label_type == adjacency.graph.label_type[label]
        by_text = softmax(np.where(rivals, signals.words[other], -np.inf), axis=1)[:, label]
        speaks = (signals.beliefs[other, label] + signals.near_votes[other, label] + by_text) / 3
        near = self._steps(np.array([node]), np.array([self.context.horizon]), adjacency).near
        return entries, speaks * near.data

    def _steps(self, nodes: Array, cutoff: Array, adjacency: Adjacency) -> Steps:
        """From each asked node to its neighbours from before its cut-off."""
        graph = adjacency.graph
        known = self.signals.adjacency
        owner, entry = adjacency.of_nodes(nodes, len(adjacency.node))
        early = ~(graph.edges.time[adjacency.edge[entry]] >= cutoff[owner])
        owner, entry = owner[early], entry[early]
        edge_type = adjacency.edge_type[entry]
        other = adjacency.other[entry]
        if self.context.tap and self.context.past is not self.context.graph:
            self.context.tap.edges(graph, graph.edges[adjacency.edge[entry]], cutoff[owner])
        _, group, sizes = np.unique(owner * adjacency.edge_types + edge_type, return_inverse=True, return_counts=True)
        uncounted = (graph.edges.time[adjacency.edge[entry]] >= self.context.horizon) | (nodes[owner] >= known.size)
        far_sizes = known.count(known.group(other, known.opposite(edge_type))) + uncounted
        same_type = graph.nodes.type[nodes[owner]] == graph.nodes.type[other]
        degree = np.bincount(owner, minlength=len(nodes))
        return self.signals.steps(degree, edge_type, other, sizes[group], far_sizes, same_type)

    def __call__(self, node: Array, label: Array, cutoff: Array) -> Array:
        """[questions, places, LABEL_FEATURES], for candidate labels that are padded with -1.

        Each feature but those of `support` is relative to that of the question's best candidate.
        """
        signals = self.signals
        real = label >= 0
        steps = self._steps(node, cutoff, self.context.sampler.adjacency)
        scores, tallies = signals.read(steps, self.nodes.centred[node], self.nodes.white[node])
        owner, other, _ = self.context.sampler.reach(node, cutoff, self.nodes.white)
        weight = np.full(len(owner), _SAMPLED_VOTE, np.float32)
        pool = sparse.csr_array((weight, (owner, other)), shape=(len(node), len(signals.known)))
        tallies |= {"sampled_beliefs": pool @ signals.beliefs, "sampled_votes": pool @ signals.near_votes}
        found = {name: np.take_along_axis(score, label, axis=1) for name, score in scores.items()}
        for name, tally in tallies.items():
            votes = np.take_along_axis(tally, label, axis=1) * real
            mass = votes.sum(axis=1, keepdims=True)
            found[name] = np.log(votes / (mass + _LEAST_MASS) + _LEAST_SHARE)
            found[f"{name}_mass"] = np.log1p(_MASS_GAIN * mass)
        counts = signals.counts[label]
        found["frequency"] = np.log1p(counts)
        found["has_examples"] = counts > 0
        found["log_examples"] = np.log1p(counts.mean(axis=1, where=real, keepdims=True).clip(max=LABEL_KNOTS[-1]))
        for name in PRIORS["label"]:
            found[name] -= found[name].max(axis=1, where=real, initial=-np.inf, keepdims=True)
        return np.stack(np.broadcast_arrays(*(found[name] for name in LABEL_FEATURES)), axis=-1, dtype=np.float32)

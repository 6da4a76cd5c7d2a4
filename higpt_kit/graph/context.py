"""What a question may see: a graph, indexed, from which the answers are gone."""

from functools import cached_property

import numpy as np

from higpt_kit.config import SamplerSettings
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.record import Tap
from higpt_kit.graph.sampler import Sampler
from higpt_kit.graph.store import Graph


class Context:
    """Statistics come from `past`, which ends at the horizon: the earliest cut-off among the context's questions.

    The sampler reads on to each question's own cut-off.
    """

    def __init__(
        self, graph: Graph, settings: SamplerSettings, seed: int, horizon: float = np.inf, tap: Tap | None = None
    ) -> None:
        self.settings, self.seed, self.tap = settings, seed, tap
        self.graph = self.past = graph
        if horizon < np.inf:
            self.graph = graph.with_labels(~(graph.nodes.time >= horizon))
            self.past = self.graph.with_edges(graph.edges[~(graph.edges.time >= horizon)])
        if tap:
            tap.table(graph)
            tap.edges(graph, self.past.edges, horizon)
            tap.labels(graph, np.flatnonzero(self.graph.label >= 0))

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.past)

    def share_index(self, other: Context) -> None:
        """Use the other's index of edges, if only labels set the two apart."""
        if self is not other and self.past.edges is other.past.edges:
            self.adjacency = other.adjacency.relabelled(self.past)

    @cached_property
    def sampler(self) -> Sampler:
        adjacency = self.adjacency if self.past is self.graph else Adjacency(self.graph)
        return Sampler(adjacency, self.settings, self.seed, self.tap)

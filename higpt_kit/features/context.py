"""What a question may see: a graph, indexed, from which the answers are gone."""

import weakref
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.config import SamplerSettings
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.record import Tap
from higpt_kit.graph.sampler import Sampler
from higpt_kit.graph.store import Graph


def label_times(graph: Graph) -> Array:
    """[nodes]: from when each label can be known: its `label_time`, else the node's own time, else NaN."""
    nodes = graph.nodes
    if nodes.label_time is None:
        return nodes.time
    return np.where(np.isnan(nodes.label_time), nodes.time, nodes.label_time)


class Context:
    """Statistics come from `past`, which ends at the horizon. No question's cut-off is earlier than that.

    The sampler reads on to each question's own cut-off. With a `host`, the graph is the host's with guests added:
    nodes that read their neighbours and change nothing, so that they can't affect one another.
    """

    def __init__(
        self,
        graph: Graph,
        settings: SamplerSettings,
        seed: int,
        horizon: float = np.inf,
        tap: Tap | None = None,
        vectors: Vectors | None = None,
        host: Context | None = None,
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.horizon = horizon
        self.tap = tap
        self.host = host
        self._vectors = vectors
        self._cache: dict[tuple, Any] = {}
        self._residents = len(host.graph.nodes) if host else None
        self.graph: Graph = graph
        self.past: Graph = graph
        if horizon < np.inf:
            self.graph = graph.with_labels(~(label_times(graph) >= horizon))
            self.past = self.graph.with_edges(graph.edges[~(graph.edges.time >= horizon)])
        if tap:
            tap.table(graph)
            tap.edges(graph, self.past.edges, horizon)
            tap.labels(graph, np.flatnonzero(self.graph.label >= 0))

    @property
    def vectors(self) -> Vectors:
        """The graph's text, encoded. A context that only writes prompts as text has none."""
        assert self._vectors is not None
        return self._vectors

    def cached[Value](self, build: Callable[..., Value], *arguments: Hashable) -> Value:
        """`build(context, *arguments)`, computed once for this context."""
        key = build, *arguments
        if key not in self._cache:
            # A cycle would keep the context's large arrays until the next garbage collection.
            self._cache[key] = build(weakref.proxy(self), *arguments)
        return self._cache[key]

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.past, self._residents)

    def share_index(self, other: Context) -> None:
        """Use the other's index of edges, if only labels set the two apart."""
        if self is not other and self.past.edges is other.past.edges:
            self.adjacency = other.adjacency.relabelled(self.past)

    @cached_property
    def sampler(self) -> Sampler:
        adjacency = self.adjacency if self.past is self.graph else Adjacency(self.graph, self._residents)
        return Sampler(adjacency, self.settings, self.seed, self.tap, (self.host or self).adjacency)

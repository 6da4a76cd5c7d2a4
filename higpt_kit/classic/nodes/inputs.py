"""What the models see: one view of the graph, or under an inductive split one for each part."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from higpt_kit.arrays import Array
from higpt_kit.classic.columns import Category, Columns, Scaler, columns_of
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.nfa import aggregates
from higpt_kit.classic.nodes.problem import Problem
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.graph.store import TEST, TRAIN, VALID, Edges, Graph

_PCA_NODES = 50_000


@dataclass(frozen=True, eq=False)
class View:
    nodes: Array  # sorted
    edges: Edges  # between positions in `nodes`
    columns: Columns

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return simple_adjacency(len(self.nodes), self.edges.source, self.edges.target)


def arrival(graph: Graph) -> Array:
    """[nodes]: a node's time. An undated one comes with its earliest dated neighbour, or else last."""
    time = graph.nodes.time
    edges = graph.edges
    earliest = np.full(len(time), np.inf)
    for end, other in ((edges.source, edges.target), (edges.target, edges.source)):
        np.fmin.at(earliest, end, np.where(np.isnan(time[other]), np.nan, np.fmax(time[other], edges.time)))
    return np.where(np.isnan(time), earliest, time)


def _components(vectors: Array, fitted: Array, width: int) -> Array:
    sample = vectors[fitted[:: len(fitted) // _PCA_NODES + 1]]
    pca = PCA(min(width, len(sample) - 1, sample.shape[1]), svd_solver="covariance_eigh")
    return pca.fit(sample).transform(vectors)


class Inputs:
    """Scalers, vocabularies and the text's main components are fitted on the nodes of the training view."""

    def __init__(self, problem: Problem, settings: BaselineSettings, text: Array | None = None) -> None:
        self.problem = problem
        self.settings = settings
        nodes = problem.graph.nodes
        edges = problem.graph.edges
        limits = [np.inf] * 3
        came = np.zeros(len(nodes))
        if problem.inductive:
            came = arrival(problem.graph)
            limits[:2] = (nodes.time[problem.part <= side].max() for side in (TRAIN, VALID))
        fitted = np.flatnonzero(came <= limits[TRAIN])
        columns = columns_of(nodes, settings.nfa.categorical, without=problem.target)
        if len(nodes.types) > 1:
            columns.categories["type"] = Category(list(nodes.types), nodes.type)
        if text is not None:
            reduced = _components(text, fitted, settings.text_width)
            columns = columns.joined([([f"text {index}" for index in range(reduced.shape[1])], reduced)])
        columns = columns.commonest(settings.nfa.categories, fitted)

        @cache
        def view(limit: float) -> View:
            present = came <= limit
            own = edges[present[edges.source] & present[edges.target] & ~(edges.time > limit)]
            place = present.cumsum() - 1
            chosen = np.flatnonzero(present)
            return View(chosen, replace(own, source=place[own.source], target=place[own.target]), columns[chosen])

        self.views = [view(limits[side]) for side in (TRAIN, VALID, TEST)]
        self.rows = [np.searchsorted(each.nodes, asked) for each, asked in zip(self.views, problem.asked, strict=True)]
        self.columns: Callable[[View, bool], Columns] = cache(self._columns)
        self.matrices: Callable[[bool, str], list[Array]] = cache(self._matrices)

    def _columns(self, view: View, nfa: bool) -> Columns:
        relations = list(self.problem.graph.relation_index)
        return view.columns.joined(aggregates(view.columns, view.edges, relations, self.settings.nfa) if nfa else [])

    def _matrices(self, nfa: bool, method: str) -> list[Array]:
        """For each part, its view's [nodes, inputs] for a network."""
        scaler = Scaler(self.columns(self.views[TRAIN], nfa), method)

        @cache
        def matrix(view: View) -> Array:
            return scaler(self.columns(view, nfa)) if scaler.names else np.ones((len(view.nodes), 1), np.float32)

        return [matrix(view) for view in self.views]

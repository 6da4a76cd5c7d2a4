"""The one place where an asked label, or an asked edge with its mirror and its inverse, is hidden."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from higpt_kit.arrays import Array, expand, find, groups_of, stable_order, uniform
from higpt_kit.features.context import label_times
from higpt_kit.graph.duplicates import twins
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.plans.index import PlanIndex
from higpt_kit.tasks.questions import Questions

MIN_FOLDS = 16
MIN_HORIZONS = 64


class Hider:
    """Hides from `graph`. What a question is shown depends on the graph and that question, never on the others.

    Building a context takes a pass over the graph, so answers are hidden a fold at a time, and time moves in steps.
    The graph fixes both. Up to `contexts` answers have a fold each, and as many moments a step each.
    Which relations are twins is judged on `known`, if there is a fuller graph.
    """

    def __init__(self, graph: Graph, known: Graph | None = None, contexts: int = 0) -> None:
        self.graph = graph
        self.known = known or graph
        self.contexts = contexts
        self._folds: dict[type[Folds], Folds] = {}

    @cached_property
    def _by_pair(self) -> tuple[Array, Array]:
        pairs = self.graph.pair_keys(self.graph.edges.source, self.graph.edges.target)
        order = stable_order(pairs)
        return pairs[order], order

    @cached_property
    def twins(self) -> Array:
        return twins(self.known)

    @cached_property
    def index(self) -> PlanIndex:
        """For running rules."""
        return PlanIndex(self.graph)

    def between(self, source: Array, target: Array) -> tuple[Array, Array]:
        """(question, edge) for each edge between a question's ends, either way."""
        pairs, order = self._by_pair
        pair = self.graph.pair_keys(source, target)
        first = np.searchsorted(pairs, pair)
        question, step = expand(np.searchsorted(pairs, pair, side="right") - first)
        return question, order[first[question] + step]

    def giveaways(self, source: Array, relations: Array, target: Array) -> tuple[Array, Array]:
        """Those of `between` that are of an asked relation or its twin.

        `relations` is [questions, places], padded with -1.
        """
        question, edge = self.between(source, target)
        if not len(edge):
            return question, edge
        asked = relations[question]
        gives = (self.twins[asked, self.graph.edges.relation[edge, None]] & (asked >= 0)).any(axis=1)
        return question[gives], edge[gives]

    def giveaways_of(self, questions: Questions) -> tuple[Array, Array]:
        return self.giveaways(questions.source, questions.task.hidden_relations(questions), questions.target)

    def hidden_by(self, asked: Edges) -> Array:
        """[edges]: which must go for these to be asked."""
        hidden = np.zeros(len(self.graph.edges), dtype=bool)
        hidden[self.giveaways(asked.source, asked.relation[:, None], asked.target)[1]] = True
        return hidden

    def stage(self, questions: Questions, blind: bool = True) -> Iterator[tuple[Array, Graph, float]]:
        """Group the questions by their context, and give each group's positions, graph and horizon.

        If `blind`, a group's graph lacks whatever would answer any of its questions.
        """
        horizons = self._horizons(questions.cutoff)
        for rows, graph in self._by_folds(questions) if blind else [(np.arange(len(questions)), self.graph)]:
            for horizon, some in groups_of(horizons[rows]):
                yield rows[some], graph, horizon

    def _horizons(self, cutoff: Array) -> Array:
        """[questions]: the last step of time that is not after the cut-off; infinite if nothing comes later."""
        if np.isposinf(cutoff).all() or not len(self._moments):
            return np.full(len(cutoff), np.inf)
        moments = self._moments
        stride = -(-len(moments) // max(self.contexts, MIN_HORIZONS))
        passed = np.searchsorted(moments, cutoff)
        after = np.append(-np.inf, np.nextafter(moments, np.inf))
        return np.where(passed == len(moments), np.inf, after[passed // stride * stride])

    @cached_property
    def _moments(self) -> Array:
        times = np.concatenate([self.graph.edges.time, label_times(self.graph)[self.graph.label >= 0]])
        return np.unique(times[~np.isnan(times)])

    def _by_folds(self, questions: Questions) -> Iterator[tuple[Array, Graph]]:
        """The questions whose answers lie in the same folds, with the graph that lacks those."""
        kind = questions.task.folds
        folds = self._folds.setdefault(kind, kind(weakref.proxy(self)))
        own: list[tuple[int, ...]] = [()] * len(questions)
        for row, fold in zip(*(part.tolist() for part in folds.find(questions)), strict=True):
            own[row] = tuple(sorted({*own[row], fold}))
        groups: dict[tuple[int, ...], list[int]] = {}
        for row, key in enumerate(own):
            groups.setdefault(key, []).append(row)
        for key, rows in groups.items():
            yield np.array(rows), folds.without(key) if key else self.graph


class Folds(ABC):
    """One kind of answer, dealt into folds by its ids."""

    def __init__(self, hider: Hider) -> None:
        self.hider = hider
        self.graph = hider.graph

    @abstractmethod
    def find(self, questions: Questions) -> tuple[Array, Array]:
        """(question, fold) for each thing in the graph that would answer a question."""

    @abstractmethod
    def without(self, folds: tuple[int, ...]) -> Graph: ...

    def _deal(self, draw: Array) -> Array:
        """A fold for each item, in turn by the order of their draws. Items with the same draw stay together."""
        return np.unique(draw, return_inverse=True)[1] % max(self.hider.contexts, MIN_FOLDS)


class LabelFolds(Folds):
    @cached_property
    def _folds(self) -> Array:
        labelled = self.graph.label >= 0
        folds = np.full(len(labelled), -1)
        folds[labelled] = self._deal(self.graph.nodes.hashes[labelled])
        return folds

    def find(self, questions: Questions) -> tuple[Array, Array]:
        rows = np.flatnonzero(self.graph.label[questions.source] >= 0)
        return rows, self._folds[questions.source[rows]]

    def without(self, folds: tuple[int, ...]) -> Graph:
        return self.graph.with_labels(~np.isin(self._folds, folds))


class EdgeFolds(Folds):
    """An edge shares its fold with its mirror and its twins."""

    @cached_property
    def _folds(self) -> Array:
        edges = self.graph.edges
        ends = np.sort(self.graph.nodes.hashes[np.stack([edges.source, edges.target])], axis=0)
        return self._deal(uniform(*ends, connected_components(self.hider.twins)[1][edges.relation]))

    def find(self, questions: Questions) -> tuple[Array, Array]:
        rows, edge = self.hider.giveaways_of(questions)
        return rows, self._folds[edge] if len(edge) else edge

    def without(self, folds: tuple[int, ...]) -> Graph:
        return self.graph.with_edges(self.graph.edges[~np.isin(self._folds, folds)])


class EndFolds(Folds):
    """All of a node's edges of one relation, in one direction, share a fold."""

    def _keys(self, node: Array, relation: Array, side: Array) -> Array:
        """One integer for a node as the source (`side` 0) or the target (1) of a relation."""
        return (node * len(self.graph.relations) + relation) * 2 + side * ~self.graph.symmetric[relation]

    @cached_property
    def _ends(self) -> tuple[Array, Array, Array]:
        """The keys of the edges' ends, [2, edges]; the distinct ones, sorted; and the fold of each of those."""
        edges = self.graph.edges
        keys = self._keys(np.stack([edges.source, edges.target]), edges.relation, np.arange(2)[:, None])
        distinct = np.unique(keys)
        node, edge_type = np.divmod(distinct, max(2 * len(self.graph.relations), 1))
        return keys, distinct, self._deal(uniform(self.graph.nodes.hashes[node], edge_type))

    def find(self, questions: Questions) -> tuple[Array, Array]:
        given, side = questions.given_and_side
        _, distinct, folds = self._ends
        at = find(distinct, self._keys(given, questions.relation, 1 - side))
        return np.flatnonzero(at >= 0), folds[at[at >= 0]]

    def without(self, folds: tuple[int, ...]) -> Graph:
        keys, distinct, own = self._ends
        asked = self.graph.edges[np.isin(keys, distinct[np.isin(own, folds)]).any(axis=0)]
        return self.graph.with_edges(self.graph.edges[~self.hider.hidden_by(asked)])

"""The one place where an asked label, or an asked edge with its mirror and its inverse, is hidden."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from higpt_kit.arrays import Array, expand, find, groups_of, stable_order, uniform
from higpt_kit.graph.context import label_times
from higpt_kit.graph.duplicates import twins
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.questions import Questions

MIN_FOLDS = 16
MIN_HORIZONS = 64
Folds = tuple[int, ...]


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

    @cached_property
    def _by_pair(self) -> tuple[Array, Array]:
        pairs = self.graph.pair_keys(self.graph.edges.source, self.graph.edges.target)
        order = stable_order(pairs)
        return pairs[order], order

    @cached_property
    def twins(self) -> Array:
        return twins(self.known)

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
        asked = questions.candidates if questions.task == "infer" else questions.relation[:, None]
        return self.giveaways(questions.source, asked, questions.target)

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
        for folds, members in self._by_folds(questions).items() if blind else [((), range(len(questions)))]:
            graph = self._without(questions.task, folds) if folds else self.graph
            rows = np.array(members, np.int64)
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

    def _by_folds(self, questions: Questions) -> dict[Folds, list[int]]:
        """The questions, by the folds that hold their answers."""
        if questions.task == "classify":
            question = np.flatnonzero(self.graph.label[questions.source] >= 0)
            folds = self._label_folds[questions.source[question]]
        elif questions.task == "rank":
            given, side = questions.given_and_side
            keys, end_folds = self._ends
            at = find(keys, self._end_keys(given, questions.relation, 1 - side))
            question = np.flatnonzero(at >= 0)
            folds = end_folds[at[question]]
        else:
            question, edge = self.giveaways_of(questions)
            folds = self._edge_folds[edge] if len(edge) else edge
        own: list[Folds] = [()] * len(questions)
        for row, fold in zip(question.tolist(), folds.tolist(), strict=True):
            own[row] = tuple(sorted({*own[row], fold}))
        groups: dict[Folds, list[int]] = {}
        for row, key in enumerate(own):
            groups.setdefault(key, []).append(row)
        return groups

    def _without(self, task: str, folds: Folds) -> Graph:
        graph, edges = self.graph, self.graph.edges
        if task == "classify":
            return graph.with_labels(~np.isin(self._label_folds, folds))
        if task != "rank":
            return graph.with_edges(edges[~np.isin(self._edge_folds, folds)])
        keys, end_folds = self._ends
        asked = np.isin(self._edge_end_keys, keys[np.isin(end_folds, folds)]).any(axis=0)
        return graph.with_edges(edges[~self.hidden_by(edges[asked])])

    def _deal(self, draw: Array) -> Array:
        """A fold for each item, in turn by the order of their draws. Items with the same draw stay together."""
        return np.unique(draw, return_inverse=True)[1] % max(self.contexts, MIN_FOLDS)

    @cached_property
    def _label_folds(self) -> Array:
        labelled = self.graph.label >= 0
        folds = np.full(len(labelled), -1)
        folds[labelled] = self._deal(self.graph.nodes.hashes[labelled])
        return folds

    @cached_property
    def _edge_folds(self) -> Array:
        """An edge shares its fold with its mirror and its twins."""
        edges = self.graph.edges
        ends = np.sort(self.graph.nodes.hashes[np.stack([edges.source, edges.target])], axis=0)
        return self._deal(uniform(*ends, connected_components(self.twins)[1][edges.relation]))

    def _end_keys(self, node: Array, relation: Array, side: Array | int) -> Array:
        """One integer for a node as the source (`side` 0) or the target (1) of a relation."""
        return (node * len(self.graph.relations) + relation) * 2 + side * ~self.graph.symmetric[relation]

    @cached_property
    def _edge_end_keys(self) -> Array:
        """[2, edges]."""
        edges = self.graph.edges
        return np.stack(
            [self._end_keys(end, edges.relation, side) for side, end in enumerate((edges.source, edges.target))]
        )

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        """The sorted keys of all ranking questions that the graph has answers to, and the fold of each."""
        keys = np.unique(self._edge_end_keys)
        node, edge_type = np.divmod(keys, max(2 * len(self.graph.relations), 1))
        return keys, self._deal(uniform(self.graph.nodes.hashes[node], edge_type))

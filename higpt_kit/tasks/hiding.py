"""The one place where an asked label, or an asked edge with its mirror and its inverse, is hidden."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, expand, groups_of, stable_order
from higpt_kit.graph.kinship import twins
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.questions import Questions

MAX_GROUPS = 8


class Hider:
    """Hides from `graph`. Which relations are twins is judged on `known`, if there is a fuller graph."""

    def __init__(self, graph: Graph, known: Graph | None = None) -> None:
        self.graph, self.known = graph, known or graph

    @cached_property
    def _by_pair(self) -> tuple[Array, Array]:
        pairs = self.graph.pair_keys(self.graph.edges.source, self.graph.edges.target)
        order = stable_order(pairs)
        return pairs[order], order

    @cached_property
    def twins(self) -> Array:
        return twins(self.known)

    def giveaways(self, source: Array, relations: Array, target: Array) -> tuple[Array, Array]:
        """(question, edge) for each edge between a question's ends, either way, of an asked relation or its twin.

        `relations` is [questions, places], padded with -1.
        """
        pair, (pairs, order) = self.graph.pair_keys(source, target), self._by_pair
        first = np.searchsorted(pairs, pair)
        question, step = expand(np.searchsorted(pairs, pair, side="right") - first)
        edge = order[first[question] + step]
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

    def stage(self, questions: Questions) -> Iterator[tuple[Array, Graph, float]]:
        """Deal questions into groups, and give each group's positions, graph and horizon.

        A group's graph lacks whatever would answer any of its questions. Questions with nothing to hide share the
        whole graph; up to `MAX_GROUPS` others get a graph each, and more than that share them.
        """
        graph = self.graph
        if questions.task == "classify":
            question = np.flatnonzero(graph.label[questions.source] >= 0)
            item = identity = questions.source[question]
        elif questions.task == "rank":
            question = item = identity = np.zeros(0, np.int64)
        else:
            question, item = self.giveaways_of(questions)
            identity = graph.pair_keys(questions.source, questions.target)[question]
        group = np.full(len(questions), -1)
        group[question] = np.unique(identity, return_inverse=True)[1] % MAX_GROUPS
        if graph.timed and (early := questions.cutoff <= np.nanmax(graph.edges.time, initial=-np.inf)).any():
            moments, moment = np.unique(questions.cutoff[early], return_inverse=True)
            group[early] = MAX_GROUPS + moment * MAX_GROUPS // len(moments)
        for number, members in groups_of(group):
            hidden = item[group[question] == number]
            horizon = questions.cutoff[members].min() if number >= MAX_GROUPS else np.inf
            if not len(hidden):
                yield members, graph, horizon
            elif questions.task == "classify":
                yield members, graph.with_labels(np.bincount(hidden, minlength=len(graph.nodes)) == 0), horizon
            else:
                yield (
                    members,
                    graph.with_edges(graph.edges[np.bincount(hidden, minlength=len(graph.edges)) == 0]),
                    horizon,
                )

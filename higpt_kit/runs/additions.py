"""Relations and examples that were added to a run after training. They join whichever graph the run is used on."""

from dataclasses import replace
from typing import Self

import numpy as np

from higpt_kit.data.folder import merge_repeats
from higpt_kit.graph.relations import Entry, Relation
from higpt_kit.graph.store import TRAIN, Edges, Graph, Label
from higpt_kit.graph.text import words
from higpt_kit.yamlfile import Strict

Key = tuple[str, str]  # a node's type and id


class Additions(Strict):
    relations: dict[str, Entry] = {}
    edges: tuple[tuple[Key, str, Key], ...] = ()
    labels: tuple[tuple[Key, str], ...] = ()

    def __add__(self, other: Self) -> Self:
        return type(self)(
            relations=self.relations | other.relations,
            edges=self.edges + other.edges,
            labels=self.labels + other.labels,
        )

    def edges_in(self, graph: Graph) -> Edges:
        """The example edges whose relation and ends the graph has."""
        found = [
            (graph.nodes.find(*source), graph.relation_index.get(name, -1), graph.nodes.find(*target))
            for source, name, target in self.edges
        ]
        edges = Edges.of(*np.array([triple for triple in found if min(triple) >= 0]).reshape(-1, 3).T)
        return replace(edges, split=np.full(len(edges), TRAIN, np.int8))

    def join(self, graph: Graph) -> Graph:
        """The graph with the additions. Its own entry for a relation wins. Examples count as training data."""
        if self == Additions():
            return graph
        new = [
            Relation.named(name, entry) for name, entry in self.relations.items() if name not in graph.relation_index
        ]
        graph = replace(graph, relations=(*graph.relations, *new))
        examples = self.edges_in(graph)
        edges = graph.edges
        known = graph.holds(examples.source, examples.relation, examples.target)
        labels = list(graph.labels)
        label = graph.label.copy()
        split = graph.label_split.copy()
        for (kind, name), text in self.labels:
            if (node := graph.nodes.find(kind, name)) >= 0:
                if (kind, text) not in [(each.type, each.name) for each in labels]:
                    labels.append(Label(kind, text, words(text)))
                label[node] = [(each.type, each.name) for each in labels].index((kind, text))
                split[node] = TRAIN
        edges = merge_repeats(graph, edges + replace(examples, weight=np.where(known, 0, examples.weight)))
        return replace(graph, edges=edges, labels=tuple(labels), label=label, label_split=split)

"""Answers that a node's own text states."""

import re
from collections import Counter
from functools import cache, cached_property

import numpy as np

from higpt_kit.arrays import Array, generator, groups_of
from higpt_kit.graph.morphology import any_form, content_words
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.graph.text import fold, mentions, words

_CODE_BYTES = 2  # a label such as `1` or `A` would match by chance
_FIELD = re.compile(r"[.;,|(] ?(\w[\w ]{0,24}):(?=([^:;|]*))")  # ". Cast: Al Pacino, Val Kilmer"
_MIN_FIELD_USES = 3  # a rarer key is part of a title
_TEMPLATE_SHARE = 0.9
_MIN_TEMPLATE_EDGES = 10
_SAMPLE_EDGES = 200


class Texts:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.folded_name = cache(lambda node: fold(graph.nodes.name(node)))

    @cached_property
    def _phrases(self) -> list[set[str]]:
        """For each label, its name and its words."""
        return [
            {phrase for phrase in (fold(label.name), fold(label.words)) if len(phrase.encode()) > _CODE_BYTES}
            for label in self.graph.labels
        ]

    @cached_property
    def _by_start(self) -> dict[str, set[int]]:
        """The labels by the first two letters of a phrase, which all its forms share."""
        found: dict[str, set[int]] = {}
        for label, phrases in enumerate(self._phrases):
            for phrase in phrases:
                found.setdefault(phrase[:2], set()).add(label)
        return found

    @cached_property
    def _label_patterns(self) -> list[list[re.Pattern[str]]]:
        """For each label, its phrases in any form; as written, if one form is another label of that node type."""
        kind = self.graph.label_type

        def pattern(label: int, phrase: str) -> re.Pattern[str]:
            rivals = [other for other in self._by_start[phrase[:2]] if other != label and kind[other] == kind[label]]
            if any(any_form(phrase).fullmatch(rival) for other in rivals for rival in self._phrases[other] - {phrase}):
                return re.compile(rf"\b{re.escape(phrase)}\b")
            return any_form(phrase)

        return [[pattern(label, phrase) for phrase in phrases] for label, phrases in enumerate(self._phrases)]

    def labels_called(self, name: str) -> list[int]:
        """The labels of which a folded name is a form."""
        candidates = self._by_start.get(name[:2], ())
        return [label for label in candidates if any(each.fullmatch(name) for each in self._label_patterns[label])]

    def state_label(self, nodes: Array) -> Array:
        """[nodes]"""
        folded = self.graph.nodes.folded
        patterns = [self._label_patterns[label] for label in self.graph.label[nodes]]
        return np.array(
            [any(each.search(folded[node]) for each in own) for node, own in zip(nodes, patterns, strict=True)], bool
        )

    def state_edge(self, edges: Edges) -> Array:
        """[edges]: one end's text names the other end: with the relation, in a field, or as it does for nearly all."""
        stated = np.zeros(len(edges), bool)
        for node, other, templated in zip(
            (edges.source, edges.target), (edges.target, edges.source), self._templated, strict=True
        ):
            for row in np.flatnonzero(self._names(node, other)):
                relation = edges.relation[row]
                stated[row] |= (
                    self._names_relation(node[row], relation)
                    or self._in_field(node[row], other[row])
                    or (templated[relation] and self.folded_name(node[row]) != self.folded_name(other[row]))
                )
        return stated

    def _names(self, nodes: Array, others: Array) -> Array:
        folded = self.graph.nodes.folded
        pairs = zip(nodes.tolist(), others.tolist(), strict=True)
        return np.array([mentions(folded[node], self.folded_name(other)) for node, other in pairs], bool)

    def _names_relation(self, node: int, relation: int) -> bool:
        cues = self._cues[relation]
        return bool(cues) and all(any_form(cue).search(self.graph.nodes.folded[node]) for cue in cues)

    def _in_field(self, node: int, other: int) -> bool:
        fields = _FIELD.findall(self.graph.nodes.text[node])
        return any(mentions(fold(value), self.folded_name(other)) and key in self._field_keys for key, value in fields)

    @cached_property
    def _cues(self) -> list[list[str]]:
        names = [words(relation.name) for relation in self.graph.relations]
        return [content_words(name) or fold(name).split() for name in names]

    @cached_property
    def _field_keys(self) -> set[str]:
        uses = Counter(key for text in self.graph.nodes.text if ":" in text for key, _ in _FIELD.findall(text))
        return {key for key, count in uses.items() if count >= _MIN_FIELD_USES}

    @cached_property
    def _templated(self) -> Array:
        """[2, relations]: whether nearly every source's text names its target, and the reverse."""
        graph = self.graph
        templated = np.zeros((2, len(graph.relations)), bool)
        for relation, rows in groups_of(graph.edges.relation):
            if len(rows) >= _MIN_TEMPLATE_EDGES:
                own = graph.edges[generator(0, "templates").choice(rows, min(len(rows), _SAMPLE_EDGES), replace=False)]
                shares = self._names(own.source, own.target).mean(), self._names(own.target, own.source).mean()
                templated[:, relation] = np.array(shares) >= _TEMPLATE_SHARE
        return templated

"""Looking up relations and labels as users write them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from higpt_kit.data.cells import canonical_label
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.store import Graph, Label
from higpt_kit.graph.text import words


@dataclass(frozen=True)
class Candidates:
    """One question's. Its new labels follow those of the graph."""

    indices: list[int]
    statements: tuple[str, ...] = ()
    new_labels: tuple[Label, ...] = ()


def _lookup(index: Mapping[str, int]) -> Callable[[str], int | None]:
    """Finds a name as it is written, or in another letter case where that can mean only one."""
    counts = Counter(name.casefold() for name in index)
    folded = {name.casefold(): at for name, at in index.items() if counts[name.casefold()] == 1}
    return lambda name: index.get(name, folded.get(name.casefold()))


class Vocabulary:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._find_relation = _lookup(graph.relation_index)
        self._labels: dict[str, dict[str, int]] = {kind: {} for kind in graph.nodes.types}
        for index, label in enumerate(graph.labels):
            self._labels[label.type][label.name] = index
        self._find_label = {kind: _lookup(own) for kind, own in self._labels.items()}

    def relation(self, name: str) -> int:
        if (index := self._find_relation(name)) is None:
            hint = suggest(name, self.graph.relation_index)
            raise InputError(f"relation {name!r} is not in the relation table. Describe it there. {hint}")
        return index

    def labels(self, kind: str, named: list[str]) -> Candidates:
        """By default, all of the node type's. New ones are numbered in an order that does not depend on theirs."""
        find = self._find_label[kind]
        names = [name if name in self._labels[kind] else canonical_label(name) for name in named or self._labels[kind]]
        new = sorted({name for name in names if find(name) is None})
        added = {name: index for index, name in enumerate(new, len(self.graph.labels))}
        indices = [added[name] if (index := find(name)) is None else index for name in names]
        return Candidates(indices, new_labels=tuple(Label(kind, name, words(name)) for name in new))

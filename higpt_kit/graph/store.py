"""The one graph type. Arrays are never changed in place; a view is a new `Graph` that shares them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from higpt_kit.arrays import Array, find, hash_texts
from higpt_kit.config import HeldOut
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.text import fold, name_in, words

SPLITS = ("train", "valid", "test")
TRAIN, VALID, TEST = range(3)
UNSET = 3  # greater than the rest, so that the least split of an edge's repeats is the one to keep


@dataclass(frozen=True, eq=False)
class Nodes:
    """What is known of the nodes whatever the split."""

    ids: Sequence[str]
    types: tuple[str, ...]
    type: Array  # [nodes] index into `types`
    text: Sequence[str]
    time: Array  # [nodes], NaN where undated
    features: dict[str, pa.ChunkedArray] = field(default_factory=dict)  # each [nodes]: strings as typed, or numbers
    origin: Any = None  # the table that they were read from, without its columns, for messages
    label_time: Array | None = None  # [nodes] when each label came to be, NaN where unknown; None if no node says
    # Each [nodes], empty where a node has none. Nodes that are added later may lie past the end.
    names: Sequence[str] = ()
    aliases: Sequence[tuple[str, ...]] = ()
    titled: frozenset[str] = frozenset()  # the types whose texts are bare titles, which names keep whole

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def hashes(self) -> Array:
        """[nodes]: an identity that does not depend on the order of the file."""
        return hash_texts(f"{self.types[kind]}\x1f{name}" for kind, name in zip(self.type, self.ids, strict=True))

    @cached_property
    def by_id(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, name in enumerate(self.ids):
            found.setdefault(name, []).append(index)
        return found

    @cached_property
    def by_type(self) -> tuple[Array, Array]:
        """Node indices ordered by type, and the count of each type."""
        return np.argsort(self.type, kind="stable"), np.bincount(self.type, minlength=len(self.types))

    @cached_property
    def folded(self) -> list[str]:
        return [fold(text) for text in self.text]

    def find(self, kind: str, name: str) -> int:
        return next((node for node in self.by_id.get(name, ()) if self.types[self.type[node]] == kind), -1)

    def key(self, node: int) -> list[str]:
        return [self.types[self.type[node]], self.ids[node]]

    def words(self, node: int) -> str:
        """A node's text; one without any is known by its type."""
        return self.text[node] or words(self.types[self.type[node]])

    def name(self, node: int) -> str:
        given = self.names[node] if node < len(self.names) else ""
        titled = self.types[self.type[node]] in self.titled
        return given or name_in(self.text[node], titled) or " ".join(self.key(node))

    def take(self, rows: Array) -> Self:
        """Those nodes, in that order."""

        def picked[Item](items: Sequence[Item]) -> Sequence[Item]:
            return [items[row] for row in rows.tolist()] if items else ()

        return replace(
            self,
            ids=picked(self.ids),
            type=self.type[rows],
            text=picked(self.text),
            time=self.time[rows],
            features={name: cells.take(rows) for name, cells in self.features.items()},
            origin=None,
            label_time=None if self.label_time is None else self.label_time[rows],
            names=picked(self.names),
            aliases=picked(self.aliases),
        )


@dataclass(frozen=True, eq=False)
class Edges:
    """Parallel arrays, each [edges]."""

    source: Array
    relation: Array
    target: Array
    split: Array
    time: Array  # NaN where undated
    weight: Array

    @classmethod
    def of(cls, source: Array, relation: Array, target: Array, time: Array | None = None) -> Self:
        size = len(source)
        when = np.full(size, np.nan) if time is None else time
        source, relation, target = (np.asarray(part, dtype=np.int64) for part in (source, relation, target))
        return cls(source, relation, target, np.full(size, UNSET, np.int8), when, np.ones(size, np.float32))

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, which: Array | slice) -> Self:
        which = np.flatnonzero(which) if isinstance(which, np.ndarray) and which.dtype == bool else which  # quicker
        return type(self)(*(column[which] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.concatenate([column, getattr(other, name)]) for name, column in vars(self).items()))


@dataclass(frozen=True)
class Label:
    type: str  # each node type has its own label set
    name: str
    words: str


@dataclass(frozen=True, eq=False)
class Graph:
    name: str
    nodes: Nodes
    edges: Edges
    negatives: Edges
    relations: tuple[Relation, ...]
    labels: tuple[Label, ...]
    label: Array  # [nodes] index into `labels`, or -1
    label_split: Array  # [nodes]
    held_out: HeldOut | None = None  # from split.yaml
    timed: bool = False  # whether time orders any two edges of the whole graph
    dates: bool = False  # whether times are seconds since 1970, read from dates
    day_first: bool | None = None  # how its dates were written, where they showed it

    @cached_property
    def relation_index(self) -> dict[str, int]:
        return {relation.name: index for index, relation in enumerate(self.relations)}

    def require_relation(self, name: str, place: str) -> None:
        if name not in self.relation_index:
            raise InputError(f"{place}: {name!r} is not in the relation table. {suggest(name, self.relation_index)}")

    @cached_property
    def symmetric(self) -> Array:
        return np.array([relation.symmetric for relation in self.relations], dtype=bool)

    @cached_property
    def edge_counts(self) -> Array:
        return np.bincount(self.edges.relation, minlength=len(self.relations))

    @cached_property
    def by_relation(self) -> Array:
        """Edge indices ordered by relation."""
        return np.argsort(self.edges.relation, kind="stable")

    @cached_property
    def end_types(self) -> Array:
        """[2, relations, types]: what may be a source, and a target. From the table, else the edges, else any type."""
        allowed = np.zeros((2, len(self.relations), len(self.nodes.types)), dtype=bool)
        for side, end in enumerate((self.edges.source, self.edges.target)):
            allowed[side, self.edges.relation, self.nodes.type[end]] = True
        for index, relation in enumerate(self.relations):
            for side, declared in enumerate((relation.source, relation.target)):
                if declared:
                    allowed[side, index] = [kind in declared for kind in self.nodes.types]
                elif not allowed[side, index].any():
                    allowed[side, index] = True
        allowed[:, self.symmetric] = allowed[:, self.symmetric].any(axis=0)
        return allowed

    def fits(self, source: Array, relation: Array, target: Array) -> Array:
        kind = self.nodes.type
        return self.end_types[0, relation, kind[source]] & self.end_types[1, relation, kind[target]]

    @cached_property
    def label_type(self) -> Array:
        return np.array([self.nodes.types.index(label.type) for label in self.labels], dtype=np.int64)

    def keys(self, source: Array, relation: Array, target: Array) -> Array:
        """One integer a triple; a symmetric edge has the same one both ways."""
        swap = self.symmetric[relation] & (source > target)
        first, second = np.where(swap, target, source), np.where(swap, source, target)
        return (first * len(self.nodes) + second) * len(self.relations) + relation

    def pair_keys(self, source: Array, target: Array) -> Array:
        """One integer an unordered pair of nodes."""
        return np.minimum(source, target) * len(self.nodes) + np.maximum(source, target)

    @cached_property
    def _edge_keys(self) -> Array:
        return np.sort(self.keys(self.edges.source, self.edges.relation, self.edges.target))

    def holds(self, source: Array, relation: Array, target: Array) -> Array:
        """Whether each triple is an edge. The arguments broadcast."""
        return find(self._edge_keys, self.keys(source, relation, target)) >= 0

    def completes(self, node: int, relation: int, side: int) -> Array:
        """[nodes]: which make an edge with `node`, as its source (`side` 0) or its target (1)."""
        ends = self.edges.source, self.edges.target
        found = np.zeros(len(self.nodes), bool)
        for end in (0, 1) if self.symmetric[relation] else (side,):
            rows = np.flatnonzero(ends[1 - end] == node)
            found[ends[end][rows[self.edges.relation[rows] == relation]]] = True
        return found

    def show(self, source: int, relation: int, target: int) -> str:
        return f"{self.nodes.ids[source]} -{self.relations[relation].name}-> {self.nodes.ids[target]}"

    def with_edges(self, edges: Edges) -> Self:
        return replace(self, edges=edges)

    def map_edges(self, change: Callable[[Edges], Edges]) -> Self:
        """The same change to the edges and to the negatives."""
        return replace(self, edges=change(self.edges), negatives=change(self.negatives))

    def with_labels(self, visible: Array) -> Self:
        return replace(self, label=np.where(visible, self.label, -1))

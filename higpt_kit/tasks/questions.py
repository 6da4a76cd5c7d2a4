"""Questions as parallel arrays, and the true data that they are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from higpt_kit.arrays import Array, expand
from higpt_kit.graph.store import Edges, Graph

if TYPE_CHECKING:
    from higpt_kit.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Sample:
    """True edges and labels to make questions from."""

    graph: Graph  # all that is known to be true, which a wrong candidate must avoid
    edges: Edges
    nodes: Array  # labelled ones
    pool: Array  # [relations]: which may be candidates
    shown: Edges  # those that the questions' context has
    choices: int  # the most candidates to make up
    rng: np.random.Generator


@dataclass(frozen=True, eq=False)
class Questions:
    """Questions of one task. An unused end, relation, answer or candidate place holds -1.

    Candidates index the graph's labels, its relations or `statements`, as the task's `answer_kind` says.
    Where the answer is a node, there are no candidates and one end is missing.
    """

    task: Task
    source: Array  # [questions]; the node, for a question about one
    relation: Array  # [questions]
    target: Array  # [questions]
    candidates: Array  # [questions, places]
    answer: Array  # [questions] a place, or a node
    cutoff: Array  # [questions]; only what came before it may be seen
    statements: Sequence[str] = ()
    top: Array | None = None  # [questions] how many nodes to list

    @classmethod
    def about(
        cls,
        task: Task,
        edges: Edges,
        answer: Array,
        candidates: Array | None = None,
        statements: Sequence[str] = (),
    ) -> Self:
        """One question an edge, asked at the edge's time. By default the candidates are the task's `choices`."""
        if candidates is None:
            statements = task.choices
            candidates = np.tile(np.arange(len(statements)), (len(edges), 1))
        cutoff = np.where(np.isnan(edges.time), np.inf, edges.time)
        return cls(task, edges.source, edges.relation, edges.target, candidates, answer, cutoff, statements)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, which: Array | slice) -> Self:
        parts: dict[str, Any] = {column.name: getattr(self, column.name) for column in fields(self)}
        parts.update({name: part[which] for name, part in parts.items() if isinstance(part, np.ndarray)})
        return type(self)(**parts)

    @property
    def given_and_side(self) -> tuple[Array, Array]:
        """For ranking: the end that is given, and which is missing: the source (0) or the target (1)."""
        return np.maximum(self.source, self.target), (self.target < 0).astype(int)

    @property
    def real(self) -> Array:
        """[questions, places]: which places hold a candidate."""
        return self.candidates >= 0

    @property
    def truth(self) -> Array:
        """[questions]: the right candidate."""
        return self.candidates[np.arange(len(self)), self.answer]

    def triples(self) -> Edges:
        """Each with its question's cut-off as its time, as also in the next two methods."""
        return Edges.of(self.source, self.relation, self.target, self.cutoff)

    def candidate_triples(self) -> Edges:
        """Where the candidates are relations, a triple for each."""
        return replace(self.triples()[np.nonzero(self.real)[0]], relation=self.candidates[self.real])

    def completed_by(self, nodes: Array) -> Edges:
        """Where an end is missing, the triples with these nodes in its place."""
        source, target = (np.where(end < 0, nodes, end) for end in (self.source, self.target))
        return Edges.of(source, self.relation, target, self.cutoff)

    def by_place(self, scores: Array) -> Array:
        """From a score for each candidate to [questions, places]."""
        table = np.zeros(self.candidates.shape, scores.dtype)
        table[self.real] = scores
        return table

    def with_a_choice(self) -> Self:
        return self[self.real.sum(axis=1) > 1]

    def ends(self, row: int) -> dict[str, int]:
        """The nodes that one question names, by the keys that users give them."""
        named = zip(self.task.ends, (self.source[row], self.target[row]), strict=False)
        return {key: int(node) for key, node in named if node >= 0}

    def words(self, graph: Graph, row: int) -> list[str]:
        """One question's candidates, as users name them."""
        return [self.task.words(graph, self, each) for each in self.candidates[row].tolist() if each >= 0]


def padded(rows: Sequence[Sequence[int]]) -> Array:
    matrix = np.full((len(rows), max(map(len, rows), default=0)), -1)
    for line, row in zip(matrix, rows, strict=True):
        line[: len(row)] = row
    return matrix


def packed(allowed: Array) -> Array:
    """Turn a [questions, all] mask into each question's candidates."""
    owner, place = expand(allowed.sum(axis=1))
    matrix = np.full((len(allowed), place.max(initial=0) + 1), -1)
    matrix[owner, place] = np.nonzero(allowed)[1]
    return matrix


def dated(graph: Graph, edges: Edges) -> Edges:
    """The edges, without their times if those order nothing."""
    return edges if graph.timed else replace(edges, time=np.full(len(edges), np.nan))


def classifiable(graph: Graph, nodes: Array) -> Array:
    """Those of the nodes whose type has labels to choose between."""
    return nodes[np.bincount(graph.label_type, minlength=len(graph.nodes.types))[graph.nodes.type[nodes]] > 1]


def label_cutoffs(graph: Graph, nodes: Array) -> Array:
    """A label is asked about just after its `label_time`. Without one, the question sees the whole graph."""
    time = np.full(len(nodes), np.nan) if graph.nodes.label_time is None else graph.nodes.label_time[nodes]
    return np.where(np.isnan(time), np.inf, np.nextafter(time, np.inf))


def distractors(known: Graph, edges: Edges, pool: Array) -> Array:
    """[edges, relations]: the relations of the pool that fit the two node types and are not true of the pair."""
    source = edges.source[:, None]
    every = np.arange(len(known.relations))
    target = edges.target[:, None]
    return (
        pool
        & known.fits(source, every, target)
        & ~known.holds(source, every, target)
        & (every != edges.relation[:, None])
    )


def either_way(graph: Graph, edges: Edges, rng: np.random.Generator) -> Edges:
    """Turn half of the symmetric edges round, so that the way they were stored is no clue."""
    turn = graph.symmetric[edges.relation] & (rng.random(len(edges)) < 0.5)
    return replace(
        edges, source=np.where(turn, edges.target, edges.source), target=np.where(turn, edges.source, edges.target)
    )

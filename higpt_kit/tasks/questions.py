"""Questions as parallel arrays, and the edges and labels that each must not see."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from higpt_kit.arrays import Array, expand
from higpt_kit.graph.store import Edges, Graph

Task = Literal["classify", "judge", "infer", "consequence", "rank"]
JUDGMENTS = ("yes", "no")


@dataclass(frozen=True, eq=False)
class Questions:
    """Questions of one task. An unused end, relation, answer or candidate place holds -1.

    Candidates index the graph's labels (classify), its relations (infer), `JUDGMENTS` (judge)
    or `statements` (consequence). A rank question has one end and no candidates; its answer is a node.
    """

    task: Task
    source: Array  # [questions]; the node, for classify
    relation: Array  # [questions]
    target: Array  # [questions]
    candidates: Array  # [questions, places]
    answer: Array  # [questions] a place
    cutoff: Array  # [questions]; only what came before it may be seen
    statements: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        task: Task,
        source: Array,
        *,
        relation: Array | None = None,
        target: Array | None = None,
        candidates: Array | None = None,
        answer: Array | None = None,
        time: Array | None = None,
        statements: Sequence[str] = (),
    ) -> Self:
        unused = np.full(len(source), -1)
        relation, target, answer = (unused if part is None else part for part in (relation, target, answer))
        if candidates is None:
            candidates = np.tile(np.arange(2 if task == "judge" else 0), (len(source), 1))
        cutoff = np.full(len(source), np.inf) if time is None else np.where(np.isnan(time), np.inf, time)
        return cls(task, source, relation, target, candidates, answer, cutoff, statements)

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

    def as_edges(self) -> Edges:
        """The triple that each question is about, true or not. Not for classification."""
        source, target = (np.where(end < 0, self.answer, end) for end in (self.source, self.target))
        return Edges.of(source, self.truth if self.task == "infer" else self.relation, target)

    def words(self, graph: Graph, candidate: int) -> str:
        """A candidate as users name it."""
        if self.task == "classify":
            return graph.labels[candidate].name
        if self.task == "infer":
            return graph.relations[candidate].name
        return JUDGMENTS[candidate] if self.task == "judge" else self.statements[candidate]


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


def timing(graph: Graph, edges: Edges) -> Array | None:
    return edges.time if graph.timed else None


def label_timing(graph: Graph, nodes: Array) -> Array | None:
    """A label is asked about just after its `label_time`. Without one, the question sees the whole graph."""
    return None if graph.nodes.label_time is None else np.nextafter(graph.nodes.label_time[nodes], np.inf)


def classify_questions(graph: Graph, nodes: Array) -> Questions:
    """Ask for the labels of labelled nodes, among all the labels of their type. One with no choice is dropped."""
    candidates = packed(graph.label_type == graph.nodes.type[nodes, None])
    answer = (candidates == graph.label[nodes, None]).argmax(axis=1)
    asked = Questions.of("classify", nodes, candidates=candidates, answer=answer, time=label_timing(graph, nodes))
    return asked[asked.real.sum(axis=1) > 1]


def distractors(known: Graph, edges: Edges, pool: Array) -> Array:
    """[edges, relations]: the relations of the pool that fit the two node types and are not true of the pair."""
    source, every, target = edges.source[:, None], np.arange(len(known.relations)), edges.target[:, None]
    return (
        pool
        & known.fits(source, every, target)
        & ~known.holds(source, every, target)
        & (every != edges.relation[:, None])
    )


def infer_questions(known: Graph, edges: Edges, pool: Array) -> Questions:
    """Ask which relation links each edge's ends. A question with no choice is dropped."""
    allowed = distractors(known, edges, pool)
    allowed[np.arange(len(edges)), edges.relation] = True
    candidates = packed(allowed)
    answer = (candidates == edges.relation[:, None]).argmax(axis=1)
    asked = Questions.of(
        "infer", edges.source, target=edges.target, candidates=candidates, answer=answer, time=timing(known, edges)
    )
    return asked[asked.real.sum(axis=1) > 1]


def either_way(graph: Graph, edges: Edges, rng: np.random.Generator) -> Edges:
    """Turn half of the symmetric edges round, so that the way they were stored is no clue."""
    turn = graph.symmetric[edges.relation] & (rng.random(len(edges)) < 0.5)
    return replace(
        edges, source=np.where(turn, edges.target, edges.source), target=np.where(turn, edges.source, edges.target)
    )

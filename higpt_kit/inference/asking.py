"""Questions as users write them, checked and looked up in a graph."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveInt,
    Tag,
    ValidationError,
    model_validator,
)

from higpt_kit.arrays import starts_of
from higpt_kit.data.cells import canonical_label, parse_date
from higpt_kit.data.node_lists import find_node
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.store import Graph, Label
from higpt_kit.graph.text import clean, words
from higpt_kit.inference.inline import InlineNode
from higpt_kit.tasks.questions import Questions, Task, padded

MAX_CANDIDATES = 10_000
_NEEDS = {
    "classify": ("node",),
    "judge": ("source", "relation", "target"),
    "infer": ("source", "target"),
    "consequence": ("source", "relation", "target", "candidates"),
    "rank": ("relation",),
}

Name = Annotated[str, Field(min_length=1)]
Known = Name | tuple[Name, Name]
Given = str | bytes | dict[str, Any]  # a question, as JSON or parsed


class NewEdge(BaseModel):
    """From the new node to `target`, or to it from `source`."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    relation: Name
    source: Known | None = None
    target: Known | None = None


class NewNode(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid")

    type: Name
    text: str = ""
    id: Name | None = None
    name: str = ""
    edges: list[NewEdge] = []


Node = Annotated[
    Annotated[Known, Tag("id")] | Annotated[NewNode, Tag("new node")],
    Discriminator(lambda given: "new node" if isinstance(given, Mapping | NewNode) else "id"),
]


class Question(BaseModel):
    """Other keys, such as an id or the known answer, are the user's own and are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, frozen=True)

    task: Annotated[Task, BeforeValidator(lambda task: task.strip().lower() if isinstance(task, str) else task)]
    node: Node | None = None
    source: Node | None = None
    relation: Name | None = None
    target: Node | None = None
    candidates: Annotated[list[Name], Field(min_length=1, max_length=MAX_CANDIDATES)] | None = None
    top: PositiveInt = 10
    time: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Keys may be in any letter case. A near miss is the user's own key, unless it can only be a slip."""
        if not isinstance(given, dict):
            return given
        given = {str(key).strip().lower(): value for key, value in given.items()} | given
        if "candidate" in given and "candidates" not in given:
            raise ValueError("unknown key 'candidate'. Did you mean 'candidates'?")
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if missing := [name for name in _NEEDS[self.task] if getattr(self, name) is None]:
            raise ValueError(f"a {self.task} question needs {' and '.join(missing)}")
        if self.task == "rank" and (self.source is None) == (self.target is None):
            raise ValueError("a rank question needs either source or target")
        return self


def parse_question(given: Given) -> Question:
    try:
        return Question.model_validate(given) if isinstance(given, dict) else Question.model_validate_json(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"{part}: " for part in first["loc"] if part in (*Question.model_fields, *NewNode.model_fields))
        raise InputError(field + first["msg"].removeprefix("Value error, ")) from None


@dataclass(frozen=True)
class Resolved:
    """One question, in indices. Its own new nodes and labels follow those of the graph."""

    task: Task
    source: int
    relation: int
    target: int
    candidates: list[int]
    time: float
    top: int
    statements: tuple[str, ...] = ()
    new_nodes: tuple[InlineNode, ...] = ()
    new_labels: tuple[Label, ...] = ()


def _lookup(index: Mapping[str, int]) -> Callable[[str], int | None]:
    """Finds a name as it is written, or in another letter case where that can mean only one."""
    counts = Counter(name.casefold() for name in index)
    folded = {name.casefold(): at for name, at in index.items() if counts[name.casefold()] == 1}
    return lambda name: index.get(name, folded.get(name.casefold()))


class Resolver:
    """Looks questions up, each on its own."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._find_relation = _lookup(graph.relation_index)
        self._labels: dict[str, dict[str, int]] = {kind: {} for kind in graph.nodes.types}
        for index, label in enumerate(graph.labels):
            self._labels[label.type][label.name] = index
        self._find_label = {kind: _lookup(own) for kind, own in self._labels.items()}

    def _inline(self, given: NewNode) -> InlineNode:
        nodes = self._graph.nodes
        if given.type not in nodes.types:
            raise InputError(f"{self._graph.name} has no node type {given.type!r}. {suggest(given.type, nodes.types)}")
        if given.id and nodes.find(given.type, given.id) >= 0:
            raise InputError(
                f"the new node's id {given.id!r} is taken. Give another, or ask about that node by its id."
            )
        if any((edge.source is None) == (edge.target is None) for edge in given.edges):
            raise InputError("each edge of a new node needs either source or target.")
        edges = {(self.node(edge.source), self.relation(edge.relation), self.node(edge.target)) for edge in given.edges}
        return InlineNode(nodes.types.index(given.type), given.id, clean(given.text), given.name, tuple(sorted(edges)))

    def node(self, given: Known | None) -> int:
        return -1 if given is None else find_node(self._graph.nodes, given, self._graph.name)

    def relation(self, name: str | None) -> int:
        if name is None:
            return -1
        if (index := self._find_relation(name)) is None:
            known = self._graph.relation_index
            raise InputError(
                f"relation {name!r} is not in the relation table. Describe it there. {suggest(name, known)}"
            )
        return index

    def _time(self, given: str | None) -> float:
        graph = self._graph
        if given is None or not (graph.timed or graph.nodes.label_time is not None):
            return np.nan
        try:
            return parse_date(given, graph.day_first) if graph.dates else float(given)
        except (ValueError, OverflowError) as error:
            cause = error if graph.dates else f"{given!r} is not a number, as the graph's times are."
            raise InputError(f"time {cause}") from None

    def _label_candidates(self, kind: str, named: list[str]) -> tuple[list[int], tuple[Label, ...]]:
        """The candidates, and the labels among them that are new, in an order that does not depend on theirs."""
        if not named:
            return list(self._labels[kind].values()), ()
        find = self._find_label[kind]
        names = [name if name in self._labels[kind] else canonical_label(name) for name in named]
        new = sorted({name for name in names if find(name) is None})
        added = {name: index for index, name in enumerate(new, len(self._graph.labels))}
        candidates = [added[name] if (index := find(name)) is None else index for name in names]
        return candidates, tuple(Label(kind, name, words(name)) for name in new)

    def __call__(self, question: Question) -> Resolved:
        graph, task = self._graph, question.task
        given = [question.node, None] if task == "classify" else [question.source, question.target]
        ends = [self._inline(end) if isinstance(end, NewNode) else self.node(end) for end in given]
        new_nodes = tuple(dict.fromkeys(end for end in ends if isinstance(end, InlineNode)))
        source, target = (
            len(graph.nodes) + new_nodes.index(end) if isinstance(end, InlineNode) else end for end in ends
        )
        kinds = [end.type if isinstance(end, InlineNode) else graph.nodes.type[end] for end in ends]
        relation = self.relation(question.relation) if "relation" in _NEEDS[task] else -1
        named = list(dict.fromkeys(question.candidates or ()))
        candidates = [0, 1] if task == "judge" else []
        new_labels: tuple[Label, ...] = ()
        if task == "classify":
            candidates, new_labels = self._label_candidates(graph.nodes.types[kinds[0]], named)
        elif task == "infer":
            fitting = np.flatnonzero(graph.end_types[0, :, kinds[0]] & graph.end_types[1, :, kinds[1]])
            candidates = [self.relation(name) for name in named] or fitting.tolist()
        elif task == "consequence":
            candidates = list(range(len(named)))
        if task != "rank" and not candidates:
            raise InputError(
                f"the graph has no {'label' if task == 'classify' else 'relation'} for such nodes. Give candidates."
            )
        candidates = list(dict.fromkeys(candidates))
        statements = tuple(named) if task == "consequence" else ()
        time = self._time(question.time)
        return Resolved(
            task, source, relation, target, candidates, time, question.top, statements, new_nodes, new_labels
        )


def stacked(same_task: Sequence[Resolved]) -> Questions:
    source, relation, target, time = (
        np.array([getattr(each, name) for each in same_task]) for name in ("source", "relation", "target", "time")
    )
    candidates = padded([each.candidates for each in same_task])
    first_statement = starts_of(np.array([len(each.statements) for each in same_task]))
    return Questions.of(
        same_task[0].task,
        source,
        relation=relation,
        target=target,
        candidates=np.where(candidates >= 0, candidates + first_statement[:, None], -1),
        time=time,
        statements=[text for each in same_task for text in each.statements],
    )

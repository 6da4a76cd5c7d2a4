"""Questions as users write them, checked and looked up in a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.cells import parse_date
from higpt_kit.graph.node_lists import find_node
from higpt_kit.graph.store import UNSET, Edges, Graph, Label, Nodes
from higpt_kit.graph.text import clean, words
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
    def _no_misspelt_key(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            meant = _SPELLINGS.get(key.strip().lower(), key)
            if meant != key and meant not in given:
                raise ValueError(f"unknown key {key!r}. Did you mean {meant!r}?")
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if missing := [name for name in _NEEDS[self.task] if getattr(self, name) is None]:
            raise ValueError(f"a {self.task} question needs {' and '.join(missing)}")
        if self.task == "rank" and (self.source is None) == (self.target is None):
            raise ValueError("a rank question needs either source or target")
        return self


_SPELLINGS = {spelt: name for name in Question.model_fields for spelt in (name, name + "s", name[:-1])}


def parse_question(given: Given) -> Question:
    try:
        return Question.model_validate(given) if isinstance(given, dict) else Question.model_validate_json(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"{part}: " for part in first["loc"] if part in (*Question.model_fields, *NewNode.model_fields))
        raise InputError(field + first["msg"].removeprefix("Value error, ")) from None


@dataclass(frozen=True)
class Resolved:
    """One question, in indices."""

    task: Task
    source: int
    relation: int
    target: int
    candidates: list[int]
    time: float
    top: int


class Resolver:
    """Looks questions up. A node, label or statement that is new gets the next free index."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.labels = {(label.type, label.name): index for index, label in enumerate(graph.labels)}
        self.statements: dict[str, int] = {}
        self.new_nodes: dict[str, tuple[int, NewNode]] = {}  # by their JSON
        self.new_edges: list[tuple[int, int, int]] = []
        self.kinds: dict[int, int] = {}  # of the new nodes

    def graph(self) -> Graph:
        """The graph with every node and label that the questions so far have brought."""
        graph, nodes = self._graph, self._graph.nodes
        if labels := [Label(kind, name, words(name)) for kind, name in list(self.labels)[len(graph.labels) :]]:
            graph = replace(graph, labels=(*graph.labels, *labels))
        if not (new := [node for _, node in self.new_nodes.values()]):
            return graph

        def longer(values: Array, fill: Any) -> Array:
            return np.concatenate([values, np.full(len(new), fill, values.dtype)])

        ids, text = (
            [node.id or f"new {number}" for number, node in enumerate(new, 1)],
            [clean(node.text) for node in new],
        )
        nodes = Nodes(
            [*nodes.ids, *ids],
            nodes.types,
            np.append(nodes.type, list(self.kinds.values())),
            [*nodes.text, *text],
            longer(nodes.time, np.nan),
        )
        edges = graph.edges + Edges.of(*np.array(list(dict.fromkeys(self.new_edges))).reshape(-1, 3).T)
        return replace(
            graph, nodes=nodes, edges=edges, label=longer(graph.label, -1), label_split=longer(graph.label_split, UNSET)
        )

    def _kind(self, node: int) -> int:
        return self.kinds[node] if node in self.kinds else int(self._graph.nodes.type[node])

    def _new_node(self, given: NewNode) -> int:
        nodes, key = self._graph.nodes, given.model_dump_json()
        if key not in self.new_nodes:
            if given.type not in nodes.types:
                raise InputError(
                    f"{self._graph.name} has no node type {given.type!r}. {suggest(given.type, nodes.types)}"
                )
            if given.id and nodes.find(given.type, given.id) >= 0:
                raise InputError(
                    f"the new node's id {given.id!r} is taken. Give another, or ask about that node by its id."
                )
            if any((edge.source is None) == (edge.target is None) for edge in given.edges):
                raise InputError("each edge of a new node needs either source or target.")
            node = len(nodes) + len(self.new_nodes)
            triples = [
                (self.node(edge.source), self.relation(edge.relation), self.node(edge.target)) for edge in given.edges
            ]
            self.new_edges += [
                (node, relation, target) if source < 0 else (source, relation, node)
                for source, relation, target in triples
            ]
            self.new_nodes[key], self.kinds[node] = (node, given), nodes.types.index(given.type)
        return self.new_nodes[key][0]

    def node(self, given: Known | NewNode | None) -> int:
        if given is None:
            return -1
        if isinstance(given, NewNode):
            return self._new_node(given)
        return find_node(self._graph.nodes, given, self._graph.name)

    def relation(self, name: str | None) -> int:
        index = self._graph.relation_index
        if name is not None and name not in index:
            raise InputError(
                f"relation {name!r} is not in the relation table. Describe it there. {suggest(name, index)}"
            )
        return -1 if name is None else index[name]

    def _time(self, given: str | None) -> float:
        if given is None or not self._graph.timed:
            return np.nan
        try:
            return parse_date(given) if self._graph.dates else float(given)
        except ValueError, OverflowError:
            raise InputError(
                f"time {given!r} is not {'a date' if self._graph.dates else 'a number'}, as the graph's times are."
            ) from None

    def __call__(self, question: Question) -> Resolved:
        graph, task = self._graph, question.task
        source = self.node(question.node if task == "classify" else question.source)
        target = -1 if task == "classify" else self.node(question.target)
        relation = self.relation(question.relation) if "relation" in _NEEDS[task] else -1
        named, time = list(dict.fromkeys(question.candidates or ())), self._time(question.time)
        candidates = [0, 1] if task == "judge" else []
        if task == "classify":
            kind = graph.nodes.types[self._kind(source)]
            named = named or [label.name for label in graph.labels if label.type == kind]
            candidates = [self.labels.setdefault((kind, name), len(self.labels)) for name in named]
            if graph.timed and np.isnan(time) and source not in self.kinds:
                time = np.nextafter(graph.nodes.time[source], np.inf)
        elif task == "infer":
            fitting = np.flatnonzero(
                graph.end_types[0, :, self._kind(source)] & graph.end_types[1, :, self._kind(target)]
            )
            candidates = [self.relation(name) for name in named] or fitting.tolist()
        elif task == "consequence":
            candidates = [self.statements.setdefault(text, len(self.statements)) for text in named]
        if task != "rank" and not candidates:
            raise InputError(
                f"the graph has no {'label' if task == 'classify' else 'relation'} for such nodes. Give candidates."
            )
        return Resolved(task, source, relation, target, candidates, time, question.top)

    def questions(self, same_task: Sequence[Resolved]) -> Questions:
        source, relation, target, time = (
            np.array([getattr(each, name) for each in same_task]) for name in ("source", "relation", "target", "time")
        )
        candidates = padded([each.candidates for each in same_task])
        return Questions.of(
            same_task[0].task,
            source,
            relation=relation,
            target=target,
            candidates=candidates,
            time=time,
            statements=list(self.statements),
        )

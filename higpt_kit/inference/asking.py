"""Questions as users write them, checked and looked up in a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    PositiveInt,
    Tag,
    ValidationError,
    model_validator,
)

from higpt_kit.arrays import starts_of
from higpt_kit.data.cells import parse_date
from higpt_kit.data.node_lists import find_node
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.graph.text import clean
from higpt_kit.inference.inline import InlineNode
from higpt_kit.tasks.questions import Questions, padded
from higpt_kit.tasks.task import Task
from higpt_kit.tasks.vocabulary import Candidates, Vocabulary

MAX_CANDIDATES = 10_000
ASK = "ask"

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

    task: Annotated[str, AfterValidator(str.lower)]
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


class InWords(Question):
    """The task `ask`. To other tasks, these keys are the user's own."""

    question: str | None = None
    plan: str | None = None


def parse_question(given: Given) -> Question:
    question = _parse(given, Question)
    return _parse(given, InWords) if question.task == ASK else question


def _parse(given: Given, kind: type[Question]) -> Question:
    try:
        return kind.model_validate(given) if isinstance(given, dict) else kind.model_validate_json(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"{part}: " for part in first["loc"] if part in (*kind.model_fields, *NewNode.model_fields))
        raise InputError(field + first["msg"].removeprefix("Value error, ")) from None


@dataclass(frozen=True)
class Resolved:
    """One question, in indices. Its own new nodes and labels follow those of the graph."""

    task: Task
    source: int
    relation: int
    target: int
    candidates: Candidates
    time: float
    top: int
    new_nodes: tuple[InlineNode, ...]


class Resolver:
    """Looks questions up, each on its own."""

    def __init__(self, graph: Graph, tasks: Mapping[str, Task]) -> None:
        self._graph = graph
        self._tasks = tasks
        self._vocabulary = Vocabulary(graph)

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
        edges = {
            (self.node(edge.source), self._vocabulary.relation(edge.relation), self.node(edge.target))
            for edge in given.edges
        }
        return InlineNode(nodes.types.index(given.type), given.id, clean(given.text), given.name, tuple(sorted(edges)))

    def node(self, given: Known | None) -> int:
        return -1 if given is None else find_node(self._graph.nodes, given, self._graph.name)

    def time(self, given: str | None) -> float:
        graph = self._graph
        if given is None or not (graph.timed or graph.nodes.label_time is not None):
            return np.nan
        try:
            return parse_date(given, graph.day_first) if graph.dates else float(given)
        except (ValueError, OverflowError) as error:
            cause = error if graph.dates else f"{given!r} is not a number, as the graph's times are."
            raise InputError(f"time {cause}") from None

    def __call__(self, question: Question) -> Resolved:
        if (task := self._tasks.get(question.task)) is None:
            raise InputError(f"task {question.task!r} is none of {', '.join([*self._tasks, ASK])}.")
        if missing := [key for key in task.needs if getattr(question, key) is None]:
            raise InputError(f"a {task.name} question needs {' and '.join(missing)}")
        nodes = self._graph.nodes
        given = [*(getattr(question, key) for key in task.ends), None][:2]
        ends = [self._inline(end) if isinstance(end, NewNode) else self.node(end) for end in given]
        new_nodes = tuple(dict.fromkeys(end for end in ends if isinstance(end, InlineNode)))
        source, target = (len(nodes) + new_nodes.index(end) if isinstance(end, InlineNode) else end for end in ends)
        types = [end.type if isinstance(end, InlineNode) else -1 if end < 0 else int(nodes.type[end]) for end in ends]
        relation = (
            self._vocabulary.relation(question.relation) if question.relation and "relation" in task.needs else -1
        )
        found = task.candidates(self._vocabulary, types, list(dict.fromkeys(question.candidates or ())))
        candidates = replace(found, indices=list(dict.fromkeys(found.indices)))
        return Resolved(task, source, relation, target, candidates, self.time(question.time), question.top, new_nodes)


def stacked(same_task: Sequence[Resolved]) -> Questions:
    source, relation, target, time, top = (
        np.array([getattr(each, name) for each in same_task])
        for name in ("source", "relation", "target", "time", "top")
    )
    own = [each.candidates for each in same_task]
    candidates = padded([each.indices for each in own])
    first_statement = starts_of(np.array([len(each.statements) for each in own]))
    candidates = np.where(candidates >= 0, candidates + first_statement[:, None], -1)
    statements = [text for each in own for text in each.statements]
    unanswered = np.full(len(own), -1)
    asked = Questions.about(
        same_task[0].task, Edges.of(source, relation, target, time), unanswered, candidates, statements
    )
    return replace(asked, top=top)

"""Questions as users write them, checked and looked up in a graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.cells import parse_date
from higpt_kit.graph.store import Graph, Label
from higpt_kit.graph.text import words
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
Node = Name | tuple[Name, Name]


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
            meant = next((name for name in cls.model_fields if key.strip().lower() in (name, name + "s", name[:-1])), key)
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


def parse_question(given: str | dict[str, Any]) -> Question:
    try:
        return Question.model_validate_json(given) if isinstance(given, str) else Question.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"{part}: " for part in first["loc"][:1])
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
    """Looks questions up. A label or a statement that is new gets the next free index."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.labels = {(label.type, label.name): index for index, label in enumerate(graph.labels)}
        self.statements: dict[str, int] = {}

    @property
    def graph(self) -> Graph:
        """The graph with every label that the questions so far have named."""
        new = [Label(kind, name, words(name)) for kind, name in list(self.labels)[len(self._graph.labels) :]]
        return replace(self._graph, labels=(*self._graph.labels, *new)) if new else self._graph

    def node(self, given: Node | None) -> int:
        if given is None:
            return -1
        nodes = self._graph.nodes
        kind, name = (None, given) if isinstance(given, str) else given
        found = [node for node in nodes.by_id.get(name, []) if kind in (None, nodes.key(node)[0])]
        if not found:
            raise InputError(f"{self._graph.name} has no node {name!r}{f' of type {kind!r}' if kind else ''}.")
        if len(found) > 1:
            raise InputError(f"{len(found)} nodes have the id {name!r}. Give its type too, as in {nodes.key(found[0])}.")
        return found[0]

    def relation(self, name: str | None) -> int:
        index = self._graph.relation_index
        if name is not None and name not in index:
            raise InputError(f"relation {name!r} is not in the relation table. Describe it there. {suggest(name, index)}")
        return -1 if name is None else index[name]

    def _time(self, given: str | None) -> float:
        if given is None or not self._graph.timed:
            return np.nan
        try:
            return parse_date(given) if self._graph.dates else float(given)
        except (ValueError, OverflowError):
            raise InputError(f"time {given!r} is not {'a date' if self._graph.dates else 'a number'}, as the graph's times are.") from None

    def __call__(self, question: Question) -> Resolved:
        graph, task = self._graph, question.task
        source = self.node(question.node if task == "classify" else question.source)
        target = -1 if task == "classify" else self.node(question.target)
        relation = self.relation(question.relation) if "relation" in _NEEDS[task] else -1
        named, time = list(dict.fromkeys(question.candidates or ())), self._time(question.time)
        candidates = [0, 1] if task == "judge" else []
        if task == "classify":
            kind = graph.nodes.key(source)[0]
            named = named or [label.name for label in graph.labels if label.type == kind]
            candidates = [self.labels.setdefault((kind, name), len(self.labels)) for name in named]
            if graph.timed and np.isnan(time):
                time = np.nextafter(graph.nodes.time[source], np.inf)
        elif task == "infer":
            fitting = np.flatnonzero(graph.fits(np.array(source), np.arange(len(graph.relations)), np.array(target)))
            candidates = [self.relation(name) for name in named] or fitting.tolist()
        elif task == "consequence":
            candidates = [self.statements.setdefault(text, len(self.statements)) for text in named]
        if task != "rank" and not candidates:
            raise InputError(f"the graph has no {'label' if task == 'classify' else 'relation'} for such nodes. Give candidates.")
        return Resolved(task, source, relation, target, candidates, time, question.top)

    def questions(self, same_task: Sequence[Resolved]) -> Questions:
        source, relation, target, time = (np.array([getattr(each, name) for each in same_task]) for name in ("source", "relation", "target", "time"))
        candidates = padded([each.candidates for each in same_task])
        return Questions.of(same_task[0].task, source, relation=relation, target=target, candidates=candidates, time=time, statements=list(self.statements))

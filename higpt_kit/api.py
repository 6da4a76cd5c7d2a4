"""The Python interface: a trained model on a graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from higpt_kit.config import load_config
from higpt_kit.data.node_lists import Known
from higpt_kit.errors import InputError
from higpt_kit.extensions import name_of
from higpt_kit.graph.relations import Entry
from higpt_kit.graph.schema import check_rules
from higpt_kit.graph.store import Graph
from higpt_kit.inference.answering import Answerer
from higpt_kit.runs.additions import Additions
from higpt_kit.runs.loading import graph_for, load_model
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.facts import Basis, Step
from higpt_kit.yamlfile import Document

Node = Known | Mapping[str, Any]  # or a new node: type, text and perhaps id and edges


@dataclass(frozen=True)
class Prediction:
    answer: Any  # a string or None; for `ask`, a list of names, of values or of one number
    scores: dict[str, float] = field(default_factory=dict)  # probabilities; for ranking, best first
    explanation: dict[str, Any] = field(default_factory=dict)
    basis: Basis = "predicted"  # what the answer rests on
    known: list[list[str]] = field(default_factory=list)  # in ranking, the ends that the graph already has
    paths: list[list[Step]] = field(default_factory=list)  # the edges that a derived answer follows from
    nodes: list[list[str]] = field(default_factory=list)  # in ranking and `ask`, the types and ids of the answer
    named: list[list[str]] = field(default_factory=list)  # in `ask`, the nodes that its names were taken to mean
    confidence: float | None = None  # in `ask`
    plan: str | None = None  # in `ask`


_FIELDS = [each.name for each in fields(Prediction)]


class HiGPT:
    """`engine` may be changed at any time: `graph` never loads the LLM."""

    def __init__(self, run: Run, graph: Graph, engine: str = "full") -> None:
        self.engine = engine
        self._run = run
        self._added = Additions()
        self._answerer = Answerer(load_model(run), graph)

    @classmethod
    def from_pretrained(
        cls,
        run: str | Path,
        graph: Graph | str | Path | None = None,
        *,
        engine: str = "full",
        settings: Sequence[str] = (),
    ) -> Self:
        """A run folder, on a graph or a graph folder; by default the one that it was trained on."""
        opened = Run.open(run, settings)
        return cls(opened, graph_for(opened, graph, None), engine)

    @classmethod
    def train(
        cls,
        graph: str | Path,
        *settings: str,
        config: str | Path | None = None,
        encoder: type | None = None,
        tasks: Sequence[type] = (),
        predictors: Sequence[type] = (),
    ) -> Self:
        """What `higpt train` does, with the same `key=value` settings. Call it in one process only.

        `encoder`, `tasks` and `predictors` are classes of your own, as docs/extending.md shows.
        """
        from higpt_kit.pipeline.main_job import train_and_evaluate

        classes = {"encoder.module": [encoder] if encoder else [], "tasks": tasks, "predictors": predictors}
        named = [f"{setting}={','.join(map(name_of, own))}" for setting, own in classes.items() if own]
        done = train_and_evaluate(load_config(Path(config) if config else None, [f"graph={graph}", *named, *settings]))
        if done is None:
            raise InputError("HiGPT.train runs in one process. For several, launch recipes/train.py.")
        return cls.from_pretrained(done[0])

    @property
    def graph(self) -> Graph:
        return self._answerer.known

    @property
    def folder(self) -> Path:
        return self._run.folder

    def save_pretrained(self, folder: str | Path) -> None:
        """A new run folder, which keeps the relations that were added."""
        from higpt_kit.runs.save import derived_run

        with derived_run(self._run, Path(folder), self._added):
            pass

    def add_relation(
        self, name: str, description: str, *, examples: Iterable[tuple[Known, Known]] = (), **fields: Any
    ) -> None:
        """Describe a relation, with any other fields of a table's entry and perhaps (source, target) examples."""
        if name in self.graph.relation_index:
            raise InputError(f"The graph already has a relation {name!r}. Choose another name, or edit its table.")
        entry = Document(
            f"relation {name}", {"description": description, **fields}, {(key,): f"relation {name}" for key in fields}
        ).validate(Entry)
        resolver, key = self._answerer.resolver, self.graph.nodes.key
        edges = [(key(resolver.node(source)), name, key(resolver.node(target))) for source, target in examples]
        added = Additions.model_validate({"relations": {name: entry}, "edges": edges})
        graph = added.join(self.graph)
        check_rules(graph)
        self._added += added
        self._answerer = Answerer(self._answerer.model, graph, self._answerer.nodes)

    def predict(
        self, questions: Iterable[Mapping[str, Any]], *, explain: bool = False, blind: bool = False
    ) -> list[Prediction]:
        """Many questions at once, in the form that `higpt predict` reads; far quicker than one at a time.

        `blind` hides each question's own answer from the model.
        """
        placed = ((f"question {number}", dict(question)) for number, question in enumerate(questions, 1))
        answers = list(self._answerer.answer(placed, self.engine, explain, blind))
        if error := next((answer["error"] for answer in answers if "error" in answer), None):
            raise InputError(error)
        return [Prediction(**{name: answer[name] for name in _FIELDS if name in answer}) for answer in answers]

    def ask(self, question: str | None = None, *, plan: str | None = None) -> Prediction:
        """A question in words; or a plan, such as the corrected one of an earlier answer."""
        return self.predict([{"task": "ask", "question": question, "plan": plan}])[0]

    def classify(
        self, node: Node, candidates: Sequence[str] | None = None, *, explain: bool = False, blind: bool = False
    ) -> Prediction:
        """By default, among the labels of the node's type."""
        return self.predict(
            [{"task": "classify", "node": node, "candidates": candidates}], explain=explain, blind=blind
        )[0]

    def judge(
        self, source: Node, relation: str, target: Node, *, explain: bool = False, blind: bool = False
    ) -> Prediction:
        return self.predict(
            [{"task": "judge", "source": source, "relation": relation, "target": target}], explain=explain, blind=blind
        )[0]

    def infer(
        self,
        source: Node,
        target: Node,
        candidates: Sequence[str] | None = None,
        *,
        explain: bool = False,
        blind: bool = False,
    ) -> Prediction:
        """By default, among the relations that fit the two types."""
        return self.predict(
            [{"task": "infer", "source": source, "target": target, "candidates": candidates}],
            explain=explain,
            blind=blind,
        )[0]

    def rank(
        self,
        relation: str,
        *,
        source: Node | None = None,
        target: Node | None = None,
        top: int = 10,
        blind: bool = False,
    ) -> Prediction:
        """The likeliest nodes for the end that is not given, known edges aside."""
        return self.predict(
            [{"task": "rank", "source": source, "relation": relation, "target": target, "top": top}], blind=blind
        )[0]

    def embed(self, nodes: Iterable[Known] | None = None) -> NDArray[np.float32]:
        """[nodes, hidden]: the graph encoder's states; by default of every node, in the graph's order."""
        resolver = self._answerer.resolver
        index = (
            np.arange(len(self.graph.nodes))
            if nodes is None
            else np.array([resolver.node(node) for node in nodes], np.int64)
        )
        return self._answerer.model.heads.states(self._answerer.context, index, np.full(len(index), np.inf))

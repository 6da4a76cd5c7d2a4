"""Answering users' questions on a graph."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from higpt_kit.arrays import Array, Row
from higpt_kit.errors import InputError, suggest
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.splits import unmarked
from higpt_kit.graph.store import Graph
from higpt_kit.inference.asking import ASK, Given, InWords, Question, Resolved, Resolver, parse_question, stacked
from higpt_kit.inference.in_words import Asker
from higpt_kit.inference.inline import InlineNode, with_inline_nodes
from higpt_kit.instructions.chat import MARKS
from higpt_kit.models.explain import explain
from higpt_kit.models.model import Model
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.ruled import has_rule

_BATCH = 20_000  # questions held at once; or one a node, as each batch may cost several passes over the graph
_EXACT_WORK = 4_000_000  # nodes and edges, over all the contexts that a graph may need, before answers share folds
_NO_EXPLANATION = {"neighbours": [], "relations": {}, "evidence": {}, "prompt": ""}  # no model is asked about a fact


@dataclass(frozen=True)
class Options:
    predictor: Predictor
    explained: bool
    blind: bool  # hide each question's own answer


def questions_on_type(graph: Graph, kind: str, candidates: list[str] | None) -> Iterator[tuple[str, Given]]:
    """A classify question for every node of a type."""
    if kind not in graph.nodes.types:
        raise InputError(f"{graph.name} has no node type {kind!r}. {suggest(kind, graph.nodes.types)}")
    if not candidates and all(label.type != kind for label in graph.labels):
        raise InputError(f"No {kind} node has a label. Name the labels to choose from with --candidates.")
    names = (
        graph.nodes.ids[node] for node in np.flatnonzero(graph.nodes.type == graph.nodes.types.index(kind)).tolist()
    )
    return ((f"node {name}", {"task": "classify", "node": (kind, name), "candidates": candidates}) for name in names)


class Answerer:
    """The model sees the graph, less the edges and labels that are marked valid or test.

    An answer depends on the run, the graph and its own question, and on no other question.
    """

    def __init__(self, model: Model, graph: Graph, nodes: NodeVectors | None = None) -> None:
        self.model = model
        self.known = graph
        self._nodes = nodes

    @cached_property
    def nodes(self) -> NodeVectors:
        return self._nodes or self.model.node_vectors(self.known, self.model.encoder)

    @cached_property
    def hider(self) -> Hider:
        graph = self.known
        return Hider(unmarked(graph), graph, contexts=_EXACT_WORK // (len(graph.nodes) + len(graph.edges) + 1))

    @cached_property
    def asker(self) -> Asker:
        return Asker(self.known)

    @cached_property
    def context(self) -> Context:
        return self.model.context(self.hider.graph, Vectors(self.known, self.nodes, self.model.encoder))

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.known, self.model.tasks)

    def answer(
        self, questions: Iterable[tuple[str, Given]], engine: str = "full", explained: bool = False, blind: bool = False
    ) -> Iterator[Row]:
        """One answer a question, in order. Each question comes with its place, which an error names."""
        if engine not in self.model.predictors:
            raise InputError(f"engine is {engine!r}. Choose graph, llm or full, a control or a predictor of your own.")
        options = Options(self.model.predictors[engine], explained, blind)
        questions = iter(questions)
        for first in questions:
            batch = chain([first], islice(questions, max(_BATCH, len(self.known.nodes)) - 1))
            answers: dict[int, Row] = {}
            groups: dict[tuple, dict[int, Resolved]] = {}
            places = []
            for index, (place, given) in enumerate(batch):
                places.append(place)
                try:
                    question = parse_question(given)
                    if isinstance(question, InWords):
                        answers[index] = self._ask(question)
                        continue
                    each = self._resolve(question)
                except InputError as error:
                    answers[index] = {"error": str(error)}
                    continue
                # Questions share a graph only if they add the same to it. New nodes to classify add nothing.
                added = bool(each.new_nodes) if each.task.answer_kind == "label" else each.new_nodes
                groups.setdefault((each.task, each.candidates.new_labels, added), {})[index] = each
            for group in groups.values():
                numbers = list(group)
                answers |= {numbers[row]: answer for row, answer in self._group(list(group.values()), options)}
            for index, place in enumerate(places):
                answer = answers.pop(index)
                yield {"error": f"{place}: {answer['error']}"} if "error" in answer else answer

    def _ask(self, question: InWords) -> Row:
        time = self.resolver.time(question.time)
        answer = self.asker.ask(question.question, plan=question.plan, cutoff=np.inf if np.isnan(time) else time)
        return answer | {"about": {"task": ASK}}

    def _resolve(self, question: Question) -> Resolved:
        each = self.resolver(question)
        for node in each.new_nodes:
            self.model.encoder.require_readable([node.text])
        self.model.encoder.require_readable([label.words for label in each.candidates.new_labels])
        return each

    def _extended(self, graph: Graph) -> Answerer:
        return Answerer(self.model, graph, self.nodes.extended(graph.nodes, self.model.encoder))

    def _group(self, group: list[Resolved], options: Options) -> Iterator[tuple[int, Row]]:
        first = group[0]
        reader = self
        if labels := first.candidates.new_labels:
            reader = self._extended(replace(self.known, labels=(*self.known.labels, *labels)))
        if first.new_nodes and first.task.answer_kind == "label":
            return reader._guests(stacked(group), [each.new_nodes[0] for each in group], options)
        if first.new_nodes:
            reader = self._extended(with_inline_nodes(self.known, first.new_nodes))
        return reader._residents(stacked(group), options)

    def _contexts(self, asked: Questions, blind: bool) -> Iterator[tuple[Array, Context]]:
        for rows, graph, horizon in self.hider.stage(asked, blind):
            unchanged = graph is self.hider.graph and horizon == np.inf
            context = self.context if unchanged else self.model.context(graph, self.context.vectors, horizon)
            context.share_index(self.context)
            yield rows, context

    def _guests(self, asked: Questions, guests: list[InlineNode], options: Options) -> Iterator[tuple[int, Row]]:
        """Classify new nodes from the signals of the graph without them."""
        graph = with_inline_nodes(self.hider.graph, guests)
        vectors = Vectors(graph, self.nodes.extended(graph.nodes, self.model.encoder), self.model.encoder)
        asked = replace(asked, source=len(self.known.nodes) + np.arange(len(guests)))
        for rows, host in self._contexts(asked, blind=False):
            context = Context(graph, host.settings, host.seed, host.horizon, vectors=vectors, host=host)
            yield from zip(rows, self._predict(context, asked[rows], options), strict=True)

    def _residents(self, asked: Questions, options: Options) -> Iterator[tuple[int, Row]]:
        facts = {} if options.blind else asked.task.facts(self.hider, asked)
        settled = asked[np.array(list(facts), int)]
        if facts:
            told = asked.task.settled(self.known, settled, list(facts.values()))
            for (row, fact), answer in zip(facts.items(), told, strict=True):
                basis = "none" if answer["answer"] is None else fact.basis
                answer |= {"basis": basis, "about": _about(self.known, asked, row)}
                answer |= {"error": fact.error} if fact.error else {}
                answer |= {"paths": fact.paths} if fact.paths else {}
                yield row, answer | ({"explanation": _NO_EXPLANATION} if options.explained else {})
        rest = np.setdiff1d(np.arange(len(asked)), list(facts))
        for members, context in self._contexts(asked[rest], options.blind):
            yield from zip(rest[members], self._predict(context, asked[rest[members]], options), strict=True)

    def _predict(self, context: Context, asked: Questions, options: Options) -> Iterator[Row]:
        graph, task, heads = context.graph, asked.task, self.model.heads
        if (scores := options.predictor.predict(context, asked)) is None:
            raise InputError(
                f"The engine {options.predictor.name} can't answer these {task.name} questions. Choose another."
            )
        if task.answer_kind == "relation" and not options.blind:  # a rule that held would have been the answer
            scores = np.where(has_rule(graph)[asked.candidates], -np.inf, np.asarray(scores))
        relations, labels = heads.trained_on(context)
        if task.reads_graph:
            relations = relations | (context.past.edge_counts > 0)
            labels = labels | context.cached(_visible_labels)
        informed = task.knows(asked, relations, labels)
        prompts = []
        if options.explained and task.answer_kind != "node":
            writer = self.model.writer(options.predictor.name)
            prompts = list(writer.write(context, asked, np.asarray(scores), self.model.config.llm.neighbours))
        for row, (place, answer) in enumerate(task.answers(graph, asked, scores)):
            basis = "none" if place is None else "predicted" if informed[row, place % informed.shape[1]] else "guess"
            answer |= {"basis": basis, "about": _about(graph, asked, row)}
            if prompts and place is not None:
                prompt = MARKS.sub("<graph token>", prompts[row].text)
                answer["explanation"] = explain(heads, context, asked[row : row + 1], place) | {"prompt": prompt}
            yield answer


def _visible_labels(context: Context) -> Array:
    return np.isin(np.arange(len(context.graph.labels)), context.graph.label)


def _about(graph: Graph, asked: Questions, row: int) -> Row:
    about: Row = {"task": asked.task.name}
    for key, node in asked.ends(row).items():
        about[key] = dict(zip(("type", "id"), graph.nodes.key(node), strict=True), name=graph.nodes.name(node))
    if asked.relation[row] >= 0:
        about["relation"] = graph.relations[asked.relation[row]].name
    return about

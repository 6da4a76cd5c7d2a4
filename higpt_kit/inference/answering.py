"""Answering users' questions on a graph."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from higpt_kit.arrays import Array, hash_texts, uniform
from higpt_kit.data.folder import load_graph
from higpt_kit.errors import InputError, suggest
from higpt_kit.features.labels import LabelFeatures
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.context import Context
from higpt_kit.graph.store import TEST, VALID, Graph
from higpt_kit.inference.asking import Given, Resolved, Resolver, parse_question, stacked
from higpt_kit.inference.facts import Basis, known_answers, known_ends
from higpt_kit.inference.inline import InlineNode, with_inline_nodes
from higpt_kit.instructions.chat import MARKS
from higpt_kit.models.explain import explain
from higpt_kit.models.model import Engine, Engines
from higpt_kit.models.ranking import rank_scores
from higpt_kit.models.scorer import Scorer
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.questions import Questions

Answer = dict[str, Any]
_BATCH = 20_000  # questions held at once; or one a node, as each batch may cost several passes over the graph
_EXACT_WORK = 4_000_000  # nodes and edges, over all the contexts that a graph may need, before answers share folds
_NO_EXPLANATION = {"neighbours": [], "relations": {}, "evidence": {}, "prompt": ""}  # no model is asked about a fact


@dataclass(frozen=True)
class Options:
    engine: Engine
    explained: bool
    blind: bool  # hide each question's own answer


def graph_for(run: Run, graph: Graph | str | Path | None, relations: str | Path | None) -> Graph:
    """The graph that was named, or else the run's own; with what was added to the run, and compressed as it was."""
    try:
        if not isinstance(graph, Graph):
            graph = load_graph(graph or run.config.graph, relations or (None if graph else run.config.relations))
    except InputError as error:
        raise InputError(f"{error}{'' if graph else ' If the graph has moved, give it with --graph DIR.'}") from None
    graph = run.manifest.additions.join(graph)
    if run.config.compress and graph.name == run.manifest.graph:
        from higpt_kit.classic.skeleton.training import compressed

        return compressed(
            graph, run.manifest.held_out_among(graph.relation_index), run.config.compress, run.config.seed
        )
    return graph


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


class Predictor:
    """The model sees the graph, less the edges and labels that are marked valid or test.

    An answer depends on the run, the graph and its own question, and on no other question.
    """

    def __init__(self, engines: Engines, graph: Graph, nodes: NodeVectors | None = None) -> None:
        self.engines = engines
        self.known = graph
        self._nodes = nodes

    @cached_property
    def nodes(self) -> NodeVectors:
        return self._nodes or self.engines.extra_features.node_vectors(self.known, self.engines.encoder)

    @cached_property
    def hider(self) -> Hider:
        graph = self.known
        shown = graph.with_edges(graph.edges[~np.isin(graph.edges.split, (VALID, TEST))])
        shown = shown.with_labels(~np.isin(graph.label_split, (VALID, TEST)))
        return Hider(shown, graph, contexts=_EXACT_WORK // (len(graph.nodes) + len(graph.edges) + 1))

    @cached_property
    def scorer(self) -> Scorer:
        return self.engines.scorer(self.hider.graph, Vectors(self.known, self.nodes, self.engines.encoder))

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.known)

    def answer(
        self,
        questions: Iterable[tuple[str, Given]],
        engine: Engine = "full",
        explained: bool = False,
        blind: bool = False,
    ) -> Iterator[Answer]:
        """One answer a question, in order. Each question comes with its place, which an error names."""
        options = Options(engine, explained, blind)
        questions = iter(questions)
        for first in questions:
            batch = chain([first], islice(questions, max(_BATCH, len(self.known.nodes)) - 1))
            answers: dict[int, Answer] = {}
            groups: dict[tuple, dict[int, Resolved]] = {}
            for index, (place, given) in enumerate(batch):
                try:
                    each = self._resolve(given)
                except InputError as error:
                    answers[index] = {"error": f"{place}: {error}"}
                    continue
                # Questions share a graph only if they add the same to it. New nodes to classify add nothing.
                added = bool(each.new_nodes) if each.task == "classify" else each.new_nodes
                groups.setdefault((each.task, each.new_labels, added), {})[index] = each
            for group in groups.values():
                numbers = list(group)
                answers |= {numbers[row]: answer for row, answer in self._group(list(group.values()), options)}
            yield from (answers.pop(index) for index in range(len(answers)))

    def _resolve(self, given: Given) -> Resolved:
        each = self.resolver(parse_question(given))
        for node in each.new_nodes:
            self.engines.encoder.require_readable([node.text])
        self.engines.encoder.require_readable([label.words for label in each.new_labels])
        return each

    def _extended(self, graph: Graph) -> Predictor:
        return Predictor(self.engines, graph, self.nodes.extended(graph.nodes, self.engines.encoder))

    def _group(self, group: list[Resolved], options: Options) -> Iterator[tuple[int, Answer]]:
        asked, first, reader = stacked(group), group[0], self
        if first.new_labels:
            reader = self._extended(replace(self.known, labels=(*self.known.labels, *first.new_labels)))
        if first.new_nodes and first.task == "classify":
            return reader._guests(asked, [each.new_nodes[0] for each in group], options)
        if first.new_nodes:
            reader = self._extended(with_inline_nodes(self.known, first.new_nodes))
        return reader._task(asked, np.array([each.top for each in group]), options)

    def _scorers(self, asked: Questions, blind: bool) -> Iterator[tuple[Array, Scorer]]:
        for rows, graph, horizon in self.hider.stage(asked, blind):
            unchanged = graph is self.hider.graph and horizon == np.inf
            scorer = self.scorer if unchanged else self.engines.scorer(graph, self.scorer.vectors, horizon)
            scorer.context.share_index(self.scorer.context)
            yield rows, scorer

    def _guests(self, asked: Questions, guests: list[InlineNode], options: Options) -> Iterator[tuple[int, Answer]]:
        """Classify new nodes from the signals of the graph without them."""
        graph = with_inline_nodes(self.hider.graph, guests)
        vectors = Vectors(graph, self.nodes.extended(graph.nodes, self.engines.encoder), self.engines.encoder)
        asked = replace(asked, source=len(self.known.nodes) + np.arange(len(guests)))
        for rows, host in self._scorers(asked, blind=False):
            context = Context(graph, host.context.settings, host.context.seed, host.context.horizon, host=host.context)
            scorer = Scorer(host.model, host.calibration, context, vectors)
            scorer.label_features = LabelFeatures(context, vectors, host.label_features.signals)
            yield from zip(rows, self._choose(scorer, asked[rows], options), strict=True)

    def _task(self, asked: Questions, tops: Array, options: Options) -> Iterator[tuple[int, Answer]]:
        facts = {} if options.blind else known_answers(self.hider, asked)
        for row, fact in facts.items():
            answer = _choice(self.known, asked, row, fact.chances, fact.basis)
            answer |= {"paths": fact.paths} if fact.paths else {}
            yield row, answer | ({"explanation": _NO_EXPLANATION} if options.explained else {})
        rest = np.setdiff1d(np.arange(len(asked)), list(facts))
        for members, scorer in self._scorers(asked[rest], options.blind):
            rows = rest[members]
            if asked.task == "rank":
                yield from zip(rows, self._rank(scorer, asked[rows], tops[rows]), strict=True)
            else:
                yield from zip(rows, self._choose(scorer, asked[rows], options), strict=True)

    def _choose(self, scorer: Scorer, asked: Questions, options: Options) -> Iterator[Answer]:
        graph = scorer.context.graph
        chances = np.exp(self.engines.answer(scorer, asked, options.engine))
        best = _best(graph, asked, chances)
        informed = _informed(scorer, asked, best)
        prompts = []
        if options.explained:
            mode = self.engines.config.llm.neighbours
            prompts = list(self.engines.writer(options.engine).write(scorer.context, asked, chances, mode))
        for row in range(len(asked)):
            answer = _choice(graph, asked, row, chances[row], "predicted" if informed[row] else "guess", best[row])
            if options.explained:
                reasons = {} if asked.task == "consequence" else explain(scorer, asked[row : row + 1], best[row])
                answer["explanation"] = reasons | {"prompt": MARKS.sub("<graph token>", prompts[row].text)}
            yield answer

    def _rank(self, scorer: Scorer, asked: Questions, tops: Array) -> Iterator[Answer]:
        """Always by the graph heads. Scores are shares of the probability over all the nodes that could be the end."""
        nodes, (given, side) = self.known.nodes, asked.given_and_side
        informed = _informed(scorer, asked)
        for row, (scores, top) in enumerate(zip(rank_scores(scorer, asked), tops, strict=True)):
            known = known_ends(scorer.context.graph, given[row], asked.relation[row], side[row], asked.cutoff[row])
            allowed = np.isfinite(scores)
            allowed[known] = allowed[given[row]] = False
            free = np.flatnonzero(allowed)
            chances = softmax(scores[free].astype(np.float64)) if len(free) else scores[free]
            best = np.lexsort((nodes.hashes[free], -scores[free]))[:top]
            names = [nodes.ids[node] for node in free[best]]
            if len(set(names)) < len(names):
                names = [":".join(nodes.key(node)) for node in free[best]]
            yield {
                "answer": names[0] if names else None,
                "basis": "none" if not names else "predicted" if informed[row] else "guess",
                "scores": {name: float(f"{chance:.6g}") for name, chance in zip(names, chances[best], strict=True)},
                "nodes": [nodes.key(node) for node in free[best]],
                "names": [nodes.name(node) for node in free[best]],
                "known": [nodes.key(node) for node in known],
                "about": _about(self.known, asked, row),
            }


def _best(graph: Graph, asked: Questions, chances: Array) -> Array:
    """[questions]: the likeliest place. A tie falls by the names and the node, never to the first."""
    best = chances.argmax(axis=1)
    tied = chances == chances.max(axis=1, keepdims=True)
    for row in np.flatnonzero(tied.sum(axis=1) > 1):
        places = np.flatnonzero(tied[row])
        names = (asked.words(graph, candidate) for candidate in asked.candidates[row, places])
        best[row] = places[uniform(hash_texts(names), graph.nodes.hashes[asked.source[row]]).argmax()]
    return best


def _informed(scorer: Scorer, asked: Questions, best: Array | None = None) -> Array:
    """[questions]: whether the model has seen the asked relation, or the chosen candidate, in more than words."""
    graph = scorer.context.past
    subject = asked.candidates[np.arange(len(asked)), best] if asked.task in ("classify", "infer") else asked.relation
    if asked.task == "classify":
        return (scorer.familiar_labels | (scorer.label_features.signals.counts > 0))[subject]
    if asked.task == "consequence":  # which reads no edge
        return scorer.familiar_relations[subject]
    return (scorer.familiar_relations | (graph.edge_counts > 0))[subject]


def _choice(graph: Graph, asked: Questions, row: int, chances: Array, basis: Basis, best: int | None = None) -> Answer:
    names = [asked.words(graph, candidate) for candidate in asked.candidates[row].tolist() if candidate >= 0]
    return {
        "answer": names[_best(graph, asked[row : row + 1], chances[None])[0] if best is None else best],
        "basis": basis,
        "scores": dict(zip(names, chances.astype(float).round(6).tolist(), strict=False)),
        "about": _about(graph, asked, row),
    }


def _about(graph: Graph, asked: Questions, row: int) -> Answer:
    about: Answer = {"task": asked.task}
    ends = {"node" if asked.task == "classify" else "source": asked.source[row], "target": asked.target[row]}
    for role, node in ends.items():
        if node >= 0:
            about[role] = dict(zip(("type", "id"), graph.nodes.key(node), strict=True), name=graph.nodes.name(node))
    if asked.relation[row] >= 0:
        about["relation"] = graph.relations[asked.relation[row]].name
    return about

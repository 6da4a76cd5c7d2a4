"""Answering users' questions on a graph."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from higpt_kit.arrays import Array, hash_texts, uniform
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.folder import load_graph
from higpt_kit.graph.store import TEST, VALID, Graph
from higpt_kit.inference.asking import Given, Resolved, Resolver, parse_question
from higpt_kit.inference.engines import Engine, Engines
from higpt_kit.inference.explain import explain
from higpt_kit.inference.run_folder import Run
from higpt_kit.instructions.chat import MARKS
from higpt_kit.model.ranking import rank_scores
from higpt_kit.model.scorer import Scorer
from higpt_kit.model.vectors import NodeVectors, Vectors
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.questions import Questions

Answer = dict[str, Any]
_BATCH = 20_000  # questions held at once; or one a node, as each batch may cost several passes over the graph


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
    """The model sees the graph, less the edges and labels that are marked valid or test, or that are asked about."""

    def __init__(self, engines: Engines, graph: Graph, nodes: NodeVectors | None = None) -> None:
        self.engines, self.known, self._nodes = engines, graph, nodes

    @cached_property
    def nodes(self) -> NodeVectors:
        return self._nodes or self.engines.hints.node_vectors(self.known, self.engines.encoder)

    @cached_property
    def hider(self) -> Hider:
        graph = self.known
        shown = graph.with_edges(graph.edges[~np.isin(graph.edges.split, (VALID, TEST))])
        return Hider(shown.with_labels(~np.isin(graph.label_split, (VALID, TEST))), graph)

    @cached_property
    def scorer(self) -> Scorer:
        return self.engines.scorer(self.hider.graph, Vectors(self.known, self.nodes, self.engines.encoder))

    def answer(
        self, questions: Iterable[tuple[str, Given]], engine: Engine = "full", explained: bool = False
    ) -> Iterator[Answer]:
        """One answer a question, in order. Each question comes with its place, which an error names."""
        questions = iter(questions)
        for first in questions:
            batch = chain([first], islice(questions, max(_BATCH, len(self.known.nodes)) - 1))
            resolver, answers = Resolver(self.known), {}
            by_task: dict[str, dict[int, Resolved]] = {}
            for index, (place, given) in enumerate(batch):
                try:
                    resolved = resolver(parse_question(given))
                    by_task.setdefault(resolved.task, {})[index] = resolved
                except InputError as error:
                    answers[index] = {"error": f"{place}: {error}"}
            graph, reader = resolver.graph(), self
            if graph is not self.known:
                reader = Predictor(self.engines, graph, self.nodes.extended(graph.nodes, self.engines.encoder))
            for same_task in by_task.values():
                numbers, tops = list(same_task), np.array([each.top for each in same_task.values()])
                for row, answer in reader._task(resolver.questions(list(same_task.values())), tops, engine, explained):
                    answers[numbers[row]] = answer
            yield from (answers.pop(index) for index in range(len(answers)))

    def _task(self, asked: Questions, tops: Array, engine: Engine, explained: bool) -> Iterator[tuple[int, Answer]]:
        for rows, graph, horizon in self.hider.stage(asked):
            unchanged = graph is self.hider.graph and horizon == np.inf
            scorer = self.scorer if unchanged else self.engines.scorer(graph, self.scorer.vectors, horizon)
            scorer.context.share_index(self.scorer.context)
            found = (
                self._rank(scorer, asked[rows], tops[rows])
                if asked.task == "rank"
                else self._choose(scorer, asked[rows], engine, explained)
            )
            yield from (
                (row, answer | {"about": self._about(asked, row)}) for row, answer in zip(rows, found, strict=True)
            )

    def _about(self, asked: Questions, row: int) -> Answer:
        nodes, about = self.known.nodes, {"task": asked.task}
        ends = {"node" if asked.task == "classify" else "source": asked.source[row], "target": asked.target[row]}
        named = {
            role: dict(zip(("type", "id"), nodes.key(node), strict=True), name=nodes.name(node))
            for role, node in ends.items()
            if node >= 0
        }
        return (
            about
            | named
            | ({"relation": self.known.relations[asked.relation[row]].name} if asked.relation[row] >= 0 else {})
        )

    def _choose(self, scorer: Scorer, asked: Questions, engine: Engine, explained: bool) -> Iterator[Answer]:
        chances = np.exp(self.engines.answer(scorer, asked, engine))
        mode = self.engines.config.llm.neighbours
        prompts = list(self.engines.writer(engine).write(scorer.context, asked, chances, mode)) if explained else []
        for row, candidates in enumerate(asked.candidates.tolist()):
            names = [asked.words(self.known, candidate) for candidate in candidates if candidate >= 0]
            tied = np.flatnonzero(chances[row] == chances[row].max())
            best = (
                tied[0]
                if len(tied) == 1
                else tied[uniform(hash_texts(names[place] for place in tied), asked.source[row]).argmax()]
            )
            answer: Answer = {
                "answer": names[best],
                "scores": dict(zip(names, chances[row].astype(float).round(6).tolist(), strict=False)),
            }
            if explained:
                reasons = {} if asked.task == "consequence" else explain(scorer, asked[row : row + 1], best)
                answer["explanation"] = reasons | {"prompt": MARKS.sub("<graph token>", prompts[row].text)}
            yield answer

    def _rank(self, scorer: Scorer, asked: Questions, tops: Array) -> Iterator[Answer]:
        """Always by the graph heads. Scores are shares of the probability over all the nodes that could be the end."""
        nodes, (given, side) = self.known.nodes, asked.given_and_side
        for index, (scores, top) in enumerate(zip(rank_scores(scorer, asked), tops, strict=True)):
            edges = self.known if asked.cutoff[index] == np.inf else scorer.context.past
            free = np.flatnonzero(
                np.isfinite(scores) & ~edges.completes(given[index], asked.relation[index], side[index])
            )
            free = free[free != given[index]]
            chances = softmax(scores[free].astype(np.float64)) if len(free) else scores[free]
            best = np.lexsort((nodes.hashes[free], -scores[free]))[:top]
            names = [nodes.ids[node] for node in free[best]]
            if len(set(names)) < len(names):
                names = [":".join(nodes.key(node)) for node in free[best]]
            yield {
                "answer": names[0] if names else None,
                "scores": {name: float(f"{chance:.6g}") for name, chance in zip(names, chances[best], strict=True)},
                "nodes": [nodes.key(node) for node in free[best]],
                "names": [nodes.name(node) for node in free[best]],
            }

"""Answering users' questions on a graph."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from higpt_kit.arrays import Array, hash_texts, uniform
from higpt_kit.errors import InputError
from higpt_kit.graph.folder import load_graph
from higpt_kit.graph.store import TEST, VALID, Graph
from higpt_kit.inference.asking import Resolved, Resolver, parse_question
from higpt_kit.inference.engines import Engine, Engines
from higpt_kit.inference.run_folder import Run
from higpt_kit.model.ranking import rank_scores
from higpt_kit.model.scorer import Scorer
from higpt_kit.model.vectors import NodeVectors, Vectors
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.questions import Questions

Answer = dict[str, Any]
_BATCH = 20_000  # questions held at once


def graph_for(run: Run, graph: str | Path | None, relations: str | Path | None) -> Graph:
    """The graph that was named, or else the run's own."""
    try:
        return load_graph(graph or run.config.graph, relations or (None if graph else run.config.relations))
    except InputError as error:
        raise InputError(f"{error}{'' if graph else ' If the graph has moved, give it with --graph DIR.'}") from None


class Predictor:
    """The model sees the graph's edges and labels, except those marked valid or test and those that a question asks about."""

    def __init__(self, engines: Engines, graph: Graph, nodes: NodeVectors | None = None) -> None:
        self.engines, self.known, self._nodes = engines, graph, nodes
        shown = graph.with_edges(graph.edges[~np.isin(graph.edges.split, (VALID, TEST))])
        self.graph = shown.with_labels(~np.isin(graph.label_split, (VALID, TEST)))

    @cached_property
    def nodes(self) -> NodeVectors:
        return self._nodes or NodeVectors(self.graph.nodes, self.engines.encoder)

    @cached_property
    def _whole(self) -> tuple[Hider, Scorer]:
        return self._readers(self.graph)

    def _readers(self, graph: Graph) -> tuple[Hider, Scorer]:
        return Hider(graph, self.known), self.engines.scorer(graph, Vectors(graph, self.nodes, self.engines.encoder))

    def answer(self, questions: Iterable[tuple[str, str | dict[str, Any]]], engine: Engine = "full") -> Iterator[Answer]:
        """One answer a question, in order. Each question comes with its place, which an error names."""
        questions = iter(questions)
        while batch := list(islice(questions, _BATCH)):
            resolver, answers = Resolver(self.graph), {}
            by_task: dict[str, dict[int, Resolved]] = {}
            for index, (place, given) in enumerate(batch):
                try:
                    resolved = resolver(parse_question(given))
                    by_task.setdefault(resolved.task, {})[index] = resolved
                except InputError as error:
                    answers[index] = {"error": f"{place}: {error}"}
            if by_task:
                hider, whole = self._whole if resolver.graph is self.graph else self._readers(resolver.graph)
            for same_task in by_task.values():
                numbers, resolved_all = list(same_task), list(same_task.values())
                asked = resolver.questions(resolved_all)
                for rows, graph, horizon in hider.stage(asked):
                    unchanged = graph is hider.graph and horizon == np.inf
                    scorer = whole if unchanged else self.engines.scorer(graph, whole.vectors, horizon)
                    if asked.task == "rank":
                        found = self._rank(scorer, asked[rows], [resolved_all[row].top for row in rows])
                    else:
                        found = self._choose(scorer, asked[rows], engine)
                    answers.update(zip((numbers[row] for row in rows), found, strict=True))
            yield from (answers[index] for index in range(len(batch)))

    def _choose(self, scorer: Scorer, asked: Questions, engine: Engine) -> Iterator[Answer]:
        engines, raw, familiar = self.engines, scorer.scores(asked), scorer.familiar(asked)
        shares = [engines.calibration.of(asked.task, side).llm_share for side in np.unique(familiar)]
        if engine == "full" and not any(shares):  # validation found no use for the LLM here
            engine = "graph"
        llm = None if engine == "graph" else engines.ask([engines.request(scorer, asked, raw)])[0]
        chances = np.exp(engines.calibrated(asked.task, familiar, raw, llm)[engine])
        for candidates, row, source in zip(asked.candidates, chances, asked.source, strict=True):
            names = [asked.words(scorer.context.graph, candidate) for candidate in candidates if candidate >= 0]
            tied = [name for name, chance in zip(names, row, strict=False) if chance == row.max()]
            answer = tied[0] if len(tied) == 1 else tied[uniform(hash_texts(tied), source).argmax()]
            yield {"answer": answer, "scores": {name: round(float(chance), 6) for name, chance in zip(names, row, strict=False)}}

    def _rank(self, scorer: Scorer, asked: Questions, tops: list[int]) -> Iterator[Answer]:
        """Always by the graph heads. Scores are shares of the probability over all the nodes that could be the end."""
        nodes, every = self.known.nodes, np.arange(len(self.known.nodes))
        for index, (scores, top) in enumerate(zip(rank_scores(scorer, asked), tops, strict=True)):
            source, target = (every if end[index] < 0 else end[index] for end in (asked.source, asked.target))
            edges = self.known if asked.cutoff[index] == np.inf else scorer.context.past
            open_: Array = np.flatnonzero(np.isfinite(scores) & (source != target) & ~edges.holds(source, asked.relation[index], target))
            chances = softmax(scores[open_].astype(np.float64)) if len(open_) else scores[open_]
            best = np.lexsort((nodes.hashes[open_], -scores[open_]))[:top]
            names = [nodes.ids[node] if len(nodes.by_id[nodes.ids[node]]) == 1 else ":".join(nodes.key(node)) for node in open_[best]]
            yield {
                "answer": names[0] if names else None,
                "scores": {name: float(f"{chance:.6g}") for name, chance in zip(names, chances[best], strict=True)},
                "nodes": [nodes.key(node) for node in open_[best]],
            }

"""What is asked on each line, and what the model is shown for it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, fair_shares, generator, rank_in_group, uniform
from higpt_kit.config import Config
from higpt_kit.graph.splits import HOLDOUT_EDGES, Split, pair_draw
from higpt_kit.graph.store import TEST, TRAIN, Edges, Graph
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.question_sets import HeldOutSample, QuestionSet
from higpt_kit.tasks.questions import classifiable, either_way
from higpt_kit.tasks.registry import load_tasks

MIN_EDGES = 4  # for a held-out relation to be measured


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    contexts: list[Graph]  # one a draw of examples; the questions are dealt among them
    sets: list[QuestionSet]
    shots: int | None = None

    def examples(self, draw: int) -> tuple[Edges, Array]:
        """On the few-shot line, the edges and the labelled nodes that a draw adds."""
        context = self.contexts[draw]
        if self.sets[0].questions.task.answer_kind == "label":
            return context.edges[:0], np.flatnonzero(context.label >= 0)
        relations = np.concatenate([each.group for each in self.sets])
        return context.edges[np.isin(context.edges.relation, relations)], np.zeros(0, np.int64)

    @property
    def about(self) -> dict[str, str | int]:
        return {"line": self.name} | ({} if self.shots is None else {"shots": self.shots})


class Protocol:
    def __init__(self, split: Split, config: Config, new_labels: bool = False, only: int | None = None) -> None:
        """With `only`, the questions are about that one relation."""
        self.only = only
        self.split = split
        self.graph = split.graph
        self.config = config
        self.new_labels = new_labels
        self.settings = config.eval
        self.side = split.side[split.graph.edges.relation]  # [edges]

    def _rng(self, *purpose: object) -> np.random.Generator:
        return generator(self.config.seed, "evaluation", *purpose)

    def _choose(self, rows: Array, order: Array, available: Array) -> Edges:
        """Some of the edges in `rows`, as evenly over the relations as they allow, in a random order."""
        edges = self.graph.edges[rows]
        chosen = edges[
            rank_in_group(edges.relation, order[rows]) < fair_shares(available, self.settings.questions)[edges.relation]
        ]
        return either_way(self.graph, chosen[self._rng("order").permutation(len(chosen))], self._rng("turn"))

    @cached_property
    def asked(self) -> dict[int, Edges]:
        """For TRAIN, test edges of the training relations. For TEST, up to half of each test relation's edges."""
        graph, edges = self.graph, self.graph.edges
        draw = pair_draw(graph, edges, self.config.seed, 1)
        proper = edges.source != edges.target

        def count(rows: Array) -> Array:
            return np.bincount(edges.relation[rows], minlength=len(graph.relations))

        seen = proper & (self.side == TRAIN) & (edges.split == TEST)
        new = proper & (self.side == TEST) & (graph.edge_counts >= MIN_EDGES)[edges.relation]
        order = draw - edges.split
        if graph.timed:
            # A relation that is undated, or that ended before the test period, is asked about its latest edges anyway.
            late = edges.split == TEST
            enough = count(new & late) >= np.minimum(graph.edge_counts, HOLDOUT_EDGES) // 2
            new &= late | ~enough[edges.relation]
            order = np.argsort(np.lexsort((draw, -edges.time, ~late)))
        return {
            TRAIN: self._choose(seen, draw, count(seen)),
            TEST: self._choose(new, order, np.minimum(count(new), graph.edge_counts // 2)),
        }

    def _sets(self, side: int, edges: Edges, nodes: Array) -> list[QuestionSet]:
        """Every task's questions about these labels, if there are any, or else about these edges."""
        graph = self.graph
        described = (self.split.side == TRAIN) | (graph.edge_counts >= MIN_EDGES)
        sample = HeldOutSample(
            graph,
            edges,
            nodes,
            pool=described & (self.split.side == side),
            shown=graph.edges[self._background] if len(edges) else edges,
            choices=self.config.llm.choices,
            rng=self._rng(side),
            split=self.split,
            side=side,
            asked=self.asked,
            described=described,
            hider=self._hider,
            config=self.config,
        )
        tasks = [
            task
            for task in load_tasks(self.config.tasks).values()
            if len(nodes if task.answer_kind == "label" else edges)
        ]
        return [each for task in tasks for each in task.test_sets(sample) if len(each.questions)]

    def _edge_sets(self, side: int) -> list[QuestionSet]:
        asked = self.asked[side]
        return self._sets(side, asked if self.only is None else asked[asked.relation == self.only], np.zeros(0, int))

    @cached_property
    def _background(self) -> Array:
        """[edges]: those of the training relations that a context may show."""
        return (self.side == TRAIN) & (self.graph.edges.split < (TEST if self.graph.timed else TRAIN + 1))

    def _hidden(self, sets: list[QuestionSet], asked: Edges) -> Array:
        """[edges]: all that would give away an answer."""
        hidden = self._hider.hidden_by(asked)
        for each in sets:
            if each.questions.task.answer_kind != "node":
                hidden[self._hider.giveaways_of(each.questions)[1]] = True
        return hidden

    @cached_property
    def _hider(self) -> Hider:
        return Hider(self.graph)

    @cached_property
    def lines(self) -> list[Line]:
        graph, edges = self.graph, self.graph.edges
        labelled = graph.with_labels(graph.label_split == TRAIN)
        background = self._background
        lines = self.label_lines() if self.only is None else []
        if sets := self._edge_sets(TRAIN):
            lines.append(
                Line("seen", [labelled.with_edges(edges[background & ~self._hidden(sets, self.asked[TRAIN])])], sets)
            )
        if sets := self._edge_sets(TEST):
            allowed = ~self._hidden(sets, self.asked[TEST])
            others = allowed & (self.side == TEST)

            def showing(new: Array) -> Graph:
                shown = background & allowed
                shown[new] = True
                return labelled.with_edges(edges[shown])

            lines.append(Line("zero_shot", [showing(np.zeros(0, int))], sets))
            sets = [each for each in sets if each.questions.task.reads_graph]
            lines.append(Line("zero_shot_edges", [showing(others)], sets))
            rows = np.flatnonzero(others)
            pool = edges[others]
            places = [
                rank_in_group(pool.relation, pair_draw(graph, pool, self.config.seed, 2, draw))
                for draw in range(self.settings.draws)
            ]
            sets = [each for each in sets if each.questions.task.answer_kind != "node"]
            lines += [
                Line("few_shot", [showing(rows[place < shots]) for place in places], sets, shots)
                for shots in self.settings.shots
            ]
        return lines

    def label_lines(self) -> list[Line]:
        """Labels that the run trained on get the seen line. New ones get the other three, as new relations do."""
        graph = self.graph
        nodes = np.flatnonzero((self.graph.label >= 0) & (self.graph.label_split == TEST))
        labelled = graph.with_labels(graph.label_split == TRAIN)
        nodes = nodes[np.argsort(uniform(self.config.seed, 1, graph.nodes.hashes[nodes]))]
        if not (sets := self._sets(TRAIN, graph.edges[:0], classifiable(graph, nodes)[: self.settings.questions])):
            return []
        if not self.new_labels:
            return [Line("seen", [labelled.with_edges(graph.edges[self.side == TRAIN])], sets)]
        places = [
            rank_in_group(labelled.label, uniform(self.config.seed, 2, draw, graph.nodes.hashes))
            for draw in range(self.settings.draws)
        ]
        few = [
            Line("few_shot", [labelled.with_labels(place < shots) for place in places], sets, shots)
            for shots in self.settings.shots
        ]
        return [
            Line("zero_shot", [replace(graph, label=np.full(len(graph.nodes), -1))], sets),
            Line("zero_shot_edges", [labelled], sets),
            *few,
        ]

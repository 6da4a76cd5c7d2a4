"""What is asked on each line, and what the model is shown for it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, fair_shares, generator, rank_in_group, uniform
from higpt_kit.config import Config
from higpt_kit.graph.splits import HOLDOUT_EDGES, Split, pair_draw
from higpt_kit.graph.store import TEST, TRAIN, Edges, Graph
from higpt_kit.tasks.consequence import consequence_questions
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.negatives import corrupt, linked, swapped
from higpt_kit.tasks.questions import Questions, classify_questions, either_way, infer_questions, timing

MIN_EDGES = 4  # for a held-out relation to be measured
TRUE = ""  # the kind of a judging question that is no negative
NEGATIVES = ("same_range", "wrong_relation", "random", "reversed", "linked", "listed")


@dataclass(frozen=True, eq=False)
class Exam:
    """Questions of one task."""

    questions: Questions
    group: Array  # [questions]: figures are averaged over groups, which are relations; classification has one
    kind: Array | None = None  # [questions], for judging: TRUE or the kind of negative
    about: dict[str, str] = field(default_factory=dict)  # further keys of its rows
    llm_share: float = 0.0  # of `eval.llm_questions`
    origin: Array | None = None  # [questions], for judging: the true edge that a `same_range` negative came from, or -1
    held_out: Graph | None = None  # for ranking: the edges that precision and recall count

    @cached_property
    def matched(self) -> Array:
        """[questions], for judging: the true edges that the `same_range` negatives are set against."""
        if self.origin is None:
            return self.questions.answer == 0
        return np.isin(np.arange(len(self.origin)), self.origin)


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    contexts: list[Graph]  # one a draw of examples; the questions are dealt among them
    exams: list[Exam]
    shots: int | None = None

    def examples(self, draw: int) -> tuple[Edges, Array]:
        """On the few-shot line, the edges and the labelled nodes that a draw adds."""
        context, asked = self.contexts[draw], self.exams[0]
        if asked.questions.task == "classify":
            return context.edges[:0], np.flatnonzero(context.label >= 0)
        relations = np.concatenate([exam.group for exam in self.exams])
        return context.edges[np.isin(context.edges.relation, relations)], np.zeros(0, np.int64)

    @property
    def about(self) -> dict[str, str | int]:
        return {"line": self.name} | ({} if self.shots is None else {"shots": self.shots})


class Protocol:
    def __init__(self, split: Split, config: Config, new_labels: bool = False, only: int | None = None) -> None:
        """With `only`, the questions are about that one relation."""
        self.only = only
        self.split, self.graph, self.config, self.new_labels = split, split.graph, config, new_labels
        self.settings, self.side = config.eval, split.side[split.graph.edges.relation]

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
        draw, proper = pair_draw(graph, edges, self.config.seed, 1), edges.source != edges.target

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

    def _edge_exams(self, side: int) -> list[Exam]:
        graph, asked = self.graph, self.asked[side]
        if self.only is not None:
            asked = asked[asked.relation == self.only]
        if not len(asked):
            return []
        described = (self.split.side == TRAIN) | (graph.edge_counts >= MIN_EDGES)
        own = described & (self.split.side == side)
        pools = {"seen" if side == TRAIN else "held_out": own} | (
            {"all": described} if (described != own).any() else {}
        )
        exams: list[Exam] = []
        for name, pool in pools.items():
            if len(questions := infer_questions(graph, asked, pool)):
                exams.append(
                    Exam(questions, questions.truth, None, {"pool": name}, 0 if exams else 0.5 if side == TRAIN else 1)
                )
        exams.append(self._judging(asked[: max(self.settings.questions // 2, 1)], side))
        questions = consequence_questions(
            graph, asked[:200], own, self.config.llm.choices, self._rng("consequence", side)
        )
        exams.append(Exam(questions, questions.relation, llm_share=0.12))
        ranked = asked[
            rank_in_group(asked.relation, np.arange(len(asked)))
            < fair_shares(np.bincount(asked.relation), self.settings.ranked)[asked.relation]
        ]
        held_out = graph.with_edges(graph.edges[graph.edges.split == TEST]) if side == TRAIN else graph
        exams.append(Exam(rank_questions(graph, ranked), np.tile(ranked.relation, 2), held_out=held_out))
        return [exam for exam in exams if len(exam.questions)]

    def _judging(self, true: Edges, side: int) -> Exam:
        graph, parts = self.graph, {TRUE: true}
        false, matched = swapped(graph, true, self._rng("same_range", side))
        parts["same_range"] = false[matched]
        for kind in ("wrong_relation", "random", "reversed"):
            false, found = corrupt(graph, true, kind, self._rng(kind, side), self.asked[side])
            parts[kind] = false[found]
        # A relation that no other on its side fits takes the pairs of those on the other side.
        alone = true[~np.isin(true.relation, parts["wrong_relation"].relation)]
        false, found = corrupt(
            graph, alone, "wrong_relation", self._rng("alone", side), self.asked[TRAIN] + self.asked[TEST]
        )
        parts["wrong_relation"] += false[found]
        parts["linked"] = self._linked(true, side)
        listed = graph.negatives[(graph.negatives.split == TEST) | (self.split.side[graph.negatives.relation] == TEST)]
        listed = listed[
            rank_in_group(listed.relation, self._rng("listed").random(len(listed)))
            < np.bincount(true.relation, minlength=len(graph.relations))[listed.relation]
        ]
        parts["listed"] = listed
        every = sum(parts.values(), true[:0])
        kinds = np.repeat(list(parts), [len(part) for part in parts.values()])
        questions = Questions.of(
            "judge",
            every.source,
            relation=every.relation,
            target=every.target,
            answer=(kinds != TRUE).astype(int),
            time=timing(graph, every),
        )
        origin = np.full(len(every), -1)
        origin[kinds == "same_range"] = np.flatnonzero(matched)
        return Exam(questions, every.relation, kinds, llm_share=0.8, origin=origin)

    def _linked(self, true: Edges, side: int) -> Edges:
        """Pairs that every line's context shows joined: no question of this side hides the edge between them."""
        graph, asked = self.graph, self.asked[side]
        shown = graph.edges[self._background]
        shown = shown[
            ~np.isin(graph.pair_keys(shown.source, shown.target), graph.pair_keys(asked.source, asked.target))
        ]
        false, found = linked(graph, true, shown, self._rng("linked", side))
        found[self._hider.giveaways(false.source, false.relation[:, None], false.target)[0]] = False
        return false[found]

    @cached_property
    def _background(self) -> Array:
        """[edges]: those of the training relations that a context may show."""
        return (self.side == TRAIN) & (self.graph.edges.split < (TEST if self.graph.timed else TRAIN + 1))

    def _hidden(self, exams: list[Exam], asked: Edges) -> Array:
        """[edges]: all that would give away an answer of these exams."""
        hidden = self._hider.hidden_by(asked)
        for exam in exams:
            if exam.questions.task != "rank":
                hidden[self._hider.giveaways_of(exam.questions)[1]] = True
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
        if exams := self._edge_exams(TRAIN):
            lines.append(
                Line("seen", [labelled.with_edges(edges[background & ~self._hidden(exams, self.asked[TRAIN])])], exams)
            )
        if exams := self._edge_exams(TEST):
            allowed = ~self._hidden(exams, self.asked[TEST])
            others = allowed & (self.side == TEST)

            def showing(new: Array) -> Graph:
                shown = background & allowed
                shown[new] = True
                return labelled.with_edges(edges[shown])

            lines.append(Line("zero_shot", [showing(np.zeros(0, int))], exams))
            exams = [exam for exam in exams if exam.questions.task != "consequence"]  # which no edge would change
            lines.append(Line("zero_shot_edges", [showing(others)], exams))
            rows, pool = np.flatnonzero(others), edges[others]
            places = [
                rank_in_group(pool.relation, pair_draw(graph, pool, self.config.seed, 2, draw))
                for draw in range(self.settings.draws)
            ]
            exams = [exam for exam in exams if exam.questions.task != "rank"]
            lines += [
                Line("few_shot", [showing(rows[place < shots]) for place in places], exams, shots)
                for shots in self.settings.shots
            ]
        return lines

    def label_lines(self) -> list[Line]:
        """Labels that the run trained on get the seen line. New ones get the other three, as new relations do."""
        graph, nodes = self.graph, np.flatnonzero((self.graph.label >= 0) & (self.graph.label_split == TEST))
        labelled = graph.with_labels(graph.label_split == TRAIN)
        nodes = nodes[np.argsort(uniform(self.config.seed, 1, graph.nodes.hashes[nodes]))]
        nodes = nodes[np.bincount(graph.label_type, minlength=len(graph.nodes.types))[graph.nodes.type[nodes]] > 1]
        if not len(questions := classify_questions(graph, nodes[: self.settings.questions])):
            return []
        exams = [Exam(questions, np.zeros(len(questions), int), llm_share=1)]
        if not self.new_labels:
            return [Line("seen", [labelled.with_edges(graph.edges[self.side == TRAIN])], exams)]
        places = [
            rank_in_group(labelled.label, uniform(self.config.seed, 2, draw, graph.nodes.hashes))
            for draw in range(self.settings.draws)
        ]
        few = [
            Line("few_shot", [labelled.with_labels(place < shots) for place in places], exams, shots)
            for shots in self.settings.shots
        ]
        return [
            Line("zero_shot", [replace(graph, label=np.full(len(graph.nodes), -1))], exams),
            Line("zero_shot_edges", [labelled], exams),
            *few,
        ]


def rank_questions(graph: Graph, edges: Edges) -> Questions:
    """Each edge asked for its target, then for its source."""
    both, gap = edges + edges, np.full(len(edges), -1)
    source, target = np.concatenate([edges.source, gap]), np.concatenate([gap, edges.target])
    answer = np.concatenate([edges.target, edges.source])
    return Questions.of("rank", source, relation=both.relation, target=target, answer=answer, time=timing(graph, both))

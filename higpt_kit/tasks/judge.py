"""Judging: does this relation hold between these two nodes?"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from higpt_kit.arrays import Array, Row, rank_in_group
from higpt_kit.features.context import Context
from higpt_kit.graph.store import TEST, TRAIN, VALID, Edges, Graph
from higpt_kit.tasks.facts import Fact, edge_facts
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.metrics import Metric, auc, average_precision, credit, weighted_mean
from higpt_kit.tasks.negatives import KINDS, corrupt, linked, swapped
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.question_sets import HeldOutSample, QuestionSet, relation_names
from higpt_kit.tasks.questions import Questions, Sample, dated
from higpt_kit.tasks.rows import JUDGE, LINKED, LISTED, OTHER_RELATIONS, REPLACED, REVERSED, SLOTS, PairRows
from higpt_kit.tasks.ruled import judged_by_rules
from higpt_kit.tasks.task import Task

TRUE = ""  # the kind of a question that is no negative
NEGATIVES = ("same_range", "wrong_relation", "random", "reversed", "linked", "listed")
_HARD = ("same_range", "wrong_relation", "listed")  # no trivial score separates these from true edges
_FOR_LLM = (TRUE, "same_range", "wrong_relation", "linked")
_PRACTICE_SHARES = (0.35, 0.25, 0.125, 0.125, 0.15)  # in the order of KINDS, then linked
_CLEAR = 2  # standard errors

# Each slot's kind of negative, and each kind's share of the loss.
_SLOT_KIND = np.zeros(SLOTS, np.int64)
_SLOT_KIND[OTHER_RELATIONS] = 1
_SLOT_KIND[[REVERSED, LISTED, LINKED]] = 2, 3, 7
_SLOT_KIND[REPLACED:] = 4 + np.arange(SLOTS - REPLACED) % 3
_LOSS_SHARES = np.array([0, 0.7, 0.07, 3.5, 0.3, 0.08, 0.05, 0.15], np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class JudgingSet(QuestionSet):
    kind: Array  # [questions]: TRUE, or the kind of negative
    origin: Array  # [questions]: the true edge that a `same_range` negative came from, or -1
    undated: Array  # relations that can't be asked about, as a dated graph trains on every undated edge

    @cached_property
    def matched(self) -> Array:
        """[questions]: the true edges that the `same_range` negatives are set against."""
        return np.isin(np.arange(len(self.origin)), self.origin)

    def headline(self, clean: Array) -> Array:
        return clean & (clean[self.origin] | (self.origin < 0))

    def strata(self) -> Array:
        return np.where(np.isin(self.kind, _FOR_LLM), np.unique(self.kind, return_inverse=True)[1], -1)

    def variants(self) -> Iterator[tuple[Row, Array, bool]]:
        for name in NEGATIVES:
            true = self.matched if name == "same_range" else self.kind == TRUE
            yield {"negatives": name}, true | (self.kind == name), name in _HARD

    def measurable(self, rows: Array) -> Array:
        """A relation needs both answers."""
        group = self.group[rows]
        true = self.kind[rows] == TRUE
        return rows[np.isin(group, np.intersect1d(group[true], group[~true]))]

    def clear_direction(self, groups: Collection[Array], values: Array) -> Array:
        true, false = np.array([np.bincount(self.questions.answer[rows]) for rows in groups]).T
        return np.abs(values - 0.5) > _CLEAR * np.sqrt((true + false + 1) / (12 * true * false))  # Mann and Whitney

    def details(self, row: int) -> Row:
        return {"matched": bool(self.matched[row])} if self.kind[row] == TRUE else {"negative": self.kind[row]}

    def omissions(self, graph: Graph, clean: Array) -> Iterator[str]:
        yield from super().omissions(graph, clean)
        if len(unmatched := np.setdiff1d(self.group[self.kind == TRUE], self.group[self.matched])):
            names = relation_names(graph, unmatched)
            yield f"No same_range figure for {names}: no test edges can trade targets and become false."
        if len(self.undated):
            names = relation_names(graph, self.undated)
            yield f"Not on the seen line: {names}. In a dated graph, every undated edge is trained on."


class Judge(Task):
    name = "judge"
    order = 2
    choices = ("yes", "no")
    judges = True
    loss_weight = 1.0
    lacking = "no edge has a false counterpart"

    def questions(self, sample: Sample) -> Questions:
        """As many true edges as false ones, of every kind."""
        graph, edges, rng = sample.graph, sample.edges, sample.rng
        kind = rng.choice(len(_PRACTICE_SHARES), len(edges), p=_PRACTICE_SHARES)
        made = [*(corrupt(graph, edges, each, rng) for each in KINDS), linked(graph, edges, sample.shown, rng)]
        false = sum((own[found & (kind == index)] for index, (own, found) in enumerate(made)), edges[:0])
        return judge_questions(graph, edges[rng.permutation(len(edges))[: len(false)]], false)

    def test_sets(self, sample: HeldOutSample) -> list[QuestionSet]:
        graph = sample.graph
        true = sample.edges[: max(sample.config.eval.questions // 2, 1)]
        traded, matched = swapped(graph, true, sample.stream("same_range"))
        parts = {"same_range": traded[matched]} | _test_negatives(sample, true)
        kind = np.repeat([TRUE, *parts], [len(part) for part in (true, *parts.values())])
        origin = np.full(len(kind), -1)
        origin[kind == "same_range"] = np.flatnonzero(matched)
        askable = np.union1d(true.relation, graph.edges.relation[~np.isnan(graph.edges.time)])
        undated = np.setdiff1d(sample.shown.relation, askable) if graph.timed and sample.side == TRAIN else askable[:0]
        questions = judge_questions(graph, true, sum(parts.values(), true[:0]))
        return [JudgingSet(questions, llm_share=0.8, kind=kind, origin=origin, undated=undated)]

    def holds(self, questions: Questions) -> Array:
        return questions.answer == 0

    def facts(self, hider: Hider, questions: Questions) -> dict[int, Fact]:
        graph = hider.graph
        false = graph.with_edges(graph.negatives[~np.isin(graph.negatives.split, (VALID, TEST))])
        listed = false.holds(questions.source, questions.relation, questions.target) & np.isposinf(questions.cutoff)
        denied = dict.fromkeys(np.flatnonzero(listed).tolist(), Fact(np.array([False, True])))
        stated = edge_facts(hider, questions, np.stack([questions.relation, np.full(len(questions), -1)], axis=1))
        return judged_by_rules(hider, questions) | denied | stated

    def logits(self, predictor: Predictor, context: Context, questions: Questions) -> Array | None:
        odds = predictor.score_triples(context, questions.triples())
        return None if odds is None else np.pad(odds[:, None], ((0, 0), (0, 1)))

    def loss(self, logits: Tensor, rows: PairRows) -> Tensor:
        real = rows.real[:, : logits.shape[1]]
        kind = _SLOT_KIND[: logits.shape[1]]
        share = real * _LOSS_SHARES[kind] / np.maximum(real @ (kind[:, None] == kind).astype(np.float32), 1)
        share = torch.as_tensor(share / np.maximum(share.sum(axis=1, keepdims=True), 1e-6), device=logits.device)
        odds = logits[..., JUDGE]
        return (softplus(-odds[:, 0]) + (share * softplus(odds)).sum(dim=1)) / 2

    def metrics(self, questions: Questions, outcomes: Array, calibrated: bool) -> dict[str, Metric]:
        odds = outcomes[:, 0] - outcomes[:, 1]
        true = self.holds(questions)
        found = {"auc": auc(odds, true), "ap": average_precision(odds, true)}
        if not calibrated:  # then it has no threshold
            return found
        yes = credit(outcomes, np.zeros(len(questions), int))
        rates = {"false_positive_rate": weighted_mean(yes, ~true), "true_positive_rate": weighted_mean(yes, true)}
        return found | super().metrics(questions, outcomes, calibrated) | rates


def judge_questions(graph: Graph, true: Edges, false: Edges) -> Questions:
    return Questions.about(Judge(), dated(graph, true + false), np.repeat([0, 1], [len(true), len(false)]))


def _test_negatives(sample: HeldOutSample, true: Edges) -> dict[str, Edges]:
    graph, asked, parts = sample.graph, sample.asked, {}
    for kind in ("wrong_relation", "random", "reversed"):
        false, found = corrupt(graph, true, kind, sample.stream(kind), asked[sample.side])
        parts[str(kind)] = false[found]

    # A relation that no other on its side fits takes the pairs of those on the other side.
    alone = true[~np.isin(true.relation, parts["wrong_relation"].relation)]
    false, found = corrupt(graph, alone, "wrong_relation", sample.stream("alone"), asked[TRAIN] + asked[TEST])
    parts["wrong_relation"] += false[found]

    # Every line's context must show these pairs joined, so no question of this side may hide the edge between them.
    shown, hidden = (graph.pair_keys(part.source, part.target) for part in (sample.shown, asked[sample.side]))
    false, found = linked(graph, true, sample.shown[~np.isin(shown, hidden)], sample.stream("linked"))
    found[sample.hider.giveaways(false.source, false.relation[:, None], false.target)[0]] = False
    parts["linked"] = false[found]

    listed = graph.negatives[(graph.negatives.split == TEST) | (sample.split.side[graph.negatives.relation] == TEST)]
    place = rank_in_group(listed.relation, sample.stream("listed").random(len(listed)))
    parts["listed"] = listed[place < np.bincount(true.relation, minlength=len(graph.relations))[listed.relation]]
    return parts

"""Ranking: which nodes are likeliest as the missing end of an edge?"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from higpt_kit.arrays import Array, Row, fair_shares, rank_in_group
from higpt_kit.errors import InputError
from higpt_kit.features.context import Context
from higpt_kit.graph.store import TEST, TRAIN, Edges, Graph
from higpt_kit.tasks.facts import Fact, known_ends
from higpt_kit.tasks.hiding import EndFolds, Hider
from higpt_kit.tasks.metrics import Metric, found_in_top, hits, mean, rank_range, reciprocal_rank, weighted_mean
from higpt_kit.tasks.predictor import Predictor, Scores
from higpt_kit.tasks.question_sets import HeldOutSample, QuestionSet, with_opposites
from higpt_kit.tasks.questions import Questions, dated
from higpt_kit.tasks.rows import NEVER, RANK_SOURCE, REPLACED, PairRows
from higpt_kit.tasks.ruled import ranked_by_rules
from higpt_kit.tasks.task import Task
from higpt_kit.tasks.vocabulary import Candidates, Vocabulary

TOP = 10  # the k of hits, precision and recall at k


@dataclass(frozen=True, eq=False, kw_only=True)
class RankingSet(QuestionSet):
    known: Graph  # other true answers, in any split, are no rivals
    held_out: Graph  # the edges that precision and recall count

    def variants(self) -> Iterator[tuple[Row, Array, bool]]:
        """The mean of both directions is no main figure, as it can hide one that fails."""
        yield {"direction": "both"}, np.ones(len(self.questions), bool), False
        yield {"direction": "target"}, self.questions.target < 0, True
        yield {"direction": "source"}, self.questions.source < 0, True

    def outcomes(
        self, rows: Array, context: Context, scores: dict[str, Scores], controls: Collection[str]
    ) -> dict[str, Array]:
        """[questions, 4]: the answer's best and worst filtered rank; and of the given end's held-out answers that the
        context does not show, how many are among the `TOP` best nodes, and how many there are.
        """
        questions = self.questions[rows]
        known = self.known
        given, side = questions.given_and_side
        found: dict[str, Array] = {}
        for row, own in enumerate(zip(*scores.values(), strict=True)):
            node = given[row]
            relation = questions.relation[row]
            answer = questions.answer[row]
            rivals = known.end_types[side[row], relation][known.nodes.type] & ~known.completes(
                node, relation, side[row]
            )
            relevant = self.held_out.completes(node, relation, side[row])
            relevant &= ~context.graph.completes(node, relation, 0) & ~context.graph.completes(node, relation, 1)
            relevant[answer] = True
            among = np.append(answer, np.flatnonzero(rivals))
            listed = np.flatnonzero(relevant | rivals)
            # The model knows that the answer is neither the given node nor one yet to come, so the controls are told.
            possible = ~(known.nodes.time > questions.cutoff[row])
            possible[node] = False
            for name, values in with_opposites(dict(zip(scores, own, strict=True)), controls, possible).items():
                retrieved = found_in_top(values[listed], relevant[listed], TOP)
                outcome = *rank_range(values[among], 0), retrieved, relevant.sum()
                found.setdefault(name, np.zeros((len(rows), len(outcome))))[row] = outcome
        return found


class Rank(Task):
    name = "rank"
    order = 4
    needs = ("relation",)
    answer_kind = "node"
    folds = EndFolds
    loss_weight = 0.3

    def test_sets(self, sample: HeldOutSample) -> list[QuestionSet]:
        graph, edges = sample.graph, sample.edges
        quota = fair_shares(np.bincount(edges.relation), sample.config.eval.ranked)
        edges = edges[rank_in_group(edges.relation, np.arange(len(edges))) < quota[edges.relation]]
        held_out = graph.with_edges(graph.edges[graph.edges.split == TEST]) if sample.side == TRAIN else graph
        return [RankingSet(rank_questions(graph, edges), known=graph, held_out=held_out)]

    def candidates(self, vocabulary: Vocabulary, types: list[int], named: list[str]) -> Candidates:
        if types.count(-1) != 1:
            raise InputError("a rank question needs either source or target")
        return Candidates([])

    def edges(self, questions: Questions) -> Edges:
        return questions.completed_by(questions.answer)

    def facts(self, hider: Hider, questions: Questions) -> dict[int, Fact]:
        return ranked_by_rules(hider, questions, TOP)

    def settled(self, graph: Graph, questions: Questions, facts: list[Fact]) -> Iterator[Row]:
        every = np.arange(len(graph.nodes))
        logits = (np.where(np.isin(every, fact.holds), 0.0, -np.inf) for fact in facts)
        return (answer for _, answer in self.answers(graph, questions, logits))

    def logits(self, predictor: Predictor, context: Context, questions: Questions) -> Scores | None:
        return predictor.score_ends(context, questions)

    def loss(self, logits: Tensor, rows: PairRows) -> Tensor:
        """Sampled softmax: dividing by the chance of each draw makes it estimate the softmax over all nodes."""
        offset = np.where(rows.real, -rows.log_chance, NEVER).astype(np.float32)[:, : logits.shape[1]]
        offset[:, 1:REPLACED] = NEVER
        side = torch.as_tensor(rows.side, device=logits.device)
        ranked = logits[torch.arange(len(rows)), :, RANK_SOURCE + side] + torch.as_tensor(offset, device=logits.device)
        return -ranked.log_softmax(dim=1)[:, 0]

    def answers(self, graph: Graph, questions: Questions, scores: Scores) -> Iterator[tuple[int | None, Row]]:
        """Scores are shares of the probability over all the nodes that could be the end."""
        nodes = graph.nodes
        given, side = questions.given_and_side
        for row, logits in enumerate(scores):
            relation = questions.relation[row]
            known = known_ends(graph, given[row], relation, side[row], questions.cutoff[row])
            allowed = np.isfinite(logits) & graph.end_types[side[row], relation][nodes.type]
            allowed[known] = allowed[given[row]] = False
            free = np.flatnonzero(allowed)
            shares = softmax(logits[free].astype(np.float64)) if len(free) else free
            best = np.lexsort((nodes.hashes[free], -logits[free]))[
                : TOP if questions.top is None else questions.top[row]
            ]
            ids = [nodes.ids[node] for node in free[best]]
            if len(set(ids)) < len(ids):
                ids = [":".join(nodes.key(node)) for node in free[best]]
            answer = {
                "answer": ids[0] if ids else None,
                "scores": {name: float(f"{share:.6g}") for name, share in zip(ids, shares[best], strict=True)},
                "nodes": [nodes.key(node) for node in free[best]],
                "names": [nodes.name(node) for node in free[best]],
                "known": [nodes.key(node) for node in known],
            }
            yield 0 if ids else None, answer

    def metrics(self, questions: Questions, outcomes: Array, calibrated: bool) -> dict[str, Metric]:
        best, worst = outcomes[:, :2].astype(int).T
        retrieved, relevant = outcomes[:, 2:].T
        # Edges are sampled, so a node is asked about in proportion to its answers. The weights count each node once.
        return {
            "mrr": mean(reciprocal_rank(best, worst)),
            f"hits_{TOP}": mean(hits(best, worst, TOP)),
            f"precision_{TOP}": weighted_mean(retrieved / TOP, 1 / relevant),
            f"recall_{TOP}": weighted_mean(retrieved / relevant, 1 / relevant),
        }

    def record(self, graph: Graph, questions: Questions, row: int, outcomes: dict[str, Array]) -> Row:
        return {"answer": graph.nodes.key(questions.answer[row]), "rank": outcomes["graph"][:2].mean()}


def rank_questions(graph: Graph, edges: Edges) -> Questions:
    """Each edge asked for its target, then for its source. A relation's stay together, as they share work."""
    edges = dated(graph, edges)[np.argsort(edges.relation, kind="stable")]
    missing = np.full(len(edges), -1)
    both = replace(edges, target=missing) + replace(edges, source=missing)
    return Questions.about(Rank(), both, np.concatenate([edges.target, edges.source]))

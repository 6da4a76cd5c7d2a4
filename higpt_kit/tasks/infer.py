"""Inference: which relation links these two nodes?"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array, Row
from higpt_kit.errors import InputError
from higpt_kit.features.context import Context
from higpt_kit.graph.store import TRAIN, Edges, Graph
from higpt_kit.tasks.facts import Fact, edge_facts
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.question_sets import HeldOutSample, QuestionSet
from higpt_kit.tasks.questions import Questions, Sample, dated, distractors, packed
from higpt_kit.tasks.rows import INFER, NEVER, OTHER_RELATIONS, PairRows
from higpt_kit.tasks.ruled import inferred_by_rules
from higpt_kit.tasks.task import Task, relation_values
from higpt_kit.tasks.vocabulary import Candidates, Vocabulary


@dataclass(frozen=True, eq=False)
class InferenceSet(QuestionSet):
    def summary(self, rows: Array) -> Row:
        return {"ways": int(self.questions.real[rows].sum(axis=1).max())}


class Infer(Task):
    name = "infer"
    order = 1
    needs = ("source", "target")
    answer_kind = "relation"
    loss_weight = 1.0
    lacking = "no two relations fit the same node types, and none has `implies`"

    def questions(self, sample: Sample) -> Questions:
        return infer_questions(sample.graph, sample.edges, sample.pool)

    def test_sets(self, sample: HeldOutSample) -> list[QuestionSet]:
        """Among the relations on the same side of the split, and then among all. The LLM gets the first."""
        pools = {"seen" if sample.side == TRAIN else "held_out": sample.pool}
        if (sample.described != sample.pool).any():
            pools["all"] = sample.described
        sets: list[QuestionSet] = []
        for name, pool in pools.items():
            if len(questions := infer_questions(sample.graph, sample.edges, pool)):
                llm_share = 0 if sets else 0.5 if sample.side == TRAIN else 1
                sets.append(InferenceSet(questions, llm_share, {"pool": name}))
        return sets

    def candidates(self, vocabulary: Vocabulary, types: list[int], named: list[str]) -> Candidates:
        allowed = vocabulary.graph.end_types
        fitting = np.flatnonzero(allowed[0, :, types[0]] & allowed[1, :, types[1]]).tolist()
        if not (named or fitting):
            raise InputError("the graph has no relation for such nodes. Give candidates.")
        return Candidates([vocabulary.relation(name) for name in named] or fitting)

    def words(self, graph: Graph, questions: Questions, candidate: int) -> str:
        return graph.relations[candidate].name

    def edges(self, questions: Questions) -> Edges:
        return replace(questions.triples(), relation=questions.truth)

    def hidden_relations(self, questions: Questions) -> Array:
        return questions.candidates

    def facts(self, hider: Hider, questions: Questions) -> dict[int, Fact]:
        return inferred_by_rules(hider, questions) | edge_facts(hider, questions, questions.candidates)

    def logits(self, predictor: Predictor, context: Context, questions: Questions) -> Array | None:
        return predictor.score_relations(context, questions)

    def loss(self, logits: Tensor, rows: PairRows) -> Tensor:
        absent = torch.as_tensor(~rows.real[:, : logits.shape[1]], device=logits.device)
        return -logits[..., INFER].masked_fill(absent, NEVER)[:, : OTHER_RELATIONS.stop].log_softmax(dim=1)[:, 0]

    def knows(self, questions: Questions, relations: Array, labels: Array) -> Array:
        return relations[questions.candidates]

    def prompt_values(self, graph: Graph, questions: Questions, row: int) -> Row:
        return {}

    def candidate_values(self, graph: Graph, questions: Questions, candidate: int) -> Row:
        return relation_values(graph, candidate)


def infer_questions(known: Graph, edges: Edges, pool: Array) -> Questions:
    """Ask which relation of the pool links each edge's ends. A question with no choice is dropped."""
    allowed = distractors(known, edges, pool)
    allowed[np.arange(len(edges)), edges.relation] = True
    candidates = packed(allowed)
    answer = (candidates == edges.relation[:, None]).argmax(axis=1)
    pairs = replace(dated(known, edges), relation=np.full(len(edges), -1))
    return Questions.about(Infer(), pairs, answer, candidates).with_a_choice()

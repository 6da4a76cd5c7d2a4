"""Classification: which label does this node have?"""

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array, Row, uniform
from higpt_kit.errors import InputError
from higpt_kit.features.context import Context, label_times
from higpt_kit.graph.store import Graph
from higpt_kit.tasks.facts import Fact
from higpt_kit.tasks.hiding import Hider, LabelFolds
from higpt_kit.tasks.metrics import Metric, average_precision, macro_f1
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.question_sets import HeldOutSample, QuestionSet
from higpt_kit.tasks.questions import Questions, Sample, label_cutoffs, packed
from higpt_kit.tasks.rows import NEVER, NodeRows
from higpt_kit.tasks.task import Task
from higpt_kit.tasks.vocabulary import Candidates, Vocabulary

_FEW_CLASSES = 10  # up to which there is also average precision


class Classify(Task):
    name = "classify"
    order = 0
    needs = ends = ("node",)
    answer_kind = "label"
    folds = LabelFolds
    loss_weight = 1.0
    lacking = "no node type has two labels"

    def questions(self, sample: Sample) -> Questions:
        return classify_questions(sample.graph, sample.nodes)

    def test_sets(self, sample: HeldOutSample) -> list[QuestionSet]:
        return [QuestionSet(self.questions(sample), llm_share=1)]

    def candidates(self, vocabulary: Vocabulary, types: list[int], named: list[str]) -> Candidates:
        found = vocabulary.labels(vocabulary.graph.nodes.types[types[0]], named)
        if not found.indices:
            raise InputError("the graph has no label for such nodes. Give candidates.")
        return found

    def words(self, graph: Graph, questions: Questions, candidate: int) -> str:
        return graph.labels[candidate].name

    def edges(self, questions: Questions) -> None:
        return None

    def facts(self, hider: Hider, questions: Questions) -> dict[int, Fact]:
        holds = questions.real & (questions.candidates == hider.graph.label[questions.source, None])
        holds[label_times(hider.graph)[questions.source] >= questions.cutoff] = False
        return {row: Fact(holds[row]) for row in np.flatnonzero(holds.any(axis=1)).tolist()}

    def logits(self, predictor: Predictor, context: Context, questions: Questions) -> Array | None:
        return predictor.score_labels(context, questions)

    def loss(self, logits: Tensor, rows: NodeRows) -> Tensor:
        absent = torch.as_tensor(rows.candidates < 0, device=logits.device)
        answer = torch.as_tensor(rows.answer, device=logits.device)
        return torch.nn.functional.cross_entropy(logits.masked_fill(absent, NEVER), answer, reduction="none")

    def knows(self, questions: Questions, relations: Array, labels: Array) -> Array:
        return labels[questions.candidates]

    def prompt_values(self, graph: Graph, questions: Questions, row: int) -> Row:
        return {}

    def candidate_values(self, graph: Graph, questions: Questions, candidate: int) -> Row:
        return {"words": graph.labels[candidate].words}

    def metrics(self, questions: Questions, outcomes: Array, calibrated: bool) -> dict[str, Metric]:
        draw = uniform(questions.source[:, None], questions.target[:, None], questions.candidates)  # for ties
        best = np.where(outcomes == outcomes.max(axis=1, keepdims=True), draw, -1).argmax(axis=1)
        found = super().metrics(questions, outcomes, calibrated)
        found["macro_f1"] = macro_f1(questions.candidates[np.arange(len(questions)), best], questions.truth)
        if outcomes.shape[1] <= _FEW_CLASSES and (questions.candidates == questions.candidates[0]).all():
            found["ap"] = _class_precision(outcomes, questions.answer)
        return found


def classify_questions(graph: Graph, nodes: Array) -> Questions:
    """Ask for the labels of labelled nodes, among all the labels of their type. One with no choice is dropped."""
    candidates = packed(graph.label_type == graph.nodes.type[nodes, None])
    answer = (candidates == graph.label[nodes, None]).argmax(axis=1)
    unused = np.full(len(nodes), -1)
    return Questions(Classify(), nodes, unused, unused, candidates, answer, label_cutoffs(graph, nodes)).with_a_choice()


def _class_precision(scores: Array, answer: Array) -> Metric:
    """Of two classes, the rarer one's average precision; of more, the mean over those that occur."""
    margin = scores - scores.mean(axis=1, keepdims=True) if scores.shape[1] == 2 else scores

    def metric(rows: Array, weights: Array) -> Array:
        present, counts = np.unique(answer[rows], return_counts=True)
        places = present[[counts.argmin()]] if scores.shape[1] == 2 else present
        return np.mean(
            [average_precision(margin[:, place], answer == place)(rows, weights) for place in places], axis=0
        )

    return metric

"""What a task is. Its defaults suit one that chooses among texts about an edge."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from torch import Tensor

from higpt_kit.arrays import Array, Row, hash_texts, uniform
from higpt_kit.errors import InputError
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.graph.text import words
from higpt_kit.tasks.facts import Fact
from higpt_kit.tasks.hiding import EdgeFolds, Folds, Hider
from higpt_kit.tasks.metrics import Metric, credit, mean
from higpt_kit.tasks.predictor import Predictor, Scores
from higpt_kit.tasks.question_sets import HeldOutSample, QuestionSet
from higpt_kit.tasks.questions import Questions, Sample
from higpt_kit.tasks.vocabulary import Candidates, Vocabulary

_TESTED = 200  # edges, where a task does not say


class Task:
    name: str
    order = 100  # in the report
    needs: tuple[str, ...] = ("source", "relation", "target")  # the keys of a question
    ends: tuple[str, ...] = ("source", "target")  # those that name nodes
    answer_kind: Literal["label", "relation", "node", "text"] = "text"
    choices: tuple[str, ...] = ()  # the candidates, if every question has the same
    judges = False  # whether the first candidate says that the question's triple holds, and the second denies it
    reads_graph = True  # whether any edge could change an answer
    folds: type[Folds] = EdgeFolds  # what is hidden from a question
    template: str | None = None  # of its prompt; by default the file NAME.jinja
    share = 1.0  # of the instruction mix, unless `tune.mix` says
    mixed_with: tuple[str, int] | None = None  # another task whose share it joins, as one example in so many
    loss_weight = 0.0  # of `loss`, in training the graph side
    llm_share = 0.12  # of `eval.llm_questions`
    lacking = "it makes no question of this graph"  # why, if so

    # Questions

    def questions(self, sample: Sample) -> Questions:
        """Questions with known answers, for training and validation."""
        raise NotImplementedError

    def test_sets(self, sample: HeldOutSample) -> list[QuestionSet]:
        some = replace(sample, edges=sample.edges[:_TESTED], rng=sample.stream(self.name))
        return [QuestionSet(self.questions(some), self.llm_share)]

    def candidates(self, vocabulary: Vocabulary, types: list[int], named: list[str]) -> Candidates:
        """Of a user's question, from its ends' node types and the candidates that it names."""
        statements = self.choices or tuple(named)
        if not statements:
            raise InputError(f"a {self.name} question needs candidates")
        return Candidates(list(range(len(statements))), statements)

    def words(self, graph: Graph, questions: Questions, candidate: int) -> str:
        """A candidate as users name it."""
        return questions.statements[candidate]

    # Hiding

    def edges(self, questions: Questions) -> Edges | None:
        """The triple that each question is about, true or not; None for questions about labels."""
        return questions.triples()

    def holds(self, questions: Questions) -> Array:
        """[questions]: whether that triple, or label, is true."""
        return np.ones(len(questions), bool)

    def hidden_relations(self, questions: Questions) -> Array:
        """[questions, any], padded with -1: the relations whose edges between the two ends would tell the answer."""
        return questions.relation[:, None]

    def facts(self, hider: Hider, questions: Questions) -> dict[int, Fact]:
        """By position, the answers that the graph itself holds."""
        return {}

    def settled(self, graph: Graph, questions: Questions, facts: list[Fact]) -> Iterator[Row]:
        """What a user is told of each question that has a fact."""
        holds = np.array([fact.holds for fact in facts])
        logits = np.where(holds | ~holds.any(axis=1, keepdims=True), 0.0, -np.inf)
        for own, (_, answer) in zip(holds, self.answers(graph, questions, logits), strict=True):
            yield answer if own.any() else {"answer": None, "scores": dict.fromkeys(answer["scores"], 0.0)}

    # Scores

    def logits(self, predictor: Predictor, context: Context, questions: Questions) -> Scores | None:
        return predictor.score_statements(context, questions)

    def loss(self, logits: Tensor, rows: Any) -> Tensor:
        """[questions], from the graph heads' outputs on a batch of `PairRows`, or for labels of `NodeRows`."""
        raise NotImplementedError

    def knows(self, questions: Questions, relations: Array, labels: Array) -> Array:
        """From masks of the relations and labels to one of what is asked about: [questions, 1 or places]."""
        return relations[questions.relation, None]

    def answers(self, graph: Graph, questions: Questions, scores: Scores) -> Iterator[tuple[int | None, Row]]:
        """For each question, the chosen place and what a user is told."""
        probabilities = softmax(np.where(questions.real, np.asarray(scores, float), -np.inf), axis=1)
        for row, place in enumerate(best_places(graph, questions, probabilities).tolist()):
            names = questions.words(graph, row)
            rounded = probabilities[row].round(6).tolist()
            yield place, {"answer": names[place], "scores": dict(zip(names, rounded, strict=False))}

    # Prompts

    def prompt_values(self, graph: Graph, questions: Questions, row: int) -> Row:
        """What the template gets besides the ends, the candidates and the graph."""
        return {"relation": relation_values(graph, questions.relation[row])}

    def candidate_values(self, graph: Graph, questions: Questions, candidate: int) -> Row:
        """`words` is what the LLM says to choose the candidate, as a small model can't answer with a letter."""
        return {"words": self.words(graph, questions, candidate)}

    # Metrics

    def metrics(self, questions: Questions, outcomes: Array, calibrated: bool) -> dict[str, Metric]:
        """The first is the main one. Only a `calibrated` system's scores are probabilities."""
        return {"accuracy": mean(credit(outcomes, questions.answer))}

    def record(self, graph: Graph, questions: Questions, row: int, outcomes: dict[str, Array]) -> Row:
        """For `predictions.jsonl`: one question's answer, and what each model made of it."""
        names = questions.words(graph, row)
        answer = questions.answer[row]
        one = questions[row : row + 1]
        return {
            **({} if self.choices else {"candidates": names}),
            "answer": names[answer],
            "predicted": {name: names[best_places(graph, one, own[None])[0]] for name, own in outcomes.items()},
            "probability_of_answer": {name: round(float(np.exp(own[answer])), 4) for name, own in outcomes.items()},
        }


def best_places(graph: Graph, questions: Questions, scores: Array) -> Array:
    """[questions]: the likeliest place. A tie falls by the names and the nodes, never to the first."""
    best = scores.argmax(axis=1)
    tied = (scores == scores.max(axis=1, keepdims=True)) & questions.real
    for row in np.flatnonzero(tied.sum(axis=1) > 1).tolist():
        names = hash_texts(questions.words(graph, row))
        draw = uniform(names, *graph.nodes.hashes[list(questions.ends(row).values())])
        best[row] = np.where(tied[row, : len(draw)], draw, -1).argmax()
    return best


def relation_values(graph: Graph, index: int) -> Row:
    """Everything but `implies`, which is never an input."""
    relation = graph.relations[index]
    texts = ("description", "direction", "source_role", "target_role", "example", "contrast")
    values = {name: getattr(relation, name) or "" for name in texts}
    return values | {"words": words(relation.name), "symmetric": relation.symmetric, "transitive": relation.transitive}

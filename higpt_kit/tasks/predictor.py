"""The one interface through which every model and control answers."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Edges
from higpt_kit.tasks.questions import Questions

type Scores = Iterable[Array]  # a row a question: [places], or [nodes] where the answer is a node


class Predictor:
    """A task says which of the `score_` methods answer it. Each gives None if this predictor can't.

    Higher scores are likelier. They must depend on the context and the question alone.
    """

    name: str
    costly = False  # whether evaluation asks it only a sample of the questions

    def predict(self, context: Context, questions: Questions) -> Scores | None:
        return questions.task.logits(self, context, questions)

    def submit(self, context: Context, questions: Questions) -> Callable[[], Scores | None]:
        """`predict`, but the work may wait until its result is called for, and be shared with that of other calls."""
        scores = self.predict(context, questions)
        return lambda: scores

    def score_labels(self, context: Context, questions: Questions) -> Array | None:
        """[questions, places], for each node's candidate labels."""
        return None

    def score_statements(self, context: Context, questions: Questions) -> Array | None:
        """[questions, places], for candidates that are text."""
        return None

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        """[triples]: how likely each is to hold. Its `time` is the cut-off of its question."""
        return None

    def score_relations(self, context: Context, questions: Questions) -> Array | None:
        """[questions, places], for each pair's candidate relations."""
        scores = self.score_triples(context, questions.candidate_triples())
        return None if scores is None else questions.by_place(np.asarray(scores, float))

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array] | None:
        """For each question, [nodes] scores as its missing end."""
        if self.score_triples(context, questions[:1].completed_by(np.zeros(1, int))) is None:
            return None
        nodes = np.arange(len(context.graph.nodes))
        each = (questions[np.full(len(nodes), row)].completed_by(nodes) for row in range(len(questions)))
        return (np.asarray(self.score_triples(context, triples), float) for triples in each)

"""What a few examples do for their own relation or label, by cross-validation over the examples.

Each example is asked about twice: in the graph with none of them, and with those of the other folds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from higpt_kit.arrays import Array, Row, generator, rank_in_group
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.store import TEST, VALID, Edges, Graph
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.model import Model
from higpt_kit.tasks import metrics
from higpt_kit.tasks.classify import classify_questions
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.infer import infer_questions
from higpt_kit.tasks.judge import judge_questions
from higpt_kit.tasks.negatives import is_false, linked, random_like
from higpt_kit.tasks.questions import Questions

LINE = "examples"
FOLDS = 5
_NEGATIVES = 10  # of each kind, for each example
_MOST_ASKED = 200  # examples of each relation, and labels


@dataclass(frozen=True, eq=False)
class _Folds:
    """A context with no example, and for each fold one with the other folds."""

    heads: GraphPredictor
    before: Context
    after: list[Context]

    def row(self, questions: Questions, fold: Array) -> Row:
        """The task's main metric without the examples and with them, and the paired change."""
        task = questions.task
        before = self.heads.logits(self.before, questions)
        after = np.empty_like(before)
        for number, context in enumerate(self.after):
            after[fold == number] = self.heads.logits(context, questions[fold == number])
        bootstrap = metrics.Bootstrap(np.arange(len(questions)), np.zeros(len(questions), int))
        (name, old), (_, new) = (next(iter(task.metrics(questions, own, False).items())) for own in (before, after))
        was = bootstrap(old)[0]
        now = bootstrap(new)[0]
        return {
            "line": LINE,
            "task": task.name,
            "system": "graph",
            "metric": name,
            **metrics.interval(now),
            "n": int(task.holds(questions).sum()),
            "before": metrics.interval(was)["value"],
            "change": metrics.interval(now - was),
        }


def cross_validate(model: Model, graph: Graph, vectors: Vectors, edges: Edges, nodes: Array) -> Iterator[Row]:
    """Rows for each relation of `edges` and for the labels of `nodes`. `graph` holds these examples."""
    rng = generator(model.config.seed, "cross-validation")
    shown = graph.with_edges(graph.edges[~np.isin(graph.edges.split, (VALID, TEST))])
    shown = shown.with_labels(~np.isin(graph.label_split, (VALID, TEST)))
    edges = edges[np.unique(graph.keys(edges.source, edges.relation, edges.target), return_index=True)[1]]
    nodes = rng.permutation(np.unique(nodes))
    place = rank_in_group(edges.relation, rng.random(len(edges)))
    node_fold = np.full(len(graph.nodes), -1)
    node_fold[nodes[np.argsort(graph.label[nodes], kind="stable")]] = np.arange(len(nodes)) % FOLDS
    hider = Hider(shown)

    def without(hidden_edges: Edges, hidden_labels: Array) -> Context:
        context = shown.with_edges(shown.edges[~hider.hidden_by(hidden_edges)]).with_labels(~hidden_labels)
        return model.context(context, vectors)

    folds = _Folds(
        model.heads,
        without(edges, node_fold >= 0),
        [without(edges[place % FOLDS == number], node_fold == number) for number in range(FOLDS)],
    )
    for relation in np.unique(edges.relation):
        own = (edges.relation == relation) & (place < _MOST_ASKED)
        for row in _relation_rows(folds, graph, edges[own], place[own] % FOLDS, rng):
            yield {"relation": graph.relations[relation].name} | row
    if len(asked := classify_questions(graph, nodes[:_MOST_ASKED])):
        yield folds.row(asked, node_fold[asked.source])


def _relation_rows(folds: _Folds, graph: Graph, true: Edges, fold: Array, rng: np.random.Generator) -> Iterator[Row]:
    """A negative is asked in the fold of the example that it was made from."""
    origin = np.repeat(np.arange(len(true)), _NEGATIVES)
    repeated = true[origin]
    # Another fold's target would be in the context when the true one is not, which alone would tell them apart.
    mates = np.array([rng.choice(np.flatnonzero(fold == number)) for number in fold[origin]])
    negatives = {"linked": linked(graph, repeated, folds.before.graph.edges, rng)}
    for kind, target in (("same_range", true.target[mates]), ("random", random_like(graph, repeated.target, rng))):
        false = Edges.of(repeated.source, repeated.relation, target)
        negatives[kind] = false, is_false(graph, false.source, false.relation, target)
    for kind, (false, found) in sorted(negatives.items(), reverse=True):
        if found.any():
            questions = judge_questions(graph, true, false[found])
            yield {"negatives": kind} | folds.row(questions, np.concatenate([fold, fold[origin][found]]))
    if len(questions := infer_questions(graph, true, np.ones(len(graph.relations), bool))):
        fold_of = dict(zip(zip(true.source, true.target, strict=True), fold, strict=True))
        asked_fold = np.array([fold_of[ends] for ends in zip(questions.source, questions.target, strict=True)])
        yield {"ways": int(questions.real.sum(axis=1).max())} | folds.row(questions, asked_fold)

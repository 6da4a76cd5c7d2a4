"""What a few examples do for their own relation or label, by cross-validation over the examples.

Each example is asked about twice: in the graph with none of them, and with those of the other folds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from higpt_kit.arrays import Array, Row, generator, rank_in_group
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.store import TEST, VALID, Edges, Graph
from higpt_kit.models.model import Engines
from higpt_kit.models.scorer import Scorer
from higpt_kit.tasks import metrics
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.negatives import is_false, judge_questions, linked, random_like
from higpt_kit.tasks.questions import Questions, classify_questions, infer_questions

LINE = "examples"
FOLDS = 5
_NEGATIVES = 10  # of each kind, for each example
_MOST_ASKED = 200  # examples of each relation, and labels


@dataclass(frozen=True, eq=False)
class _Folds:
    """A scorer that sees no example, and for each fold one that sees the other folds."""

    before: Scorer
    after: list[Scorer]

    def row(self, questions: Questions, fold: Array) -> Row:
        """The task's main metric without the examples and with them, and the paired change."""
        before = self.before.scores(questions)
        after = np.empty_like(before)
        for number, scorer in enumerate(self.after):
            after[fold == number] = scorer.scores(questions[fold == number])
        bootstrap = metrics.Bootstrap(np.arange(len(questions)), np.zeros(len(questions), int))
        old, new = (bootstrap(_metric(questions, scores))[0] for scores in (before, after))
        judged = questions.task == "judge"
        return {
            "line": LINE,
            "task": questions.task,
            "system": "graph",
            "metric": "auc" if judged else "accuracy",
            **metrics.interval(new),
            "n": int((questions.answer == 0).sum()) if judged else len(questions),
            "before": metrics.interval(old)["value"],
            "change": metrics.interval(new - old),
        }


def _metric(questions: Questions, scores: Array) -> metrics.Metric:
    if questions.task == "judge":
        return metrics.auc(scores[:, 0], questions.answer == 0)
    return metrics.mean(metrics.credit(scores, questions.answer))


def cross_validate(engines: Engines, graph: Graph, vectors: Vectors, edges: Edges, nodes: Array) -> Iterator[Row]:
    """Rows for each relation of `edges` and for the labels of `nodes`. `graph` holds these examples."""
    rng = generator(engines.config.seed, "cross-validation")
    shown = graph.with_edges(graph.edges[~np.isin(graph.edges.split, (VALID, TEST))])
    shown = shown.with_labels(~np.isin(graph.label_split, (VALID, TEST)))
    edges = edges[np.unique(graph.keys(edges.source, edges.relation, edges.target), return_index=True)[1]]
    nodes = rng.permutation(np.unique(nodes))
    place = rank_in_group(edges.relation, rng.random(len(edges)))
    node_fold = np.full(len(graph.nodes), -1)
    node_fold[nodes[np.argsort(graph.label[nodes], kind="stable")]] = np.arange(len(nodes)) % FOLDS
    hider = Hider(shown)

    def scorer(hidden_edges: Edges, hidden_labels: Array) -> Scorer:
        context = shown.with_edges(shown.edges[~hider.hidden_by(hidden_edges)]).with_labels(~hidden_labels)
        return engines.scorer(context, vectors)

    folds = _Folds(
        scorer(edges, node_fold >= 0),
        [scorer(edges[place % FOLDS == number], node_fold == number) for number in range(FOLDS)],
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
    negatives = {"linked": linked(graph, repeated, folds.before.context.graph.edges, rng)}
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

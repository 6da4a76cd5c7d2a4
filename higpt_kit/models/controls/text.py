"""Controls that read the nodes' text, or nothing. Whatever a control fits, it fits on the model's own context."""

from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from higpt_kit.arrays import Array, dots, groups_of, rank_in_group, uniform, unit
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Edges
from higpt_kit.models.statements import statement_cosines
from higpt_kit.tasks.predictor import Predictor, Scores
from higpt_kit.tasks.questions import Questions

_FITTED = 20_000  # the most examples that `text_only` is fitted on
_FITTED_A_RELATION = 500


def chosen_labels(scores: Array, questions: Questions) -> Array:
    """From [questions, labels] to [questions, places]."""
    return np.take_along_axis(scores, questions.candidates, axis=1)


def label_matrix(context: Context) -> sparse.csr_array:
    """[nodes, labels]: the visible labels."""
    graph = context.past
    labelled = np.flatnonzero(graph.label >= 0)
    shape = len(graph.nodes), len(graph.labels)
    return sparse.csr_array((np.ones(len(labelled)), (labelled, graph.label[labelled])), shape=shape)


def neighbours(context: Context, questions: Questions) -> sparse.csr_array:
    """[questions, nodes]: every neighbour from before the question."""
    adjacency = context.sampler.adjacency
    owner, entry = adjacency.of_nodes(questions.source, len(adjacency.node))
    early = ~(adjacency.graph.edges.time[adjacency.edge[entry]] >= questions.cutoff[owner])
    shape = len(questions), adjacency.size
    return sparse.csr_array((np.ones(early.sum()), (owner[early], adjacency.other[entry[early]])), shape=shape)


def has_edges(context: Context, relations: Array) -> bool:
    return bool(context.past.edge_counts[relations].any())


def by_edge_type(questions: Questions, score: Callable[[int, int], Array]) -> Iterator[Array]:
    """Ranking scores that depend only on the relation and on which end is missing."""
    for key, rows in groupby(zip(questions.relation.tolist(), questions.given_and_side[1].tolist(), strict=True)):
        scores = score(*key)
        yield from (scores for _ in rows)


class Chance(Predictor):
    name = "chance"

    def predict(self, context: Context, questions: Questions) -> Scores:
        if questions.task.answer_kind == "node":
            return (np.zeros(len(context.graph.nodes)) for _ in range(len(questions)))
        return np.zeros(questions.candidates.shape)


class EndProducts(Predictor):
    """A product of the source's text with one vector of the relation's, plus that of the target's with another."""

    needs_edges = False

    def queries(self, context: Context) -> Array | None:
        """[2, relations, width]."""
        raise NotImplementedError

    def _queries(self, context: Context, relations: Array) -> Array | None:
        return None if self.needs_edges and not has_edges(context, relations) else context.cached(self.queries)

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        if (queries := self._queries(context, triples.relation)) is None:
            return None
        nodes, ends = np.unique([triples.source, triples.target], return_inverse=True)
        text = context.vectors.nodes.raw(nodes)
        text = np.pad(text, ((0, 0), (0, queries.shape[2] - text.shape[1])), constant_values=1)  # for an intercept
        return dots(text, ends[0], queries[0], triples.relation) + dots(text, ends[1], queries[1], triples.relation)

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array] | None:
        if (queries := self._queries(context, questions.relation)) is None:
            return None
        nodes = context.vectors.nodes
        weights = queries[..., : nodes.centred.shape[1]].astype(np.float32)
        return by_edge_type(
            questions, lambda relation, side: nodes.centred @ weights[side, relation] * nodes.length[:, 0]
        )


class Cosine(EndProducts):
    name = "cosine"

    def queries(self, context: Context) -> Array:
        return np.stack([context.vectors.relations] * 2)

    def score_labels(self, context: Context, questions: Questions) -> Array:
        return chosen_labels(context.vectors.nodes.raw(questions.source) @ context.vectors.labels.T, questions)

    def score_statements(self, context: Context, questions: Questions) -> Array:
        return statement_cosines(context, questions)


class TargetCosine(EndProducts):
    name = "target_cosine"

    def queries(self, context: Context) -> Array:
        return Cosine().queries(context) * [[[0]], [[1]]]


class RoleCosine(EndProducts):
    name = "role_cosine"

    def queries(self, context: Context) -> Array | None:
        stated = any(relation.source_role or relation.target_role for relation in context.graph.relations)
        return np.stack([context.vectors.source_roles, context.vectors.target_roles]) if stated else None


class Prototypes(EndProducts):
    name = "prototypes"
    needs_edges = True

    def queries(self, context: Context) -> Array:
        profile, nodes = context.adjacency.profile, context.vectors.nodes
        every = np.arange(len(context.graph.relations))
        sums = (profile * nodes.length).T @ nodes.centred + profile.sum(axis=0)[:, None] * nodes.mean
        sums = np.stack([sums[2 * every], sums[context.adjacency.backward(every)]])
        return sums / np.maximum(np.sqrt((sums**2).sum(axis=(0, 2), keepdims=True)), 1e-9)

    def score_labels(self, context: Context, questions: Questions) -> Array | None:
        if not len(labelled := np.flatnonzero(context.past.label >= 0)):
            return None
        raw = context.vectors.nodes.raw
        return chosen_labels(
            raw(questions.source) @ unit(label_matrix(context)[labelled].T @ raw(labelled)).T, questions
        )


class DescribedPrototypes(EndProducts):
    name = "described_prototypes"
    needs_edges = True

    def queries(self, context: Context) -> Array:
        return Prototypes().queries(context) + Cosine().queries(context) / 2**0.5


class TextOnly(EndProducts):
    name = "text_only"
    needs_edges = True

    def queries(self, context: Context) -> Array:
        """A ridge classifier on the two ends' text, with the relations weighed alike."""
        graph, edges, raw = context.past, context.past.edges, context.vectors.nodes.raw
        most = np.clip(_FITTED // np.count_nonzero(graph.edge_counts), 1, _FITTED_A_RELATION)
        edges = edges[rank_in_group(edges.relation, uniform(edges.source, edges.target)) < most]
        counts = np.bincount(edges.relation)
        targets = np.eye(len(graph.relations), dtype=np.float32)[edges.relation]
        ridge = Ridge().fit(
            np.hstack([raw(edges.source), raw(edges.target)]), targets, counts.max() / counts[edges.relation]
        )
        halves = np.split(ridge.coef_.reshape(len(graph.relations), -1), 2, axis=1)
        return np.stack([np.hstack([half, np.reshape(ridge.intercept_, (-1, 1)) / 2]) for half in halves])

    def score_labels(self, context: Context, questions: Questions) -> Array | None:
        """A logistic regression on the text of each type's labelled nodes."""
        graph, raw = context.past, context.vectors.nodes.raw
        if (graph.label < 0).all():
            return None
        scores = np.zeros((len(questions), len(graph.labels)))
        for kind, rows in groups_of(graph.nodes.type[questions.source]):
            fitted = np.flatnonzero((graph.label >= 0) & (graph.nodes.type == kind))
            fitted = fitted[np.argsort(graph.nodes.hashes[fitted])[:_FITTED]]
            classes = np.unique(graph.label[fitted])
            scores[np.ix_(rows, classes)] = 1
            if len(classes) > 1:
                model = LogisticRegression(alpha=0.1, max_iter=300, tol=1e-3).fit(raw(fitted), graph.label[fitted])
                scores[np.ix_(rows, classes)] = model.predict_proba(raw(questions.source[rows]))
        return chosen_labels(scores, questions)


class NeighbourCosine(Predictor):
    name = "neighbour_cosine"

    def score_labels(self, context: Context, questions: Questions) -> Array:
        raw = context.vectors.nodes.raw
        around = neighbours(context, questions)
        used = np.unique(around.indices)
        text = raw(questions.source) + unit(around[:, used] @ raw(used))
        return chosen_labels(text @ context.vectors.labels.T, questions)


class PairControl(Predictor):
    """It can't tell relations apart, so it does not infer."""

    def score_relations(self, context: Context, questions: Questions) -> None:
        return None


class PairCosine(PairControl):
    name = "pair_cosine"

    def score_triples(self, context: Context, triples: Edges) -> Array:
        return np.vecdot(context.vectors.nodes.raw(triples.source), context.vectors.nodes.raw(triples.target))

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        nodes = context.vectors.nodes
        return (nodes.centred @ given * nodes.length[:, 0] for given in nodes.raw(questions.given_and_side[0]))

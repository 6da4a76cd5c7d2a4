"""Controls that count edges, labels and paths."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, groups_of
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Edges
from higpt_kit.models.controls.structure import (
    Degrees,
    Factorisation,
    PathVote,
    TwoStepPaths,
    first_steps,
    propagate_labels,
)
from higpt_kit.models.controls.text import PairControl, by_edge_type, chosen_labels, has_edges, label_matrix, neighbours
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.questions import Questions

_VOTED_LABELS = 500  # nodes on which `path_vote` chooses its paths, for labels
_VOTED_EDGES = 64  # and for each relation
_DEGREE_TIE = 1e-3
_FREQUENCY_TIE = 1e-9


def links(context: Context) -> sparse.csr_array:
    return context.adjacency.matrix().sign()


def _relation_matrix(context: Context, relation: int, side: int) -> sparse.csr_array:
    """[nodes, nodes]: from the given end to the end `side`."""
    graph = context.past
    edges = graph.edges[graph.edges.relation == relation]
    ends = (edges.source, edges.target) if side else (edges.target, edges.source)
    matrix = sparse.csr_array((np.ones(len(edges)), ends), shape=(len(graph.nodes),) * 2)
    return (matrix + matrix.T if graph.symmetric[relation] else matrix).sign()


def _ranked(questions: Questions) -> Iterator[tuple[int, int, int]]:
    """Each question's given node, relation and missing end."""
    given, side = questions.given_and_side
    return zip(given.tolist(), questions.relation.tolist(), side.tolist(), strict=True)


class LabelVote(Predictor):
    """Ties go to the commoner label."""

    def votes(self, context: Context, questions: Questions, known: sparse.csr_array) -> Array:
        """[questions, labels], from the visible labels."""
        raise NotImplementedError

    def score_labels(self, context: Context, questions: Questions) -> Array | None:
        if not (known := label_matrix(context)).nnz:
            return None
        frequency = known.sum(axis=0) / known.nnz
        return chosen_labels(self.votes(context, questions, known) + _FREQUENCY_TIE * frequency, questions)


class Popularity(LabelVote):
    name = "popularity"

    def votes(self, context: Context, questions: Questions, known: sparse.csr_array) -> Array:
        return np.tile(known.sum(axis=0) / known.nnz, (len(questions), 1))

    def _of(self, context: Context, nodes: Array, relation: Array, side: int) -> Array:
        """How often a node is that end of the relation; its degree breaks ties."""
        adjacency = context.adjacency
        group = adjacency.group(nodes, adjacency.backward(relation) if side else 2 * relation)
        return np.log1p(adjacency.count(group)) + _DEGREE_TIE * np.log1p(adjacency.degree[nodes])

    def score_triples(self, context: Context, triples: Edges) -> Array:
        return self._of(context, triples.source, triples.relation, 0) + self._of(
            context, triples.target, triples.relation, 1
        )

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        nodes = np.arange(len(context.graph.nodes))
        return by_edge_type(questions, lambda relation, side: self._of(context, nodes, np.array(relation), side))


class NeighbourVote(LabelVote):
    name = "neighbour_vote"

    def votes(self, context: Context, questions: Questions, known: sparse.csr_array) -> Array:
        """Neighbours' neighbours break ties."""
        around = neighbours(context, questions)
        far = (around @ (context.cached(links) @ known)).toarray()
        far *= context.graph.label_type == context.graph.nodes.type[questions.source, None]
        return (around @ known).toarray() + far / (far.sum(axis=1, keepdims=True) + 1)


class LabelPropagation(LabelVote):
    name = "label_propagation"

    def votes(self, context: Context, questions: Questions, known: sparse.csr_array) -> Array:
        return propagate_labels(context.cached(links), known, neighbours(context, questions))


class PathVotes(PairControl, LabelVote):
    name = "path_vote"

    def votes(self, context: Context, questions: Questions, known: sparse.csr_array) -> Array:
        steps = first_steps(context.sampler.adjacency, questions.source, questions.cutoff)
        return PathVote(context.adjacency, known, _VOTED_LABELS, peers_only=False)(questions.source, steps).toarray()

    def _fit(self, context: Context, relation: int, side: int) -> PathVote:
        return PathVote(context.adjacency, _relation_matrix(context, relation, side), _VOTED_EDGES, peers_only=True)

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        scores = np.zeros(len(triples))
        for relation, rows in groups_of(triples.relation):
            votes = context.cached(self._fit, relation, 1)(triples.source[rows])
            scores[rows] = votes[np.arange(len(rows)), triples.target[rows]]
        return scores if has_edges(context, triples.relation) else None

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        for given, relation, side in _ranked(questions):
            yield context.cached(self._fit, relation, side)(np.array([given])).toarray()[0]


class MatrixFactorisation(PairControl):
    name = "matrix_factorisation"

    def _fit(self, context: Context, relation: int, side: int) -> Factorisation:
        return Factorisation(_relation_matrix(context, relation, side))

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        scores = np.zeros(len(triples))
        for relation, rows in groups_of(triples.relation):
            scores[rows] = context.cached(self._fit, relation, 1)(triples.source[rows], triples.target[rows])
        return scores if has_edges(context, triples.relation) else None

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        for given, relation, side in _ranked(questions):
            yield context.cached(self._fit, relation, side)(np.array([given]), np.arange(len(context.graph.nodes)))


class PathConfidence(Predictor):
    name = "two_step_paths"

    def _fit(self, context: Context) -> TwoStepPaths:
        return TwoStepPaths(context.adjacency)

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        if not has_edges(context, triples.relation):
            return None
        return context.cached(self._fit).triples(triples.source, triples.relation, triples.target)

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        return (context.cached(self._fit).ranking(*question) for question in _ranked(questions))


class CommonNeighbours(PairControl):
    name = "common_neighbours"

    def score_triples(self, context: Context, triples: Edges) -> Array:
        """Looked up from the end with fewer, so that a hub costs nothing."""
        linked = context.cached(links)
        degree = context.adjacency.degree
        ends = np.stack([triples.source, triples.target])
        smaller, larger = np.where(degree[ends[0]] <= degree[ends[1]], ends, ends[::-1])
        pair, middle = linked[smaller].nonzero()
        return np.bincount(pair, linked[larger[pair], middle] if len(pair) else None, len(triples))

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        linked = context.cached(links)
        return ((linked[[given]] @ linked).toarray()[0] for given in questions.given_and_side[0])


class TripleControl(Predictor):
    """It does not rank."""

    def score_ends(self, context: Context, questions: Questions) -> None:
        return None


class Adjacent(PairControl, TripleControl):
    name = "adjacent"

    def score_triples(self, context: Context, triples: Edges) -> Array:
        return context.cached(links)[triples.source, triples.target]


class TypeOnly(TripleControl):
    name = "type_only"

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        graph = context.past
        kinds = len(graph.nodes.types)

        def cells(edges: Edges) -> tuple[Array, Array]:
            return edges.relation, graph.nodes.type[edges.source] * kinds + graph.nodes.type[edges.target]

        counts = sparse.csr_array(
            (np.ones(len(graph.edges)), cells(graph.edges)), shape=(len(graph.relations), kinds**2)
        )
        return counts[cells(triples)] if has_edges(context, triples.relation) else None


class DegreeClassifier(TripleControl):
    name = "degrees"

    def _fit(self, context: Context) -> Degrees:
        return Degrees(context.adjacency)

    def score_triples(self, context: Context, triples: Edges) -> Array | None:
        if not has_edges(context, triples.relation) or np.count_nonzero(context.past.edge_counts) < 2:
            return None
        return context.cached(self._fit)(triples.source, triples.relation, triples.target)

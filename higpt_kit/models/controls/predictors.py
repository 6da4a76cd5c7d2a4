"""Simple systems that get the same context as the model. Whatever they fit, they fit on that context alone."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from higpt_kit.arrays import Array, dots, groups_of, rank_in_group, uniform, unit
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.context import Context
from higpt_kit.models.controls.structure import (
    Degrees,
    Factorisation,
    PathVote,
    TwoStepPaths,
    first_steps,
    propagate_labels,
)
from higpt_kit.tasks.questions import Questions

_FITTED = 20_000  # the most examples that `text_only` is fitted on
_VOTED_LABELS = 500  # nodes on which `path_vote` chooses its paths, for labels
_VOTED_EDGES = 64  # and for each relation


class Controls:
    def __init__(self, context: Context, vectors: Vectors) -> None:
        self.context, self.graph, self.vectors, self.raw = context, context.past, vectors, vectors.nodes.raw
        self._ranked: tuple[tuple[int, int], dict[str, Array]] = (-1, -1), {}
        self._by_relation: dict[tuple[int, int], tuple[PathVote, Factorisation]] = {}

    def scores(self, questions: Questions) -> dict[str, Array]:
        """[questions, places] for each control that applies."""
        found = {"chance": np.zeros(questions.candidates.shape)}
        if questions.task == "classify":
            by_label = self._labels(questions)
            found |= {
                name: np.take_along_axis(scores, questions.candidates, axis=1) for name, scores in by_label.items()
            }
        elif questions.task in ("infer", "judge"):
            relation = questions.candidates if questions.task == "infer" else questions.relation[:, None]
            source, target = (np.repeat(end, relation.shape[1]) for end in (questions.source, questions.target))
            for name, scores in self._triples(source, relation.clip(0).ravel(), target, questions.task == "judge"):
                found[name] = np.pad(scores.reshape(relation.shape), ((0, 0), (0, int(questions.task == "judge"))))
        return {name: np.where(questions.real, scores, -np.inf) for name, scores in found.items()}

    def _labels(self, questions: Questions) -> dict[str, Array]:
        graph, text = self.graph, self.raw(questions.source)
        cosine, around = text @ self.vectors.labels.T, self._neighbours(questions)
        used = np.unique(around.indices)
        found = {
            "cosine": cosine,
            "neighbour_cosine": cosine + unit(around[:, used] @ self.raw(used)) @ self.vectors.labels.T,
        }
        labelled = np.flatnonzero(graph.label >= 0)
        if not len(labelled):
            return found
        known = sparse.csr_array(
            (np.ones(len(labelled)), (labelled, graph.label[labelled])), shape=(len(graph.nodes), len(graph.labels))
        )
        frequency = known.sum(axis=0) / len(labelled)
        # Neighbours vote; neighbours' neighbours break ties, and then the commoner label.
        near, far = ((around @ votes).toarray() for votes in (known, self._links @ known))
        same_type = graph.label_type == graph.nodes.type[questions.source, None]
        far = far * same_type
        steps = first_steps(self.context.sampler.adjacency, questions.source, questions.cutoff)
        vote = PathVote(self.context.adjacency, known, _VOTED_LABELS, peers_only=False)
        return found | {
            "popularity": np.tile(frequency, (len(text), 1)),
            "prototypes": text @ unit(known[labelled].T @ self.raw(labelled)).T,
            "neighbour_vote": near + far / (far.sum(axis=1, keepdims=True) + 1) + 1e-9 * frequency,
            "path_vote": vote(questions.source, steps).toarray() + 1e-9 * frequency,
            "label_propagation": propagate_labels(self._links, known, around) + 1e-9 * frequency,
            "text_only": self._text_labels(questions.source),
        }

    def _neighbours(self, questions: Questions) -> sparse.csr_array:
        """[questions, nodes]: every neighbour from before the question."""
        adjacency = self.context.sampler.adjacency
        owner, entry = adjacency.of_nodes(questions.source, len(adjacency.node))
        early = ~(adjacency.graph.edges.time[adjacency.edge[entry]] >= questions.cutoff[owner])
        return sparse.csr_array(
            (np.ones(early.sum()), (owner[early], adjacency.other[entry[early]])),
            shape=(len(questions), adjacency.size),
        )

    @cached_property
    def _links(self) -> sparse.csr_array:
        return self.context.adjacency.matrix().sign()

    def _text_labels(self, nodes: Array) -> Array:
        """A logistic regression on the text of each type's labelled nodes."""
        graph, scores = self.graph, np.zeros((len(nodes), len(self.graph.labels)))
        for kind in np.unique(graph.nodes.type[nodes]):
            fitted = np.flatnonzero((graph.label >= 0) & (graph.nodes.type == kind))
            fitted, asked = fitted[np.argsort(graph.nodes.hashes[fitted])[:_FITTED]], graph.nodes.type[nodes] == kind
            classes = np.unique(graph.label[fitted])
            scores[np.ix_(asked, classes)] = 1
            if len(classes) > 1:
                model = LogisticRegression(alpha=0.1, max_iter=300, tol=1e-3).fit(self.raw(fitted), graph.label[fitted])
                scores[np.ix_(asked, classes)] = model.predict_proba(self.raw(nodes[asked]))
        return scores

    @cached_property
    def _end_vectors(self) -> dict[str, Array]:
        """[2, relations, width] for each control that is a product with the source plus one with the target."""
        graph, vectors = self.graph, self.vectors
        found = {"cosine": np.stack([vectors.relations] * 2)}
        found["target_cosine"] = found["cosine"] * [[[0]], [[1]]]
        if any(relation.source_role or relation.target_role for relation in graph.relations):
            found["role_cosine"] = np.stack([vectors.source_roles, vectors.target_roles])
        profile, nodes, every = self.context.adjacency.profile, vectors.nodes, np.arange(len(graph.relations))
        sums = (profile * nodes.length).T @ nodes.centred + profile.sum(axis=0)[:, None] * nodes.mean
        sums = np.stack([sums[2 * every], sums[self.context.adjacency.backward(every)]])
        found["prototypes"] = sums / np.maximum(np.sqrt((sums**2).sum(axis=(0, 2), keepdims=True)), 1e-9)
        found["described_prototypes"] = found["prototypes"] + found["cosine"] / 2**0.5
        return found

    @cached_property
    def _text_relations(self) -> Array:
        """[2, relations, width + 1]: a ridge classifier on the two ends' text, with the relations weighed alike."""
        graph, edges = self.graph, self.graph.edges
        most = max(_FITTED // np.count_nonzero(graph.edge_counts), 1)
        edges = edges[rank_in_group(edges.relation, uniform(edges.source, edges.target)) < min(most, 500)]
        x, counts = np.hstack([self.raw(edges.source), self.raw(edges.target)]), np.bincount(edges.relation)
        y = np.eye(len(graph.relations), dtype=np.float32)[edges.relation]
        model = Ridge().fit(x, y, sample_weight=counts.max() / counts[edges.relation])
        weights, bias = model.coef_.reshape(len(graph.relations), -1), np.reshape(model.intercept_, (-1, 1)) / 2
        return np.stack([np.hstack([half, bias]) for half in np.split(weights, 2, axis=1)])

    def _triples(self, source: Array, relation: Array, target: Array, judging: bool) -> Iterator[tuple[str, Array]]:
        graph, adjacency = self.graph, self.context.adjacency
        (nodes, at), has_edges = np.unique([source, target], return_inverse=True), graph.edge_counts[relation].any()
        text, at = self.raw(nodes), at.reshape(2, -1)
        for name, ends in self._end_vectors.items():
            if "prototypes" not in name or has_edges:
                yield name, dots(text, at[0], ends[0], relation) + dots(text, at[1], ends[1], relation)
        if has_edges:
            padded, ends = np.pad(text, ((0, 0), (0, 1)), constant_values=1), self._text_relations
            yield "text_only", dots(padded, at[0], ends[0], relation) + dots(padded, at[1], ends[1], relation)
            kinds, pairs = len(graph.nodes.types), graph.nodes.type[[graph.edges.source, graph.edges.target]]
            counts = sparse.csr_array(
                (np.ones(len(graph.edges)), (graph.edges.relation, pairs[0] * kinds + pairs[1])),
                shape=(len(graph.relations), kinds**2),
            )
            yield "type_only", counts[relation, graph.nodes.type[source] * kinds + graph.nodes.type[target]]
            yield "two_step_paths", self._paths.triples(source, relation, target)
        if has_edges and np.count_nonzero(graph.edge_counts) > 1:
            yield "degrees", self._degrees(source, relation, target)
        if has_edges and judging:
            voted, factorised = np.zeros((2, len(source)))
            for each, rows in groups_of(relation):
                vote, factorisation = self._fitted(each, 1)
                voted[rows] = vote(source[rows])[np.arange(len(rows)), target[rows]]
                factorised[rows] = factorisation(source[rows], target[rows])
            yield "path_vote", voted
            yield "matrix_factorisation", factorised
        if has_edges or judging:
            yield (
                "popularity",
                self._popularity(source, 2 * relation) + self._popularity(target, adjacency.backward(relation)),
            )
        if judging:
            yield "pair_cosine", dots(text, at[0], text, at[1])
            yield "common_neighbours", self._common_neighbours(source, target)
            yield "adjacent", self._links[source, target]

    @cached_property
    def _paths(self) -> TwoStepPaths:
        return TwoStepPaths(self.context.adjacency)

    @cached_property
    def _degrees(self) -> Degrees:
        return Degrees(self.context.adjacency)

    def _fitted(self, relation: int, side: int) -> tuple[PathVote, Factorisation]:
        """The two controls that are fitted to one relation. Both go from the given end to the end `side`."""
        if (relation, side) not in self._by_relation:
            graph = self.graph
            edges = graph.edges[graph.edges.relation == relation]
            ends = (edges.source, edges.target) if side else (edges.target, edges.source)
            matrix = sparse.csr_array((np.ones(len(edges)), ends), shape=(len(graph.nodes),) * 2)
            matrix = (matrix + matrix.T if graph.symmetric[relation] else matrix).sign()
            vote = PathVote(self.context.adjacency, matrix, _VOTED_EDGES, peers_only=True)
            self._by_relation[relation, side] = vote, Factorisation(matrix)
        return self._by_relation[relation, side]

    def _common_neighbours(self, source: Array, target: Array) -> Array:
        """Looked up from the end with fewer, so that a hub costs nothing."""
        degree = self.context.adjacency.degree
        smaller, larger = np.where(degree[source] <= degree[target], [source, target], [target, source])
        pair, middle = self._links[smaller].nonzero()
        return np.bincount(pair, self._links[larger[pair], middle] if len(pair) else None, len(source))

    def _popularity(self, nodes: Array, edge_type: Array) -> Array:
        """How often a node is that end of the relation; its degree breaks ties."""
        adjacency = self.context.adjacency
        return np.log1p(adjacency.count(adjacency.group(nodes, edge_type))) + 1e-3 * np.log1p(adjacency.degree[nodes])

    def ranking(self, given: int, relation: int, side: int) -> dict[str, Array]:
        """[nodes] scores for the missing end, which is `side`. Ask about one relation and side in a row."""
        nodes = self.vectors.nodes
        if self._ranked[0] != (relation, side):
            self._ranked = (relation, side), self._ends(relation, side)
        vote, factorisation = self._fitted(relation, side)
        return self._ranked[1] | {
            "matrix_factorisation": factorisation(np.array([given]), np.arange(len(self.graph.nodes))),
            "two_step_paths": self._paths.ranking(given, relation, side),
            "path_vote": vote(np.array([given])).toarray()[0],
            "common_neighbours": (self._links[[given]] @ self._links).toarray()[0],
            "pair_cosine": nodes.centred @ self.raw(np.array([given]))[0] * nodes.length[:, 0],
        }

    def _ends(self, relation: int, side: int) -> dict[str, Array]:
        """Those scores that do not depend on the given end."""
        nodes, adjacency, every = self.vectors.nodes, self.context.adjacency, np.arange(len(self.graph.nodes))
        edge_type = adjacency.backward(np.array(relation)) if side else np.array(2 * relation)
        queries = {name: ends[side, relation] for name, ends in self._end_vectors.items() if name != "target_cosine"}
        products = nodes.centred @ np.stack(list(queries.values()), axis=1).astype(np.float32) * nodes.length
        found = {"chance": np.zeros(len(every)), "popularity": self._popularity(every, edge_type)}
        return found | dict(zip(queries, products.T.copy(), strict=True))

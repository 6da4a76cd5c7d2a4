"""Evidence from a relation's words alone, which is all there is for a new one.

It has two sources. The ends are compared with the description in the encoder's own geometry. And a ridge regression
over the graph's other relations turns the description into a likely source, target and kind of pair.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array, dots, groups_of, unit
from higpt_kit.features.examples import Examples
from higpt_kit.features.priors import WORDS
from higpt_kit.features.vectors import Vectors

_MIN_EXAMPLES = 5  # for a relation to teach the regression
_REFERENCE = 750
_RIDGE = 0.5
_SHARPNESS = 8
_KIND_SHARE = 0.6
_SHARP_WORDS, _SETTLED_RIVAL = 1.4, 0.05


class Described:
    def __init__(self, examples: Examples, vectors: Vectors) -> None:
        self.examples, self.vectors = examples, vectors
        adjacency, relations = examples.adjacency, examples.adjacency.graph.relations
        self.edge_type_prototype = np.zeros((adjacency.edge_types, vectors.relations.shape[1]), np.float32)
        self.edge_type_prototype[examples.edge_types] = (
            examples.prototypes * (examples.count / (examples.count + 3))[:, None]
        )

        # Cosines are standardised over ordinary nodes and edge ends, so that no description wins by being vague.
        ends = examples.ends[:, :: max(examples.ends.shape[1] // _REFERENCE, 1)]
        reference, kinds, _ = self._views(np.concatenate([vectors.nodes.sample[:_REFERENCE], *ends]))
        self.roles = [_Standard(reference, roles) for roles in (vectors.source_roles, vectors.target_roles)]
        self.kind_roles = [_Standard(kinds, roles) for roles in (vectors.source_roles, vectors.target_roles)]
        self.sentence, self.keywords = _Standard(reference, vectors.examples), _Standard(reference, vectors.keywords)
        alike = np.vecdot(vectors.source_roles, vectors.target_roles)
        stated = np.array([bool(relation.source_role and relation.target_role) for relation in relations])
        self.roles_alike = np.where(stated, alike - (alike[stated].mean() if stated.any() else 0), 0)

        self.teachers = np.flatnonzero(examples.count >= _MIN_EXAMPLES)
        flags = np.array([[relation.symmetric, relation.transitive] for relation in relations]) * [0.6, 0.2]
        keys = unit(vectors.relations + vectors.names + vectors.examples)
        usual = self.teachers if len(self.teachers) else slice(None)
        keys = np.hstack([unit(keys - keys[usual].mean(axis=0)), flags - flags[usual].mean(axis=0)])
        self.blend, self.likeness = _regress(keys, self.teachers)
        taught = examples.prototypes[:, self.teachers]
        self.teacher_ends = unit(taught)
        self.predicted = self.blend @ (taught - taught.sum(axis=1, keepdims=True) / max(len(self.teachers), 1))
        cosines = examples.traits[0, self.teachers]
        self.usual_cosine = cosines.sum() / max(len(cosines), 1)
        self.predicted_cosine = self.blend @ (cosines - self.usual_cosine)

    def _views(self, nodes: Array) -> tuple[Array, Array, sparse.csr_array]:
        """Each node's text blended with its kind; that kind, which is the typical holder of its edge types; and its edge types."""
        edge_types = self.examples.adjacency.profile[nodes].log1p()
        kind = unit(edge_types @ self.edge_type_prototype)
        return unit(self.vectors.nodes.centred[nodes] + _KIND_SHARE * kind), kind, edge_types.sign()

    def __call__(self, ends: Array, relation: Array, cosine: Array) -> Array:
        """[triples, figures], from `ends` [2, triples] and the cosine of each two."""
        nodes, at = np.unique(ends, return_inverse=True)
        views = self._views(nodes)
        figures = self._figures(nodes, views, at.reshape(ends.shape), relation, cosine)
        if (both := self.examples.adjacency.graph.symmetric[relation]).any():
            turned = self._figures(nodes, views, at.reshape(ends.shape)[::-1, both], relation[both], cosine[both])
            figures[both] = (figures[both] + turned) / 2
        return figures

    @cached_property
    def _queries(self) -> tuple[Array, Array]:
        """[2, relations, width] and [relations]: the figures that are linear in one end, under their prior weights."""
        starts, queries, offset = self.vectors.keyword_ends, [], np.zeros(1)
        keywords = (
            np.add.reduceat(part, starts[:-1]).T / np.diff(starts)
            for part in (self.keywords.queries, self.keywords.offset)
        )
        mean_keyword, keyword_offset = (part.T * WORDS["keywords_covered"][0] for part in keywords)
        for side, name in enumerate(("source", "target")):
            terms = (WORDS[f"{name}_role"][0], self.roles[side]), (WORDS[f"{name}_example"][0], self.sentence)
            queries.append(
                sum(weight * term.queries for weight, term in terms)
                + mean_keyword
                + 10 * WORDS[f"{name}_predicted"][0] * self.predicted[side]
            )
            offset = offset + sum(weight * term.offset for weight, term in terms) + keyword_offset
        return np.stack(queries).astype(np.float32), np.asarray(offset, np.float32)

    def lead(self, ends: Array, relation: Array) -> Array:
        """[triples]: by how much the relation's words fit the pair better than those of all the others.

        Relations with many edges count for less as rivals, since their own edges would more often show them.
        """
        graph, (queries, offset) = self.examples.adjacency.graph, self._queries
        nodes, at = np.unique(ends, return_inverse=True)
        at, fit = at.reshape(ends.shape), _SHARP_WORDS * self._views(nodes)[0] @ queries.transpose(0, 2, 1)
        scores = fit[0, at[0]] + fit[1, at[1]]
        scores[:, graph.symmetric] = (scores + fit[0, at[1]] + fit[1, at[0]])[:, graph.symmetric] / 2
        scores -= _SHARP_WORDS * offset
        own = scores[np.arange(len(relation)), relation]
        kind = graph.nodes.type[ends]
        rival = (
            graph.end_types[0].T[kind[0]]
            & graph.end_types[1].T[kind[1]]
            & (np.arange(len(offset)) != relation[:, None])
        )
        weight = np.where(self.examples.count > 20, _SETTLED_RIVAL, 1).astype(np.float32)
        return np.clip(own - np.log(1 + (np.exp(scores.clip(max=40)) * rival) @ weight), -16, 16)

    def _figures(self, nodes: Array, views: tuple, at: Array, relation: Array, cosine: Array) -> Array:
        view, kind, edge_types = views
        used, local = np.unique(relation, return_inverse=True)
        raw, found = self.vectors.nodes.raw(nodes), {}
        for side, name in enumerate(("source", "target")):
            other = ("target", "source")[side]
            found[f"{name}_cosine"] = 10 * dots(raw, at[side], self.vectors.relations[used], local)
            found[f"{name}_role"] = self.roles[side].pairs(view, at[side], used, local)
            found[f"{name}_kind_role"] = self.kind_roles[side].pairs(kind, at[side], used, local)
            found[f"{name}_in_{other}_role"] = self.roles[1 - side].pairs(view, at[side], used, local)
            found[f"{name}_example"] = self.sentence.pairs(view, at[side], used, local)
            found[f"{name}_predicted"] = 10 * dots(view, at[side], self.predicted[side, used], local)
            held = edge_types[:, self.examples.edge_types[side, self.teachers]].toarray()
            found[f"{name}_has_like_relations"] = 3 * dots(held, at[side], self.blend[used], local)

        covered, fit = np.zeros((2, len(relation)), np.float32)
        affinity = np.exp(_SHARPNESS * view @ self.teacher_ends.transpose(0, 2, 1))  # [2, nodes, teachers]
        for index, rows in groups_of(relation):
            present, position = np.unique(at[:, rows], return_inverse=True)
            match = self.keywords.grid(view[present], slice(*self.vectors.keyword_ends[index : index + 2]))
            covered[rows] = np.log(np.exp(match)[position.reshape(2, -1)].max(axis=0).mean(axis=1))
            if len(self.teachers) > 1:
                joint = affinity[0, at[0, rows]] * affinity[1, at[1, rows]]
                fit[rows] = np.log(len(self.teachers) * joint @ self.likeness[index] / joint.sum(axis=1) + 1e-3)
        unusual = cosine - self.usual_cosine
        found |= {"keywords_covered": covered, "like_relations_fit": fit}
        found["predicted_cosine"] = 30 * unusual * self.predicted_cosine[relation]
        found["roles_alike"] = 20 * unusual * self.roles_alike[relation]
        return np.stack([found[name] for name in WORDS], axis=1, dtype=np.float32)


def _regress(keys: Array, teachers: Array) -> tuple[Array, Array]:
    """[relations, teachers] twice: ridge weights and a softmax of likeness. No relation teaches itself."""
    kernel = keys @ keys[teachers].T
    if len(teachers) < 2:
        return np.zeros(kernel.shape, np.float32), np.zeros(kernel.shape, np.float32)
    inverse = np.linalg.inv(kernel[teachers] + _RIDGE * np.eye(len(teachers)))
    blend = kernel @ inverse
    blend[teachers] = np.eye(len(teachers)) - inverse / inverse.diagonal()[:, None]
    kernel[teachers, np.arange(len(teachers))] = -np.inf
    return blend.astype(np.float32), softmax(_SHARPNESS * kernel, axis=1).astype(np.float32)


class _Standard:
    """Query vectors whose products with nodes come out in standard deviations of a reference."""

    def __init__(self, reference: Array, queries: Array) -> None:
        products = reference @ queries.T
        spread = products.std(axis=0) + 0.005
        self.queries, self.offset = queries / spread[:, None], products.mean(axis=0) / spread

    def pairs(self, nodes: Array, at: Array, used: Array, local: Array) -> Array:
        return np.clip(dots(nodes, at, self.queries[used], local) - self.offset[used][local], -8, 8)

    def grid(self, nodes: Array, which: slice) -> Array:
        return np.clip(nodes @ self.queries[which].T - self.offset[which], -8, 8)

"""Features from a relation's words alone, which is all there is for a new one.

They have two sources. The ends are compared with the description in the encoder's own geometry. And a ridge regression
over the graph's other relations turns the description into a likely source, target and kind of pair.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array, dots, groups_of, unit
from higpt_kit.features.examples import Examples
from higpt_kit.features.vectors import Vectors

_MIN_EXAMPLES = 5  # for a relation to teach the regression
_REFERENCE = 750  # nodes, and as many edges, over which cosines are standardised
_RIDGE = 0.5
_FLAG_WEIGHTS = (0.6, 0.2)  # of `symmetric` and `transitive`, beside a unit vector of words
_SHARPNESS = 8
_KIND_SHARE = 0.6
_SMOOTHING = 3
_SETTLED_EDGES = 20
_SETTLED_RIVAL = 0.05  # the weight of a rival with more edges than that
_MAX_LEAD = 16
_MAX_DEVIATIONS = 8
_MIN_SPREAD = 0.005


class Described:
    def __init__(self, examples: Examples, vectors: Vectors, weights: dict[str, float]) -> None:
        self.examples = examples
        self.vectors = vectors
        self.weights = weights
        self.graph = examples.adjacency.graph
        certainty = examples.count / (examples.count + _SMOOTHING)
        self.edge_type_prototype = np.zeros((examples.adjacency.edge_types, vectors.relations.shape[1]), np.float32)
        self.edge_type_prototype[examples.edge_types] = examples.prototypes * certainty[:, None]

        # Cosines are standardised over ordinary nodes and edge ends, so that no description wins by being vague.
        ends = examples.ends[:, :: max(examples.ends.shape[1] // _REFERENCE, 1)]
        reference, kinds, _ = self._views(np.concatenate([vectors.nodes.sample[:_REFERENCE], *ends]))
        self.roles = [_Standard(reference, roles) for roles in (vectors.source_roles, vectors.target_roles)]
        self.kind_roles = [_Standard(kinds, roles) for roles in (vectors.source_roles, vectors.target_roles)]
        self.sentence = _Standard(reference, vectors.examples)
        self.keywords = _Standard(reference, vectors.keywords)
        alike = np.vecdot(vectors.source_roles, vectors.target_roles)
        stated = np.array([bool(relation.source_role and relation.target_role) for relation in self.graph.relations])
        self.roles_alike = np.where(stated, alike - (alike[stated].mean() if stated.any() else 0), 0)

        self.teachers = np.flatnonzero(examples.count >= _MIN_EXAMPLES)
        flags = np.array([[each.symmetric, each.transitive] for each in self.graph.relations]) * _FLAG_WEIGHTS
        keys = unit(vectors.relations + vectors.names + vectors.examples)
        usual = self.teachers if len(self.teachers) else slice(None)
        keys = np.hstack([unit(keys - keys[usual].mean(axis=0)), flags - flags[usual].mean(axis=0)])
        self.blend, self.likeness = _regress(keys, self.teachers)
        taught = examples.prototypes[:, self.teachers]
        self.teacher_ends = unit(taught)
        self.predicted = self.blend @ (taught - taught.sum(axis=1, keepdims=True) / max(len(self.teachers), 1))
        cosines = examples.traits["cosine"][self.teachers]
        self.usual_cosine = cosines.sum() / max(len(cosines), 1)
        self.predicted_cosine = self.blend @ (cosines - self.usual_cosine)

    def _views(self, nodes: Array) -> tuple[Array, Array, sparse.csr_array]:
        """Each node's text blended with its kind; that kind, the typical holder of its edge types; and those types."""
        edge_types = self.examples.adjacency.profile[nodes].log1p()
        kind = unit(edge_types @ self.edge_type_prototype)
        return unit(self.vectors.nodes.centred[nodes] + _KIND_SHARE * kind), kind, edge_types.sign()

    def __call__(self, ends: Array, relation: Array, cosine: Array) -> dict[str, Array]:
        """From `ends` [2, triples] and the cosine of each two. A symmetric relation gets the mean of both ways."""
        nodes, at = np.unique(ends, return_inverse=True)
        views = self._views(nodes)
        found = self._one_way(nodes, views, at, relation)
        if (both := self.graph.symmetric[relation]).any():
            for name, turned in self._one_way(nodes, views, at[::-1, both], relation[both]).items():
                found[name][both] = (found[name][both] + turned) / 2
        found["predicted_cosine"] = (cosine - self.usual_cosine) * self.predicted_cosine[relation]
        found["roles_alike"] = (cosine - self.usual_cosine) * self.roles_alike[relation]
        return found

    def _linear_logits(self, view: Array, side: int, end: str) -> Array:
        """[nodes, relations]: the weighted sum of the features that are linear in one end."""
        starts = self.vectors.keyword_ends
        mean_keyword = np.add.reduceat(self.keywords.affine, starts[:-1]) / np.diff(starts)[:, None]
        affine = self.weights["keywords_covered"] * mean_keyword.astype(np.float32)
        affine += self.weights[f"{end}_role"] * self.roles[side].affine
        affine += self.weights[f"{end}_example"] * self.sentence.affine
        return view @ (affine[:, :-1] + self.weights[f"{end}_predicted"] * self.predicted[side]).T + affine[:, -1]

    def lead(self, ends: Array, relation: Array) -> Array:
        """[triples]: by how much the relation's words fit the pair better than those of all the others.

        Relations with many edges count for less as rivals, since their own edges would more often show them.
        """
        graph = self.graph
        nodes, at = np.unique(ends, return_inverse=True)
        view = self._views(nodes)[0]
        as_source = self._linear_logits(view, 0, "source")
        as_target = self._linear_logits(view, 1, "target")
        logits = as_source[at[0]] + as_target[at[1]]
        logits[:, graph.symmetric] = (logits + as_source[at[1]] + as_target[at[0]])[:, graph.symmetric] / 2
        kind = graph.nodes.type[ends]
        rival = graph.end_types[0].T[kind[0]] & graph.end_types[1].T[kind[1]]
        own = np.arange(len(relation)), relation
        rival[own] = False
        weight = np.where(self.examples.count > _SETTLED_EDGES, _SETTLED_RIVAL, 1).astype(np.float32)
        return np.clip(logits[own] - np.log1p((np.exp(logits.clip(max=40)) * rival) @ weight), -_MAX_LEAD, _MAX_LEAD)

    def _one_way(self, nodes: Array, views: tuple, at: Array, relation: Array) -> dict[str, Array]:
        view, kind, edge_types = views
        used, local = np.unique(relation, return_inverse=True)
        raw = self.vectors.nodes.raw(nodes)
        covered, fit = np.zeros((2, len(relation)), np.float32)
        found = {"keywords_covered": covered, "like_relations_fit": fit}
        for side, (end, other) in enumerate((("source", "target"), ("target", "source"))):
            held = edge_types[:, self.examples.edge_types[side, self.teachers]].toarray()
            found[f"{end}_cosine"] = dots(raw, at[side], self.vectors.relations[used], local)
            found[f"{end}_role"] = self.roles[side].pairs(view, at[side], used, local)
            found[f"{end}_kind_role"] = self.kind_roles[side].pairs(kind, at[side], used, local)
            found[f"{end}_in_{other}_role"] = self.roles[1 - side].pairs(view, at[side], used, local)
            found[f"{end}_example"] = self.sentence.pairs(view, at[side], used, local)
            found[f"{end}_predicted"] = dots(view, at[side], self.predicted[side, used], local)
            found[f"{end}_has_like_relations"] = dots(held, at[side], self.blend[used], local)
        affinity = np.exp(_SHARPNESS * view @ self.teacher_ends.transpose(0, 2, 1))  # [2, nodes, teachers]
        for index, rows in groups_of(relation):
            present, position = np.unique(at[:, rows], return_inverse=True)
            keywords = self.keywords.affine[slice(*self.vectors.keyword_ends[index : index + 2])]
            match = np.clip(view[present] @ keywords[:, :-1].T + keywords[:, -1], -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
            covered[rows] = np.log(np.exp(match)[position].max(axis=0).mean(axis=1))
            if len(self.teachers) > 1:
                joint = affinity[0, at[0, rows]] * affinity[1, at[1, rows]]
                fit[rows] = np.log(len(self.teachers) * joint @ self.likeness[index] / joint.sum(axis=1) + 1e-3)
        return found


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
        # [queries, width + 1]: weights, then a bias.
        self.affine = np.column_stack([queries, -products.mean(axis=0)]) / (products.std(axis=0) + _MIN_SPREAD)[:, None]

    def pairs(self, nodes: Array, at: Array, used: Array, local: Array) -> Array:
        deviations = dots(nodes, at, self.affine[used, :-1], local) + self.affine[used, -1][local]
        return np.clip(deviations, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)

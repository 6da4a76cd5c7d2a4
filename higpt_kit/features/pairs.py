"""All the evidence about triples, as one matrix."""

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, max_by, unit
from higpt_kit.features.described import Described
from higpt_kit.features.examples import Examples, traits
from higpt_kit.features.observed import Observed
from higpt_kit.features.paths import Paths
from higpt_kit.features.priors import END, KNOTS, PAIR, WIDTHS, WORDS
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency

PAIR_FEATURES = (*WORDS, *(f"{end}_{name}" for end in ("source", "target") for name in END), *PAIR)
_NEIGHBOURS = 32
_CHUNK = 32_768


class PairFeatures:
    def __init__(self, adjacency: Adjacency, vectors: Vectors) -> None:
        self.graph, self.nodes = adjacency.graph, vectors.nodes
        self.examples = Examples(adjacency, vectors.nodes)
        self.described = Described(self.examples, vectors)
        self.observed, self.paths = Observed(self.examples), Paths(self.examples)

    def __call__(self, source: Array, relation: Array, target: Array) -> Array:
        """[triples, sum(WIDTHS)]."""
        figures = np.empty((len(source), sum(WIDTHS)), np.float32)
        for start in range(0, len(source), _CHUNK):
            rows = slice(start, start + _CHUNK)
            figures[rows] = self._chunk(np.stack([source[rows], target[rows]]), relation[rows])
        return figures

    def support(self, source: int, relation: int, target: int) -> tuple[Array, Array]:
        """Adjacency entries of the two ends, each with the confidence of the best rule that it sets off."""
        found = [self.paths.support(source, relation, target)]
        found += [
            self.observed.support(side, node, relation, partner)
            for side, node, partner in ((0, source, target), (1, target, source))
        ]
        entries, at = np.unique(np.concatenate([entries for entries, _ in found]), return_inverse=True)
        return entries, max_by(at, np.concatenate([weights for _, weights in found]), len(entries))

    def _chunk(self, ends: Array, relation: Array) -> Array:
        shared, usual = traits(self.nodes, *ends), self.examples.traits[:, relation]
        nearest, edges = self.observed.nearest(ends, relation), self.graph.edge_counts[relation]
        lead, few = np.zeros(len(relation), np.float32), edges < max(KNOTS)
        if few.any():
            lead[few] = self.described.lead(ends[:, few], relation[few]) / 4
        around = np.zeros(len(relation), np.float32)
        if not edges.all():
            around[edges == 0] = 3 * self._surroundings_cosine(ends[:, edges == 0])
        columns = [self.described(ends, relation, shared[0])]
        for side in (0, 1):
            columns += [self.observed.end(side, ends[side], relation, ends[1 - side]), nearest[side]]
            columns += [2 * shared[1 + side], 2 * usual[1 + side]]
        columns += [
            np.log1p(np.minimum(edges, 1000)) / 4,
            lead,
            around,
            self.graph.symmetric[relation],
            self.examples.type_odds(ends, relation),
        ]
        for trait in (0, 3):
            columns += [3 * shared[trait], 3 * usual[trait], 3 * (edges > 0) * np.abs(shared[trait] - usual[trait])]
        columns += [ends[0] == ends[1], nearest[2], self.paths(ends[0], relation, ends[1])]
        return np.column_stack(columns)

    def _surroundings_cosine(self, ends: Array) -> Array:
        """Of the two ends' texts, each blended with that of its neighbours; hubs and crowded relations count less."""
        adjacency, (nodes, at) = self.examples.adjacency, np.unique(ends, return_inverse=True)
        owner, entry = adjacency.of_nodes(nodes, _NEIGHBOURS)
        other = adjacency.other[entry]
        weight = 1 / np.sqrt(adjacency.count(adjacency.entry_group[entry])) / np.log(2 + adjacency.degree[other])
        near = sparse.csr_array((weight.astype(np.float32), (owner, other)), shape=(len(nodes), adjacency.size))
        blended = unit(self.nodes.centred[nodes] + 0.7 * unit(near @ self.nodes.centred))
        source, target = at.reshape(ends.shape)
        return dots(blended, source, blended, target)

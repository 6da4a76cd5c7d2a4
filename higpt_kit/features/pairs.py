"""All the features of triples, as one matrix. Each is in its natural unit; the heads scale them."""

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, dots, max_by, unit
from higpt_kit.features.described import Described
from higpt_kit.features.examples import Examples, traits
from higpt_kit.features.observed import Observed
from higpt_kit.features.paths import Paths
from higpt_kit.features.priors import PAIR_KNOTS, PRIORS
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency

ENDS = ("source", "target")
PAIR_FEATURES = (*PRIORS["description"], *(f"{end}_{name}" for end in ENDS for name in PRIORS["end"]), *PRIORS["pair"])
_NEIGHBOURS = 32
_NEIGHBOUR_SHARE = 0.7
_MANY_EDGES = 1000
_CHUNK = 32_768


class PairFeatures:
    def __init__(self, adjacency: Adjacency, vectors: Vectors, weights: dict[str, float] | None = None) -> None:
        """`weights` are the `description_weights` of the head that will read the features; by default a new one's."""
        self.graph = adjacency.graph
        self.nodes = vectors.nodes
        self.examples = Examples(adjacency, vectors.nodes)
        weights = weights or {name: row["scale"] * row["fit"][0] for name, row in PRIORS["description"].items()}
        self.described = Described(self.examples, vectors, weights)
        self.observed = Observed(self.examples)
        self.paths = Paths(self.examples)

    def __call__(self, source: Array, relation: Array, target: Array) -> Array:
        """[triples, PAIR_FEATURES]."""
        features = np.empty((len(source), len(PAIR_FEATURES)), np.float32)
        for start in range(0, len(source), _CHUNK):
            rows = slice(start, start + _CHUNK)
            found = self._named(np.stack([source[rows], target[rows]]), relation[rows])
            features[rows] = np.array([found[name] for name in PAIR_FEATURES], np.float32).T
        return features

    def support(self, source: int, relation: int, target: int) -> tuple[Array, Array]:
        """Adjacency entries of the two ends, each with the confidence of the best rule that it sets off."""
        by_facts = (
            self.observed.support(0, source, relation, target),
            self.observed.support(1, target, relation, source),
        )
        found, weights = map(np.concatenate, zip(self.paths.support(source, relation, target), *by_facts, strict=True))
        entries, at = np.unique(found, return_inverse=True)
        return entries, max_by(at, weights, len(entries))

    def _named(self, ends: Array, relation: Array) -> dict[str, Array]:
        shared = traits(self.nodes, *ends)
        usual = {name: mean[relation] for name, mean in self.examples.traits.items()}
        edges = self.graph.edge_counts[relation]
        lead, around = np.zeros((2, len(relation)), np.float32)
        if (few := edges < PAIR_KNOTS[-1]).any():
            lead[few] = self.described.lead(ends[:, few], relation[few])
        if not edges.all():
            around[edges == 0] = self._surroundings_cosine(ends[:, edges == 0])
        found = {
            "log_edges": np.log1p(np.minimum(edges, _MANY_EDGES)),
            "lead_over_rivals": lead,
            "surroundings_cosine": around,
            "symmetric": self.graph.symmetric[relation],
            "type_odds": self.examples.type_odds(ends, relation),
            "loop": ends[0] == ends[1],
        }
        for name in ("cosine", "spelling"):
            found |= {f"usual_{name}": usual[name], f"odd_{name}": (edges > 0) * np.abs(shared[name] - usual[name])}
        for side, end in enumerate(ENDS):
            own = self.observed.end(side, ends[side], relation, ends[1 - side])
            found |= {f"{end}_{name}": values for name, values in own.items()}
            found[f"{end}_usually_named"] = usual[f"{end}_named_by_other_end"]
        found |= shared | self.described(ends, relation, shared["cosine"])
        return found | self.observed.nearest(ends, relation) | self.paths(ends[0], relation, ends[1])

    def _surroundings_cosine(self, ends: Array) -> Array:
        """Of the two ends' texts, each blended with that of its neighbours; hubs and crowded relations count less."""
        adjacency = self.examples.adjacency
        nodes, (source, target) = np.unique(ends, return_inverse=True)
        owner, entry = adjacency.of_nodes(nodes, _NEIGHBOURS)
        other = adjacency.other[entry]
        weight = 1 / np.sqrt(adjacency.count(adjacency.entry_group[entry])) / np.log(2 + adjacency.degree[other])
        near = sparse.csr_array((weight.astype(np.float32), (owner, other)), shape=(len(nodes), adjacency.size))
        blended = unit(self.nodes.centred[nodes] + _NEIGHBOUR_SHARE * unit(near @ self.nodes.centred))
        return dots(blended, source, blended, target)

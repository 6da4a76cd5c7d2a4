"""Features from the paths between two nodes, weighed by how well each kind of path predicts the relation here."""

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, expand, find, max_by, stable_order
from higpt_kit.features.examples import Examples

_MIDDLES = 128  # neighbours of the smaller end that are tried as the middle of a path
_SMOOTHING = 4
_SUM_GAIN = 4  # a sum of confidences counts in proportion up to about the inverse of this, and then by its log


def summed(owner: Array, confidence: Array, size: int) -> Array:
    return np.log1p(_SUM_GAIN * np.bincount(owner, confidence, size))


class Paths:
    """A kind of path is `first edge type × edge types + second`, or `edge types² + edge type` for a single edge."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.adjacency = adjacency = examples.adjacency
        self.relations = len(examples.count)
        size = adjacency.size
        edge_types = adjacency.edge_types
        keys = adjacency.node * size + adjacency.other
        self.by_pair = stable_order(keys)
        self.link_start = np.flatnonzero(np.diff(keys[self.by_pair], prepend=-1))
        self.link_size = np.diff(self.link_start, append=len(keys))
        first = self.by_pair[self.link_start]
        numbers = np.arange(1, len(first) + 1)
        self.links = sparse.csr_array((numbers, (adjacency.node[first], adjacency.other[first])), shape=(size, size))

        example, kind, count, _ = self._between(*examples.ends)
        relation = examples.relation[example]
        other = kind != edge_types**2 + 2 * relation  # an edge does not predict itself
        self.rules, rule = np.unique((kind * self.relations + relation)[other], return_inverse=True)
        kind, relation = np.divmod(self.rules, self.relations)
        through = (adjacency.profile.T @ adjacency.profile).toarray() - np.diag(adjacency.edge_type_size)
        occurs = np.concatenate([through[adjacency.opposite(np.arange(edge_types))].ravel(), adjacency.edge_type_size])
        scale = adjacency.edge_type_size[2 * relation] / examples.count[relation]
        witnesses = np.bincount(rule, minlength=len(kind))
        support = np.bincount(rule, count[other], len(kind)) * (1 + (scale - 1) * witnesses / (witnesses + 1))
        self.confidence = np.minimum(support / (occurs[kind] + _SMOOTHING), 1)
        self.recall = witnesses / (examples.count[relation] + 1)
        self.relative = self.confidence / max_by(relation, self.confidence, self.relations)[relation]

    def edge_types_between(self, node: Array, other: Array) -> tuple[Array, Array]:
        """(position, edge type) for every edge from a node to the other at the same position."""
        link = self.links[node, other] if len(node) else node
        linked = np.flatnonzero(link)
        owner, step = expand(self.link_size[link[linked] - 1])
        return linked[owner], self.adjacency.edge_type[self.by_pair[self.link_start[link[linked] - 1][owner] + step]]

    def _between(self, source: Array, target: Array) -> tuple[Array, Array, Array, dict[str, Array]]:
        """Each (pair, kind of path, count) that occurs, by pair; and the features that are blind to the relation."""
        adjacency = self.adjacency
        turned = adjacency.degree[target] < adjacency.degree[source]
        near, far = np.where(turned, [target, source], [source, target])
        pair, entry = adjacency.of_nodes(near, _MIDDLES)
        found, far_type = self.edge_types_between(far[pair], adjacency.other[entry])
        middle = adjacency.other[entry[found]]
        proper = (middle != source[pair[found]]) & (middle != target[pair[found]])
        pair = pair[found[proper]]
        steps = np.stack([adjacency.edge_type[entry[found]], far_type])[:, proper]
        first, last = np.where(turned[pair], steps[::-1], steps)
        linked, direct = self.edge_types_between(source, target)
        kinds = adjacency.edge_types**2 + adjacency.edge_types
        two_steps = pair * kinds + first * adjacency.edge_types + adjacency.opposite(last)
        one_step = linked * kinds + adjacency.edge_types**2 + direct
        keys, count = np.unique(np.concatenate([two_steps, one_step]), return_counts=True)
        blind = {
            "paths": np.log1p(np.bincount(pair, minlength=len(source))),
            "paths_through_rare_nodes": np.sqrt(np.bincount(pair, 1 / adjacency.degree[middle[proper]], len(source))),
            "linked": np.bincount(linked, minlength=len(source)) > 0,
        }
        return *np.divmod(keys, kinds), count, blind

    def support(self, source: int, relation: int, target: int) -> tuple[Array, Array]:
        """The source's entries that start a path to the target, each with the confidence of that path's rule."""
        adjacency = self.adjacency
        entries = adjacency.start[source] + np.arange(adjacency.degree[source])
        first, edge_type = self.edge_types_between(adjacency.other[entries], np.full(len(entries), target))
        direct = entries[adjacency.other[entries] == target]
        two_steps = adjacency.edge_type[entries[first]] * adjacency.edge_types + edge_type
        kind = np.concatenate([two_steps, adjacency.edge_types**2 + adjacency.edge_type[direct]])
        rule = find(self.rules, kind * self.relations + relation)
        return np.concatenate([entries[first], direct]), np.append(self.confidence, 0)[rule]

    def __call__(self, source: Array, relation: Array, target: Array) -> dict[str, Array]:
        pairs, pair = np.unique(source * self.adjacency.size + target, return_inverse=True)
        owner, kind, count, blind = self._between(*np.divmod(pairs, self.adjacency.size))
        paths = np.bincount(owner, minlength=len(pairs))
        triple, step = expand(paths[pair])
        path = (np.cumsum(paths) - paths)[pair[triple]] + step
        rule = find(self.rules, kind[path] * self.relations + relation[triple])
        found = {name: values[pair] for name, values in blind.items()}
        single = kind[path] >= self.adjacency.edge_types**2
        for length, chosen in (("edge", single & (rule >= 0)), ("path", ~single & (rule >= 0))):
            for name in ("confidence", "recall", "relative"):
                values = getattr(self, name)[rule[chosen]]
                found[f"{length}_{name}"] = np.sqrt(max_by(triple[chosen], values, len(source)))
                if name != "recall":
                    found[f"{length}_{name}_sum"] = summed(triple[chosen], values * count[path[chosen]], len(source))
        return found

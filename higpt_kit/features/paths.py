"""Evidence from the paths between two nodes, weighed by how well each kind of path predicts the relation here."""

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, expand, find, max_by, stable_order
from higpt_kit.features.examples import Examples

_MIDDLES = 128  # neighbours of the smaller end that are tried as the middle of a path
_SMOOTHING = 4


class Paths:
    """A kind of path is `first edge type × edge types + second edge_type`, or `edge_types² + edge_type` for a single edge."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.adjacency = adjacency = examples.adjacency
        size, edge_types, self.relations = adjacency.size, adjacency.edge_types, len(examples.count)
        keys = adjacency.node * size + adjacency.other
        self.by_pair = stable_order(keys)
        self.link_start = np.flatnonzero(np.diff(keys[self.by_pair], prepend=-1))
        self.link_size = np.diff(self.link_start, append=len(keys))
        first = self.by_pair[self.link_start]
        numbers = np.arange(1, len(first) + 1)
        self.links = sparse.csr_array((numbers, (adjacency.node[first], adjacency.other[first])), shape=(size, size))

        example, kind, count, _ = self._between(*examples.ends)
        relation = examples.relation[example]
        other = kind != edge_types**2 + 2 * relation  # an edge is no evidence for itself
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

    def _between(self, source: Array, target: Array) -> tuple[Array, Array, Array, Array]:
        """Each (pair, kind of path, count) that occurs, by pair; and [3, pairs] figures blind to the relation."""
        adjacency, edge_types = self.adjacency, self.adjacency.edge_types
        turned = adjacency.degree[target] < adjacency.degree[source]
        near, far = np.where(turned, target, source), np.where(turned, source, target)
        pair, entry = adjacency.of_nodes(near, _MIDDLES)
        found, far_edge_type = self.edge_types_between(far[pair], adjacency.other[entry])
        pair, near_edge_type, middle = pair[found], adjacency.edge_type[entry[found]], adjacency.other[entry[found]]
        proper = (middle != source[pair]) & (middle != target[pair])
        pair, near_edge_type, far_edge_type, middle = (
            pair[proper],
            near_edge_type[proper],
            far_edge_type[proper],
            middle[proper],
        )
        first, last = (
            np.where(turned[pair], far_edge_type, near_edge_type),
            np.where(turned[pair], near_edge_type, far_edge_type),
        )
        linked, direct = self.edge_types_between(source, target)
        kinds = edge_types**2 + edge_types
        two_step = pair * kinds + first * edge_types + adjacency.opposite(last)
        keys, count = np.unique(np.concatenate([two_step, linked * kinds + edge_types**2 + direct]), return_counts=True)
        blind = [
            np.log1p(np.bincount(pair, minlength=len(source))),
            np.sqrt(np.bincount(pair, 10 / adjacency.degree[middle], len(source))) / 2,
            np.bincount(linked, minlength=len(source)) > 0,
        ]
        return *np.divmod(keys, kinds), count, np.stack(blind)

    def support(self, source: int, relation: int, target: int) -> tuple[Array, Array]:
        """The source's entries that start a path to the target, each with the confidence of that path's rule."""
        adjacency = self.adjacency
        entries = adjacency.start[source] + np.arange(adjacency.degree[source])
        first, edge_type = self.edge_types_between(adjacency.other[entries], np.full(len(entries), target))
        direct = entries[adjacency.other[entries] == target]
        kind = np.concatenate(
            [
                adjacency.edge_type[entries[first]] * adjacency.edge_types + edge_type,
                adjacency.edge_types**2 + adjacency.edge_type[direct],
            ]
        )
        rule = find(self.rules, kind * self.relations + relation)
        return np.concatenate([entries[first], direct]), np.append(self.confidence, 0)[rule]

    def __call__(self, source: Array, relation: Array, target: Array) -> Array:
        """[triples, 13]."""
        size, total = self.adjacency.size, len(source)
        pairs, pair = np.unique(source * size + target, return_inverse=True)
        owner, kind, count, blind = self._between(*np.divmod(pairs, size))
        paths = np.bincount(owner, minlength=len(pairs))
        triple, step = expand(paths[pair])
        path = (np.cumsum(paths) - paths)[pair[triple]] + step
        rule = find(self.rules, kind[path] * self.relations + relation[triple])
        figures = list(blind[:, pair])
        single = kind[path] >= self.adjacency.edge_types**2
        for chosen in (single & (rule >= 0), ~single & (rule >= 0)):
            who, which, times = triple[chosen], rule[chosen], count[path[chosen]]
            figures += [
                2 * np.sqrt(max_by(who, part[which], total)) for part in (self.confidence, self.recall, self.relative)
            ]
            figures += [
                np.log1p(4 * np.bincount(who, part[which] * times, total)) for part in (self.confidence, self.relative)
            ]
        return np.stack(figures, axis=1, dtype=np.float32)

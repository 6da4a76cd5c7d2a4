"""Controls that read only the graph's structure: paths, votes along them, degrees, propagation and factorisation."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from higpt_kit.arrays import Array, expand, fair_shares, rank_in_group, stable_order, uniform
from higpt_kit.graph.adjacency import Adjacency

_FIRST_STEPS = 32  # neighbours that a vote follows under each edge type
_SECOND_STEPS = 128
_FAN_OUT = 500  # neighbours of a node that a two-step path goes through
_SAMPLED_EDGES = 200  # of each relation, on which a path's confidence is estimated
_SMOOTHING = 5  # imagined misses, so that a path that was right once does not lead
_VOTING_PATHS = 8
_BACK_OFF = 0.1  # a path's weight in a vote, relative to the next better one
_PROPAGATION_STEPS = 20
_PROPAGATION_DAMPING = 0.9
_LABELS_AT_ONCE = 64
_FACTORS = 16
_DEGREE_EDGES = 4000  # on which `Degrees` is fitted

Steps = tuple[Array, Array, Array]  # each walk's position among the start nodes, its path, and the node it has reached


def _lookup(table: sparse.csr_array, row: Array, column: Array) -> Array:
    return table[row, column] if len(row) else np.zeros(0)


class TwoStepPaths:
    """Scores a triple by the walks of two steps between its ends. A path is a pair of edge types.

    A path's confidence for a relation is the share of its walks whose ends that relation joins, as in rule mining.
    """

    def __init__(self, adjacency: Adjacency) -> None:
        self.adjacency = adjacency

    @cached_property
    def _by_ends(self) -> tuple[Array, Array]:
        key = self.adjacency.node * self.adjacency.size + self.adjacency.other
        order = stable_order(key)
        return key[order], order

    def _between(self, source: Array, target: Array) -> tuple[Array, Array]:
        """(pair, path) for each walk. It is looked up from the end with fewer edges, so that a hub costs nothing."""
        adjacency = self.adjacency
        keys, order = self._by_ends
        turned = adjacency.degree[source] > adjacency.degree[target]
        near, far = np.where(turned, [target, source], [source, target])
        pair, entry = adjacency.of_nodes(near, _FAN_OUT)
        middle = adjacency.other[entry]
        wanted = middle * adjacency.size + far[pair]
        first = np.searchsorted(keys, wanted)
        count = np.searchsorted(keys, wanted, side="right") - first
        walk, step = expand(count * (middle != near[pair]) * (middle != far[pair]))
        types = adjacency.edge_type[np.stack([entry[walk], order[first[walk] + step]])]
        types = np.where(turned[pair[walk]], adjacency.opposite(types[::-1]), types)
        return pair[walk], types[0] * adjacency.edge_types + types[1]

    @cached_property
    def _weights(self) -> sparse.csr_array:
        """[relations, paths]: -log(1 - confidence), so that a sum over walks is a noisy or."""
        adjacency, graph = self.adjacency, self.adjacency.graph
        edges = graph.edges
        edges = edges[rank_in_group(edges.relation, uniform(edges.source, edges.target)) < _SAMPLED_EDGES]
        edges = edges[edges.source != edges.target]
        pair, path = self._between(edges.source, edges.target)
        relation = edges.relation[pair]
        # A symmetric edge is stored once, and closes the same walk backwards too.
        both = graph.symmetric[relation]
        first, second = np.divmod(path[both], adjacency.edge_types)
        relation = np.concatenate([relation, relation[both]])
        path = np.concatenate([path, adjacency.opposite(second) * adjacency.edge_types + adjacency.opposite(first)])
        closed = sparse.csr_array(
            (np.ones(len(path)), (relation, path)), (len(graph.relations), adjacency.edge_types**2)
        )
        closed = closed.tocoo()
        first, second = np.divmod(closed.col, adjacency.edge_types)
        back = adjacency.opposite(first)
        walks = _lookup((adjacency.profile.T @ adjacency.profile).tocsr(), back, second)
        walks = walks - (back == second) * adjacency.edge_type_size[second]  # those that return along their own edge
        sampled = np.minimum(_SAMPLED_EDGES / graph.edge_counts[closed.row], 1)
        closed.data = -np.log1p(-closed.data / (np.maximum(walks * sampled, closed.data) + _SMOOTHING))
        return closed.tocsr()

    def triples(self, source: Array, relation: Array, target: Array) -> Array:
        (source, target), which = np.unique([source, target], axis=1, return_inverse=True)
        pair, path = self._between(source, target)
        walks = sparse.csr_array((np.ones(len(pair)), (pair, path)), (len(source), self.adjacency.edge_types**2))
        return _lookup((walks @ self._weights.T).tocsr(), which, relation)

    def ranking(self, given: int, relation: int, side: int) -> Array:
        """[nodes] scores for the missing end, which is `side`."""
        adjacency = self.adjacency
        first = adjacency.of_nodes(np.array([given]), _FAN_OUT)[1]
        walk, second = adjacency.of_nodes(adjacency.other[first], _FAN_OUT)
        first = first[walk]
        proper = (adjacency.other[first] != given) & (adjacency.other[first] != adjacency.other[second])
        types = adjacency.edge_type[np.stack([first, second])]
        types = types if side else adjacency.opposite(types[::-1])
        weights = self._weights[[relation]].toarray()[0, types[0] * adjacency.edge_types + types[1]]
        return np.bincount(adjacency.other[second], weights * proper, adjacency.size).astype(float)


def _groups(adjacency: Adjacency, nodes: Array) -> tuple[Array, Array]:
    """(position in `nodes`, group) for each edge type that each node has."""
    first = np.searchsorted(adjacency.group_node, nodes)
    owner, step = expand(np.searchsorted(adjacency.group_node, nodes, side="right") - first)
    return owner, first[owner] + step


def first_steps(adjacency: Adjacency, nodes: Array, cutoff: Array | None = None) -> Steps:
    """Some of each node's edges of every type, from before its cut-off."""
    owner, groups = _groups(adjacency, nodes)
    group, entry = adjacency.of_groups(groups, _FIRST_STEPS)
    owner = owner[group]
    if cutoff is not None:
        early = ~(adjacency.graph.edges.time[adjacency.edge[entry]] >= cutoff[owner])
        owner = owner[early]
        entry = entry[early]
    return owner, adjacency.edge_type[entry], adjacency.other[entry]


class PathVote:
    """The nodes at the end of a path of one or two steps vote with their `answers`, which are [nodes, classes].

    The path that best predicts the answers of `sampled` nodes, each from the others, decides. The next best fill in.
    With `peers_only`, a second step goes back along the same edge type: to the other tracks of a track's album.
    """

    def __init__(self, adjacency: Adjacency, answers: sparse.csr_array, sampled: int, peers_only: bool) -> None:
        self.adjacency = adjacency
        self.answers = answers
        self.peers_only = peers_only
        self.votes = np.diff(answers.indptr) > 0
        nodes = np.flatnonzero(self.votes)
        nodes = nodes[np.argsort(adjacency.graph.nodes.hashes[nodes])[:sampled]]
        self.weights = np.ones(
            adjacency.edge_types * (adjacency.edge_types + 1)
        )  # [paths]; one of no weight is not walked
        owner, path, shares = self._shares(nodes, first_steps(adjacency, nodes))
        right = np.bincount(path, (shares * answers[nodes[owner]]).sum(axis=1), len(self.weights))
        precision = right / (np.bincount(path, minlength=len(self.weights)) + _SMOOTHING)
        best = np.flatnonzero(precision)
        best = best[np.argsort(-precision[best], kind="stable")[:_VOTING_PATHS]]
        self.weights[:] = 0
        self.weights[best] = _BACK_OFF ** np.arange(len(best))

    def _shares(self, nodes: Array, steps: Steps) -> tuple[Array, Array, sparse.csr_array]:
        """For each node and path that reach a voter: the node's position, the path, and the classes' shares."""
        adjacency = self.adjacency
        owner, edge_type, middle = steps
        walk, groups = _groups(adjacency, middle)
        second = adjacency.group_edge_type[groups]
        path = (edge_type[walk] + 1) * adjacency.edge_types + second  # the paths of one step come first
        followed = self.weights[path] > 0
        if self.peers_only:
            followed &= second == adjacency.opposite(edge_type[walk])
        group, entry = adjacency.of_groups(groups[followed], _SECOND_STEPS)
        owner = np.concatenate([owner, owner[walk[followed]][group]])
        path = np.concatenate([edge_type, path[followed][group]])
        voter = np.concatenate([middle, adjacency.other[entry]])
        counted = self.votes[voter] & (voter != nodes[owner])
        keys, row = np.unique((owner * len(self.weights) + path)[counted], return_inverse=True)
        share = 1 / np.bincount(row)[row]
        voters = sparse.csr_array((share, (row, voter[counted])), shape=(len(keys), adjacency.size))
        return keys // len(self.weights), keys % len(self.weights), voters @ self.answers

    def __call__(self, nodes: Array, steps: Steps | None = None) -> sparse.csr_array:
        """[nodes, classes]"""
        owner, path, shares = self._shares(nodes, steps or first_steps(self.adjacency, nodes))
        return sparse.csr_array((self.weights[path], (owner, np.arange(len(owner)))), (len(nodes), len(owner))) @ shares


class Degrees:
    """A logistic regression from each end's count of edges of every type to the relation between the two.

    A training pair is counted without its own edge, as a question is. So this learns, for one, that a track which is
    only ever sold once and has a buyer in the context is not the one bought.
    """

    def __init__(self, adjacency: Adjacency) -> None:
        self.adjacency = adjacency
        graph, edges = adjacency.graph, adjacency.graph.edges
        quota = fair_shares(graph.edge_counts, _DEGREE_EDGES)
        edges = edges[rank_in_group(edges.relation, uniform(edges.source, edges.target)) < quota[edges.relation]]
        own = sparse.eye_array(adjacency.edge_types, format="csr")
        source = adjacency.profile[edges.source] - own[2 * edges.relation]
        target = adjacency.profile[edges.target] - own[adjacency.backward(edges.relation)]
        both = graph.symmetric[edges.relation]
        features = sparse.vstack([self._features(source, target), self._features(target[both], source[both])])
        self.model = LogisticRegression(class_weight="balanced", tol=1e-3, max_iter=300)
        self.model.fit(features, np.concatenate([edges.relation, edges.relation[both]]))

    @staticmethod
    def _features(source: sparse.csr_array, target: sparse.csr_array) -> sparse.csr_array:
        return sparse.hstack([source.sign(), source.log1p(), target.sign(), target.log1p()], format="csr", dtype=float)

    def __call__(self, source: Array, relation: Array, target: Array) -> Array:
        (source, target), which = np.unique([source, target], axis=1, return_inverse=True)
        profile = self.adjacency.profile
        probability = np.zeros((len(source), len(self.adjacency.graph.relations)))
        probability[:, self.model.classes_] = self.model.predict_proba(self._features(profile[source], profile[target]))
        return probability[which, relation]


def propagate_labels(links: sparse.csr_array, labels: sparse.csr_array, neighbours: sparse.csr_array) -> Array:
    """[questions, labels]: label spreading over the normalised `links`, read off each question's `neighbours`."""
    scale = sparse.diags_array(np.maximum(links.sum(axis=1), 1) ** -0.5)
    step = (_PROPAGATION_DAMPING * scale @ links @ scale).astype(np.float32)
    found = []
    for start in range(0, labels.shape[1], _LABELS_AT_ONCE):
        spread = seeds = labels[:, start : start + _LABELS_AT_ONCE].astype(np.float32).toarray()
        for _ in range(_PROPAGATION_STEPS):
            spread = seeds + step @ spread
        found.append(neighbours @ scale @ spread)
    scores = np.hstack(found)
    return scores / np.maximum(scores.sum(axis=1, keepdims=True), np.finfo(float).tiny)


class Factorisation:
    """The truncated SVD of one relation's [sources, targets] matrix (PureSVD)."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        used = [np.unique(end) for end in matrix.nonzero()]
        # [2, nodes] rows of `factors`. The last row is zeros, for the nodes that are never that end.
        self.row = np.full((2, matrix.shape[0]), -1, np.int32)
        self.factors = [np.zeros((1, 1))] * 2
        if matrix.nnz:
            left, strength, right = randomized_svd(matrix[used[0]][:, used[1]], _FACTORS, random_state=0)
            self.factors = [np.pad(part, ((0, 1), (0, 0))) for part in (left * strength, right.T)]
            for row, nodes in zip(self.row, used, strict=True):
                row[nodes] = np.arange(len(nodes))

    def __call__(self, source: Array, target: Array) -> Array:
        """The arguments broadcast. Rounding keeps the solver's noise from breaking ties."""
        return np.vecdot(self.factors[0][self.row[0, source]], self.factors[1][self.row[1, target]]).round(6)

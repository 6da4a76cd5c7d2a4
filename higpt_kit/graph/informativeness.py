"""How much each edge type says about labels, from the visible labels alone."""

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.graph.adjacency import Adjacency

_SMOOTHING = 3  # imagined witnesses that say nothing, so that a few real ones don't decide
_LEAST = 0.02  # the score of an edge type that says nothing


def direct_witnesses(adjacency: Adjacency) -> Array:
    """[3, pairs]: an edge type, and the labels of two nodes of one type that it joins."""
    label = adjacency.graph.label
    kind = adjacency.graph.nodes.type
    node, other = adjacency.node, adjacency.other
    both = (label[node] >= 0) & (label[other] >= 0) & (kind[node] == kind[other]) & (node != other)
    return np.stack([adjacency.edge_type[both], label[node[both]], label[other[both]]])


def sibling_witnesses(adjacency: Adjacency) -> Array:
    """[3, pairs]: an edge type, and the labels of two nodes that it joins to the same neighbour."""
    entries = np.flatnonzero(adjacency.graph.label[adjacency.other] >= 0)
    group = adjacency.entry_group[entries]
    label = adjacency.graph.label[adjacency.other[entries]]
    follows = np.flatnonzero(group[1:] == group[:-1])
    return np.stack([adjacency.opposite(adjacency.group_edge_type[group[follows]]), label[follows], label[follows + 1]])


def agreement(adjacency: Adjacency, witnesses: Array) -> Array:
    """[edge types] in (0, 1]: how far above chance the witnesses agree; the mean, where there are none."""
    graph = adjacency.graph
    edge_type, first, second = witnesses
    counts = np.bincount(graph.label[graph.label >= 0], minlength=len(graph.labels))
    chance = (counts / np.maximum(np.bincount(graph.label_type, counts), 1)[graph.label_type])[first]
    gained = np.bincount(edge_type, (first == second) - chance, adjacency.edge_types)
    possible = np.bincount(edge_type, 1 - chance, adjacency.edge_types)
    usual = (gained.sum() + 0.5 * _SMOOTHING) / (possible.sum() + _SMOOTHING)
    return np.clip((gained + _SMOOTHING * usual) / (possible + _SMOOTHING), _LEAST, 1)


def informativeness(adjacency: Adjacency, method: str) -> Array:
    """[edge types], positive. Without labels, an edge type that leads to hubs says less."""
    if method == "degree" or not (adjacency.graph.label >= 0).any():
        reach = np.bincount(adjacency.edge_type, np.log1p(adjacency.degree[adjacency.other]), adjacency.edge_types)
        return 1 / np.maximum(reach / np.maximum(adjacency.edge_type_size, 1), np.log(2))
    witnesses = np.concatenate([direct_witnesses(adjacency), sibling_witnesses(adjacency)], axis=1)
    if method == "agreement":
        return agreement(adjacency, witnesses)
    from sklearn.metrics import adjusted_mutual_info_score

    score = np.full(adjacency.edge_types, _LEAST)
    for edge_type in np.flatnonzero(np.bincount(witnesses[0]) > _SMOOTHING):
        _, first, second = witnesses[:, witnesses[0] == edge_type]
        score[edge_type] = max(adjusted_mutual_info_score(first, second), _LEAST)
    return score

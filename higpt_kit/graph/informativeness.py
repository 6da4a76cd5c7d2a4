"""How much each arm says about labels, from the visible labels alone."""

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.graph.adjacency import Adjacency

_DOUBT = 3  # imagined witnesses that say nothing, so that a few real ones don't decide


def direct_witnesses(adjacency: Adjacency) -> Array:
    """[3, pairs]: an arm, a node's label, and the label of a neighbour of its own type under that arm."""
    label, kind = adjacency.graph.label, adjacency.graph.nodes.type
    node, other = adjacency.node, adjacency.other
    both = (label[node] >= 0) & (label[other] >= 0) & (kind[node] == kind[other]) & (node != other)
    return np.stack([adjacency.arm[both], label[node[both]], label[other[both]]])


def sibling_witnesses(adjacency: Adjacency) -> Array:
    """[3, pairs]: an arm, a node's label, and the label of another node with the same neighbour under that arm."""
    entries = np.flatnonzero(adjacency.graph.label[adjacency.other] >= 0)
    group, label = adjacency.entry_group[entries], adjacency.graph.label[adjacency.other[entries]]
    follows = np.flatnonzero(group[1:] == group[:-1])
    return np.stack([adjacency.opposite(adjacency.group_arm[group[follows]]), label[follows], label[follows + 1]])


def agreement(adjacency: Adjacency, witnesses: Array) -> Array:
    """[arms] in (0, 1): how far above chance the witnesses agree. An arm without witnesses gets the mean."""
    graph = adjacency.graph
    arm, first, second = witnesses
    counts = np.bincount(graph.label[graph.label >= 0], minlength=len(graph.labels))
    chance = (counts / np.maximum(np.bincount(graph.label_type, counts), 1)[graph.label_type])[first]
    gained, possible = (np.bincount(arm, part, adjacency.arms) for part in ((first == second) - chance, 1 - chance))
    usual = (gained.sum() + 0.5 * _DOUBT) / (possible.sum() + _DOUBT)
    return np.clip((gained + _DOUBT * usual) / (possible + _DOUBT), 0.02, 1)


def informativeness(adjacency: Adjacency, method: str) -> Array:
    """[arms], positive. Without labels, an arm that leads to hubs says less."""
    if method == "degree" or not (adjacency.graph.label >= 0).any():
        reach = np.bincount(adjacency.arm, np.log1p(adjacency.degree[adjacency.other]), adjacency.arms)
        return 1 / np.maximum(reach / np.maximum(adjacency.arm_size, 1), np.log(2))
    witnesses = np.concatenate([direct_witnesses(adjacency), sibling_witnesses(adjacency)], axis=1)
    if method == "agreement":
        return agreement(adjacency, witnesses)
    from sklearn.metrics import adjusted_mutual_info_score

    score = np.full(adjacency.arms, 0.02)
    for arm in np.flatnonzero(np.bincount(witnesses[0]) > _DOUBT):
        _, first, second = witnesses[:, witnesses[0] == arm]
        score[arm] = max(adjusted_mutual_info_score(first, second), 0.02)
    return score

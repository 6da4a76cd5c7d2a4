"""Labels that are also nodes, such as a film's genre, so that an edge and a label give each other away."""

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array
from higpt_kit.evaluation.leakage.stated import Texts
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import fold

_ONE_TO_ONE = 0.9
_MIN_MEMBERS = 10
_MIN_COVERAGE = 0.5


def label_edges(graph: Graph, texts: Texts) -> Array:
    """[2, edges]: whether the target stands for the source's label, and the source for the target's."""
    edges = graph.edges
    found = np.zeros((2, len(edges)), bool)
    if not graph.labels:
        return found
    named = _named_like_labels(graph, texts)
    for side, (node, other) in enumerate(((edges.source, edges.target), (edges.target, edges.source))):
        rows = np.flatnonzero((graph.label[node] >= 0) & (node != other))
        if not len(rows):
            continue
        links = pd.DataFrame({"relation": edges.relation[rows], "other": other[rows], "label": graph.label[node[rows]]})
        groups = links.groupby(list(links))
        pairs = groups.size().reset_index(name="members")
        stands_for = np.isin(pairs["other"] * len(graph.labels) + pairs["label"], named) | _one_to_one(graph, pairs)
        found[side, rows] = stands_for[groups.ngroup()]
    return found


def _named_like_labels(graph: Graph, texts: Texts) -> list[int]:
    """`node * labels + label` for each node that has a label as its name or its id."""
    nodes = graph.nodes
    return [
        node * len(graph.labels) + label
        for node in range(len(nodes))
        for label in (*texts.labels_called(texts.folded_name(node)), *texts.labels_called(fold(nodes.ids[node])))
    ]


def _one_to_one(graph: Graph, pairs: pd.DataFrame) -> Array:
    """[pairs]: under the relation, the node has just the label's members, as do most others: it codes the labels.

    A node that merely predicts the label, as an album does the genre, shares that label with others of its kind.
    """
    members = pairs["members"]
    precision = members / pairs.groupby(["relation", "other"])["members"].transform("sum")
    recall = members / pairs.groupby(["relation", "label"])["members"].transform("sum")
    counts = np.bincount(graph.label[graph.label >= 0], minlength=len(graph.labels))
    base_rate = (counts / np.maximum(np.bincount(graph.label_type, counts), 1)[graph.label_type])[pairs["label"]]
    exact = (precision - base_rate >= _ONE_TO_ONE * (1 - base_rate)) & (recall >= _ONE_TO_ONE) & (base_rate < 1)
    covered = (members * exact).groupby(pairs["relation"]).transform("sum")
    total = members.groupby(pairs["relation"]).transform("sum")
    return (exact & (covered >= _MIN_MEMBERS) & (covered >= _MIN_COVERAGE * total)).to_numpy()

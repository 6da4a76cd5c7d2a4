"""The record that ships with the priors. It holds hashes in place of ids, names and labels, and no text."""

import numpy as np
import pandas as pd

from higpt_kit.arrays import hash_texts
from higpt_kit.graph.record import Record, label_hashes, name_hashes
from higpt_kit.graph.store import Graph


def record_of(graphs: list[Graph]) -> Record:
    """Every edge and label of the graphs. Those of one name have the same nodes, which the first describes."""
    nodes: dict[str, pd.DataFrame] = {}
    edges = []
    labels = []
    for graph in graphs:
        hashes = {"id": hash_texts(graph.nodes.ids), "name": name_hashes(graph.nodes)}
        nodes.setdefault(graph.name, pd.DataFrame({"graph": graph.name, "type": "node", **hashes}))
        relation = np.array(list(graph.relation_index))[graph.edges.relation]
        ends = {"source": graph.edges.source, "target": graph.edges.target}
        edges.append(pd.DataFrame({"graph": graph.name, "relation": relation, **ends}))
        labelled = np.flatnonzero(graph.label >= 0)
        labels.append(pd.DataFrame({"graph": graph.name, "node": labelled, "label": label_hashes(graph, labelled)}))
    every_edge = pd.concat(edges).drop_duplicates().sort_values(["graph", "relation", "source", "target"])
    return Record(pd.concat(nodes.values()), every_edge, pd.concat(labels), pd.DataFrame({"text": []}))

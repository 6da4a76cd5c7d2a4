"""What `higpt info` says of a graph."""

import numpy as np

from higpt_kit.arrays import Array, Row
from higpt_kit.graph.store import Graph


def summarise(graph: Graph) -> Row:
    nodes = graph.nodes

    def by_type(kind: Array) -> dict[str, int]:
        return dict(zip(nodes.types, np.bincount(kind, minlength=len(nodes.types)).tolist(), strict=True))

    def ends(relation: int) -> str:
        source, target = ("|".join(np.array(nodes.types)[side[relation]]) for side in graph.end_types)
        return f"{source} {'<->' if graph.symmetric[relation] else '->'} {target}"

    labels: dict[str, dict[str, int]] = {kind: {} for kind in nodes.types}
    for label, count in zip(graph.labels, np.bincount(graph.label[graph.label >= 0]).tolist(), strict=True):
        labels[label.type][label.name] = count
    linked = np.zeros(len(nodes), bool)
    linked[graph.edges.source] = linked[graph.edges.target] = True
    return {
        "nodes": by_type(nodes.type),
        "edges": dict(zip(graph.relation_index, graph.edge_counts.tolist(), strict=True)),
        "ends": {name: ends(index) for name, index in graph.relation_index.items()},
        "labels": labels,
        "nodes_without_text": by_type(nodes.type[[not text for text in nodes.text]]),
        "isolated_nodes": int((~linked).sum()),
        "negatives": len(graph.negatives),
        "timed": graph.timed,
        "undescribed": [relation.name for relation in graph.relations if relation.unfinished],
        "features": list(nodes.features),
    }

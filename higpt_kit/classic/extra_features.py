"""What joins the nodes' text: feature columns, their aggregates, and xGCN's embeddings.

Only training edges shape it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from higpt_kit.arrays import Array, Block, find, unit
from higpt_kit.config import Config
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.graph.splits import split_edges
from higpt_kit.graph.store import TRAIN, Graph

_COLUMNS_LENGTH = 0.5  # on average, beside a text's vector of length 1


def trained_embeddings(graph: Graph, config: Config) -> dict[str, Array]:
    """xGCN's vectors for a training view, in the order of the nodes' hashes."""
    from higpt_kit.classic.links.holdout import hold_out
    from higpt_kit.classic.links.xgcn import fit_xgcn

    table, order = (
        fit_xgcn(hold_out(graph, config.seed, 0), config.xgcn, config.seed).kept,
        np.argsort(graph.nodes.hashes),
    )
    return {"hashes": graph.nodes.hashes[order], "vectors": table.cpu().numpy()[order]}


@dataclass(frozen=True, eq=False)
class ExtraFeatures:
    config: Config
    trained: Sequence[str]  # relations
    embeddings: dict[str, Array] | None = None

    def node_vectors(self, graph: Graph, encoder: TextEncoder) -> NodeVectors:
        blocks = [self._columns(graph)] if self.config.columns != "none" and graph.nodes.features else []
        if self.embeddings is None:
            return NodeVectors(graph.nodes, encoder, blocks)
        at, stored = find(self.embeddings["hashes"], graph.nodes.hashes), self.embeddings["vectors"]
        if "features" in self.config.embeddings:
            wanted = (at >= 0) & np.array([not text for text in graph.nodes.text])
            names = [f"xgcn {index}" for index in range(stored.shape[1])]
            blocks.append((names, unit(stored[at] - stored.mean(axis=0)) * wanted[:, None]))
        linking = stored[at] * (at >= 0)[:, None] if "candidates" in self.config.embeddings and at.max() >= 0 else None
        return NodeVectors(graph.nodes, encoder, blocks, linking)

    def _columns(self, graph: Graph) -> Block:
        from higpt_kit.classic.columns import Scaler, columns_of
        from higpt_kit.classic.nfa import aggregates

        settings, nodes, names = self.config.nfa, graph.nodes, list(graph.relation_index)
        columns = columns_of(nodes, [name for name in settings.categorical if name in nodes.features])
        columns = columns.commonest(settings.categories)
        if self.config.columns == "aggregated":
            edges = split_edges(graph, graph.edges, self.config.seed)
            shown = edges[(edges.split == TRAIN) & np.isin(names, self.trained)[edges.relation]]
            columns = columns.joined(aggregates(columns, shown, names, settings))
        scaler = Scaler(columns, "quantile")
        values = scaler(columns).clip(-2.5, 2.5)
        return scaler.names, values * (_COLUMNS_LENGTH / max(float(values.var(axis=0).sum()) ** 0.5, 1e-6))

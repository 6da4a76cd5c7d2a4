"""The record of a run, lined up with the graph under evaluation, which may be another than it trained on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array, find
from higpt_kit.evaluation.leakage.duplicates import duplicate_edges, duplicate_labels, originals
from higpt_kit.evaluation.leakage.label_nodes import label_edges
from higpt_kit.evaluation.leakage.matching import Matcher
from higpt_kit.evaluation.leakage.stated import Texts
from higpt_kit.graph.record import VALIDATION, Record
from higpt_kit.graph.splits import Split
from higpt_kit.graph.store import TEST, TRAIN, VALID


@dataclass(frozen=True)
class Batch:
    """The edges of one relation that one stage consumed. Their ends index the evaluated graph, or are -1."""

    stage: str
    graph: str
    relation: str
    source: Array
    target: Array
    before: Array
    rows: pd.DataFrame

    @property
    def allowed(self) -> int:
        return VALID if self.stage == VALIDATION else TRAIN


class Consumed:
    def __init__(self, record: Record, split: Split, new_labels: bool = False) -> None:
        """With `new_labels`, classification is shown the edges of held-out relations too."""
        self.record = record
        self.split = split
        self.graph = split.graph
        self.new_labels = new_labels
        self.texts = Texts(self.graph)
        self.nodes = {
            str(name): rows.reset_index(drop=True) for name, rows in record.nodes.groupby("graph", observed=True)
        }
        self.matcher = Matcher(self.graph)
        self.matches = {
            name: self.matcher.match(rows, record.edges[record.edges["graph"] == name])
            for name, rows in self.nodes.items()
        }

    @cached_property
    def batches(self) -> list[Batch]:
        found = []
        for (stage, graph, relation), rows in self.record.edges.groupby(["stage", "graph", "relation"], observed=True):
            source, target = (self.matches[graph].node[rows[end].to_numpy()] for end in ("source", "target"))
            found.append(Batch(stage, graph, relation, source, target, rows["before"].to_numpy(), rows))
        return found

    def show(self, batch: Batch, which: Array) -> Iterator[str]:
        ids = self.nodes[batch.graph]["id"]
        for row in batch.rows[which].head().itertuples():
            yield f"{ids[row.source]} -{batch.relation}-> {ids[row.target]}, in {batch.graph}, stage {batch.stage}"

    def edges_of(self, batch: Batch) -> Array:
        """Each consumed edge's index among the graph's edges, or -1."""
        graph, relation = self.graph, self.graph.relation_index.get(batch.relation)
        if relation is None:
            return np.full(len(batch.source), -1)
        keys, order = self._keys
        at = find(keys, graph.keys(batch.source, np.full(len(batch.source), relation), batch.target))
        return np.where((batch.source >= 0) & (batch.target >= 0) & (at >= 0), order[at], -1)

    @cached_property
    def _keys(self) -> tuple[Array, Array]:
        edges = self.graph.edges
        keys = self.graph.keys(edges.source, edges.relation, edges.target)
        order = np.argsort(keys)
        return keys[order], np.append(order, -1)

    @cached_property
    def trained(self) -> Array:
        """[edges]: which of the graph's edges a training stage consumed."""
        trained = np.zeros(len(self.graph.edges) + 1, bool)
        for batch in self.batches:
            if batch.stage != VALIDATION:
                trained[self.edges_of(batch)] = True
        return trained[:-1]

    @cached_property
    def test_relations(self) -> list[int]:
        return np.flatnonzero((self.split.side == TEST) & (self.graph.edge_counts > 0)).tolist()

    @cached_property
    def label_edges(self) -> Array:
        return label_edges(self.graph, self.texts)

    @cached_property
    def originals(self) -> Array:
        return originals(self.graph)

    @cached_property
    def duplicate_labels(self) -> Array:
        return duplicate_labels(self.graph, self.originals)

    @cached_property
    def duplicate_edges(self) -> Array:
        return duplicate_edges(self.split, self.originals)

"""The record of what each stage consumed, written where the data is used, for the leakage check to audit."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from higpt_kit import shipped
from higpt_kit.arrays import Array, groups_of, hash_texts
from higpt_kit.graph.store import Edges, Graph, Nodes
from higpt_kit.graph.text import fold, short_name

VALIDATION = "validation"  # the stage that only chooses and calibrates the model
TABLES = ("nodes", "edges", "labels", "texts")
PRIORS = "priors"  # the subfolder with the record of the priors


@dataclass
class _Seen:
    """Sorted keys of one relation's node pairs, each with the earliest cut-off that it was shown under."""

    pairs: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    before: Array = field(default_factory=lambda: np.zeros(0))

    def add(self, pairs: Array, before: Array) -> None:
        pairs = np.concatenate([self.pairs, pairs])
        before = np.concatenate([self.before, before])
        order = np.argsort(pairs, kind="stable")
        starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        self.pairs = pairs[order][starts]
        self.before = np.minimum.reduceat(before[order], starts)


class Recorder:
    def __init__(self) -> None:
        self.nodes: dict[str, Nodes] = {}
        self.edges: dict[tuple[str, str, str], _Seen] = {}  # by stage, graph and relation
        self.labels: dict[tuple[str, str], Array] = {}
        self.texts: dict[tuple[str, str, str, str, str], None] = {}

    def tap(self, stage: str, whole_table: bool = True) -> Tap:
        return Tap(self, stage, whole_table)

    def finish(self) -> Record:
        nodes = [
            {"graph": name, "type": np.array(found.types)[found.type], "id": found.ids, "name": name_hashes(found)}
            for name, found in self.nodes.items()
        ]
        edges = []
        for (stage, graph, relation), seen in self.edges.items():
            source, target = np.divmod(seen.pairs, len(self.nodes[graph]))
            where = {"stage": stage, "graph": graph, "relation": relation}
            edges.append(where | {"source": source, "target": target, "before": seen.before})
        labels = [
            {"stage": stage, "graph": graph, "node": np.flatnonzero(shown)}
            for (stage, graph), shown in self.labels.items()
        ]
        return Record(
            _stack(nodes, ["graph", "type"], ["id", "name"]),
            _stack(edges, ["stage", "graph", "relation"], ["source", "target", "before"]),
            _stack(labels, ["stage", "graph"], ["node"]),
            pd.DataFrame(list(self.texts), columns=["stage", "graph", "owner", "field", "text"], dtype=str),
            shipped_priors(),
        )


def name_hashes(nodes: Nodes) -> Array:
    """What lets the same node be recognised in another graph."""
    return hash_texts(
        fold(short_name(text) or name) for text, name in zip_longest(nodes.text, nodes.names, fillvalue="")
    )


def label_hashes(graph: Graph, nodes: Array) -> Array:
    return hash_texts(fold(label.name) for label in graph.labels)[graph.label[nodes]]


@cache
def shipped_priors() -> Record:
    """What the package's priors were fitted on."""
    return Record.load(shipped.PRIORS / "record")


def _stack(parts: list[dict], names: list[str], values: list[str]) -> pd.DataFrame:
    frames = [pd.DataFrame(part) for part in parts] or [pd.DataFrame(columns=names + values, dtype=np.int64)]
    return pd.concat(frames, ignore_index=True).astype(dict.fromkeys(names, "category"))


@dataclass(frozen=True)
class Tap:
    """One stage's way into the record."""

    recorder: Recorder
    stage: str
    whole_table: bool  # or only the entries of relations with edges, if the stage asks about no other

    def edges(self, graph: Graph, edges: Edges, before: Array | float = np.inf) -> None:
        """`before` is the cut-off of the question that the edges were shown for."""
        self.recorder.nodes.setdefault(graph.name, graph.nodes)
        pairs = edges.source * len(graph.nodes) + edges.target
        before = np.broadcast_to(before, len(edges))
        for relation, rows in groups_of(edges.relation):
            seen = self.recorder.edges.setdefault((self.stage, graph.name, graph.relations[relation].name), _Seen())
            seen.add(pairs[rows], before[rows])

    def labels(self, graph: Graph, nodes: Array) -> None:
        self.recorder.nodes.setdefault(graph.name, graph.nodes)
        self.recorder.labels.setdefault((self.stage, graph.name), np.zeros(len(graph.nodes), bool))[nodes] = True

    def texts(self, graph: Graph, owner: str, field: str, texts: Iterable[str]) -> None:
        self.recorder.texts.update(((self.stage, graph.name, owner, field, text), None) for text in texts)

    def table(self, graph: Graph) -> None:
        """Every word of the relation table that the graph carries."""
        for relation, edges in zip(graph.relations, graph.edge_counts, strict=True):
            for name, text in relation.prose() if edges or self.whole_table else ():
                self.texts(graph, relation.name, name, [text])


@dataclass(frozen=True)
class Record:
    nodes: pd.DataFrame  # graph, type, id, a hash of the name; the other tables index a graph's own rows
    edges: pd.DataFrame  # stage, graph, relation, source, target, before
    labels: pd.DataFrame  # stage, graph, node
    texts: pd.DataFrame  # stage, graph, owner, field, text
    # What the heads' priors were fitted on, with hashes for ids and for labels. A run of format 1 has none.
    priors: Record | None = None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for name in TABLES:
            getattr(self, name).to_parquet(folder / f"{name}.parquet", compression="zstd", index=False)
        if self.priors:
            self.priors.save(folder / PRIORS)

    @classmethod
    def load(cls, folder: Path) -> Record:
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in TABLES}
        return cls(**tables, priors=cls.load(folder / PRIORS) if (folder / PRIORS).exists() else None)

    def after(self, earlier: Record, origin: str = "earlier") -> Record:
        """This record with that of weights that it started from, whose graphs get `origin` added to their names.

        Those weights bring their own priors.
        """
        tables = {}
        for name in TABLES:
            old = getattr(earlier, name).assign(graph=lambda rows: rows["graph"].astype(str) + f" ({origin})")
            tables[name] = pd.concat([getattr(self, name), old], ignore_index=True).astype({"graph": "category"})
        return Record(**tables, priors=earlier.priors)

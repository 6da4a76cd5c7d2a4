"""Graphs from and to pandas frames and PyG's `HeteroData`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from higpt_kit.arrays import groups_of
from higpt_kit.data.cells import NULL_MARKERS
from higpt_kit.data.folder import EDGE_COLUMNS, EDGE_SYNONYMS, NODE_COLUMNS, NODE_SYNONYMS, assemble, require_finished
from higpt_kit.data.tables import Table, from_arrow, join_aliases
from higpt_kit.errors import InputError
from higpt_kit.files import atomic, require_new, write_text
from higpt_kit.graph.store import SPLITS, Edges, Graph, Nodes
from higpt_kit.graph.text import words
from higpt_kit.yamlfile import Document, dump_yaml, parse_yaml, read_yaml

Relations = Mapping[str, str | Mapping[str, Any]] | str | Path  # entries by name, or a relation table's file
_MASKS = ("train_mask", "val_mask", "test_mask")


def _cells(column: pd.Series) -> pa.Array:
    """Whatever pandas takes for missing is null. Python objects become text, and lists become aliases."""
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = column.astype(object).infer_objects()
    if column.dtype != object:
        return pa.array(column, from_pandas=True)
    if column.name == "aliases":
        column = column.map(lambda cell: join_aliases(cell) if pd.api.types.is_list_like(cell) else cell)
    return pa.array([str(cell) for cell in column], pa.string(), mask=column.isna().to_numpy())


def _table(name: str, frame: pd.DataFrame) -> Table:
    columns, synonyms = (NODE_COLUMNS, NODE_SYNONYMS) if name == "nodes" else (EDGE_COLUMNS, EDGE_SYNONYMS)
    raw = pa.table([_cells(column) for _, column in frame.items()], names=list(map(str, frame.columns)))
    return from_arrow(Path(name), raw, *columns).renamed(synonyms)


def from_frames(
    nodes: pd.DataFrame,
    edges: pd.DataFrame,
    relations: Relations,
    *,
    labels: Mapping[str, Mapping[str, str]] | None = None,
    negatives: pd.DataFrame | None = None,
    name: str = "graph",
) -> Graph:
    """A graph from frames with the columns of a graph folder, checked as the folder would be."""
    given = Document("relations", {"relations": relations, "labels": labels or {}})
    document = read_yaml(Path(relations)) if isinstance(relations, str | Path) else given
    false = None if negatives is None else _table("negatives", negatives)
    return require_finished(assemble(name, _table("nodes", nodes), _table("edges", edges), document, false), document)


def _times(graph: Graph, time: np.ndarray) -> Any:
    return pd.to_datetime(time, unit="s") if graph.dates else time


def _picked(texts: Sequence[str], index: np.ndarray) -> pd.Series:
    return pa.array(texts, pa.large_string()).take(index).to_pandas()


def _edge_frame(graph: Graph, edges: Edges) -> pd.DataFrame:
    nodes = graph.nodes
    kinds = [_picked(nodes.types, nodes.type[end]) for end in (edges.source, edges.target)]
    ids = [_picked(nodes.ids, end) for end in (edges.source, edges.target)]
    parts = [kinds[0], _picked(list(graph.relation_index), edges.relation), kinds[1], *ids]
    extra = {"split": _picked([*SPLITS, ""], edges.split), "time": _times(graph, edges.time), "weight": edges.weight}
    return pd.DataFrame(dict(zip(EDGE_COLUMNS[0], parts, strict=True)) | extra)


def _naming(nodes: Nodes) -> dict[str, list[str]]:
    """The columns `name` and `aliases`, where any node has one."""
    columns = {"name": list(nodes.names), "aliases": [join_aliases(each) for each in nodes.aliases]}
    return {name: cells for name, cells in columns.items() if any(cells)}


def to_frames(graph: Graph) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The nodes and the edges, with repeats merged and text cleaned."""
    nodes = graph.nodes
    columns = {"id": nodes.ids, "type": np.array(nodes.types)[nodes.type], "text": nodes.text}
    columns["label"] = np.array([*(label.name for label in graph.labels), ""])[graph.label]
    columns |= {"split": np.array([*SPLITS, ""])[graph.label_split], "time": _times(graph, nodes.time)}
    if nodes.label_time is not None:
        columns["label_time"] = _times(graph, nodes.label_time)
    columns |= {name: cells.to_pandas() for name, cells in nodes.features.items()}
    return pd.DataFrame(columns | _naming(nodes)), _edge_frame(graph, graph.edges)


def table_of(graph: Graph) -> dict[str, Any]:
    """The graph's relation table, as plain data."""
    labels: dict[str, dict[str, str]] = {}
    for label in graph.labels:
        if label.words != words(label.name) or label.name in NULL_MARKERS:
            labels.setdefault(label.type, {})[label.name] = label.words
    dumps = (each.model_dump(mode="json", exclude={"name"}, exclude_defaults=True) for each in graph.relations)
    return {"relations": dict(zip(graph.relation_index, dumps, strict=True)), "labels": labels}


def save_graph(graph: Graph, folder: str | Path, tables: Mapping[str, pd.DataFrame] | None = None) -> None:
    """Write a new graph folder, with any further `tables` beside the graph's."""
    require_new(Path(folder))
    frames = dict(zip(("nodes", "edges"), to_frames(graph), strict=True)) | dict(tables or {})
    if len(graph.negatives):
        frames["negatives"] = _edge_frame(graph, graph.negatives)
    with atomic(Path(folder)) as scratch:
        write_text(scratch / "relations.yaml", dump_yaml(table_of(graph)))
        if graph.held_out:
            write_text(scratch / "split.yaml", dump_yaml(graph.held_out.model_dump(mode="json")))
        for name, frame in frames.items():
            frame.to_parquet(scratch / f"{name}.parquet", index=False)


def to_hetero_data(graph: Graph) -> Any:
    """Nodes carry `id`, `text`, and where there are any `y` (-1 if unlabelled) with `label_names`, masks, `time`,
    `label_time`, `name`, `aliases` and their feature columns. A symmetric relation is there both ways, as PyG
    expects. `relation_table` holds the table.
    """
    import torch
    from torch_geometric.data import HeteroData

    data = HeteroData()
    nodes = graph.nodes
    local = np.zeros(len(nodes), np.int64)

    def annotate(store: Any, split: np.ndarray, time: np.ndarray) -> None:
        if (split < len(SPLITS)).any():
            store.update({mask: torch.tensor(split == side) for side, mask in enumerate(_MASKS)})
        if not np.isnan(time).all():
            store.time = torch.tensor(time)

    for kind, rows in groups_of(nodes.type):
        store = data[nodes.types[kind]]
        local[rows] = np.arange(len(rows))
        part = nodes.take(rows)
        store.num_nodes = len(rows)
        store.update({"id": part.ids, "text": part.text} | _naming(part))
        store.features = {name: values.to_pylist() for name, values in part.features.items()}
        if part.label_time is not None:
            store.label_time = torch.tensor(part.label_time)
        if len(own := np.flatnonzero(graph.label_type == kind)):
            store.y = torch.tensor(np.where(graph.label[rows] >= 0, np.searchsorted(own, graph.label[rows]), -1))
            store.label_names = [graph.labels[label].name for label in own]
        annotate(store, graph.label_split[rows], nodes.time[rows])
    turned = graph.edges[graph.symmetric[graph.edges.relation] & (graph.edges.source != graph.edges.target)]
    edges = graph.edges + replace(turned, source=turned.target, target=turned.source)
    kinds = len(nodes.types)
    for _, rows in groups_of((edges.relation * kinds + nodes.type[edges.source]) * kinds + nodes.type[edges.target]):
        own_edges = edges[rows]
        source, target = (nodes.key(end[0])[0] for end in (own_edges.source, own_edges.target))
        store = data[source, graph.relations[own_edges.relation[0]].name, target]
        store.edge_index = torch.tensor(local[np.stack([own_edges.source, own_edges.target])])
        store.edge_weight = torch.tensor(own_edges.weight)
        annotate(store, own_edges.split, own_edges.time)
    data.relation_table = dump_yaml(table_of(graph))
    return data


def _labels_in(kind: str, store: Any) -> list[str] | str:
    """A negative or NaN `y` is no label."""
    if "y" not in store:
        return ""
    if store.y.numel() != store.num_nodes:
        raise InputError(f"y of {kind!r} has shape {tuple(store.y.shape)}. Give one class for each node.")
    names = store.get("label_names")
    return [str(y if names is None else names[int(y)]) if y >= 0 else "" for y in store.y.flatten().tolist()]


def from_hetero_data(data: Any, relations: Relations | None = None, *, name: str = "graph") -> Graph:
    """The reverse of `to_hetero_data`. Nodes without `id` are numbered, and those without `text` have none."""
    if relations is None and "relation_table" not in data:
        raise InputError("from_hetero_data needs `relations`: a description for each relation, or a table's file.")
    table: Any = {"relations": relations}
    if relations is None:
        table = parse_yaml(data.relation_table, "relation_table").data

    def common(store: Any, size: int) -> dict[str, Any]:
        split = np.full(size, "", dtype=object)
        for side, mask in zip(SPLITS, _MASKS, strict=True):
            if mask in store:
                split[store[mask].cpu().numpy()] = side
        return {"split": split, "time": store.time.cpu().numpy() if "time" in store else np.nan}

    nodes = []
    ids = {}
    for kind, store in data.node_items():
        ids[kind] = np.array(list(map(str, np.asarray(store.get("id", range(store.num_nodes))).tolist())), dtype=object)
        columns = {"id": ids[kind], "type": kind, "text": store.get("text", ""), "label": _labels_in(kind, store)}
        columns |= {key: store[key] for key in ("name", "aliases") if key in store}
        if "label_time" in store:
            columns["label_time"] = store.label_time.cpu().numpy()
        nodes.append(pd.DataFrame(columns | common(store, store.num_nodes) | dict(store.get("features", {}))))
    edges = []
    for (source, relation, target), store in data.edge_items():
        first, second = store.edge_index.cpu().numpy()
        parts = (source, relation, target, ids[source][first], ids[target][second])
        columns = dict(zip(EDGE_COLUMNS[0], parts, strict=True)) | common(store, len(first))
        columns["weight"] = store.edge_weight.cpu().numpy() if "edge_weight" in store else 1
        edges.append(pd.DataFrame(columns))
    graph = from_frames(pd.concat(nodes), pd.concat(edges), table["relations"], labels=table.get("labels"), name=name)
    # A symmetric edge that PyG holds both ways is one edge, not a repeat.
    counts = from_frames(pd.concat(nodes), pd.concat(edges).assign(weight=1), table["relations"]).edges.weight
    weight = graph.edges.weight / np.where(graph.symmetric[graph.edges.relation], counts, 1)
    return graph.with_edges(replace(graph.edges, weight=weight))

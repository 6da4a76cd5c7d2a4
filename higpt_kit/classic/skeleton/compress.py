"""From a graph and its targets to their skeleton, and the way back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from higpt_kit.arrays import Array
from higpt_kit.classic.columns import Columns, columns_of
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.skeleton.condense import Condenser
from higpt_kit.classic.skeleton.fetch import fetch
from higpt_kit.classic.skeleton.merging import merged_nodes
from higpt_kit.config.classic import SkeletonSettings
from higpt_kit.data.convert import save_graph
from higpt_kit.data.folder import merge_repeats
from higpt_kit.data.node_lists import Known, find_node, read_node_list
from higpt_kit.data.plain import read_graph
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.store import TEST, TRAIN, VALID, Edges, Graph, Nodes
from higpt_kit.yamlfile import keywords

ROLES = ("target", "bridge", "affiliation", "folded", "dropped")
NEAR = Relation(name="near_target", description="The source lies a few steps away from the target.")
_WORD_COLUMNS = 512
_CATEGORIES = 100  # of a column, that nodes are compared by


@dataclass(frozen=True, eq=False)
class Skeleton:
    graph: Graph
    original: Nodes
    members: sparse.csr_array  # [nodes, original nodes] of ones
    role: Array  # [original nodes] index into ROLES
    summary: dict[str, Any]

    def origins(self) -> pd.DataFrame:
        """A row for each original node and the node that now holds it. A node may be folded into several."""
        new, old = self.members.nonzero()
        dropped = np.flatnonzero(self.role == ROLES.index("dropped"))
        new = pa.concat_arrays([pa.array(new, pa.int64()), pa.nulls(len(dropped), pa.int64())])
        old = np.append(old, dropped)
        columns = {}
        for prefix, nodes, rows in (("original_", self.original, old), ("", self.graph.nodes, new)):
            columns[f"{prefix}type"] = pa.array(nodes.types).take(pa.array(nodes.type).take(rows))
            columns[f"{prefix}id"] = pa.array(nodes.ids).take(rows)
        return pa.table(columns | {"role": pa.array(ROLES).take(self.role[old])}).to_pandas()

    def save(self, folder: str | Path) -> None:
        """A new graph folder, with `origins.parquet` in it."""
        save_graph(self.graph, folder, {"origins": self.origins()})


def targets_of(graph: Graph, settings: SkeletonSettings, listed: Iterable[Known] = ()) -> Array:
    """[nodes]: those of the target types, with those in the file of targets and in `listed`."""
    nodes = graph.nodes
    for kind in settings.target_type:
        if kind not in nodes.types:
            raise InputError(f"{graph.name} has no node type {kind!r}. {suggest(kind, nodes.types)}")
    is_target = np.isin(nodes.types, settings.target_type)[nodes.type]
    is_target[[find_node(nodes, each, graph.name) for each in listed]] = True
    if settings.targets:
        is_target[read_node_list(Path(settings.targets).expanduser(), nodes, graph.name)] = True
    if not is_target.any():
        raise InputError(f"There are no targets. Name a node type ({', '.join(nodes.types[:8])}), or list some nodes.")
    return is_target


def _id_rank(nodes: Nodes) -> Array:
    ids = pa.array(nodes.ids)
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        ids = pc.ascii_lpad(ids, pc.max(pc.binary_length(ids)).as_py(), "0")
    return pc.rank(ids, tiebreaker="first").to_numpy().astype(np.int64)


def _features(nodes: Nodes, columns: Columns, is_target: Array) -> Callable[[Array], Array]:
    """The columns, if targets and background have two in common; else counts of the words in the text."""
    filled = np.isfinite(columns.numbers)
    categories = [each.one_hot() for each in columns.commonest(_CATEGORIES).categories.values()]
    shared = (filled[is_target].any(axis=0) & filled[~is_target].any(axis=0)).sum()
    shared += sum(each.shape[1] for each in categories if each[is_target].nnz and each[~is_target].nnz)

    def numbers(rows: Array) -> Array:
        return np.hstack([np.nan_to_num(columns.numbers[rows]), *(each[rows].toarray() for each in categories)])

    def words(rows: Array) -> Array:
        from sklearn.feature_extraction.text import HashingVectorizer

        counter = HashingVectorizer(n_features=_WORD_COLUMNS, stop_words="english", dtype=np.float32)
        return counter.transform([nodes.text[row] for row in rows.tolist()]).toarray()

    return numbers if shared >= 2 else words


def _moved(edges: Edges, leader: Array) -> Edges:
    """Edges between the nodes that stand for their ends, but for those that merging made loops of."""
    source = leader[edges.source]
    target = leader[edges.target]
    kept = (source >= 0) & (target >= 0) & ((source != target) | (edges.source == edges.target))
    return replace(edges[kept], source=source[kept], target=target[kept])


def _weighed(edges: Edges, condenser: Condenser, leader: Array, stranded: Array) -> Edges:
    """The edges between a target and a group share its closeness; to a single node, that is 1 / distance."""
    from_target = condenser.is_target[edges.source]
    to_target = condenser.is_target[edges.target]
    rows = np.flatnonzero(from_target != to_target)
    target, group = (np.where(side, edges.source, edges.target)[rows] for side in (from_target, to_target))
    _, pair, count = np.unique(target * len(leader) + group, return_inverse=True, return_counts=True)
    closeness = condenser.closeness(leader, target, group, stranded)
    weight = edges.weight.copy()
    weight[rows] = np.where(np.isnan(closeness), 1, closeness) / count[pair]
    return replace(edges, weight=weight)


def _shown(graph: Graph) -> Array:
    """[edges]: those that are not held out."""
    held = [*graph.held_out.valid, *graph.held_out.test] if graph.held_out else []
    return ~np.isin(graph.edges.split, (VALID, TEST)) & ~np.isin(list(graph.relation_index), held)[graph.edges.relation]


def skeleton_of(graph: Graph, is_target: Array, settings: SkeletonSettings, features: Array | None = None) -> Skeleton:
    """Held-out edges decide nothing: they follow their ends into the skeleton, unless it has such an edge already."""
    nodes = graph.nodes
    shown = _shown(graph)
    columns = columns_of(graph.nodes, settings.categorical)
    adjacency = simple_adjacency(len(nodes), graph.edges.source[shown], graph.edges.target[shown])
    id_rank = _id_rank(nodes)
    compared = _features(nodes, columns, is_target) if features is None else features.__getitem__
    fetched = fetch(adjacency, is_target, settings, compared, id_rank)
    condenser = Condenser(adjacency, is_target, fetched, settings)
    folds = settings.strategy == "gamma"
    stranded = fetched.affiliations[:, :0] if folds else condenser.stranded()
    leader = condenser.groups(nodes.type, id_rank, stranded)
    kept = (leader >= 0)[graph.edges.source] & (leader >= 0)[graph.edges.target]
    edges = _moved(graph.edges[kept & shown], leader)
    if settings.strategy != "alpha":
        edges = _weighed(edges, condenser, leader, stranded)
    if stranded.size:
        graph = graph if NEAR.name in graph.relation_index else replace(graph, relations=(*graph.relations, NEAR))
        near = Edges.of(leader[stranded[1]], np.full(stranded.shape[1], graph.relation_index[NEAR.name]), stranded[0])
        near = replace(near, weight=(1 / stranded[2]).astype(np.float32), split=np.full(len(near), TRAIN, np.int8))
        edges += near[~np.isin(graph.pair_keys(near.source, near.target), graph.pair_keys(edges.source, edges.target))]
    held = _moved(graph.edges[kept & ~shown], leader)
    edges += held[~graph.with_edges(edges).holds(held.source, held.relation, held.target)]
    false = _moved(graph.negatives, leader)
    false = false[~graph.with_edges(edges).holds(false.source, false.relation, false.target)]

    leaders = np.unique(leader[leader >= 0])
    old = np.flatnonzero(leader >= 0)
    place = np.searchsorted(leaders, np.arange(len(nodes)))
    folded = fetched.affiliations[:2, : None if folds else 0]
    entries = np.append(place[leader[old]], place[folded[0]]), np.append(old, folded[1])
    members = sparse.csr_array((np.ones(len(entries[0]), np.float32), entries), shape=(len(leaders), len(nodes)))
    is_group = (np.diff(members.indptr) > 1) & ~is_target[leaders]
    merged = merged_nodes(nodes, columns, leaders, members, is_group, settings.pool == "mean")
    label = np.where(is_group, -1, graph.label[leaders])
    used = np.unique(label[label >= 0])
    kinds = np.unique(merged.type)
    merged = replace(merged, types=tuple(nodes.types[kind] for kind in kinds), type=np.searchsorted(kinds, merged.type))
    small = replace(
        graph,
        nodes=merged,
        labels=tuple(graph.labels[index] for index in used),
        label=np.where(label < 0, -1, np.searchsorted(used, label)),
        label_split=graph.label_split[leaders],
    )
    edges, false = (merge_repeats(small, _moved(part, place)) for part in (edges, false))
    role = np.select([is_target, fetched.bridge, leader >= 0, condenser.background], range(4), 4)
    before = int((~is_target).sum())
    after = len(leaders) - int(is_target.sum())
    summary = {
        "targets": int(is_target.sum()),
        "background_before": before,
        "bridges": int(fetched.bridge.sum()),
        "affiliations": len(np.unique(fetched.affiliations[1])),
        "background_after": after,
        "compression_rate": round(after / before, 4) if before else 1.0,
        "edges_before": len(graph.edges),
        "edges_after": len(edges),
    }
    return Skeleton(replace(small, edges=edges, negatives=false), nodes, members, role, summary)


def compress(
    graph: Graph | str | Path,
    targets: Iterable[Known] | str | Path = (),
    *,
    features: Array | None = None,
    **settings: Any,
) -> Skeleton:
    """`targets` lists nodes, or names a file of them; or give `target_type`. `features` [nodes, width], if given,
    are what affiliations are chosen by.
    """
    if isinstance(targets, str | Path):
        settings = settings | {"targets": str(targets)}
        targets = ()
    whole = read_graph(graph)
    chosen = keywords(SkeletonSettings, settings)
    if features is not None and (features.ndim != 2 or len(features) != len(whole.nodes)):
        raise InputError(f"features has shape {features.shape}. Give a row for each of the {len(whole.nodes):,} nodes.")
    return skeleton_of(whole, targets_of(whole, chosen, targets), chosen, features)

"""Starting a relation table from what the edges show."""

from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from higpt_kit.arrays import Array, groups_of, uniform
from higpt_kit.files import read_text, write_text
from higpt_kit.graph.duplicates import SHARED_PAIRS, containment
from higpt_kit.graph.relations import UNFINISHED, RelationTable
from higpt_kit.graph.store import Graph
from higpt_kit.yamlfile import dump_yaml, read_yaml

MOSTLY = 0.9
_SHOWN_PAIRS = 3


def mirrored(graph: Graph) -> Array:
    """[relations, relations]: the share of the row relation's edges that the column relation has reversed."""
    edges = graph.edges[graph.edges.source != graph.edges.target]
    count = len(graph.relations)
    size = len(graph.nodes)
    pairs = np.concatenate([edges.source * size + edges.target, edges.target * size + edges.source])
    return containment(np.concatenate([edges.relation, edges.relation + count]), pairs, 2 * count)[:count, count:]


def likely_inverses(shares: Array) -> dict[int, int]:
    both = np.minimum(shares, shares.T) * ~np.eye(len(shares), dtype=bool) * (shares.diagonal() < MOSTLY)
    return {index: int(row.argmax()) for index, row in enumerate(both) if row.max() >= SHARED_PAIRS}


def draft_table(graph: Graph) -> dict[str, dict[str, Any]]:
    """An entry for each relation of a graph that was read with none symmetric. Each description is left to write."""
    shares = mirrored(graph)
    nodes = graph.nodes
    entries = {}
    inverses = likely_inverses(shares)
    for relation, rows in groups_of(graph.edges.relation):
        own = graph.edges[rows]
        shown = np.argsort(uniform(own.source, own.target))[:_SHOWN_PAIRS]
        pairs = "; ".join(f"{nodes.name(own.source[at])} -> {nodes.name(own.target[at])}" for at in shown)
        seen = f"{len(own):,} edges, {shares[relation, relation]:.0%} of them both ways, such as {pairs}"
        entry: dict[str, Any] = {"description": f"{UNFINISHED}: say what it means. {seen}"}
        entry["symmetric"] = bool(shares[relation, relation] >= MOSTLY)
        for side, end in (("source", own.source), ("target", own.target)):
            kinds = [nodes.types[kind] for kind in np.unique(nodes.type[end])]
            entry[side] = kinds[0] if len(kinds) == 1 else kinds
        if relation in inverses:
            entry["inverse"] = graph.relations[inverses[relation]].name
        entries[graph.relations[relation].name] = entry
    return entries


def add_drafts(path: Path, drafts: dict[str, dict[str, Any]]) -> list[str]:
    """Add the drafts that a table lacks, keeping its entries and comments; or write a new table. Return their names."""
    known = read_yaml(path).validate(RelationTable).relations if path.exists() else {}
    missing = {name: entry for name, entry in drafts.items() if name not in known}
    if missing:
        table = YAML().load(read_text(path)) if path.exists() else {"relations": {}}
        table["relations"].update(missing)
        write_text(path, dump_yaml(table))
    return list(missing)

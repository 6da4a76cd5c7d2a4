"""Nodes as users name them: by id, with the type where an id is not unique."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from higpt_kit.arrays import Array
from higpt_kit.data.cells import canonical_label
from higpt_kit.data.tables import Table, read_table
from higpt_kit.errors import InputError
from higpt_kit.files import read_text
from higpt_kit.graph.store import Nodes

Known = str | tuple[str, str]  # a node's id, or its type and id


def find_node(nodes: Nodes, given: Known, graph: str, flag: str = "") -> int:
    """`flag` is the option that gives a type, if the id came from a command line."""
    kind, name = given if isinstance(given, tuple | list) else (None, given)
    for spelling in (str(name), canonical_label(str(name)), f"{name}.0"):
        if found := [node for node in nodes.by_id.get(spelling, []) if kind in (None, nodes.key(node)[0])]:
            break
    else:
        raise InputError(f"{graph} has no node {name!r}{f' of type {kind!r}' if kind else ''}.")
    if len(found) > 1:
        key = nodes.key(found[0])
        example = f"{flag} {key[0]}" if flag else json.dumps(key)
        raise InputError(f"{len(found)} nodes have the id {name!r}. Give its type too, as in {example}.")
    return found[0]


def nodes_in(table: Table, nodes: Nodes, graph: str, kind: str | None = None) -> Array:
    """The node of each row of a table with `id` and perhaps `type`; `kind` is for rows that give none."""
    kinds = table.columns["type"].to_pylist() if "type" in table.columns else [""] * len(table)
    found = np.zeros(len(table), np.int64)
    for row, (own, name) in enumerate(zip(kinds, table.columns["id"].to_pylist(), strict=True)):
        try:
            found[row] = find_node(nodes, (stated, name) if (stated := own or kind) else name, graph)
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error}") from None
    return found


def read_node_list(path: Path, nodes: Nodes, graph: str) -> Array:
    """A `.txt` file has one id a line. Any other is a table."""
    if path.suffix.lower() != ".txt":
        return nodes_in(read_table(path, ["id"], ["type"]), nodes, graph)
    ids = np.array([line.strip() for line in read_text(path).splitlines()], object)
    return nodes_in(Table(path, {"id": pa.chunked_array([ids], pa.string())}, unit="line")[ids != ""], nodes, graph)

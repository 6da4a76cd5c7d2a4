"""Small graphs for the tests of plans."""

import numpy as np
import pyarrow as pa

from higpt_kit.graph.relations import Relation
from higpt_kit.graph.store import UNSET, Edges, Graph, Nodes


def build(nodes, edges, table=None, times=None, aliases=None, **columns):
    """`nodes` are (type, name), and a node's id is its position; `edges` are (source, relation, target)."""
    types = tuple(dict.fromkeys(kind for kind, _ in nodes))
    names = [name for _, name in nodes]
    table = {relation: {} for _, relation, _ in edges} | (table or {})
    order = list(table)
    triples = np.array([(source, order.index(name), target) for source, name, target in edges], int).reshape(-1, 3)
    stored = Edges.of(*triples.T, None if times is None else np.array(times, float))
    return Graph(
        "test",
        Nodes(
            ids=[str(node) for node in range(len(nodes))],
            types=types,
            type=np.array([types.index(kind) for kind, _ in nodes]),
            text=names,
            time=np.full(len(nodes), np.nan),
            features={name: pa.chunked_array([cells], pa.string()) for name, cells in columns.items()},
            names=names,
            aliases=[(aliases or {}).get(name, ()) for name in names],
        ),
        stored,
        stored[:0],
        tuple(Relation(name=name, description="A link.", **entry) for name, entry in table.items()),
        (),
        np.full(len(nodes), -1),
        np.full(len(nodes), UNSET),
    )


def office(**rules):
    people = [("person", name) for name in ("Ana Núñez", "Bo Larsen", "Cy Young", "Di Larsen")]
    edges = [(1, "reports_to", 0), (2, "reports_to", 0), (3, "reports_to", 1)]
    edges += [(0, "works_at", 4), (1, "works_at", 4), (2, "works_at", 5), (3, "works_at", 4)]
    return build(
        [*people, ("shop", "Corner Store"), ("shop", "Tea House")],
        edges,
        rules,
        age=["50", "40", "30", "", "", ""],
        hired=["2019-05-01", "2020-01-01", "2020-12-31", "2021-01-01", "", ""],
        role=["Manager", "Sales clerk", "sales clerk", "NA", "", ""],
    )

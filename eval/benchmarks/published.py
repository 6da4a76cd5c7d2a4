"""Graphs under their published protocol: every test edge is asked, with `train` as the context."""

from pathlib import Path
from tempfile import TemporaryDirectory

from higpt_kit.arrays import Array
from higpt_kit.data.folder import load_graph
from higpt_kit.graph.store import TRAIN, Edges, Graph
from higpt_kit.yamlfile import dump_yaml


def unmerged(folder: Path) -> Graph:
    """The graph with no relation marked symmetric, so that a test edge is not merged into its mirror in `train`."""
    entries = {
        relation.name: relation.model_dump(mode="json", exclude={"name", "symmetric"})
        for relation in load_graph(folder).relations
    }
    with TemporaryDirectory() as scratch:
        (Path(scratch) / "table.yaml").write_text(dump_yaml({"relations": entries}), encoding="utf-8")
        return load_graph(folder, Path(scratch) / "table.yaml")


def context_of(graph: Graph) -> Graph:
    return graph.with_edges(graph.edges[graph.edges.split == TRAIN])


def subsets(graph: Graph, edges: Edges) -> dict[str, Array]:
    mirrored = context_of(graph).holds(edges.target, edges.relation, edges.source)
    return {"every test edge": mirrored | True, "without those mirrored in train": ~mirrored}

"""Wikidata facts, which are under CC0 terms, less what a benchmark tests. docs/priors.md gives the credit."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array, hash_texts
from higpt_kit.data.convert import from_frames, table_of, to_frames
from higpt_kit.data.folder import load_graph
from higpt_kit.graph.splits import only_relations
from higpt_kit.graph.store import TRAIN, Edges, Graph
from higpt_kit.graph.text import fold

# Wiki27K's training relations, less those that CoDEx-S has, those that other_draws.py tests, those with under ten
# edges, and located_in_the_administrative_territorial_entity, which FB15k-237 tests under another name.
WIKIDATA = "author capital capital_of language_of_work_or_name shares_border_with twinned_administrative_body uses"


def build(name: str, nodes: pd.DataFrame, edges: pd.DataFrame, relations: Mapping) -> Graph:
    """From nodes whose ids are unique across types, and edges with `source_id`, `relation` and `target_id`."""
    kind = nodes.set_index("id")["type"]
    edges = edges[["source_id", "relation", "target_id"]].drop_duplicates()
    edges = edges.assign(source_type=edges["source_id"].map(kind), target_type=edges["target_id"].map(kind)).dropna()
    return from_frames(nodes, edges, {each: relations[each] for each in edges["relation"].unique()}, name=name)


def name_pairs(graph: Graph, edges: Edges) -> Array:
    """[edges]: a hash of the two ends' names, in either order."""
    names = hash_texts(fold(graph.nodes.name(node)) for node in range(len(graph.nodes)))
    return names[edges.source] + names[edges.target]


def tested_pairs(data: Path) -> Array:
    """Every pair of names that a benchmark links, but for the Wikidata facts that are fitted on."""
    others = [load_graph(data / name) for name in ("fb15k-237", "codex-s", "nl-100", "imdb")] + [load_graph("wordnet")]
    wiki = load_graph(data / "wiki27k")
    fitted = np.isin(list(wiki.relation_index), WIKIDATA.split())[wiki.edges.relation] & (wiki.edges.split == TRAIN)
    return np.concatenate([name_pairs(wiki, wiki.edges[~fitted]), *(name_pairs(each, each.edges) for each in others)])


def without_pairs(graph: Graph, pairs: Array) -> Graph:
    graph = graph.with_edges(graph.edges[~np.isin(name_pairs(graph, graph.edges), pairs)])
    return only_relations(graph, graph.edge_counts > 0)


def _commonest(labels: pd.Series, count: int) -> pd.Series:
    return labels.where(labels.isin(labels.value_counts().index[:count]))


def wikidata(data: Path) -> list[Graph]:
    """The same nodes twice: with descriptions; and by name alone, labelled by their description's country."""
    graph = load_graph(data / "wiki27k")
    nodes, edges = to_frames(graph.with_edges(graph.edges[graph.edges.split == TRAIN]))
    edges = edges[edges["relation"].isin(WIKIDATA.split())]
    nodes = nodes.loc[nodes["id"].isin([*edges["source_id"], *edges["target_id"]]), ["id", "type", "text"]]
    country = _commonest(nodes["text"].str.extract(r": .*(?:,| in) ([A-Z]\w+)$")[0], 12)
    named = nodes.assign(text=[graph.nodes.name(node) for node in nodes.index], label=country)
    return [build("wikidata", each, edges, table_of(graph)["relations"]) for each in (nodes, named)]


def public_graphs(data: Path) -> list[Graph]:
    tested = tested_pairs(data)
    return [without_pairs(graph, tested) for graph in wikidata(data)]

"""Real graphs under CC0 or CC BY terms, less what a benchmark tests. docs/priors.md gives the credits.

Each function gives versions of one graph, which have the same name and the same nodes in the same order.
"""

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
FILMS = 2500
GENRES = ("Comedy", "Drama", "Horror", "Documentary", "War", "Western", "Crime", "Action")
FORMULA_1 = {
    "drove_for": "A driver raced a car of this team.",
    "won": "A driver finished first in the race.",
    "crashed_in": "A driver retired from the race after an accident.",
    "held_at": "The circuit on which the race was run.",
    "winning_team": "The constructor whose car won the race.",
    "won_at": "A track where the driver has had a victory.",
    "teammate": {"description": "Two drivers raced for one team at the same time.", "symmetric": True},
}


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
    """Places with their descriptions; and by name alone, labelled by the country that the description names."""
    graph = load_graph(data / "wiki27k")
    nodes, edges = to_frames(graph.with_edges(graph.edges[graph.edges.split == TRAIN]))
    edges = edges[edges["relation"].isin(WIKIDATA.split())]
    nodes = nodes.loc[nodes["id"].isin([*edges["source_id"], *edges["target_id"]]), ["id", "type", "text"]]
    country = _commonest(nodes["text"].str.extract(r": .*(?:,| in) ([A-Z]\w+)$")[0], 12)
    named = nodes.assign(text=[graph.nodes.name(node) for node in nodes.index], label=country)
    return [build("wikidata", each, edges, table_of(graph)["relations"]) for each in (nodes, named)]


def metaqa(data: Path) -> list[Graph]:
    """Films that IMDB's benchmark lacks: by title, with no node types; and with their tags as text, by genre."""
    graph = load_graph(data / "metaqa")
    imdb = load_graph(data / "imdb").nodes
    tested = {fold(imdb.name(node)) for node in range(len(imdb))} | {fold(text.split(". ")[0]) for text in imdb.text}
    edges = to_frames(graph)[1]
    edges = edges[~edges["source_id"].map(fold).isin(tested)]
    genres = edges[edges["relation"] == "has_genre"].drop_duplicates("source_id", keep=False)
    genre = genres[genres["target_id"].isin(GENRES)].set_index("source_id")["target_id"]
    edges = edges[edges["source_id"].isin(genre.index) & (edges["relation"] != "has_genre")]
    # The films that share most people and tags with others.
    shared = edges["target_id"].duplicated(keep=False).groupby(edges["source_id"]).sum()
    edges = edges[edges["source_id"].isin(shared.nlargest(FILMS).index)]
    ends = [edges[[f"{end}_id", f"{end}_type"]].set_axis(["id", "type"], axis=1) for end in ("source", "target")]
    nodes = pd.concat(ends).drop_duplicates("id", ignore_index=True)
    is_film = nodes["type"] == "movie"
    edges = edges[~edges["target_id"].isin(nodes["id"][is_film])]
    table = {
        name: {key: value for key, value in entry.items() if key not in ("source", "target")}
        for name, entry in table_of(graph)["relations"].items()
    }
    is_tag = edges["relation"] == "has_tags"
    tags = edges[is_tag & ~edges["target_id"].str.title().isin(GENRES)].groupby("source_id")["target_id"]
    text = nodes["id"] + (". " + nodes["id"].map(tags.agg(lambda some: ", ".join(some[:5])))).fillna("")
    labelled = nodes.assign(name=nodes["id"], text=text, label=nodes["id"].map(genre).where(is_film))
    untyped = nodes.assign(name=nodes["id"], text=nodes["id"], type="entity")
    return [build("metaqa", untyped, edges, table), build("metaqa", labelled, edges[~is_tag], table)]


def formula_1(data: Path) -> list[Graph]:
    """Drivers by nationality, teams, races and circuits; and the same with no node types."""
    tables = {path.stem: pd.read_csv(path, dtype=str) for path in (data / "as-saved" / "formula1").glob("*.csv")}
    drivers, races, circuits = (tables[name] for name in ("drivers", "races", "circuits"))
    texts = {
        "driver": drivers["forename"] + " " + drivers["surname"],
        "constructor": tables["constructors"]["name"],
        "race": races["year"] + " " + races["name"],
        "circuit": circuits["name"] + ": in " + circuits["location"] + ", " + circuits["country"],
    }
    parts = [
        pd.DataFrame({"id": kind + tables[f"{kind}s"][f"{kind}Id"], "type": kind, "text": text})
        for kind, text in texts.items()
    ]
    parts[0]["label"] = _commonest(drivers["nationality"], 6)
    nodes = pd.concat(parts, ignore_index=True)
    results = tables["results"].merge(races[["raceId", "circuitId"]]).merge(tables["status"])
    results = results.assign(**{kind: kind + results[f"{kind}Id"] for kind in texts})
    wins = results[results["position"] == "1"]
    mates = results.merge(results, on=["race", "constructor"])
    pairs = {
        "drove_for": results[["driver", "constructor"]],
        "won": wins[["driver", "race"]],
        "crashed_in": results.loc[results["status"].isin(["Accident", "Collision"]), ["driver", "race"]],
        "held_at": results[["race", "circuit"]],
        "winning_team": wins[["race", "constructor"]],
        "won_at": wins[["driver", "circuit"]],
        "teammate": mates.loc[mates["driver_x"] < mates["driver_y"], ["driver_x", "driver_y"]],
    }
    edges = pd.concat(
        [ends.set_axis(["source_id", "target_id"], axis=1).assign(relation=name) for name, ends in pairs.items()]
    )
    untyped = nodes.drop(columns="label").assign(type="entity")
    return [build("formula1", each, edges, FORMULA_1) for each in (nodes, untyped)]


def public_graphs(data: Path) -> list[Graph]:
    tested = tested_pairs(data)
    return [without_pairs(graph, tested) for versions in (wikidata, metaqa, formula_1) for graph in versions(data)]

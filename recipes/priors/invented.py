"""Invented graphs: the nodes are Wikidata entities with their real text, and the edges are drawn at random.

Few real relations are both free to use and tested by no benchmark. These add many descriptions, and each graph has
its own amount of text, node types, popularity, homophily and rules.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from scipy import sparse
from scipy.special import softmax

from higpt_kit.arrays import Array, generator, unit
from higpt_kit.data.folder import load_graph
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from recipes.priors.public import build

SCHEMA = YAML(typ="safe").load(Path(__file__).with_name("invented.yaml"))
RELATIONS = 24  # of each graph, besides their siblings
NODES_A_KIND = 100
EDGES = (40, 500)  # the least and the most of a relation
ONE_TARGET_RATE = 0.4
SIBLINGS = ("former", "planned", "occasional")
SIBLING_RATE = 0.3
# The most kinds that an end has beyond those of the schema. Many kinds of thing have a property, and few are its value.
UNSTATED_SOURCES = 5
UNSTATED_TARGETS = 2
STRAY_ENDS = 0.15  # the share of a relation's possible ends that are of any kind


def entities(data: Path) -> pd.DataFrame:
    """The `id`, `name`, `text` and `kind` of each entity that has a kind."""
    nodes = load_graph(data / "wiki27k").nodes
    text = pd.Series(nodes.text)
    parts = text.str.partition(": ")
    phrase = (
        parts[2].str.lower().str.replace(r"\b(in|of|by|from|based|for|on|that|and|with)\b.*|[,;(].*", "", regex=True)
    )
    kind_of = {head: kind for kind, heads in SCHEMA["kinds"].items() for head in heads.split()}
    kind = phrase.str.split().str[-1].map(kind_of)
    return pd.DataFrame({"id": nodes.ids, "name": parts[0], "text": text, "kind": kind}).dropna()


def _sample(pool: pd.DataFrame, kinds: list[str], each: int, rng: np.random.Generator) -> pd.DataFrame:
    return pool[pool["kind"].isin(kinds)].sample(frac=1, random_state=rng).groupby("kind").head(each).reset_index()


def _draw(logits: Array, rng: np.random.Generator) -> Array:
    """A column for each row, by the softmax of its logits."""
    total = softmax(logits.astype(np.float32), axis=1).cumsum(axis=1)
    return (total < rng.random((len(total), 1), np.float32) * total[:, -1:]).sum(axis=1)


def _end_logits(kind: Array, kinds: list[str], unstated: int, rng: np.random.Generator) -> Array:
    """[nodes]: each further kind is rarer than the one before it."""
    kinds = [*kinds, *rng.choice(kind, rng.integers(unstated + 1))]
    share = sum(0.75**place * (kind == each) / (kind == each).sum() for place, each in enumerate(kinds))
    return np.log(share + (rng.random(len(kind)) < STRAY_ENDS) / len(kind) + 1e-30)


def _entries(name: str, number: int, rng: np.random.Generator) -> dict[str, dict]:
    """A relation's table entry in the graph's style, and its siblings'.

    Real graphs have families of relations with like words and like ends, such as places of birth, death and burial.
    """
    sources, targets, description, example = SCHEMA["relations"][name]
    if targets and number % 2 and description.islower():  # as Wikidata describes a property, by its value
        description = f"{' or '.join(targets[:2])}, {description}"
    entry = {"description": description, "symmetric": targets is None}
    if number % 6 != 1:
        entry["example"] = example
    if number % 4 == 0:
        entry |= {"source_role": " or ".join(sources), "target_role": " or ".join(targets or sources)}
    siblings = [f"{word}_{name}" for word in SIBLINGS if rng.random() < SIBLING_RATE]
    return {name: entry} | {each: entry | {"description": words(each)} for each in siblings}


def relation_graph(pool: pd.DataFrame, encoder: TextEncoder, number: int) -> Graph:
    """Each relation joins its kinds of node by its own mix of popularity, like text, hidden groups and paths."""
    rng = generator(number, "relation graph")
    chosen = {
        name: SCHEMA["relations"][name] for name in rng.permutation(list(SCHEMA["relations"]))[:RELATIONS].tolist()
    }
    nodes = _sample(pool, [kind for row in chosen.values() for kind in row[0] + (row[1] or [])], NODES_A_KIND, rng)
    kind = nodes["kind"].to_numpy()
    vectors = encoder.encode(list(nodes["text"]))
    vectors = unit(vectors - pd.DataFrame(vectors).groupby(kind).transform("mean").to_numpy())
    group = rng.integers(rng.choice([10, 40]), size=len(nodes))
    fame = rng.normal(size=len(nodes))
    linked = sparse.csr_array((len(nodes), len(nodes)), dtype=np.float32)
    parts = []
    table = {}
    ids = nodes["id"].to_numpy()
    for family, (sources, targets, *_) in chosen.items():
        as_source = _end_logits(kind, sources, UNSTATED_SOURCES if targets else 0, rng)
        as_target = _end_logits(kind, targets or sources, UNSTATED_TARGETS, rng)
        for name, entry in _entries(family, number, rng).items():
            count = int(np.exp(rng.uniform(*np.log(EDGES))))
            source = rng.choice(len(nodes), count, p=softmax(as_source + rng.uniform(0, 1) * fame))
            logits = rng.uniform(0, 35) * vectors[source] @ vectors.T
            logits += as_target + rng.uniform(0, 2.5) * (fame + rng.normal(size=len(fame)) / 2)
            logits += rng.uniform(0, 5) * (group[source, None] == group)
            logits += rng.uniform(0, 4) * (linked[source] @ linked).log1p().toarray()
            logits += rng.uniform(0, 4) * linked[source].toarray()
            logits[np.arange(count), source] = -np.inf
            target = _draw(logits, rng)
            added = sparse.csr_array((np.ones(count, np.float32), (source, target)), shape=linked.shape)
            linked = (linked + added + added.T).sign()
            edges = pd.DataFrame({"source_id": ids[source], "relation": name, "target_id": ids[target]})
            parts.append(edges.drop_duplicates("source_id") if targets and rng.random() < ONE_TARGET_RATE else edges)
            table[name] = entry
    types = {each: str(rng.choice(["a", "b", "c"])) if number % 4 == 3 else "entity" for each in SCHEMA["kinds"]}
    nodes["type"] = nodes["kind"].map(types)
    nodes["text"] = nodes["name" if number % 5 == 4 else "text"]
    return build(f"invented relations {number}", nodes[["id", "type", "text"]], pd.concat(parts), table)


def label_graph(pool: pd.DataFrame, number: int) -> Graph:
    """Nodes labelled by kind, some of them with another's text, under relations that keep labels more or less well."""
    rng = generator(number, "label graph")
    sizes = pool["kind"].value_counts()
    kinds = list(rng.choice(sizes.index[sizes >= 80], rng.choice([3, 5, 8, 14]), replace=False))
    nodes = _sample(pool, kinds, int(rng.choice([150, 300])), rng)
    text = nodes["name" if number % 2 else "text"].to_numpy()
    misread = rng.random(len(nodes)) < rng.uniform(0.1, 0.6)
    nodes["text"] = np.where(misread, rng.permutation(text), text)
    label = pd.factorize(nodes["kind"])[0]
    parts = []
    for name in "abc":
        source = rng.integers(len(nodes), size=int(rng.uniform(0.3, 1.2) * len(nodes)))
        same = rng.random(len(source)) < rng.uniform(0, 0.95)
        allowed = (label[source, None] == label) | ~same[:, None]
        target = _draw(np.where(allowed, rng.uniform(0, 2.5) * rng.normal(size=len(nodes)), -np.inf), rng)
        ends = {"source_id": nodes["id"].to_numpy()[source], "target_id": nodes["id"].to_numpy()[target]}
        parts.append(pd.DataFrame(ends | {"relation": name})[source != target])
    nodes = nodes.assign(type="entity", label=nodes["kind"].where(rng.random(len(nodes)) < rng.choice([0.2, 0.5, 1])))
    table = {name: f"link {name}" for name in "abc"}
    return build(f"invented labels {number}", nodes[["id", "type", "text", "label"]], pd.concat(parts), table)

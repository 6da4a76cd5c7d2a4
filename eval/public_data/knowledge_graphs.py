"""Wiki27K, CoDEx-S, FB15k-237 and NL-100: files of triples, with the texts of entities and relations beside them."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sources import Downloads, write_folder

from higpt_kit.config import HeldOut
from higpt_kit.data.folder import load_graph
from higpt_kit.files import write_lines, write_text
from higpt_kit.graph.duplicates import families
from higpt_kit.yamlfile import dump_yaml, read_yaml

ENTITY = "entity"
CODEX = "tsafavi/codex/data"
DESCRIPTIONS = "arvindh75/semma/openrouter/descriptions/gpt-4o-2024-11-20"
# Spouse, shares border with, twinned administrative body, unmarried partner, diplomatic relation and sibling.
SYMMETRIC_PROPERTIES = {"P26", "P47", "P190", "P451", "P530", "P3373"}
HELD_OUT = Path(__file__).parent / "held_out"  # NAME.yaml here fixes a graph's held-out relations
HELD_OUT_COUNTS = {"wiki27k": (9, 10), "fb15k-237": (47, 48)}  # for validation, and for the test
QUESTIONS_A_RELATION = 150
CODEX_TYPES_SHOWN = 2


def _triples(downloads: Downloads, folder: str, **files: str) -> pd.DataFrame:
    """`files` are named by their splits."""
    parts = [
        downloads.table(f"{folder}/{file}", "source_id", "relation", "target_id").assign(split=split)
        for split, file in files.items()
    ]
    return pd.concat(parts, ignore_index=True).assign(source_type=ENTITY, target_type=ENTITY)


def _nodes(edges: pd.DataFrame, texts: Callable[[str], tuple[str, str | None]]) -> pd.DataFrame:
    """`texts` gives an entity's name, and its description if it has one."""
    ids = sorted({*edges["source_id"], *edges["target_id"]})
    return pd.DataFrame({"id": ids, "type": ENTITY, "text": [": ".join(filter(None, texts(node))) for node in ids]})


def _name(label: str) -> str:
    return "_".join(re.findall(r"\w+", label.lower()))


def _write_wikidata(out: Path, properties: dict[str, dict[str, str]], **tables: pd.DataFrame) -> None:
    """Each property has a `label`, which replaces its number, and the fields of its entry in the table."""
    names = {key: _name(entry.pop("label")) for key, entry in properties.items()}
    relations = {names[key]: entry | {"symmetric": key in SYMMETRIC_PROPERTIES} for key, entry in properties.items()}
    for part in ("edges", "negatives"):
        tables[part] = tables[part].replace({"relation": names})
    write_folder(out, relations, **tables)


def _described(downloads: Downloads, file: str, edges: pd.DataFrame) -> dict[str, str]:
    """SEMMA's description of each relation. It has a second one, of the inverse."""
    descriptions = downloads.json(f"{DESCRIPTIONS}/{file}")["relation_descriptions"]
    used = set(edges["relation"])
    return {name: both[0] for name, both in descriptions.items() if name in used}


def _hold_out(out: Path, name: str) -> HeldOut:
    """Write split.yaml. Unless it is fixed, it is drawn among relations that have enough edges to be asked about,
    and that no other relation gives away.
    """
    if (fixed := HELD_OUT / f"{name}.yaml").exists():
        held_out = read_yaml(fixed).validate(HeldOut)
    else:
        graph = load_graph(out)
        family = families(graph)
        eligible = (np.bincount(family)[family] == 1) & (graph.edge_counts >= QUESTIONS_A_RELATION)
        drawn = np.random.default_rng(0).permutation(np.array(list(graph.relation_index))[eligible]).tolist()
        valid, test = HELD_OUT_COUNTS[name]
        held_out = HeldOut(valid=drawn[test : test + valid], test=drawn[:test])
    write_text(out / "split.yaml", dump_yaml(held_out.model_dump(mode="json")))
    return held_out


def _write_questions(out: Path, relations: tuple[str, ...]) -> None:
    """As many questions of each test relation, drawn from all splits, with all the test relations as candidates."""
    edges = pd.read_csv(out / "edges.csv.gz").drop_duplicates(["source_id", "relation", "target_id"])
    asked = edges[edges["relation"].isin(relations)].groupby("relation").sample(QUESTIONS_A_RELATION, random_state=0)
    questions = (
        {"task": "infer", "source": source, "target": target, "candidates": relations, "answer": relation}
        for source, relation, target in asked[["source_id", "relation", "target_id"]].values
    )
    write_lines(out / "questions.jsonl", questions)


def wiki27k(downloads: Downloads, out: Path) -> None:
    folder = "THU-KEG/PKGC/dataset/Wiki27K"
    edges = _triples(downloads, folder, train="train.txt", valid="valid.txt", test="test.txt")
    negatives = _triples(downloads, folder, valid="valid_neg.txt", test="test_neg.txt")
    names = downloads.lookup(f"{folder}/entity2label.txt")
    definitions = downloads.lookup(f"{folder}/entity2definition.txt")
    labels = downloads.json(f"{folder}/relation2label.json")
    templates = downloads.json(f"{folder}/relation2template.json")
    described = downloads.json(f"{CODEX}/relations/en/relations.json")  # Wiki27K itself has only the labels
    properties = {
        key: {
            "label": labels[key],
            "description": described[key]["description"] if key in described else labels[key],
            "example": templates[key].replace("[X]", "{source}").replace("[Y]", "{target}").replace(" .", "."),
        }
        for key in sorted(set(edges["relation"]))
    }
    nodes = _nodes(edges, lambda node: (names[node], definitions.get(node)))
    _write_wikidata(out, properties, nodes=nodes, edges=edges, negatives=negatives)
    _write_questions(out, _hold_out(out, "wiki27k").test)


def codex_s(downloads: Downloads, out: Path) -> None:
    folder = f"{CODEX}/triples/codex-s"
    edges = _triples(downloads, folder, train="train.txt", valid="valid.txt", test="test.txt")
    negatives = _triples(downloads, folder, valid="valid_negatives.txt", test="test_negatives.txt")
    entities = downloads.json(f"{CODEX}/entities/en/entities.json")
    types = downloads.json(f"{CODEX}/types/en/types.json")
    types_of = downloads.json(f"{CODEX}/types/entity2types.json")
    described = downloads.json(f"{CODEX}/relations/en/relations.json")

    def texts(node: str) -> tuple[str, str]:
        return entities[node]["label"], ", ".join(types[key]["label"] for key in types_of[node][:CODEX_TYPES_SHOWN])

    properties = {key: described[key] for key in sorted(set(edges["relation"]))}
    _write_wikidata(out, properties, nodes=_nodes(edges, texts), edges=edges, negatives=negatives)


def fb15k_237(downloads: Downloads, out: Path) -> None:
    folder = "yao8839836/kg-bert/data/FB15k-237"
    edges = _triples(downloads, folder, train="train.tsv", valid="dev.tsv", test="test.tsv")
    names = downloads.lookup(f"{folder}/FB15k_mid2name.txt")
    wikidata = downloads.json("villmow/datasets_knowledge_embedding/FB15k-237/entity2wikidata.json")
    nodes = _nodes(edges, lambda node: (names[node].replace("_", " "), wikidata.get(node, {}).get("description")))
    write_folder(out, _described(downloads, "FB15k237.json", edges), nodes=nodes, edges=edges)
    _hold_out(out, "fb15k-237")


def nl_100(downloads: Downloads, out: Path) -> None:
    """The inference graph. InGram's own train.txt is another graph, with other relations."""
    edges = _triples(downloads, "bdi-lab/InGram/data/NL-100", train="msg.txt", valid="valid.txt", test="test.txt")

    def texts(node: str) -> tuple[str, str]:
        _, category, name = node.split("_", 2)  # as in concept_city_new_york
        return name.replace("_", " "), category

    write_folder(out, _described(downloads, "NLIngram-100.json", edges), nodes=_nodes(edges, texts), edges=edges)

"""The benchmarks' converters, on made-up samples in the layout of each source."""

import json
import os
import pickle
import shutil
from collections import defaultdict
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from higpt_kit import read_graph
from higpt_kit.graph.store import SPLITS

SCRIPTS = Path(__file__).parents[1] / "eval" / "public_data"
SEMMA = "arvindh75/semma/openrouter/descriptions/gpt-4o-2024-11-20"


@pytest.fixture
def script(monkeypatch, tmp_path):
    """A local folder stands in for the host, and the samples hold few relations and nodes."""
    monkeypatch.syspath_prepend(SCRIPTS)
    monkeypatch.setattr("sources.HOST", (tmp_path / "host").as_uri())
    monkeypatch.setattr("knowledge_graphs.HELD_OUT", tmp_path / "held_out")
    monkeypatch.setattr("knowledge_graphs.HELD_OUT_COUNTS", {"wiki27k": (1, 1), "fb15k-237": (1, 1)})
    monkeypatch.setattr("knowledge_graphs.QUESTIONS_A_RELATION", 2)
    monkeypatch.setattr("plain_graphs.PLANETOID_VALIDATION_NODES", 1)
    return import_module("prepare")


@pytest.fixture
def put(tmp_path):
    def write(folder, files):
        for name, content in files.items():
            path = tmp_path / "downloads" / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def convert(script, tmp_path):
    def run(name):
        assert script.main([str(tmp_path), name]) == 1  # a sample is smaller than the real graph
        return read_graph(tmp_path / script.DATA_SETS[name].path)

    return run


def tabbed(*lines):
    return "".join(f"{line.replace(' ', '\t')}\n" for line in lines)


def shown(graph, edges):
    ends = zip(edges.source, edges.relation, edges.target, strict=True)
    return {graph.show(*edge): SPLITS[split] for edge, split in zip(ends, edges.split, strict=True)}


def test_wiki27k(put, convert, tmp_path):
    put(
        "THU-KEG/PKGC/dataset/Wiki27K",
        {
            "train.txt": tabbed("Q1 P26 Q2", "Q1 P19 Q3", "Q3 P364 Q4", "Q2 P364 Q4"),
            "valid.txt": tabbed("Q2 P26 Q1"),
            "test.txt": tabbed("Q2 P19 Q3"),
            "valid_neg.txt": tabbed("Q1 P26 Q3"),
            "test_neg.txt": tabbed("Q2 P19 Q4"),
            "entity2label.txt": 'Q1\t"Ann" Ash\nQ2\tNA\nQ3\tOslo\nQ4\tNorse\n',
            "entity2definition.txt": "Q1\ta poet\nQ3\ta city\n",
            "relation2label.json": {"P19": "place of birth", "P26": "spouse", "P364": "TV language", "P1": "unused"},
            "relation2template.json": {"P19": "[Y] bore [X] .", "P26": "[X] wed [Y] .", "P364": "[X] is in [Y] ."},
        },
    )
    put("tsafavi/codex/data/relations/en", {"relations.json": {"P19": {"label": "x", "description": "where born"}}})
    graph = convert("wiki27k")
    assert list(graph.nodes.text) == ['"Ann" Ash: a poet', "NA", "Oslo: a city", "Norse"]
    assert [(each.name, each.description, each.symmetric, each.example) for each in graph.relations] == [
        ("place_of_birth", "where born", False, "{target} bore {source}."),
        ("spouse", "spouse", True, "{source} wed {target}."),
        ("tv_language", "TV language", False, "{source} is in {target}."),
    ]
    assert shown(graph, graph.edges)["Q2 -place_of_birth-> Q3"] == "test"
    assert shown(graph, graph.negatives) == {"Q1 -spouse-> Q3": "valid", "Q2 -place_of_birth-> Q4": "test"}
    assert {*graph.held_out.valid, *graph.held_out.test} == {"place_of_birth", "tv_language"}
    questions = pd.read_json(tmp_path / "wiki27k" / "questions.jsonl", lines=True)
    asked = {f"{row.source} -{row.answer}-> {row.target}" for row in questions.itertuples()}
    assert asked == {edge for edge in shown(graph, graph.edges) if graph.held_out.test[0] in edge}


def test_codex(put, convert):
    put(
        "tsafavi/codex/data",
        {
            "triples/codex-s/train.txt": tabbed("Q1 P1412 Q2"),
            "triples/codex-s/valid.txt": tabbed("Q3 P1412 Q2"),
            "triples/codex-s/test.txt": tabbed("Q1 P451 Q3"),
            "triples/codex-s/valid_negatives.txt": tabbed("Q3 P1412 Q1"),
            "triples/codex-s/test_negatives.txt": tabbed("Q1 P451 Q2"),
            "entities/en/entities.json": {f"Q{n}": {"label": name} for n, name in enumerate(["-", "Ann", "Ido", "Bo"])},
            "types/en/types.json": {f"T{n}": {"label": name} for n, name in enumerate(["human", "code", "tongue"])},
            "types/entity2types.json": {"Q1": ["T0"], "Q2": ["T2", "T1", "T0"], "Q3": ["T0"]},
            "relations/en/relations.json": {
                "P451": {"label": "partner", "description": "lives with"},
                "P1412": {"label": "spoken, or signed", "description": "a language used"},
            },
        },
    )
    graph = convert("codex-s")
    assert list(graph.nodes.text) == ["Ann: human", "Ido: tongue, code", "Bo: human"]
    assert {each.name: each.symmetric for each in graph.relations} == {"spoken_or_signed": False, "partner": True}
    assert shown(graph, graph.edges)["Q3 -spoken_or_signed-> Q2"] == "valid"
    assert shown(graph, graph.negatives)["Q1 -partner-> Q2"] == "test"


def test_fb15k_237_with_fixed_held_out_relations(put, convert, tmp_path):
    put(
        "yao8839836/kg-bert/data/FB15k-237",
        {
            "train.tsv": tabbed("/m/a /film/genre /m/b"),
            "dev.tsv": tabbed("/m/c /film/genre /m/b"),
            "test.tsv": tabbed("/m/a /film/prequel /m/c"),
            "FB15k_mid2name.txt": tabbed("/m/a Red_Sky", "/m/b Drama", "/m/c Dawn", "/m/d Unused"),
        },
    )
    wikidata = {"/m/a": {"description": "a film"}, "/m/b": {"description": None}}
    put("villmow/datasets_knowledge_embedding/FB15k-237", {"entity2wikidata.json": wikidata})
    descriptions = {"/film/genre": ["Film's genre", "Genre of"], "/film/prequel": ["Comes after", "Comes before"]}
    put(SEMMA, {"FB15k237.json": {"relation_descriptions": descriptions}})
    (tmp_path / "held_out").mkdir()
    (tmp_path / "held_out" / "fb15k-237.yaml").write_text("test: [/film/prequel]")
    graph = convert("fb15k-237")
    assert list(graph.nodes.text) == ["Red Sky: a film", "Drama", "Dawn"]
    assert [each.description for each in graph.relations] == ["Film's genre", "Comes after"]
    assert shown(graph, graph.edges)["/m/c -/film/genre-> /m/b"] == "valid"
    assert graph.held_out.test == ("/film/prequel",)


def test_nl_100(put, convert):
    lines = {name: f"concept_pet_{name} concept:eats concept_food_dry_hay" for name in ("msg", "valid", "test")}
    put("bdi-lab/InGram/data/NL-100", {f"{name}.txt": tabbed(line) for name, line in lines.items()})
    descriptions = {"concept:other": ["Unused", "Unused"], "concept:eats": ["Eats", "Is eaten by"]}
    put(SEMMA, {"NLIngram-100.json": {"relation_descriptions": descriptions}})
    graph = convert("nl-100")
    assert graph.nodes.text[0] == "dry hay: food"
    assert [each.description for each in graph.relations] == ["Eats"]
    assert shown(graph, graph.edges)["concept_pet_msg -concept:eats-> concept_food_dry_hay"] == "train"


def test_imdb(put, convert):
    rows = [
        "director_name,actor_1_name,actor_2_name,actor_3_name,genres,movie_title,plot_keywords,movie_imdb_link,"
        "title_year,duration,budget,content_rating,imdb_score",
        "Ann,Bo,Ann,Bo,Crime|Comedy|Drama,Red Sky\xa0,sky|red rain,/title/tt01/?ref_=1,1999,90,5,PG,7.1",
        "Ann,Bo,Ann,Bo,Crime|Comedy|Drama,Red Sky\xa0,sky|red rain,/title/tt01/?ref_=1,1999,90,5,PG,7.1",
        "Cy,Bo,,,Action,Dawn\xa0   ,,/title/tt02/?ref_=1,,,,,6",
        "Di,Ed,,,Horror,Other genre,,/title/tt03/?ref_=1,2001,,,,6",
        ",Ed,,,Drama,No director,,/title/tt04/?ref_=1,2001,,,,6",
    ]
    put("cynricfu/MAGNN/data/raw/IMDB", {"movie_metadata.csv": "\n".join(rows)})
    graph = convert("imdb")
    assert list(graph.nodes.text) == ["Red Sky. sky, red rain", "Dawn.", "Ann", "Cy", "Bo", "Ann"]
    assert [graph.labels[label].name for label in graph.label[:2]] == ["Comedy", "Action"]
    np.testing.assert_equal(graph.nodes.time[:2], [1999, np.nan])
    assert set(map(graph.show, graph.edges.source, graph.edges.relation, graph.edges.target, strict=True)) == {
        "Ann -directed-> tt01",
        "Cy -directed-> tt02",
        "Bo -acted_in-> tt01",
        "Ann -acted_in-> tt01",
        "Bo -acted_in-> tt02",
    }


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_planetoid(put, convert, tmp_path, name):
    """Node 4 has no row, and the test rows are out of order."""
    classes = np.eye(3, dtype=np.int32)
    parts = {
        "y": classes[[2]],
        "ally": classes[[2, 1, 0]],
        "ty": classes[[1, 2]],
        "allx": sparse.csr_matrix([[10.0], [11], [12]]),
        "tx": sparse.csr_matrix([[15.0], [13]]),
        "graph": defaultdict(list, {0: [5, 5, 0], 5: [0], 4: [1]}),
    }
    files = {f"ind.{name}.{part}": pickle.dumps(value, protocol=4) for part, value in parts.items()}
    put("kimiyoung/planetoid/data", files | {f"ind.{name}.test.index": "5\n3\n"})
    convert(name)
    arrays = np.load(tmp_path / f"{name}.npz")
    assert arrays["node_features"].ravel().tolist() == [10, 11, 12, 13, 0, 15]
    assert arrays["node_labels"].tolist() == [2, 1, 0, 2, 0, 1]
    assert arrays["edges"].tolist() == [[0, 5], [1, 4]]
    assert [np.flatnonzero(arrays[f"{part}_masks"]).tolist() for part in ("train", "val", "test")] == [[0], [1], [3, 5]]


def test_a_pickle_of_anything_but_arrays_is_refused(put, script, tmp_path, capsys):
    put("kimiyoung/planetoid/data", {"ind.cora.y": pickle.dumps(os.getcwd)})
    assert script.main([str(tmp_path), "cora"]) == 2
    assert "getcwd, which is no array" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["tolokers", "minesweeper"])
def test_arrays_are_kept_as_published(put, convert, tmp_path, name):
    np.savez(tmp_path / "sample.npz", edges=[[0, 1], [1, 2], [2, 3]], node_labels=[0, 1, 1, 0])
    put("yandex-research/heterophilous-graphs/data", {f"{name}.npz": (tmp_path / "sample.npz").read_bytes()})
    assert convert(name).label.tolist() == [0, 1, 1, 0]


def test_gowalla(put, convert):
    put("gusye1234/LightGCN-PyTorch/data/gowalla", {"train.txt": "0 0 1\n1 1 \n", "test.txt": "0\n1 0\n"})
    graph = convert("gowalla")
    assert graph.nodes.types == ("item", "user")
    assert shown(graph, graph.edges) == {
        "0 -linked-> 0": "train",
        "0 -linked-> 1": "train",
        "1 -linked-> 1": "train",
        "1 -linked-> 0": "test",
    }


def test_a_download_is_fetched_once_and_a_failure_leaves_no_graph(script, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(script.DATA_SETS, "facebook", replace(script.DATA_SETS["facebook"], size=(3, 2)))
    out = tmp_path / "facebook_combined.txt"
    assert script.main([str(tmp_path), "facebook"]) == 2
    assert "can't be fetched" in capsys.readouterr().err
    assert not out.exists()
    source = tmp_path / "host/CGCL-codes/XGCN_library/453d231/data/raw_facebook" / out.name
    source.parent.mkdir(parents=True)
    source.write_text("0 1\n0 2\n")
    assert script.main([str(tmp_path), "facebook"]) == 0
    shutil.rmtree(tmp_path / "host")
    out.unlink()
    assert script.main([str(tmp_path), "facebook"]) == 0
    assert out.read_text() == "0 1\n0 2\n"


def test_a_bad_line_is_named(put, script, tmp_path, capsys):
    put("bdi-lab/InGram/data/NL-100", {"msg.txt": tabbed("a b c", "a b")})
    assert script.main([str(tmp_path), "nl-100"]) == 2
    assert "msg.txt, line 2" in capsys.readouterr().err

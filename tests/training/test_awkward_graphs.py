"""Graphs that users really have. Each gets a right result or a clear refusal."""

import json

import pytest

from higpt_kit import HiGPT, InputError
from tests.helpers import social, write_graph


def edge(source, relation, target):
    kinds = {"u": "user", "p": "post"}
    return {
        "source_type": kinds[source[0]],
        "relation": relation,
        "target_type": kinds[target[0]],
        "source_id": source,
        "target_id": target,
        "split": "",
    }


@pytest.fixture
def report(train, tmp_path):
    def run(data, *settings):
        folder = train(f"graph={write_graph(tmp_path / 'g', **data | {'held_out': None})}", *settings)
        found = json.loads((folder / "report.json").read_text())
        assert found["rows"] and all(0 <= row["value"] <= 1 for row in found["rows"])
        return found

    return run


def value(found, **wanted):
    return next(row["value"] for row in found["rows"] if (wanted | {"system": "graph"}).items() <= row.items())


def test_no_edges(train, tmp_path):
    folder = write_graph(tmp_path, **social())
    (folder / "edges.csv").write_text("source_type,relation,target_type,source_id,target_id\n")
    with pytest.raises(InputError, match="no training edge"):
        train(f"graph={folder}")


def test_one_relation_no_labels_and_isolated_nodes(report):
    data = social()
    data["edges"] = [each for each in data["edges"] if each["relation"] == "follows"]
    found = report(
        data
        | {"nodes": [node | {"label": ""} for node in data["nodes"]], "table": {"follows": data["table"]["follows"]}}
    )
    assert {row["task"] for row in found["rows"]} == {"judge", "rank", "consequence"}
    assert (
        sum(
            cause in " ".join(found["notes"]) for cause in ("No relation is held out", "classify share", "No inference")
        )
        == 3
    )


def test_two_nodes(report):
    nodes = [{"id": name, "type": "user", "text": ""} for name in ("u1", "u2")]
    with pytest.raises(InputError, match="too small"):
        report({"nodes": nodes, "edges": [edge("u1", "r", "u2") | {"split": "train"}], "table": {"r": "Knows."}})


def test_little_text_a_huge_cell_and_a_lopsided_pair_of_relations(report):
    data = social()
    for index, node in enumerate(data["nodes"]):
        node["text"] = "soup " * 200_000 if index == 0 else node["text"] if index % 5 == 0 else ""
    data["edges"] = [each | {"relation": "many", "split": ""} for each in data["edges"]] + [
        edge(f"u{k}", "few", "u9") for k in range(3)
    ]
    assert (
        value(
            report(data | {"table": {"many": "Is linked to.", "few": "Admires."}}), task="classify", metric="accuracy"
        )
        > 0.6
    )


def test_a_rare_class_gets_average_precision_and_a_hub_costs_little(report):
    nodes = [
        {
            "id": f"u{k}",
            "type": "user",
            "text": "oven" if k % 200 == 1 else "piano",
            "label": "bad" if k % 200 == 1 else "good",
        }
        for k in range(20_000)
    ]
    edges = [edge(f"u{k}", "follows", "u0") for k in range(1, 20_000)]
    found = report({"nodes": nodes, "edges": edges, "table": {"follows": "Subscribes to."}}, "eval.questions=1000")
    assert value(found, task="classify", metric="ap") > 0.9


def test_many_labels(report):
    nodes = [{"id": f"u{k}", "type": "user", "text": "", "label": f"class {k // 6}"} for k in range(1800)]
    edges = [edge(f"u{k}", "friend", f"u{k // 6 * 6 + step}") for k in range(1800) for step in range(k % 6)]
    assert (
        value(
            report({"nodes": nodes, "edges": edges, "table": {"friend": "Knows."}}), task="classify", metric="accuracy"
        )
        > 0.9
    )


def chinese():
    kinds = {
        "水果": "苹果 香蕉 橙子 葡萄 西瓜 草莓 桃子 芒果 菠萝 樱桃",
        "动物": "老虎 狮子 大象 熊猫 兔子 猴子 狐狸 长颈鹿 斑马 袋鼠",
    }
    nodes = [
        {"id": f"{word}{k}", "type": "事物", "text": f"{'大小红白黑新'[k]}{word}", "label": kind}
        for kind, words in kinds.items()
        for word in words.split()
        for k in range(6)
    ]
    ends = [(nodes[k]["id"], nodes[k // 60 * 60 + (k * 7 + 11) % 60]["id"]) for k in range(120)]
    edges = [
        {"source_type": "事物", "relation": "相似", "target_type": "事物", "source_id": a, "target_id": b}
        for a, b in ends
    ]
    return {"nodes": nodes, "edges": edges, "table": {"相似": "两种事物属于同一类别。"}}


def test_text_that_the_encoder_cannot_read(report):
    with pytest.raises(InputError, match=r"can't read this text.*recipes/multilingual.yaml"):
        report(chinese())


def test_the_multilingual_recipe(quick, tmp_path):
    """With the real encoder, which is downloaded."""
    settings = [each for each in quick if not each.startswith(("text.model", "graph="))]
    model = HiGPT.train(
        write_graph(tmp_path / "图", **chinese()),
        *settings,
        f"output_dir={tmp_path / 'run'}",
        config="recipes/multilingual.yaml",
    )
    model.engine = "graph"
    assert [model.classify({"type": "事物", "text": text}).answer for text in ("柠檬", "猎豹")] == ["水果", "动物"]

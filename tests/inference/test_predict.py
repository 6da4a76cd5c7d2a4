import json
from functools import partial

import pandas as pd
import pytest

from higpt_kit import HiGPT
from higpt_kit.runs import loading
from tests.helpers import social, write_graph


@pytest.fixture
def predict(higpt, run, graph_path, tmp_path):
    def ask(questions, engine="graph", graph=graph_path, blind=False):
        path = tmp_path / "questions.jsonl"
        path.write_text("".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in questions))
        status, out, _ = higpt(
            "predict", run, "--graph", graph, "--questions", path, "--engine", engine, *["--blind"] * blind
        )
        return status, [json.loads(line) for line in out.splitlines()]

    return ask


@pytest.mark.parametrize("engine", ["graph", "llm", "full"])
def test_every_task_in_order(predict, engine):
    status, answers = predict(
        [
            {"task": "judge", "source": "u1", "relation": "likes", "target": ["post", "p4"]},
            {"task": "classify", "node": "p3", "candidates": ["sport", "music", "never seen"]},
            {"task": "infer", "source": "u1", "target": "u4"},
            {"task": "consequence", "source": "u1", "relation": "follows", "target": "u4", "candidates": ["a", "b"]},
            {"task": "rank", "target": "p4", "relation": "wrote", "top": 3},
            {"task": "classify", "node": "p3", "candidates": ["only"]},
        ],
        engine,
    )
    assert status == 0
    assert [list(answer["scores"]) for answer in answers[:4]] == [
        ["yes", "no"],
        ["sport", "music", "never seen"],
        ["blocks", "follows", "friend"],
        ["a", "b"],
    ]
    assert all(sum(answer["scores"].values()) == pytest.approx(1, abs=1e-4) for answer in answers[:4])
    assert all(answer["scores"][answer["answer"]] == max(answer["scores"].values()) for answer in answers)
    assert [kind for kind, _ in answers[4]["nodes"]] == ["user"] * 3


@pytest.mark.parametrize("engine", ["graph", "llm"])
def test_a_relation_added_to_the_table_afterwards(predict, tmp_path, engine):
    question = {"task": "infer", "source": "u1", "target": "p4", "candidates": ["new", "wrote"]}
    assert "not in the relation table" in predict([question], engine)[1][0]["error"]
    data, chances = social(), []
    for description in ("tennis goal sprint stadium coach", "soup oven garlic pastry grill"):
        data["table"]["new"] = {"description": description}
        status, (answer,) = predict([question], engine, write_graph(tmp_path / "grown", **data))
        assert status == 0
        chances.append(answer["scores"]["new"])
    assert chances[0] > chances[1] if engine == "graph" else chances[0] != chances[1]  # u1 and p4 are about sport


@pytest.mark.parametrize("engine", ["graph", "llm"])
def test_a_blind_answer_is_the_same_whether_or_not_the_graph_holds_it(predict, tmp_path, engine):
    predict = partial(predict, blind=True)
    data = social()
    edge = next(edge for edge in data["edges"] if edge["split"] == "train" and edge["relation"] == "wrote")
    ends = {"source": edge["source_id"], "target": edge["target_id"]}
    questions = [{"task": "judge", "relation": "wrote"} | ends, {"task": "infer"} | ends]
    with_edge, with_label = predict(questions, engine), predict([{"task": "classify", "node": "p0"}], engine)
    data["edges"].remove(edge)
    assert predict(questions, engine, write_graph(tmp_path / "a", **data)) == with_edge
    data = social()
    next(node for node in data["nodes"] if node["id"] == "p0")["label"] = "sport"
    assert predict([{"task": "classify", "node": "p0"}], engine, write_graph(tmp_path / "b", **data)) == with_label


def test_ranking_lists_the_facts_that_it_leaves_out(predict):
    edges = [edge for edge in social()["edges"] if edge["relation"] == "wrote"]
    users = [f"u{index}" for index in range(90)]
    questions = [{"task": "rank", "source": user, "relation": "wrote", "top": 1000} for user in users]
    posts = {f"p{index}" for index in range(90)}
    for user, answer in zip(users, predict(questions)[1], strict=True):
        known = {edge["target_id"] for edge in edges if (edge["source_id"], edge["split"]) == (user, "train")}
        assert {name for _, name in answer["known"]} == known
        assert set(answer["scores"]) == posts - known
    for answer in predict(questions[:12], blind=True)[1]:
        assert set(answer["scores"]) == posts and not answer["known"]


def test_a_bad_question_gets_an_error_line_and_the_rest_are_answered(predict):
    bad = [
        "{broken",
        {"task": "classify", "node": "nobody"},
        {"task": "judge", "source": "u1"},
        {"task": "classify", "node": "u1"},
    ]
    status, answers = predict(
        [*bad, {"task": "classify", "node": "p1", "candidate": ["x"]}, {"task": "classify", "node": "p1", "id": 7}]
    )
    assert status == 2 and answers[-1]["answer"] == "sport"
    for line, (answer, cause) in enumerate(
        zip(answers, ["JSON", "'nobody'", "relation and target", "Give candidates", "'candidates'"], strict=False), 1
    ):
        assert f"line {line}: " in answer["error"] and cause in answer["error"]


def test_the_graph_engine_never_loads_the_llm(predict, monkeypatch):
    monkeypatch.setattr(loading, "load_causal_lm", None)
    assert predict([{"task": "classify", "node": "p2"}])[1][0]["answer"] == "cooking"


def test_a_new_node_given_inline(predict):
    edges = [{"relation": "cites", "target": f"p{index}"} for index in (1, 4, 7, 10)]
    new = [
        {"type": "post", "text": "garlic soup"},
        {"type": "post", "id": "x", "edges": edges},
        {"type": "post", "edges": [{"relation": "cites"}]},
    ]
    status, answers = predict(
        [*({"task": "classify", "node": node} for node in new), {"task": "rank", "target": new[0], "relation": "wrote"}]
    )
    assert [answer.get("answer") for answer in answers[:3]] == ["cooking", "sport", None] and status == 2
    assert answers[1]["about"]["node"]["id"] == "x" and len(answers[3]["scores"]) == 10


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_whole_type_to_a_file(higpt, run, tmp_path, suffix):
    data = social()
    data["nodes"][90]["text"] = "=1+1: piano choir"
    command = (
        "predict",
        run,
        "--graph",
        write_graph(tmp_path / "g", **data),
        "--nodes",
        "post",
        "--engine",
        "graph",
        "--out",
        tmp_path / f"out.{suffix}",
    )
    assert higpt(*command)[:2] == (0, "")
    if suffix == "jsonl":
        frame = pd.DataFrame(
            [row["about"]["node"] | row for row in map(json.loads, command[-1].read_text().splitlines())]
        )
    else:
        frame = getattr(pd, f"read_{suffix}")(command[-1])
        assert frame["probability"].between(1 / 3, 1).all()
    assert frame["id"].tolist() == [f"p{index}" for index in range(90)]
    assert (frame["answer"] == [node["label"] for node in data["nodes"][90:]]).mean() > 0.9
    assert frame["name"][0] == ("'=1+1" if suffix == "csv" else "=1+1")
    assert higpt(*command)[0] == 2 and higpt(*command, "--overwrite")[0] == 0


def test_explanations_name_real_neighbours_and_give_the_prompt(run, monkeypatch):
    monkeypatch.setattr(loading, "load_causal_lm", None)
    model, edges = HiGPT.from_pretrained(run, engine="graph"), social()["edges"]
    links = {(edge["relation"], frozenset((edge["source_id"], edge["target_id"]))) for edge in edges}
    found = [
        model.classify("p9", explain=True),
        *(model.judge(f"u{k}", "wrote", "p3", explain=True) for k in range(3)),
        model.infer("u0", "p3", explain=True),
    ]
    listed = [neighbour for each in found for neighbour in each.explanation["neighbours"]]
    assert listed and all((each["relation"], frozenset((each["node"][1], each["of"][1]))) in links for each in listed)
    assert (
        found[0].explanation["neighbours"]
        and "p9: " in found[0].explanation["prompt"]
        and "<graph token>" in found[0].explanation["prompt"]
    )
    assert max(found[0].explanation["evidence"].values()) > 0 and all(
        len(each.explanation["evidence"]) == 5 for each in found
    )

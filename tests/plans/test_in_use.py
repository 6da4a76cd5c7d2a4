"""Rules and plans through the loader, the split, the commands and the Python interface."""

import csv
import io
import json
import sys

import pytest

from higpt_kit import HiGPT, InputError, load_graph
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import VALID
from tests.helpers import social, write_graph

RULE = {"description": "The source follows the post's author.", "rule": "follows/wrote"}


def pairs(name):
    edges = social()["edges"]
    return {
        (each["source_id"], each["target_id"]) for each in edges if (each["relation"], each["split"]) == (name, "train")
    }


FEED = {(user, post) for user, followed in pairs("follows") for author, post in pairs("wrote") if followed == author}
USER, POST = min(FEED)


def with_rule(folder, rule=RULE):
    parts = social()
    return write_graph(folder, **parts | {"table": parts["table"] | {"feed": rule}})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return with_rule(tmp_path_factory.mktemp("ruled") / "social")


@pytest.fixture(scope="module")
def model(run, folder):
    return HiGPT.from_pretrained(run, folder, engine="graph")


def test_a_bad_rule_names_its_file_and_line(tmp_path):
    table = with_rule(tmp_path, RULE | {"rule": "wrote/follows"}) / "relations.yaml"
    line = next(at for at, text in enumerate(table.read_text().splitlines(), 1) if "wrote/follows" in text)
    with pytest.raises(InputError, match=rf"relations.yaml, line {line}\b.*follows starts at user, not at post"):
        load_graph(tmp_path)


def test_judging_follows_the_rule_on_visible_edges(model):
    asked = [(user, f"p{number}") for user in sorted({user for user, _ in FEED})[:4] for number in range(90)]
    said = model.predict({"task": "judge", "source": user, "relation": "feed", "target": post} for user, post in asked)
    assert {each.basis for each in said} == {"derived"}
    assert [each.answer == "yes" for each in said] == [pair in FEED for pair in asked]
    (path,) = model.judge(USER, "feed", POST).paths
    assert [edge["relation"] for edge in path] == ["follows", "wrote"]


def test_ranking_lists_the_rules_ends(model):
    said = model.rank("feed", source=USER, top=90)
    assert (said.basis, set(said.scores)) == ("derived", {post for user, post in FEED if user == USER})
    assert [path[-1]["target"] for path in said.paths] == said.nodes
    assert set(model.rank("feed", target=POST, top=90).scores) == {user for user, post in FEED if post == POST}
    idle = next(f"u{number}" for number in range(90) if all(user != f"u{number}" for user, _ in FEED))
    assert (model.rank("feed", source=idle).answer, model.rank("feed", source=idle).basis) == (None, "none")


def test_inference_names_a_rule_only_where_it_holds(model):
    said = model.infer(USER, POST, ["feed", "follows"])
    assert (said.answer, said.basis) == ("feed", "derived")
    other = next(f"p{number}" for number in range(90) if (USER, f"p{number}") not in FEED | pairs("wrote"))
    assert model.infer(USER, other, ["feed", "wrote"]).scores == {"feed": 0, "wrote": 1}
    assert (model.infer(USER, other, ["feed"]).answer, model.infer(USER, other, ["feed"]).basis) == (None, "none")


def test_a_rule_added_in_python_is_checked_and_used(run):
    model = HiGPT.from_pretrained(run, engine="graph")
    with pytest.raises(InputError, match="no relation 'folows'"):
        model.add_relation("feed", "A post in the feed.", rule="folows/wrote")
    model.add_relation("feed", "A post in the feed.", rule="follows/wrote")
    assert model.judge(USER, "feed", POST).basis == "derived"


def test_a_rule_is_neither_trained_on_nor_measured(folder, graph_path, run, higpt, tmp_path):
    split = make_split(load_graph(folder), "auto", 0)
    assert split.held_out == make_split(load_graph(graph_path), "auto", 0).held_out
    assert "feed" not in split.view(VALID).relation_index
    assert higpt("eval", run, "--graph", folder, "--out", tmp_path, "eval.llm_questions=0")[0] == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["held_out"] == json.loads((run / "report.json").read_text())["held_out"]
    assert '"feed"' not in (tmp_path / "predictions.jsonl").read_text()


def test_a_plan_sees_no_marked_edge_or_label(model):
    assert set(model.ask(plan="all user | wrote").answer) == {post for _, post in pairs("wrote")}
    assert model.ask(plan='post #"p1" | value label').answer == ["sport"]
    said = model.ask(plan='post #"p9" | value label')  # a test node
    assert (said.answer, said.basis) == ([], "none")


def test_ask_among_other_questions(run, folder, higpt, tmp_path):
    plan = f'user #"{USER}" | feed | count'
    count = sum(user == USER for user, _ in FEED)
    rows = [{"task": "ask", "plan": plan}, {"task": "ask"}, {"task": "classify", "node": "p1", "plan": {"own": 1}}]
    (tmp_path / "asked.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = ("predict", run, "--graph", folder, "--engine", "graph", "--questions", tmp_path / "asked.jsonl")
    status, out, _ = higpt(*arguments)
    counted, refused, classified = map(json.loads, out.splitlines())
    assert (status, counted["answer"], counted["plan"], classified["answer"]) == (2, [count], plan, "sport")
    assert "line 2: an ask question needs question or plan" in refused["error"]
    higpt(*arguments, "--out", tmp_path / "answers.csv")
    first = next(csv.DictReader(io.StringIO((tmp_path / "answers.csv").read_text("utf-8-sig"))))
    assert (first["answer"], float(first["probability"])) == (f"[{count}]", 1)


def test_the_ask_command(folder, higpt, monkeypatch):
    status, out, _ = higpt("ask", folder, "--plan", f'user #"{USER}" | feed')
    assert status == 0 and f"-wrote-> {POST}" in out
    status, _, error = higpt("ask", folder, "--plan", "all post | wrote")
    assert status == 2 and "Did you mean ^wrote?" in error

    def echo(self, question):
        if "bad" in question:
            raise InputError("refused")
        return {"answer": [question]}

    monkeypatch.setattr("higpt_kit.inference.in_words.Asker.ask", echo)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"one\n\nbad\ntwo\n")))
    status, out, _ = higpt("ask", folder, "--json")
    assert status == 2
    assert [*map(json.loads, out.splitlines())] == [
        {"answer": ["one"]},
        {"error": "-, line 3: refused"},
        {"answer": ["two"]},
    ]

"""What an answer rests on, and questions as users really write them."""

import json

import pytest

from higpt_kit import HiGPT, InputError
from tests.helpers import social, write_graph


@pytest.fixture(scope="module")
def model(run):
    return HiGPT.from_pretrained(run, engine="graph")


def ends(edge):
    return {"source": edge["source_id"], "target": edge["target_id"]}


def test_visible_edges_are_facts_and_held_out_ones_stay_unseen(model):
    edges = social()["edges"]
    judged = model.predict(ends(edge) | {"task": "judge", "relation": edge["relation"]} for edge in edges)
    inferred = model.predict(ends(edge) | {"task": "infer"} for edge in edges)
    for edge, judgment, inference in zip(edges, judged, inferred, strict=True):
        if edge["split"] == "train":
            assert (judgment.basis, judgment.scores) == ("fact", {"yes": 1, "no": 0})
            assert (inference.basis, inference.answer) == ("fact", edge["relation"])
        else:
            assert judgment.basis == inference.basis == "predicted"


def test_only_a_symmetric_edge_is_a_fact_both_ways(model):
    for name, basis in (("friend", "fact"), ("follows", "predicted")):
        edge = next(edge for edge in social()["edges"] if (edge["relation"], edge["split"]) == (name, "train"))
        assert model.judge(edge["target_id"], name, edge["source_id"]).basis == basis
        assert model.judge(edge["source_id"], name, edge["target_id"], blind=True).basis == "predicted"


def test_the_basis_of_a_label(model):
    assert (model.classify("p1").basis, model.classify("p1").scores["sport"]) == ("fact", 1)
    assert model.classify("p1", blind=True).basis == model.classify("p9").basis == "predicted"  # p9 is a test node
    assert model.classify("p1", ["soup", "oven"]).basis == "guess"


def test_an_inverse_is_derived_and_a_relation_without_edges_is_guessed(run):
    model = HiGPT.from_pretrained(run, engine="graph")
    model.add_relation("written_by", "A text has this author.", inverse="wrote", source="post", target="user")
    edge = next(edge for edge in social()["edges"] if (edge["relation"], edge["split"]) == ("wrote", "train"))
    user, post = ["user", edge["source_id"]], ["post", edge["target_id"]]
    said = model.judge(post, "written_by", user)
    assert (said.answer, said.basis) == ("yes", "derived")
    assert said.paths == [[{"source": user, "relation": "wrote", "target": post}]]
    assert user in model.rank("written_by", source=post).known
    assert model.judge(post, "written_by", user, blind=True).basis == "guess"


def test_a_listed_negative_is_a_fact(run, tmp_path):
    folder = write_graph(tmp_path, **social())
    rows = [
        "source_type,relation,target_type,source_id,target_id,split",
        "user,wrote,post,u0,p0,",
        "user,wrote,post,u0,p3,test",
    ]
    (folder / "negatives.csv").write_text("\n".join(rows))
    model = HiGPT.from_pretrained(run, folder, engine="graph")
    assert (model.judge("u0", "wrote", "p0").basis, model.judge("u0", "wrote", "p0").answer) == ("fact", "no")
    assert model.judge("u0", "wrote", "p3").basis == "predicted"


def test_another_letter_case_and_keys_of_the_users_own(model):
    clean = model.predict([{"task": "classify", "node": "p9"}, {"task": "infer", "source": "u1", "target": "p4"}])
    assert clean == model.predict(
        [
            {"Task": "Classify", "node": "p9", "candidates": ["COOKING", "Music", "music", "sport"], "to": "me"},
            {"task": "infer", "source": "u1", "target": "p4", "candidates": ["Likes", "REPORTS", "wrote"], "times": 3},
        ]
    )


def test_a_questions_date_is_read_as_the_graphs_are(run, tmp_path):
    data = social()
    for number, edge in enumerate(data["edges"]):
        edge["time"] = "25/01/2024" if number else "01/03/2024"
    asked = ends(data["edges"][0]) | {"task": "judge", "relation": data["edges"][0]["relation"]}
    model = HiGPT.from_pretrained(run, write_graph(tmp_path / "day", **data), engine="graph")
    before, after = model.predict([asked | {"time": "04/02/2024"}, asked | {"time": "02/03/2024"}])
    assert (before.basis, after.basis) == ("predicted", "fact")
    for number, edge in enumerate(data["edges"]):
        edge["time"] = "2024-01-25" if number else "2024-03-01"
    model = HiGPT.from_pretrained(run, write_graph(tmp_path / "iso", **data), engine="graph")
    with pytest.raises(InputError, match="2024-02-04 or 2024-04-02"):
        model.predict([asked | {"time": "04/02/2024"}])


def test_one_unreadable_question_loses_no_other(higpt, run, tmp_path):
    texts = ["这是一篇关于音乐的文章" * 12, "piano choir"]
    (tmp_path / "q.jsonl").write_text(
        "\n".join(json.dumps({"task": "classify", "node": {"type": "post", "text": text}}) for text in texts)
    )
    status, out, _ = higpt("predict", run, "--questions", tmp_path / "q.jsonl", "--engine", "graph")
    unread, read = map(json.loads, out.splitlines())
    assert status == 2 and "line 1" in unread["error"] and read["answer"] == "music"

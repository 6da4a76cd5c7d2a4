import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from higpt_kit.config import load_config
from higpt_kit.errors import LeakError
from higpt_kit.evaluation.leakage.audit import Audit
from higpt_kit.graph import sampler, splits
from higpt_kit.graph.drawing import draw
from higpt_kit.graph.store import TEST, TRAIN
from higpt_kit.pipeline import main_job as pipeline
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.pipeline.job import load_data
from higpt_kit.runs.run_folder import Run
from tests.helpers import RELATIONS, social, write_graph


def findings(found):
    return {finding.name: finding for finding in found.findings}


@pytest.fixture
def check(quick, encoder, tmp_path):
    """Audit the split of a changed graph."""

    def run(data, *settings):
        config = load_config(None, [*quick, f"graph={write_graph(tmp_path / 'social', **data)}", *settings])
        return pipeline.check_split(config, load_data(config), encoder)

    return run


@pytest.fixture
def leaky(train, monkeypatch, tmp_path):
    """Train with a planted fault that the check before training can't see; give the later check's blocking findings."""

    def run(*settings):
        monkeypatch.setattr(pipeline, "check_split", lambda *_: Audit([], []))
        with pytest.raises(LeakError):
            train(f"output_dir={tmp_path / 'run'}", *settings)
        assert not (tmp_path / "run" / "report.json").exists()
        listed = json.loads((tmp_path / "run" / "leakage.json").read_text())["findings"]
        return {finding["name"]: finding for finding in reversed(listed) if finding["outcome"] == "blocks"}

    return run


def plant_in_view(monkeypatch, change):
    view = splits.Split.view
    monkeypatch.setattr(splits.Split, "view", lambda self, upto: view(change(self), upto))


def test_a_clean_run_passes(run, higpt):
    status, out, _ = higpt("check", run)
    assert status == 0 and "Passed" in out


def test_a_held_out_relation_that_reaches_training(leaky, monkeypatch):
    plant_in_view(
        monkeypatch,
        lambda split: replace(split, held_out=split.held_out.model_copy(update={"test": ("reports", "replies")})),
    )
    found = leaky()
    assert found.keys() == {"held_out_edge:likes", "description:likes"}
    assert (
        "-likes->" in found["held_out_edge:likes"]["places"][0] and "stage" in found["held_out_edge:likes"]["places"][0]
    )
    assert any("prompt" in place or "description of likes" in place for place in found["description:likes"]["places"])


def test_one_test_edge_and_one_test_label(leaky, monkeypatch):
    planted = {}

    def change(split):
        graph = split.graph
        edge = np.flatnonzero((graph.edges.split == TEST) & (graph.edges.relation == graph.relation_index["wrote"]))[0]
        node = np.flatnonzero(graph.label_split == TEST)[0]
        planted.update(
            edge=graph.show(graph.edges.source[edge], graph.edges.relation[edge], graph.edges.target[edge]),
            node=graph.nodes.ids[node],
        )
        edges = replace(graph.edges, split=np.where(np.arange(len(graph.edges)) == edge, TRAIN, graph.edges.split))
        return replace(
            split,
            graph=replace(
                graph, edges=edges, label_split=np.where(np.arange(len(graph.nodes)) == node, TRAIN, graph.label_split)
            ),
        )

    plant_in_view(monkeypatch, change)
    found = leaky()
    assert found.keys() == {"test_edge:wrote", "test_label:post"}
    assert found["test_edge:wrote"]["count"] == 1 and found["test_edge:wrote"]["places"][0].startswith(planted["edge"])
    assert found["test_label:post"]["count"] == 1 and planted["node"] in found["test_label:post"]["places"][0]


def test_a_description_in_a_prompt(leaky, tmp_path):
    (tmp_path / "judge.jinja").write_text(f"{RELATIONS['likes'][2]} {{{{ source.text }}}}")
    found = leaky(f"llm.prompts={tmp_path}")
    assert found.keys() == {"description:likes"} and "prompt of judge" in found["description:likes"]["places"][0]


def timed():
    data = social()
    for index, edge in enumerate(data["edges"]):
        edge["time"] = index % 80
    return data


def test_a_sampler_that_looks_ahead(leaky, monkeypatch, tmp_path):
    data = timed()
    for edge in data["edges"]:
        del edge["split"]
    monkeypatch.setattr(sampler, "draw", lambda nodes, cutoff, *rest: draw(nodes, cutoff + np.inf, *rest))
    found = leaky(f"graph={write_graph(tmp_path / 'timed', **data)}")
    assert found and all(name.startswith("future_edge:") for name in found)


def test_a_given_split_that_ignores_time(check):
    assert findings(check(timed()))["future_edge:wrote"].outcome == "blocks"


def test_a_near_copy_blocks_and_a_look_alike_is_reported(check):
    data = social()
    data["table"]["wrote"]["description"] = RELATIONS["likes"][2].replace("an article", "the article")
    data["table"]["cites"]["description"] = " ".join(sorted(RELATIONS["replies"][2].split())[2:]) + " ok"
    found = findings(check(data))
    assert (
        found["description:likes"].outcome == "blocks"
        and "description of wrote" in found["description:likes"].places[0]
    )
    assert "description:replies" not in found
    assert found["shared_ngrams:replies"].outcome == found["look_alike:replies"].outcome == "reported"
    assert found["seen_ends:likes"].outcome == "reported"


def test_shared_wording_in_chinese(check):
    data = social()
    data["table"]["wrote"]["description"], data["table"]["likes"]["description"] = (
        "读者给这篇文章点了一个赞吗",
        "读者给这篇文章点了一个赞",
    )
    assert "description:likes" in findings(check(data))


def with_inverse(share):
    data = social()
    likes = [edge for edge in data["edges"] if edge["relation"] == "likes"]
    data["table"]["liked_by"] = {"description": "Popular with."}
    for edge in likes[: int(share * len(likes))]:
        data["edges"].append(
            edge
            | {
                "relation": "liked_by",
                "source_type": "post",
                "source_id": edge["target_id"],
                "target_type": "user",
                "target_id": edge["source_id"],
            }
        )
    return data


def test_an_inverse_blocks_and_a_contained_relation_is_reported(check):
    assert findings(check(with_inverse(0.9)))["twin:likes"].places == ("liked_by",)
    half = check(with_inverse(0.5))
    assert not half.blocking and "50%" in findings(half)["contained:likes"].message


def test_a_waiver_is_by_name_and_shows_in_the_report(train, higpt, quick, tmp_path):
    graph = f"graph={write_graph(tmp_path / 'social', **with_inverse(1))}"
    status, _, error = higpt("train", *quick, graph, "waive=twin:replies", f"output_dir={tmp_path / 'run'}")
    assert status == 1 and "twin:likes" in error and not (tmp_path / "run").exists()
    assert higpt("check", *quick, graph)[0] == 1
    run = train(graph, "waive=twin:likes")
    assert json.loads((run / "report.json").read_text())["waived"] == ["twin:likes"]
    assert higpt("eval", run, "waive=[]")[0] == 1


def test_a_name_in_another_entry_is_taken_out_and_audited(check, monkeypatch):
    data = social()
    data["table"]["wrote"] |= {"contrast": "Unlike likes, it takes effort.", "inverse": "reports"}
    found = findings(check(data))
    assert (found["name:likes"].outcome, found["name:reports"].places) == ("removed", ("inverse of wrote",))
    monkeypatch.setattr(splits, "_unname", lambda relation, hidden: relation)
    assert {finding.name for finding in check(data).blocking} == {"name:likes", "name:reports"}


def test_an_example_among_the_questions(run, tmp_path):
    evaluation = Evaluation.of(Run.open(shutil.copytree(run, tmp_path / "run")))
    line, asked = evaluation.protocol.lines[-1], evaluation.protocol.asked[TEST][:1]
    line.contexts[0] = line.contexts[0].with_edges(line.contexts[0].edges + asked)
    (finding,) = evaluation.check().blocking
    assert (
        finding.kind == "example_asked"
        and evaluation.graph.show(asked.source[0], asked.relation[0], asked.target[0]) in finding.places
    )


def test_questions_that_give_themselves_away_leave_the_headline(train, tmp_path):
    data = social()
    nodes = {node["id"]: node for node in data["nodes"]}
    stated, mirrored = (
        next(edge for edge in data["edges"] if edge["relation"] == name and edge["split"] == "test")
        for name in ("wrote", "follows")
    )
    nodes[stated["source_id"]]["text"] += f", who wrote {stated['target_id']}"
    data["edges"].append(
        mirrored | {"source_id": mirrored["target_id"], "target_id": mirrored["source_id"], "split": "train"}
    )
    labelled = next(node for node in data["nodes"] if node["label"] and node["split"] == "test")
    labelled["text"] += f" about {labelled['label']}"
    run = train(f"graph={write_graph(tmp_path / 'social', **data)}")
    found = {
        each["name"]: each["places"]
        for each in json.loads((run / "leakage.json").read_text())["findings"]
        if each["outcome"] == "left_out"
    }
    assert found == {
        "text_states_edge:wrote": [f"{stated['source_id']} -wrote-> {stated['target_id']}"],
        "mirror:follows": [f"{mirrored['source_id']} -follows-> {mirrored['target_id']}"],
        "text_states_label:post": [f"node {labelled['id']}"],
    }
    rows = [
        row
        for row in json.loads((run / "report.json").read_text())["rows"]
        if row["system"] == "graph" and row["line"] == "seen"
    ]
    for task, dropped in (("classify", 1), ("infer", 2)):
        first, everything = (
            next(
                (
                    row
                    for row in rows
                    if row["task"] == task and row.get("pool", "all") == "all" and row["questions"] == name
                ),
                None,
            )
            for name in ("headline", "all")
        )
        assert everything["n"] - first["n"] == dropped

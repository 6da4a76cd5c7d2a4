"""The life of a new relation, and of a new graph."""

import json
import re

import numpy as np
import pytest
import torch

from higpt_kit import HiGPT, LeakError
from higpt_kit.cli.show import adaptation
from higpt_kit.runs.run_folder import Run
from tests.helpers import HELD_OUT, same_weights, social, weights_of, write_graph


def grown(folder):
    data = social()
    data["table"]["mentors"] = {"description": "Teaches the other one tennis.", "source": "user", "target": "user"}
    new = [
        {
            "source_type": "user",
            "relation": "mentors",
            "target_type": "user",
            "source_id": f"u{k}",
            "target_id": f"u{k + 3}",
            "split": "",
        }
        for k in range(1, 80, 3)
    ]
    return write_graph(folder / "social", **data | {"edges": data["edges"] + new})


def foreign(folder):
    """The same kind of graph under other ids, types, relations and labels."""
    data = social(seed=5)
    for node in data["nodes"]:
        node.update(
            id=f"x{node['id']}",
            type=f"{node['type']}s",
            text=f"z{node['text']}",
            label=node["label"] and f"{node['label']} news",
        )
    for edge in data["edges"]:
        edge.update({key: f"x{edge[key]}" if key.endswith("id") else f"{edge[key]}s" for key in edge if key != "split"})
    table = {f"{name}s": f"{name[::-1]} {index} {name[::-1].upper()}" for index, name in enumerate(data["table"])}
    return write_graph(folder / "other", data["nodes"], data["edges"], table)


def test_one_appended_relation_is_measured(higpt, run, tmp_path):
    assert higpt("eval", run, "--graph", grown(tmp_path), "--relation", "mentors")[0] == 0
    report = json.loads((run / "on" / "mentors" / "report.json").read_text())
    assert {row["relation"] for row in report["relations"]} == {"mentors"}
    assert {row["line"] for row in report["rows"]} == {"zero_shot", "zero_shot_edges", "few_shot"}
    assert any(row.get("negatives") == "wrong_relation" for row in report["rows"])
    assert higpt("eval", run, "--relation", "blocks")[0] == higpt("eval", run, "--relation", "nothing")[0] == 2


def test_a_graph_whose_types_relations_and_labels_are_all_new(higpt, run, tmp_path):
    before = (run / "report.json").read_text()
    assert higpt("eval", run, "--graph", foreign(tmp_path))[0] == 0
    rows = json.loads((run / "on" / "other" / "report.json").read_text())["rows"]
    classified = {
        (row["line"], row.get("shots")): row["value"]
        for row in reversed(rows)
        if (row["task"], row["system"], row["metric"]) == ("classify", "graph", "accuracy")
    }
    assert classified.keys() == {("zero_shot", None), ("zero_shot_edges", None), ("few_shot", 1), ("few_shot", 5)}
    assert classified["zero_shot_edges", None] > 0.9 and (run / "report.json").read_text() == before


def test_several_graphs_and_leaks_across_them(run, train, higpt, tmp_path):
    both = train(f"also={foreign(tmp_path)}")
    assert "wrotes" in Run.open(both).manifest.trained and not same_weights(run, both)
    data = social()  # the same facts again, under other names
    for edge in data["edges"]:
        edge["relation"] = edge["relation"].upper()
    for row in data["edges"]:
        row["split"] = "train"
    copy = write_graph(
        tmp_path / "copy", data["nodes"], data["edges"], {name.upper(): name[::-1] * 2 for name in data["table"]}
    )
    with pytest.raises(LeakError, match=r"twin:likes.*LIKES of copy"):
        train(f"also={copy}")
    without = [name.upper() for name in HELD_OUT["test"]]
    status, out, _ = higpt("check", f"--config={run / 'config.yaml'}", f"also=[{{graph: {copy}, without: {without}}}]")
    assert "twin:likes" not in out and "twin:wrote" in out and status == 1


def examples(folder, *rows):
    rows = rows or [{"source": f"u{k}", "relation": "mentors", "target": f"u{k + 3}"} for k in (1, 4, 7)]
    (folder / "examples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "examples.jsonl"


def test_adapting_carries_the_examples_and_reports_the_loss(higpt, run, graph_path, tmp_path):
    data = social()
    data["table"]["mentors"] = "Teaches."
    graph = write_graph(tmp_path / "social", **data)
    status, out, _ = higpt(
        "adapt", run, "--graph", graph, "--examples", examples(tmp_path), "--out", tmp_path / "new", "--json"
    )
    assert status == 0 and {row["task"] for row in json.loads(out)} >= {"classify", "infer", "judge"}
    assert all(
        row["change"]["value"] == pytest.approx(row["value"] - row["before"], abs=2e-4) for row in json.loads(out)
    )
    old, new = (
        HiGPT.from_pretrained(*where, engine="graph") for where in ((run, graph), (tmp_path / "new", graph_path))
    )
    sport, music = ("u13", "u16"), ("u12", "u15")  # the examples are all about sport
    gains = [new.infer(*ends).scores["mentors"] / old.infer(*ends).scores["mentors"] for ends in (sport, music)]
    assert gains[0] > 2 * gains[1] and higpt("check", tmp_path / "new")[0] == 0
    assert higpt("adapt", run, "--graph", graph, "--examples", examples(tmp_path), "--out", tmp_path / "new")[0] == 2
    status, _, error = higpt("adapt", run, "--examples", examples(tmp_path), "--out", tmp_path / "other")
    assert status == 2 and "examples.jsonl, line 1" in error and not (tmp_path / "other").exists()


def test_adapting_measures_what_the_examples_taught(higpt, run, tmp_path):
    data = social()
    data["table"]["mentors"] = {"description": "Teaches.", "source": "user", "target": "user"}
    graph = write_graph(tmp_path / "social", **data)

    def adapted(name, pairs, *flags):
        rows = [{"source": f"u{first}", "relation": "mentors", "target": f"u{second}"} for first, second in pairs]
        rows += [{"node": f"p{k}", "answer": "opera"} for k in range(0, 30, 3)]
        path = examples(tmp_path, *rows)
        return higpt("adapt", run, "--graph", graph, "--examples", path, "--out", tmp_path / name, *flags)[1]

    def taught(name, pairs):
        rows = json.loads(adapted(name, pairs, "--json"))
        return {row.get("negatives", row["task"]): row for row in rows if row["line"] == "examples"}

    rows = taught("pattern", [(3 * k, 3 * k + 1) for k in range(20)])  # from music to sport
    assert rows.keys() == {"same_range", "random", "linked", "infer", "classify"}
    assert rows["random"]["relation"] == "mentors" and rows["random"]["n"] == 20
    assert rows["random"]["change"]["low"] > 0 and rows["classify"]["change"]["value"] > 0
    # An example that its own context showed would score well even here.
    noise = taught("noise", np.random.default_rng(0).integers(90, size=(60, 2)))
    assert noise["random"]["low"] < 0.5 < noise["random"]["high"]
    assert re.search(r"mentors +judge random +auc", adapted("one", [(1, 4)]))


@pytest.mark.parametrize(("high", "told"), [(-0.02, True), (0.02, False)])
def test_adapting_says_when_the_examples_clearly_did_harm(capsys, high, told):
    row = {"line": "examples", "relation": "mentors", "task": "judge", "metric": "auc", "system": "graph", "n": 20}
    adaptation([row | {"before": 0.54, "value": 0.37, "change": {"value": -0.17, "low": -0.3, "high": high}}])
    assert ("made mentors worse" in capsys.readouterr().out) == told


@pytest.mark.parametrize("teacher", [False, True])
def test_tuning_on_examples_with_thoughts(higpt, run, llm_path, tmp_path, teacher):
    path = examples(tmp_path, {"source": "u1", "target": "u4", "answer": "mentors"}, {"node": "p9", "answer": "opera"})
    settings = ["adapt.steps=3", "adapt.thoughts=true", *[f"adapt.teacher={llm_path}"] * teacher]
    graph = grown(tmp_path)
    status, out, _ = higpt("adapt", run, "--graph", graph, "--examples", path, "--out", tmp_path / "new", *settings)
    assert status == 0 and " llm " in out
    old, new = weights_of(run), weights_of(tmp_path / "new")
    assert all(
        torch.equal(old[name], new[name]) == name.startswith("graph")
        for name in old
        if "lora_B" in name or name.startswith("graph")
    )
    assert "opera" in HiGPT.from_pretrained(tmp_path / "new", graph).classify("p3").scores
    assert higpt("check", tmp_path / "new", "--graph", graph)[0] == 0


def test_each_few_shot_draw_starts_from_the_same_weights(higpt, run, tmp_path):
    def said(name, *settings):
        assert higpt("eval", run, "--out", tmp_path / name, *settings)[0] == 0
        rows = map(json.loads, (tmp_path / name / "predictions.jsonl").read_text().splitlines())
        return [row["probability_of_answer"].get("llm") for row in rows if row.get("shots") == 5]

    tuning = "adapt.steps=2", "adapt.learning_rate=0.05"
    assert said("both", *tuning) == said("alone", *tuning, "eval.shots=[5]") != said("untuned")


def test_training_from_an_earlier_run(run, train, tmp_path):
    idle = [f"{stage}.steps=0" for stage in ("evidence", "pretrain", "align", "tune")]
    assert same_weights(run, train(f"start_from={run}", *idle))
    with pytest.raises(LeakError, match=r"held_out_edge:wrote.*earlier"):
        train(f"start_from={run}", "holdout=wrote")


def test_a_trained_text_encoder_travels_with_the_run(train, encoder):
    run = train("text.steps=3", "text.learning_rate=0.01")
    assert json.loads((run / "history.json").read_text())["text"][0]["reconstruction"] > 2  # a loss over the vocabulary
    model = HiGPT.from_pretrained(run, engine="graph")
    assert (model._answerer.model.encoder.encode(["soup"]) @ encoder.encode(["soup"]).T).item() < 0.999
    assert model.classify("p2").answer == "cooking"


def test_ablations(higpt, run, tmp_path):
    (tmp_path / "other.yaml").write_text("relations:\n  likes: Enjoys.\n")
    assert higpt("ablate", run, "--reworded", tmp_path / "other.yaml")[0] == 0
    rows = json.loads((run / "ablation.json").read_text())
    assert {row["variant"] for row in rows} == {
        "as it is",
        "reworded",
        "bare names",
        "table shuffled",
        "edges shuffled",
        "meta-path GNN",
        "chance",
    }
    report = json.loads((run / "report.json").read_text())["rows"]
    assert all(
        {key: value for key, value in row.items() if key != "variant"} in report
        for row in rows
        if row["variant"] == "as it is"
    )
    assert next(row["value"] for row in rows if (row["variant"], row["task"]) == ("meta-path GNN", "classify")) > 0.8


def test_a_probe_stands_beside_the_last_one(higpt, quick, tmp_path):
    data, results = social(), []
    for words in (None, "tennis goal sprint"):
        for entry in data["table"].values() if words else ():
            entry["target_role"] = words
        assert higpt("probe", write_graph(tmp_path / "g", **data), *quick, "--out", tmp_path / "probe.json")[0] == 0
        results.append(json.loads((tmp_path / "probe.json").read_text()))
    first, second = results
    assert first["held_out"] == second["held_out"] and not set(first["held_out"].values()) & set(HELD_OUT["test"])
    assert len({row["setting"] for row in first["rows"]}) == 3
    assert (
        [row["previous"] for row in second["rows"]]
        == [row["value"] for row in first["rows"]]
        != [row["value"] for row in second["rows"]]
    )


def test_training_on_from_an_adapted_run_keeps_its_examples(run, train, tmp_path):
    model = HiGPT.from_pretrained(run)
    model.add_relation("mentors", "Teaches.", examples=[("u1", "u4"), ("u4", "u7"), ("u7", "u10")])
    model.save_pretrained(tmp_path / "added")
    later = HiGPT.from_pretrained(train(f"start_from={tmp_path / 'added'}"))
    assert later.graph.edge_counts[later.graph.relation_index["mentors"]] == 3
    assert "mentors: Teaches." in Run.open(later.folder).manifest.calibration.familiar

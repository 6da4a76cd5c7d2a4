import json
import shutil

import numpy as np
import pytest
import torch
from filelock import FileLock
from peft import PeftModel
from transformers import AutoModelForCausalLM

from higpt_kit.config import load_config
from higpt_kit.errors import InputError
from higpt_kit.graph.store import TRAIN
from higpt_kit.pipeline.job import load_data, prepare, resolved, start_accelerator
from higpt_kit.pipeline.train import Training
from higpt_kit.runs import workspace
from higpt_kit.runs.loading import load_model
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.classify import classify_questions
from higpt_kit.training.batches import RelationBatches
from higpt_kit.training.loop import Loop
from tests.helpers import HELD_OUT, TOPICS, make_llm, same_weights, social, weights_of, write_graph


def test_the_run_folder(run, llm_path):
    assert not [
        path for path in run.rglob("*") if path.suffix in (".bin", ".pt", ".pkl") or path.name == workspace.WORK
    ]
    manifest = json.loads((run / "run.json").read_text())
    assert manifest["format"] == 2 and manifest["text_model"]["revision"] and manifest["llm"]["name"] == str(llm_path)
    assert (
        PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(llm_path), run / "adapter")
        .peft_config["default"]
        .r
        == 8
    )
    history = json.loads((run / "history.json").read_text())
    assert {"reconstruction", "contrast", "description"} <= history["pretrain"][0].keys()


def test_every_stage_moves_its_weights(run, train):
    before, after = (
        weights_of(train(*(f"{stage}.steps=0" for stage in ("evidence", "pretrain", "align", "tune")))),
        weights_of(run),
    )
    for part in (
        "lora_B",
        "projector.safetensors/linear",
        "hypernetwork",
        "pair_head.shift",
        "pair_correction",
        "node_correction",
    ):
        assert all(not torch.equal(before[name], after[name]) for name in after if part in name), part
        assert any(part in name for name in after)


def test_test_data_leaves_the_weights_identical(run, train, tmp_path):
    data = social()
    for node in data["nodes"]:
        if node["split"] == "test" and node["label"]:
            node["label"] = (
                "aaa" if node["id"].endswith("1") else next(topic for topic in TOPICS if topic != node["label"])
            )
    secret = [edge for edge in data["edges"] if edge["split"] == "test" or edge["relation"] in HELD_OUT["test"]]
    for index, edge in enumerate(secret):
        edge["target_id"] = edge["target_id"][0] + str(index * 7 % 90)
    data["edges"] = [edge for edge in data["edges"] if edge not in secret[::5]]
    for name in HELD_OUT["test"]:
        data["table"][name] |= {
            "description": f"Quite other words on {name * 2}.",
            "symmetric": name == "replies",
            "source_role": "anyone",
        }
    assert same_weights(run, train(f"graph={write_graph(tmp_path / 'social', **data)}"))
    data["edges"].remove(next(edge for edge in data["edges"] if edge["split"] == "train"))
    assert not same_weights(run, train(f"graph={write_graph(tmp_path / 'social', **data)}"))


@pytest.mark.parametrize(("stage", "step"), [("evidence", 7), ("pretrain", 3), ("align", 1), ("tune", 4)])
def test_a_resumed_run_equals_the_original(run, train, tmp_path, monkeypatch, stage, step):
    taken, original = [], Loop._step

    def spy(self, current, *arguments):
        taken.append((current.name, arguments[-1]))
        if taken.count((stage, step)) == 1 and taken[-1] == (stage, step):
            raise KeyboardInterrupt
        return original(self, current, *arguments)

    monkeypatch.setattr(Loop, "_step", spy)
    settings = f"output_dir={tmp_path}", "checkpoint_seconds=0"
    with pytest.raises(KeyboardInterrupt):
        train(*settings)
    with pytest.raises(InputError, match="unfinished run that differs in seed"):
        train(*settings, "seed=1")
    assert same_weights(run, train(*settings))
    assert len(taken) == len(set(taken)) + 1  # only the interrupted step was taken twice
    assert (
        json.loads((tmp_path / "report.json").read_text())["rows"]
        == json.loads((run / "report.json").read_text())["rows"]
    )


def test_a_reloaded_and_moved_run_equals_the_original(quick, tmp_path):
    config = resolved(load_config(None, quick))
    job = prepare(config, load_data(config), start_accelerator(config))
    training = Training(job, tmp_path / "here")
    original = training.graph_side()
    training.language_side(original)
    training.finish(original, "")
    shutil.move(tmp_path / "here", tmp_path / "there")
    graph, vectors = job.data.split.view(TRAIN), training.sources[0].vectors
    asked, found = classify_questions(graph, np.flatnonzero(graph.label >= 0)), []
    for model in (original, load_model(Run.open(tmp_path / "there"))):
        context = model.context(graph.with_labels(np.arange(len(graph.nodes)) < 0), vectors)
        found.append([model.heads.logits(context, asked), model.llm.logits(model.llm.request(context, asked))])
    np.testing.assert_allclose(*found, atol=1e-3)


def test_a_model_with_no_chat_template_and_hi_gpt_alignment(train, tmp_path):
    run = train(
        f"llm.model={make_llm(tmp_path, 'gpt2', chat=False)}",
        "align.method=matching",
        "align.batch_size=4",
        "holdout=none",
    )
    assert {row["line"] for row in json.loads((run / "report.json").read_text())["rows"]} == {"seen"}
    assert "answer" in json.loads((run / "history.json").read_text())["align"][0]
    assert len(Run.open(run).manifest.trained) == 8


def test_a_graph_with_time(train, tmp_path):
    data, rng = social(), np.random.default_rng(0)
    for row in data["edges"] + data["nodes"]:
        del row["split"]
        row["time"] = rng.integers(100)
    run = train(f"graph={write_graph(tmp_path / 'timed', **data)}")
    assert json.loads((run / "leakage.json").read_text())["passed"]
    assert {row["line"] for row in json.loads((run / "report.json").read_text())["rows"]} == {
        "seen",
        "zero_shot",
        "zero_shot_edges",
        "few_shot",
    }


def test_nothing_is_overwritten_unasked(run, train, tmp_path, monkeypatch):
    copy = shutil.copytree(run, tmp_path / "runs" / "social")
    with pytest.raises(InputError, match="holds a finished run"):
        train(f"output_dir={copy}", "seed=1")
    with pytest.raises(InputError, match="diverged"):
        train(f"output_dir={copy}", "overwrite=true", "pretrain.learning_rate=1e30")
    with FileLock(copy / workspace.LOCK), pytest.raises(InputError, match="Another run"):
        train(f"output_dir={copy}", "overwrite=true")
    monkeypatch.chdir(tmp_path)
    assert train("output_dir=null", "seed=1").name == "social-2"
    assert same_weights(run, copy)
    assert not same_weights(run, train(f"output_dir={copy}", "overwrite=true", "seed=1"))
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match=r"README.md would be replaced"):
        train(f"output_dir={tmp_path}", "overwrite=true")


def test_every_relation_is_in_every_batch_or_takes_its_turn():
    relation, rng = np.repeat(np.arange(10), [900, 9, *[1] * 8]), np.random.default_rng(0)
    batches = RelationBatches(relation)
    assert set(relation[batches.draw(12, 0, rng)]) == set(range(10))
    assert {each for turn in range(3) for each in relation[batches.draw(4, turn, rng)]} == set(range(10))
    assert batches.weights[900] / batches.weights[0] == pytest.approx(10)


def test_a_tracker_logs_into_the_run(train):
    (events,) = (train("trackers=tensorboard") / "logs").glob("events.*")
    assert b"tune/answer" in events.read_bytes() and b"pretrain/contrast" in events.read_bytes()

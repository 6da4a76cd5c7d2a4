"""A record audited against another version of its graph, or against an unrelated one."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from higpt_kit.config import load_config
from higpt_kit.evaluation.leakage.audit import audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.graph.record import Record
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TEST
from higpt_kit.pipeline import main_job as pipeline
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.pipeline.job import Data, load_data, planned_record
from higpt_kit.runs.run_folder import Run
from tests.helpers import communities, plain_graph, social, write_graph

STORED = Path(__file__).parents[1] / "stored" / "format-1"


def retested(data):
    """Three trained edges and one trained label become test data."""
    for edge in [edge for edge in data["edges"] if (edge["relation"], edge["split"]) == ("wrote", "train")][:3]:
        edge["split"] = "test"
    next(node for node in data["nodes"] if node["label"] and node["split"] == "train")["split"] = "test"
    return data


def new_text(data, kinds=("user", "post")):
    for node in data["nodes"]:
        if node["type"] in kinds:
            node["text"] = f"item {node['text']}"


def one_new_text(data):
    next(node for node in data["nodes"] if node["id"] == "p0")["text"] = "edited"


def no_text(data):
    for node in data["nodes"]:
        node["text"] = ""


def new_ids(data, kinds=("user", "post"), change=lambda key: f"x{key}"):
    for row in data["nodes"] + data["edges"]:
        for end in ("", "source_", "target_"):
            if row.get(f"{end}type") in kinds:
                row[f"{end}id"] = change(row[f"{end}id"])


def rotated_ids(data):
    new_ids(data, change=lambda key: f"{key[0]}{(int(key[1:]) + 1) % 90}")


def new_types(data):
    for row in [*data["nodes"], *data["edges"], *data["table"].values()]:
        row.update({key: f"{row[key]}s" for key in row if key.endswith("type") or key in ("source", "target")})


def new_order(data):
    np.random.default_rng(0).shuffle(data["nodes"])


def loaded(folder, data):
    return load_data(load_config(None, [f"graph={write_graph(folder, **data)}"]))


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    return planned_record(loaded(tmp_path_factory.mktemp("trained") / "social", social()), load_config(None, []))


@pytest.mark.parametrize(
    "changes",
    [
        (),
        (new_text,),
        (one_new_text, new_order),
        (new_text, new_order),
        (no_text, new_order),
        (new_ids, new_order),
        (rotated_ids, new_order),
        (new_text, new_types, new_order),
        (new_text, new_ids),
    ],
    ids=lambda changes: "+".join(change.__name__ for change in changes),
)
def test_retested_data_blocks_whatever_else_changed(changes, record, encoder, tmp_path):
    data = retested(social())
    for change in changes:
        change(data)
    found = audit(Consumed(record, loaded(tmp_path / "social", data).split), encoder, [], ())
    assert {(finding.kind, finding.count) for finding in found.blocking} == {("test_edge", 3), ("test_label", 1)}
    assert not found.unchecked


def test_a_name_column_identifies_nodes_without_text(encoder, tmp_path):
    versions = [social(), retested(social())]
    for node in versions[0]["nodes"] + versions[1]["nodes"]:
        node.update(name=node["id"], text="")
    new_ids(versions[1])
    new_order(versions[1])
    trained, later = (loaded(tmp_path / str(number), data) for number, data in enumerate(versions))
    found = audit(Consumed(planned_record(trained, load_config(None, [])), later.split), encoder, [], ())
    assert {finding.name for finding in found.blocking} == {"test_edge:wrote", "test_label:post"}


def test_new_text_alone_is_no_leak(record, encoder, tmp_path):
    data = social()
    new_text(data)
    assert audit(Consumed(record, loaded(tmp_path / "social", data).split), encoder, [], ()).verdict == "passed"


@pytest.mark.parametrize("kinds", [("user", "post"), ("post",)])
def test_what_cannot_be_compared_does_not_pass(kinds, record, encoder, tmp_path):
    data = retested(social())
    new_text(data, kinds)
    new_ids(data, kinds)
    new_order(data)
    found = audit(Consumed(record, loaded(tmp_path / "social", data).split), encoder, [], ())
    assert found.verdict == "inconclusive" and not found.as_json()["passed"]
    assert [finding.name for finding in found.unchecked] == ["uncompared:social"]


def test_an_inconclusive_check_says_so_everywhere(run, higpt, tmp_path):
    data = social()
    for change in (new_text, new_ids, new_order):
        change(data)
    copy = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("on"))
    graph = write_graph(tmp_path / "disguised", **data)
    status, out, _ = higpt("check", copy, "--graph", graph)
    assert status == 0 and "Inconclusive" in out and "passed" not in out.lower()
    assert higpt("eval", copy, "--graph", graph, "--relation", "wrote")[0] == 0
    report = json.loads((copy / "on" / "disguised-wrote" / "report.json").read_text())
    assert report["leakage"] == "inconclusive" and any("could not be compared" in note for note in report["notes"])


def test_new_text_hides_nothing_from_start_from_or_also(run, quick, encoder, graph_path, tmp_path):
    data = retested(social())
    new_text(data)
    graph = write_graph(tmp_path / "later", **data)
    for setting in (f"start_from={run}", f"also=[{{graph: {graph_path}, without: [likes, reports, replies]}}]"):
        config = load_config(None, [*quick, f"graph={graph}", setting])
        blocking = pipeline.check_split(config, load_data(config), encoder).blocking
        assert {"test_edge:wrote", "test_label:post"} <= {finding.name for finding in blocking}


def test_a_stored_record_is_audited(encoder, tmp_path):
    graph = shutil.copytree(STORED / "social", tmp_path / "social")
    nodes = pd.read_csv(graph / "nodes.csv")
    nodes.assign(text="item " + nodes["text"]).to_csv(graph / "nodes.csv", index=False)
    edges = pd.read_csv(graph / "edges.csv")
    edges.loc[edges.query("relation == 'wrote' and split == 'train'").index[:3], "split"] = "test"
    edges.to_csv(graph / "edges.csv", index=False)
    split = load_data(load_config(None, [f"graph={graph}"])).split
    found = audit(Consumed(Record.load(STORED / "run" / "record"), split), encoder, [], ())
    assert {finding.name for finding in found.blocking} == {"test_edge:wrote"}


def numbered(shape, seed):
    rng = np.random.default_rng(seed)
    pairs = {
        "communities": communities(size=120, seed=seed),
        "hubs": (rng.random((600, 2)) ** 3 * 120).astype(int),
        "dense": np.argwhere(rng.random((100, 20)) < 0.7) + np.array([0, 100]),
    }[shape]
    return plain_graph(pairs, label=rng.choice(["one", "two"], 120))


@settings(max_examples=10)
@given(st.sampled_from(["communities", "hubs", "dense"]), st.integers(0, 1000), st.booleans())
def test_serial_ids_alone_make_no_two_graphs_the_same(encoder, shape, seed, spelt_out):
    graphs = [numbered(shape, seed), numbered(shape, seed + 1)]
    if spelt_out:
        graphs = [replace(each, nodes=replace(each.nodes, text=[f"node {n}" for n in range(120)])) for each in graphs]
    trained = make_split(graphs[0], "none", 0)
    record = planned_record(Data(trained, trained, []), load_config(None, []))

    def verdict(graph, split_seed):
        return audit(Consumed(record, make_split(graph, "none", split_seed)), encoder, [], ()).verdict

    assert verdict(graphs[0], 0) == "passed"
    assert verdict(graphs[0], 1) == "failed"
    assert verdict(graphs[1], 1) == "inconclusive"


def test_a_namesake_of_another_type_is_no_leak(record, encoder):
    graph = plain_graph(communities(), text=["p0", *(f"film number {n}" for n in range(239))], label=["a", "b"] * 120)
    split = make_split(replace(graph, label_split=np.full(240, TEST, np.int8)), "none", 0)
    consumed = Consumed(record, split)
    assert (consumed.matches["social"].node == 0).any()
    assert not audit(consumed, encoder, [], ()).blocking


def test_each_graph_keeps_its_own_results(run, graph_path, tmp_path):
    copy = Run.open(shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("on")))
    second, third = (write_graph(tmp_path / str(seed) / "social", **social(seed)) for seed in (1, 2))
    moved = shutil.copytree(graph_path, tmp_path / "moved")
    table = tmp_path / "table.yaml"
    table.write_text((graph_path / "relations.yaml").read_text().replace("thumbs up", "star"))

    def out(*arguments, **options):
        return Evaluation.of(copy, *arguments, **options).out.relative_to(copy.folder).as_posix()

    assert out() == out(graph_path) == out(moved) == "."
    assert [out(second), out(third), out(second)] == ["on/social", "on/social-2", "on/social"]
    assert out(relations=table) == "on/social-3"
    assert [out(relation="likes"), out(second, relation="likes")] == ["on/likes", "on/likes-2"]
    assert Evaluation.of(Run.open(copy.folder, [f"graph={third}"])).out.name == "social-2"

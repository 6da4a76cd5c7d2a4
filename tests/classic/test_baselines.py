import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit import InputError, baselines, save_graph
from higpt_kit.classic.nodes.inputs import Inputs
from higpt_kit.classic.nodes.neural import fit_network
from higpt_kit.classic.nodes.problem import pose
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.graph.store import TEST, TRAIN, UNSET, VALID
from tests.helpers import communities, plain_graph

QUICK = {
    "trials": 1,
    "steps": 40,
    "width": 16,
    "learning_rates": 0.02,
    "scalegnn": {"steps": 60, "learning_rate": 0.02, "width": 16, "dropout": 0.1},
}


def noisy(groups=3, size=240, **columns):
    """A node's own column says little of its group, and its neighbours' say much."""
    group, rng = np.arange(size) % groups, np.random.default_rng(1)
    own = {
        "x": group + rng.normal(size=size),
        "noise": rng.choice(["a", "b", ""], size),
        "same": [1] * size,
        "none": [""] * size,
    }
    return plain_graph(communities(size, groups, 10), **own | {"label": group} | columns)


def values(report, metric):
    return {row["system"]: row["value"] for row in report["rows"] if row["metric"] == metric}


def test_every_model_that_reads_the_graph_beats_those_that_do_not():
    found = values(baselines(noisy(), split="RH", **QUICK), "accuracy")
    blind = {"lightgbm", "xgboost", "catboost", "resmlp", "constant"}
    assert {"lightgbm+nfa", "resmlp+nfa", "gcn", "graphsage", "gat", "graph_transformer", "scalegnn"} <= set(found)
    assert max(found[name] for name in blind & set(found)) + 0.1 < min(found[name] for name in set(found) - blind), (
        found
    )


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_binary_and_regression(library):
    pytest.importorskip(library)
    settings = QUICK | {"models": f"{library}+nfa,graphsage", "split": "rh", "trials": 2}
    graph = noisy(2, price=1e6 + 1e3 * (np.arange(240) % 2) + np.arange(240) / 10)
    found = values(baselines(graph, target="price", **settings), "r2")
    assert found.pop("constant") <= 0 and min(found.values()) > 0.5
    found = values(baselines(noisy(2), **settings), "auc")
    assert found.pop("constant") == 0.5 and min(found.values()) > 0.9


@given(st.lists(st.integers(1, 60), min_size=3, max_size=5), st.sampled_from(["rl", "rh"]))
def test_random_splits_are_stratified(sizes, split):
    label = np.repeat(np.arange(len(sizes) + 1), [40, *sizes])
    problem = pose(plain_graph([(0, 1)], label=label), BaselineSettings(split=split))
    for kind, size in enumerate([40, *sizes]):
        counts = np.bincount(problem.part[label == kind], minlength=3)
        assert counts[TRAIN] >= 1 and (counts.all() or size < 3) and counts.sum() == size
        assert np.abs(counts - size * np.array((0.1, 0.1, 0.8) if split == "rl" else (0.5, 0.25, 0.25))).max() <= 2


def test_thi_never_sees_a_later_node():
    time = np.where(np.arange(240) % 8 == 7, np.nan, np.arange(240))
    settings = BaselineSettings(split="thi", steps=10, width=8, nfa={"hops": 2}, scalegnn={"steps": 10})
    inputs = Inputs(problem := pose(noisy(time=time), settings), settings)
    assert (problem.part[np.isnan(time)] == UNSET).all() and [len(part) for part in problem.asked] == [105, 52, 53]
    edges = problem.graph.edges
    for node in np.flatnonzero(np.isnan(time)):
        first = np.nanmin(time[np.append(edges.target[edges.source == node], edges.source[edges.target == node])])
        assert (node in inputs.views[TRAIN].nodes) == (first <= time[problem.asked[TRAIN]].max())
    # Whatever happens to the nodes that come later changes nothing before them.
    later = ~np.isin(np.arange(240), inputs.views[VALID].nodes)
    own = {name: cells.to_numpy() for name, cells in problem.graph.nodes.features.items()}
    changed = noisy(time=time, x=np.where(later, "1e6", own["x"]), noise=np.where(later, "new", own["noise"]))
    other = Inputs(pose(changed, settings), settings)
    for side in (TRAIN, VALID, TEST):
        assert np.array_equal(*(each.matrices(True, "quantile")[side] for each in (inputs, other))) == (side != TEST)
    for kind in ("gat", "scalegnn"):
        chosen = {"learning_rate": 0.01, "dropout": 0.1, "scaler": "standard"}
        assert len({fit_network(kind, False, each, chosen, np.inf).score for each in (inputs, other)}) == 1
    assert (
        time[inputs.views[TRAIN].nodes].clip(0)[~np.isnan(time[inputs.views[TRAIN].nodes])].max()
        < time[problem.asked[VALID]].min()
    )


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({}, {"split": "TH"}, "needs a `time` column"),
        ({"label": [""] * 240}, {}, "No node of graph has a label"),
        ({"label": ["a"] * 239 + ["b"]}, {"split": "RH"}, "the valid part has only the value a"),
        ({}, {"target": "same"}, "the train part has only the value 1"),
        ({}, {"target": "nois"}, "Did you mean 'noise'"),
        ({}, {"target": "noise", "task": "regression"}, "needs numbers"),
        ({}, {"models": "gnc"}, "Did you mean 'gcn'"),
    ],
)
def test_bad_input(columns, settings, message):
    with pytest.raises(InputError, match=message):
        baselines(noisy(**columns), **settings)


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"learning_rates": 1e30}, "diverged"),
        ({"memory": 1e-6}, "memory budget"),
        ({"budget": 0.2, "steps": 10**6, "patience": 10**6}, "time budget"),
    ],
)
def test_a_failed_model_is_a_row_that_says_so(settings, status):
    assert status in baselines(noisy(), **QUICK | {"models": "gcn"} | settings)["systems"][0]["status"]


def test_the_command_with_outside_predictions(higpt, tmp_path):
    save_graph(noisy(label=np.array(["<b>", "y", "z"])[np.arange(240) % 3]), tmp_path / "<i>")
    pd.DataFrame({"ID": range(240), "Prediction": ["<b>", "Y", "z"] * 80})[::-1].to_csv(
        tmp_path / "<oracle>.csv", index=False
    )
    command = (
        "baselines",
        tmp_path / "<i>",
        "--models",
        "lightgbm",
        "trials=1",
        "--predictions",
        tmp_path / "<oracle>.csv",
    )
    status, out, _ = higpt(*command, "--split", "RL", "--out", tmp_path / "out")
    assert status == 0 and out.splitlines()[2].split()[:2] == ["<oracle>", "1.000"]
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;oracle&gt;" in page and "<oracle>" not in page and "<i>" not in page and "<circle" in page
    assert pd.read_parquet(tmp_path / "out" / "split.parquet")["split"].value_counts()["test"] == 192
    assert "exists" in higpt(*command, "--out", tmp_path / "out")[2]
    (tmp_path / "<oracle>.csv").write_text("id,prediction\n0,y\nnobody,z\n")
    assert "line 3: <i> has no node 'nobody'" in higpt(*command, "--out", tmp_path / "other")[2]


def test_a_run_lends_its_split_and_gets_its_rows(run, graph_path):
    report = baselines(graph_path, run=run, models="lightgbm", trials=1)
    own = next(row for row in json.loads((run / "report.json").read_text())["rows"] if row["task"] == "classify")
    found = values(report, "accuracy")
    assert set(found) == {"lightgbm", "higpt full", "higpt graph", "higpt llm", "constant"}
    assert (found["higpt graph"], report["nodes"]["test"]) == (own["value"], own["n"])

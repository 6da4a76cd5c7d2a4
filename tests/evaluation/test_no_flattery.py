"""A store whose edges are random and whose labels are noise has nothing to learn, and its report must say so."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from higpt_kit import from_frames, save_graph
from higpt_kit.cli.show import reports
from higpt_kit.config import HeldOut, load_config
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.evaluation.rows import results_of
from higpt_kit.evaluation.summary import comparisons, top_k
from higpt_kit.graph.splits import make_split
from higpt_kit.pipeline.job import load_data
from higpt_kit.pipeline.train import train_graph_side
from tests.helpers import RELATIONS, TOPICS

USERS, POSTS, EDGES = 80, 1200, 900


def random_store():
    """As with tracks in a shop, `wrote` and `likes` reach no post twice; the other two have favourites."""
    rng = np.random.default_rng(0)
    words = rng.choice(np.concatenate(list(TOPICS.values())), (USERS + POSTS, 2))
    nodes = pd.DataFrame(
        {
            "id": range(USERS + POSTS),
            "type": ["user"] * USERS + ["post"] * POSTS,
            "text": [f"{index}: {first} {second}" for index, (first, second) in enumerate(words)],
            "label": [""] * USERS + rng.choice(["x", "y", "z"], POSTS, p=[0.5, 0.3, 0.2]).tolist(),
        }
    )
    targets = {name: rng.permutation(POSTS)[:EDGES] for name in ("wrote", "likes")}
    targets |= {name: (rng.random(EDGES) ** 3 * POSTS).astype(int) for name in ("reports", "cites")}
    edges = pd.DataFrame(
        {
            "source_type": "user",
            "source_id": rng.integers(USERS, size=4 * EDGES),
            "relation": np.repeat(list(targets), EDGES),
            "target_type": "post",
            "target_id": USERS + np.concatenate(list(targets.values())),
        }
    )
    return from_frames(nodes, edges, {name: {"description": RELATIONS[name][2]} for name in targets})


@pytest.fixture(scope="module")
def trained(quick, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store") / "store"
    save_graph(random_store(), folder)
    settings = "holdout=likes,cites evidence.steps=100 evidence.edges=300 eval.questions=800 eval.ranked=40"
    config = load_config(None, [*quick, f"graph={folder}", *settings.split(), "eval.shots=[5]", "eval.draws=1"])
    data = load_data(config)
    return data.split, config, train_graph_side(config, data, encoder)


def measure(model, graph, lines, clean=None):
    return results_of(graph, predict_lines(model, model.vectors(graph), lines, clean))


@pytest.fixture(scope="module")
def report(trained):
    split, config, model = trained
    return measure(model, split.graph, Protocol(split, config).lines)


def test_no_headline_figure_beats_its_best_control(report):
    groups = comparisons(report.rows, "headline") + top_k(report.rows)
    assert {group.task.split()[0] for group in groups} == {"classify", "infer", "judge", "rank"}
    assert {group.line for group in groups} == {"seen", "zero_shot", "zero_shot_edges", "few_shot (5)"}
    for group in groups:
        assert group.systems["graph"]["value"] < group.controls[0]["value"] + 0.04, group


def test_nothing_tells_random_edges_from_their_negatives(report):
    rows = [row for row in report.relations if row.get("negatives") == "same_range" and row["metric"] == "auc"]
    assert {"graph", "popularity", "degrees", "matrix_factorisation"} <= {row["system"] for row in rows}
    assert max(abs(row["value"] - 0.5) for row in rows) < 0.1


def test_a_control_that_is_reliably_wrong_counts_as_its_opposite(report):
    wanted = {"line": "seen", "system": "popularity", "negatives": "random", "metric": "auc"}
    rows = {row["relation"]: row for row in report.relations if wanted.items() <= row.items()}
    assert rows["wrote"]["opposite"] and rows["wrote"]["value"] > 0.7
    assert "opposite" not in rows["reports"] and rows["reports"]["value"] > 0.55
    for row in report.rows:
        if row["metric"] == "auc" and row["system"] != "graph":
            assert row["value"] >= 0.5
        if (row["metric"], row["system"], row.get("negatives")) == ("auc", "adjacent", "linked"):
            assert row["opposite"] and row["value"] > 0.95


def test_a_row_whose_questions_are_all_left_out_leaves_a_note(trained, capsys):
    split, config, model = trained
    wrote = split.graph.relation_index["wrote"]

    def clean(asked):
        return (
            np.zeros(len(asked), bool) if asked.task.name == "classify" else asked.task.edges(asked).relation != wrote
        )

    found = measure(model, split.graph, Protocol(split, config).lines[:2], clean)
    reports.report(vars(found) | {"held_out": {"test": []}, "notes": [], "waived": []})
    printed = capsys.readouterr().out
    assert "No headline figure for classify" in printed
    assert "No headline figure for wrote:" in printed
    assert len(found.omissions) == 2


@pytest.mark.parametrize("dates", [np.nan, 0.0], ids=["undated", "early"])
def test_a_partly_dated_graph_measures_what_it_holds_out(trained, dates):
    _, config, model = trained
    graph = random_store()
    relation, time = graph.edges.relation, np.arange(len(graph.edges)) % 10.0
    time[relation == graph.relation_index["likes"]] = dates
    time[relation == graph.relation_index["reports"]] = np.nan
    graph = replace(graph.with_edges(replace(graph.edges, time=time)), timed=True)
    split = make_split(graph, HeldOut(test=("likes", "cites")), 0)
    lines = [line for line in Protocol(split, config).lines if line.name in ("seen", "zero_shot")]
    found = measure(model, split.graph, lines)
    asked = {
        row["relation"]: row["n"] for row in found.relations if (row["line"], row["task"]) == ("zero_shot", "infer")
    }
    assert asked["likes"] > 200 and asked["cites"] > 50
    assert found.omissions == ["Not on the seen line: reports. In a dated graph, every undated edge is trained on."]

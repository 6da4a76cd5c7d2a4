import json

import numpy as np
import pytest

from higpt_kit.config import SamplerSettings
from higpt_kit.evaluation.controls import Controls
from higpt_kit.evaluation.evaluate import Evaluation
from higpt_kit.evaluation.sitting import ranks
from higpt_kit.graph.context import Context
from higpt_kit.graph.store import TEST
from higpt_kit.inference.run_folder import Run
from higpt_kit.model.heads import RANK_TARGET
from higpt_kit.model.vectors import NodeVectors, Vectors
from higpt_kit.tasks.questions import Questions
from tests.helpers import random_graph, triples


@pytest.fixture(scope="module")
def report(run):
    return json.loads((run / "report.json").read_text())


def first(report, **wanted):
    return next(row for row in report["rows"] if wanted.items() <= row.items())


def test_every_line_has_every_system(report):
    for line in (
        {"line": "seen"},
        {"line": "zero_shot"},
        {"line": "zero_shot_edges"},
        *({"line": "few_shot", "shots": k} for k in (1, 5)),
    ):
        for system in ("full", "graph", "llm", "llm_no_graph", "chance", "cosine"):
            assert first(report, **line, task="infer", system=system, metric="accuracy")["ways"] == 2
    for system in ("text_only", "neighbour_vote", "prototypes", "popularity"):
        assert first(report, task="classify", system=system)["n"] == 21
    assert {row["negatives"] for row in report["rows"] if row["task"] == "judge"} == {
        "random",
        "same_range",
        "wrong_relation",
        "reversed",
        "linked",
    }
    assert all(0 <= row["low"] <= row["value"] <= row["high"] <= 1 and row["n"] > 0 for row in report["rows"])
    assert report["cost"]["lora_examples_per_second"] > 0 and report["cost"]["tune_seconds"] > 0


def test_figures_are_what_the_predictions_give(report, run):
    asked = [json.loads(line) for line in (run / "predictions.jsonl").read_text().splitlines()]
    asked = [row for row in asked if (row["line"], row["task"], row.get("pool")) == ("zero_shot", "infer", "held_out")]
    for system in ("graph", "full"):
        own = [row for row in asked if system in row["predicted"]]
        by_relation = [
            np.mean([row["predicted"][system] == name for row in own if row["answer"] == name])
            for name in ("likes", "reports")
        ]
        assert first(report, line="zero_shot", task="infer", system=system)["value"] == pytest.approx(
            np.mean(by_relation), abs=1e-4
        )
    assert first(report, task="classify", system="chance")["value"] == 0.3333
    assert first(report, task="classify", system="graph")["value"] > 0.9


def test_each_line_shows_what_it_promises(run):
    protocol = Evaluation.of(Run.open(run)).protocol
    test = protocol.split.side == TEST
    shown = {
        (line.name, line.shots): [context.edge_counts[test].tolist() for context in line.contexts]
        for line in protocol.lines
    }
    assert shown["seen", None] == shown["zero_shot", None] == [[0, 0, 0]]
    assert shown["few_shot", 1] == [[1, 1, 1]] * 2 and shown["few_shot", 5] == [[5, 5, 5]] * 2
    assert all(40 <= count <= 50 for count in shown["zero_shot_edges", None][0])
    assert triples(protocol.lines[-1].contexts[0]) != triples(protocol.lines[-1].contexts[1])


def test_controls_equal_their_definitions(encoder):
    graph = random_graph(0, edges=200)
    vectors, edges = Vectors(graph, NodeVectors(graph.nodes, encoder), encoder), graph.edges
    asked = Questions.of("judge", np.array([1]), relation=np.array([2]), target=np.array([4]))
    found = {
        name: scores[0, 0]
        for name, scores in Controls(Context(graph, SamplerSettings(), 0), vectors).scores(asked).items()
    }
    text, own = encoder.encode(graph.nodes.text), edges[edges.relation == 2]
    prototype = np.hstack([text[own.source], text[own.target]]).mean(axis=0)
    around = [set(edges.target[edges.source == node]) | set(edges.source[edges.target == node]) for node in (1, 4)]
    assert found["cosine"] == pytest.approx(
        (text[1] + text[4]) @ encoder.encode([f"r2: {graph.relations[2].description}"])[0], abs=1e-4
    )
    assert found["prototypes"] == pytest.approx(
        np.hstack([text[1], text[4]]) @ prototype / np.linalg.norm(prototype), abs=1e-4
    )
    assert found["common_neighbours"] == len(around[0] & around[1])


def test_ranks_are_filtered(run):
    evaluation = Evaluation.of(Run.open(run))
    graph, engines, line = evaluation.protocol.graph, evaluation.engines, evaluation.protocol.lines[1]
    asked, vectors = (
        line.exams[-1].questions[:5],
        Vectors(graph, NodeVectors(graph.nodes, engines.encoder), engines.encoder),
    )
    scorer, true = engines.scorer(line.contexts[0], vectors), triples(graph)
    found = ranks(graph, asked, scorer, Controls(scorer.context, vectors))["graph"]
    for source, relation, answer, (best, _) in zip(asked.source, asked.relation, asked.answer, found, strict=True):
        rivals = [
            node
            for node in np.flatnonzero(graph.nodes.type == graph.nodes.type[answer])
            if (source, relation, node) not in true
        ]
        rivals = np.array(
            [answer, *(node for node in rivals if not (graph.symmetric[relation] and (node, relation, source) in true))]
        )
        scores = scorer.triples(
            rivals * 0 + source, rivals * 0 + relation, rivals, np.full(len(rivals), np.inf), RANK_TARGET
        )
        assert best == 1 + (scores[1:] > scores[0]).sum()

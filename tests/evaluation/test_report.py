import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from higpt_kit.config import SamplerSettings
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.store import TEST, Edges
from higpt_kit.models.controls import CONTROLS
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.rows import RANK_TARGET
from tests.helpers import HELD_OUT, questions, random_graph, triples


@pytest.fixture(scope="module")
def report(run):
    return json.loads((run / "report.json").read_text())


def first(report, **wanted):
    return next(row for row in report["rows"] if wanted.items() <= row.items())


def predictions(run, **wanted):
    rows = map(json.loads, (run / "predictions.jsonl").read_text().splitlines())
    return [row for row in rows if wanted.items() <= row.items()]


def test_every_line_has_every_system(report):
    for line in (
        {"line": "seen"},
        {"line": "zero_shot"},
        {"line": "zero_shot_edges"},
        *({"line": "few_shot", "shots": k} for k in (1, 5)),
    ):
        for system in ("full", "graph", "llm", "llm_no_graph", "chance", "cosine"):
            assert first(report, **line, task="infer", system=system, metric="accuracy")["ways"] == 2
    for system in ("text_only", "neighbour_vote", "prototypes", "popularity", "path_vote", "label_propagation"):
        assert first(report, task="classify", system=system)["n"] == 21
    assert {row["negatives"] for row in report["rows"] if row["task"] == "judge"} == {
        "random",
        "same_range",
        "wrong_relation",
        "reversed",
        "linked",
    }
    assert all(row["low"] >= 0 and row["high"] <= 1 and row["n"] > 0 for row in report["rows"])
    assert report["cost"]["lora_examples_per_second"] > 0 and report["cost"]["tune_seconds"] > 0


def test_figures_are_what_the_predictions_give(report, run):
    asked = predictions(run, line="zero_shot", task="infer", pool="held_out")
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


def test_an_interval_is_that_of_resampling_the_questions(report):
    """The mean of k right answers in n, under exponential weights, follows Beta(k, n - k)."""
    row = first(report, task="classify", system="cosine", metric="accuracy")
    right = round(row["value"] * row["n"])
    assert [row["low"], row["high"]] == pytest.approx(beta.interval(0.95, right, row["n"] - right), abs=0.04)


def test_linked_pairs_are_shown_and_their_share_of_yes_is_reported(report, run):
    for line in Evaluation.of(Run.open(run)).protocol.lines[1:]:
        judged = next(judged for judged in line.sets if judged.questions.task.judges)
        asked = judged.questions[judged.kind == "linked"]
        assert len(asked) > 10
        for context in line.contexts:
            joined = context.pair_keys(context.edges.source, context.edges.target)
            assert np.isin(context.pair_keys(asked.source, asked.target), joined).all()
    said = [
        [
            row["predicted"]["graph"] == "yes"
            for row in predictions(run, line="zero_shot", negative="linked", relation=name)
        ]
        for name in HELD_OUT["test"]
    ]
    row = first(report, line="zero_shot", negatives="linked", system="graph", metric="false_positive_rate")
    assert row["value"] == pytest.approx(np.mean([np.mean(each) for each in said]), abs=1e-4)


def test_ranking_is_given_by_direction(report, run):
    for direction, given in (("target", "source"), ("source", "target")):
        asked = [row for row in predictions(run, line="zero_shot_edges", task="rank") if given in row]
        expected = [np.mean([1 / row["rank"] for row in asked if row["relation"] == name]) for name in HELD_OUT["test"]]
        wanted = {"line": "zero_shot_edges", "direction": direction}
        assert first(report, **wanted, system="graph", metric="mrr")["value"] == pytest.approx(
            np.mean(expected), abs=1e-3
        )
        for system in ("graph", "popularity", "matrix_factorisation"):
            for metric in ("precision_10", "recall_10"):
                assert first(report, **wanted, system=system, metric=metric)["n"] == len(asked)
    assert first(report, task="rank")["direction"] == "both"


def ranked(run, line):
    """A line's ranking questions, with the model, their whole context and the outcomes in it."""
    evaluation = Evaluation.of(Run.open(run))
    model, line = evaluation.model, evaluation.protocol.lines[line]
    context, asked = model.context(line.contexts[0], model.vectors(evaluation.graph)), line.sets[-1]
    scores = {"graph": model.heads.predict(context, asked.questions)}
    return model, line, context, asked.outcomes(np.arange(len(asked.questions)), context, scores, ())["graph"]


def test_a_ranking_question_sees_the_given_ends_other_edges(run):
    model, line, context, expected = ranked(run, 3)
    (found,) = predict_lines(model, context.vectors, [replace(line, sets=line.sets[-1:])], controls=False)
    assert (found.outcomes["graph"] == expected).all()


def test_precision_and_recall_count_a_nodes_hidden_edges(run):
    model, line, context, found = ranked(run, 3)
    graph, asked = line.sets[-1].known, line.sets[-1].questions
    asked, found = asked[asked.target < 0], found[asked.target < 0]
    assert found[:, 2].any()
    for source, relation, scores, row in zip(
        asked.source, asked.relation, model.heads.predict(context, asked), found, strict=True
    ):
        true, shown = (
            {edge[2] for edge in triples(each) if edge[:2] == (source, relation)} for each in (graph, context.graph)
        )
        best = [node for node in np.argsort(-scores) if node not in shown][:10]
        assert row[2:].tolist() == [len(true & set(best)), len(true - shown)]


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
    asked = questions("judge", np.array([1]), relation=np.array([2]), target=np.array([4]))
    context = Context(graph, SamplerSettings(), 0, vectors=vectors)
    found = {each.name: scores[0, 0] for each in CONTROLS if (scores := each.predict(context, asked)) is not None}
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
    model, line, context, found = ranked(run, 1)
    graph, asked, found = line.sets[-1].known, line.sets[-1].questions[:5], found[:5, :2]
    true = triples(graph)
    for source, relation, answer, (best, _) in zip(asked.source, asked.relation, asked.answer, found, strict=True):
        rivals = [
            node
            for node in np.flatnonzero(graph.nodes.type == graph.nodes.type[answer])
            if (source, relation, node) not in true
        ]
        rivals = np.array(
            [answer, *(node for node in rivals if not (graph.symmetric[relation] and (node, relation, source) in true))]
        )
        edges = Edges.of(rivals * 0 + source, rivals * 0 + relation, rivals, np.full(len(rivals), np.inf))
        scores = model.heads.head_output(context, edges, RANK_TARGET)
        assert best == 1 + (scores[1:] > scores[0]).sum()

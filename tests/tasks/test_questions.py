from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.tasks.classify import classify_questions
from higpt_kit.tasks.consequence import Consequence
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.infer import infer_questions
from higpt_kit.tasks.judge import judge_questions
from higpt_kit.tasks.negatives import KINDS, corrupt, edge_like
from higpt_kit.tasks.practice import FEW, NONE, Practice
from higpt_kit.tasks.questions import Sample
from tests.helpers import questions, random_graph, triples

seeds = st.integers(0, 10_000)


def true_triples(graph):
    return triples(graph) | {(target, 0, source) for source, relation, target in triples(graph) if relation == 0}


@given(seeds, st.sampled_from(KINDS))
def test_no_negative_is_an_edge(seed, kind):
    graph = random_graph(seed, edges=300)
    false, found = corrupt(graph, graph.edges, kind, np.random.default_rng(seed))
    assert found.any() and not triples(graph.with_edges(false[found])) & true_triples(graph)
    assert (false.relation == graph.edges.relation).all()


def test_same_range_targets_are_drawn_by_frequency():
    graph = random_graph(0, edges=300)
    _, targets = edge_like(graph, np.full(20_000, 1), np.random.default_rng(0))
    expected = np.bincount(graph.edges.target[graph.edges.relation == 1], minlength=30) / graph.edge_counts[1]
    assert np.abs(np.bincount(targets, minlength=30) / 20_000 - expected).max() < 0.01


@given(seeds)
def test_no_distractor_is_true(seed):
    graph = random_graph(seed, edges=400)
    asked, true = infer_questions(graph, graph.edges, np.ones(4, bool)), true_triples(graph)
    for source, target, candidates, truth in zip(
        asked.source, asked.target, asked.candidates, asked.truth, strict=True
    ):
        assert [relation for relation in candidates if (source, relation, target) in true] == [truth]
    assert (asked.real.sum(axis=1) > 1).all()


def test_a_consequence_is_set_against_its_own_reversal():
    graph = random_graph(0, implies=["{source} leads {target}."])
    edges = graph.edges[(graph.edges.source != graph.edges.target)]
    asked = Consequence().questions(
        Sample(graph, edges, np.zeros(0), np.ones(4, bool), edges[:0], 4, np.random.default_rng(0))
    )
    assert len(asked) > 20 and 0 not in asked.relation  # a symmetric relation has no false statement here
    for row in range(len(asked)):
        ends = f"node {asked.source[row]}", f"node {asked.target[row]}"
        assert asked.statements[asked.truth[row]] == "{} leads {}.".format(*ends)
        assert asked.statements[asked.candidates[row, 1 - asked.answer[row]]] == "{1} leads {0}.".format(*ends)


@given(seeds, st.booleans())
def test_a_question_never_sees_its_edge_mirror_or_inverse(seed, timed):
    graph = random_graph(seed, nodes=12, edges=200, timed=timed)
    graph = replace(graph, relations=(*graph.relations[:3], graph.relations[3].model_copy(update={"inverse": "r2"})))
    asked, answered = judge_questions(graph, graph.edges, graph.edges[:0]), []
    for rows, shown, horizon in Hider(graph).stage(asked):
        answered += rows.tolist()
        assert horizon <= asked.cutoff[rows].min()
        for source, relation, target in zip(asked.source[rows], asked.relation[rows], asked.target[rows], strict=True):
            kin = {relation, {2: 3, 3: 2}.get(relation)}
            assert not {(a, each, b) for each in kin for a, b in ((source, target), (target, source))} & triples(shown)
    assert sorted(answered) == list(range(len(asked)))


@given(seeds)
def test_a_question_never_sees_its_label(seed):
    graph = random_graph(seed)
    asked = classify_questions(graph, np.flatnonzero(graph.label >= 0))
    for rows, shown, _ in Hider(graph).stage(asked):
        assert (shown.label[asked.source[rows]] == -1).all() and (shown.label >= 0).any()


@given(seeds, st.booleans())
def test_practice_hides_what_it_asks_and_every_relation_in_turn(seed, timed):
    graph = random_graph(seed, nodes=60, edges=500, timed=timed)
    practice, hidden = Practice(graph, seed), set()
    for number in range(6):
        edges, labels = practice.edge_round(number, 50), practice.label_round(number, 50)
        asked = edges.edges
        assert not (
            edges.graph.holds(asked.source, asked.relation, asked.target)
            | edges.graph.holds(asked.target, asked.relation, asked.source)
        ).any()
        assert (edges.graph.edge_counts[edges.shown == NONE] == 0).all() and (
            edges.graph.edge_counts[edges.shown == FEW] <= 20
        ).all()
        assert not (asked.time < edges.horizon).any()
        assert (labels.graph.label[labels.nodes] == -1).all()
        hidden |= set(np.flatnonzero(edges.shown == NONE))
    assert hidden == {0, 1, 2, 3}


@given(seeds, st.booleans(), st.sampled_from([0, 10_000]))
def test_a_context_depends_on_its_own_question_alone(seed, timed, contexts):
    graph = random_graph(seed, edges=200, timed=timed)
    hider = Hider(graph, contexts=contexts)
    edges = graph.edges[::10]
    for asked in (
        judge_questions(graph, edges, edges[:0]),
        infer_questions(graph, edges, np.ones(4, bool)),
        classify_questions(graph, np.flatnonzero(graph.label >= 0)),
        questions("rank", edges.source, relation=edges.relation, time=edges.time),
    ):
        for rows, shown, horizon in hider.stage(asked):
            ((_, alone, own_horizon),) = hider.stage(asked[rows[-1:]])
            assert triples(alone) == triples(shown) and (alone.label == shown.label).all() and own_horizon == horizon
            if asked.task.name == "rank":
                assert not shown.completes(asked.source[rows[-1]], asked.relation[rows[-1]], 1).any()


def test_practice_shows_labels_when_only_edges_have_dates():
    graph = random_graph(0, nodes=200, edges=500, timed=True)
    graph = replace(graph, nodes=replace(graph.nodes, time=np.full(200, np.nan)))
    labels = Practice(graph, 0).label_round(0, 700)
    assert labels.horizon == np.inf and len(labels.nodes) > 20
    assert (labels.graph.label >= 0).sum() > 0.7 * (graph.label >= 0).sum()


def test_practice_asks_about_undated_relations_of_a_dated_graph():
    graph = random_graph(0, nodes=60, edges=500, timed=True)
    graph = graph.with_edges(replace(graph.edges, time=np.where(graph.edges.relation == 1, np.nan, graph.edges.time)))
    assert set(Practice(graph, 0).edge_round(0, 100).edges.relation) == {0, 1, 2, 3}

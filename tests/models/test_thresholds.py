"""The heads here are untrained, as a run is on a graph that it never saw."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import softmax

from higpt_kit.config import load_config
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.store import Edges
from higpt_kit.models.explain import explain
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.llm.predictor import Ensemble
from higpt_kit.models.statements import without_names
from higpt_kit.models.thresholds import threshold
from higpt_kit.tasks.judge import Judge
from higpt_kit.tasks.rows import INFER, JUDGE
from tests.helpers import TOPICS, questions, random_graph

NODES = 600
GENRES = 19
SIBLING, FATHER, GENRE, NEW = range(4)
SCALE, BIAS = 0.7, 1.5


@pytest.fixture(scope="module")
def graph():
    """Nodes 0 to 18 are genres, of which each other node has about two. The last relation has no edges."""
    rng = np.random.default_rng(0)
    base = random_graph(0, nodes=NODES)
    words = [word for topic in TOPICS.values() for word in topic]
    text = [" ".join(rng.choice(words, 3)) for _ in range(NODES)]
    people = np.arange(GENRES, NODES)
    child = people[100:]
    father = rng.choice(people[:100], len(child))
    first, second = np.nonzero(np.triu(father[:, None] == father, 1))
    owner, genre = np.nonzero(rng.random((len(people), GENRES)) < 0.6 / np.arange(1, GENRES + 1))
    edges = Edges.of(father, np.full(len(child), FATHER), child)
    edges += Edges.of(child[first], np.full(len(first), SIBLING), child[second])
    edges += Edges.of(people[owner], np.full(len(owner), GENRE), genre)
    return replace(base, nodes=replace(base.nodes, text=text), edges=edges)


@pytest.fixture(scope="module")
def scorer_of(graph, encoder):
    config = load_config()
    nodes = NodeVectors(graph.nodes, encoder)
    model = GraphModel(nodes.centred.shape[1], config.encoder).eval()
    calibration = Calibration().with_weights("judge", False, graph_scale=SCALE, graph_bias=BIAS)
    heads = GraphPredictor(model, calibration)
    return lambda shown: Scorer(heads, Context(shown, config.sampler, 0, vectors=Vectors(shown, nodes, encoder)))


class Scorer(NamedTuple):
    heads: GraphPredictor
    context: Context

    def scores(self, asked):
        return self.heads.logits(self.context, asked)

    def triples(self, source, relation, target, cutoff, output):
        return self.heads.head_output(self.context, Edges.of(source, relation, target, cutoff), output)


def yes(scorer, source, relation, target, raw=False):
    """With `raw`, as the heads alone would answer."""
    asked = questions("judge", source, relation=np.full(len(source), relation), target=target)
    logits = scorer.triples(source, asked.relation, target, asked.cutoff, JUDGE) if raw else scorer.scores(asked)[:, 0]
    return SCALE * logits + BIAS > 0


def of(graph, relation):
    return graph.edges[graph.edges.relation == relation]


def without(graph, hidden):
    edges = graph.edges
    return graph.with_edges(edges[~graph.with_edges(hidden).holds(edges.source, edges.relation, edges.target)])


def test_a_threshold_admits_no_more_than_is_allowed():
    logits = np.array([3.0, 1.0, 2.0, 2.0, -1.0])
    assert [(logits > threshold(logits, allowed)).sum() for allowed in range(6)] == [0, 1, 1, 3, 4, 4]
    assert (logits > threshold(logits, 3, np.array([3, 1, 1, 1, 1]))).sum() == 1
    assert threshold(logits[:0], 0) == 0


@pytest.mark.parametrize("linking", [SIBLING, FATHER])
def test_a_relation_with_no_edges_holds_of_few_linked_pairs(graph, scorer_of, linking):
    scorer, edges = scorer_of(graph), of(graph, linking)
    for source, target in ((edges.source, edges.target), (edges.target, edges.source)):
        assert yes(scorer, source, NEW, target, raw=True).mean() > 0.25
        assert yes(scorer, source, NEW, target).mean() <= 0.1


def test_an_explanation_names_the_threshold(graph, scorer_of):
    scorer, edge = scorer_of(graph), of(graph, SIBLING)[:1]
    asked = questions("judge", edge.source, relation=np.array([NEW]), target=edge.target)
    assert explain(*scorer, asked, 1)["evidence"]["threshold"] < 0
    assert "threshold" not in explain(*scorer, replace(asked, target=np.array([GENRES + 1])), 1)["evidence"]


def test_pairs_that_nothing_links_keep_their_answers(graph, scorer_of):
    hidden = of(graph, SIBLING)[::10]
    asked = scorer_of(without(graph, hidden)), hidden.source, NEW, hidden.target
    assert yes(*asked).any() and (yes(*asked) == yes(*asked, raw=True)).all()


def test_an_inverse_may_share_pairs_if_the_table_or_examples_say_so(graph, scorer_of):
    edges = of(graph, FATHER)
    declared = Relation(name="child_of", description="A child.", inverse=graph.relations[FATHER].name)
    scorer = scorer_of(replace(graph, relations=(*graph.relations[:NEW], declared)))
    assert yes(scorer, edges.target, NEW, edges.source).mean() > 0.25
    scorer = scorer_of(graph.with_edges(graph.edges + Edges.of(edges.target[:10], np.full(10, NEW), edges.source[:10])))
    assert yes(scorer, edges.target[10:], NEW, edges.source[10:]).mean() > 0.8


def test_a_relation_with_no_edges_takes_few_answers_from_the_others(graph, scorer_of, monkeypatch):
    head_output = GraphPredictor.head_output

    def favouring_new(self, context, triples, output):
        return head_output(self, context, triples, output) + 10 * (triples.relation == NEW)

    monkeypatch.setattr(GraphPredictor, "head_output", favouring_new)
    hidden = graph.edges[::7]
    scorer = scorer_of(without(graph, hidden))
    candidates = np.tile(np.arange(4), (len(hidden), 1))
    asked = questions("infer", hidden.source, target=hidden.target, candidates=candidates)
    raw = np.stack([scorer.triples(asked.source, each, asked.target, asked.cutoff, INFER) for each in candidates.T], 1)
    scores = scorer.scores(asked)
    assert (raw.argmax(axis=1) == NEW).mean() > 0.1
    assert (scores.argmax(axis=1) == NEW).mean() <= 0.02
    np.testing.assert_allclose(scores[:, :NEW], raw[:, :NEW], atol=1e-3)


@pytest.mark.parametrize("hide_all", [False, True])
def test_with_few_targets_the_yeses_come_near_the_true_count(graph, scorer_of, hide_all):
    edges = of(graph, GENRE)
    owners = np.unique(edges.source)[::6]
    true = edges[np.isin(edges.source, owners)]
    source, target = np.repeat(owners, GENRES), np.tile(np.arange(GENRES), len(owners))
    # Each true edge is asked in a graph that lacks it, and either no other genre of its node or all of them.
    held = graph.holds(source, np.array(GENRE), target).reshape(-1, GENRES)
    turn = (np.cumsum(held, axis=1) * held).ravel() * (not hide_all)
    counts = np.zeros(2)
    for number in np.unique(turn):
        ends = source[turn == number], target[turn == number]
        hidden = true if hide_all else Edges.of(ends[0], np.full(len(ends[0]), GENRE), ends[1])
        scorer = scorer_of(without(graph, hidden))
        counts += [yes(scorer, ends[0], GENRE, ends[1], raw).sum() for raw in (False, True)]
    assert counts[1] > 3 * len(true)
    assert 0.65 < counts[0] / len(true) < 1.35


def test_a_one_way_relation_is_refused_in_reverse(graph, scorer_of):
    hidden = of(graph, FATHER)[::10]
    scorer = scorer_of(without(graph, hidden))
    scorer = scorer._replace(heads=deepcopy(scorer.heads))
    scorer.heads.model.pair_head.prior[..., -1] += 2  # the biases, so that the heads alone accept many reversed edges
    assert yes(scorer, hidden.target, FATHER, hidden.source, raw=True).mean() > 0.2
    assert yes(scorer, hidden.target, FATHER, hidden.source).mean() <= 0.1
    assert yes(scorer, hidden.source, FATHER, hidden.target).mean() > 0.85


def test_a_node_is_related_to_itself_only_where_most_are(graph, scorer_of):
    nodes = np.arange(200, NODES)
    scorer = scorer_of(graph)
    for relation in (SIBLING, NEW):
        assert yes(scorer, nodes, relation, nodes, raw=True).any()
        assert not yes(scorer, nodes, relation, nodes).any()
    looped = scorer_of(graph.with_edges(graph.edges + Edges.of(nodes[20:], np.full(len(nodes) - 20, NEW), nodes[20:])))
    assert yes(looped, nodes[:20], NEW, nodes[:20]).mean() > 0.5


@pytest.mark.parametrize("task", ["judge", "infer"])
def test_scores_ignore_the_batch_and_the_order_of_the_edges(graph, scorer_of, task):
    rng = np.random.default_rng(0)
    pairs = graph.edges[rng.permutation(len(graph.edges))[:12]]
    about = {"relation": np.arange(12) % 4} if task == "judge" else {"candidates": np.tile(np.arange(4), (12, 1))}
    asked = questions(task, pairs.source, target=pairs.target, **about)
    together = scorer_of(graph).scores(asked)
    other = scorer_of(graph)
    alone = [other.scores(asked[[row]]) for row in reversed(range(12))]
    np.testing.assert_allclose(together, np.concatenate(alone[::-1]), atol=1e-4)
    # A hub's edges are sampled in their stored order, so that order may move a probability a little.
    turned = scorer_of(graph.with_edges(graph.edges[::-1])).scores(asked)
    np.testing.assert_allclose(softmax(together, axis=1), softmax(turned, axis=1), atol=0.01)


def test_the_llm_cannot_turn_a_no_of_the_heads_into_yes():
    heads = np.log([[0.4, 0.6], [0.6, 0.4], [0.6, 0.4]])
    llm = np.log([[0.99, 0.01], [0.99, 0.01], [0.01, 0.99]])
    fused = np.exp(Ensemble.combined(Judge(), heads, llm, 0.5))[:, 0]
    assert fused[0] == pytest.approx(0.4) and fused[1] > 0.9 and fused[2] < 0.5


@pytest.mark.parametrize(
    ("statement", "source", "target", "expected"),
    [
        ("friendship is a state of a friend.", "friend", "friendship", "the target is a state of a the source."),
        ("art is part of smart art.", "art", "smart art", "the source is part of the target."),
        ("river has our source", "river", "our", "the source has the target source"),
        ("C++ came after C (1972).", "C++", "C (1972)", "the source came after the target."),
        ("北京是中国的首都", "北京", "中国", "the source是the target的首都"),
    ],
)
def test_names_are_replaced_as_whole_words(statement, source, target, expected):
    assert without_names(statement, source, target) == expected

from dataclasses import replace

import numpy as np
import pytest
import torch

from higpt_kit.features.pairs import PAIR_FEATURES, PairFeatures
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Edges
from higpt_kit.models.heads import PairEvidenceHead
from higpt_kit.tasks.rows import INFER, JUDGE
from tests.helpers import random_graph


def features_of(graph, encoder):
    return PairFeatures(Adjacency(graph), Vectors(graph, NodeVectors(graph.nodes, encoder), encoder))


def features(found, *triple):
    return dict(zip(PAIR_FEATURES, found(*np.array([triple]).T)[0], strict=True))


def test_a_path_that_predicts_a_relation_is_found(encoder):
    # a -r1-> b <-r2- c, twenty times; r3 joins a to c in all but the last.
    a = np.arange(20) * 3
    edges = Edges.of(a, a * 0 + 1, a + 1) + Edges.of(a + 2, a * 0 + 2, a + 1) + Edges.of(a, a * 0 + 3, a + 2)[:-1]
    found = features_of(replace(random_graph(0, nodes=60), edges=edges), encoder)
    right = features(found, 57, 3, 59)
    assert right["path_confidence"] == pytest.approx((19 / (20 + 4)) ** 0.5)
    assert right["paths"] == pytest.approx(np.log(2)) and right["linked"] == 0
    assert features(found, 59, 3, 57)["path_confidence"] == features(found, 57, 1, 59)["path_confidence"] == 0


def test_a_shared_fact_predicts_an_end(encoder):
    # Nodes 0 to 9 are r1 of node 20; all but node 0 are also r2 of node 21.
    some = np.arange(10)
    edges = Edges.of(some, some * 0 + 1, some * 0 + 20) + Edges.of(some, some * 0 + 2, some * 0 + 21)[1:]
    found = features_of(replace(random_graph(0), edges=edges), encoder)
    assert features(found, 0, 2, 21)["target_fact_rules_best"] == pytest.approx((9 / (10 + 3)) ** 0.5)
    assert features(found, 0, 2, 21)["target_count"] == pytest.approx(np.log(10))
    assert features(found, 15, 2, 21)["target_fact_rules_best"] == 0


@pytest.mark.parametrize("edges", [0, 1, 300])
def test_features_are_finite_and_ignore_the_batch(encoder, edges):
    graph = random_graph(1, edges=300)
    found, asked = (
        features_of(graph.with_edges(graph.edges[:edges]), encoder),
        np.random.default_rng(0).integers([[30], [4], [30]], size=(3, 200)),
    )
    together = found(*asked)
    assert together.shape == (200, len(PAIR_FEATURES)) and np.isfinite(together).all()
    np.testing.assert_allclose(together[:10], np.concatenate([found(*asked[:, [row]]) for row in range(10)]), atol=1e-3)


def test_a_symmetric_relation_scores_alike_both_ways(encoder):
    found, head = features_of(random_graph(2, edges=300), encoder), PairEvidenceHead()
    torch.manual_seed(0)
    for value in head.parameters():
        torch.nn.init.normal_(value, std=0.1)
    first, second = np.arange(15), np.arange(15, 30)
    there, back = (
        head(torch.tensor(found(a, first * 0, b)))[:, [INFER, JUDGE]] for a, b in ((first, second), (second, first))
    )
    torch.testing.assert_close(there, back, atol=1e-3, rtol=0)


def test_the_support_of_a_triple_is_the_edges_behind_its_rules(encoder):
    some = np.arange(10)
    edges = Edges.of(some, some * 0 + 1, some * 0 + 20) + Edges.of(some, some * 0 + 2, some * 0 + 21)[1:]
    edges += Edges.of(np.array([0]), np.array([3]), np.array([25]))  # which has nothing to do with it
    found = features_of(replace(random_graph(0), edges=edges), encoder)
    entries, weights = found.support(0, 2, 21)
    assert found.examples.adjacency.other[entries[weights > 0]].tolist() == [20]
    assert weights.max() == pytest.approx(9 / (10 + 3))

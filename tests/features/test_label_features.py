"""The label features against dense versions, written node by node."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from higpt_kit.config import SamplerSettings
from higpt_kit.features.context import Context
from higpt_kit.features.labels import LABEL_FEATURES, LabelFeatures
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.informativeness import agreement, direct_witnesses, sibling_witnesses
from tests.helpers import random_graph

NODES = 30


class Case:
    def __init__(self, seed, encoder):
        graph = random_graph(seed, NODES)
        graph = graph.with_edges(graph.edges[graph.edges.source != graph.edges.target])
        self.graph = replace(graph, label=np.where(graph.label < 0, -1, np.arange(NODES) // 10))
        self.vectors = Vectors(self.graph, NodeVectors(graph.nodes, encoder), encoder)
        self.context = Context(self.graph, SamplerSettings(), 0)
        self.reader = LabelFeatures(self.context, self.vectors)
        self.known = (self.graph.label[:, None] == np.arange(3)).astype(float)

    def features(self, candidates=(0, 1, 2)):
        found = self.reader(np.arange(NODES), np.tile(candidates, (NODES, 1)), np.full(NODES, np.inf))
        return dict(zip(LABEL_FEATURES, found.transpose(2, 0, 1), strict=True))

    def steps(self):
        """[nodes, nodes] three times: to any neighbour, to a like one, and to one that like nodes share."""
        graph = self.graph
        adjacency = self.context.adjacency
        direct = agreement(adjacency, direct_witnesses(adjacency)) ** 3
        sibling = agreement(adjacency, sibling_witnesses(adjacency)) ** 3
        entries = []
        for source, relation, target in zip(graph.edges.source, graph.edges.relation, graph.edges.target, strict=True):
            forward = 2 * relation
            backward = forward + (not graph.symmetric[relation])
            entries += [(source, forward, target, backward), (target, backward, source, forward)]
        near, alike, shared = np.zeros((3, NODES, NODES))
        for node, edge_type, other, opposite in entries:
            size = sum(entry[:2] == (node, edge_type) for entry in entries)
            far_size = sum(entry[:2] == (other, opposite) for entry in entries)
            near[node, other] += max(direct[edge_type], sibling[edge_type]) / size**0.5
            alike[node, other] += direct[edge_type] / size**0.5
            shared[node, other] += sibling[edge_type] / far_size**0.5
        return near / (near.sum(axis=1)[:, None] + 0.01), alike / (alike.sum(axis=1)[:, None] + 0.05), shared


@pytest.fixture(scope="module", params=[0, 1])
def case(request, encoder):
    return Case(request.param, encoder)


def assert_relative(found, scores):
    np.testing.assert_allclose(found, scores - scores.max(axis=1, keepdims=True), atol=2e-3)


def test_votes_are_the_shares_of_labels_along_weighted_steps(case):
    _, alike, shared = case.steps()
    series = sum(np.linalg.matrix_power(0.8 * alike, power) for power in range(8))
    tallies = {
        "votes": alike @ case.known,
        "sibling_votes": shared @ shared.T @ case.known,
        "spread_votes": alike @ series @ (0.2 * case.known),
        "spread_beliefs": alike @ series @ (0.2 * case.reader.signals.beliefs),
    }
    found = case.features()
    for name, tally in tallies.items():
        mass = tally.sum(axis=1, keepdims=True)
        assert_relative(found[name], np.log(tally / (mass + 0.002) + 0.02))
        np.testing.assert_allclose(found[f"{name}_mass"][:, :1], np.log1p(20 * mass), atol=1e-3)


def test_text_features_are_ridge_regressions_on_the_labelled_nodes(case):
    near = case.steps()[0]
    nodes = case.vectors.nodes
    surroundings = np.hstack([nodes.centred, near @ nodes.white, near @ near @ nodes.white, near @ case.known])
    labelled = case.graph.label >= 0
    for name, inputs in (("text", nodes.centred), ("text_and_surroundings", surroundings)):
        assert_relative(case.features()[name], Ridge(1).fit(inputs[labelled], case.known[labelled]).predict(inputs))


def test_words_and_prototypes_are_standardised_cosines(case):
    centred = case.vectors.nodes.centred
    means = np.array([centred[case.graph.label == label].mean(axis=0) for label in range(3)])
    queries = {"words": case.vectors.labels + case.vectors.typed_labels, "prototype": means - means.mean(axis=0)}
    for name, query in queries.items():
        cosines = centred @ query.T
        assert_relative(case.features()[name], (cosines - cosines.mean(axis=0)) / (cosines.std(axis=0) + 0.005))


def test_counts_cover_the_candidates_and_ignore_padding(case):
    counts = case.known.sum(axis=0)[[1, 0]]
    found = case.features((1, 0, -1))
    assert_relative(found["frequency"][:1, :2], np.log1p(counts)[None])
    assert found["log_examples"] == pytest.approx(np.log1p(counts.mean()))
    for name, values in case.features((1, 0)).items():
        np.testing.assert_allclose(found[name][:, :2], values, atol=1e-6)

"""The structural controls, each beside a slow and obvious version or a planted truth."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Edges
from higpt_kit.models.controls.structure import Factorisation, PathVote, TwoStepPaths, propagate_labels
from tests.helpers import random_graph, triples

seeds = st.integers(0, 10_000)


@given(seeds)
def test_two_step_paths_are_a_noisy_or_of_confidences(seed):
    graph = random_graph(seed, nodes=10, edges=40)
    graph = graph.with_edges(graph.edges[graph.edges.source != graph.edges.target])
    steps = [(source, (relation, True), target) for source, relation, target in triples(graph)]
    steps += [(target, (relation, relation == 0), source) for source, relation, target in triples(graph)]
    walks = defaultdict(list)
    for start, first, middle in steps:
        for other, second, end in steps:
            if other == middle and (end, second) != (start, (first[0], first[0] == 0 or not first[1])):
                walks[first, second].append((start, end))
    paths = TwoStepPaths(Adjacency(graph))
    source, target = np.nonzero(~np.eye(10, dtype=bool))
    for relation in (0, 1):
        true = {(start, end) for start, step, end in steps if step == (relation, True)}
        expected = Counter()
        for pairs in walks.values():
            for pair in pairs:
                expected[pair] -= np.log(1 - sum(each in true for each in pairs) / (len(pairs) + 5))
        found = paths.triples(source, np.full(len(source), relation), target)
        assert found == pytest.approx([expected[pair] for pair in zip(source, target, strict=True)])
        assert paths.ranking(0, relation, 1)[1:] == pytest.approx(found[source == 0])
        assert paths.ranking(0, relation, 0)[1:] == pytest.approx(found[target == 0])


@pytest.mark.parametrize("peers_only", [False, True])
def test_the_vote_finds_the_path_that_predicts_among_larger_ones_that_do_not(peers_only):
    rng, tracks = np.random.default_rng(0), np.arange(200)
    albums, formats = 200 + tracks // 10, 220 + rng.integers(2, size=200)
    edges = Edges.of(np.tile(tracks, 2), np.repeat([1, 2], 200), np.concatenate([albums, formats]))
    adjacency = Adjacency(random_graph(0, nodes=222).with_edges(edges))
    genre = rng.integers(4, size=20)[tracks // 10]
    known, asked = tracks[tracks % 10 < 7], tracks[tracks % 10 >= 7]
    answers = sparse.csr_array((np.ones(len(known)), (known, genre[known])), shape=(222, 4))
    assert (PathVote(adjacency, answers, 100, peers_only)(asked).toarray().argmax(axis=1) == genre[asked]).all()


def test_label_propagation_approaches_its_closed_form():
    graph = random_graph(0)
    links = Adjacency(graph).matrix().sign()
    labels = np.eye(3)[graph.label] * (graph.label >= 0)[:, None]
    scale = np.diag(links.sum(axis=1).clip(1) ** -0.5)
    expected = np.linalg.solve(np.eye(30) - 0.9 * scale @ links.toarray() @ scale, labels)
    asked = np.flatnonzero((graph.label < 0) & (links.sum(axis=1) > 0))
    found = propagate_labels(links, sparse.csr_array(labels), links[asked])
    assert found == pytest.approx(expected[asked] / expected[asked].sum(axis=1, keepdims=True), abs=0.01)


def test_factorisation_fills_in_hidden_edges():
    users, items = np.ogrid[:400, :400]
    alike = users % 16 == items % 16
    shown = alike & (np.random.default_rng(0).random(alike.shape) < 0.8)
    scores = Factorisation(sparse.csr_array(shown * 1.0))(users, items)
    assert scores[alike & ~shown].min() > scores[~alike].max()
    assert not Factorisation(sparse.csr_array((400, 400)))(users, items).any()

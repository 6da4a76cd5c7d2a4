from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.config import HeldOut
from higpt_kit.data.folder import load_graph
from higpt_kit.errors import InputError
from higpt_kit.graph.duplicates import families
from higpt_kit.graph.splits import HOLDOUT_EDGES, make_split
from higpt_kit.graph.store import TEST, TRAIN, VALID
from tests.helpers import random_graph

seeds = st.integers(0, 10_000)


@given(seeds, st.integers(8, 30))
def test_relations_split_by_family(seed, count):
    graph = random_graph(seed, nodes=300, edges=60 * count, relations=count)
    edges, relations = graph.edges, list(graph.relations)
    # Relation 2 becomes the inverse of 1, and 4 a rewording of 3.
    first = edges[edges.relation == 1]
    edges = edges[edges.relation != 2] + replace(
        first, source=first.target, target=first.source, relation=first.relation + 1
    )
    relations[4] = relations[4].model_copy(update={"description": relations[3].description + "s"})
    graph = replace(graph, edges=edges, relations=tuple(relations))
    side = make_split(graph, "auto", seed).side
    assert side[1] == side[2] and side[3] == side[4]
    assert (side == TEST).sum() >= 3 and (side == VALID).any()
    assert (graph.edge_counts[side == TEST] >= HOLDOUT_EDGES).all()
    family = families(graph)
    assert side[family == np.bincount(family, graph.edge_counts).argmax()].max() == TRAIN


def test_shares_and_a_frequent_test_relation():
    graph = load_graph("wordnet")
    for seed in range(5):
        side = make_split(graph, "auto", seed).side
        assert np.bincount(side).tolist() == [11, 3, 3]
        assert graph.edge_counts[side == TEST].max() >= np.sort(graph.edge_counts)[-5]


def test_too_few_relations_is_explained():
    split = make_split(random_graph(0, relations=2), "auto", 0)
    assert split.held_out == HeldOut() and "holdout=NAME" in split.notes[0]


def test_an_unknown_holdout():
    with pytest.raises(InputError, match="Did you mean 'r1'"):
        make_split(random_graph(0), HeldOut(test=("R1",)), 0)


@given(seeds)
def test_a_pair_of_nodes_is_in_one_split_whatever_else_there_is(seed):
    graph = random_graph(seed, edges=300)
    edges = make_split(graph, "none", seed).graph.edges
    pairs = graph.pair_keys(edges.source, edges.target)
    assert len(set(zip(pairs, edges.split, strict=True))) == len(set(pairs))
    assert (make_split(graph.with_edges(graph.edges[::2]), "none", seed).graph.edges.split == edges.split[::2]).all()


@given(seeds)
def test_splits_follow_time(seed):
    edges = make_split(random_graph(seed, timed=True), "none", seed).graph.edges
    assert (np.diff(edges.split[np.argsort(edges.time)]) >= 0).all()
    assert edges.time[edges.split == TRAIN].max() < edges.time[edges.split == TEST].min()


@given(seeds)
def test_the_training_view_holds_nothing_held_out(seed):
    graph = random_graph(seed, edges=300, inverse="r3", contrast="Unlike R3, it lasts.")
    split = make_split(graph, HeldOut(valid=("r1",), test=("r3",)), seed)
    view, edges = split.view(TRAIN), split.graph.edges
    assert list(view.relation_index) == ["r0", "r2"]
    assert "r3" not in repr(view.relations).lower().replace(view.relations[0].description, "")
    assert len(view.edges) == (np.isin(edges.relation, (0, 2)) & (edges.split == TRAIN)).sum()
    assert (view.label[split.graph.label_split != TRAIN] == -1).all()
    assert [view.labels[label] for label in view.label if label >= 0] == [
        graph.labels[label] for label in graph.label[view.label >= 0]
    ]


@given(seeds, st.booleans())
def test_label_splits_follow_label_time_and_not_the_nodes_dates(seed, timed):
    graph = random_graph(seed, nodes=100, timed=timed)
    when = np.random.default_rng(seed).permutation(100).astype(float)
    split = make_split(replace(graph, nodes=replace(graph.nodes, label_time=when)), "none", seed).graph.label_split
    in_order = split[graph.label >= 0][np.argsort(when[graph.label >= 0])]
    assert (np.diff(in_order) >= 0).all()
    assert set(in_order) == {TRAIN, VALID, TEST}

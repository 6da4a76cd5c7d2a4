from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.data.folder import load_graph
from higpt_kit.graph.store import Edges
from higpt_kit.tasks.negatives import linked, swapped
from tests.helpers import random_graph

seeds = st.integers(0, 10_000)


@given(seeds, st.booleans())
def test_a_linked_negative_is_false_and_another_relation_visibly_joins_it(seed, timed):
    graph = random_graph(seed, edges=300, timed=timed)
    asked, visible = graph.edges[::2], graph.edges[1::2]
    false, found = linked(graph, asked, visible, np.random.default_rng(seed))
    assert found.mean() > 0.5
    assert (false.relation == asked.relation).all()
    false = false[found]
    assert not graph.holds(false.source, false.relation, false.target).any()
    joins = graph.pair_keys(false.source, false.target)[:, None] == graph.pair_keys(visible.source, visible.target)
    joins &= false.relation[:, None] != visible.relation
    joins &= ~(visible.time >= false.time[:, None])
    assert joins.any(axis=1).all()


def test_linked_negatives_fit_the_types_or_are_not_found(graph_path):
    graph, rng = load_graph(graph_path), np.random.default_rng(0)
    false, found = linked(graph, graph.edges, graph.edges, rng)
    assert found.all()
    assert graph.fits(false.source, false.relation, false.target).all()
    cites = graph.edges[graph.edges.relation == graph.relation_index["cites"]]
    found = linked(graph, graph.edges, cites, rng)[1]
    assert set(graph.edges.relation[found]) == {graph.relation_index["replies"]}
    assert not linked(graph, graph.edges, cites[:0], rng)[1].any()


@given(seeds, st.booleans())
def test_swapped_negatives_have_exactly_the_ends_of_their_true_edges(seed, timed):
    graph = random_graph(seed, edges=300, timed=timed)
    asked = graph.edges[::3]
    false, found = swapped(graph, asked, np.random.default_rng(seed))
    assert found.mean() > 0.8
    true, false = asked[found], false[found]
    assert not graph.holds(false.source, false.relation, false.target).any()
    assert (false.source == true.source).all()
    assert Counter(zip(false.relation, false.target, strict=True)) == Counter(
        zip(true.relation, true.target, strict=True)
    )


def test_a_dominant_target_is_matched_only_as_far_as_the_others_go():
    edges = Edges.of(np.arange(20), np.ones(20), np.repeat([20, 21], [16, 4]))
    found = swapped(random_graph(0).with_edges(edges), edges, np.random.default_rng(0))[1]
    assert Counter(edges.target[found]) == {20: 4, 21: 4}

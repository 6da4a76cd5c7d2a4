from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.config import SamplerSettings
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.informativeness import informativeness
from higpt_kit.graph.sampler import Sampler
from higpt_kit.graph.store import Edges
from tests.helpers import random_graph

seeds = st.integers(0, 10_000)


def drawn(graph, nodes, cutoff=np.inf, seed=0, **settings):
    """For each node, its sampled (edge type, neighbour, edge)."""
    sampler = Sampler(Adjacency(graph), SamplerSettings(**settings), seed)
    owner, entry = sampler.neighbours(np.array(nodes), np.full(len(nodes), cutoff))
    found = np.stack([sampler.adjacency.edge_type, sampler.adjacency.other, sampler.adjacency.edge], axis=1)[entry]
    return [list(map(tuple, found[owner == index].tolist())) for index in range(len(nodes))]


def incident(graph, node, cutoff=np.inf):
    """The slow, obvious list of a node's (edge type, neighbour, edge)."""
    edges = graph.edges
    for index, (source, relation, target) in enumerate(zip(edges.source, edges.relation, edges.target, strict=True)):
        if not edges.time[index] >= cutoff:
            if source == node:
                yield 2 * relation, target, index
            if target == node:
                yield 2 * relation + (relation != 0), source, index


@given(seeds, st.integers(1, 12), st.integers(1, 6), st.sampled_from([np.inf, 7, 0]))
def test_quotas_cap_and_time(seed, per_hop, per_relation, cutoff):
    graph = random_graph(seed, edges=300, timed=True)
    for node, got in enumerate(drawn(graph, range(30), cutoff, seed, per_hop=per_hop, per_relation=per_relation)):
        available = list(incident(graph, node, cutoff))
        assert not Counter(got) - Counter(available)
        assert max(Counter(edge_type for edge_type, _, _ in got).values(), default=0) <= per_relation
        assert len(got) == min(
            per_hop,
            sum(min(count, per_relation) for count in Counter(edge_type for edge_type, _, _ in available).values()),
        )


@given(seeds)
def test_a_sample_depends_on_the_seed_and_not_on_the_batch(seed):
    graph = random_graph(seed, edges=400)
    assert (
        drawn(graph, [5, 0, 9], seed=seed)[1] == drawn(graph, [0], seed=seed)[0] != drawn(graph, [0], seed=seed + 1)[0]
    )


@given(seeds)
def test_selecting_equals_sampling_afresh(seed):
    sampler = Sampler(Adjacency(random_graph(seed, timed=True)), SamplerSettings(), seed)
    nodes, cutoff, which = np.arange(30), np.arange(30) % 3 * 8.0, np.array([4, 17, 4, 2])
    chosen, fresh = sampler.sample(nodes, cutoff, 2).select(which), sampler.sample(nodes[which], cutoff[which], 2)
    assert (chosen.nodes == fresh.nodes).all() and (chosen.asked == fresh.asked).all()
    for one, other in zip(chosen.hops, fresh.hops, strict=True):
        assert all((value == vars(other)[name]).all() for name, value in vars(one).items())


def star(relation, extra=((), (), ())):
    graph = random_graph(0, nodes=400)
    spokes = np.arange(1, len(relation) + 1)
    return replace(
        graph,
        label=np.full(400, -1),
        edges=Edges.of(spokes * 0, np.array(relation), spokes) + Edges.of(*map(np.array, extra)),
    )


def test_a_rare_relation_gets_in_first():
    graph = star([1] * 100 + [2] * 100 + [3])
    assert drawn(graph, [0], per_hop=3)[0][0][:2] == (6, 201)
    assert all(edge_type != 6 for edge_type, _, _ in drawn(graph, [0], drop_sparse=True)[0])


@pytest.mark.parametrize(("fanout", "count"), [(0, 0), (2, 2), ("all", 10)])
def test_fanout_overrides_the_quota_but_not_the_cap(fanout, count):
    graph = replace(star([1] * 50), relations=random_graph(0, fanout=fanout).relations)
    assert len(drawn(graph, [0])[0]) == count


def test_hubs_are_drawn_less():
    graph = star([1, 1], ([1] * 300, [2] * 300, range(50, 350)))
    picks = Counter(drawn(graph, [0], seed=seed, per_relation=1)[0][0][1] for seed in range(200))
    assert 0 < picks[1] < 40


@pytest.mark.parametrize("method", ["agreement", "mutual_information"])
def test_a_relation_that_keeps_labels_is_more_informative(method):
    graph = random_graph(0, nodes=300, edges=4000)
    edges = graph.edges
    graph = graph.with_edges(edges[(edges.relation != 1) | (graph.label[edges.source] == graph.label[edges.target])])
    score = informativeness(Adjacency(graph), method)
    assert score[2] > 0.8 and score[4] < 0.2

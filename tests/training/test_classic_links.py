"""The classic methods in the service of the main model."""

import json

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from higpt_kit import HiGPT, InputError, load_graph
from higpt_kit.classic.extra_features import ExtraFeatures
from higpt_kit.config import SamplerSettings, load_config
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.graph.store import TRAIN
from higpt_kit.models import ranking
from higpt_kit.models.graph_predictor import pair_features
from higpt_kit.pipeline.job import load_data
from tests.helpers import questions, random_graph, social, write_graph


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    """Users have no text, and only a post's price tells its label."""
    rows = social()
    for number, node in enumerate(rows["nodes"]):
        band = number // 12 % 3
        node |= {"price": 10**band + number / 100, "label": node["label"] and f"band {band}"}
        node["text"] *= node["type"] == "post"
    return write_graph(tmp_path_factory.mktemp("graphs") / "priced", **rows)


def accuracy(run):
    return next(
        row["value"] for row in json.loads((run / "report.json").read_text())["rows"] if row["task"] == "classify"
    )


def test_columns_distant_nodes_and_compression(train, priced):
    run = train(f"graph={priced}", "columns=own", "sampler.distant=2", "compress=post")
    model = HiGPT.from_pretrained(run, engine="graph")
    assert 90 < len(model.graph.nodes) < 180 and accuracy(run) > 0.6 and model.classify("p21").answer == "band 0"


def test_embeddings(train, priced, monkeypatch):
    run = train(f"graph={priced}", "embeddings=features,candidates", "xgcn.epochs=3", "xgcn.hidden=16", "holdout=none")
    model = HiGPT.from_pretrained(run, engine="graph")
    assert accuracy(run) < 0.6  # without the columns
    vectors, users = model._answerer.nodes, model.graph.nodes.type == 1
    without = NodeVectors(model.graph.nodes, model._answerer.model.encoder)
    assert (np.abs(vectors.raw(users) - without.raw(users)).max(axis=1) > 0.01).all()
    np.testing.assert_allclose(vectors.raw(~users), without.raw(~users), atol=1e-5)
    monkeypatch.setattr(ranking, "SCORE_ALL", 0)
    monkeypatch.setattr(ranking, "_EACH", 3)
    question = questions(
        "rank", np.array([np.argmax(~users)]), relation=np.array([model.graph.relation_index["cites"]])
    )
    proposed = np.argsort(-np.where(users, -np.inf, vectors.linking @ vectors.linking[question.source[0]]))[:3]
    context = model._answerer.context
    assert set(proposed) <= set(ranking._shortlist(context, context.cached(pair_features), question)[0])


def test_aggregates_read_training_edges_alone(priced, encoder):
    graph, config = load_graph(priced), load_config(None, ["columns=aggregated"])
    extra_features = ExtraFeatures(config, ["wrote", "cites"])
    shown = (graph.edges.split == TRAIN) & np.isin(list(graph.relation_index), extra_features.trained)[
        graph.edges.relation
    ]
    whole, training, fewer = (
        extra_features.node_vectors(graph.with_edges(edges), encoder).centred
        for edges in (graph.edges, graph.edges[shown], graph.edges[shown][1:])
    )
    assert np.array_equal(whole, training) and not np.array_equal(whole, fewer)


def test_links_that_would_show_the_future_are_refused(tmp_path):
    rows = social()
    rows["edges"] = [edge | {"time": number, "split": ""} for number, edge in enumerate(rows["edges"])]
    with pytest.raises(InputError, match="what came after"):
        load_data(load_config(None, [f"graph={write_graph(tmp_path, **rows)}", "compress=post"]))


def test_distant_nodes_are_those_that_contribute_most():
    graph, vectors = random_graph(0, nodes=40, edges=60), np.random.default_rng(0).normal(size=(40, 4))
    sampler = Context(graph, SamplerSettings(per_hop=100, per_relation=100, distant=1), 0).sampler
    owner, other, _ = sampler.reach(np.arange(40), np.full(40, np.inf), vectors)
    distance = shortest_path(sampler.adjacency.matrix().toarray(), unweighted=True)
    for node in range(40):
        second = np.flatnonzero(distance[node] == 2)
        found = other[(owner == node) & (distance[node, other] == 2)]
        assert found.tolist() == second[np.argsort(-vectors[second] @ vectors[node])[:1]].tolist()
    assert (distance[owner, other] == 3).any() and distance[owner, other].max() == 3

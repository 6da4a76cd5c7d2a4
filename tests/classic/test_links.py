import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from higpt_kit import Embeddings, InputError, embed, read_graph
from higpt_kit.classic.links.baselines import resource_allocation
from higpt_kit.classic.links.holdout import hold_out
from higpt_kit.classic.links.scoring import retrieval, sampled_recall
from higpt_kit.classic.links.xgcn import XGCN
from higpt_kit.config.classic import XGCNSettings
from higpt_kit.graph.store import Nodes
from higpt_kit.training.fitting import Fitted
from tests.helpers import communities, plain_graph, write_graph

QUICK = {"hidden": 64, "width": 16, "epochs": 40, "learning_rate": 0.01}
STORED = Path(__file__).parents[1] / "stored_embeddings"


@given(st.integers(0, 99))
def test_held_out_links_leave_both_ends_more_than_three(seed):
    links = hold_out(graph := plain_graph(communities(60, degree=5, seed=seed)), seed, 50)
    held = links.valid + links.test
    assert links.valid.nnz and links.test.nnz and np.diff(links.test.indptr).max() == 1
    whole = links.train + held + held.T
    assert whole.max() == 1 and whole.nnz == 2 * (graph.edges.source != graph.edges.target).sum()
    assert links.train.sum(axis=1)[np.concatenate(held.nonzero())].min() > 3


def test_metrics_by_hand():
    def scorer(items):
        return lambda sources: -torch.as_tensor(items).float().repeat(len(sources), 1)

    known, wanted = (sparse.csr_array((np.ones(len(c)), ([0] * len(c), c)), shape=(8, 8)) for c in ([1], [3, 6]))
    found = retrieval(scorer, np.arange(8), known, wanted, [1, 2, 20])  # the order is 2, 3, 4, 5, 6, 7
    assert [found[f"recall_{k}"][0] for k in (1, 2, 20)] == [0, 0.5, 1]
    assert found["ndcg_2"][0] == pytest.approx(1 / np.log2(3) / (1 + 1 / np.log2(3)))
    assert sampled_recall(scorer, np.arange(8), known, wanted, [3], 300)["recall_3"].tolist() == [1, 0]


def test_resource_allocation():
    links = hold_out(plain_graph(communities(60)), 0, 5)
    a = links.train.toarray()
    np.testing.assert_allclose(
        resource_allocation(links)(np.arange(60))(np.arange(60)), a / a.sum(axis=0) @ a, atol=1e-6
    )


def test_the_table_has_no_gradient_and_refreshes_on_schedule():
    model = XGCN(hold_out(plain_graph(communities(60)), 0, 5), XGCNSettings(hidden=8, refreshes=2, whiten=False), 0)
    assert not model.table.requires_grad and all(len(each) != 60 for each in model.parameters())
    best, when = torch.ones(60, 64), []
    for step in range(1, 20):
        before = model.table
        model.refresh(Fitted(kept=best, best_step=min(step, 9), steps=step))
        when += [step] * (model.table is not before)
    assert when == [3, 6, 13, 17] and torch.equal(model.table, model.spread.times(best))


@pytest.mark.parametrize("settings", [{}, {"propagation": "pagerank"}, {"loss": "softmax"}])
def test_it_learns_the_communities(settings):
    found = embed(plain_graph(communities(240, 12)), **QUICK | settings, baselines=["popularity"], negatives=50)
    recall = {
        (row["system"], row["negatives"]): row["value"] for row in found.report["rows"] if row["metric"] == "recall_20"
    }
    assert recall["xgcn", 50] >= recall["xgcn", "all"] > 0.7 and recall["popularity", "all"] < 0.3


def test_the_commands_on_users_and_items(higpt, tmp_path):
    pairs = pd.DataFrame(communities(240, 6, 20), columns=["user", "item"])
    pairs.to_csv(tmp_path / "bought.csv", index=False)
    settings = [f"{name}={value}" for name, value in QUICK.items()]
    status, out, _ = higpt(
        "embed", tmp_path / "bought.csv", "--out", tmp_path / "e", *settings, "--k", "5,20", "--json"
    )
    recall = {row["system"]: row["value"] for row in json.loads(out)["rows"] if row["metric"] == "recall_20"}
    assert (
        status == 0
        and len(recall) == 5
        and min(recall["xgcn"], recall["resource_allocation"]) > 0.65 > 3 * recall["popularity"]
    )
    rows = [json.loads(line) for line in higpt("recommend", tmp_path / "e", "--node", "7", "--k", "3")[1].splitlines()]
    assert [(row["type"], row["rank"], row["target_type"], int(row["target_id"]) % 6) for row in rows] == [
        ("user", n, "item", 1) for n in (1, 2, 3)
    ]
    every = Embeddings.load(tmp_path / "e").recommend(k=1000)
    assert not set(zip(every["id"].astype(int), every["target_id"].astype(int), strict=True)) & set(
        map(tuple, pairs.values)
    )
    assert (
        higpt("recommend", tmp_path / "e", "--out", tmp_path / "all.csv")[0] == 0
        and len(pd.read_csv(tmp_path / "all.csv")) == 2400
    )
    assert "no node 'nobody'" in higpt("recommend", tmp_path / "e", "--node", "nobody")[2]
    assert higpt("recommend", tmp_path)[0] == higpt("embed", tmp_path / "bought.csv", "--out", tmp_path / "e")[0] == 2
    with pytest.raises(InputError, match="too sparse"):
        embed(plain_graph([(0, 1), (1, 2)]))


def test_an_id_of_two_types_needs_the_flag(higpt, tmp_path):
    nodes = Nodes(["1", "1", "2"], ("shop", "user"), np.array([0, 1, 1]), [""] * 3, np.full(3, np.nan), {})
    known = sparse.csr_array((3, 3), dtype=np.float32)
    Embeddings(nodes, np.eye(3, dtype=np.float32), known, np.ones(3, bool), {"graph": "g"}).save(tmp_path / "e")
    assert "as in --type shop" in higpt("recommend", tmp_path / "e", "--node", "1")[2]
    out = higpt("recommend", tmp_path / "e", "--node", "1", "--type", "user")[1]
    assert {json.loads(line)["type"] for line in out.splitlines()} == {"user"}


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """A node's group is its id modulo 4. Users like their own group's films, and dislike the next group's."""
    rng = np.random.default_rng(0)
    sizes = {"user": 80, "film": 120, "tag": 24}
    nodes = [{"id": number, "type": kind, "text": ""} for kind, size in sizes.items() for number in range(size)]
    relations = {
        "likes": ("user", "film", 12, 0),
        "dislikes": ("user", "film", 8, 1),
        "tagged": ("film", "tag", 3, 0),
    }
    edges = [
        {"source_type": source, "relation": name, "target_type": target, "source_id": node, "target_id": other}
        for name, (source, target, count, shift) in relations.items()
        for node in range(sizes[source])
        for other in rng.choice(np.arange((node + shift) % 4, sizes[target], 4), count, replace=False)
    ]
    table = {name: f"The {source} {name} the {target}." for name, (source, target, *_) in relations.items()}
    return read_graph(write_graph(tmp_path_factory.mktemp("graphs") / "films", nodes, edges, table))


@pytest.fixture(scope="module")
def film_vectors(films, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    embed(films, **QUICK, k=3, baselines=["resource_allocation"]).save(folder)
    return folder


def kinds_of(found):
    return set(zip(found["type"], found["relation"], found["target_type"], strict=True))


@pytest.mark.parametrize(
    ("relation", "kinds", "shift"),
    [
        (None, ("user", "likes", "film"), 0),
        ("dislikes", ("user", "dislikes", "film"), 1),
        ("tagged", ("film", "tagged", "tag"), 0),
    ],
)
def test_each_relation_gives_its_own_targets_and_reports_their_recall(films, film_vectors, relation, kinds, shift):
    embeddings = Embeddings.load(film_vectors)
    found = embeddings.recommend(k=3, relation=relation)
    assert kinds_of(found) == {kinds}
    assert ((found["id"].astype(int) + shift) % 4 == found["target_id"].astype(int) % 4).mean() > 0.9

    test = hold_out(films, 0, 10_000).test
    found = replace(embeddings, known=embeddings.known - test - test.T).recommend(k=3, relation=relation)
    offered = set(zip(found["id"], found["target_id"], strict=True))
    edges = films.edges[films.edges.relation == films.relation_index[kinds[1]]]
    edges = edges[test[edges.source, edges.target] > 0]
    ids = np.array(films.nodes.ids)
    hits = pd.Series([pair in offered for pair in zip(ids[edges.source], ids[edges.target], strict=True)])
    rows = embeddings.report["other_relations" if relation else "rows"]
    reported = next(row for row in rows if (row["relation"], row["system"]) == (kinds[1], "xgcn"))
    assert reported["metric"] == "recall_3"
    assert reported["value"] == pytest.approx(hits.groupby(edges.source).mean().mean(), abs=1e-4)
    assert hits.any()


def test_a_node_follows_a_relation_of_its_type(higpt, film_vectors):
    def kinds(*arguments):
        out = higpt("recommend", film_vectors, "--node", "1", *arguments)[1]
        return kinds_of(pd.DataFrame(map(json.loads, out.splitlines())))

    assert kinds() == {("user", "likes", "film")}
    assert kinds("--relation", "tagged") == kinds("--type", "film") == {("film", "tagged", "tag")}
    assert kinds("--type", "tag") == {("tag", "^tagged", "film")}
    assert kinds("--type", "film", "--relation", "likes") == {("film", "^likes", "user")}
    assert "no likes edge" in higpt("recommend", film_vectors, "--node", "1", "--type", "tag", "--relation", "likes")[2]
    assert "among likes, dislikes, tagged" in higpt("recommend", film_vectors, "--relation", "like")[2]


def test_the_default_relation_can_be_chosen(films):
    found = embed(films, **QUICK | {"epochs": 1}, relation="tagged", baselines=["popularity"])
    assert {row["relation"] for row in found.report["rows"]} == set(found.recommend()["relation"]) == {"tagged"}
    with pytest.raises(InputError, match="no test link of a relation 'tags'"):
        embed(films, relation="tags")


def test_embeddings_of_format_1_open_and_offer_users_films(higpt):
    embeddings = Embeddings.load(STORED / "format-1")
    found = embeddings.recommend(k=3)
    assert set(found["target_type"][found["type"] == "user"]) == {"film"}
    assert not (found["type"] == found["target_type"]).any()
    # What their release answered, less the nodes of other types.
    before = pd.read_json(STORED / "format-1.jsonl", lines=True)
    assert "user" in set(before["target_type"][:3])
    before = before[before["target_type"] == "film"]
    now = embeddings.recommend(["u0"], k=100)
    assert now["target_id"].tolist() == before["target_id"].tolist()
    np.testing.assert_allclose(now["score"], before["score"], atol=1e-4)
    assert "without relations" in higpt("recommend", STORED / "format-1", "--relation", "likes")[2]

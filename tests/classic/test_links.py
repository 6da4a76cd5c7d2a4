import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from higpt_kit import Embeddings, InputError, embed
from higpt_kit.classic.fitting import Fitted
from higpt_kit.classic.links.baselines import resource_allocation
from higpt_kit.classic.links.holdout import hold_out
from higpt_kit.classic.links.scoring import retrieval, sampled_recall
from higpt_kit.classic.links.xgcn import XGCN
from higpt_kit.classic.settings import XGCNSettings
from higpt_kit.graph.store import Nodes
from tests.helpers import communities, plain_graph

QUICK = {"hidden": 64, "width": 16, "epochs": 40, "learning_rate": 0.01}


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

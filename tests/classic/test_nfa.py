import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from higpt_kit import InputError, nfa, save_graph
from higpt_kit.classic.hops import pure_hops, simple_adjacency
from tests.helpers import plain_graph, social, write_graph

PAIRS = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=40)


@given(PAIRS, st.integers(0, 99))
def test_aggregates_match_a_loop(pairs, seed):
    rng = np.random.default_rng(seed)
    x, c = np.where(rng.random(12) < 0.3, np.nan, rng.normal(size=12)), np.append(rng.choice(["a", "b", ""], 11), "a")
    table = nfa(plain_graph(pairs, x=x, c=c, label=c))
    assert not table.filter(like="label").size
    for node, row in table.iterrows():
        near = sorted({other for pair in pairs if node in pair for other in pair} - {node})
        numbers, words = pd.Series(x[near]), pd.Series([each == "a" for each in c[near] if each], dtype=float)
        wanted = [numbers.mean(), numbers.max(), numbers.min(), words.mean()]
        assert row[["x_mean", "x_max", "x_min", "c=a_share"]].tolist() == pytest.approx(wanted, nan_ok=True)


@given(PAIRS, st.integers(1, 4))
def test_pure_hops_hold_exact_distances(pairs, cap):
    adjacency = simple_adjacency(12, *np.array(pairs).T)
    distance = shortest_path(adjacency)
    for number, (whole, capped) in enumerate(
        zip(pure_hops(adjacency, 4), pure_hops(adjacency, 4, cap), strict=True), 1
    ):
        assert (whole.toarray() == (distance == number)).all() and (capped.toarray() <= whole.toarray()).all()
        assert (capped.sum(axis=1) == np.minimum(whole.sum(axis=1), cap)).all()


def test_hops_caps_and_odd_columns():
    columns = {
        "x": [1, 2, 4, 8],
        "same": [3] * 4,
        "none": [np.nan] * 4,
        "c": ["PG", "pg", "PG", "R"],
        "zip": ["01", "02"] * 2,
    }
    graph = plain_graph([(0, 1), (1, 2), (1, 3)], **columns)
    row = nfa(graph, hops=2, degree=True).iloc[0]
    assert row[
        ["x_mean", "x_mean_hop2", "same_min", "c=PG_share", "c=R_share_hop2", "zip=02_share", "degree"]
    ].tolist() == [2, 6, 3, 1, 0.5, 1, 1]
    assert np.isnan(row["none_mean"])
    capped = nfa(graph, cap=1).iloc[1]
    assert capped["x_max"] == capped["x_min"] and capped["x_max"] in (1, 4, 8)
    assert nfa(graph, categories=1)["c=(other)_share"][1] == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="unknown key 'hop'"):
        nfa(graph, hop=2)


def test_the_command(higpt, tmp_path):
    rows = social()
    for number, node in enumerate(rows["nodes"]):
        node |= {"price": f"{number},5", "tag": "=cmd()", "born": f"{13 + number % 9}/01/2020"}
    folder = write_graph(tmp_path / "g", **rows)
    assert higpt("nfa", folder, "--out", tmp_path / "t.csv", "by_relation=true")[0] == 0
    table = pd.read_csv(tmp_path / "t.csv")
    posts = [
        90 + int(e["target_id"][1:]) + 0.5 for e in rows["edges"] if e["relation"] == "wrote" and e["source_id"] == "u1"
    ]
    assert table["wrote:price_mean"][1] == pytest.approx(np.mean(posts) if posts else np.nan, nan_ok=True)
    assert list(table)[:2] == ["id", "type"] and table["tag"][0] == "'=cmd()" and table["born"][0] == 1578873600
    assert higpt("nfa", folder, "--out", tmp_path / "t.csv")[0] == 2
    rows["nodes"][3]["price"] = "free"
    status, _, error = higpt("nfa", write_graph(tmp_path / "bad", **rows))
    assert status == 2 and "nodes.csv, line 5: price 'free'" in error and "categorical=price" in error
    save_graph(plain_graph([(0, 1)]), tmp_path / "bare")
    assert "no feature columns" in higpt("nfa", tmp_path / "bare")[2]

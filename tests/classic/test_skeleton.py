import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from higpt_kit import InputError, compress, load_graph, to_frames
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.skeleton.training import compressed
from higpt_kit.config.classic import SkeletonSettings
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TRAIN
from tests.helpers import plain_graph

TARGETS, SIZE = 4, 16


def distances(pairs, through):
    """[targets, nodes], by way of the nodes in `through` alone."""
    steps = simple_adjacency(SIZE, *np.array(pairs).T).toarray() * np.isin(np.arange(SIZE), through)
    return shortest_path(steps)[:TARGETS]


@given(
    st.lists(st.tuples(st.integers(0, SIZE - 1), st.integers(0, SIZE - 1)), min_size=8, max_size=30),
    st.sampled_from(["alpha", "beta", "gamma"]),
    st.integers(2, 4),
    st.integers(1, 2),
    st.sampled_from([1, 2, "all"]),
)
def test_it_matches_the_definition(pairs, strategy, d1, d2, k):
    x, kind = np.random.default_rng(0).integers(3, size=(SIZE, 3)), ["t"] * TARGETS + ["a", "b"] * 6
    far = distances(pairs, range(TARGETS, SIZE))
    bridges = {b for b in range(TARGETS, SIZE) if np.sort(far[:, b])[:2].sum() <= d1}

    def likeness(t, b):
        return round(np.corrcoef(x[t], x[b])[0, 1], 6) if np.ptp(x[t]) and np.ptp(x[b]) else 0

    own = [
        sorted(
            (b for b in range(TARGETS, SIZE) if far[t, b] <= d2 and b not in bridges), key=lambda b: -likeness(t, b)
        )[: None if k == "all" else k]
        for t in range(TARGETS)
    ]
    fetched = bridges.union(*own)
    near, groups = distances(pairs, list(fetched)), {}
    for b in bridges if strategy == "gamma" else fetched:
        reached = {t: near[t, b] for t in range(TARGETS) if near[t, b] <= max(d1 - 1, d2)}
        reached = {t: far[t, b] for t in range(TARGETS) if b in own[t]} | reached
        groups.setdefault((kind[b], frozenset(reached.items() if strategy == "alpha" else reached)), set()).add(b)
    wanted = [*groups.values(), *({t, *(own[t] if strategy == "gamma" else ())} for t in range(TARGETS))]
    graph = plain_graph(pairs, type=kind, **{f"x{column}": x[:, column] for column in range(3)})
    skeleton = compress(graph, target_type="t", strategy=strategy, d1=d1, d2=d2, k=k)
    members = [np.flatnonzero(row).tolist() for row in skeleton.members.toarray()]
    assert sorted(members) == sorted(map(sorted, wanted))
    assert to_frames(skeleton.graph)[0]["x1"].tolist() == pytest.approx([x[each, 1].mean() for each in members])
    assert set(skeleton.origins()["original_id"]) == set(graph.nodes.ids)


def test_weights_texts_and_the_way_back(tmp_path):
    columns = {
        "text": ["s", "t", "one", "two", "leaf", "far", "lost"],
        "label": list("xyxyxyx"),
        "c": ["", "k", "m", "m", "n", "", ""],
    }
    graph = plain_graph([(0, 2), (2, 3), (3, 1), (0, 4), (4, 5)], **columns)
    compress(graph, ["0", "1"], strategy="beta").save(tmp_path / "beta")
    nodes, edges = to_frames(load_graph(tmp_path / "beta"))
    assert nodes[["id", "text", "label", "c"]].values.tolist()[2:] == [
        ["group:2", "one; two", "", "m"],
        ["4", "leaf", "x", "n"],
    ]
    assert sorted(edges["weight"]) == [1, 1.5, 1.5]
    origins = pd.read_parquet(tmp_path / "beta" / "origins.parquet").set_index("original_id")
    assert origins.loc["3", ["id", "role"]].tolist() == ["group:2", "bridge"] and origins.loc["6", "role"] == "dropped"
    nodes, _ = to_frames(compress(graph, ["0", "1"]).graph)
    assert nodes[["text", "label", "c"]].values.tolist()[0] == ["s; leaf", "x", "n"] and len(nodes) == 3
    features = np.array([[1, 0], [0, 0], [0, 0], [0, 0], [0, 1], [1, 0], [0, 0]])
    _, edges = to_frames(compress(graph, ["0", "1"], strategy="beta", d2=2, k=1, features=features).graph)
    assert edges[edges["relation"] == "near_target"][["source_id", "target_id", "weight"]].values.tolist() == [
        ["5", "0", 0.5]
    ]
    with pytest.raises(InputError, match="There are no targets"):
        compress(graph)


@pytest.mark.parametrize("strategy", ["alpha", "beta", "gamma"])
def test_held_out_edges_shape_nothing(graph_path, strategy):
    graph, settings = load_graph(graph_path), SkeletonSettings(target_type="post", strategy=strategy, d1=2)
    split = make_split(graph, "auto", 0)
    held = (split.graph.edges.split != TRAIN) | (split.side[graph.edges.relation] != TRAIN)
    moved = replace(graph.edges, source=np.where(held, graph.edges.source // 90 * 90, graph.edges.source))
    views = [
        to_frames(make_split(compressed(each, split.held_out, settings, 0), split.held_out, 0).view(TRAIN))
        for each in (graph, graph.with_edges(moved))
    ]
    assert len(views[0][0]) < len(graph.nodes) and all(
        first.equals(second) for first, second in zip(*views, strict=True)
    )


def test_the_command(higpt, graph_path, tmp_path):
    status, out, _ = higpt(
        "compress", graph_path, "--target-type", "post", "--k", "all", "--d1", "2", "--out", tmp_path / "a", "--json"
    )
    kept = json.loads(higpt("info", tmp_path / "a", "--json")[1])["nodes"]
    assert status == 0 and kept == {"post": 90, "user": json.loads(out)["background_after"]}
    (tmp_path / "some.txt").write_text("p1\n\nu2\n")
    assert "2 targets" in higpt("compress", graph_path, "--targets", tmp_path / "some.txt", "--out", tmp_path / "b")[1]
    assert higpt("info", tmp_path / "b")[0] == 0
    (tmp_path / "some.txt").write_text("p1\nnobody\n")
    for option, value, message in (
        ("--targets", tmp_path / "some.txt", "line 2"),
        ("--target-type", "Posts", "'post'"),
        ("--k", "some", "k=some"),
    ):
        status, _, error = higpt("compress", graph_path, option, value, "--out", tmp_path / "c")
        assert status == 2 and message in error and not (tmp_path / "c").exists()

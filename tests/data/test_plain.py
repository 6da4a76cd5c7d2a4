import gzip

import numpy as np
import pytest

from higpt_kit import InputError, read_graph
from higpt_kit.graph.store import TEST, TRAIN, VALID


def links(graph):
    key = graph.nodes.key
    return {(*key(a), *key(b)) for a, b in zip(graph.edges.source, graph.edges.target, strict=True)}


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n0 2\n1 007\n",
        "# a comment\n# FromNodeId\tToNodeId\n0\t1\n0\t2\n1\t007\n",
        "\ufeff0  1 \r\n\r\n 0 2\r\n1 007",
        "source,target\n0,1\n0,2\n1,007\n1,0\n",
        "My export;\n\nFrom;To\n0;1\n;\n0;2\n1;007\n",
        "node_1,node_2,Weight\n0,1,2\n0,2,1\n1,007,1\n",
        "note,Target,Source\nx,1,0\ny,2,0\nz,007,1\n",
        "user_a user_b\n0 1\n0 2\n1 007\n",
    ],
)
def test_an_edge_list_however_it_is_saved(tmp_path, text):
    (tmp_path / "list.txt").write_text(text, encoding="utf-8", newline="")
    assert links(read_graph(tmp_path / "list.txt")) == {
        ("node", a, "node", b) for a, b in (("0", "1"), ("0", "2"), ("1", "007"))
    }


def test_users_and_items_are_numbered_apart(tmp_path):
    (tmp_path / "train.csv.gz").write_bytes(gzip.compress(b"user,item\n0,0\n0,1\n"))
    (tmp_path / "test.csv").write_text("user,item\n1,0\n0,0\n")
    graph = read_graph(tmp_path)
    assert links(graph) == {("user", a, "item", b) for a, b in ("00", "01", "10")}
    assert sorted(graph.edges.split) == [TRAIN, TRAIN, TEST]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no edges"),
        ("a likes b\nb likes c\n", "line 1: it is not clear"),
        ("ann bo\ncy di\n", "whether that is a header"),
        ("0 1\n0 2\n3\n0 4\n", "line 3: 1 fields"),
        ("\t2\n2\t3\n3\t4\n", "line 1: source is empty"),
        ("#DIV/0!,2\n2,3\n3,4\n", "line 1: source is '#DIV/0!'"),
        ("source,target\n1,2\n2,NaN\n", "line 3: target is empty"),
        ("source,target\n1,2\n2,1.2E+11\n", "line 3: target is '1.2E"),
        ("source,target\n0,1\n0,2\n3,\n", "line 4: target is empty"),
    ],
)
def test_a_bad_edge_list_is_refused(tmp_path, text, message):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / "list.txt")


def test_arrays(tmp_path):
    masks = {
        f"{name}_masks": np.eye(4, dtype=bool)[[side, side + 1]] for side, name in enumerate(("train", "val", "test"))
    }
    arrays = {
        "node_features": np.eye(4),
        "node_labels": np.array([5, 7, 5, 7]),
        "edges": np.array([[0, 1], [1, 0], [2, 3]]),
    }
    np.savez(tmp_path / "a.npz", **arrays, **masks)
    graph = read_graph(tmp_path / "a.npz", split=1)
    assert len(graph.edges) == 2 and list(graph.nodes.features) == ["x0", "x1", "x2", "x3"]
    assert graph.label.tolist() == [-1, 1, 0, 1] and graph.label_split[1:].tolist() == [TRAIN, VALID, TEST]
    with pytest.raises(InputError, match="no row 2"):
        read_graph(tmp_path / "a.npz", split=2)
    np.savez(tmp_path / "b.npz", **arrays | {"edges": np.array([[0, 4]])})
    np.savez(tmp_path / "c.npz", **arrays | {"node_labels": np.array([{}] * 4)})
    for name, message in (("b", "the nodes are 0 to 3"), ("c", "can't be read")):
        with pytest.raises(InputError, match=message):
            read_graph(tmp_path / f"{name}.npz")


@pytest.mark.parametrize("text", ["source;target;weight\n1;2;0,5\n2;3;1,5\n", "1\t2\t0,5\n2\t3\t1,5\n"])
def test_a_decimal_comma_is_not_the_separator(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    graph = read_graph(tmp_path / "list.txt")
    assert graph.nodes.ids == ["1", "2", "3"]
    assert graph.edges.weight.tolist() == [0.5, 1.5]

import pandas as pd
import pytest
import torch
from torch_geometric.data import HeteroData

from higpt_kit import InputError, from_frames, from_hetero_data, load_graph, save_graph, to_frames, to_hetero_data


def assert_same(first, second):
    for one, other in zip(to_frames(first), to_frames(second), strict=True):
        one, other = (frame.sort_values(list(frame)).reset_index(drop=True) for frame in (one, other))
        pd.testing.assert_frame_equal(one, other)
    assert (first.relations, first.labels) == (second.relations, second.labels)


def test_round_trips(graph_path, tmp_path):
    graph = load_graph(graph_path)
    assert_same(graph, from_frames(*to_frames(graph), graph_path / "relations.yaml"))
    save_graph(graph, tmp_path / "copy")
    assert_same(graph, load_graph(tmp_path / "copy"))
    data = to_hetero_data(graph)
    assert data.validate() and data["user", "friend", "user"].num_edges == 160 and data["post"].y.max() == 2
    back = from_hetero_data(data)
    assert back.edges.weight.tolist() == [1] * 640 and back.relations == graph.relations

    def facts(each):
        nodes, edges = to_frames(each)
        ends = (frozenset(row[3:5]) if row[1] == "friend" else row[3:5] for row in edges.itertuples(index=False))
        return set(nodes.fillna(0).itertuples(index=False)), set(
            zip(edges["relation"], ends, edges["split"], strict=True)
        )

    assert facts(back) == facts(graph)


def test_plain_hetero_data():
    data = HeteroData()
    data["a"].num_nodes, data["b"].y = 2, torch.tensor([1, -1, 0])
    data["b"].num_nodes = 3
    data["a", "owns", "b"].edge_index = torch.tensor([[0, 1], [2, 2]])
    nodes, edges = to_frames(from_hetero_data(data, {"owns": "Has."}))
    assert nodes["label"].tolist() == ["", "", "1", "", "0"] and edges["target_id"].tolist() == ["2", "2"]


def test_frames_with_numbers_gaps_and_faults():
    nodes = pd.DataFrame({"id": [1, 12345678901234567], "type": "t", "text": ["x", None], "label": [1.0, None]})
    edges = pd.DataFrame(
        {
            "source_type": "t",
            "relation": "r",
            "target_type": "t",
            "source_id": [1.0],
            "target_id": ["12345678901234567"],
        }
    )
    graph = from_frames(nodes, edges, {"r": "Words."})
    assert (graph.nodes.text, graph.labels[0].name, len(graph.labels), len(graph.edges)) == (["x", ""], "1", 1, 1)
    with pytest.raises(InputError, match="edges, row 1: the source '5'"):
        from_frames(nodes, edges.assign(source_id=5), {"r": "Words."})


def test_names_aliases_and_label_times_pass_through_hetero_data():
    data = HeteroData()
    data["a"].num_nodes = 2
    data["a"].y = torch.tensor([[1.0], [torch.nan]])
    data["a"].name = ["Harbour: The End", None]
    data["a"].aliases = [["Harbour 3", "The End"], []]
    data["a"].label_time = torch.tensor([3.0, torch.nan])
    data["b"].num_nodes = 1
    data["a", "owns", "b"].edge_index = torch.tensor([[0], [0]])
    graph = from_hetero_data(data, {"owns": "Has."})
    assert graph.nodes.names == ["Harbour: The End", "", ""]
    assert graph.nodes.aliases == [("Harbour 3", "The End"), (), ()]
    assert graph.nodes.label_time[0] == 3
    assert [label.name for label in graph.labels] == ["1"]
    assert_same(graph, from_hetero_data(to_hetero_data(graph)))

"""What the heads learnt of a few relations must not turn a new relation's examples against it."""

import numpy as np
import pandas as pd
import torch

from higpt_kit import from_frames, save_graph
from higpt_kit.config import load_config
from higpt_kit.features.pairs import PAIR_FEATURES
from higpt_kit.pipeline.job import load_data
from higpt_kit.pipeline.train import train_graph_side
from higpt_kit.tasks.rows import INFER
from tests.helpers import TOPICS


def shop():
    """No true edge closes a path of two steps, as in most databases. Product k is in category k % 6."""
    rng = np.random.default_rng(0)
    words = np.concatenate(list(TOPICS.values()))
    sizes = {"product": 90, "category": 6, "order": 300, "customer": 40}
    nodes = [
        {"id": k, "type": kind, "text": " ".join(rng.choice(words, 2))} for kind in sizes for k in range(sizes[kind])
    ]
    edges = [("product", k, "in_category", "category", k % 6) for k in range(90)]
    edges += [("order", k, "contains", "product", each) for k in range(300) for each in rng.choice(90, 2)]
    edges += [("customer", rng.integers(40), "placed", "order", k) for k in range(300)]
    columns = ["source_type", "source_id", "relation", "target_type", "target_id"]
    table = {"in_category": "It is of a kind.", "contains": "It lists an item.", "placed": "Somebody bought."}
    return from_frames(pd.DataFrame(nodes), pd.DataFrame(edges, columns=columns), table)


def test_quirks_of_three_trained_relations_barely_reach_a_new_one(quick, encoder, tmp_path):
    save_graph(shop(), tmp_path / "shop")
    config = load_config(None, [*quick, f"graph={tmp_path / 'shop'}"])
    data = load_data(config)
    heads = train_graph_side(config, data, encoder).heads
    features = torch.zeros(2, len(PAIR_FEATURES))
    features[:, PAIR_FEATURES.index("log_edges")] = np.log1p(300)
    familiar = np.array([True, False])

    with torch.no_grad():
        before = heads.pair_head(features, familiar)[:, INFER]
        heads.model.pair_head.correct[-1].bias[0] -= 10
        trained, new = (before - heads.pair_head(features, familiar)[:, INFER]).tolist()

    assert trained > 5
    assert 0 < new < trained / 20

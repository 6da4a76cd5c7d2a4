"""What the heads learnt of a few relations must not turn a new relation's examples against it."""

import numpy as np
import pandas as pd
import torch

from higpt_kit import from_frames, save_graph
from higpt_kit.config import load_config
from higpt_kit.evaluation.cross_validation import cross_validate
from higpt_kit.features.pairs import PAIR_FEATURES
from higpt_kit.features.priors import PRIORS
from higpt_kit.graph.relations import Entry
from higpt_kit.pipeline.job import load_data
from higpt_kit.pipeline.train import train_graph_side
from higpt_kit.runs.additions import Additions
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


def test_true_examples_teach_a_relation_unlike_the_trained_ones(quick, encoder, tmp_path):
    save_graph(shop(), tmp_path / "shop")
    config = load_config(
        None,
        [
            *quick,
            f"graph={tmp_path / 'shop'}",
        ],
    )
    data = load_data(config)
    model = train_graph_side(config, data, encoder)
    added = Additions(
        relations={
            "goes_with": Entry(description="Served together.", symmetric=True, source="product", target="product")
        },
        edges=[(("product", str(6 * k)), "goes_with", ("product", str(6 * ((k + 4) % 15)))) for k in range(15)],
    )
    graph = added.join(data.split.graph)
    heads = model.heads
    with torch.no_grad():  # as longer training makes it: a common neighbour speaks against a pair
        first, _, second, _, last = heads.model.pair_head.correct
        column = PAIR_FEATURES.index("paths") - len(PRIORS["description"])
        first.weight[0, column] = second.weight[0, 0] = 3
        last.weight[1, 0] = -3

    def auc(model):
        rows = cross_validate(model, graph, model.vectors(graph), added.edges_in(graph), np.zeros(0, int))
        return next(row["value"] for row in rows if row.get("negatives") == "random")

    assert auc(model.calibrated_as(heads.calibration.model_copy(update={"transfer": 1}))) < 0.6
    assert auc(model) > 0.75

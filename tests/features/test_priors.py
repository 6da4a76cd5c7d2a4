"""The recipe's fitting, and the heads of a run that was saved before the features had their own units."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from higpt_kit.data.folder import load_graph
from higpt_kit.features.labels import LABEL_FEATURES
from higpt_kit.features.pairs import PAIR_FEATURES
from higpt_kit.features.priors import PRIORS
from higpt_kit.models.heads import NodeEvidenceHead, PairEvidenceHead
from higpt_kit.runs.format_1 import upgrade_weights
from higpt_kit.training.losses import node_loss, pair_losses
from recipes import fit_priors
from recipes.priors import fitting


def test_fitted_tables_load_beat_chance_and_owe_nothing_to_the_shipped_ones(graph_path, encoder, monkeypatch):
    monkeypatch.setattr(fitting, "STEPS", 25)
    monkeypatch.setattr(fit_priors, "QUESTIONS", 30)
    pairs, nodes = fit_priors.gather(load_graph(graph_path), encoder, rounds=3)

    def fit():
        return fitting.fit_pairs([pairs]) | fitting.fit_labels(nodes)

    tables = fit()
    assert {group: list(table) for group, table in tables.items()} == {
        group: list(table) for group, table in PRIORS.items()
    }
    for group, table in tables.items():
        monkeypatch.setitem(PRIORS, group, table)
    assert fit() == tables
    with torch.no_grad():
        assert pair_losses(PairEvidenceHead()(torch.tensor(pairs.evidence)), pairs)["judge"].mean() < np.log(2)
        chance = np.log(nodes[0].candidates.shape[1])
        assert node_loss(NodeEvidenceHead()(torch.tensor(nodes[0].evidence)), nodes[0]).mean() < chance / 2
        rises = fit_priors._rises(PairEvidenceHead(), pairs, pairs.real)
    assert rises[PAIR_FEATURES.index("loop")] == 0 < max(rises)


def test_heads_of_format_1_get_their_own_scales_and_priors():
    stored = load_file(Path(__file__).parents[1] / "stored" / "format-1" / "run" / "graph.safetensors")
    weights = upgrade_weights(stored)
    assert upgrade_weights(weights) is weights
    pair = dict(zip(PAIR_FEATURES, weights["pair_head.scale"].tolist(), strict=True))
    label = dict(zip(LABEL_FEATURES, weights["node_head.scale"].tolist(), strict=True))
    assert [pair[name] for name in ("cosine", "target_cosine", "target_count", "loop")] == [3, 10, 0.5, 1]
    assert [label[name] for name in ("words", "text", "log_examples")] == [1, 8, 0.25]
    head = PairEvidenceHead()
    head.load_state_dict({name: weights[f"pair_head.{name}"] for name in head.state_dict()})
    np.testing.assert_allclose(head.description_weights["target_predicted"], 1.4 * 0.4 * 10, rtol=1e-6)

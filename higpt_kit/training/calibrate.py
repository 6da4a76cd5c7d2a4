"""Fitting, on validation data, how far to trust the encoder's correction and how sure the graph heads may be."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array
from higpt_kit.model.graph_encoder import tensor
from higpt_kit.model.graph_model import Calibration, GraphModel
from higpt_kit.training.batches import RelationBatches
from higpt_kit.training.corpus import Episodes
from higpt_kit.training.episodes import ENCODED_SLOTS, PairRows
from higpt_kit.training.losses import node_loss, pair_losses
from higpt_kit.training.pretrain_stage import node_scores, pair_scores

_GATES = (0.0, 0.25, 0.5, 0.75, 1.0)
_SCALES = (1.0, 0.5, 0.65, 0.8, 1.2, 1.5)
_BIASES = tuple(np.linspace(-2, 2, 17))
_DOUBT = 3  # the summed loss, in nats, that a step away from the default must save
_RELATION_DOUBT = 0.3  # likewise for each new relation, as questions of one relation are no independent witnesses


@torch.no_grad()
def calibrate_graph(model: GraphModel, validation: Episodes, familiar: frozenset[str]) -> Calibration:
    calibration = Calibration(familiar=familiar)
    for episode in validation.nodes:
        base, correction = node_scores(model, episode, np.arange(len(episode.rows)))
        _, gate, scale = min(
            (
                float(node_loss(scale * (base + gate * correction), episode.rows).sum())
                + _DOUBT * (gate + abs(scale - 1)),
                gate,
                scale,
            )
            for gate, scale in product(_GATES, _SCALES)
        )
        calibration = calibration.with_weights("classify", True, correction=gate, graph_scale=scale)
    if not validation.pairs:
        return calibration
    scored = [pair_scores(model, episode, np.arange(len(episode.rows)))[:2] for episode in validation.pairs]
    base, correction = (torch.cat(part) for part in zip(*scored, strict=True))
    rows = PairRows.join([episode.rows for episode in validation.pairs])
    known = np.array([text in familiar for text in validation.pairs[0].vectors.texts[0]])[
        rows.relation[:, :ENCODED_SLOTS]
    ]
    for task in ("infer", "judge", "rank"):
        for seen, values in _fit_task(task, rows, base, correction, known, model).items():
            calibration = calibration.with_weights(task, seen, **values)
    return calibration


def _fit_task(
    task: str, rows: PairRows, base: Tensor, correction: Tensor, known: Array, model: GraphModel
) -> dict[bool, dict[str, float]]:
    weights, seen = RelationBatches(rows.relation[:, 0]).weights, known[:, 0]
    relations = len(set(rows.relation[~seen, 0]))
    doubt = {True: _DOUBT, False: _DOUBT + _RELATION_DOUBT * (~seen).sum() / max(relations, 1)}

    def loss(scores: Tensor, which: Array) -> float:
        return float(pair_losses(scores, rows)[task].cpu().numpy() @ (weights * which))

    def gated(for_seen: float, for_new: float) -> Tensor:
        return base + tensor(np.where(known, for_seen, for_new).astype(np.float32), model)[..., None] * correction

    every = np.ones(len(rows), bool)
    _, *gates = min(
        (loss(gated(a, b), every) + doubt[True] * a + doubt[False] * b, a, b) for a, b in product(_GATES, _GATES)
    )
    scores, fitted = gated(*gates), {}
    scales = (1.0,) if task == "rank" else _SCALES  # a sampled ranking loss always favours a larger scale
    for side, gate in zip((True, False), gates, strict=True):
        _, scale = min((loss(each * scores, seen == side) + doubt[side] * abs(each - 1), each) for each in scales)
        biases = _BIASES if task == "judge" else (0.0,)
        _, bias = min(
            (loss(scale * scores + each, seen == side) + doubt[side] * abs(each) / 4, each) for each in biases
        )
        fitted[side] = {"correction": gate, "graph_scale": scale, "graph_bias": float(bias)}
    return fitted

"""Fitting, on validation data, how far to trust the encoder's correction and how sure the graph heads may be."""

from itertools import product

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from higpt_kit.arrays import Array
from higpt_kit.models.graph_encoder import tensor
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.heads import with_ranks
from higpt_kit.tasks.classify import Classify
from higpt_kit.tasks.infer import Infer
from higpt_kit.tasks.judge import Judge
from higpt_kit.tasks.rank import Rank
from higpt_kit.tasks.rows import ENCODED_SLOTS, LINKED, RANK_SOURCE, PairRows
from higpt_kit.tasks.task import Task
from higpt_kit.training.batches import RelationBatches
from higpt_kit.training.corpus import Episodes
from higpt_kit.training.losses import node_loss
from higpt_kit.training.pretrain_stage import node_scores, pair_scores

_GATES = (0.0, 0.25, 0.5, 0.75, 1.0)
_SCALES = (1.0, 0.5, 0.65, 0.8, 1.2, 1.5)
_PENALTY = 3  # the summed loss, in nats, that a step away from the default must save
_RELATION_PENALTY = 0.3  # likewise for each new relation, as questions of one relation are no independent witnesses
# A perceptron that has met few relations learns their quirks, such as that no true pair has a common neighbour, and
# then turns a new relation's examples against it. At this many relations, half of it applies to a new one.
_HALF_TRANSFER = 15


@torch.no_grad()
def calibrate_graph(model: GraphModel, validation: Episodes, familiar: frozenset[str], relations: int) -> Calibration:
    """`relations` is how many were trained on."""
    calibration = Calibration(familiar=familiar, transfer=round(relations**2 / (relations**2 + _HALF_TRANSFER**2), 3))
    for episode in validation.nodes:
        base, correction = node_scores(model, episode, np.arange(len(episode.rows)))
        _, gate, scale = min(
            (
                float(node_loss(scale * (base + gate * correction), episode.rows).sum())
                + _PENALTY * (gate + abs(scale - 1)),
                gate,
                scale,
            )
            for gate, scale in product(_GATES, _SCALES)
        )
        calibration = calibration.with_weights(Classify.name, True, correction=gate, graph_scale=scale)
    if not validation.pairs:
        return calibration
    correction = torch.cat([pair_scores(model, each, np.arange(len(each.rows)))[1] for each in validation.pairs])
    rows = PairRows.join([episode.rows for episode in validation.pairs])
    rows.real[:, LINKED] = False  # these have thresholds of their own, and must not lower every other answer too
    trained = np.array([text in familiar for text in validation.pairs[0].vectors.texts[0]])
    known = trained[rows.relation[:, :ENCODED_SLOTS]]
    features = tensor(rows.evidence[:, :ENCODED_SLOTS], model)
    base = model.pair_head(features, 1.0, tensor(np.where(known, 1, calibration.transfer), model))
    for task in (Infer(), Judge(), Rank()):  # whose outputs the pair head has
        for seen, values in _fit_task(task, rows, base, correction, known, model).items():
            calibration = calibration.with_weights(task.name, seen, **values)
    return calibration


def _fit_task(
    task: Task, rows: PairRows, base: Tensor, correction: Tensor, known: Array, model: GraphModel
) -> dict[bool, dict[str, float]]:
    weights = RelationBatches(rows.relation[:, 0]).weights
    seen = known[:, 0]
    relations = len(set(rows.relation[~seen, 0]))
    penalty = {True: _PENALTY, False: _PENALTY + _RELATION_PENALTY * (~seen).sum() / max(relations, 1)}

    def loss(scores: Tensor, which: Array) -> float:
        return float(task.loss(scores, rows).cpu().numpy() @ (weights * which))

    def gated(for_seen: float, for_new: float) -> Tensor:
        return base + tensor(np.where(known, for_seen, for_new).astype(np.float32), model)[..., None] * correction

    every = np.ones(len(rows), bool)
    _, *gates = min(
        (loss(gated(a, b), every) + penalty[True] * a + penalty[False] * b, a, b) for a, b in product(_GATES, _GATES)
    )
    scores = gated(*gates)
    fitted = {}
    for side, gate in zip((True, False), gates, strict=True):
        fitted[side] = {"correction": gate}
        own = seen == side
        if task.judges and own.any():
            fitted[side] |= _fit_judging(scores, rows, tensor(weights * own, model), penalty[side])
        elif task.answer_kind == "relation":  # not ranking, whose sampled loss always favours a larger scale
            fitted[side]["graph_scale"] = min(
                (loss(each * scores, own) + penalty[side] * abs(each - 1), each) for each in _SCALES
            )[1]
    return fitted


def _fit_judging(scores: Tensor, rows: PairRows, weights: Tensor, penalty: float) -> dict[str, float]:
    scores = scores.cpu()  # the fit is in float64, which not every device has
    weights = weights.cpu()
    centre = float(scores[weights > 0, 0, RANK_SOURCE:].mean())

    def loss(x: Array) -> float:
        judged = float(x[0]) * with_ranks(scores.double(), float(x[1]), centre) + float(x[2])
        cost = Judge().loss(judged[..., None].expand_as(scores), rows) @ weights.double()
        return float(cost) + penalty * ((x[0] - 1) ** 2 + (x[0] * x[1]) ** 2 + x[2] ** 2 / 4)

    scale, weight, bias = minimize(loss, [1.0, 0.0, 0.0], bounds=[(0.05, 3), (0, 20), (-5, 5)]).x.round(3).tolist()
    return {"graph_scale": scale, "rank_weight": weight, "rank_centre": round(centre, 3), "graph_bias": bias}

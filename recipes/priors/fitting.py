"""Fitting the heads' linear weights from zero, by the losses that training uses."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import softplus

from higpt_kit.arrays import Array
from higpt_kit.features.labels import LABEL_FEATURES
from higpt_kit.features.pairs import ENDS, PAIR_FEATURES
from higpt_kit.features.priors import PAIR_KNOTS, PRIORS
from higpt_kit.models.heads import PAIR_GROUPS, NodeEvidenceHead, PairEvidenceHead, interpolation
from higpt_kit.tasks.rows import REPLACED, NodeRows, PairRows
from higpt_kit.training.batches import RelationBatches
from higpt_kit.training.losses import node_loss, pair_losses

STEPS = 600
BATCH = 192
LEARNING_RATE = 0.03
LINK_WEIGHT = 4.0
LOOP_LOGIT = -5.0  # no question is about a loop, so this is set: it outweighs a node's likeness to itself
# Penalties on the squares of the weights that all knots share, and of each knot's difference from those.
PAIR_PENALTIES = (0.002, 0.004)
LABEL_PENALTIES = (0.003, 0.003)


def _scale(values: Array) -> float:
    """What gives a feature a root mean square of 1 where it is not zero."""
    values = values[values != 0].astype(float)
    return float(f"{np.mean(values**2) ** -0.5:.3g}") if len(values) else 1.0


def _minimise(loss: Callable[[], Tensor], parameters: list[Tensor]) -> None:
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        schedule.step()


def _rounded(weights: Tensor) -> list[float]:
    return [round(weight, 3) + 0.0 for weight in weights.tolist()]


def _pair_scales(rows: PairRows) -> dict[str, dict]:
    """The two ends share their weights, so they share their scales."""
    sample = dict(zip(PAIR_FEATURES, rows.evidence[::5][rows.real[::5]].T, strict=True))
    sample |= {("end", name): np.hstack([sample[f"{end}_{name}"] for end in ENDS]) for name in PRIORS["end"]}
    return {
        group: {name: {"scale": _scale(sample[(group, name) if group == "end" else name])} for name in PRIORS[group]}
        for group in ("description", "end", "pair")
    }


def _link_loss(head: PairEvidenceHead, features: Tensor, real: Array) -> Tensor:
    """[edges]: `link` alone must tell an edge from the triples that have another of the relation's usual ends."""
    near = interpolation(features[..., PAIR_FEATURES.index("log_edges")], PAIR_KNOTS)
    link = head.linear(features * head.scale, near)[..., 1]
    usual = torch.as_tensor(real[:, REPLACED::3])
    refused = (softplus(link[:, REPLACED::3]) * usual).sum(dim=1) / usual.sum(dim=1).clamp(min=1)
    return (softplus(-link[:, 0]) * usual.any(dim=1) + refused) / 2


def fit_pairs(parts: list[PairRows]) -> dict[str, dict]:
    """The tables of the pair head. Each part is one graph's questions, and all count alike."""
    rows = PairRows.join(parts)
    by_relation = [RelationBatches(part.relation[:, 0]).weights.astype(float) for part in parts]
    chance = np.concatenate([weights / weights.sum() for weights in by_relation]) / len(parts)
    tables: dict[str, dict] = _pair_scales(rows) | {"constant": {"bias": {}}}
    head = PairEvidenceHead()
    head.correct = nn.Sequential(nn.Linear(next(head.correct.parameters()).shape[1], 3))  # a quicker way to add nothing
    for parameter in head.parameters():
        parameter.requires_grad_(False).zero_()
    head.scale = torch.tensor([row["scale"] for group in PAIR_GROUPS for row in tables[group].values()])
    head.judging_prior = torch.tensor([1.0, 0.0, 0.0]).repeat(len(PAIR_KNOTS), 1).requires_grad_()
    shared = nn.Parameter(torch.zeros_like(head.prior[0]))
    own = nn.Parameter(torch.zeros_like(head.prior))
    # Only judging reads the lead, and whether two nodes are linked does not hang on the relation's words.
    used = torch.tensor([[name != "lead_over_rivals" for table in tables.values() for name in table]] * 2)
    used[1, : len(tables["description"])] = False
    rng = np.random.default_rng(0)

    def loss() -> Tensor:
        batch = rows[rng.choice(len(rows), BATCH, p=chance)]
        features = torch.as_tensor(batch.evidence)
        head.prior = (shared + own) * used
        losses = pair_losses(head(features), batch)
        penalty = PAIR_PENALTIES[0] * shared[..., :-1].square().sum() + PAIR_PENALTIES[1] * own[..., :-1].square().sum()
        return (
            losses["infer"] + losses["judge"] + LINK_WEIGHT * _link_loss(head, features, batch.real)
        ).mean() + penalty

    _minimise(loss, [shared, own, head.judging_prior])
    entries = [row for table in tables.values() for row in table.values()]
    for row, (fit, link) in zip(entries, ((shared + own) * used).permute(2, 1, 0), strict=True):
        row |= {"fit": _rounded(fit), "link": _rounded(link)}
    tables["pair"]["loop"]["link"] = [LOOP_LOGIT] * len(PAIR_KNOTS)
    judging = zip(PRIORS["judging"], head.judging_prior.T, strict=True)
    return tables | {"judging": {name: {"weight": _rounded(row)} for name, row in judging}}


def fit_labels(parts: list[NodeRows]) -> dict[str, dict]:
    """The tables of the node head. Each part is one round's questions, and all count alike."""
    places = max(rows.candidates.shape[1] for rows in parts)

    def padded(rows: NodeRows) -> NodeRows:
        more = (0, 0), (0, places - rows.candidates.shape[1])
        candidates = np.pad(rows.candidates, more, constant_values=-1)
        return replace(rows, candidates=candidates, evidence=np.pad(rows.evidence, (*more, (0, 0))))

    rows = NodeRows.join([padded(part) for part in parts])
    chance = np.concatenate([np.full(len(part), 1 / len(part) / len(parts)) for part in parts])
    scales = dict(zip(LABEL_FEATURES, map(_scale, rows.evidence[rows.candidates >= 0].T), strict=True))
    head = NodeEvidenceHead().requires_grad_(False)
    scale = torch.tensor(list(scales.values()))
    shared = nn.Parameter(torch.zeros(len(PRIORS["label"])))
    own = nn.Parameter(torch.zeros(len(head.prior), len(shared)))
    rng = np.random.default_rng(0)

    def loss() -> Tensor:
        batch = rows[rng.choice(len(rows), 4 * BATCH, p=chance)]
        weights = {"scale": scale, "prior": nn.functional.pad(shared + own, (0, len(PRIORS["support"])))}
        penalty = LABEL_PENALTIES[0] * shared.square().sum() + LABEL_PENALTIES[1] * own.square().sum()
        return node_loss(functional_call(head, weights, torch.as_tensor(batch.evidence)), batch).mean() + penalty

    _minimise(loss, [shared, own])
    weights = zip(PRIORS["label"], (shared + own).T, strict=True)
    return {
        "label": {name: {"scale": scales[name], "weight": _rounded(row)} for name, row in weights},
        "support": {name: {"scale": scales[name]} for name in PRIORS["support"]},
    }

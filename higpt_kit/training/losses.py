"""The task losses, one value a question, and the contrastive loss."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from higpt_kit.models.heads import INFER, JUDGE, RANK_SOURCE
from higpt_kit.training.episodes import LINKED, LISTED, OTHER_RELATIONS, REPLACED, REVERSED, SLOTS, NodeRows, PairRows

_NEVER = -1e4

# Each kind of negative's share of the judging loss.
_KIND = np.zeros(SLOTS, np.int64)
_KIND[OTHER_RELATIONS], _KIND[REVERSED], _KIND[LISTED] = 1, 2, 3
_KIND[REPLACED:] = 4 + np.arange(SLOTS - REPLACED) % 3
_KIND[LINKED] = 7
_SHARES = np.array([0, 0.7, 0.07, 3.5, 0.3, 0.08, 0.05, 0.15], np.float32)


def pair_losses(scores: Tensor, rows: PairRows) -> dict[str, Tensor]:
    """From scores [edges, slots, 4], which may cover only the first slots."""
    slots, device = scores.shape[1], scores.device
    real, kind = rows.real[:, :slots], _KIND[:slots]
    each = np.maximum(real @ (kind[:, None] == kind).astype(np.float32), 1)
    share = real * _SHARES[kind] / each
    share = torch.as_tensor(share / np.maximum(share.sum(axis=1, keepdims=True), 1e-6), device=device)
    judged = scores[..., JUDGE]
    judge = (functional.softplus(-judged[:, 0]) + (share * functional.softplus(judged)).sum(dim=1)) / 2

    # Sampled softmax: dividing by each end's chance of being drawn makes it estimate the softmax over all nodes.
    offset = np.where(real, -rows.log_chance[:, :slots], _NEVER).astype(np.float32)
    offset[:, 1:REPLACED] = _NEVER
    side = torch.as_tensor(rows.side, device=device)
    ranked = scores[torch.arange(len(rows)), :, RANK_SOURCE + side] + torch.as_tensor(offset, device=device)
    inferred = scores[..., INFER].masked_fill(~torch.as_tensor(real, device=device), _NEVER)[:, : OTHER_RELATIONS.stop]
    return {"infer": -inferred.log_softmax(dim=1)[:, 0], "judge": judge, "rank": -ranked.log_softmax(dim=1)[:, 0]}


def node_loss(scores: Tensor, rows: NodeRows) -> Tensor:
    absent, answer = (torch.as_tensor(part, device=scores.device) for part in (rows.candidates < 0, rows.answer))
    return functional.cross_entropy(scores.masked_fill(absent, _NEVER), answer, reduction="none")


def contrast(queries: Tensor, keys: Tensor, answer: Tensor, temperature: float, ignore: Tensor | None = None) -> Tensor:
    """InfoNCE, [queries]: each query should be nearest the key that `answer` names."""
    logits = functional.normalize(queries) @ functional.normalize(keys).T / temperature
    return functional.cross_entropy(
        logits if ignore is None else logits.masked_fill(ignore, _NEVER), answer, reduction="none"
    )

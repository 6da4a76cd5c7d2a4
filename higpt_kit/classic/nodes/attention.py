"""Attention over neighbours. On a CPU it is one fused pass, which keeps a number an edge and head, not a vector."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array
from higpt_kit.classic.sparse import Pattern
from higpt_kit.compiled import in_parallel, kernel
from higpt_kit.tensors import segment_softmax


def attend(pattern: Pattern, query: Tensor, key: Tensor, value: Tensor, slope: float = 1.0) -> Tensor:
    """[heads, nodes, width]: the neighbours' values under a softmax of `leaky_relu(query · key, slope)`."""
    if query.device.type == "cpu":
        return _Fused.apply(pattern, slope, query, key, value)
    return attend_by_products(pattern, query, key, value, slope)


def attend_by_products(pattern: Pattern, query: Tensor, key: Tensor, value: Tensor, slope: float) -> Tensor:
    scores = (torch.nn.functional.leaky_relu(pattern.dots(*head), slope) for head in zip(query, key, strict=True))
    weights = (segment_softmax(each, pattern.rows, query.shape[1]) for each in scores)
    return torch.stack([pattern.times(*head) for head in zip(value, weights, strict=True)])


@kernel(fastmath=True)
def _forward(
    starts: Array, others: Array, slope: float, q: Array, k: Array, v: Array, weight: Array, out: Array
) -> None:
    """A weight is stored with the sign of its score, which the gradient of the leak needs."""
    for node in range(len(q)):
        top, total, own, gathered = np.float32(-1e30), np.float32(0), q[node], out[node]
        for entry in range(starts[node], starts[node + 1]):
            score, other = np.float32(0), k[others[entry]]
            for at in range(len(own)):
                score += own[at] * other[at]
            weight[entry] = score if score > 0 else slope * score
            top = max(top, weight[entry])
        for entry in range(starts[node], starts[node + 1]):
            share = np.exp(max(weight[entry] - top, np.float32(-40)))
            total += share
            weight[entry] = share if weight[entry] > 0 else -share
        for entry in range(starts[node], starts[node + 1]):
            weight[entry] /= total
            share, other = abs(weight[entry]), v[others[entry]]
            for at in range(len(other)):
                gathered[at] += share * other[at]


@kernel(fastmath=True)
def _backward(
    starts: Array,
    others: Array,
    slope: float,
    q: Array,
    k: Array,
    v: Array,
    weight: Array,
    mean: Array,
    grad: Array,
    dq: Array,
    dk: Array,
    dv: Array,
) -> None:
    for node in range(len(q)):
        own, wanted, moved = q[node], grad[node], dq[node]
        for entry in range(starts[node], starts[node + 1]):
            share, gain, other = abs(weight[entry]), -mean[node], others[entry]
            value, by_value, key, by_key = v[other], dv[other], k[other], dk[other]
            for at in range(len(wanted)):
                gain += wanted[at] * value[at]
                by_value[at] += share * wanted[at]
            gain *= share if weight[entry] > 0 else slope * share
            for at in range(len(own)):
                moved[at] += gain * key[at]
                by_key[at] += gain * own[at]


def _by_head(work: Any, pattern: Pattern, slope: float, *tensors: Tensor) -> None:
    arrays = [each.detach().numpy() for each in tensors]
    graph = pattern.starts.numpy().view(np.uint32), pattern.columns.numpy().view(np.uint32), np.float32(slope)
    in_parallel(lambda *heads: [work(*graph, *(a[head] for a in arrays)) for head in range(*heads)], len(arrays[0]))


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, slope: float, *given: Tensor) -> Tensor:
        inputs = [each.contiguous() for each in given]
        weight, out = torch.empty(len(given[0]), len(pattern.columns)), torch.zeros_like(inputs[2])
        _by_head(_forward, pattern, slope, *inputs, weight, out)
        ctx.pattern, ctx.slope = pattern, slope
        ctx.save_for_backward(*inputs, weight, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, weight, out = ctx.saved_tensors
        grads, mean = [torch.zeros_like(each) for each in inputs], (grad * out).sum(dim=2).contiguous()
        _by_head(_backward, ctx.pattern, ctx.slope, *inputs, weight, mean, grad.contiguous(), *grads)
        return None, None, *grads

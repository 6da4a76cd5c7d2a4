"""PyG's attention layers. On a CPU a fused kernel runs them, which keeps a number an edge and head, not a vector."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.nn import GATConv, TransformerConv

from higpt_kit.arrays import Array
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.compiled import in_parallel, kernel

_LEAST_LOGIT = np.float32(-40)  # below a node's greatest; a weight never reaches 0, so that it has a sign


def attend(conv: GATConv | TransformerConv, x: Tensor, adjacency: SparseMatrix) -> Tensor:
    """`conv(x, edges)` on a symmetric adjacency matrix, for a layer with no loops, root weight or output bias."""
    if x.device.type != "cpu":
        return conv(x, adjacency.index.as_tensor().long())
    heads = conv.heads, conv.out_channels
    if isinstance(conv, GATConv):  # a sum of two terms, written as a dot product
        value = conv.lin(x).unflatten(1, heads)
        query = torch.nn.functional.pad((value * conv.att_dst).sum(dim=2, keepdim=True), (0, 1), value=1)
        key = torch.nn.functional.pad((value * conv.att_src).sum(dim=2, keepdim=True), (1, 0), value=1)
    else:
        query, key, value = (layer(x).unflatten(1, heads) for layer in (conv.lin_query, conv.lin_key, conv.lin_value))
        query = query * conv.out_channels**-0.5
    by_head = (each.transpose(0, 1).contiguous() for each in (query, key, value))
    return _Fused.apply(adjacency, getattr(conv, "negative_slope", 1.0), *by_head).transpose(0, 1).flatten(1)


@kernel(fastmath=True)
def _forward(starts: Array, others: Array, slope: float, arrays: tuple[Array, ...]) -> None:
    """A weight is stored with the sign of its logit, which the gradient of the leaky ReLU needs."""
    q, k, v, weight, out = arrays
    for node in range(len(q)):
        top = np.float32(-1e30)
        for entry in range(starts[node], starts[node + 1]):
            logit = np.float32(0)
            for at in range(q.shape[1]):
                logit += q[node, at] * k[others[entry], at]
            weight[entry] = logit if logit > 0 else slope * logit
            top = max(top, weight[entry])
        total = np.float32(0)
        for entry in range(starts[node], starts[node + 1]):
            share = np.exp(max(weight[entry] - top, _LEAST_LOGIT))
            total += share
            weight[entry] = share if weight[entry] > 0 else -share
        for entry in range(starts[node], starts[node + 1]):
            weight[entry] /= total
            share = abs(weight[entry])
            for at in range(v.shape[1]):
                out[node, at] += share * v[others[entry], at]


@kernel(fastmath=True)
def _backward(starts: Array, others: Array, slope: float, arrays: tuple[Array, ...]) -> None:
    q, k, v, weight, mean, grad, dq, dk, dv = arrays
    for node in range(len(q)):
        for entry in range(starts[node], starts[node + 1]):
            other = others[entry]
            share = abs(weight[entry])
            gain = -mean[node]
            for at in range(v.shape[1]):
                gain += grad[node, at] * v[other, at]
                dv[other, at] += share * grad[node, at]
            gain *= share if weight[entry] > 0 else slope * share
            for at in range(q.shape[1]):
                dq[node, at] += gain * k[other, at]
                dk[other, at] += gain * q[node, at]


def _by_head(work: Any, adjacency: SparseMatrix, slope: float, *tensors: Tensor) -> None:
    heads = list(zip(*(each.detach().numpy() for each in tensors), strict=True))
    graph = adjacency.starts.numpy().view(np.uint32), adjacency.columns.numpy().view(np.uint32), np.float32(slope)
    in_parallel(lambda start, stop: [work(*graph, arrays) for arrays in heads[start:stop]], len(heads))


class _Fused(torch.autograd.Function):
    """From queries, keys and values, each [heads, nodes, width]."""

    @staticmethod
    def forward(ctx: Any, adjacency: SparseMatrix, slope: float, *inputs: Tensor) -> Tensor:
        out = torch.zeros_like(inputs[2])
        weight = torch.empty(len(out), len(adjacency.columns))
        _by_head(_forward, adjacency, slope, *inputs, weight, out)
        ctx.graph = adjacency, slope
        ctx.save_for_backward(*inputs, weight, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, weight, out = ctx.saved_tensors
        grads = [torch.zeros_like(each) for each in inputs]
        mean = (grad * out).sum(dim=2).contiguous()
        _by_head(_backward, *ctx.graph, *inputs, weight, mean, grad.contiguous(), *grads)
        return None, None, *grads

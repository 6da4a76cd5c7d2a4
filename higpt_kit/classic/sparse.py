"""Products with a sparse matrix, whose gradients never become dense.

PyG multiplies by fixed values. For learnt ones it would hold a vector for each entry, so those gradients are ours.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric import EdgeIndex


class SparseMatrix:
    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        entries = torch.as_tensor(np.array(matrix.tocoo().coords, np.int32), device=device)
        self.index = EdgeIndex(entries, sparse_size=matrix.shape, sort_order="row")
        self.rows, self.columns = entries
        self.starts = self.index.get_indptr()
        self.values = torch.as_tensor(matrix.data, device=device)

    def times(self, x: Tensor, values: Tensor | None = None) -> Tensor:
        """The matrix, or its pattern with other `values` [entries], times x [columns, width]."""
        if values is not None and values.requires_grad:
            return _Times.apply(self, values, x)
        return self.index.matmul(x, self.values if values is None else values)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """[entries]: `left[row] · right[column]`."""
        return _Dots.apply(self, left, right)

    @cached_property
    def _transposed(self) -> tuple[EdgeIndex, Tensor]:
        return self.index.flip(0).sort_by("row")

    def _transposed_times(self, x: Tensor, values: Tensor) -> Tensor:
        index, order = self._transposed
        return index.matmul(x, values[order])

    def _sampled(self, left: Tensor, right: Tensor) -> Tensor:
        zeros = self.index.to_sparse_csr(torch.zeros_like(self.values))
        return torch.sparse.sampled_addmm(zeros, left, right.T).values().clone()


class _Times(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, values: Tensor, x: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(values, x)
        return matrix.times(x, values.detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        values, x = ctx.saved_tensors
        return None, ctx.matrix._sampled(grad, x), ctx.matrix._transposed_times(grad, values)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, left: Tensor, right: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(left, right)
        return matrix._sampled(left, right)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        return None, ctx.matrix.times(right, grad.contiguous()), ctx.matrix._transposed_times(left, grad)

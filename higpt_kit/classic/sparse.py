"""Products with a fixed sparse pattern, whose gradients never become dense."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


class Pattern:
    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.matrix, self.device = matrix, device
        self.starts, self.columns = (
            torch.as_tensor(part.astype(np.int32), device=device) for part in (matrix.indptr, matrix.indices)
        )
        self.values = torch.as_tensor(matrix.data, device=device)

    @cached_property
    def rows(self) -> Tensor:
        return torch.repeat_interleave(self.starts.diff().long())

    @cached_property
    def _turned(self) -> tuple[Pattern, Tensor]:
        """The transpose, whose values are the places of its entries here; and its own values."""
        matrix = self.matrix
        places = sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape)
        turned = Pattern(places.T.tocsr(), self.device)
        return turned, self.values[turned.values]

    def _with(self, values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(self.starts, self.columns, values, self.matrix.shape, check_invariants=False)

    def _product(self, values: Tensor, x: Tensor, transposed: bool = False) -> Tensor:
        if not transposed:
            return self._with(values.contiguous()) @ x.contiguous()
        turned, own = self._turned
        return turned._product(own if values.data_ptr() == self.values.data_ptr() else values[turned.values], x)

    def _sampled(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.sparse.sampled_addmm(self._with(torch.zeros_like(self.values)), left, right.T).values()

    def times(self, x: Tensor, values: Tensor | None = None) -> Tensor:
        """The matrix, or its pattern with other `values` [entries], times x [columns, width]."""
        return _Times.apply(self, self.values if values is None else values, x)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """[entries]: `left[row] · right[column]`."""
        return _Dots.apply(self, left, right)


class _Times(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, values: Tensor, x: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(values, x if ctx.needs_input_grad[1] else None)
        return pattern._product(values, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (values, x), pattern = ctx.saved_tensors, ctx.pattern
        return None, None if x is None else pattern._sampled(grad, x), pattern._product(values, grad, True)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return pattern._sampled(left, right).clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        return None, ctx.pattern._product(grad, right), ctx.pattern._product(grad, left, True)

"""Small PyTorch building blocks."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


class _OneDNNLinear(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3:  # as nn.Linear calls it
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))


def fast_linear(device: torch.device, dtype: torch.dtype) -> AbstractContextManager[Any]:
    """Linear layers through oneDNN, unless gradients are wanted. PyTorch's default is half as fast on AMD's CPUs."""
    helps = device.type == "cpu" and dtype == torch.float32 and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return _OneDNNLinear() if helps and not torch.is_grad_enabled() else nullcontext()


def segment_sum(values: Tensor, owner: Tensor, size: int) -> Tensor:
    """[size, ...]: the sum of each owner's values."""
    return values.new_zeros(size, *values.shape[1:]).index_add_(0, owner, values)

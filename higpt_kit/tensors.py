"""Small PyTorch building blocks."""

import torch
from torch import Tensor


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def segment_sum(values: Tensor, owner: Tensor, size: int) -> Tensor:
    """[size, ...]: the sum of each owner's values."""
    return values.new_zeros(size, *values.shape[1:]).index_add_(0, owner, values)


def segment_softmax(scores: Tensor, owner: Tensor, size: int) -> Tensor:
    """[items]: a softmax among the items of each owner."""
    top = scores.new_zeros(size).scatter_reduce_(0, owner, scores.detach(), "amax", include_self=False)
    weights = (scores - top.index_select(0, owner)).exp()
    return weights / segment_sum(weights, owner, size).index_select(0, owner)

"""From a description's vector to a low-rank transform."""

import torch
from torch import Tensor, nn

_CODE = 32  # the width of an edge type's code
_BLOCK = 32  # messages


class Hypernetwork(nn.Module):
    """Gives each edge type U [hidden, rank], V [rank, hidden] and an attention key. V starts at zero: a correction."""

    def __init__(self, text_width: int, hidden: int, rank: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.rank = rank
        self.code = nn.Sequential(nn.LayerNorm(text_width), nn.Linear(text_width, 2 * _CODE), nn.Tanh())
        self.down = nn.Linear(_CODE, hidden * rank)
        self.up = nn.Linear(_CODE, hidden * rank)
        self.key = nn.Linear(_CODE, hidden)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def forward(self, descriptions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From [relations, text width] to U, V and keys for each relation forwards, then backwards."""
        code = self.code(descriptions).view(-1, _CODE)
        down = self.down(code).view(-1, self.hidden, self.rank) * self.hidden**-0.5
        up = self.up(code).view(-1, self.rank, self.hidden) * self.rank**-0.5
        return down, up, self.key(code)


def low_rank(x: Tensor, edge_type: Tensor, down: Tensor, up: Tensor) -> Tensor:
    """`x[i] @ down[edge_type[i]] @ up[edge_type[i]]` for x [messages, hidden].

    Messages are laid out in blocks that share an edge type, so two batched products serve all the edge types.
    """
    counts = torch.bincount(edge_type, minlength=len(down))
    blocks = (counts + _BLOCK - 1) // _BLOCK
    order = torch.argsort(edge_type, stable=True)
    shift = (blocks.cumsum(0) - blocks) * _BLOCK - (counts.cumsum(0) - counts)
    place = torch.empty_like(order)
    place[order] = torch.arange(len(edge_type), device=edge_type.device) + shift[edge_type[order]]
    block_edge_type = torch.repeat_interleave(blocks)
    laid = x.new_zeros(len(block_edge_type) * _BLOCK, x.shape[1]).index_copy(0, place, x).view(-1, _BLOCK, x.shape[1])
    moved = torch.bmm(torch.bmm(laid, down.index_select(0, block_edge_type)), up.index_select(0, block_edge_type))
    return moved.flatten(0, 1).index_select(0, place)

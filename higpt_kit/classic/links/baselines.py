"""What xGCN is compared with: popularity, resource allocation, LightGCN and GraphSAGE."""

import torch
from scipy import sparse
from torch import Tensor, nn

from higpt_kit.arrays import Array
from higpt_kit.classic.hops import normalised
from higpt_kit.classic.links.holdout import Links
from higpt_kit.classic.links.scoring import Scorer, Scores
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.tensors import best_device

_LIGHT_LAYERS = 3
_SAGE_LAYERS = 2


def popularity(links: sparse.csr_array) -> Scorer:
    """How many of one relation's training links end at each node."""
    degree = torch.as_tensor(links.sum(axis=0), dtype=torch.float32)
    return lambda items: lambda sources: degree[items].repeat(len(sources), 1)


def resource_allocation(links: Links, across_types: bool = False) -> Scorer:
    """Σ 1 / degree over common neighbours; from one node type to another, over paths of three steps."""
    walk = normalised(links.train)

    def among(items: Array) -> Scores:
        last = SparseMatrix(walk.T.tocsr()[items], torch.device("cpu"))

        def score(sources: Array) -> Tensor:
            near = links.train[sources] @ walk if across_types else links.train[sources]
            return last.times(torch.as_tensor(near.T.toarray(order="C"))).T.contiguous()

        return score

    return among


class TableModel(nn.Module):
    """A learnt table, propagated over the whole graph at each step: by LightGCN's three linear layers (He et al.
    2020), or by two of GraphSAGE's.
    """

    def __init__(self, links: Links, width: int, light: bool) -> None:
        super().__init__()
        self.table = nn.Parameter(0.1 * torch.randn(len(links.is_item), width))
        self.layers = nn.ModuleList(() if light else (nn.Linear(2 * width, width) for _ in range(_SAGE_LAYERS)))
        self.spread = SparseMatrix(normalised(links.train, symmetric=light), best_device())
        self.to(best_device())

    def forward(self, nodes: Tensor | None) -> tuple[Tensor, Tensor]:
        x: Tensor = self.table
        for number, layer in enumerate(self.layers):
            x = x.tanh() if number else x
            x = layer(torch.cat([x, self.spread.times(x)], dim=1))
        if not self.layers:
            for _ in range(_LIGHT_LAYERS):
                x = self.table + self.spread.times(x)
            x = x / (_LIGHT_LAYERS + 1)
        return (x, self.table) if nodes is None else (x.index_select(0, nodes), self.table.index_select(0, nodes))

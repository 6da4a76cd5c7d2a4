"""ResMLP, GCN, GraphSAGE, GAT and the graph transformer, in one skeleton (Platonov et al. 2023)."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from higpt_kit.arrays import Array
from higpt_kit.classic.hops import normalised
from higpt_kit.classic.nodes.attention import attend
from higpt_kit.classic.sparse import Pattern

HEADS = 4
NETWORKS = ("resmlp", "gcn", "graphsage", "gat", "graph_transformer")

Features = Tensor | Pattern


def features_of(matrix: Array, device: torch.device) -> Features:
    """Sparse if they are mostly zeros, as bags of words are."""
    if np.count_nonzero(matrix) < 0.05 * matrix.size:
        return Pattern(sparse.csr_array(matrix), device)
    return torch.as_tensor(matrix, device=device)


class Stem(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, width)))
        self.bias, self.dropout = nn.Parameter(torch.zeros(width)), nn.Dropout(dropout)

    def forward(self, x: Features) -> Tensor:
        if isinstance(x, Pattern):
            return x.times(self.weight, self.dropout(x.values)) + self.bias
        return torch.addmm(self.bias, self.dropout(x), self.weight)


class Block(nn.Module):
    """`h + MLP(aggregate(LayerNorm(h)))`. All but GCN pass a node's own state beside its neighbours'."""

    def __init__(self, kind: str, width: int, dropout: float) -> None:
        super().__init__()
        self.kind, self.norm = kind, nn.LayerNorm(width)
        if kind in ("gat", "graph_transformer"):
            self.project = nn.Linear(width, width + 2 * (HEADS if kind == "gat" else width))
        inputs = width if kind in ("resmlp", "gcn") else 2 * width
        self.mlp = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(dropout), nn.GELU(), nn.Linear(width, width))

    def _attend(self, x: Tensor, pattern: Pattern) -> Tensor:
        heads = self.project(x).unflatten(1, (HEADS, -1)).transpose(0, 1)
        if self.kind == "gat":  # a sum of two terms, written as a dot product
            own, other, value = heads.split([1, 1, heads.shape[2] - 2], dim=2)
            one = torch.ones_like(own)
            found = attend(pattern, torch.cat([own, one], dim=2), torch.cat([one, other], dim=2), value, 0.2)
        else:
            query, key, value = heads.chunk(3, dim=2)
            found = attend(pattern, query * query.shape[2] ** -0.5, key, value)
        return found.transpose(0, 1).flatten(1)

    def forward(self, h: Tensor, pattern: Pattern) -> Tensor:
        x = self.norm(h)
        if self.kind == "gcn":
            x = pattern.times(x)
        elif self.kind != "resmlp":
            x = torch.cat([x, pattern.times(x) if self.kind == "graphsage" else self._attend(x, pattern)], dim=1)
        return h + self.mlp(x)


class Network(nn.Module):
    def __init__(self, kind: str, inputs: int, outputs: int, width: int, blocks: int, dropout: float) -> None:
        super().__init__()
        self.kind, self.stem = kind, nn.Sequential(Stem(inputs, width), nn.Dropout(dropout), nn.GELU())
        self.blocks = nn.ModuleList(Block(kind, width, dropout) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def prepare(self, x: Array, adjacency: sparse.csr_array, rows: Array, device: torch.device) -> tuple:
        """The arguments of `forward` that ask about `rows`."""
        if self.kind == "resmlp":
            return features_of(x[rows], device), None, slice(None)
        if self.kind == "gcn":
            adjacency = adjacency + sparse.eye_array(len(x), dtype=np.float32)
        pattern = Pattern(normalised(adjacency, symmetric=self.kind == "gcn"), device)
        return features_of(x, device), pattern, torch.as_tensor(rows, device=device)

    def forward(self, x: Features, pattern: Pattern, rows: Tensor | slice) -> tuple[Tensor, float]:
        """[rows, outputs], and what the model adds to the loss."""
        h = self.stem(x)
        for block in self.blocks:
            h = block(h, pattern)
        return self.head(h[rows]), 0.0

"""ResMLP, GCN, GraphSAGE, GAT and the graph transformer, in one skeleton (Platonov et al. 2023)."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import GATConv, TransformerConv

from higpt_kit.arrays import Array
from higpt_kit.classic.hops import normalised
from higpt_kit.classic.nodes.attention import attend
from higpt_kit.classic.sparse import SparseMatrix

_SPARSE_BELOW = 0.05  # the share of features that are not 0
HEADS = 4
NETWORKS = ("resmlp", "gcn", "graphsage", "gat", "graph_transformer")

Features = Tensor | SparseMatrix


def features_of(matrix: Array, device: torch.device) -> Features:
    """Sparse if they are mostly zeros, as bags of words are."""
    if np.count_nonzero(matrix) < _SPARSE_BELOW * matrix.size:
        return SparseMatrix(sparse.csr_array(matrix), device)
    return torch.as_tensor(matrix, device=device)


class Stem(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, width)))
        self.bias = nn.Parameter(torch.zeros(width))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Features) -> Tensor:
        if isinstance(x, SparseMatrix):
            return x.times(self.weight, self.dropout(x.values)) + self.bias
        return torch.addmm(self.bias, self.dropout(x), self.weight)


class Block(nn.Module):
    """`h + MLP(aggregate(LayerNorm(h)))`. All but GCN pass a node's own state beside its neighbours'."""

    def __init__(self, kind: str, width: int, dropout: float) -> None:
        super().__init__()
        self.kind = kind
        self.norm = nn.LayerNorm(width)
        if kind == "gat":
            self.conv = GATConv(width, width // HEADS, HEADS, add_self_loops=False, bias=False)
        elif kind == "graph_transformer":
            self.conv = TransformerConv(width, width // HEADS, HEADS, root_weight=False)
        inputs = width if kind in ("resmlp", "gcn") else 2 * width
        self.mlp = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(dropout), nn.GELU(), nn.Linear(width, width))

    def forward(self, h: Tensor, adjacency: SparseMatrix) -> Tensor:
        x = self.norm(h)
        if self.kind == "gcn":
            x = adjacency.times(x)
        elif self.kind != "resmlp":
            around = adjacency.times(x) if self.kind == "graphsage" else attend(self.conv, x, adjacency)
            x = torch.cat([x, around], dim=1)
        return h + self.mlp(x)


class Network(nn.Module):
    def __init__(self, kind: str, inputs: int, outputs: int, width: int, blocks: int, dropout: float) -> None:
        super().__init__()
        self.kind = kind
        self.stem = nn.Sequential(Stem(inputs, width), nn.Dropout(dropout), nn.GELU())
        self.blocks = nn.ModuleList(Block(kind, width, dropout) for _ in range(blocks))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))

    def prepare(self, x: Array, adjacency: sparse.csr_array, rows: Array, device: torch.device) -> tuple:
        """The arguments of `forward` that ask about `rows`."""
        if self.kind == "resmlp":
            return features_of(x[rows], device), None, slice(None)
        if self.kind == "gcn":
            adjacency = adjacency + sparse.eye_array(len(x), dtype=np.float32)
        matrix = SparseMatrix(normalised(adjacency, symmetric=self.kind == "gcn"), device)
        return features_of(x, device), matrix, torch.as_tensor(rows, device=device)

    def forward(self, x: Features, adjacency: SparseMatrix, rows: Tensor | slice) -> tuple[Tensor, float]:
        """[rows, outputs], and what the model adds to the loss."""
        h = self.stem(x)
        for block in self.blocks:
            h = block(h, adjacency)
        return self.head(h[rows]), 0.0

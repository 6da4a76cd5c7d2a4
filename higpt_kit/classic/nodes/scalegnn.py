"""ScaleGNN (Li et al., WWW 2026): a learnt mix of pure hops, of whose distant nodes only the best count.

The hops are used once, so only their rows for the asked nodes are ever built.
"""

import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.utils import scatter, softmax

from higpt_kit.arrays import Array
from higpt_kit.classic.hops import normalised, pure_hops
from higpt_kit.classic.nodes.networks import Features, Stem, features_of
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.config.classic import ScaleSettings

_ABLATIONS = ("basic", "no_fusion", "no_low_order", "no_filter", "no_sparsity")
VARIANTS = ("scalegnn", *(f"scalegnn_{name}" for name in _ABLATIONS))
_SCORE_WIDTH = 32


class ScaleGNN(nn.Module):
    def __init__(self, variant: str, inputs: int, outputs: int, settings: ScaleSettings) -> None:
        super().__init__()
        width = settings.width
        self.settings = settings
        lacks = variant.removeprefix("scalegnn_")
        self.fuses = lacks != "no_fusion"
        self.has_low = lacks not in ("basic", "no_low_order")
        self.filters = lacks not in ("basic", "no_fusion", "no_filter")
        self.sparsity = 0.0 if lacks == "no_sparsity" else settings.sparsity
        self.dropout = nn.Dropout(settings.dropout)
        stem = Stem(inputs, width, settings.dropout)
        second = nn.Linear(width, width)
        self.mlp = nn.Sequential(stem, nn.ReLU(), self.dropout, second)
        self.low = nn.Linear(width, width)
        self.high = nn.Linear(width, width)
        self.head = nn.Linear(width, outputs)
        self.mix = nn.Parameter(torch.zeros(settings.hops))
        self.balance = nn.Parameter(torch.zeros(()))
        for layer in (self.low, self.high, second):  # so that few labels have little to unlearn
            nn.init.eye_(layer.weight)
        self.keep = nn.Parameter(torch.zeros(settings.hops - 1))
        # Equal at first, so that the contribution score starts as likeness.
        self.query, self.key = (nn.Linear(width, _SCORE_WIDTH, bias=False) for _ in range(2))
        self.key.load_state_dict(self.query.state_dict())

    @property
    def kept(self) -> Tensor:
        """[hops - 1]: how many nodes each distant hop keeps."""
        return 1 + (self.settings.cap - 1) * self.keep.sigmoid()

    def prepare(self, x: Array, adjacency: sparse.csr_array, rows: Array, device: torch.device) -> tuple:
        hops = pure_hops(adjacency, self.settings.hops, self.settings.cap, rows)
        whole = SparseMatrix(normalised(adjacency + sparse.eye_array(len(x)), symmetric=True), device)
        matrices = [SparseMatrix(normalised(hop), device) for hop in hops]
        return features_of(x, device), matrices, whole, torch.as_tensor(rows, device=device)

    def _filter(self, hop: SparseMatrix, query: Tensor, key: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
        """Row-normalised weights for the entries with the best local contribution scores; and the penalty."""
        rows = hop.rows.long()
        size = len(query)
        score = softmax(hop.dots(query, key) * _SCORE_WIDTH**-0.5, rows, num_nodes=size)
        place = torch.arange(len(rows), device=rows.device) - hop.starts[rows]
        table = score.new_full((size, self.settings.cap), -1).index_put_((rows, place), score.detach())
        rank = table.argsort(dim=1, descending=True).argsort(dim=1)[rows, place] + 1
        soft = ((kept - rank + 0.5) / self.settings.temperature).sigmoid()
        hard = (soft > 0.5).float()
        gate = hard + soft - soft.detach()
        count = scatter(gate, rows, dim_size=size)
        vague = (hard * (1 - score).square()).sum() / hard.sum().clamp(min=1)
        return gate / count.index_select(0, rows), self.sparsity * count.mean() + self.settings.sharpness * vague

    def forward(
        self, x: Features, hops: list[SparseMatrix], whole: SparseMatrix, rows: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[rows, outputs], and what the model adds to the loss."""
        h = self.mlp(x)
        depth = self.settings.hops
        own = h[rows]
        penalty = h.new_zeros(())
        if not self.fuses:
            power = h
            fused = torch.zeros_like(own)
            for _ in range(depth):
                power = whole.times(power)
                fused = fused + power[rows] / depth
        else:
            mix = self.mix.softmax(dim=0)
            query, key = (self.query(own), self.key(h)) if self.filters else (own, h)
            fused = mix[0] * hops[0].times(h)
            for hop, share, kept in zip(hops[1:], mix[1:], self.kept, strict=True):
                weights, cost = self._filter(hop, query, key, kept) if self.filters else (None, 0.0)
                fused = fused + share * hop.times(h, weights)
                penalty = penalty + cost / (depth - 1)
        out = self.high(fused).relu()
        if self.has_low:
            out = out.lerp(self.low(whole.times(whole.times(h))[rows]).relu(), self.balance.sigmoid())
        return self.head(self.dropout(out)), penalty

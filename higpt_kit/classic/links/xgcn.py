"""xGCN (Song et al., WWW 2023): the embedding table gets no gradient. A small network refines it, and now and then
its output is propagated and becomes the table.
"""

import math
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from higpt_kit.arrays import generator, rank_in_group
from higpt_kit.classic.hops import normalised
from higpt_kit.classic.links.holdout import Links
from higpt_kit.classic.links.training import batches_an_epoch, fit_links
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.config.classic import XGCNSettings
from higpt_kit.tensors import best_device
from higpt_kit.training.fitting import Fitted

_STALL = 3  # epochs
_SCALE_WIDTH = 32
_OWN_SHARE = 0.1  # of a node's vector, in smoothing
_WALKS = 100  # from each node
_WALK_LENGTH = 8
_RESTART = 0.3
_ROWS = 2048  # refined at once
_STARTS = 4096  # walked from at once


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.Tanh())]
    return nn.Sequential(*layers[:-1])


def _whitened(table: Tensor) -> Tensor:
    """Unit variance in every direction, turning the table as little as possible (ZCA).

    Without it, repeated propagation leaves only the few strongest directions.
    """
    table = table - table.mean(dim=0)
    spread, axes = torch.linalg.eigh(table.T @ table / len(table))
    return table @ ((axes * (spread.clamp(min=0) + 1e-4 * spread.mean() + 1e-20).rsqrt()) @ axes.T)


def top_pagerank(adjacency: sparse.csr_array, top: int, seed: int) -> sparse.csr_array:
    """Each node's `top` personalised PageRank scores, estimated by random walks, summing to 1."""
    rng = generator(seed, "pagerank")
    degree = np.diff(adjacency.indptr)
    size = adjacency.shape[0]
    parts = []
    for first in range(0, size, _STARTS):
        starts = np.arange(first, min(first + _STARTS, size))
        visits = [np.repeat(starts[degree[starts] > 0], _WALKS)]
        for _ in range(_WALK_LENGTH):
            visits.append(adjacency.indices[adjacency.indptr[visits[-1]] + rng.integers(degree[visits[-1]])])
        weights = np.repeat((1 - _RESTART) ** np.arange(len(visits)), len(visits[0]))
        entries = np.tile(visits[0] - first, len(visits)), np.concatenate(visits)
        part = sparse.csr_array((weights, entries), shape=(len(starts), size))
        part.data[rank_in_group(part.tocoo().row, -part.data) >= top] = 0
        part.eliminate_zeros()
        parts.append(part)
    return normalised(sparse.vstack(parts, format="csr"))


class XGCN(nn.Module):
    def __init__(self, links: Links, settings: XGCNSettings, seed: int) -> None:
        super().__init__()
        width = settings.width
        self.bipartite = links.bipartite
        device = best_device()
        self.refine = _perceptron(width, *[settings.hidden] * (1 if self.bipartite else 2), width)
        self.scale = None if self.bipartite else _perceptron(width, _SCALE_WIDTH, 1)
        walks = settings.propagation == "pagerank"
        matrix = top_pagerank(links.train, settings.pagerank_top, seed) if walks else normalised(links.train, True)
        self.spread = SparseMatrix(matrix, device)
        self.epoch = batches_an_epoch(links, settings)
        self.period = self.epoch * (settings.refresh_every or (5 if self.bipartite else 3))
        self.timed = (math.inf if self.bipartite else 10) if settings.refreshes is None else settings.refreshes
        self.refreshes = self.refreshed_at = 0
        self.whitens = settings.whiten
        table = torch.randn(matrix.shape[0], width).to(device)
        for _ in range(settings.smoothing):
            table = _whitened(self.spread.times(table) + _OWN_SHARE * table)
        self._propagate(table)
        self.to(device)

    def _propagate(self, table: Tensor) -> None:
        table = (table + self.spread.times(table)) / 2 if self.bipartite else self.spread.times(table)
        self.table = _whitened(table) if self.whitens else table

    def _refined(self, rows: Tensor) -> Tensor:
        return self.refine(rows) * (1 if self.scale is None else self.scale(rows).sigmoid())

    def forward(self, nodes: Tensor | None) -> tuple[Tensor, Tensor]:
        out = torch.cat(list(map(self._refined, (self.table if nodes is None else self.table[nodes]).split(_ROWS))))
        return out, out

    @torch.no_grad()
    def refresh(self, fitted: Fitted) -> None:
        """On a schedule at first; then only when validation stalls, and from the best output so far."""
        if self.refreshes < self.timed:
            if fitted.steps - self.refreshed_at < self.period:
                return
            self._propagate(self(None)[0])
        elif fitted.steps - max(fitted.best_step, self.refreshed_at) > _STALL * self.epoch:
            self._propagate(fitted.kept)
        else:
            return
        self.refreshes = self.refreshes + 1
        self.refreshed_at = fitted.steps


def fit_xgcn(links: Links, settings: XGCNSettings, seed: int, deadline: float = math.inf) -> Fitted:
    torch.manual_seed(seed)
    model = XGCN(links, settings, seed)
    return fit_links(model, links, settings, seed, deadline, model.refresh)

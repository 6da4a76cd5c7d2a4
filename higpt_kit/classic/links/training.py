"""Training any model that gives each node a vector, so that linked nodes have high dot products."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from higpt_kit.arrays import generator
from higpt_kit.classic.links.holdout import Links
from higpt_kit.classic.links.scoring import by_dot_product, retrieval
from higpt_kit.config.classic import XGCNSettings
from higpt_kit.progress import log
from higpt_kit.training.fitting import Fitted, fit, gradient_step

_L2 = 1e-4  # in a bipartite graph
_SHARED_NEGATIVES = 1024
_VALIDATION_K = 100


def batches_an_epoch(links: Links, settings: XGCNSettings) -> int:
    """All the links of a bipartite graph; else a tenth of them, and at least one batch."""
    return math.ceil(links.pairs.shape[1] / (1 if links.bipartite else 10) / settings.batch_size)


def fit_links(
    model: nn.Module,
    links: Links,
    settings: XGCNSettings,
    seed: int,
    deadline: float,
    after_validation: Callable[[Fitted], None] = lambda _: None,
) -> Fitted:
    """`model(nodes)` gives their vectors, and those that L2 applies to; `model(None)`, every node's.
    What is kept is the table of all vectors that validated best.
    """
    rng = generator(seed, "link batches")
    size = min(settings.batch_size, links.pairs.shape[1])
    device = next(model.parameters()).device

    def loss() -> Tensor:
        drawn = rng.choice(links.items, size if settings.loss == "bpr" else _SHARED_NEGATIVES)
        ends = links.pairs[:, rng.integers(links.pairs.shape[1], size=size)]
        nodes, at = torch.as_tensor(np.append(ends, drawn), device=device).unique(return_inverse=True)
        vectors, decayed = model(nodes)
        source, target, false = vectors.index_select(0, at).split([size, size, len(drawn)])
        positive = torch.linalg.vecdot(source, target)
        negative = torch.linalg.vecdot(source, false) if settings.loss == "bpr" else (source @ false.T).logsumexp(dim=1)
        penalty = _L2 / 2 * decayed.square().sum(dim=1).index_select(0, at).sum() / size if links.bipartite else 0
        return functional.softplus(negative - positive).mean() + penalty

    @torch.no_grad()
    def validate(fitted: Fitted) -> None:
        table = model(None)[0]
        found = retrieval(by_dot_product(table), links.items, links.train, links.valid, [_VALIDATION_K])
        score = float(found[f"ndcg_{_VALIDATION_K}"].mean())
        log.debug("Validation NDCG@%d: %.4f", _VALIDATION_K, score)
        fitted.keep_if_best(score, table)
        after_validation(fitted)

    step = gradient_step(loss, torch.optim.Adam(model.parameters(), settings.learning_rate, fused=True))
    epoch = batches_an_epoch(links, settings)
    steps = range(settings.epochs * epoch)
    return fit(step, steps, validate, epoch, patience=settings.patience * epoch, deadline=deadline)

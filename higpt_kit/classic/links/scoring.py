"""The best items for each source, and Recall@k and NDCG@k."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from higpt_kit.arrays import Array, generator
from higpt_kit.tasks.metrics import hits

Scores = Callable[[Array], Tensor]  # from sources to a new [sources, items]
Scorer = Callable[[Array], Scores]  # from the items, in the order that is wanted

_CELLS = 1 << 23  # scores held at once


def by_dot_product(table: Tensor, form: Tensor | None = None) -> Scorer:
    """`table` is [nodes, width]. With a [width, width] `form`, a pair scores source @ form @ item."""

    def among(items: Array) -> Scores:
        columns = table[items].T if form is None else form @ table[items].T
        return lambda sources: table[sources] @ columns

    return among


def _masked(scorer: Scorer, sources: Array, items: Array, known: sparse.csr_array) -> Iterator[tuple[Array, Tensor]]:
    """In parts: some sources and their scores, which are -inf for the source itself and its known links."""
    place = np.full(known.shape[0], -1)
    score = scorer(items)
    step = max(_CELLS // len(items), 16)
    place[items] = np.arange(len(items))
    for start in range(0, len(sources), step):
        some = sources[start : start + step]
        row, column = known[some].nonzero()
        row = np.append(row, np.arange(len(some)))
        column = place[np.append(column, some)]
        scores = score(some)
        scores[row[column >= 0], column[column >= 0]] = -torch.inf
        yield some, scores


def top_items(scorer: Scorer, sources: Array, items: Array, known: sparse.csr_array, k: int) -> tuple[Array, Array]:
    """[sources, k] items and scores, best first, with -1 where there are too few. Ties fall at random."""
    items = generator(0, "ties").permutation(items)
    best = [scores.topk(min(k, len(items))) for _, scores in _masked(scorer, sources, items, known)]
    scores, places = (torch.cat(part).cpu().numpy() for part in zip(*best, strict=True))
    return np.where(np.isfinite(scores), items[places], -1), scores


def retrieval(
    scorer: Scorer, items: Array, known: sparse.csr_array, wanted: sparse.csr_array, ks: Sequence[int]
) -> dict[str, Array]:
    """Each metric for each source that has a wanted link, among all the items."""
    sources = np.flatnonzero(np.diff(wanted.indptr))
    count = np.diff(wanted.indptr)[sources]
    top = top_items(scorer, sources, items, known, max(ks))[0]
    found = wanted[np.repeat(sources, top.shape[1]), top.clip(0).ravel()].reshape(top.shape) * (top >= 0)
    gain = 1 / np.log2(np.arange(top.shape[1]) + 2)
    values = {}
    for k in ks:
        values[f"recall_{k}"] = found[:, :k].sum(axis=1) / count
        values[f"ndcg_{k}"] = found[:, :k] @ gain[:k] / np.cumsum(gain)[np.minimum(count, min(k, len(gain))) - 1]
    return values


def sampled_recall(
    scorer: Scorer, items: Array, known: sparse.csr_array, wanted: sparse.csr_array, ks: Sequence[int], negatives: int
) -> dict[str, Array]:
    """For each wanted link, its chance of a place in the top k among random items that its source has no link to."""
    rng = generator(0, "negatives")
    ranks = []
    true = (known + wanted + wanted.T).tocsr()
    for some, found in _masked(scorer, np.flatnonzero(np.diff(wanted.indptr)), items, known):
        for source, scores in zip(some, found.cpu().numpy(), strict=True):
            own, linked = (part.indices[part.indptr[source] : part.indptr[source + 1]] for part in (wanted, true))
            drawn = rng.choice(len(items), min(negatives + len(linked) + 1, len(items)), replace=False)
            rivals = scores[drawn[~np.isin(items[drawn], np.append(linked, source))][:negatives]]
            positives = scores[np.searchsorted(items, own)]
            ranks += [((rivals > score).sum(), (rivals >= score).sum()) for score in positives]
    best, worst = np.array(ranks).T + 1
    return {f"recall_{k}": hits(best, worst, k) for k in ks}

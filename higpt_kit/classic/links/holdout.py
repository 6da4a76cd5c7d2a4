"""The links that are trained on, and those that are held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, generator
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.errors import InputError
from higpt_kit.graph.store import TEST, VALID, Edges, Graph

_KEEPS_MORE_THAN = 3
_VALIDATION_SOURCES = 2000


@dataclass(frozen=True, eq=False)
class Links:
    """Each matrix is [nodes, nodes]. A held-out one has a row for each source."""

    train: sparse.csr_array  # symmetric
    valid: sparse.csr_array
    test: sparse.csr_array
    is_item: Array  # [nodes]: what may be recommended; every node, unless the graph is bipartite

    @property
    def bipartite(self) -> bool:
        return not self.is_item.all()

    @cached_property
    def items(self) -> Array:
        return np.flatnonzero(self.is_item)

    @cached_property
    def pairs(self) -> Array:
        """[2, pairs]: the training links, both ways or from a user to an item."""
        both = np.stack(self.train.nonzero())
        return both[:, self.is_item[both[1]]]


def items_of(graph: Graph) -> Array:
    """[nodes]: the targets' types, if no edge starts at any of them; else every node."""
    kind = graph.nodes.type
    sources, targets = (
        np.bincount(kind[end], minlength=len(graph.nodes.types)) > 0 for end in (graph.edges.source, graph.edges.target)
    )
    return np.ones(len(kind), bool) if (sources & targets).any() else targets[kind]


def _matrix(size: int, source: Array, target: Array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(source), np.float32), (source, target)), shape=(size, size)).sign()


def _draw(train: sparse.csr_array, is_item: Array, most: int, rng: np.random.Generator) -> sparse.csr_array:
    """One link from each of up to `most` sources, such that both ends keep more than three."""
    degree = np.diff(train.indptr)
    left, taken = degree.copy(), dict[int, int]()
    for source in rng.permutation(
        np.flatnonzero((degree > _KEEPS_MORE_THAN + 1) & (is_item.all() | ~is_item))
    ).tolist():
        others = train.indices[train.indptr[source] : train.indptr[source + 1]]
        others = others[left[others] > _KEEPS_MORE_THAN + 1]
        if (
            len(others)
            and left[source] > _KEEPS_MORE_THAN + 1
            and taken.get(target := int(rng.choice(others))) != source
        ):
            taken[source] = target
            left[[source, target]] -= 1
            if len(taken) == most:
                break
    return _matrix(len(degree), np.array(list(taken), np.int64), np.array(list(taken.values()), np.int64))


def hold_out(graph: Graph, seed: int, questions: int) -> Links:
    """Edges marked `valid` or `test` are held out as such; a part with no such edge is drawn. With `questions` at
    0, no test edge is drawn.
    """
    edges, size, is_item = graph.edges, len(graph.nodes), items_of(graph)
    shown: Edges = edges[~np.isin(edges.split, (VALID, TEST))]
    train, parts = simple_adjacency(size, shown.source, shown.target), {}
    for side, most in ((TEST, questions), (VALID, _VALIDATION_SOURCES)):
        marked = edges[(edges.split == side) & (edges.source != edges.target)]
        part = _matrix(size, marked.source, marked.target)
        part = part - part * train  # a pair that another edge links is no question
        if not part.nnz and most:
            part = _draw(train, is_item, max(min(most, train.nnz // 20), 1), generator(seed, "links", side))
            train = train - part - part.T
            if not part.nnz:
                raise InputError(
                    f"{graph.name} is too sparse to hold out links: that takes some whose ends both have five or more "
                    f"neighbours. Add edges, or mark some as valid and some as test in a `split` column."
                )
        parts[side] = part
    test = parts[TEST] - parts[TEST] * (parts[VALID] + parts[VALID].T).sign()
    sources = generator(seed, "validation").permutation(np.flatnonzero(np.diff(parts[VALID].indptr)))
    chosen = np.isin(np.arange(size), sources[:_VALIDATION_SOURCES])
    valid = sparse.diags_array(chosen.astype(np.float32)) @ parts[VALID]
    if not train.nnz or (questions and not test.nnz):
        raise InputError(
            f"{graph.name} has no {'test' if train.nnz else 'training'} link of its own. Check the splits."
        )
    return Links(train.sorted_indices(), valid.tocsr(), test, is_item)

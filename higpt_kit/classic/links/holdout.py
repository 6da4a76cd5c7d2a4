"""The links that are trained on, and those that are held out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, generator
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.links.relations import link_matrix, relations_of
from higpt_kit.errors import InputError
from higpt_kit.graph.store import TEST, VALID, Graph

_KEEPS_MORE_THAN = 3
_VALIDATION_SOURCES = 2000
_HELD_OUT_ONE_IN = 10  # links, at most

Pool = tuple[sparse.csr_array, int]  # training links, and how many to draw


@dataclass(frozen=True, eq=False)
class Links:
    """Each matrix is [nodes, nodes]. A held-out one has a row for each source."""

    train: sparse.csr_array  # symmetric
    valid: sparse.csr_array
    test: sparse.csr_array
    is_item: Array  # [nodes]: what a training link may end at; every node, unless the graph is bipartite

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
    is_item = np.isin(kind, kind[graph.edges.target])
    return is_item | is_item[graph.edges.source].any()


def rows_of(matrix: sparse.csr_array, sources: Array) -> sparse.csr_array:
    """The matrix with every other row emptied."""
    return link_matrix(matrix.shape[0], sources, sources) @ matrix


def _draw(train: sparse.csr_array, pools: Iterable[Pool], rng: np.random.Generator) -> sparse.csr_array:
    """From each pool, one link from each of its sources at most, such that both ends keep more than three."""
    spare = np.diff(train.indptr) - _KEEPS_MORE_THAN - 1  # the links that each node can still lose
    can_lose = spare > 0
    taken: set[tuple[int, int]] = set()
    for pool, most in pools:
        enough = len(taken) + most
        for source in rng.permutation(np.flatnonzero(can_lose & (np.diff(pool.indptr) > 0))).tolist():
            others = np.sort(pool.indices[pool.indptr[source] : pool.indptr[source + 1]])
            others = others[spare[others] > 0]
            if not len(others) or spare[source] <= 0:
                continue
            target = int(rng.choice(others))
            if taken.isdisjoint([(source, target), (target, source)]):
                taken.add((source, target))
                spare[[source, target]] -= 1
            if len(taken) == enough:
                break
    return link_matrix(len(spare), *np.array(list(taken), np.int64).reshape(-1, 2).T)


def _pools(graph: Graph, train: sparse.csr_array, side: int, most: int) -> Iterator[Pool]:
    """Test links run along a relation, and each relation gives its share. Validation takes all links as one, as
    training does.
    """
    most = max(min(most, train.nnz // 2 // _HELD_OUT_ONE_IN), 1)
    if side == VALID:
        is_item = items_of(graph)
        yield rows_of(train, np.flatnonzero(is_item.all() | ~is_item)), most
        return
    for relation, links in relations_of(graph):
        share = graph.edge_counts[graph.relation_index[relation.name]] / len(graph.edges)
        yield links * train, math.ceil(most * share)


def hold_out(graph: Graph, seed: int, questions: int) -> Links:
    """Edges marked `valid` or `test` are held out as such; a part with no such edge is drawn. With `questions` at
    0, no test edge is drawn.
    """
    edges = graph.edges
    size = len(graph.nodes)
    is_item = items_of(graph)
    shown = edges[~np.isin(edges.split, (VALID, TEST))]
    train = simple_adjacency(size, shown.source, shown.target)
    parts = {}
    for side, most in ((TEST, questions), (VALID, _VALIDATION_SOURCES)):
        marked = edges[(edges.split == side) & (edges.source != edges.target)]
        part = link_matrix(size, marked.source, marked.target)
        part = part - part * train  # a pair that another edge links is no question
        if not part.nnz and most:
            part = _draw(train, _pools(graph, train, side, most), generator(seed, "links", side))
            train = train - part - part.T
            if not part.nnz:
                raise InputError(
                    f"{graph.name} is too sparse to hold out links: that takes some whose ends both have five or more "
                    f"neighbours. Add edges, or mark some as valid and some as test in a `split` column."
                )
        parts[side] = part
    test = parts[TEST] - parts[TEST] * (parts[VALID] + parts[VALID].T).sign()
    sources = generator(seed, "validation").permutation(np.flatnonzero(np.diff(parts[VALID].indptr)))
    valid = rows_of(parts[VALID], sources[:_VALIDATION_SOURCES])
    if not train.nnz or (questions and not test.nnz):
        lacking = "test" if train.nnz else "training"
        raise InputError(f"{graph.name} has no {lacking} link of its own. Check the splits.")
    return Links(train.sorted_indices(), valid, test, is_item)

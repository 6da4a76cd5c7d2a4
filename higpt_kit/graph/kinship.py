"""Which relations give each other away: inverses, duplicates and near copies in wording."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from higpt_kit.arrays import Array
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import fold, trigrams

SHARED_PAIRS = 0.8
SAME_WORDING = 0.75
_QUOTABLE_BYTES = 30


def incidence(row: Array, key: Array, rows: int) -> sparse.csr_array:
    """A 0/1 matrix with a column for each distinct key."""
    distinct, column = np.unique(key, return_inverse=True)
    matrix = sparse.csr_array((np.ones(len(row)), (row, column)), shape=(rows, len(distinct)))
    return matrix.sign()


def containment(relation: Array, pair: Array, count: int) -> Array:
    """[count, count]: the share of the row relation's node pairs that the column relation links too."""
    matrix = incidence(relation, pair, count)
    shared = (matrix @ matrix.T).toarray()
    return shared / np.maximum(shared.diagonal(), 1)[:, None]


def wording(texts: Sequence[str]) -> Array:
    """[texts, texts]: the Jaccard similarity of their character trigrams."""
    grams = [trigrams(text) for text in texts]
    row = np.repeat(np.arange(len(texts)), [len(found) for found in grams])
    matrix = incidence(row, np.array([gram for found in grams for gram in found], dtype="U3"), len(texts))
    shared = (matrix @ matrix.T).toarray()
    return shared / np.maximum(np.add.outer(shared.diagonal(), shared.diagonal()) - shared, 1)


def pair_overlap(graph: Graph) -> Array:
    edges = graph.edges
    return containment(edges.relation, graph.pair_keys(edges.source, edges.target), len(graph.relations))


def quotes(text: str, description: str) -> bool:
    """Whether a text holds a whole description, and one too long to be there by chance. Both are folded."""
    return len(description.encode()) >= _QUOTABLE_BYTES and description in text


def twins(graph: Graph) -> Array:
    """[relations, relations]: the same relation, a declared inverse, or one on nearly the same node pairs."""
    held = pair_overlap(graph)
    same = (np.minimum(held, held.T) >= SHARED_PAIRS) | np.eye(len(held), dtype=bool)
    for index, relation in enumerate(graph.relations):
        if (other := graph.relation_index.get(relation.inverse or "")) is not None:
            same[index, other] = same[other, index] = True
    return same


def families(graph: Graph) -> Array:
    """[relations]: a number shared by the relations that must stay on one side of a split."""
    alike = wording([relation.description for relation in graph.relations]) >= SAME_WORDING
    folded = [fold(relation.description) for relation in graph.relations]
    for index, relation in enumerate(graph.relations):
        entry = fold(" ".join(text for _, text in relation.prose()))
        alike[index] |= [quotes(entry, description) for description in folded]
    return connected_components(sparse.csr_array(twins(graph) | alike), directed=False)[1]

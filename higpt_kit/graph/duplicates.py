"""Which relations give each other away: inverses, duplicates and near copies in wording."""

from collections.abc import Sequence, Set

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from higpt_kit.arrays import Array
from higpt_kit.graph.morphology import content_words, stem
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import fold, trigrams

SHARED_PAIRS = 0.8
SAME_WORDING = 0.75
_QUOTABLE_BYTES = 30
_SAME_WORDS = 2 / 3
_MIN_SHARED_WORDS = 4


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


def _overlap(sets: Sequence[Set[str]]) -> tuple[Array, Array]:
    """Each [sets, sets]: how many items two sets share, and their Jaccard similarity."""
    row = np.repeat(np.arange(len(sets)), [len(items) for items in sets])
    matrix = incidence(row, np.array([item for items in sets for item in items], dtype=str), len(sets))
    shared = (matrix @ matrix.T).toarray()
    return shared, shared / np.maximum(np.add.outer(shared.diagonal(), shared.diagonal()) - shared, 1)


def wording(texts: Sequence[str]) -> Array:
    """[texts, texts]: the Jaccard similarity of their character trigrams."""
    return _overlap([trigrams(text) for text in texts])[1]


def same_words(texts: Sequence[str]) -> Array:
    """[texts, texts]: whether they have mostly the same content words, in any order and form."""
    shared, similarity = _overlap([{stem(word) for word in content_words(text)} for text in texts])
    return (shared >= _MIN_SHARED_WORDS) & (similarity >= _SAME_WORDS)


def quotes(text: str, description: str) -> bool:
    """Whether a text holds a whole description, and one too long to be there by chance. Both are folded."""
    return len(description.encode()) >= _QUOTABLE_BYTES and description in text


def twins(graph: Graph) -> Array:
    """[relations, relations]: the same relation, a declared inverse, or one on nearly the same node pairs."""
    pairs = graph.pair_keys(graph.edges.source, graph.edges.target)
    held = containment(graph.edges.relation, pairs, len(graph.relations))
    same = (np.minimum(held, held.T) >= SHARED_PAIRS) | np.eye(len(held), dtype=bool)
    for index, relation in enumerate(graph.relations):
        if (other := graph.relation_index.get(relation.inverse or "")) is not None:
            same[index, other] = same[other, index] = True
    return same


def families(graph: Graph) -> Array:
    """[relations]: a number shared by the relations that must stay on one side of a split."""
    descriptions = [relation.description for relation in graph.relations]
    alike = (wording(descriptions) >= SAME_WORDING) | same_words(descriptions)
    folded = [fold(relation.description) for relation in graph.relations]
    for index, relation in enumerate(graph.relations):
        entry = fold(" ".join(text for _, text in relation.prose()))
        alike[index] |= [quotes(entry, description) for description in folded]
    return connected_components(sparse.csr_array(twins(graph) | alike), directed=False)[1]

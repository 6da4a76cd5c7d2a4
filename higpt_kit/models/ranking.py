"""Scoring every node as the missing end of an edge. In a large graph, only a shortlist gets the full pair head."""

from collections.abc import Callable, Iterator

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.features.pairs import PairFeatures
from higpt_kit.graph.store import Edges
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.rows import RANK_SOURCE, RANK_TARGET

SCORE_ALL = 3000  # nodes of the right type up to which there is no shortlist
_EACH = 300  # nodes that each of the shortlist's sources adds
_BATCH = 60_000  # triples
_QUESTIONS = 64  # in a batch, as each holds a score for every node
_ROLE_WEIGHT = 0.3  # in the rough score, beside a cosine of the text
_DEGREE_WEIGHT = 0.03


def rank_scores(
    context: Context, features: PairFeatures, head: Callable[[Edges, int], Array], questions: Questions
) -> Iterator[Array]:
    """For each question, [nodes] scores: -inf for a node of the wrong type; off the shortlist, below all on it."""
    batch: list[tuple[int, Array, Array]] = []
    for row in range(len(questions)):
        batch.append((row, *_shortlist(context, features, questions[row : row + 1])))
        if row == len(questions) - 1 or sum(len(nodes) for _, nodes, _ in batch) > _BATCH or len(batch) == _QUESTIONS:
            yield from _score(head, questions, batch)
            batch = []


def _score(
    head: Callable[[Edges, int], Array], questions: Questions, batch: list[tuple[int, Array, Array]]
) -> Iterator[Array]:
    rows, shortlists, roughs = zip(*batch, strict=True)
    sizes = list(map(len, shortlists))
    asked = questions[np.repeat(rows, sizes)]
    triples = asked.completed_by(np.concatenate(shortlists))
    scores = np.zeros(len(triples), np.float32)
    for output, missing in ((RANK_SOURCE, asked.source < 0), (RANK_TARGET, asked.target < 0)):
        scores[missing] = head(triples[missing], output)
    for nodes, rough, exact in zip(shortlists, roughs, np.split(scores, np.cumsum(sizes)[:-1]), strict=True):
        every = rough - rough.max(initial=0) + exact.min(initial=0) - 1
        every[nodes] = exact
        yield every


def _shortlist(context: Context, features: PairFeatures, question: Questions) -> tuple[Array, Array]:
    """The nodes worth scoring, and a rough score for all: the relation's usual ends, nodes two hops off, like text."""
    graph, adjacency, vectors = context.past, context.adjacency, context.vectors
    given, side, relation = (part[0] for part in (*question.given_and_side, question.relation))
    allowed = graph.end_types[side, relation][graph.nodes.type] & ~(graph.nodes.time > question.cutoff[0])
    if allowed.sum() <= SCORE_ALL:
        return np.flatnonzero(allowed), np.where(allowed, 0, -np.inf).astype(np.float32)
    examples = features.examples
    role = (vectors.source_roles, vectors.target_roles)[side][relation]
    query = vectors.nodes.centred[given] + examples.prototypes[side, relation] + _ROLE_WEIGHT * role
    popularity = _DEGREE_WEIGHT * np.log1p(adjacency.degree, dtype=np.float32)
    rough = np.where(allowed, vectors.nodes.centred @ query + popularity, -np.inf)
    groups = np.flatnonzero(adjacency.group_edge_type == examples.edge_types[side, relation])
    near = adjacency.other[adjacency.of_nodes(np.array([given]), _EACH)[1]]
    near = np.unique(np.concatenate([near, adjacency.other[adjacency.of_nodes(near, _EACH)[1]]]))
    usual = adjacency.group_node[groups]
    sources = [
        (np.arange(len(rough)), rough),
        (near, rough[near]),
        (usual, rough[usual] + np.log(adjacency.group_size[groups])),
    ]
    if (linking := vectors.nodes.linking) is not None and given < len(linking):
        sources.append((np.arange(len(linking)), np.where(allowed[: len(linking)], linking @ linking[given], -np.inf)))
    best = [nodes[np.argpartition(-own, min(_EACH, len(nodes) - 1))[:_EACH]] for nodes, own in sources if len(nodes)]
    chosen = np.unique(np.concatenate(best))
    return chosen[allowed[chosen]], rough

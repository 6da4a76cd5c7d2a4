"""Scoring every node as the missing end of an edge. In a large graph, only a shortlist gets the full pair head."""

from collections.abc import Iterator

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.models.heads import RANK_SOURCE, RANK_TARGET
from higpt_kit.models.scorer import Scorer
from higpt_kit.tasks.questions import Questions

SCORE_ALL = 3000  # nodes of the right type up to which there is no shortlist
_EACH = 300  # nodes that each of the shortlist's sources adds
_BATCH = 60_000  # triples


def rank_scores(scorer: Scorer, questions: Questions) -> Iterator[Array]:
    """For each question, [nodes] scores: -inf for a node of the wrong type; off the shortlist, below all on it."""
    batch: list[tuple[int, Array, Array]] = []
    for index in range(len(questions)):
        batch.append((index, *_shortlist(scorer, questions[index : index + 1])))
        if index == len(questions) - 1 or sum(len(nodes) for _, nodes, _ in batch) > _BATCH or len(batch) == 64:
            yield from _score(scorer, questions, batch)
            batch = []


def _score(scorer: Scorer, questions: Questions, batch: list[tuple[int, Array, Array]]) -> Iterator[Array]:
    sizes = [len(nodes) for _, nodes, _ in batch]
    asked = questions[np.repeat([index for index, _, _ in batch], sizes)]
    node, scores = np.concatenate([nodes for _, nodes, _ in batch]), np.zeros(sum(sizes), np.float32)
    source, target = (np.where(end < 0, node, end) for end in (asked.source, asked.target))
    for output, rows in ((RANK_SOURCE, asked.source < 0), (RANK_TARGET, asked.target < 0)):
        scores[rows] = scorer.triples(source[rows], asked.relation[rows], target[rows], asked.cutoff[rows], output)
    for (_, nodes, rough), exact in zip(batch, np.split(scores, np.cumsum(sizes)[:-1]), strict=True):
        every = rough - rough.max(initial=0) + exact.min(initial=0) - 1
        every[nodes] = exact
        yield every


def _shortlist(scorer: Scorer, question: Questions) -> tuple[Array, Array]:
    """The nodes worth scoring, and a rough score for all: the relation's usual ends, nodes two hops off, like text."""
    graph, adjacency, vectors = scorer.context.past, scorer.context.adjacency, scorer.vectors
    given, side, relation = (part[0] for part in (*question.given_and_side, question.relation))
    allowed = graph.end_types[side, relation][graph.nodes.type] & ~(
        graph.nodes.time >= np.nextafter(question.cutoff[0], np.inf)
    )
    if allowed.sum() <= SCORE_ALL:
        return np.flatnonzero(allowed), np.where(allowed, 0, -np.inf).astype(np.float32)
    examples, roles = scorer.pair_features.examples, (vectors.source_roles, vectors.target_roles)
    query = vectors.nodes.centred[given] + examples.prototypes[side, relation] + 0.3 * roles[side][relation]
    rough = np.where(allowed, vectors.nodes.centred @ query + 0.03 * scorer.pair_features.observed.log_degree, -np.inf)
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
    chosen = np.unique(
        np.concatenate(
            [
                nodes[np.argpartition(-logits, min(_EACH, len(nodes) - 1))[:_EACH]]
                for nodes, logits in sources
                if len(nodes)
            ]
        )
    )
    return chosen[allowed[chosen]], rough

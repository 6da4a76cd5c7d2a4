"""Episodes: a practice round's questions, with their evidence and sampled neighbourhoods worked out once.

An episode does not keep its context, so a training step costs the same whatever the size of the graph.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.features.labels import LabelFeatures
from higpt_kit.features.pairs import PAIR_FEATURES, PairFeatures
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.sampler import Neighbourhoods
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.classify import classify_questions
from higpt_kit.tasks.negatives import edge_like, is_false, linked, random_like
from higpt_kit.tasks.practice import WHOLE, Round
from higpt_kit.tasks.questions import distractors
from higpt_kit.tasks.rows import (
    ENCODED_SLOTS,
    LINKED,
    LISTED,
    OTHER_RELATIONS,
    REPLACED,
    REVERSED,
    SLOTS,
    NodeRows,
    PairRows,
)

_WALKS = 32


@dataclass(frozen=True, eq=False)
class PairEpisode:
    rows: PairRows
    around: Neighbourhoods  # asked: `ends[:, :ENCODED_SLOTS]`, flattened
    vectors: Vectors


@dataclass(frozen=True, eq=False)
class NodeEpisode:
    rows: NodeRows
    around: Neighbourhoods
    vectors: Vectors
    whole: bool  # whether the other labels were visible


class EpisodeMaker:
    """`known` holds every edge that a negative must avoid; `listed` the known-false edges that may be used."""

    def __init__(
        self, known: Graph, listed: Edges, vectors: Vectors, depth: int, words: dict[str, float] | None = None
    ) -> None:
        """`words` are the pair head's `description_weights`, by default those of the shipped priors."""
        self.words = words
        self.known = known
        self.listed = known.with_edges(listed)
        self.vectors = vectors
        self.depth = depth

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.known)

    def nodes(self, context: Context, round_: Round) -> NodeEpisode:
        asked = classify_questions(self.known, round_.nodes)
        if context.tap:
            context.tap.labels(self.known, asked.source)
        rows = NodeRows(
            asked.source,
            asked.candidates,
            asked.answer,
            LabelFeatures(context, self.vectors)(asked.source, asked.candidates, asked.cutoff),
        )
        return NodeEpisode(
            rows,
            context.sampler.sample(asked.source, asked.cutoff, self.depth, self.vectors.nodes.white),
            self.vectors,
            bool(round_.shown == WHOLE),
        )

    def pairs(self, context: Context, round_: Round, rng: np.random.Generator) -> PairEpisode:
        known, asked = self.known, round_.edges
        ends = np.tile(np.stack([asked.source, asked.target], axis=1)[:, None], (1, SLOTS, 1))
        relation = np.tile(asked.relation[:, None], SLOTS)
        real = np.ones((len(asked), SLOTS), bool)
        relation[:, OTHER_RELATIONS], real[:, OTHER_RELATIONS] = self._other_relations(round_, rng)
        ends[:, REVERSED] = ends[:, 0, ::-1]
        real[:, LISTED] = has_listed = self.listed.edge_counts[asked.relation] > 0
        ends[has_listed, LISTED] = np.stack(edge_like(self.listed, asked.relation[has_listed], rng), axis=1)
        side = rng.integers(2, size=len(asked))
        log_chance = np.zeros(real.shape, np.float32)
        replaced, log_chance[:, [0, *range(REPLACED, SLOTS)]] = self._replacements(context.adjacency, asked, side, rng)
        ends[np.arange(len(asked)), REPLACED:, side] = replaced
        joined, found = linked(known, asked, context.past.edges, rng)
        # Without edges, only likeness says that a pair is linked, and these would teach the head to distrust it.
        real[:, LINKED] = found & (round_.shown[asked.relation] == WHOLE)
        ends[:, LINKED] = np.stack([joined.source, joined.target], axis=1)
        real[:, 1:] &= is_false(known, ends[..., 0], relation, ends[..., 1])[:, 1:]

        evidence = np.zeros((*real.shape, len(PAIR_FEATURES)), np.float32)
        evidence[real] = PairFeatures(context.adjacency, self.vectors, self.words)(
            ends[real, 0], relation[real], ends[real, 1]
        )
        cutoff = np.nan_to_num(asked.time, nan=np.inf) if known.timed else np.full(len(asked), np.inf)
        around = context.sampler.sample(
            ends[:, :ENCODED_SLOTS].ravel(), np.repeat(cutoff, 2 * ENCODED_SLOTS), self.depth, self.vectors.nodes.white
        )
        if context.tap:
            context.tap.edges(known, asked)
        return PairEpisode(PairRows(ends, relation, real, log_chance, side, evidence), around, self.vectors)

    def _other_relations(self, round_: Round, rng: np.random.Generator) -> tuple[Array, Array]:
        """Distractors, more often those of which the round shows as much, so that the amount shown is no clue."""
        asked = round_.edges
        count = OTHER_RELATIONS.stop - OTHER_RELATIONS.start
        allowed = distractors(self.known, asked, self.known.edge_counts > 0)
        speed = np.where(round_.shown == round_.shown[asked.relation, None], 4, 1)
        race = np.where(allowed, rng.exponential(size=allowed.shape) / speed, np.inf)
        race = np.pad(race, ((0, 0), (0, count)), constant_values=np.inf)
        chosen = np.argsort(race, axis=1)[:, :count]
        real = np.take_along_axis(race, chosen, axis=1) < np.inf
        return np.where(real, chosen, asked.relation[:, None]), real

    def _replacements(
        self, visible: Adjacency, asked: Edges, side: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """[edges, replacements] nodes; and the log of the chance of drawing the true end, and then each of them."""
        known = self.known
        each = (SLOTS - REPLACED) // 3
        old, kept = np.where(side, asked.target, asked.source), np.where(side, asked.source, asked.target)
        usual = np.where(side[:, None], *edge_like(known, np.tile(asked.relation[:, None], each), rng)[::-1])
        owner, entry = visible.of_nodes(kept, _WALKS)
        middle = visible.other[entry]
        middles = np.bincount(owner, minlength=len(kept))
        walked = np.tile(kept[:, None], each)
        can = middles > 0
        via = middle[
            (np.cumsum(middles) - middles)[can, None] + rng.integers(middles[can, None], size=(can.sum(), each))
        ]
        walked[can] = visible.other[visible.start[via] + rng.integers(visible.degree[via])]
        drawn = np.stack([usual, random_like(known, np.tile(old[:, None], each), rng), walked], axis=2).reshape(
            len(asked), -1
        )

        edge_type = np.where(side, self.adjacency.backward(asked.relation), 2 * asked.relation)[:, None]
        drawn = np.hstack([old[:, None], drawn])
        others = self.adjacency.count(self.adjacency.group(drawn, edge_type)) - (
            drawn == old[:, None]
        )  # but the asked edge
        chance = others / np.maximum(self.adjacency.edge_type_size[edge_type] - 1, 1)
        kind = known.nodes.type
        chance += (kind[drawn] == kind[old, None]) / known.nodes.by_type[1][kind[old, None]]
        if len(owner):
            links = visible.matrix()[np.repeat(middle, drawn.shape[1]), drawn[owner].ravel()].reshape(len(owner), -1)
            np.add.at(chance, owner, links / (visible.degree[middle] * middles[owner])[:, None])
        return drawn[:, 1:], np.log(chance / 3 + 1e-12)

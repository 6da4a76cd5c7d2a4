"""The episodes of a run: practice on the training views, and validation on the view that follows."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, fair_shares, generator, rank_in_group
from higpt_kit.config import Config
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.record import Tap
from higpt_kit.graph.store import TRAIN, VALID, Edges, Graph
from higpt_kit.progress import track
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.practice import FEW, NONE, WHOLE, Practice, Round
from higpt_kit.tasks.questions import classifiable, either_way
from higpt_kit.training.episodes import EpisodeMaker, NodeEpisode, PairEpisode

_VALIDATION_EDGES = 600
_VALIDATION_NODES = 1500
_LABEL_ROUNDS = 12
_LABELS_A_ROUND = 100_000  # questions × candidates


@dataclass(frozen=True, eq=False)
class Source:
    """A view with its vectors."""

    graph: Graph
    vectors: Vectors
    seed: int

    @cached_property
    def practice(self) -> Practice:
        return Practice(self.graph, self.seed)


@dataclass(frozen=True)
class Episodes:
    pairs: list[PairEpisode] = field(default_factory=list)
    nodes: list[NodeEpisode] = field(default_factory=list)

    def add(self, maker: EpisodeMaker, round_: Round, config: Config, seed: int, tap: Tap) -> None:
        if not (len(round_.edges) or len(round_.nodes)):
            return
        context = Context(round_.graph, config.sampler, seed, round_.horizon, tap)
        if len(round_.edges):
            self.pairs.append(maker.pairs(context, round_, generator(seed, "negatives", len(self.pairs))))
        else:
            self.nodes.append(maker.nodes(context, round_))


def practice_episodes(
    sources: list[Source], config: Config, tap: Tap, words: dict[str, float] | None = None
) -> Episodes:
    episodes = Episodes()
    for source in sources:
        graph = source.graph
        maker = EpisodeMaker(graph, graph.negatives, source.vectors, config.encoder.layers, words)
        size = min(_LABELS_A_ROUND // max(len(graph.labels), 1), config.evidence.edges)
        for number in track(range(config.evidence.episodes), f"Computing features on {graph.name}"):
            seed = config.seed + number
            episodes.add(maker, source.practice.edge_round(number, config.evidence.edges), config, seed, tap)
            if graph.labels and number < _LABEL_ROUNDS:
                episodes.add(maker, source.practice.label_round(number, size), config, seed, tap)
    return episodes


def validation_rounds(graph: Graph, new: Array, seed: int) -> tuple[list[Round], Round]:
    """Rounds on the validation view, whose `new` relations are shown not at all, then barely, then whole."""
    edges = graph.edges
    rng = generator(seed, "validation")
    hider = Hider(graph)
    order = rank_in_group(edges.relation, rng.random(len(edges)))
    is_new = new[edges.relation]
    askable = edges.split == VALID
    if not graph.timed:
        askable = np.where(is_new, 2 * order < graph.edge_counts[edges.relation], askable)

    def draw(pool: Edges) -> Edges:
        quota = fair_shares(np.bincount(pool.relation, minlength=len(new)), _VALIDATION_EDGES)
        return either_way(graph, pool[rank_in_group(pool.relation, rng.random(len(pool))) < quota[pool.relation]], rng)

    seen, unseen = (draw(edges[askable & part & (edges.source != edges.target)]) for part in (~is_new, is_new))
    usable = ((edges.split == TRAIN) | (is_new & ~askable)) & ~hider.hidden_by(seen + unseen)
    place = rank_in_group(edges.relation, np.where(usable, order, np.inf))
    rounds = [
        Round.of_edges(graph.with_edges(edges[usable & (~is_new | (place < most))]), asked, np.where(new, shown, WHOLE))
        for shown, most, asked in ((NONE, 0, seen + unseen), (FEW, 2, unseen[::2]), (WHOLE, len(edges), unseen[1::2]))
    ]
    nodes = rng.permutation(np.flatnonzero((graph.label >= 0) & (graph.label_split == VALID)))
    asked = classifiable(graph, nodes[: min(_VALIDATION_NODES, 2 * _LABELS_A_ROUND // max(len(graph.labels), 1))])
    shown = graph.with_edges(edges[~is_new]).with_labels(graph.label_split == TRAIN)
    return rounds, Round.of_labels(shown, asked, WHOLE)


def validation_episodes(
    source: Source, new: Array, config: Config, tap: Tap, words: dict[str, float] | None = None
) -> Episodes:
    graph = source.graph
    episodes = Episodes()
    maker = EpisodeMaker(
        graph, graph.negatives[graph.negatives.split == VALID], source.vectors, config.encoder.layers, words
    )
    rounds, labels = validation_rounds(graph, new, config.seed)
    for round_ in (*rounds, labels):
        episodes.add(maker, round_, config, config.seed, tap)
    return episodes

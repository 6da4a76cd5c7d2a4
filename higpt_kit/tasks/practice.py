"""Practice rounds: a training graph with some of it hidden, and questions about what was hidden.

Rounds take turns to hide a relation wholly or all but a few edges, and likewise the labels, so that the model
practises for relations and labels that it has never seen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from higpt_kit.arrays import Array, fair_shares, generator, rank_in_group
from higpt_kit.graph.duplicates import families
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.questions import Sample, classifiable, either_way, label_cutoffs

WHOLE, FEW, NONE = range(3)  # how much of a relation, or of the labels, a round shows
_TURNS = np.array([WHOLE, WHOLE, NONE, WHOLE, WHOLE, FEW])
_ASKED_SHARE = 0.12
_SHOTS = (1, 1, 2, 3, 5, 5, 20)


@dataclass(frozen=True, eq=False)
class Round:
    graph: Graph  # without what is asked
    edges: Edges  # those asked about
    nodes: Array  # those whose labels are
    shown: Array  # WHOLE, FEW or NONE: for each relation, or one for the labels
    horizon: float = np.inf

    @classmethod
    def of_edges(cls, graph: Graph, edges: Edges, shown: Array, horizon: float = np.inf) -> Self:
        return cls(graph, edges, np.zeros(0, np.int64), shown, horizon)

    @classmethod
    def of_labels(cls, graph: Graph, nodes: Array, shown: int) -> Self:
        return cls(graph, graph.edges[:0], nodes, np.array(shown), label_cutoffs(graph, nodes).min(initial=np.inf))

    def sample(self, known: Graph, pool: Array, choices: int, rng: np.random.Generator) -> Sample:
        return Sample(known, self.edges, self.nodes, pool, self.graph.edges, choices, rng)


class Practice:
    def __init__(self, graph: Graph, seed: int) -> None:
        self.graph = graph
        self.seed = seed
        self.hider = Hider(graph)
        self.family = families(graph)

    def edge_round(self, number: int, size: int) -> Round:
        graph, edges = self.graph, self.graph.edges
        rng = generator(self.seed, "edge round", number)
        cycle, turn = divmod(number, len(_TURNS))
        start = generator(self.seed, "turns", cycle).permutation(len(graph.relations))[self.family]
        start = np.unique(start, return_inverse=True)[1]
        shown = _TURNS[(start + turn) % len(_TURNS)]
        order = rank_in_group(edges.relation, rng.random(len(edges)))
        shots = np.where(shown == FEW, rng.choice(_SHOTS, len(shown)), 0)
        example = order >= (graph.edge_counts - shots)[edges.relation]
        dated = ~np.isnan(edges.time) & graph.timed
        horizon, askable = _window(edges.time, rng) if dated.any() else (np.inf, dated)
        askable = (askable | ~dated) & ~example & (edges.source != edges.target)
        in_window = np.bincount(edges.relation[askable & dated], minlength=len(shown))
        undated = np.bincount(edges.relation[askable & ~dated], minlength=len(shown))
        available = in_window + np.where(shown == WHOLE, np.ceil(undated * _ASKED_SHARE), undated)
        quota = fair_shares(available, size, np.where(shown == WHOLE, 1.0, 2.0))
        pool = edges[askable]
        asked = pool[rank_in_group(pool.relation, order[askable]) < quota[pool.relation]]
        visible = ((shown == WHOLE)[edges.relation] | example) & ~self.hider.hidden_by(asked)
        return Round.of_edges(graph.with_edges(edges[visible]), either_way(graph, asked, rng), shown, horizon)

    def label_round(self, number: int, size: int) -> Round:
        graph = self.graph
        rng = generator(self.seed, "label round", number)
        shown = _TURNS[number % len(_TURNS)]
        labelled = rng.permutation(np.flatnonzero(graph.label >= 0))
        shots = rng.choice(_SHOTS) if shown == FEW else 0
        is_example = rank_in_group(graph.label[labelled], np.arange(len(labelled))) < shots
        examples, pool = labelled[is_example], labelled[~is_example]
        most = int(np.ceil(2 * _ASKED_SHARE * len(pool))) if shown == WHOLE else len(pool)
        if graph.nodes.label_time is not None:
            # A round has one horizon, so it asks either about undated labels or about a stretch of time.
            time = graph.nodes.label_time[pool]
            undated = np.isnan(time)
            pool = pool[undated if undated.all() or rng.random() < undated.mean() else _window(time, rng)[1]]
        asked = classifiable(graph, pool[: min(most, size)])
        visible = np.full(len(graph.nodes), shown == WHOLE)
        visible[examples] = True
        visible[asked] = False
        return Round.of_labels(graph.with_labels(visible), asked, shown)


def _window(time: Array, rng: np.random.Generator) -> tuple[float, Array]:
    """A moment in the later half, and what lies in the stretch that starts there."""
    dated = np.sort(time[~np.isnan(time)])
    start = rng.uniform(0.5, 1 - _ASKED_SHARE)
    first, last = dated[(np.array([start, start + _ASKED_SHARE]) * len(dated)).astype(int)]
    return first, (time >= first) & (time <= last)

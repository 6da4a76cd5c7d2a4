"""Decision thresholds, measured on the context graph.

The heads train on as many true triples as false ones, so their logits know nothing of how rarely some kinds of triple
hold. Each threshold here is the logit that questions with known answers, drawn from the context, would have to be
lowered by to give the right share of yeses. It depends on the context alone, so it holds for graphs and relations that
training never saw, and is the same in any batch.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, expand, fair_shares, rank_in_group, uniform
from higpt_kit.features.paths import Paths
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Graph
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.rows import INFER, JUDGE

Logits = Callable[[Array, Array, Array, int], Array]  # from sources, relations, targets and the pair head's output

# Well under the 10% and 2% that are promised, as they are measured on a sample.
LINKED_YES_RATE = 0.05
TAKEN_RATE = 0.0125
FEW_ENDS = 50  # distinct targets, or sources, up to which a relation's yeses are counted
_MIN_REPEATS = 4  # edges for each of those ends, without which more ends are to be expected
_ONE_WAY_RATE = 0.1
_LINKED_PAIRS = 256
_COUNTED_NODES = 200
_INFERRED_EDGES = 600
_HIDDEN_SHARE = 0.2
_MARGIN = 0.005  # so that the question that sets a threshold is no tie


def threshold(logits: Array, allowed: float, weights: Array | None = None) -> float:
    """What to subtract so that the positive logits weigh at most `allowed`. It is never negative."""
    order = np.argsort(-logits)
    total = np.cumsum(np.ones(len(logits)) if weights is None else weights[order])
    refused = logits[order][total > allowed]
    return max(float(refused[0]) + _MARGIN, 0) if len(refused) else 0


class Thresholds:
    """`logits` scores triples in the context of `paths`; `logits_in` gives the same for a graph with fewer edges."""

    def __init__(self, paths: Paths, logits: Logits, logits_in: Callable[[Graph], Logits]) -> None:
        self.paths = paths
        self.adjacency: Adjacency = paths.adjacency
        self.graph = paths.adjacency.graph
        self.logits = logits
        self.logits_in = logits_in
        self._measured: dict[tuple, float] = {}

    def _lookup(self, measure: Callable[..., float], *columns: Array) -> Array:
        """The threshold for each row of the columns. Each distinct one is measured once."""
        rows, inverse = np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)
        keys = [(measure.__name__, *row) for row in rows.tolist()]
        for key in keys:
            if key not in self._measured:
                self._measured[key] = measure(*key[1:])
        return np.array([self._measured[key] for key in keys], np.float32)[inverse]

    def judge(self, source: Array, relation: Array, target: Array, logits: Array) -> Array:
        """[triples]: the logits, lowered by the highest threshold that applies to each."""
        adjacency = self.adjacency

        # Of the edges that join a pair, the one that goes best with the relation decides.
        row, edge_type = self.paths.edge_types_between(source, target)
        lowered = np.full(len(source), np.inf, np.float32)
        np.minimum.at(lowered, row, self._lookup(self._measure_linked, relation[row], edge_type))
        lowered[np.isinf(lowered)] = 0
        for node, edge_type in ((source, 2 * relation), (target, adjacency.backward(relation))):
            has_some = adjacency.group(node, edge_type) >= 0
            lowered = np.maximum(lowered, self._lookup(self._measure_counted, edge_type, has_some))
        judged = logits - lowered

        # Where a relation seldom holds both ways, the less likely way gets at most its odds against the other.
        rows = np.flatnonzero(self._one_way[relation] & self.graph.fits(target, relation, source))
        lead = logits[rows] - self.logits(target[rows], relation[rows], source[rows], JUDGE)
        judged[rows] = np.minimum(judged[rows], np.where(lead < 0, lead, np.inf))
        return np.where(source == target, np.minimum(judged, self._loop_ceiling[relation]), judged)

    def infer(self, candidates: Array, logits: Array) -> Array:
        """[questions, places]: the logits, with those of relations that have no edges lowered against the others.

        A question's new relations all fall by the threshold of the best one, which keeps their order.
        """
        real = candidates >= 0
        new = real & (self.graph.edge_counts[candidates] == 0)
        rows = np.flatnonzero(new.any(axis=1) & (real & ~new).any(axis=1))
        best = candidates[rows, np.where(new, logits, -np.inf)[rows].argmax(axis=1)]
        lowered = logits.copy()
        lowered[rows] -= new[rows] * self._lookup(self._measure_inferred, best)[:, None]
        return lowered

    def _draw(self, first: Array, second: Array) -> Array:
        """A number for each pair of nodes, whichever comes first and whatever the order of the files."""
        return uniform(self.graph.nodes.hashes[first] ^ self.graph.nodes.hashes[second])

    @cached_property
    def _one_way(self) -> Array:
        """[relations]: whether the edges show, by the rule of succession, that few have their reverse."""
        source, target = self.paths.examples.ends
        relation = self.paths.examples.relation
        mutual = (source != target) & self.graph.holds(target, relation, source)
        count = self.paths.examples.count
        return (np.bincount(relation, mutual, len(count)) + 1) / (count + 2) < _ONE_WAY_RATE

    @cached_property
    def _loop_ceiling(self) -> Array:
        """[relations]: the log-odds that a source has a loop; no limit where most have."""
        edges = self.graph.edges
        relations = len(self.graph.relations)
        loops = np.bincount(edges.relation[edges.source == edges.target], minlength=relations)
        sources = np.bincount(self.adjacency.group_edge_type, minlength=2 * relations)[::2]
        overall = (loops.sum() + 0.5) / (sources.sum() + 2)
        rate = (loops + overall) / (sources + 1)
        return np.where(rate < 0.5, np.log(rate / (1 - rate)), np.inf).astype(np.float32)

    def _measure_linked(self, relation: int, edge_type: int) -> float:
        """For the pairs that an edge type joins. More may get yes as far as the two relations share pairs."""
        graph = self.graph
        adjacency = self.adjacency
        asked = graph.relations[relation]
        linking = graph.relations[edge_type // 2]
        if (asked.inverse == linking.name or linking.inverse == asked.name) and (edge_type % 2 or asked.symmetric):
            return 0
        entries = np.flatnonzero(adjacency.edge_type == edge_type)
        source, target = adjacency.node[entries], adjacency.other[entries]
        true = graph.holds(source, np.array(relation), target)
        shared = true.sum() / (min(len(entries), adjacency.edge_type_size[2 * relation]) + 1)
        false = np.flatnonzero(~true & graph.fits(source, np.array(relation), target))
        false = false[np.argsort(self._draw(source[false], target[false]))[:_LINKED_PAIRS]]
        logits = self.logits(source[false], np.full(len(false), relation), target[false], JUDGE)
        return threshold(logits, max(shared, LINKED_YES_RATE) * len(logits))

    @cached_property
    def _few_ends(self) -> Array:
        """[edge_types]: whether it leads to a small and settled set of nodes."""
        adjacency = self.adjacency
        holders = np.bincount(adjacency.group_edge_type, minlength=adjacency.edge_types)
        ends = holders[adjacency.opposite(np.arange(adjacency.edge_types))]
        return (ends > 1) & (ends <= FEW_ENDS) & (adjacency.edge_type_size >= _MIN_REPEATS * ends)

    @cached_property
    def _counted_sample(self) -> tuple[Array, Array, Array, Logits]:
        """Groups of the edge types with few ends, in two halves; an entry of each in the second; and logits in a graph
        without the whole first half and those entries.
        """
        adjacency = self.adjacency
        groups = np.flatnonzero(self._few_ends[adjacency.group_edge_type])
        edge_type = adjacency.group_edge_type[groups]
        place = rank_in_group(edge_type, uniform(self.graph.nodes.hashes[adjacency.group_node[groups]]))
        chosen = place < np.clip(_HIDDEN_SHARE * np.bincount(edge_type), 2, _COUNTED_NODES)[edge_type]
        emptied = groups[chosen & (place % 2 == 0)]
        thinned = groups[chosen & (place % 2 == 1)]
        owner, step = expand(adjacency.group_size[thinned])
        entries = adjacency.group_start[thinned][owner] + step
        entries = entries[rank_in_group(owner, self._draw(adjacency.node[entries], adjacency.other[entries])) == 0]
        visible = np.ones(len(self.graph.edges), bool)
        visible[adjacency.edge[entries]] = False
        visible[adjacency.edge[np.isin(adjacency.entry_group, emptied)]] = False
        return emptied, thinned, entries, self.logits_in(self.graph.with_edges(self.graph.edges[visible]))

    def _measure_counted(self, edge_type: int, has_some: bool) -> float:
        """For an edge type with few ends: a node that is asked about them all should get as many yeses as are true.

        A node that shows none of its edges is another case than one that shows all but the one asked about.
        """
        if not self._few_ends[edge_type]:
            return 0
        adjacency = self.adjacency
        emptied, thinned, entries, hidden_logits = self._counted_sample

        def score(logits: Logits, node: Array, end: Array) -> Array:
            source, target = (end, node) if edge_type % 2 else (node, end)
            return logits(source, np.full(len(node), edge_type // 2), target, JUDGE)

        groups = thinned if has_some else emptied
        own = adjacency.group_edge_type[groups] == edge_type
        size = adjacency.group_size[groups[own]]
        ends = adjacency.group_node[adjacency.group_edge_type == adjacency.opposite(np.array(edge_type))]
        node = np.repeat(adjacency.group_node[groups[own]], len(ends))
        end = np.tile(ends, len(size))
        if not has_some:
            return threshold(score(hidden_logits, node[node != end], end[node != end]), size.sum())
        row, joining = self.paths.edge_types_between(node, end)
        false = node != end
        false[row[joining == edge_type]] = False
        hidden = entries[own][size > 1]
        of_hidden = score(hidden_logits, adjacency.node[hidden], adjacency.other[hidden])
        logits = np.concatenate([of_hidden, score(self.logits, node[false], end[false])])
        # A hidden edge stands for all of its node's edges.
        return threshold(logits, size[size > 1].sum(), np.concatenate([size[size > 1], np.ones(false.sum())]))

    @cached_property
    def _inferred_sample(self) -> tuple[Array, Array, Array, Array, Logits]:
        """Edges as (source, relation, target); the best logit that a relation with edges gets for each, once it is
        hidden; and logits in that graph.
        """
        graph = self.graph
        edges = graph.edges
        counts = graph.edge_counts
        most = np.floor(_HIDDEN_SHARE * counts)
        quota = np.maximum(fair_shares(most, _INFERRED_EDGES), most * min(_INFERRED_EDGES / max(most.sum(), 1), 1))
        draw = self._draw(edges.source, edges.target)
        likely = np.flatnonzero(draw * counts[edges.relation] < 2 * quota[edges.relation] + 10)  # spares a long sort
        asked = edges[likely[rank_in_group(edges.relation[likely], draw[likely]) < quota[edges.relation[likely]]]]
        logits = self.logits_in(graph.with_edges(edges[~Hider(graph).hidden_by(asked)]))
        fits = graph.fits(asked.source[:, None], np.arange(len(counts)), asked.target[:, None])
        row, relation = np.nonzero(fits & (counts > 0))
        best = np.full(len(asked), -np.inf, np.float32)
        np.maximum.at(best, row, logits(asked.source[row], relation, asked.target[row], INFER))
        return asked.source, asked.relation, asked.target, best, logits

    def _measure_inferred(self, relation: int) -> float:
        """For a relation with no edges: it may win few of the others' edges, counted by edge and by relation alike."""
        source, truth, target, best, logits = self._inferred_sample
        rows = np.flatnonzero(self.graph.fits(source, np.array(relation), target))
        lead = logits(source[rows], np.full(len(rows), relation), target[rows], INFER) - best[rows]
        by_relation = 1 / np.bincount(truth)[truth[rows]]
        by_edge = by_relation * self.graph.edge_counts[truth[rows]]
        return max(threshold(lead, TAKEN_RATE * weights.sum(), weights) for weights in (by_relation, by_edge))

"""False triples for judging. `known` is every edge that the caller may consult; no negative is among them."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from scipy.optimize import linear_sum_assignment

from higpt_kit.arrays import Array, groups_of, stable_order, starts_of
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.questions import either_way

Kind = Literal["same_range", "wrong_relation", "random", "reversed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_TRIES = 8
_SWAP_BLOCK = 500  # edges that may take each other's targets


def random_like(graph: Graph, nodes: Array, rng: np.random.Generator) -> Array:
    """For each node, a random one of its type."""
    order, counts = graph.nodes.by_type
    kind = graph.nodes.type[nodes]
    return order[(np.cumsum(counts) - counts)[kind] + rng.integers(counts[kind])]


def edge_like(graph: Graph, relation: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each relation, the source and target of a random edge of it; a symmetric one is turned either way."""
    order, counts = graph.by_relation, graph.edge_counts
    edge = order[(np.cumsum(counts) - counts)[relation] + rng.integers(counts[relation])]
    source = graph.edges.source[edge]
    target = graph.edges.target[edge]
    turn = graph.symmetric[relation] & (rng.random(relation.shape) < 0.5)
    return np.where(turn, target, source), np.where(turn, source, target)


def is_false(known: Graph, source: Array, relation: Array, target: Array) -> Array:
    return (source != target) & known.fits(source, relation, target) & ~known.holds(source, relation, target)


def corrupt(
    known: Graph, edges: Edges, kind: Kind, rng: np.random.Generator, pairs: Edges | None = None
) -> tuple[Edges, Array]:
    """A negative of the same relation for each edge, and a mask of those for which one was found.

    A `wrong_relation` pair is one of `pairs`, by default `edges`: as absent from the context as the true pairs are.
    """
    source, relation, target = (
        np.repeat(part[:, None], _TRIES, axis=1) for part in (edges.source, edges.relation, edges.target)
    )
    time = np.repeat(edges.time[:, None], _TRIES, axis=1)
    allowed = np.ones(source.shape, dtype=bool)
    if kind == "random":
        target = random_like(known, target, rng)
    elif kind == "same_range":
        _, target = edge_like(known, relation, rng)
    elif kind == "reversed":
        source, target = target, source
    else:
        pairs = pairs or edges
        other = rng.integers(max(len(pairs), 1), size=source.shape)
        source = pairs.source[other]
        target = pairs.target[other]
        time = pairs.time[other]
        allowed = ~known.holds(target, relation, source)
    good = allowed & is_false(known, source, relation, target)
    first = np.arange(len(edges)), good.argmax(axis=1)
    return replace(edges, source=source[first], target=target[first], time=time[first]), good.any(axis=1)


def swapped(known: Graph, edges: Edges, rng: np.random.Generator) -> tuple[Edges, Array]:
    """As `corrupt`, but each relation's edges trade targets, as many as can: at random, or with those nearest in time.

    The negatives found then have exactly the sources and the targets of the true edges that they were made from. So no
    score of one end tells the two apart, not even a count that hiding the true edges has lowered.
    """
    partner = np.arange(len(edges))
    for _, members in groups_of(edges.relation * len(known.nodes.types) + known.nodes.type[edges.target]):
        members = members[np.lexsort((rng.random(len(members)), edges.time[members]))]
        for rows in np.array_split(members, -(-len(members) // _SWAP_BLOCK)):
            block = edges[rows]
            moment = np.unique(block.time, return_inverse=True)[1]
            cost = np.abs(moment[:, None] - moment) + rng.random((len(rows), len(rows)))
            cost[~is_false(known, block.source[:, None], block.relation[:, None], block.target)] = np.inf
            np.fill_diagonal(cost, len(rows) ** 2 + 1)  # keeping a target costs more than all trades together
            partner[rows] = rows[linear_sum_assignment(cost)[1]]
    return replace(edges, target=edges.target[partner]), partner != np.arange(len(edges))


def linked(known: Graph, edges: Edges, visible: Edges, rng: np.random.Generator) -> tuple[Edges, Array]:
    """As `corrupt`, but each negative is a pair that a `visible` edge of another relation joins.

    `visible` is what the questions' context shows. A pair keeps its direction, unless only the other fits the types.
    In a dated graph the negative keeps its true edge's time, and the visible edge is earlier.
    """
    if not len(visible):
        return edges, np.zeros(len(edges), bool)
    visible = either_way(known, visible, rng)
    types = len(known.nodes.types)
    signature = (visible.relation * types + known.nodes.type[visible.source]) * types + known.nodes.type[visible.target]
    order = stable_order(signature)
    sizes = np.unique(signature, return_counts=True)[1]
    starts = starts_of(sizes)
    typical = visible[order[starts]]  # one edge for each relation and pair of node types
    drawn = np.zeros((len(edges), _TRIES), np.int64)
    for own, rows in groups_of(edges.relation):
        fits = known.fits(typical.source, np.array(own), typical.target)
        fits |= known.fits(typical.target, np.array(own), typical.source)
        if (weight := sizes * fits * (typical.relation != own)).any():
            group = rng.choice(len(sizes), (len(rows), _TRIES), p=weight / weight.sum())
            drawn[rows] = order[starts[group] + rng.integers(sizes[group])]
    relation = edges.relation[:, None]
    ends = visible.source[drawn], visible.target[drawn]
    source, target = np.where(known.fits(ends[0], relation, ends[1]), ends, ends[::-1])
    good = is_false(known, source, relation, target) & ~known.holds(target, relation, source)
    if known.timed:
        good &= ~(visible.time[drawn] >= edges.time[:, None])
    first = np.arange(len(edges)), good.argmax(axis=1)
    return replace(edges, source=source[first], target=target[first]), good.any(axis=1)

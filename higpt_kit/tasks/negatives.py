"""False triples for judging. `known` is every edge that the caller may consult; no negative is among them."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.questions import Questions, timing

Kind = Literal["same_range", "wrong_relation", "random", "reversed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_TRIES = 8


def random_like(graph: Graph, nodes: Array, rng: np.random.Generator) -> Array:
    """For each node, a random one of its type."""
    order, counts = graph.nodes.by_type
    kind = graph.nodes.type[nodes]
    return order[(np.cumsum(counts) - counts)[kind] + rng.integers(counts[kind])]


def edge_like(graph: Graph, relation: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """For each relation, the source and target of a random edge of it; a symmetric one is turned either way."""
    order, counts = graph.by_relation, graph.edge_counts
    edge = order[(np.cumsum(counts) - counts)[relation] + rng.integers(counts[relation])]
    source, target = graph.edges.source[edge], graph.edges.target[edge]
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
        source, target, time = pairs.source[other], pairs.target[other], pairs.time[other]
        allowed = ~known.holds(target, relation, source)
    good = allowed & is_false(known, source, relation, target)
    first = np.arange(len(edges)), good.argmax(axis=1)
    return replace(edges, source=source[first], target=target[first], time=time[first]), good.any(axis=1)


def judge_questions(graph: Graph, true: Edges, false: Edges) -> Questions:
    both = true + false
    answer = np.repeat([0, 1], [len(true), len(false)])
    return Questions.of(
        "judge", both.source, relation=both.relation, target=both.target, answer=answer, time=timing(graph, both)
    )

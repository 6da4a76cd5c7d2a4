"""Questions about a relation that has a rule. Its own edges count too, and nodes are given as indices."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import islice

import numpy as np

from higpt_kit.arrays import Array, generator, groups_of
from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.schema import Schema
from higpt_kit.graph.store import Graph
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.walker import MAX_COST, CostError, Walker, Witness

MAX_PATHS = 3
_SOURCES_AT_ONCE = 16


def rule_end_types(graph: Graph, name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The types of a relation's sources, and of its targets."""
    source, target = (tuple(graph.nodes.types[at] for at in np.flatnonzero(end)) for end in Schema(graph).ends(name))
    return source, target


def with_rule(index: PlanIndex, relation: Relation) -> PlanIndex:
    """An index in which a relation of the table has this rule, to try it out. The edges are not indexed again."""
    relations = list(index.graph.relations)
    at = index.schema.relation(relation.name)
    relations[at] = relations[at].model_copy(update={"rule": relation.rule})
    other = copy(index)
    other.graph = replace(index.graph, relations=tuple(relations))
    vars(other.graph).update(end_types=index.graph.end_types, edge_counts=index.graph.edge_counts)
    other.schema = Schema(other.graph)
    other.schema.ends(relation.name)
    return other


def rule_holds(index: PlanIndex, name: str, source: Array, target: Array, cutoff: Array | float = np.inf) -> Array:
    """[pairs]: whether it holds. Each source has its own budget, so no pair's answer depends on the others."""
    holds = np.zeros(len(source), bool)
    cutoffs = np.broadcast_to(cutoff, len(source))
    for node, own in groups_of(source):
        for time in np.unique(cutoffs[own]).tolist():
            rows = own[cutoffs[own] == time]
            holds[rows] = Walker(index, time).reaches(Step(name), node, target[rows])
    return holds


def rule_paths(
    index: PlanIndex, name: str, source: int, target: int, cutoff: float = np.inf, most: int = MAX_PATHS
) -> list[Witness]:
    """Paths that show a pair: `most`, or as many as `at_least` asks for. There are none if the rule does not hold,
    and none for a rule that is only `unless`. Those that would cost too much to find are left out.
    """
    if not Walker(index, cutoff).reaches(Step(name), source, np.array([target]))[0]:
        return []
    rule = index.graph.relations[index.schema.relation(name)].rule
    paths: list[Witness] = []
    with suppress(CostError):
        found = Walker(index, cutoff).witnesses(Step(name), source, target)
        paths.extend(filter(None, islice(found, max(most, rule.at_least if rule else 0))))
    return paths


def rule_ends(index: PlanIndex, name: str, node: int, backward: bool = False, cutoff: float = np.inf) -> Array:
    """A source's targets in order, or with `backward` a target's sources."""
    return Walker(index, cutoff).follow(Step(name, backward), np.array([node])).end


def sample_pairs(index: PlanIndex, name: str, size: int, seed: int = 0, cutoff: float = np.inf) -> Array:
    """[pairs, 2]: up to `size` distinct pairs, spread over random sources. It stops early at `MAX_COST`."""
    rng = generator(seed, "rule pairs", name)
    sources = rng.permutation(index.of_types(index.schema.ends(name)[0]))
    sources = sources[~(index.graph.nodes.time[sources] > cutoff)]
    walker = Walker(index, cutoff, MAX_COST)
    found: list[Array] = []
    done = 0
    with suppress(CostError):
        while done < len(sources) and len(found) < size:
            batch = sources[done : done + 1 + min(done, _SOURCES_AT_ONCE * (1 + done // (1 + len(found))))]
            done += len(batch)
            pairs = walker.follow(Step(name), batch)
            for owner, rows in groups_of(pairs.owner):
                ends = rng.permutation(pairs.end[rows])[:size]
                found.append(np.stack([np.full(len(ends), batch[owner]), ends], axis=1))
    if not found:
        return np.zeros((0, 2), np.int64)
    turn = np.concatenate([np.arange(len(pairs)) for pairs in found])
    return np.concatenate(found)[np.argsort(turn, kind="stable")[:size]]

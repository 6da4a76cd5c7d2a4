"""The answers that relations' rules give, by the position of the question."""

from collections.abc import Callable

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError
from higpt_kit.graph.store import Graph
from higpt_kit.plans.rules import rule_ends, rule_holds, rule_paths
from higpt_kit.plans.walker import Witness
from higpt_kit.tasks.facts import Fact, known_ends
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.questions import Questions


def has_rule(graph: Graph) -> Array:
    """[relations + 1], so that the padding of candidates, -1, has none."""
    return np.array([*(relation.rule is not None for relation in graph.relations), False])


def _facts(ruled: Array, derive: Callable[[int], Fact | None], places: int) -> dict[int, Fact]:
    """A rule that is too costly for one question spoils no other."""
    facts = {}
    for row in np.flatnonzero(ruled).tolist():
        try:
            if fact := derive(row):
                facts[row] = fact
        except InputError as error:
            facts[row] = Fact(np.zeros(places, bool), error=f"the rule can't be run here: {error}")
    return facts


def _shown(hider: Hider, asked: Questions, row: int, relation: int) -> list[Witness] | None:
    """The paths between a question's ends, or None if the rule does not hold."""
    name = hider.graph.relations[relation].name
    cutoff = float(asked.cutoff[row])
    if not rule_holds(hider.index, name, asked.source[[row]], asked.target[[row]], cutoff)[0]:
        return None
    return rule_paths(hider.index, name, int(asked.source[row]), int(asked.target[row]), cutoff)


def judged_by_rules(hider: Hider, asked: Questions) -> dict[int, Fact]:
    def derive(row: int) -> Fact:
        paths = _shown(hider, asked, row, asked.relation[row])
        return Fact(np.array([paths is not None, paths is None]), "derived", paths or [])

    return _facts(has_rule(hider.graph)[asked.relation], derive, 2)


def inferred_by_rules(hider: Hider, asked: Questions) -> dict[int, Fact]:
    """For the questions where a candidate's rule holds, or where no candidate is left for a model."""
    ruled = has_rule(hider.graph)[asked.candidates]

    def derive(row: int) -> Fact | None:
        shown = [
            _shown(hider, asked, row, relation) if own else None
            for relation, own in zip(asked.candidates[row], ruled[row], strict=True)
        ]
        holds = np.array([paths is not None for paths in shown])
        if not holds.any() and (asked.real[row] & ~ruled[row]).any():
            return None
        return Fact(holds, "derived", [path for paths in shown for path in paths or ()])

    return _facts(ruled.any(axis=1), derive, ruled.shape[1])


def ranked_by_rules(hider: Hider, asked: Questions, top: int) -> dict[int, Fact]:
    """With a path for each end that is listed. Ends tie, and ties are listed by their hashes."""
    graph = hider.graph
    given, side = asked.given_and_side

    def derive(row: int) -> Fact:
        name = graph.relations[asked.relation[row]].name
        node = int(given[row])
        cutoff = float(asked.cutoff[row])
        ends = rule_ends(hider.index, name, node, not side[row], cutoff)
        new = np.setdiff1d(ends, known_ends(graph, node, asked.relation[row], side[row], cutoff))
        listed = new[np.argsort(graph.nodes.hashes[new])][: top if asked.top is None else asked.top[row]].tolist()
        pairs = [(node, end) if side[row] else (end, node) for end in listed]
        paths = [rule_paths(hider.index, name, source, target, cutoff, most=1) for source, target in pairs]
        return Fact(ends, "derived", [path for own in paths for path in own])

    return _facts(has_rule(graph)[asked.relation], derive, 0)

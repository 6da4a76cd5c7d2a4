"""Runs a plan exactly, whole or one operation at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from higpt_kit.arrays import Array, find
from higpt_kit.graph.property_paths import Step
from higpt_kit.plans.checking import check_plan
from higpt_kit.plans.columns import COMPARE
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.parser import parse_plan
from higpt_kit.plans.syntax import (
    Combine,
    Degree,
    Extreme,
    Measure,
    Named,
    Operation,
    Plan,
    Start,
    Where,
    plain_number,
)
from higpt_kit.plans.walker import MAX_COST, CostError, Walker, Witness

MAX_PATHS = 5


@dataclass(frozen=True, eq=False)
class State:
    """A plan so far, and where it has led. It never changes, so a search can keep many."""

    index: PlanIndex
    plan: Plan
    nodes: Array  # distinct, in order
    named: Array  # the nodes of a named start; none after `all`
    cutoff: float
    max_cost: int
    cost: int
    before: tuple[State, ...] = ()  # the state before the last operation, then that of the plan in its brackets
    parents: Array | None = None  # [nodes] after a step: a node that each was reached from

    @property
    def barred(self) -> Array:
        """The nodes that the next step may not reach: a path does not come back to its named start."""
        return self.named if self.plan.steps else self.named[:0]


@dataclass(frozen=True, eq=False)
class Result:
    plan: Plan
    answer: list[str | int | float]  # names, distinct values, or one number
    nodes: Array  # those that are named, counted or read
    named: Array  # the nodes that the plan's names were taken to mean
    paths: list[Witness]
    cost: int


def run_plan(index: PlanIndex, plan: Plan | str, cutoff: float = np.inf, max_cost: int = MAX_COST) -> Result:
    """Raises an `InputError` if the plan does not fit the graph, and its subclass `CostError` if it is too costly."""
    plan = parse_plan(plan) if isinstance(plan, str) else plan
    check_plan(index, plan)
    return finish(_run(index, plan, cutoff, max_cost, 0))


def _run(index: PlanIndex, plan: Plan, cutoff: float, max_cost: int, cost: int) -> State:
    state = begin(index, plan.start, cutoff, max_cost)
    state = replace(state, cost=state.cost + cost)
    for operation in plan.operations:
        state = advance(state, operation)
    return state


def begin(index: PlanIndex, start: Start, cutoff: float = np.inf, max_cost: int = MAX_COST) -> State:
    walker = Walker(index, cutoff, max_cost)
    named = isinstance(start, Named)
    found = index.resolve(start) if isinstance(start, Named) else index.of_types(index.schema.only(start.type))
    nodes = walker.existing(found)
    return State(index, Plan(start), nodes, nodes if named else nodes[:0], cutoff, max_cost, walker.cost)


def advance(state: State, operation: Operation) -> State:
    """The state after one more operation, which must be valid there: see `check_plan` and `next_operations`."""
    walker = Walker(state.index, state.cutoff, state.max_cost, state.cost)
    walker.charge(len(state.nodes))
    nodes = state.nodes
    before: tuple[State, ...] = (state,)
    parents = None
    match operation:
        case Step():
            pairs = walker.follow(operation, nodes)
            pairs = pairs.keep(find(state.barred, pairs.end) < 0)
            nodes, first = np.unique(pairs.end, return_index=True)
            parents = state.nodes[pairs.owner[first]]
        case Combine(how, plan):
            inner = _run(state.index, plan, state.cutoff, state.max_cost, walker.cost)
            walker.charge(inner.cost - walker.cost)
            before = (state, inner)
            shared = find(inner.nodes, nodes) >= 0
            nodes = np.union1d(nodes, inner.nodes) if how == "or" else nodes[shared == (how == "and")]
        case Where(measure, comparison, value):
            test = state.index.columns[measure].test if isinstance(measure, str) else None
            values = _measure(walker, measure, nodes)
            nodes = nodes[test(values, comparison, value) if test else COMPARE[comparison](values, value)]
        case Extreme(how, measure):
            values = _measure(walker, measure, nodes) * (1 if how == "most" else -1)
            nodes = nodes[values == np.nanmax(values, initial=-np.inf)]
        case _ if operation.column:
            nodes = nodes[~np.isnan(_measure(walker, operation.column, nodes))]
    plan = state.plan.then(operation)
    return replace(state, plan=plan, nodes=nodes, cost=walker.cost, before=before, parents=parents)


def _measure(walker: Walker, measure: Measure, nodes: Array) -> Array:
    """[nodes], NaN where missing."""
    if not isinstance(measure, Degree):
        return walker.index.columns[measure].read(nodes, walker.cutoff)
    pairs = walker.follow(measure.steps[0], nodes)
    for step in measure.steps[1:]:
        pairs = walker.extend(pairs, step)
        pairs = pairs.keep(nodes[pairs.owner] != pairs.end)
    return np.bincount(pairs.owner, minlength=len(nodes)).astype(float)


def finish(state: State, most_paths: int = MAX_PATHS) -> Result:
    """The answer at this state. Paths have a budget of their own, and are left out where they exceed it."""
    walker = Walker(state.index, state.cutoff, state.max_cost)
    found = (path for node in state.nodes[:most_paths].tolist() for path in _paths(walker, state, node) if path)
    paths: list[Witness] = []
    with suppress(CostError):
        paths.extend(islice(found, most_paths))
    named = [state.index.resolve(start) for start in state.plan.starts if isinstance(start, Named)]
    return Result(
        state.plan, _answer(state), state.nodes, np.unique(np.concatenate([state.nodes[:0], *named])), paths, state.cost
    )


def _answer(state: State) -> list[str | int | float]:
    output = state.plan.output
    if output is None:
        return [state.index.graph.nodes.name(node) for node in state.nodes.tolist()]
    if output.how == "count":
        return [len(state.nodes)]
    column = state.index.columns[output.column]
    values = column.read(state.nodes, state.cutoff)
    if output.how == "value":
        return list(dict.fromkeys(column.show(value) for value in np.unique(values).tolist()))
    return [plain_number(values.sum() if output.how == "sum" else values.mean())] if len(values) else []


def _paths(walker: Walker, state: State, node: int) -> Iterator[Witness]:
    """A path to the node from each start that led to it."""
    if not state.before:
        yield []
    elif state.parents is None:
        for earlier in state.before:
            if find(earlier.nodes, np.array(node)) >= 0:
                yield from _paths(walker, earlier, node)
    else:
        parent = int(state.parents[np.searchsorted(state.nodes, node)])
        last = next(walker.witnesses(state.plan.steps[-1], parent, node))
        yield from (path + last for path in _paths(walker, state.before[0], parent))

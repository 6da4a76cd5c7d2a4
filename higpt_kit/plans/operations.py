"""What may come next in a plan, for a decoder that builds one from left to right."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from typing import get_args

import numpy as np

from higpt_kit.arrays import Array, find
from higpt_kit.graph.property_paths import Step
from higpt_kit.plans.executor import State, advance, begin
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.linking import Mentions
from higpt_kit.plans.syntax import (
    MAX_STEPS,
    All,
    Combine,
    Comparison,
    Constant,
    Degree,
    Extreme,
    Named,
    Operation,
    Output,
    Start,
    Where,
)
from higpt_kit.plans.walker import CostError, Walker

PROBE_COST = 200_000  # the budget for looking ahead; past it, steps are offered by their types alone
MAX_BRANCHES = 64  # plans in brackets that are tried from one name
MAX_LONG_COUNTS = 32  # counts over two steps are offered only where there are at most this many
COMPARISONS: tuple[Comparison, ...] = get_args(Comparison.__value__)


def starts(index: PlanIndex, mentions: Mentions) -> list[Start]:
    """The mentioned names, best first, and then all of each type."""
    return [*dict.fromkeys(mention.named for mention in mentions.nodes), *map(All, index.graph.nodes.types)]


def next_operations(state: State, mentions: Mentions | None = None, *, empty: bool = False) -> list[Operation]:
    """The valid operations that leave some node; conditions on counts are not tried first, and may leave none.

    With `empty`, those that fit the types but leave no node are offered too, as an answer of 0 needs. A plan may
    stop at any state, and nothing follows an `Output`.
    """
    if state.plan.output:
        return []
    mentions = mentions or Mentions()
    steps = next_steps(state, empty=empty)
    counted = steps if not len(state.barred) else next_steps(replace(state, named=state.named[:0]), empty=empty)
    return [
        *(steps if len(state.plan.steps) < MAX_STEPS else ()),
        *_combinations(state, mentions, empty),
        *_on_columns(state, mentions, empty),
        *(_on_counts(state, counted, mentions) if len(state.nodes) > 1 else ()),
        Output("count"),
    ]


def _types_of(index: PlanIndex, nodes: Array) -> Array:
    return np.bincount(index.graph.nodes.type[nodes], minlength=len(index.graph.nodes.types)) > 0


def next_steps(state: State, *, empty: bool = False) -> list[Step]:
    """The steps that lead somewhere. One that can reach several types also comes narrowed to each."""
    index = state.index
    reach = _reach_by_type(index, _types_of(index, state.nodes))
    if not empty:
        with suppress(CostError):
            reach &= _reach(state, reach)
    return _steps(index, reach)


def _reach_by_type(index: PlanIndex, types: Array) -> Array:
    """[relations, 2, types]: what each relation may reach from these types, forward and backward."""
    ends = index.schema.usable_ends.transpose(1, 0, 2)
    reach = ends[:, ::-1] & ends[:, :, types].any(axis=2, keepdims=True)
    reach[index.graph.symmetric, 1] = False
    return reach


def _reach(state: State, possible: Array) -> Array:
    """Like `possible`: what each relation does reach from the state's nodes."""
    index = state.index
    kind = index.graph.nodes.type
    walker = Walker(index, state.cutoff, PROBE_COST)
    walker.charge(len(state.nodes))
    _, entry = walker.visible(*index.entries(state.nodes * index.edge_types, index.edge_types))
    entry = entry[find(state.barred, index.other[entry]) < 0]
    reach = np.zeros_like(possible)
    relation, backward = np.divmod(index.key[entry] % max(index.edge_types, 1), 2)
    reach[relation, backward, kind[index.other[entry]]] = True
    for at, side in np.argwhere(possible.any(axis=2) & index.schema.has_rule[:, None]).tolist():
        try:
            ends = walker.follow(Step(index.graph.relations[at].name, bool(side)), state.nodes).end
            reach[at, side] = _types_of(index, ends[find(state.barred, ends) < 0])
        except CostError:
            reach[at, side] = True
    return reach


def _steps(index: PlanIndex, reach: Array) -> list[Step]:
    steps = []
    for relation, side in np.argwhere(reach.any(axis=2)).tolist():
        step = Step(index.graph.relations[relation].name, bool(side))
        steps.append(step)
        if index.schema.usable_ends[1 - side, relation].sum() > 1:
            steps += [replace(step, type=index.graph.nodes.types[at]) for at in np.flatnonzero(reach[relation, side])]
    return steps


def _branches(index: PlanIndex, start: Named, cutoff: float) -> list[State]:
    """The plans of up to two steps from a name that lead somewhere, shortest first."""
    states: list[State] = []
    with suppress(CostError):
        states.append(begin(index, start, cutoff, PROBE_COST))
    for state in states:  # which grows as it is read
        if len(state.plan.steps) < 2 and len(states) < MAX_BRANCHES:
            for step in islice(next_steps(state), MAX_BRANCHES - len(states)):
                with suppress(CostError):
                    states.append(advance(state, step))
    return states


def _combinations(state: State, mentions: Mentions, empty: bool) -> Iterator[Combine]:
    """With plans from the names in parts of the question that the plan has not used."""
    index = state.index
    types = _types_of(index, state.nodes)
    for start in mentions.unused(state.plan.starts):
        if (key := (index, start, state.cutoff)) not in mentions.branches:
            mentions.branches[key] = _branches(*key)
        for branch in mentions.branches[key]:
            if not (_types_of(index, branch.nodes) & types).any():
                continue
            shared = np.count_nonzero(find(state.nodes, branch.nodes) >= 0)
            if shared or empty:
                yield Combine("and", branch.plan)
            yield Combine("or", branch.plan)
            if shared < len(state.nodes) or empty:
                yield Combine("not", branch.plan)


def _on_columns(state: State, mentions: Mentions, empty: bool) -> Iterator[Operation]:
    types = _types_of(state.index, state.nodes)
    for name, column in state.index.columns.items():
        if not (column.types & types).any():
            continue
        values = column.read(state.nodes, state.cutoff)
        if np.isnan(values).all() and not empty:
            continue
        yield Output("value", name)
        constants: Sequence[Constant]
        if column.kind == "text":
            constants = [mention.value for mention in mentions.values if mention.column == name]
        else:
            constants = [each.value for each in (mentions.dates if column.kind == "date" else mentions.numbers)]
            yield from (Extreme("most", name), Extreme("least", name))
        if column.kind == "number":
            yield from (Output("sum", name), Output("mean", name))
        comparisons = COMPARISONS[:2] if column.kind == "text" else COMPARISONS
        for constant, comparison in product(dict.fromkeys(constants), comparisons):
            if empty or column.test(values, comparison, constant).any():
                yield Where(name, comparison, constant)


def _on_counts(state: State, steps: list[Step], mentions: Mentions) -> Iterator[Operation]:
    index = state.index
    longer = (
        Degree((step, second))
        for step in steps
        for second in _steps(index, _reach_by_type(index, index.schema.after(step, index.schema.any_type)))
    )
    long = list(islice(longer, MAX_LONG_COUNTS + 1))
    conditions: list[tuple[Comparison, Constant]] = [("=", 0.0), (">", 0.0)]
    conditions += product(COMPARISONS, [each.value for each in mentions.numbers if float(each.value).is_integer()])
    for degree in [Degree((step,)) for step in steps] + (long if len(long) <= MAX_LONG_COUNTS else []):
        yield from (Extreme("most", degree), Extreme("least", degree))
        yield from (Where(degree, comparison, value) for comparison, value in dict.fromkeys(conditions))

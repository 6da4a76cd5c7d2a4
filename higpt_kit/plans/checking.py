"""Checks a plan against a graph's relations, types and columns, without running it."""

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.property_paths import Step
from higpt_kit.plans.columns import Column
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.syntax import MAX_STEPS, Combine, Degree, Extreme, Named, Output, Plan, Where

MAX_STARTS = 16


def check_plan(index: PlanIndex, plan: Plan) -> Array:
    """[types]: which the plan's nodes may have. An `InputError` says what is wrong and what may be meant."""
    try:
        return _types(index, plan, 1)
    except InputError as error:
        raise InputError(f"plan: {error}") from None


def _types(index: PlanIndex, plan: Plan, depth: int) -> Array:
    if depth + sum(isinstance(operation, Combine) for operation in plan.operations) > MAX_STARTS:
        raise InputError(f"it combines more than {MAX_STARTS} plans.")
    if len(plan.steps) > MAX_STEPS:
        raise InputError(f"it takes {len(plan.steps)} steps, and the limit is {MAX_STEPS}. Make some of them a rule.")
    if any(isinstance(operation, Output) for operation in plan.operations[: -1 if depth == 1 else None]):
        raise InputError("value, count, sum and mean can only come last, outside all brackets.")
    types = index.schema.only(plan.start.type)
    if isinstance(plan.start, Named):
        index.resolve(plan.start)
    for operation in plan.operations:
        match operation:
            case Step():
                types = index.schema.after(operation, types)
            case Combine(how, inner):
                others = _types(index, inner, depth + 1)
                if how != "or" and not (types & others).any():
                    given, wanted = map(index.schema.show, (others, types))
                    raise InputError(f"({inner}) gives {given}, but the nodes before `{how}` are {wanted}.")
                types = {"and": types & others, "or": types | others, "not": types}[how]
            case Where(Degree() as degree, _, value):
                _check_degree(index, degree, types)
                if isinstance(value, str):
                    raise InputError(f"a count is a number. Write one without quotes for {value!r}.")
            case Where(str() as name, comparison, value):
                _column(index, name, types).test(np.zeros(0), comparison, value)
            case Extreme(_, Degree() as degree):
                _check_degree(index, degree, types)
            case Extreme(how, str() as name):
                if _column(index, name, types).kind == "text":
                    raise InputError(f"`{how}` needs numbers or dates, and the column {name!r} holds text.")
            case Output(how, name) if how != "count":
                if _column(index, name, types).kind != "number" and how != "value":
                    raise InputError(f"`{how}` needs numbers, and the column {name!r} holds others.")
    return types


def _check_degree(index: PlanIndex, degree: Degree, types: Array) -> None:
    if len(degree.steps) > MAX_STEPS:
        raise InputError(f"a count takes {len(degree.steps)} steps, and the limit is {MAX_STEPS}.")
    for step in degree.steps:
        types = index.schema.after(step, types)


def _column(index: PlanIndex, name: str, types: Array) -> Column:
    own = {name: column for name, column in index.columns.items() if (column.types & types).any()}
    if name not in own:
        raise InputError(f"no {index.schema.show(types)} has the column {name!r}. {suggest(name, own)}")
    return own[name]

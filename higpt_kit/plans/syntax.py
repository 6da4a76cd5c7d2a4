"""A plan's syntax tree and its text: a start, then a pipeline of operations."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from higpt_kit.graph.property_paths import PLAIN_NAME, Step, quote

MAX_STEPS = 4  # in one pipeline, or in one count
KEYWORDS = frozenset({"all", "and", "or", "not", "where", "most", "least", "value", "count", "sum", "mean"})

type Comparison = Literal["=", "!=", "<", "<=", ">", ">="]
type Constant = str | float


@dataclass(frozen=True)
class Named:
    """The nodes of a type that have this name or alias, or the one that has this id."""

    type: str
    name: str
    by_id: bool = False


@dataclass(frozen=True)
class All:
    type: str


@dataclass(frozen=True)
class Degree:
    """For each node, how many distinct nodes these steps reach from it."""

    steps: tuple[Step, ...]


type Measure = str | Degree  # a string names a column


@dataclass(frozen=True)
class Combine:
    how: Literal["and", "or", "not"]
    plan: Plan


@dataclass(frozen=True)
class Where:
    measure: Measure
    comparison: Comparison
    value: Constant


@dataclass(frozen=True)
class Extreme:
    """Keeps the nodes with the greatest or the smallest measure, and all that tie."""

    how: Literal["most", "least"]
    measure: Measure


@dataclass(frozen=True)
class Output:
    """Ends a plan with values or a number in place of nodes. Only `count` has no column."""

    how: Literal["value", "count", "sum", "mean"]
    column: str = ""


type Start = Named | All
type Operation = Step | Combine | Where | Extreme | Output


@dataclass(frozen=True)
class Plan:
    start: Start
    operations: tuple[Operation, ...] = ()

    def then(self, operation: Operation) -> Plan:
        return Plan(self.start, (*self.operations, operation))

    @property
    def steps(self) -> list[Step]:
        """Those of its own pipeline."""
        return [operation for operation in self.operations if isinstance(operation, Step)]

    @property
    def output(self) -> Output | None:
        return next((operation for operation in self.operations if isinstance(operation, Output)), None)

    @property
    def starts(self) -> list[Start]:
        """Its own, then those of the plans in its brackets."""
        inner = [operation.plan for operation in self.operations if isinstance(operation, Combine)]
        return [self.start, *(start for plan in inner for start in plan.starts)]

    def __str__(self) -> str:
        return " | ".join(format_part(part) for part in (self.start, *self.operations))


def plain_number(number: float) -> int | float:
    """Without a decimal point where it is whole."""
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)


def format_constant(value: Constant) -> str:
    return json.dumps(value if isinstance(value, str) else plain_number(value), ensure_ascii=False)


def _name(name: str) -> str:
    return name if re.fullmatch(PLAIN_NAME, name) and name not in KEYWORDS else quote(name)


def format_part(part: Start | Operation | Measure) -> str:
    match part:
        case str():
            return _name(part)
        case Named(kind, name, by_id):
            return f"{_name(kind)} {'#' * by_id}{format_constant(name)}"
        case All(kind):
            return f"all {_name(kind)}"
        case Step(relation, backward, kind):
            return "^" * backward + _name(relation) + (f":{_name(kind)}" if kind else "")
        case Degree(steps):
            return f"count({'/'.join(map(format_part, steps))})"
        case Combine(how, plan):
            return f"{how} ({plan})"
        case Where(measure, comparison, value):
            return f"where {format_part(measure)} {comparison} {format_constant(value)}"
        case Extreme(how, measure):
            return f"{how} {format_part(measure)}"
        case Output(how, column):
            return f"{how} {_name(column)}" if column else how

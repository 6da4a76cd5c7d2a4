"""A plan in plain words, for a person to check."""

from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.relations import fill
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from higpt_kit.plans.syntax import (
    All,
    Combine,
    Degree,
    Extreme,
    Measure,
    Named,
    Operation,
    Output,
    Plan,
    Start,
    Where,
    format_constant,
)

_COMPARISONS = {"=": "is", "!=": "is not", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least"}
_COMBINES = {"and": "keep those also among", "or": "add", "not": "leave out"}
_OUTPUTS = {"value": "give their", "sum": "add up their", "mean": "average their"}


def describe(graph: Graph, plan: Plan) -> str:
    """The plan must have passed `check_plan`."""
    return f"Take {_pipeline(graph, plan)}."


def _pipeline(graph: Graph, plan: Plan) -> str:
    return "; then ".join(describe_part(graph, part) for part in (plan.start, *plan.operations))


def describe_part(graph: Graph, part: Start | Operation) -> str:
    match part:
        case Named(kind, name, by_id):
            return f"the {words(kind)} {'with id ' * by_id}{format_constant(name)}"
        case All(kind):
            return f"every {words(kind)}"
        case Step():
            return f"go to each {_step(graph, part)}"
        case Combine(how, plan):
            return f"{_COMBINES[how]} ({_pipeline(graph, plan)})"
        case Where(measure, comparison, value):
            return f"keep those whose {_measure(graph, measure)} {_COMPARISONS[comparison]} {format_constant(value)}"
        case Extreme(how, measure):
            return f"keep those with the {'greatest' if how == 'most' else 'smallest'} {_measure(graph, measure)}"
        case Output(how, column):
            return "count them" if how == "count" else f"{_OUTPUTS[how]} {words(column)}"


def _step(graph: Graph, step: Step) -> str:
    relation = graph.relations[graph.relation_index[step.relation]]
    declared = relation.source if step.backward else relation.target
    noun = " or ".join(map(words, [step.type] if step.type else declared)) or "node"
    sentence = relation.example or f"{{source}} {words(relation.name)} {{target}}"
    ends = (f"that {noun}", "it") if step.backward else ("it", f"that {noun}")
    return f"{noun} where {fill(sentence[:1].lower() + sentence[1:].removesuffix('.'), *ends)}"


def _measure(graph: Graph, measure: Measure) -> str:
    if isinstance(measure, Degree):
        return f"count of ({', then '.join(f'each {_step(graph, step)}' for step in measure.steps)})"
    return words(measure)

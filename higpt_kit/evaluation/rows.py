"""From predictions to the report's rows. The headline row of each kind comes first."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from higpt_kit.arrays import Array, Row
from higpt_kit.evaluation.predictions import Predictions
from higpt_kit.evaluation.summary import MODELS, SAMPLED
from higpt_kit.graph.store import Graph
from higpt_kit.models.model import ENGINES
from higpt_kit.tasks.metrics import Bootstrap, Metric, interval
from higpt_kit.tasks.question_sets import OPPOSITE, QuestionSet

_PAIRS = (("full", "graph"), ("full", "llm"), ("llm", "llm_no_graph"))
_TIE = 1e-9
_BY_RELATION = ("precision", "recall", "false_positive_rate")  # how the metrics start that are kept beside the main one


@dataclass
class Results:
    rows: list[Row] = field(default_factory=list)
    differences: list[Row] = field(default_factory=list)
    relations: list[Row] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)  # why a row that a reader would look for is missing


def results_of(graph: Graph, predicted: list[Predictions]) -> Results:
    omissions = (note for each in predicted for note in each.asked.omissions(graph, each.clean))
    results = Results(omissions=list(dict.fromkeys(omissions)))
    for predictions in predicted:
        asked = predictions.asked
        for variant, members, main in asked.variants():
            for sample, chosen in _samples(predictions):
                if len(rows := asked.measurable(np.flatnonzero(members & chosen))):
                    about = predictions.line.about | {"task": asked.questions.task.name} | asked.about | variant
                    _measure(
                        graph, predictions, about | {"questions": sample} | asked.summary(rows), rows, main, results
                    )
    results.rows.sort(key=lambda row: row["questions"] not in ("headline", "llm"))
    return results


def _samples(predictions: Predictions) -> Iterator[tuple[str, Array]]:
    clean = predictions.clean
    yield "headline", clean
    yield "llm", predictions.sampled
    if not clean.all():
        yield "all", np.ones(len(clean), bool)
    if 0 < (predictions.cold & clean).sum() < clean.sum():
        yield "no_edges", predictions.cold & clean


def _metrics(asked: QuestionSet, system: str, outcomes: Array) -> dict[str, Metric]:
    finite = np.nan_to_num(outcomes, nan=1, neginf=-1e9)  # no row reads a question that was not asked
    return asked.questions.task.metrics(asked.questions, finite, system in ENGINES)


def _opposed(predictions: Predictions, system: str, bootstrap: Bootstrap) -> Array:
    """[groups]: where a control is counted as its opposite, which is everywhere if that does better on the whole.

    A group that is clearly off chance may take its own direction. Letting every group choose would credit the control
    with luck, and in inference, whose groups are the answers, with knowing them.
    """
    if OPPOSITE + system not in predictions.outcomes:
        return np.zeros(len(bootstrap.groups), bool)
    own, opposite = (
        bootstrap.by_group(next(iter(_metrics(predictions.asked, system, predictions.outcomes[name]).values())))
        for name in (system, OPPOSITE + system)
    )
    clear = predictions.asked.clear_direction(bootstrap.groups.values(), own)
    return np.where(clear, opposite > own, (opposite - own)[~clear].sum() > _TIE)


def _measure(graph: Graph, predictions: Predictions, about: Row, rows: Array, main: bool, results: Results) -> None:
    asked = predictions.asked
    sample = about["questions"]
    headline = sample in ("headline", "llm")
    bootstrap = Bootstrap(rows, asked.group)
    by_relation = sample == "headline" and asked.questions.task.answer_kind != "label"
    first: dict[str, tuple[str, Array]] = {}
    for system in sorted(predictions.outcomes, key=lambda name: (*ENGINES, name).index(name)):
        outcomes = predictions.outcomes[system]
        # The LLM's headline is its own sample, even where that is every question.
        if (
            system.startswith(OPPOSITE)
            or np.isnan(outcomes[rows]).any()
            or (sample == "headline" and system in SAMPLED)
        ):
            continue
        if opposed := list(compress(bootstrap.groups, _opposed(predictions, system, bootstrap))):
            outcomes = np.where(
                np.isin(asked.group, opposed)[:, None], predictions.outcomes[OPPOSITE + system], outcomes
            )
        for index, (name, metric) in enumerate(
            list(_metrics(asked, system, outcomes).items())[: None if headline else 1]
        ):
            samples, by_group = bootstrap(metric)
            first.setdefault(system, (name, samples))
            row = about | {"system": system, "metric": name, "main": main and not index}
            results.rows.append(
                row | interval(samples) | {"n": bootstrap.size} | ({"opposite": True} if opposed else {})
            )
            if by_relation and (not index or name.startswith(_BY_RELATION)):
                results.relations += [
                    row
                    | {"relation": graph.relations[key].name, "value": round(value, 4), "n": len(bootstrap.groups[key])}
                    | ({"opposite": True} if key in opposed else {})
                    for key, value in by_group.items()
                ]
    leader = "full" if "full" in first else "graph"
    for system, other in dict.fromkeys([*_PAIRS, *((leader, name) for name in first if name not in ENGINES)]):
        if headline and system in first and other in first:
            row = about | {"system": system, "minus": other, "metric": first[system][0]}
            results.differences.append(row | interval(first[system][1] - first[other][1]) | {"n": bootstrap.size})


def records_of(graph: Graph, predicted: list[Predictions]) -> Iterator[Row]:
    """Each question, in the form that `higpt predict` reads, with its answer and what the models said."""
    for predictions in predicted:
        asked, questions = predictions.asked, predictions.asked.questions
        models = {name: predictions.outcomes[name] for name in MODELS if name in predictions.outcomes}
        for row in range(len(questions)):
            entry = predictions.line.about | asked.about | {"task": questions.task.name}
            entry |= {key: graph.nodes.key(node) for key, node in questions.ends(row).items()}
            if questions.relation[row] >= 0:
                entry["relation"] = graph.relations[questions.relation[row]].name
            said = {name: outcomes[row] for name, outcomes in models.items() if not np.isnan(outcomes[row, 0])}
            entry |= {"headline": bool(predictions.clean[row])} | asked.details(row)
            yield entry | questions.task.record(graph, questions, row, said)

"""From answer sheets to the report's rows. The headline row of each kind comes first."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, islice

import numpy as np

from higpt_kit.arrays import Array, Row, uniform
from higpt_kit.evaluation.omissions import omissions
from higpt_kit.evaluation.predictions import OPPOSITE, TOP, Sheet
from higpt_kit.evaluation.protocol import NEGATIVES, TRUE
from higpt_kit.graph.store import Graph
from higpt_kit.tasks import metrics
from higpt_kit.tasks.metrics import Bootstrap, Metric, interval
from higpt_kit.tasks.questions import Questions

ENGINES = ("full", "graph", "llm")
_PAIRS = (("full", "graph"), ("full", "llm"), ("llm", "llm_no_graph"))
_FEW_CLASSES = 10  # up to which classification also gets average precision
_CLEAR = 2  # standard errors
_TIE = 1e-9
_BY_RELATION = (f"precision_{TOP}", f"recall_{TOP}", "false_positive_rate")  # besides each task's main metric


@dataclass
class Figures:
    rows: list[Row] = field(default_factory=list)
    differences: list[Row] = field(default_factory=list)
    relations: list[Row] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)  # why a row that a reader would look for is missing


def choices(asked: Questions, scores: Array) -> Array:
    """[questions]: the best place. A tie falls at random, never to the first."""
    draw = uniform(asked.source[:, None], asked.target[:, None], asked.candidates)
    return np.where(scores == scores.max(axis=1, keepdims=True), draw, -1).argmax(axis=1)


def _metrics(asked: Questions, system: str, scores: Array) -> dict[str, Metric]:
    """The first is the task's main metric."""
    if asked.task == "rank":
        best, worst, retrieved, relevant = np.nan_to_num(scores, nan=1).T
        best, worst = best.astype(int), worst.astype(int)
        # Edges are sampled, so a node is asked about in proportion to its answers. The weights count each node once.
        return {
            "mrr": metrics.mean(metrics.reciprocal_rank(best, worst)),
            f"hits_{TOP}": metrics.mean(metrics.hits(best, worst, TOP)),
            f"precision_{TOP}": metrics.weighted_mean(retrieved / TOP, 1 / relevant),
            f"recall_{TOP}": metrics.weighted_mean(retrieved / relevant, 1 / relevant),
        }
    scores = np.nan_to_num(scores, nan=0, neginf=-1e9)
    found = {"accuracy": metrics.mean(metrics.credit(scores, asked.answer))}
    if asked.task == "judge":
        odds, true = scores[:, 0] - scores[:, 1], asked.answer == 0
        ranked = {"auc": metrics.auc(odds, true), "ap": metrics.average_precision(odds, true)}
        yes = metrics.credit(scores, np.zeros(len(asked), int))
        found["false_positive_rate"] = metrics.weighted_mean(yes, ~true)
        found["true_positive_rate"] = metrics.weighted_mean(yes, true)
        return ranked | found if system in ENGINES else ranked  # a control has no threshold
    if asked.task == "classify":
        found["macro_f1"] = metrics.macro_f1(
            asked.candidates[np.arange(len(asked)), choices(asked, scores)], asked.truth
        )
        if scores.shape[1] <= _FEW_CLASSES and (asked.candidates == asked.candidates[0]).all():
            found["ap"] = _class_precision(scores, asked.answer)
    return found


def _class_precision(scores: Array, answer: Array) -> Metric:
    """Of two classes, the rarer one's average precision; of more, the mean over those that occur."""
    margin = scores - scores.mean(axis=1, keepdims=True) if scores.shape[1] == 2 else scores

    def metric(rows: Array, weights: Array) -> Array:
        present, counts = np.unique(answer[rows], return_counts=True)
        places = present[[counts.argmin()]] if scores.shape[1] == 2 else present
        return np.mean(
            [metrics.average_precision(margin[:, place], answer == place)(rows, weights) for place in places], axis=0
        )

    return metric


def _variants(sheet: Sheet) -> Iterator[tuple[Row, Array]]:
    """The sets of questions that get rows: each direction of ranking, and the true edges with each kind of negative."""
    exam, every = sheet.exam, np.ones(len(sheet.clean), bool)
    if exam.questions.task == "rank":
        yield {"direction": "both"}, every
        yield {"direction": "target"}, exam.questions.target < 0
        yield {"direction": "source"}, exam.questions.source < 0
    elif exam.kind is None:
        yield {}, every
    else:
        for name in NEGATIVES:
            true = exam.matched if name == "same_range" else exam.kind == TRUE
            yield {"negatives": name}, true | (exam.kind == name)


def _samples(sheet: Sheet) -> Iterator[tuple[str, Array]]:
    yield "headline", sheet.clean
    yield "llm", sheet.for_llm
    if not sheet.clean.all():
        yield "all", np.ones(len(sheet.clean), bool)
    if 0 < (sheet.cold & sheet.clean).sum() < sheet.clean.sum():
        yield "no_edges", sheet.cold & sheet.clean


def figures_of(graph: Graph, sheets: list[Sheet]) -> Figures:
    figures = Figures(omissions=omissions(graph, sheets))
    later: list[Row] = []
    for sheet in sheets:
        asked, group = sheet.exam.questions, sheet.exam.group
        for variant, members in _variants(sheet):
            for sample, chosen in _samples(sheet):
                rows = np.flatnonzero(members & chosen)
                if asked.task == "judge":  # a relation needs both answers to be measured
                    both = np.intersect1d(*(group[rows][asked.answer[rows] == side] for side in (0, 1)))
                    rows = rows[np.isin(group[rows], both)]
                if not len(rows):
                    continue
                about = sheet.line.about | {"task": asked.task} | sheet.exam.about | variant | {"questions": sample}
                if asked.task == "infer":
                    about["ways"] = int(asked.real[rows].sum(axis=1).max())
                systems = [
                    system
                    for system in sorted(sheet.scores, key=lambda name: (*ENGINES, name).index(name))
                    if not system.startswith(OPPOSITE) and not np.isnan(sheet.scores[system][rows]).any()
                ]
                if sample == "headline":  # the LLM's headline is its own sample, even where that is every question
                    systems = [system for system in systems if system not in ("full", "llm", "llm_no_graph")]
                new = _measure(graph, sheet, about, Bootstrap(rows, group), systems, figures)
                (figures.rows if sample in ("headline", "llm") else later).extend(new)
    figures.rows += later
    return figures


def _better_way(sheet: Sheet, system: str, bootstrap: Bootstrap) -> Iterator[tuple[str, Metric, list[int]]]:
    """A system's metrics, each with the groups in which a control counts as its opposite, for doing better so."""
    asked, scores = sheet.exam.questions, sheet.scores[system]
    own = _metrics(asked, system, scores)
    if (negated := sheet.scores.get(OPPOSITE + system)) is None:
        yield from ((name, metric, []) for name, metric in own.items())
    elif asked.task == "judge":
        opposed = _below_chance(bootstrap.by_group(own["auc"]), asked.answer, bootstrap.groups)
        mixed = np.where(np.isin(sheet.exam.group, opposed)[:, None], negated, scores)
        yield from ((name, metric, opposed) for name, metric in _metrics(asked, system, mixed).items())
    else:  # one choice for all groups: in inference they are the answers, which a choice for each would give away
        for name, opposite in _metrics(asked, system, negated).items():
            gain = bootstrap.by_group(opposite).mean() - bootstrap.by_group(own[name]).mean()
            yield (name, opposite, list(bootstrap.groups)) if gain > _TIE else (name, own[name], [])


def _below_chance(auc: Array, answer: Array, groups: dict[int, Array]) -> list[int]:
    """A relation that is clearly off chance decides for itself. The rest decide together, so that luck earns little."""
    true, false = np.array([np.bincount(answer[rows]) for rows in groups.values()]).T
    clear = np.abs(auc - 0.5) > _CLEAR * np.sqrt((true + false + 1) / (12 * true * false))  # Mann and Whitney
    return list(compress(groups, np.where(clear, auc < 0.5, (0.5 - auc)[~clear].sum() > _TIE)))


def _measure(
    graph: Graph, sheet: Sheet, about: Row, bootstrap: Bootstrap, systems: list[str], figures: Figures
) -> list[Row]:
    rows, main, headline = [], {}, about["questions"] in ("headline", "llm")
    for system in systems:
        measures = islice(_better_way(sheet, system, bootstrap), None if headline else 1)
        for index, (name, metric, opposed) in enumerate(measures):
            samples, by_group = bootstrap(metric)
            row = about | {"system": system, "metric": name}
            rows.append(row | interval(samples) | {"n": bootstrap.size} | ({"opposite": True} if opposed else {}))
            if index == 0:
                main[system] = name, samples
            if (
                (index == 0 or name in _BY_RELATION)
                and about["questions"] == "headline"
                and about["task"] != "classify"
            ):
                figures.relations += [
                    row
                    | {"relation": graph.relations[key].name, "value": round(value, 4), "n": len(bootstrap.groups[key])}
                    | ({"opposite": True} if key in opposed else {})
                    for key, value in by_group.items()
                ]
    leader = "full" if "full" in main else "graph"
    pairs = [*_PAIRS, *((leader, system) for system in main if system not in ENGINES)] if headline else []
    for first, second in pairs:
        if first in main and second in main:
            difference = interval(main[first][1] - main[second][1])
            figures.differences.append(
                about
                | {"system": first, "minus": second, "metric": main[first][0]}
                | difference
                | {"n": bootstrap.size}
            )
    return rows


def predictions_of(graph: Graph, sheets: list[Sheet]) -> Iterator[Row]:
    """Each question, in the form that `higpt predict` reads, with its answer and what the models said."""
    for sheet in sheets:
        asked = sheet.exam.questions
        models = {name: sheet.scores[name] for name in (*ENGINES, "llm_no_graph") if name in sheet.scores}
        chosen = {name: choices(asked, scores) for name, scores in models.items() if asked.task != "rank"}
        for row in range(len(asked)):
            entry: Row = (
                sheet.line.about | sheet.exam.about | describe(graph, asked, row) | {"headline": bool(sheet.clean[row])}
            )
            if sheet.exam.kind is not None and sheet.exam.kind[row] != TRUE:
                entry["negative"] = sheet.exam.kind[row]
            elif sheet.exam.kind is not None:
                entry["matched"] = bool(sheet.exam.matched[row])
            if asked.task == "rank":
                yield entry | {"answer": graph.nodes.key(asked.answer[row]), "rank": models["graph"][row, :2].mean()}
                continue
            said = {
                name: asked.words(graph, asked.candidates[row, places[row]])
                for name, places in chosen.items()
                if not np.isnan(models[name][row, 0])
            }
            chance = {
                name: round(float(np.exp(models[name][row, asked.answer[row]])), 4) for name in said if name in ENGINES
            }
            yield entry | {
                "answer": asked.words(graph, asked.candidates[row, asked.answer[row]]),
                "predicted": said,
                "probability_of_answer": chance,
            }


def describe(graph: Graph, asked: Questions, row: int) -> Row:
    entry: Row = {"task": asked.task}
    for name, end in (("node" if asked.task == "classify" else "source", asked.source), ("target", asked.target)):
        if end[row] >= 0:
            entry[name] = graph.nodes.key(end[row])
    if asked.relation[row] >= 0:
        entry["relation"] = graph.relations[asked.relation[row]].name
    if asked.task in ("classify", "infer", "consequence"):
        entry["candidates"] = [asked.words(graph, candidate) for candidate in asked.candidates[row] if candidate >= 0]
    return entry

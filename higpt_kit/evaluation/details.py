"""What the report's page shows beside the figures: confusions, positions, mistakes and a map of the descriptions."""

from collections import Counter
from typing import Any

import numpy as np

from higpt_kit.arrays import Array, groups_of
from higpt_kit.evaluation.predictions import Predictions
from higpt_kit.graph.splits import Split
from higpt_kit.graph.store import SPLITS, Graph
from higpt_kit.graph.text import words
from higpt_kit.tasks.task import best_places

_CLASSES = 14
_MISTAKES = 4
_EDGES = 5
_POSITIONS = 8
_MAPPED = 80


def _title(predictions: Predictions) -> str:
    return f"{predictions.line.name}, {predictions.asked.questions.task.name}"


def _confusion(graph: Graph, predictions: Predictions) -> dict[str, Any]:
    asked = predictions.asked.questions[predictions.clean]
    said = asked.candidates[
        np.arange(len(asked)), best_places(graph, asked, predictions.outcomes["graph"][predictions.clean])
    ]
    shown = [candidate for candidate, _ in Counter(asked.truth.tolist()).most_common(_CLASSES)]
    counts = [[int(((asked.truth == true) & (said == other)).sum()) for other in shown] for true in shown]
    totals = [int((asked.truth == true).sum()) for true in shown]
    return {
        "title": _title(predictions),
        "names": [asked.task.words(graph, asked, each) for each in shown],
        "counts": counts,
        "totals": totals,
    }


def _positions(graph: Graph, predictions: Predictions) -> dict[str, Any]:
    rows = np.array(list(predictions.position))
    asked = predictions.asked.questions
    position = np.array(list(predictions.position.values()))
    width = position.max() // _POSITIONS + 1
    right = {
        name: best_places(graph, asked[rows], predictions.outcomes[name][rows]) == asked.answer[rows]
        for name in ("llm", "graph")
    }
    bins = [
        {"name": f"{key * width + 1}" + (f"–{(key + 1) * width}" if width > 1 else ""), "n": len(members)}
        | {name: float(values[members].mean()) for name, values in right.items()}
        for key, members in groups_of(position // width)
    ]
    return {"title": _title(predictions), "bins": bins}


def _around(context: Graph, node: int, cutoff: float) -> dict[str, Any]:
    edges, nodes, listed = context.edges, context.nodes, []
    own = edges[((edges.source == node) | (edges.target == node)) & ~(edges.time >= cutoff)]
    for source, relation, target in zip(own.source[:_EDGES], own.relation, own.target, strict=False):
        other = target if source == node else source
        label = f" [{context.labels[context.label[other]].name}]" if context.label[other] >= 0 else ""
        listed.append(
            f"{'→' if source == node else '←'} {words(context.relations[relation].name)}: {nodes.name(other)}{label}"
        )
    return {"id": nodes.ids[node], "text": nodes.words(node)[:200], "edges": listed, "more": max(len(own) - _EDGES, 0)}


def _mistakes(graph: Graph, predictions: Predictions) -> list[dict[str, Any]]:
    """The wrong answers that the graph heads were surest of."""
    asked = predictions.asked.questions
    scores = predictions.outcomes["graph"]
    best = best_places(graph, asked, scores)
    wrong = np.flatnonzero(predictions.clean & (best != asked.answer))
    return [
        {
            "title": _title(predictions),
            "ends": [
                _around(predictions.line.contexts[0], end[row], asked.cutoff[row])
                for end in (asked.source, asked.target)
                if end[row] >= 0
            ],
            "said": asked.task.words(graph, asked, asked.candidates[row, best[row]]),
            "chance": float(np.exp(scores[row].max())),
            "truth": asked.task.words(graph, asked, asked.truth[row]),
        }
        for row in wrong[np.argsort(-scores[wrong].max(axis=1), kind="stable")[:_MISTAKES]]
    ]


def _map(split: Split, descriptions: Array) -> list[dict[str, Any]]:
    """The two main directions of the descriptions, scaled to the unit square.

    Held-out and frequent relations go first. One with a rule is on no side, and is left out.
    """
    ranked = np.lexsort((-split.graph.edge_counts, -split.side))
    order = [index for index in ranked if split.graph.relations[index].rule is None][:_MAPPED]
    left, spread, _ = np.linalg.svd(descriptions[order] - descriptions[order].mean(axis=0), full_matrices=False)
    points = np.pad(left * spread, ((0, 0), (0, 2)))[:, :2]
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    placed: list[Array] = []
    found = []
    for index, point in zip(order, points, strict=True):
        relation = split.graph.relations[index]
        free = not any((np.abs(point - other) < (0.17, 0.04)).all() for other in placed)  # room for its name
        placed += [point] * free
        found.append(
            {
                "x": float(point[0]),
                "y": float(point[1]),
                "name": relation.name,
                "text": relation.description,
                "side": SPLITS[split.side[index]],
                "named": free,
            }
        )
    return found


def details_of(split: Split, predicted: list[Predictions], descriptions: Array) -> dict[str, Any]:
    chosen = [
        predictions
        for predictions in predicted
        if predictions.line.name in ("seen", "zero_shot")
        and predictions.asked.questions.task.answer_kind in ("label", "relation")
        and predictions.asked.llm_share
        and predictions.clean.any()
    ]
    return {
        "confusions": [_confusion(split.graph, predictions) for predictions in chosen],
        "positions": [_positions(split.graph, predictions) for predictions in chosen if predictions.position],
        "mistakes": [mistake for predictions in chosen for mistake in _mistakes(split.graph, predictions)],
        "map": _map(split, descriptions),
    }

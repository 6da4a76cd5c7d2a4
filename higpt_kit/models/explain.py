"""Why the graph heads answered as they did: the figures of evidence that counted, and the edges behind them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array
from higpt_kit.features import labels
from higpt_kit.features.priors import END, PAIR, WORDS
from higpt_kit.models.heads import INFER, JUDGE
from higpt_kit.models.scorer import Scorer
from higpt_kit.tasks.questions import Questions

_SHOWN = 5
_PAIR_FIGURES = [*WORDS, *(f"{end}_{name}" for end in ("source", "target") for name in END), *PAIR]
_STEPS = 16
_ROUNDING = 0.01


def explain(scorer: Scorer, question: Questions, place: int) -> dict[str, Any]:
    """For one question, and the candidate at `place`: what favoured it over the others or, for judging,
    favoured yes.
    """
    graph, adjacency, model = scorer.context.past, scorer.context.adjacency, scorer.model
    real, device = question.real[0], model.encoder.blank.device
    if question.task == "classify":
        evidence = scorer.label_features(question.source, question.candidates, question.cutoff)[0, real]
        trust = float(scorer.familiar(question)[0])
        figures = _shares(
            lambda path: model.node_head(path.to(device), trust),
            evidence.mean(axis=0),
            evidence[place],
            list(labels.PRIOR),
        )
        entries, weights = scorer.label_features.support(question.source[0], question.candidates[0, place])
    else:
        relations = question.candidates[0, real] if question.task == "infer" else question.relation
        source, target, chosen = question.source[0], question.target[0], place if question.task == "infer" else 0
        evidence = scorer.pair_features(np.full(len(relations), source), relations, np.full(len(relations), target))
        usual = evidence.mean(axis=0) if len(relations) > 1 else evidence[0] * (np.array(_PAIR_FIGURES) == "log_edges")
        output = INFER if question.task == "infer" else JUDGE
        figures = _shares(
            lambda path: model.pair_head(path.to(device))[:, output], usual, evidence[chosen], _PAIR_FIGURES
        )
        raw = scorer.triples(question.source, relations[[chosen]], question.target, question.cutoff, output)[0]
        if (lowered := round(float(scorer.scores(question)[0, chosen] - raw), 3)) < -_ROUNDING:
            figures = dict(sorted((figures | {"threshold": lowered}).items(), key=lambda item: -abs(item[1]))[:_SHOWN])
        entries, weights = scorer.pair_features.support(source, relations[chosen], target)
    neighbours, by_relation = [], np.bincount(adjacency.edge_type[entries] // 2, weights, len(graph.relations))
    for index in np.argsort(-weights, kind="stable")[: min(_SHOWN, np.count_nonzero(weights))]:
        node, edge_type, other = (
            part[entries[index]] for part in (adjacency.node, adjacency.edge_type, adjacency.other)
        )
        about = {
            "of": graph.nodes.key(node),
            "relation": graph.relations[edge_type // 2].name,
            "incoming": bool(edge_type % 2),
        }
        neighbours.append(
            {
                "node": graph.nodes.key(other),
                "name": graph.nodes.name(other),
                **about,
                "weight": round(float(weights[index]), 4),
            }
        )
    heaviest = np.argsort(-by_relation)[: min(_SHOWN, np.count_nonzero(by_relation))]
    return {
        "neighbours": neighbours,
        "relations": {graph.relations[each].name: round(float(by_relation[each]), 4) for each in heaviest},
        "evidence": figures,
    }


def _shares(head: Callable[[Tensor], Tensor], start: Array, end: Array, names: list[str]) -> dict[str, float]:
    """The figures with the largest share of the change in score from `start` to `end` (integrated gradients)."""
    way = np.linspace(start, end, 2 * _STEPS + 1, dtype=np.float32)[1::2]
    path = torch.tensor(way, requires_grad=True)
    share = (torch.autograd.grad(head(path).sum(), path)[0].mean(dim=0).cpu().numpy() * (end - start))[: len(names)]
    return {names[index]: round(float(share[index]), 3) for index in np.argsort(-np.abs(share))[:_SHOWN]}

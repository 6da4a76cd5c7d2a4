"""Why the graph heads answered as they did: the features that counted, and the edges behind them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array, Row
from higpt_kit.features.context import Context
from higpt_kit.features.labels import LABEL_FEATURES
from higpt_kit.features.pairs import PAIR_FEATURES
from higpt_kit.models.graph_encoder import tensor
from higpt_kit.models.graph_model import GraphModel
from higpt_kit.models.graph_predictor import GraphPredictor, label_features, pair_features
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.rows import INFER, JUDGE

_SHOWN = 5
_STEPS = 16
_ROUNDING = 0.01
type Reasons = tuple[dict[str, float], Array, Array]  # shares by feature; adjacency entries, and their weights


def explain(heads: GraphPredictor, context: Context, question: Questions, place: int) -> Row:
    """For one question, what favoured the candidate at `place` over the others or, for judging, favoured yes."""
    if question.task.answer_kind == "label":
        shares, entries, weights = _label_reasons(heads, context, question, place)
    elif question.task.answer_kind == "relation" or question.task.judges:
        shares, entries, weights = _pair_reasons(heads, context, question, place)
    else:
        return {}
    graph, adjacency = context.past, context.adjacency
    neighbours = []
    for index in _heaviest(weights):
        node, edge_type, other = (
            part[entries[index]] for part in (adjacency.node, adjacency.edge_type, adjacency.other)
        )
        neighbours.append(
            {
                "node": graph.nodes.key(other),
                "name": graph.nodes.name(other),
                "of": graph.nodes.key(node),
                "relation": graph.relations[edge_type // 2].name,
                "incoming": bool(edge_type % 2),
                "weight": round(float(weights[index]), 4),
            }
        )
    by_relation = np.bincount(adjacency.edge_type[entries] // 2, weights, len(graph.relations))
    return {
        "neighbours": neighbours,
        "relations": {
            graph.relations[each].name: round(float(by_relation[each]), 4) for each in _heaviest(by_relation)
        },
        "evidence": {
            name: round(shares[name], 3) for name in sorted(shares, key=lambda name: -abs(shares[name]))[:_SHOWN]
        },
    }


def _heaviest(weights: Array) -> Array:
    return np.argsort(-weights, kind="stable")[: min(_SHOWN, np.count_nonzero(weights))]


def _label_reasons(heads: GraphPredictor, context: Context, question: Questions, place: int) -> Reasons:
    reader = context.cached(label_features)
    features = reader(question.source, question.candidates, question.cutoff)[0, question.real[0]]
    head = partial(heads.model.node_head, trust=float(heads.familiar(context, question)[0]))
    shares = _shares(heads.model, head, features.mean(axis=0), features[place], LABEL_FEATURES)
    return shares, *reader.support(question.source[0], question.candidates[0, place])


def _pair_reasons(heads: GraphPredictor, context: Context, question: Questions, place: int) -> Reasons:
    reader = context.cached(pair_features, heads.model)
    judging = question.task.judges
    triples = question.triples() if judging else question.candidate_triples()
    chosen, output = (0, JUDGE) if judging else (place, INFER)
    features = reader(triples.source, triples.relation, triples.target)
    familiar = heads.trained_on(context)[0][triples.relation[[chosen]]]
    usual = features.mean(axis=0) if len(triples) > 1 else features[0] * (np.array(PAIR_FEATURES) == "log_edges")
    shares = _shares(
        heads.model, lambda path: heads.pair_head(path, familiar)[:, output], usual, features[chosen], PAIR_FEATURES
    )
    lowered = heads.logits(context, question)[0, chosen] - heads.head_output(context, triples, output)[chosen]
    if lowered < -_ROUNDING:
        shares["threshold"] = float(lowered)
    return shares, *reader.support(triples.source[0], triples.relation[chosen], triples.target[0])


def _shares(
    model: GraphModel, head: Callable[[Tensor], Tensor], start: Array, end: Array, names: Sequence[str]
) -> dict[str, float]:
    """Each feature's share of the change in score from `start` to `end`, by integrated gradients."""
    path = tensor(np.linspace(start, end, 2 * _STEPS + 1)[1::2], model).requires_grad_()
    gradient = torch.autograd.grad(head(path).sum(), path)[0].mean(dim=0).cpu().numpy()
    return dict(zip(names, (gradient * (end - start)).tolist(), strict=False))

"""Fitting, on validation questions, how sure the LLM may be and how much it counts in `full`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from higpt_kit.arrays import Array, generator
from higpt_kit.features.context import Context
from higpt_kit.graph.record import Tap
from higpt_kit.models.graph_model import Calibration, Weights
from higpt_kit.models.llm.predictor import Ensemble
from higpt_kit.models.model import Model
from higpt_kit.tasks.questions import Questions
from higpt_kit.training.corpus import Source, validation_rounds

_SHARES = np.linspace(0, 1, 11)
_KNOWLEDGE_PENALTY = 100
_PENALTY = 2  # the summed loss, in nats, that trusting the LLM alone would have to save


def _questions(model: Model, source: Source, new: Array, tap: Tap) -> Iterator[tuple[bool, Context, Questions]]:
    """Each task's validation questions, apart for what training knew and for new relations."""
    known, config = source.graph, model.config
    (edges, *_), labels = validation_rounds(known, new, source.seed)
    rng = generator(source.seed, "fusion")
    contexts = {own: model.context(own.graph, source.vectors, own.horizon, tap) for own in (edges, labels)}
    for task, familiar in product(model.tasks.values(), (True, False)):
        if task.answer_kind == "node" or (task.answer_kind == "label" and not familiar):
            continue
        round_ = labels if task.answer_kind == "label" else edges
        sample = round_.sample(known, (new != familiar) & (known.edge_counts > 0), config.llm.choices, rng)
        asked = task.questions(replace(sample, edges=sample.edges[sample.pool[sample.edges.relation]]))
        most = config.tune.validation * (2 if round_ is labels else 1)
        if len(asked) and most:
            yield familiar, contexts[round_], asked[rng.permutation(len(asked))[:most]]


def calibrate_llm(model: Model, source: Source, new: Array, tap: Tap) -> Calibration:
    calibration = model.heads.calibration
    sets = list(_questions(model, source, new, tap))
    requests = [model.llm.request(context, asked) for _, context, asked in sets]
    for (familiar, context, asked), request in zip(sets, requests, strict=True):
        graph = calibration.log_probabilities("graph", asked.task.name, np.full(len(asked), familiar), request.prior)
        fitted = _fit(asked, graph, model.llm.logits(request))
        if (known := model.llm.knowledge(context, asked, request.prior)).any():
            fitted["knowledge"] = _fit_knowledge(asked, graph, known)
        calibration = calibration.with_weights(asked.task.name, familiar, **fitted)
    return calibration


def _fit(asked: Questions, graph: Array, llm: Array) -> dict[str, float]:
    right = np.arange(len(asked)), asked.answer
    on_yes = (np.arange(llm.shape[1]) == 0) * asked.task.judges

    def adjusted(x: Array) -> Array:
        return log_softmax(np.exp(x[0]) * llm + x[1] * on_yes, axis=1)

    def loss(share: float) -> float:
        return float(-Ensemble.combined(asked.task, graph, adjusted(x), share)[right].sum() + _PENALTY * share)

    x = minimize(lambda x: -adjusted(x)[right].sum() + x @ x, np.zeros(2), bounds=[(-3, 3)] * 2).x
    return {"llm_scale": float(np.exp(x[0])), "llm_bias": float(x[1]), "llm_share": float(min(_SHARES, key=loss))}


def _fit_knowledge(asked: Questions, graph: Array, known: Array) -> float:
    """It stays near its default unless the few validation relations speak clearly."""

    def loss(weight: float) -> float:
        right = log_softmax(graph + weight * known, axis=1)[np.arange(len(asked)), asked.answer]
        return float(-right.sum() + _KNOWLEDGE_PENALTY * (weight - Weights().knowledge) ** 2)

    return float(min(np.linspace(0, 1, 21), key=loss))

"""Fitting, on validation questions, how sure the LLM may be and how much it counts in `full`."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from higpt_kit.arrays import Array, generator
from higpt_kit.graph.record import Tap
from higpt_kit.graph.store import Graph
from higpt_kit.models.graph_model import Calibration, Weights
from higpt_kit.models.model import Engines, fuse
from higpt_kit.models.scorer import Scorer
from higpt_kit.tasks.negatives import corrupt, judge_questions
from higpt_kit.tasks.questions import Questions, infer_questions
from higpt_kit.training.corpus import Source, validation_rounds

_SHARES = np.linspace(0, 1, 11)
_KNOWLEDGE_PENALTY = 100
_PENALTY = 2  # the summed loss, in nats, that trusting the LLM alone would have to save


def _questions(engines: Engines, source: Source, new: Array, tap: Tap) -> Iterator[tuple[bool, Scorer, Questions]]:
    known: Graph = source.graph
    (edges, *_), labels = validation_rounds(known, new, source.seed)
    rng, most = generator(source.seed, "fusion"), engines.config.tune.validation
    yield True, engines.scorer(labels.graph, source.vectors, labels.horizon, tap), labels.asked[: 2 * most]
    scorer = engines.scorer(edges.graph, source.vectors, tap=tap)
    for familiar in (True, False):
        pool = (new != familiar) & (known.edge_counts > 0)
        asked = edges.asked[rng.permutation(np.flatnonzero(pool[edges.asked.relation]))]
        yield familiar, scorer, infer_questions(known, asked, pool)[:most]
        false, found = corrupt(known, asked[: most // 2], "same_range", rng)
        yield familiar, scorer, judge_questions(known, asked[: most // 2][found], false[found])


def calibrate_llm(engines: Engines, source: Source, new: Array, tap: Tap) -> Calibration:
    sets = [found for found in _questions(engines, source, new, tap) if len(found[2])]
    requests = [engines.request(scorer, asked, scorer.scores(asked)) for _, scorer, asked in sets]
    # Consequences need no graph, so they are the LLM's.
    calibration = engines.calibration.with_weights("consequence", True, llm_share=1).with_weights(
        "consequence", False, llm_share=1
    )
    for (familiar, scorer, asked), request, llm in zip(sets, requests, engines.ask(requests), strict=True):
        graph = engines.calibrated(asked.task, np.full(len(asked), familiar), request.logits)["graph"]
        fitted = _fit(asked, graph, llm)
        if (known := engines.knowledge(scorer, asked, request.logits)).any():
            fitted["knowledge"] = _fit_knowledge(asked, graph, known)
        calibration = calibration.with_weights(asked.task, familiar, **fitted)
    return calibration


def _fit(asked: Questions, graph: Array, llm: Array) -> dict[str, float]:
    right, on_yes = (np.arange(len(asked)), asked.answer), (np.arange(llm.shape[1]) == 0) * (asked.task == "judge")

    def adjusted(x: Array) -> Array:
        return log_softmax(np.exp(x[0]) * llm + x[1] * on_yes, axis=1)

    x = minimize(lambda x: -adjusted(x)[right].sum() + x @ x, np.zeros(2), bounds=[(-3, 3)] * 2).x
    share = min(_SHARES, key=lambda share: -fuse(asked.task, graph, adjusted(x), share)[right].sum() + _PENALTY * share)
    return {"llm_scale": float(np.exp(x[0])), "llm_bias": float(x[1]), "llm_share": float(share)}


def _fit_knowledge(asked: Questions, graph: Array, known: Array) -> float:
    """It stays near its default unless the few validation relations speak clearly."""

    def loss(weight: float) -> float:
        right = log_softmax(graph + weight * known, axis=1)[np.arange(len(asked)), asked.answer]
        return float(-right.sum() + _KNOWLEDGE_PENALTY * (weight - Weights().knowledge) ** 2)

    return float(min(np.linspace(0, 1, 21), key=loss))

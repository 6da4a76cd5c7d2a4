"""Answering a question in words, or a plan, from the graph's facts."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from higpt_kit.arrays import Row
from higpt_kit.errors import InputError
from higpt_kit.graph.splits import unmarked
from higpt_kit.graph.store import Graph
from higpt_kit.plans.executor import Result, finish, run_plan
from higpt_kit.plans.index import PlanIndex

if TYPE_CHECKING:
    from higpt_kit.models.planner.network import PlannerNetwork
    from higpt_kit.models.planner.search import Planner

MIN_PROBABILITY = 0.05  # below which a plan's answer is not given
# From the log-odds of the planner's probability to those of an exactly right answer. On validation questions,
# eval/benchmarks/ask.py prints the pair that fits best.
CALIBRATION = (0.5, 1.8)


class Asker:
    """It sees the graph, less the edges and labels that are marked valid or test. A plan alone loads no LLM."""

    def __init__(self, graph: Graph, network: PlannerNetwork | None = None) -> None:
        self.index = PlanIndex(unmarked(graph))
        self._network = network

    @cached_property
    def planner(self) -> Planner:
        from higpt_kit.models.planner.saved import load_planner
        from higpt_kit.models.planner.search import Planner

        return Planner(self._network or load_planner(), self.index)

    def ask(self, question: str | None = None, *, plan: str | None = None, cutoff: float = np.inf) -> Row:
        """A `plan`, such as a corrected one, is run in place of the question."""
        if plan:
            return self._answer(run_plan(self.index, plan, cutoff), 1.0)
        if not (question and question.strip()):
            raise InputError("an ask question needs question or plan")
        readings = self.planner.read(question, cutoff)
        answering = [reading for reading in readings if not reading.is_empty]
        if answering and answering[0].probability >= MIN_PROBABILITY:
            slope, intercept = CALIBRATION
            odds = slope * logit(min(answering[0].probability, 1.0)) + intercept
            return self._answer(finish(answering[0].state), float(expit(odds)))
        confidence = 1 - sum(reading.probability for reading in answering)
        if readings and readings[0].is_empty and readings[0].probability >= MIN_PROBABILITY:
            return self._answer(finish(readings[0].state), confidence)
        return self._answer(None, confidence)

    def _answer(self, result: Result | None, confidence: float) -> Row:
        key = self.index.graph.nodes.key
        return {
            "answer": result.answer if result else [],
            "nodes": [key(node) for node in result.nodes.tolist()] if result else [],
            "basis": "derived" if result and result.answer else "none",
            "confidence": round(confidence, 4),
            "plan": str(result.plan) if result else None,
            "paths": result.paths if result else [],
            "named": [key(node) for node in result.named.tolist()] if result else [],
        }

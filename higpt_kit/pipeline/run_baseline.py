"""A trained run as a row in the table of baselines, which takes on its split and its test questions."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from higpt_kit.classic.nodes.problem import pose
from higpt_kit.classic.nodes.suite import Outcome
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.errors import InputError
from higpt_kit.evaluation.leakage.questions import is_clean
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.graph.store import TEST, UNSET, Graph
from higpt_kit.models.model import ENGINES
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.progress import log
from higpt_kit.runs.loading import graph_for
from higpt_kit.runs.run_folder import Run

_GRAPH_STAGES = ("embed", "encode", "text", "evidence", "pretrain")


class RunBaseline:
    def __init__(self, run: str | Path, graph: Graph | str | Path, settings: BaselineSettings) -> None:
        if (settings.split, settings.target) != ("given", "label") or settings.task == "regression":
            raise InputError(
                "A run classifies labels under its own split. Leave out split, target and task, or the run."
            )
        self.run = Run.open(run)
        self.evaluation = evaluation = Evaluation(self.run, graph_for(self.run, graph, None), self.run.folder)
        evaluation.audit().require_clean()
        self.encoder = evaluation.model.encoder
        whole = evaluation.protocol.graph
        lines = [line for line in evaluation.protocol.label_lines() if line.name in ("seen", "zero_shot_edges")]
        if not lines:
            raise InputError(f"{whole.name} has no test labels under this run's split. Label more nodes.")
        line = lines[0]
        asked = lines[0].sets[0].questions
        problem = pose(whole.with_edges(line.contexts[0].edges), settings.model_copy(update={"task": "classification"}))
        asked = asked[is_clean(evaluation.consumed, asked) & (problem.part[asked.source] == TEST)]
        asked = asked[np.argsort(asked.source)]
        unasked = (problem.part == TEST) & ~np.isin(np.arange(len(whole.nodes)), asked.source)
        self.problem = replace(problem, part=np.where(unasked, UNSET, problem.part)).checked()
        self.line = replace(line, sets=[replace(line.sets[0], questions=asked)])

    def outcomes(self) -> list[Outcome]:
        """Each engine answers every question. A row's cost is that of the training stages that it needs."""
        model, graph = self.evaluation.model, self.evaluation.protocol.graph
        asked = self.line.sets[0].questions
        log.info("Asking the run %d questions", len(asked))
        scores = predict_lines(model.asking_llm(len(asked)), model.vectors(graph), [self.line], controls=False)[
            0
        ].outcomes
        names = [graph.labels[label].name.casefold() for label in asked.candidates[0] if label >= 0]
        places = [names.index(name.casefold()) for name in self.problem.classes]
        cost = {
            name.removesuffix("_seconds"): value
            for name, value in self.run.manifest.cost.items()
            if name.endswith("_seconds")
        }
        return [
            Outcome(
                f"higpt {engine}",
                scores[engine][:, places],
                round(sum(value for name, value in cost.items() if engine != "graph" or name in _GRAPH_STAGES), 2),
            )
            for engine in ENGINES
        ]

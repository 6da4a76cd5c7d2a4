"""A trained model: its encoders, and every predictor that can answer with them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.extensions import load_extension
from higpt_kit.features.context import Context
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.record import Tap
from higpt_kit.graph.store import Graph
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Writer
from higpt_kit.models.controls import CONTROLS
from higpt_kit.models.controls.text import Cosine, TextOnly
from higpt_kit.models.graph_model import Calibration
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.llm.predictor import Ensemble, Language, LanguagePredictor
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.registry import load_tasks

ENGINES = ("full", "graph", "llm")


@dataclass(eq=False)
class Model:
    config: Config
    encoder: TextEncoder
    heads: GraphPredictor
    load_language: Callable[[bool], Language]  # from whether its adapter is to be trained further
    node_vectors: Callable[[Graph, TextEncoder], NodeVectors]
    prompts: Path | None = None  # the templates' folder

    def __post_init__(self) -> None:
        self.tasks = load_tasks(self.config.tasks)
        self.language = cache(partial(self.load_language, False))
        self.llm = LanguagePredictor(self.language, self.heads, self.config)
        self.full = Ensemble(self.llm)
        own = [load_extension("predictors", name, Predictor)() for name in self.config.predictors]
        no_graph = LanguagePredictor(self.language, self.heads, self.config, partial(text_logits, self.heads))
        every = [self.full, self.heads, self.llm, no_graph, *CONTROLS, *own]
        self.predictors = {getattr(each, "name", ""): each for each in every}
        if len(self.predictors) < len(every) or "" in self.predictors:
            raise InputError("predictors: each needs a `name` that no other predictor or control has.")

    def vectors(self, graph: Graph) -> Vectors:
        return Vectors(graph, self.node_vectors(graph, self.encoder), self.encoder)

    def context(self, graph: Graph, vectors: Vectors, horizon: float = np.inf, tap: Tap | None = None) -> Context:
        return Context(graph, self.config.sampler, self.config.seed, horizon, tap, vectors)

    def writer(self, engine: str) -> Writer:
        """Where the LLM is not asked, one that needs no tokenizer and so keeps to no token budget."""
        if isinstance(self.predictors[engine], LanguagePredictor):
            return self.language().writer
        return Writer(Templates(self.prompts, self.tasks.values()), self.config.llm, None)

    def calibrated_as(self, calibration: Calibration) -> Model:
        return replace(self, heads=GraphPredictor(self.heads.model, calibration))

    def asking_llm(self, questions: int) -> Model:
        """The same model, set to put that many questions to the LLM in an evaluation."""
        settings = self.config.eval.model_copy(update={"llm_questions": questions})
        return replace(self, config=self.config.model_copy(update={"eval": settings}))


def text_logits(heads: GraphPredictor, context: Context, questions: Questions) -> Array:
    """From text alone: by a classifier where training knew the candidates, and otherwise by a cosine."""
    control = TextOnly() if heads.familiar(context, questions).all() else Cosine()
    logits = control.predict(context, questions)
    return np.where(questions.real, 0.0 if logits is None else np.asarray(logits), -np.inf)

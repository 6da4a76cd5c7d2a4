"""Tuning the adapter on a few examples. The graph heads need no tuning: they read examples from the context."""

from collections.abc import Iterator
from dataclasses import replace

from accelerate import Accelerator
from datasets import Dataset

from higpt_kit.arrays import Array, Row, generator
from higpt_kit.features.vectors import Vectors
from higpt_kit.files import scratch_folder
from higpt_kit.graph.record import Tap
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.instructions.mixer import write_rows
from higpt_kit.instructions.thoughts import load_teacher, with_thoughts
from higpt_kit.models.llm.lora import fuse_lora
from higpt_kit.models.model import Engines
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.negatives import corrupt, judge_questions
from higpt_kit.tasks.questions import classify_questions, infer_questions
from higpt_kit.training.language_stages import tune_stage
from higpt_kit.training.loop import Loop


def example_rows(
    engines: Engines, graph: Graph, vectors: Vectors, edges: Edges, nodes: Array, tap: Tap | None = None
) -> Iterator[Row]:
    """Instructions from examples that the graph holds. Each is hidden from its own prompt."""
    config, writer, rng = engines.config, engines.language.writer, generator(engines.config.seed, "examples")
    settings, hider = config.adapt, Hider(graph)
    teacher = (
        load_teacher(settings.teacher, engines.encoder.device, engines.encoder.dtype)
        if settings.thoughts and settings.teacher
        else None
    )
    false, found = corrupt(graph, edges, "random", rng)
    for asked in (
        classify_questions(graph, nodes),
        infer_questions(graph, edges, graph.edge_counts > 0),
        judge_questions(graph, edges, false[found]),
    ):
        for members, shown, horizon in hider.stage(asked):
            scorer = engines.scorer(shown, vectors, horizon, tap)
            for index, row in write_rows(writer, config, scorer.context, scorer, asked[members], rng):
                yield row
                if settings.thoughts:
                    yield from with_thoughts(row, scorer.context, asked[members[[index]]], writer.templates, teacher)


def tuned_on(
    engines: Engines, graph: Graph, vectors: Vectors, edges: Edges, nodes: Array, tap: Tap | None = None
) -> Engines:
    """New engines, whose adapter starts from the saved run's; `engines` is left as it is."""
    config, language = engines.config, engines.get_language(True)
    fuse_lora(language.model.lm)
    tuned = replace(engines, get_language=lambda _: language)
    if rows := list(example_rows(tuned, graph, vectors, edges, nodes, tap)):
        stage = tune_stage(language, Dataset.from_list(rows).shuffle(seed=config.seed), config, config.adapt)
        with scratch_folder() as folder:
            Loop(Accelerator(), config, folder, alone=True).fit(replace(stage, name="adapt", shared=False))
    return tuned

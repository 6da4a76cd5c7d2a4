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
from higpt_kit.instructions.mixer import Mixer
from higpt_kit.instructions.thoughts import load_teacher, with_thoughts
from higpt_kit.models.llm.lora import fuse_lora
from higpt_kit.models.model import Model
from higpt_kit.tasks.practice import Practice
from higpt_kit.tasks.questions import Sample
from higpt_kit.training.language_stages import tune_stage
from higpt_kit.training.loop import Loop


def example_rows(
    model: Model, graph: Graph, vectors: Vectors, edges: Edges, nodes: Array, tap: Tap | None = None
) -> Iterator[Row]:
    """Instructions from examples that the graph holds. Each is hidden from its own prompt."""
    config, settings = model.config, model.config.adapt
    mixer = Mixer(Practice(graph, config.seed), model.language().writer, config, model.heads)
    teacher = None
    if settings.thoughts and settings.teacher:
        teacher = load_teacher(settings.teacher, model.encoder.device, model.encoder.dtype)
    rng = generator(config.seed, "examples")
    sample = Sample(graph, edges, nodes, graph.edge_counts > 0, graph.edges, config.llm.choices, rng)
    for task in model.tasks.values():
        if task.answer_kind == "node" or not task.reads_graph:
            continue
        asked = task.questions(sample)
        for members, shown, horizon in mixer.practice.hider.stage(asked):
            context = model.context(shown, vectors, horizon, tap)
            for index, row in mixer.write(context, asked[members], rng):
                yield row
                if settings.thoughts:
                    yield from with_thoughts(row, context, asked[members[[index]]], mixer.writer.templates, teacher)


def tuned_on(model: Model, graph: Graph, vectors: Vectors, edges: Edges, nodes: Array, tap: Tap | None = None) -> Model:
    """A new model, whose adapter starts from the saved run's; `model` is left as it is."""
    config = model.config
    language = model.load_language(True)
    fuse_lora(language.model.lm)
    tuned = replace(model, load_language=lambda _: language)
    if rows := list(example_rows(tuned, graph, vectors, edges, nodes, tap)):
        stage = tune_stage(language, Dataset.from_list(rows).shuffle(seed=config.seed), config, config.adapt)
        with scratch_folder() as folder:
            Loop(Accelerator(), config, folder, alone=True).fit(replace(stage, name="adapt", shared=False))
    return tuned

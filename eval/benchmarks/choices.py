"""The comparisons behind the defaults, on validation relations and labels of the bundled graph.

higpt train output_dir=RUN [key=value ...] && python eval/benchmarks/choices.py RUN [--few-shot]

It gives each engine's accuracy. Train once for each setting to compare, such as align.method or llm.neighbours.
With --few-shot it compares no tuning, plain tuning and Mixture-of-Thought on five examples a relation.
"""

import sys
from dataclasses import replace

import numpy as np

from higpt_kit.arrays import rank_in_group
from higpt_kit.features.context import Context
from higpt_kit.graph.store import VALID
from higpt_kit.models.model import ENGINES, Model
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.classify import classify_questions
from higpt_kit.tasks.infer import infer_questions
from higpt_kit.tasks.questions import Questions
from higpt_kit.training.corpus import validation_rounds
from higpt_kit.training.few_shot import tuned_on

QUESTIONS = 150


def show(name: str, model: Model, context: Context, asked: Questions) -> None:
    said = {engine: np.asarray(model.predictors[engine].predict(context, asked)).argmax(axis=1) for engine in ENGINES}
    print(
        name, {engine: round(float((places == asked.answer).mean()), 3) for engine, places in said.items()}, flush=True
    )


def main() -> None:
    evaluation = Evaluation.of(Run.open(sys.argv[1]))
    model, split = evaluation.model, evaluation.protocol.split
    graph = split.view(VALID)
    vectors, new = model.vectors(graph), np.isin(list(graph.relation_index), split.held_out.valid)
    (none, _, whole), labels = validation_rounds(graph, new, 0)
    asked = infer_questions(graph, whole.edges[np.random.default_rng(0).permutation(len(whole.edges))], new)[:QUESTIONS]
    if "--few-shot" not in sys.argv:
        show(
            "classify", model, model.context(labels.graph, vectors), classify_questions(graph, labels.nodes[:QUESTIONS])
        )
        show("zero-shot infer", model, model.context(none.graph, vectors), asked)
        return
    others = whole.graph.edges[new[whole.graph.edges.relation]]
    examples = others[rank_in_group(others.relation, np.random.default_rng(0).random(len(others))) < 5]
    context = none.graph.with_edges(none.graph.edges + examples)
    show("no tuning", model, model.context(context, vectors), asked)
    for name, thoughts in (("tuned", False), ("Mixture-of-Thought", True)):
        settings = model.config.adapt.model_copy(update={"steps": 12, "thoughts": thoughts})
        tuned = tuned_on(
            replace(model, config=model.config.model_copy(update={"adapt": settings})),
            context,
            vectors,
            examples,
            np.zeros(0, int),
        )
        show(name, tuned, tuned.context(context, vectors), asked)


if __name__ == "__main__":
    main()

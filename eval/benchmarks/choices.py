"""The comparisons behind the defaults, on validation relations and labels of the bundled graph.

higpt train output_dir=RUN [key=value ...] && python eval/benchmarks/choices.py RUN [--few-shot]

It gives each engine's accuracy. Train once for each setting to compare, such as align.method or llm.neighbours.
With --few-shot it compares no tuning, plain tuning and Mixture-of-Thought on five examples a relation.
"""

import sys
from dataclasses import replace

import numpy as np

from higpt_kit.arrays import rank_in_group
from higpt_kit.graph.store import VALID
from higpt_kit.models.model import Engines
from higpt_kit.models.scorer import Scorer
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.questions import Questions, infer_questions
from higpt_kit.training.corpus import validation_rounds
from higpt_kit.training.few_shot import tuned_on

QUESTIONS = 150


def show(name: str, engines: Engines, scorer: Scorer, asked: Questions) -> None:
    raw = scorer.scores(asked)
    (llm,) = engines.ask([engines.request(scorer, asked, raw)])
    found = engines.calibrated(asked.task, scorer.familiar(asked), raw, llm, engines.knowledge(scorer, asked, raw))
    print(
        name,
        {engine: round(float((scores.argmax(axis=1) == asked.answer).mean()), 3) for engine, scores in found.items()},
        flush=True,
    )


def main() -> None:
    evaluation = Evaluation.of(Run.open(sys.argv[1]))
    engines, split = evaluation.engines, evaluation.protocol.split
    graph = split.view(VALID)
    vectors, new = engines.vectors(graph), np.isin(list(graph.relation_index), split.held_out.valid)
    (none, _, whole), labels = validation_rounds(graph, new, 0)
    asked = infer_questions(graph, whole.asked[np.random.default_rng(0).permutation(len(whole.asked))], new)[:QUESTIONS]
    if "--few-shot" not in sys.argv:
        show("classify", engines, engines.scorer(labels.graph, vectors), labels.asked[:QUESTIONS])
        show("zero-shot infer", engines, engines.scorer(none.graph, vectors), asked)
        return
    others = whole.graph.edges[new[whole.graph.edges.relation]]
    examples = others[rank_in_group(others.relation, np.random.default_rng(0).random(len(others))) < 5]
    context = none.graph.with_edges(none.graph.edges + examples)
    show("no tuning", engines, engines.scorer(context, vectors), asked)
    for name, thoughts in (("tuned", False), ("Mixture-of-Thought", True)):
        settings = engines.config.adapt.model_copy(update={"steps": 12, "thoughts": thoughts})
        tuned = tuned_on(
            replace(engines, config=engines.config.model_copy(update={"adapt": settings})),
            context,
            vectors,
            examples,
            np.zeros(0, int),
        )
        show(name, tuned, tuned.scorer(context, vectors), asked)


if __name__ == "__main__":
    main()

"""CoDEx-S: accuracy on its hard negatives, trained on it. Every threshold is chosen on the validation split.

python eval/benchmarks/codex.py DATA [--seeds 3]
"""

import numpy as np
from common import Results, arguments, trained
from published import context_of, subsets, unmerged

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.graph.store import TEST, VALID
from higpt_kit.models.controls import CONTROLS
from higpt_kit.models.model import Model
from higpt_kit.tasks.judge import judge_questions
from higpt_kit.tasks.questions import Questions


def threshold(scores: Array, true: Array) -> float:
    options = np.unique(scores)
    return float(options[((scores >= options[:, None]) == true).mean(axis=1).argmax()])


def odds(model: Model, context: Context, asked: Questions) -> dict[str, Array]:
    found = {each.name: each.predict(context, asked) for each in (model.heads, *CONTROLS)}
    return {name: np.subtract(*np.asarray(scores, float).T) for name, scores in found.items() if scores is not None}


def main() -> None:
    args, results = arguments(__doc__), Results()
    graph = unmerged(args.data / "codex-s")
    valid, test = (
        judge_questions(graph, *(part[part.split == split] for part in (graph.edges, graph.negatives)))
        for split in (VALID, TEST)
    )
    for seed in range(args.seeds):
        _, _, model = trained([f"graph={args.data / 'codex-s'}", "holdout=none", f"seed={seed}", *args.settings])
        context = model.context(context_of(graph), model.vectors(graph))
        tuning, scores = (odds(model, context, asked) for asked in (valid, test))
        for system in scores:
            # As in CoDEx's own protocol: a threshold for each relation, where validation has enough of it.
            limits = np.full(len(graph.relations), threshold(tuning[system], valid.answer == 0))
            for relation in np.flatnonzero(np.bincount(valid.relation) >= 50):
                own = valid.relation == relation
                limits[relation] = threshold(tuning[system][own], valid.answer[own] == 0)
            right = (scores[system] >= limits[test.relation]) == (test.answer == 0)
            for name, kept in subsets(graph, test.triples()).items():
                results.add(f"CoDEx-S accuracy, {name}", system, right[kept].mean())
        said = scores["graph"] < 0
        results.add(
            "the same at the model's own probability 0.5, every test edge", "graph", (said == test.answer).mean()
        )
    results.show()


if __name__ == "__main__":
    main()

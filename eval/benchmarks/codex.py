"""CoDEx-S: accuracy on its hard negatives, trained on it. Every threshold is chosen on the validation split.

python eval/benchmarks/codex.py DATA [--seeds 3]
"""

import numpy as np
from common import Results, arguments, trained
from published import context_of, subsets, unmerged

from higpt_kit.arrays import Array
from higpt_kit.graph.store import TEST, VALID
from higpt_kit.models.controls.predictors import Controls
from higpt_kit.tasks.negatives import judge_questions


def threshold(scores: Array, true: Array) -> float:
    options = np.unique(scores)
    return float(options[((scores >= options[:, None]) == true).mean(axis=1).argmax()])


def main() -> None:
    args, results = arguments(__doc__), Results()
    graph = unmerged(args.data / "codex-s")
    valid, test = (
        judge_questions(graph, *(part[part.split == split] for part in (graph.edges, graph.negatives)))
        for split in (VALID, TEST)
    )
    for seed in range(args.seeds):
        _, _, engines = trained([f"graph={args.data / 'codex-s'}", "holdout=none", f"seed={seed}", *args.settings])
        scorer = engines.scorer(context_of(graph), engines.vectors(graph))
        controls = Controls(scorer.context, scorer.vectors)
        tuning, scores = ({"graph": scorer.scores(asked)} | controls.scores(asked) for asked in (valid, test))
        for system in scores:
            # As in CoDEx's own protocol: a threshold for each relation, where validation has enough of it.
            limits = np.full(len(graph.relations), threshold(tuning[system][:, 0], valid.answer == 0))
            for relation in np.flatnonzero(np.bincount(valid.relation) >= 50):
                own = valid.relation == relation
                limits[relation] = threshold(tuning[system][own, 0], valid.answer[own] == 0)
            right = (scores[system][:, 0] >= limits[test.relation]) == (test.answer == 0)
            for name, kept in subsets(graph, test.as_edges()).items():
                results.add(f"CoDEx-S accuracy, {name}", system, right[kept].mean())
        said = engines.calibrated("judge", scorer.familiar(test), scores["graph"])["graph"].argmax(axis=1)
        results.add(
            "the same at the model's own probability 0.5, every test edge", "graph", (said == test.answer).mean()
        )
    results.show()


if __name__ == "__main__":
    main()

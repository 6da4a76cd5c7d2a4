"""Filtered ranking of both ends on CoDEx-S and NL-100, by models that never trained on them.

python eval/benchmarks/ranking.py DATA [--seeds 3]

Each seed is the default model, trained on the bundled WordNet slice alone. The leakage check runs on each target.
"""

import numpy as np
from common import Results, arguments, trained
from published import context_of, subsets, unmerged

from higpt_kit.config import HeldOut
from higpt_kit.evaluation.leakage.audit import audit, planned_record
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.predictions import ranks
from higpt_kit.evaluation.protocol import rank_questions
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TEST
from higpt_kit.models.controls.predictors import Controls
from higpt_kit.tasks import metrics

# CoDEx-S has relations called member_of and part_of too, so the model does not train on WordNet's.
HOLDOUT = "holdout={valid: [ingredient_of, instance_of, topic], test: [member_of, part_of]}"


def main() -> None:
    args, results = arguments(__doc__), Results()
    for seed in range(args.seeds):
        config, data, engines = trained([HOLDOUT, f"seed={seed}", *args.settings])
        for target in ("codex-s", "nl-100"):
            graph = unmerged(args.data / target)
            all_new = make_split(graph, HeldOut(test=tuple(graph.relation_index)), seed)
            audit(Consumed(planned_record(data, config), all_new), engines.encoder, [], ()).require_clean()
            edges = graph.edges[graph.edges.split == TEST]
            scorer = engines.scorer(context_of(graph), engines.vectors(graph))
            for system, found in ranks(
                graph, rank_questions(graph, edges), scorer, Controls(scorer.context, scorer.vectors)
            ).items():
                best, worst = found.astype(int).T
                for name, kept in subsets(graph, edges).items():
                    results.add(
                        f"{target} MRR, {name}", system, metrics.reciprocal_rank(best, worst)[np.tile(kept, 2)].mean()
                    )
                results.add(f"{target} Hits@10, every test edge", system, metrics.hits(best, worst, 10).mean())
    results.show()


if __name__ == "__main__":
    main()

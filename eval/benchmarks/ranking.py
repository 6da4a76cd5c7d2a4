"""Filtered ranking of both ends on CoDEx-S and NL-100, by models that never trained on them.

python eval/benchmarks/ranking.py DATA [--seeds 3]

Each seed is the default model, trained on the bundled WordNet slice alone. The leakage check runs on each target.
"""

import numpy as np
from common import Results, arguments, trained
from published import context_of, subsets, unmerged

from higpt_kit.config import HeldOut
from higpt_kit.evaluation.leakage.audit import audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TEST
from higpt_kit.models.controls import CONTROLS
from higpt_kit.pipeline.job import planned_record
from higpt_kit.tasks import metrics
from higpt_kit.tasks.rank import Rank, RankingSet, rank_questions

# CoDEx-S has relations called member_of and part_of too, so the model does not train on WordNet's.
HOLDOUT = "holdout={valid: [ingredient_of, instance_of, topic], test: [member_of, part_of]}"
SYSTEMS = ["graph", *(each.name for each in CONTROLS)]


def main() -> None:
    args, results = arguments(__doc__), Results()
    for seed in range(args.seeds):
        config, data, model = trained([HOLDOUT, f"seed={seed}", *args.settings])
        for target in ("codex-s", "nl-100"):
            graph = unmerged(args.data / target)
            all_new = make_split(graph, HeldOut(test=tuple(graph.relation_index)), seed)
            audit(Consumed(planned_record(data, config), all_new), model.encoder, [], ()).require_clean()
            edges = graph.edges[graph.edges.split == TEST]
            context = model.context(context_of(graph), model.vectors(graph))
            asked = RankingSet(rank_questions(graph, edges), known=graph, held_out=graph)
            systems = {name: model.predictors[name].predict(context, asked.questions) for name in SYSTEMS}
            scores = {name: own for name, own in systems.items() if own is not None}
            for system, found in asked.outcomes(np.arange(len(asked.questions)), context, scores, SYSTEMS[1:]).items():
                best, worst = found[:, :2].astype(int).T
                for name, kept in subsets(graph, Rank().edges(asked.questions)).items():
                    results.add(f"{target} MRR, {name}", system, metrics.reciprocal_rank(best, worst)[kept].mean())
                results.add(f"{target} Hits@10, every test edge", system, metrics.hits(best, worst, 10).mean())
    results.show()


if __name__ == "__main__":
    main()

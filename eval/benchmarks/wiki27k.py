"""Unseen relations of Wiki27K, on its fixed questions: zero-shot, few-shot, with edges, and judging.

python eval/benchmarks/wiki27k.py DATA [--seeds 3]
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import Results, arguments, trained

from higpt_kit import shipped
from higpt_kit.data.folder import load_graph
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.graph.store import TEST, Edges, Graph
from higpt_kit.tasks.infer import InferenceSet
from higpt_kit.tasks.questions import either_way

FULL_TABLE = shipped.TABLES / "wiki27k.yaml"


def fixed_edges(graph: Graph, path: Path) -> Edges:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    source, target = (np.array([graph.nodes.by_id[row[end]][0] for row in rows]) for end in ("source", "target"))
    return Edges.of(source, np.array([graph.relation_index[row["answer"]] for row in rows]), target)


def main() -> None:
    args, results = arguments(__doc__), Results()
    folder = args.data / "wiki27k"
    for seed in range(args.seeds):
        config, data, model = trained([f"graph={folder}", f"seed={seed}", "eval.ranked=0", *args.settings])
        graph, protocol = data.split.graph, Protocol(data.split, config)
        protocol.asked[TEST] = either_way(
            graph, fixed_edges(graph, folder / "questions.jsonl"), np.random.default_rng(0)
        )
        vectors, lines = model.vectors(graph), [line for line in protocol.lines if line.name != "seen"]
        for line in lines:
            name = line.name + (f" ({line.shots})" if line.shots else "")
            results.measure(
                f"{name}, 10-way", model, graph, vectors, replace(line, sets=line.sets[:1]), metric="accuracy"
            )
        zero_shot, asked = lines[0], lines[0].sets[0].questions
        every = np.tile(np.arange(len(graph.relations)), (len(asked), 1))
        among_all = InferenceSet(replace(asked, candidates=every, answer=asked.truth))
        results.measure(
            "zero_shot, {ways}-way",
            model,
            graph,
            vectors,
            replace(zero_shot, sets=[among_all]),
            questions="headline",
        )
        judging = replace(zero_shot, sets=[each for each in zero_shot.sets if each.questions.task.judges])
        results.measure(
            "zero_shot judging, AUC, {negatives}", model, graph, vectors, judging, metric="auc", questions="headline"
        )

        # The same weights, reading a fuller table.
        full = replace(graph, relations=load_graph(folder, FULL_TABLE).relations)
        line = replace(
            zero_shot, contexts=[replace(zero_shot.contexts[0], relations=full.relations)], sets=zero_shot.sets[:1]
        )
        results.measure("zero_shot, 10-way, full table", model, full, model.vectors(full), line, questions="headline")
    results.show()


if __name__ == "__main__":
    main()

"""Wiki27K's fixed questions, zero-shot, through the whole default model: the graph heads with the LLM.

higpt train graph=DATA/wiki27k output_dir=RUN && python eval/benchmarks/wiki27k_full.py DATA RUN
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from higpt_kit import HiGPT, load_graph


def main() -> None:
    folder, run = Path(sys.argv[1]) / "wiki27k", sys.argv[2]
    questions = [json.loads(line) for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()]
    graph = load_graph(folder)
    assert graph.held_out is not None
    held_out = [graph.relation_index[relation] for relation in (*graph.held_out.valid, *graph.held_out.test)]
    model = HiGPT.from_pretrained(run, replace(graph, edges=graph.edges[~np.isin(graph.edges.relation, held_out)]))
    for engine in ("graph", "full"):
        model.engine = engine
        right = np.array(
            [
                said.answer == asked["answer"]
                for said, asked in zip(model.predict(questions, blind=True), questions, strict=True)
            ]
        )
        print(f"{engine}: {right.mean():.3f} ± {1.96 * right.std() / len(right) ** 0.5:.3f}", flush=True)


if __name__ == "__main__":
    main()

"""FB15k-237: 20-way inference over 48 held-out relations, with all their other edges, with 5, and with none.

python eval/benchmarks/fb15k237.py DATA [--seeds 3]
"""

from dataclasses import replace

import numpy as np
from common import Results, arguments, trained

from higpt_kit.evaluation.protocol import Protocol

WAYS = 20


def main() -> None:
    args, results = arguments(__doc__), Results()
    for seed in range(args.seeds):
        config, data, model = trained(
            [f"graph={args.data / 'fb15k-237'}", f"seed={seed}", "eval.shots=[5]", *args.settings]
        )
        graph, lines = data.split.graph, Protocol(data.split, config).lines[1:]
        first, vectors = lines[0].sets[0], model.vectors(graph)
        asked = first.questions
        draw = np.where(asked.real, np.random.default_rng(seed).random(asked.real.shape), 2)
        draw[np.arange(len(asked)), asked.answer] = -1
        candidates = np.take_along_axis(asked.candidates, np.argsort(draw, axis=1)[:, :WAYS], axis=1)
        first = replace(first, questions=replace(asked, candidates=candidates, answer=np.zeros(len(asked), int)))
        for line in lines:
            name = f"{line.name}{f' ({line.shots})' if line.shots else ''}, {{ways}}-way"
            results.measure(name, model, graph, vectors, replace(line, sets=[first]), questions="headline")
    results.show()


if __name__ == "__main__":
    main()

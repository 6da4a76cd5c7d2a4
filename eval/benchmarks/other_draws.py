"""Wiki27K with other test relations than its own, drawn by the toolkit's splitter. Each seed is one draw.

python eval/benchmarks/other_draws.py DATA --seeds 2
"""

import json
from dataclasses import replace

from common import Results, arguments, trained

from higpt_kit.data.folder import load_graph
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.graph.splits import make_split


def main() -> None:
    args, results = arguments(__doc__), Results()
    folder = args.data / "wiki27k"
    for seed in range(1, args.seeds + 1):
        held_out = make_split(replace(load_graph(folder), held_out=None), "auto", seed).held_out
        config, data, model = trained(
            [f"graph={folder}", f"seed={seed}", f"holdout={json.dumps(held_out.model_dump())}", *args.settings]
        )
        vectors = model.vectors(data.split.graph)
        for line in Protocol(data.split, config).lines[1:]:
            name = f"draw {seed}, {line.name}{f' ({line.shots})' if line.shots else ''}, {{ways}}-way"
            results.measure(
                name, model, data.split.graph, vectors, replace(line, sets=line.sets[:1]), questions="headline"
            )
    results.show()


if __name__ == "__main__":
    main()

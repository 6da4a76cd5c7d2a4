"""Where accuracy comes from, on the bundled graph and on Wiki27K.

python eval/benchmarks/ablations.py DATA [--seeds 3]

Beside the variants of `higpt ablate`: the model without the encoder's correction, without any training, and trained
with a lookup table in place of the descriptions that the hypernetwork reads.
"""

from dataclasses import replace

import numpy as np
from common import arguments, trained
from wiki27k import FULL_TABLE

from higpt_kit.evaluation.ablation import ablate, headline_accuracy
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.graph.relations import Entry, RelationTable
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.yamlfile import read_yaml


def main() -> None:
    args = arguments(__doc__)
    entries = read_yaml(FULL_TABLE).validate(RelationTable).relations
    reworded = RelationTable(relations={name: Entry(description=entry.description) for name, entry in entries.items()})
    found: dict[str, dict[str, list[float]]] = {}
    for graph, table in (("wordnet", None), (args.data / "wiki27k", reworded)):
        for seed in range(args.seeds):
            settings = [f"graph={graph}", f"seed={seed}", *args.settings]
            config, data, model = trained(settings)
            split, lines = data.split, Protocol(data.split, config).lines
            rows = ablate(model, split.graph, split.side, lines, None, table)
            untrained = GraphModel(model.encoder.encode([""]).shape[1], config.encoder).to(model.encoder.device).eval()
            for name, other in {
                "no correction from the encoder": model.calibrated_as(
                    Calibration(familiar=model.heads.calibration.familiar)
                ),
                "no training at all": replace(model, heads=GraphPredictor(untrained, Calibration())),
                "lookup table": trained([*settings, "encoder.weights_from=lookup"])[2],
            }.items():
                rows += [row | {"variant": name} for row in headline_accuracy(other, split.graph, lines, None)]
            for row in rows:
                found.setdefault(row["variant"], {}).setdefault(
                    f"{split.graph.name} {row['line']} {row['task']}", []
                ).append(row["value"])
    columns = list(found["as it is"])
    print(f"| variant | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for variant, values in found.items():
        cells = (f"{np.mean(values[name]):.3f}" if name in values else "" for name in columns)
        print(f"| {variant} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

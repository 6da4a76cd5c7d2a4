"""LightGBM with and without NFA on tolokers; the four GNNs on tolokers and minesweeper.

    python eval/benchmarks/node_models.py DATA trees|tolokers|minesweeper [--splits 1] [key=value ...]

The published splits are used in order. Settings are those of `higpt baselines`.
"""

import argparse
from pathlib import Path

import numpy as np

from higpt_kit import read_graph
from higpt_kit.config import load_settings
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.pipeline.baselines import compare

TREES = "models=lightgbm,lightgbm+nfa trials=1"
GNNS = (
    "models=gcn,graphsage,gat,graph_transformer metric=auc trials=1 budget=3600 steps=300 patience=60 "
    "learning_rates=0.01"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=("trees", "tolokers", "minesweeper"))
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--splits", type=int, default=1)
    args = parser.parse_intermixed_args()
    name, own = ("tolokers", TREES) if args.part == "trees" else (args.part, GNNS)
    settings = load_settings(BaselineSettings, None, [*own.split(), *args.settings])
    found = dict[str, list]()
    for split in range(args.splits):
        report = compare(read_graph(args.data / f"{name}.npz", split=split), settings, None, [], None)
        values = {row["system"]: row["value"] for row in report["rows"] if row["metric"] == settings.metric}
        for each in report["systems"][:-1]:
            figures = 100 * values[each["system"]], 100 * each["validation"], each["search_seconds"]
            found.setdefault(each["system"], []).append(figures)
    for system, runs in found.items():
        (test, valid, taken) = np.mean(runs, axis=0)
        spread = np.std(runs, axis=0)[0]
        print(
            f"{name} {system}: "
            f"{settings.metric} {test:.1f} ± {spread:.1f} (validation {valid:.1f}), {taken:.0f} s a split"
        )


if __name__ == "__main__":
    main()

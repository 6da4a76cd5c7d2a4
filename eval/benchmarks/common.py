"""What the benchmarks share: arguments, training, and a table of means over seeds."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from higpt_kit.config import Config, load_config
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.evaluation.protocol import Line
from higpt_kit.evaluation.rows import results_of
from higpt_kit.features.text_encoder import encoder_for
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.store import Graph
from higpt_kit.models.model import Model
from higpt_kit.pipeline.job import Data, load_data
from higpt_kit.pipeline.main_job import check_split
from higpt_kit.pipeline.train import train_graph_side


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the public graphs")
    parser.add_argument("settings", nargs="*", metavar="key=value")
    parser.add_argument("--seeds", type=int, default=3)
    return parser.parse_intermixed_args()


def trained(settings: Sequence[str]) -> tuple[Config, Data, Model]:
    """The graph side of the default model, on a split that has passed the leakage check."""
    config = load_config(None, settings)
    data, encoder = load_data(config), encoder_for(config)
    check_split(config, data, encoder).require_clean()
    model = train_graph_side(config, data, encoder)
    return model.config, data, model


@dataclass
class Results:
    values: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # by measure, then system; one a seed

    def add(self, measure: str, system: str, value: float) -> None:
        self.values.setdefault(measure, {}).setdefault(system, []).append(float(value))

    def measure(self, name: str, model: Model, graph: Graph, vectors: Vectors, line: Line, **wanted: Any) -> None:
        """Add every system's rows that match `wanted`, under `name` filled in from the row."""
        for row in results_of(graph, predict_lines(model, vectors, [line])).rows:
            if wanted.items() <= row.items():
                cold = ", an end has no edge" if row["questions"] == "no_edges" else ""
                self.add(name.format(**row) + cold, row["system"], row["value"])

    def show(self) -> None:
        """The model with its 95% interval over seeds, and the controls from the same runs, best first."""
        print("| measure | graph heads | controls |\n|---|---|---|")
        for measure, systems in self.values.items():
            own = systems["graph"]
            margin = f" ± {stats.sem(own) * stats.t.ppf(0.975, len(own) - 1):.3f}" if len(own) > 1 else ""
            others = sorted(
                ((np.mean(values), name) for name, values in systems.items() if name != "graph"), reverse=True
            )
            shown = [f"{name} {value:.3f}" for rank, (value, name) in enumerate(others) if rank < 2 or name == "cosine"]
            print(f"| {measure} | {np.mean(own):.3f}{margin} | {', '.join(shown)} |", flush=True)

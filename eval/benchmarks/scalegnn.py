"""ScaleGNN on Cora and Citeseer's public split: against GCN, at 2 and 8 hops, and its ablations.

    python eval/benchmarks/scalegnn.py DATA [--seeds 3] [key=value ...]

`gcn` is the suite's, with residual blocks. `plain gcn` is Kipf and Welling's, with their settings at width 64.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from common import arguments
from scipy import sparse
from torch import nn

from higpt_kit import read_graph
from higpt_kit.classic.hops import normalised
from higpt_kit.classic.nodes.inputs import Inputs
from higpt_kit.classic.nodes.networks import Stem, features_of
from higpt_kit.classic.nodes.problem import pose
from higpt_kit.classic.nodes.scalegnn import VARIANTS
from higpt_kit.classic.nodes.suite import search
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.config import load_settings
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.graph.store import TEST
from higpt_kit.training.fitting import Fitted, fit, gradient_step

RUNS: dict[str, tuple[str, list[str]]] = {name: (name, []) for name in VARIANTS} | {
    "scalegnn, 2 hops": ("scalegnn", ["scalegnn.hops=2"]),
    "scalegnn, 8 hops": ("scalegnn", ["scalegnn.hops=8"]),
    "gcn": ("gcn", ["blocks=2", "dropouts=0.5", "trials=1"]),
}


def plain_gcn(inputs: Inputs, layers: int) -> tuple[float, float]:
    problem = inputs.problem
    device = torch.device("cpu")
    raw = inputs.matrices(False, "standard")[0]
    x = features_of(raw / raw.sum(axis=1, keepdims=True).clip(1), device)
    y = torch.as_tensor(problem.y)
    spread = SparseMatrix(normalised(inputs.views[0].adjacency + sparse.eye_array(len(raw)), symmetric=True), device)
    torch.manual_seed(inputs.settings.seed)
    widths = [raw.shape[1], *[64] * (layers - 1), len(problem.classes)]
    model = nn.ModuleList(Stem(*pair, 0.5) for pair in pairwise(widths))
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)

    def forward() -> torch.Tensor:
        h = spread.times(model[0](x))
        for layer in model[1:]:
            h = spread.times(layer(h.relu()))
        return h

    def loss() -> torch.Tensor:
        model.train()
        return nn.functional.cross_entropy(forward()[problem.asked[0]], y[problem.asked[0]])

    def validate(fitted: Fitted) -> None:
        model.eval()
        right = (forward().argmax(dim=1) == y).numpy()
        fitted.keep_if_best(right[problem.asked[1]].mean(), right[problem.asked[TEST]].mean())

    fitted = fit(gradient_step(loss, optimizer), range(200), validate, 5, patience=100)
    return fitted.kept, fitted.score


def main() -> None:
    args = arguments(__doc__)
    for name in ("cora", "citeseer"):
        graph = read_graph(args.data / f"{name}.npz")
        found = dict[str, list[Any]]()
        inputs = Inputs(pose(graph, BaselineSettings()), BaselineSettings())
        truth = inputs.problem.y[inputs.problem.asked[TEST]]
        for seed in range(args.seeds):
            for title, (model, own) in RUNS.items():
                inputs.settings = load_settings(
                    BaselineSettings, None, [f"seed={seed}", "trials=2", "patience=60", *args.settings, *own]
                )
                outcome = search(model, inputs, math.inf)
                assert outcome.scores is not None
                found.setdefault(title, []).append(
                    ((outcome.scores.argmax(axis=1) == truth).mean(), outcome.details["validation"])
                )
            for layers in (2, 8):
                found.setdefault(f"plain gcn, {layers} layers", []).append(plain_gcn(inputs, layers))
        for title, values in found.items():
            print(name, title, "{:.1f} (validation {:.1f})".format(*100 * np.mean(values, axis=0)), flush=True)


if __name__ == "__main__":
    main()

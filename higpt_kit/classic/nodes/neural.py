"""Training a network on all its nodes at once, and the grid that is searched."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

import torch
from torch.nn import functional

from higpt_kit.arrays import Array
from higpt_kit.classic.nodes.inputs import Inputs
from higpt_kit.classic.nodes.networks import HEADS, NETWORKS, Network, Stem
from higpt_kit.classic.nodes.scalegnn import ScaleGNN
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.graph.store import TEST, TRAIN, VALID
from higpt_kit.tensors import best_device
from higpt_kit.training.fitting import Fitted, fit, gradient_step

_VALIDATE_EVERY = 5  # steps
_CPU_WIDTH = 64
_GPU_WIDTH = 512


def grid(kind: str, settings: BaselineSettings) -> Iterator[dict[str, Any]]:
    """The quickest learners first, as the budget may end early."""
    space: dict[str, Sequence[Any]] = {
        "learning_rate": settings.learning_rates,
        "dropout": settings.dropouts,
        "scaler": settings.scalers,
    }
    if kind not in NETWORKS:
        own = settings.scalegnn
        space["learning_rate"] = own.learning_rate, 10 * own.learning_rate
        space["dropout"] = own.dropout, own.dropout / 5
        space["weight_decay"] = own.weight_decay, 100 * own.weight_decay
    return (dict(zip(space, point, strict=True)) for point in product(*space.values()))


def _width(settings: BaselineSettings) -> int:
    return settings.width or (_CPU_WIDTH if best_device().type == "cpu" else _GPU_WIDTH)


def bytes_needed(kind: str, inputs: Inputs) -> float:
    """About what a step's activations take."""
    settings = inputs.settings
    view = inputs.views[TEST]
    if kind not in NETWORKS:
        own = settings.scalegnn
        return 30 * len(view.nodes) * own.width + 60 * sum(map(len, inputs.rows)) * own.hops * own.cap
    nodes, entries = (max(map(len, inputs.rows)), 0) if kind == "resmlp" else (len(view.nodes), 2 * len(view.edges))
    by_pyg = kind in ("gat", "graph_transformer") and best_device().type != "cpu"  # it keeps 4 vectors an edge
    each_entry = 4 * _width(settings) if by_pyg else HEADS
    return settings.blocks * 4 * (14 * nodes * _width(settings) + each_entry * entries) + 50 * entries


def fit_network(kind: str, nfa: bool, inputs: Inputs, chosen: dict[str, Any], deadline: float) -> Fitted:
    """What is kept is the test nodes' scores, at the step that validated best."""
    problem = inputs.problem
    settings = inputs.settings
    device = best_device()
    matrices = inputs.matrices(nfa, chosen["scaler"])
    outputs = len(problem.classes) or 1
    torch.manual_seed(settings.seed)
    model: Network | ScaleGNN
    if kind in NETWORKS:
        model = Network(kind, matrices[0].shape[1], outputs, _width(settings), settings.blocks, chosen["dropout"])
        steps = settings.steps
    else:
        own = settings.scalegnn.model_copy(update={"dropout": chosen["dropout"]})
        model = ScaleGNN(kind, matrices[0].shape[1], outputs, own)
        steps = own.steps
    stem = next(module for module in model.to(device).modules() if isinstance(module, Stem)).weight
    rest = [each for each in model.parameters() if each is not stem]
    groups = [{"params": [stem], "weight_decay": chosen.get("weight_decay", 0)}, {"params": rest}]
    optimizer = torch.optim.Adam(groups, chosen["learning_rate"], fused=True)
    parts = zip(matrices, inputs.views, inputs.rows, strict=True)
    given = [model.prepare(x, view.adjacency, rows, device) for x, view, rows in parts]
    y = problem.y[problem.asked[TRAIN]]
    centre, spread = (0, 1) if problem.classes else (y.mean(), y.std())
    wanted = torch.as_tensor(y if problem.classes else ((y - centre) / spread).astype("f")[:, None], device=device)

    def loss() -> torch.Tensor:
        outputs, penalty = model.train()(*given[TRAIN])
        return (functional.cross_entropy if problem.classes else functional.mse_loss)(outputs, wanted) + penalty

    @torch.no_grad()
    def predict(side: int) -> Array:
        return model.eval()(*given[side])[0].cpu().double().numpy() * spread + centre

    def validate(fitted: Fitted) -> None:
        fitted.keep_if_best(problem.validate(predict(VALID), settings.metric), deepcopy(model.state_dict()))

    step = gradient_step(loss, optimizer)
    fitted = fit(step, range(steps), validate, _VALIDATE_EVERY, patience=settings.patience, deadline=deadline)
    if fitted.kept is not None:
        model.load_state_dict(fitted.kept)
        fitted.kept = predict(TEST)
    return fitted

"""Every baseline in turn, each searching its settings within its share of the time."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import islice
from typing import Any

import psutil
import torch

from higpt_kit.arrays import Array
from higpt_kit.classic.nodes.inputs import Inputs
from higpt_kit.classic.nodes.networks import NETWORKS
from higpt_kit.classic.nodes.neural import bytes_needed, fit_network, grid
from higpt_kit.classic.nodes.scalegnn import VARIANTS
from higpt_kit.classic.nodes.trees import SPACE, TREES, fit_trees
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.errors import InputError, suggest
from higpt_kit.progress import log
from higpt_kit.training.fitting import DIVERGED, FINISHED, Fitted

NFA = "+nfa"
_GRAPH_SHARE = 3  # of the time, where a tabular model has 1
OUT_OF_MEMORY = "over the memory budget"


@dataclass(frozen=True, eq=False)
class Outcome:
    system: str
    scores: Array | None  # [test nodes, classes]; None if it gave no answer
    seconds: float | None  # to train the model that was chosen
    status: str = FINISHED
    details: dict[str, Any] = field(default_factory=dict)


def chosen_models(settings: BaselineSettings) -> list[str]:
    """Those that were named, or else all whose library is installed, without ScaleGNN's variants."""
    tabular = [name + suffix for name in (*TREES, NETWORKS[0]) for suffix in ("", NFA)]
    every = [*tabular, *NETWORKS[1:], *VARIANTS]
    missing = [name for name in tabular if name.removesuffix(NFA) in TREES and not find_spec(name.removesuffix(NFA))]
    names = list(dict.fromkeys(name.lower() for name in settings.models))
    for name in names:
        if name not in every:
            raise InputError(f"models: there is no {name!r}. {suggest(name, every)}")
        if name in missing:
            raise InputError(f"models: {name} needs its library. Run: pip install {name.removesuffix(NFA)}")
    return names or [name for name in every if name not in (*missing, *VARIANTS[1:])]


def _trials(kind: str, nfa: bool, inputs: Inputs, deadline: float) -> Iterator[tuple[dict[str, Any], Fitted]]:
    if kind not in TREES:
        for chosen in grid(kind, inputs.settings):
            yield chosen, fit_network(kind, nfa, inputs, chosen, deadline)
        return
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=inputs.settings.seed))
    study.enqueue_trial({name: first for name, (first, *_) in SPACE.items()})
    while True:
        trial = study.ask()
        chosen = {
            name: (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(name, low, high, log=True)
            for name, (_, low, high) in SPACE.items()
        }
        fitted = fit_trees(kind, nfa, inputs, chosen, deadline)
        study.tell(trial, fitted.score)
        yield chosen, fitted


def _free_bytes() -> float:
    return torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else psutil.virtual_memory().available


def search(name: str, inputs: Inputs, seconds: float) -> Outcome:
    began = time.monotonic()
    settings = inputs.settings
    kind = name.removesuffix(NFA)
    room = settings.memory * 1e9 if settings.memory else _free_bytes()
    if kind not in TREES and (needed := bytes_needed(kind, inputs)) > room:
        return Outcome(name, None, None, f"{OUT_OF_MEMORY}: it needs about {needed / 1e9:.2g} GB")
    tried: list[tuple[dict[str, Any], Fitted, float]] = []  # with their seconds
    status = DIVERGED
    last = began
    try:
        for chosen, fitted in islice(_trials(kind, name != kind, inputs, began + seconds), settings.trials):
            tried.append((chosen, fitted, time.monotonic() - last))
            last = time.monotonic()
            if (last - began) * (1 + 0.5 / len(tried)) > seconds:  # not even half of another would fit
                break
    except MemoryError, torch.OutOfMemoryError:
        status = OUT_OF_MEMORY
    details: dict[str, Any] = {"trials": len(tried), "search_seconds": round(time.monotonic() - began, 2)}
    if not any(math.isfinite(fitted.score) for _, fitted, _ in tried):
        return Outcome(name, None, None, status, details)
    chosen, best, taken = max(tried, key=lambda trial: trial[1].score)
    details |= {"validation": round(best.score, 4), "settings": chosen | {"steps": best.best_step}}
    return Outcome(name, best.kept, round(taken, 2), best.status, details)


def run_suite(inputs: Inputs) -> list[Outcome]:
    """Time that a model leaves goes to those after it."""
    names = chosen_models(inputs.settings)
    end = time.monotonic() + inputs.settings.budget
    outcomes = []
    shares = [1 if name.removesuffix(NFA) in (*TREES, NETWORKS[0]) else _GRAPH_SHARE for name in names]
    for number, name in enumerate(names):
        if (left := end - time.monotonic()) <= 0:
            outcomes.append(Outcome(name, None, None, "not run: the time budget was spent"))
            continue
        seconds = left * shares[number] / sum(shares[number:])
        log.info("Fitting %s for up to %.0f s", name, seconds)
        outcomes.append(search(name, inputs, seconds))
    return outcomes

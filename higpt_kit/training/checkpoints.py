"""A stage's whole state in one safetensors file, replaced atomically."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from higpt_kit.errors import InputError
from higpt_kit.files import atomic

Weights = dict[str, Tensor]
Moments = dict[str, Weights]  # by parameter, then kind


@dataclass
class State:
    step: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    best_loss: dict[str, float] = field(default_factory=dict)  # by the prefix of the parameters that it judges
    best: Weights = field(default_factory=dict)


def save_checkpoint(path: Path, state: State, parameters: Weights, moments: Moments) -> None:
    tensors = {f"weight/{name}": value for name, value in parameters.items()}
    tensors |= {f"best/{name}": value for name, value in state.best.items()}
    tensors |= {f"{kind}/{name}": value for name, found in moments.items() for kind, value in found.items()}
    facts = {name: value for name, value in vars(state).items() if name != "best"}
    with atomic(path) as scratch:
        packed = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        scratch.write_bytes(save(packed, {"state": json.dumps(facts)}))


def load_checkpoint(path: Path) -> tuple[State, Weights, Moments]:
    groups: dict[str, Weights] = {"weight": {}, "best": {}}
    moments: Moments = {}
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["state"])
            for key in file.keys():  # noqa: SIM118  (not a dict)
                kind, _, name = key.partition("/")
                if kind in groups:
                    groups[kind][name] = file.get_tensor(key)
                else:
                    moments.setdefault(name, {})[kind] = file.get_tensor(key)
    except SafetensorError as error:
        advice = "Delete it, and the same command will redo that stage."
        raise InputError(f"{path} is damaged ({error}). {advice}") from None
    return State(**facts, best=groups["best"]), groups["weight"], moments

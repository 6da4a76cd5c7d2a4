"""The one training loop. A batch and its dropout depend only on the seed and the step, so a resume is exact."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor, nn

from higpt_kit.arrays import generator
from higpt_kit.config import Config, Schedule
from higpt_kit.errors import InputError
from higpt_kit.progress import track
from higpt_kit.training.checkpoints import State, load_checkpoint, save_checkpoint

_VALIDATIONS = 8


@dataclass(frozen=True)
class Stage:
    name: str  # also its section of the settings
    module: nn.Module  # from a batch to named losses, which are summed
    batch: Callable[[int], Any]  # from a batch's number
    schedule: Schedule
    steps: int
    validate: Callable[[], dict[str, float]] | None = None  # a loss for each prefix of parameter names
    shared: bool = False  # whether processes split each batch; otherwise each one repeats the stage
    rates: dict[str, float] = field(default_factory=dict)  # other learning rates, by prefix of parameter names


def count_steps(schedule: Schedule, examples: int) -> int:
    if not examples or schedule.epochs is None:
        return schedule.steps if examples else 0
    return math.ceil(schedule.epochs * examples / (schedule.batch_size * schedule.accumulation))


def pace(step: int, steps: int, warmup: float) -> float:
    """The share of the learning rate: up in a line, then down a cosine."""
    rising = math.ceil(warmup * steps)
    return (
        (step + 1) / (rising + 1) if step < rising else (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2
    )


class Loop:
    def __init__(self, accelerator: Accelerator, config: Config, folder: Path, alone: bool = False) -> None:
        """`alone` is for work that one process does while any others have finished."""
        self.accelerator, self.config, self.folder, self.alone = accelerator, config, folder, alone
        self.states: dict[str, State] = {}

    def fit(self, stage: Stage) -> None:
        """Train a stage from its checkpoint, if any, and leave it with the weights that validated best."""
        module = stage.module.to(self.accelerator.device)
        parameters, optimizer = _optimiser(stage)
        path = self.folder / f"{stage.name}.safetensors"
        state = self.states[stage.name] = _restore(path, parameters, optimizer) if path.exists() else State()
        if not self.alone:
            self.accelerator.wait_for_everyone()
        wrapped = self.accelerator.prepare_model(module) if stage.shared and state.step < stage.steps else module
        if state.step == 0:
            self._validate(stage, state, parameters)
        saved = time.monotonic()
        for step in track(range(state.step, stage.steps), f"Training ({stage.name})"):
            began = time.monotonic()
            losses = self._step(stage, wrapped.train(), optimizer, step)
            state.step = step + 1
            state.history.append({"step": state.step, **losses})
            if state.step == stage.steps or state.step % math.ceil(stage.steps / _VALIDATIONS) == 0:
                state.history[-1] |= self._validate(stage, state, parameters)
            self.accelerator.log(
                {f"{stage.name}/{name}": value for name, value in state.history[-1].items()}, self._steps()
            )
            state.seconds += time.monotonic() - began
            due = state.step == stage.steps or time.monotonic() - saved >= self.config.checkpoint_seconds
            if due and self.accelerator.is_main_process:
                save_checkpoint(
                    path, state, parameters, {name: optimizer.state[value] for name, value in parameters.items()}
                )
                saved = time.monotonic()
        _assign(parameters, state.best)
        if not stage.shared and not self.alone:  # rounding may have set the processes apart
            _assign(parameters, broadcast({name: value.data for name, value in parameters.items()}))
        module.eval()

    def _steps(self) -> int:
        return sum(state.step for state in self.states.values())

    def _step(self, stage: Stage, module: nn.Module, optimizer: torch.optim.Optimizer, step: int) -> dict[str, float]:
        schedule = stage.schedule
        totals: dict[str, Tensor] = {}
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * pace(step, stage.steps, schedule.warmup)
        rank = self.accelerator.process_index if stage.shared else 0
        for number in range(step * schedule.accumulation, (step + 1) * schedule.accumulation):
            torch.manual_seed(generator(self.config.seed, stage.name, number, rank).integers(2**62))
            losses = {name: loss / schedule.accumulation for name, loss in module(stage.batch(number)).items()}
            torch.stack(list(losses.values())).sum().backward()
            totals = {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        norm = nn.utils.clip_grad_norm_([value for group in optimizer.param_groups for value in group["params"]], 1.0)
        if not norm.isfinite():
            raise InputError(
                f"The {stage.name} stage diverged at step {step + 1}: its loss or gradient is not a number. "
                f"Lower {stage.name}.learning_rate, or set precision=fp32. The checkpoints in {self.folder} are intact."
            )
        optimizer.step()
        optimizer.zero_grad()
        if stage.shared:
            totals = self.accelerator.reduce(totals, "mean")
        return {name: float(value) for name, value in totals.items()}

    @torch.no_grad()
    def _validate(self, stage: Stage, state: State, parameters: dict[str, Tensor]) -> dict[str, float]:
        stage.module.eval()
        losses = stage.validate() if stage.validate and stage.steps else {}
        for prefix, loss in losses.items():
            if loss < state.best_loss.get(prefix, math.inf):
                state.best_loss[prefix] = loss
                state.best |= {
                    name: value.detach().clone() for name, value in parameters.items() if name.startswith(prefix)
                }
        return {f"valid {prefix}".strip(): loss for prefix, loss in losses.items()}


def _optimiser(stage: Stage) -> tuple[dict[str, Tensor], torch.optim.Optimizer]:
    """The parameters that train, in the optimiser's order."""
    by_rate: dict[float, dict[str, Tensor]] = {}
    for name, value in stage.module.named_parameters():
        if value.requires_grad:
            rate = next(
                (rate for prefix, rate in stage.rates.items() if name.startswith(prefix)), stage.schedule.learning_rate
            )
            by_rate.setdefault(rate, {})[name] = value
    groups = [{"params": list(group.values()), "peak": rate} for rate, group in by_rate.items()]
    return {name: value for group in by_rate.values() for name, value in group.items()}, torch.optim.AdamW(
        groups, betas=(0.9, 0.98), fused=True
    )


@torch.no_grad()
def _assign(parameters: dict[str, Tensor], values: dict[str, Tensor]) -> None:
    for name, value in values.items():
        parameters[name].copy_(value)


def _restore(path: Path, parameters: dict[str, Tensor], optimizer: torch.optim.Optimizer) -> State:
    state, weights, moments = load_checkpoint(path)
    _assign(parameters, weights)
    by_position = {index: moments[name] for index, name in enumerate(parameters) if name in moments}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": by_position})
    return state

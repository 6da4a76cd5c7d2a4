"""The one training loop. A batch and its dropout depend only on the seed and the step, so a resume is exact."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedType
from accelerate.utils import broadcast
from torch import Tensor, nn

from higpt_kit.arrays import generator
from higpt_kit.config import Config, Schedule
from higpt_kit.errors import InputError
from higpt_kit.files import write_text
from higpt_kit.progress import track
from higpt_kit.runs.workspace import DIVERGED
from higpt_kit.training.checkpoints import State, load_checkpoint, save_checkpoint
from higpt_kit.training.updates import ShardedUpdater, Updater, Weights, assign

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
    # This process's part of a batch, in pieces that are run one at a time, each with its share of that part.
    split: Callable[[Any], list[tuple[float, Any]]] = lambda batch: [(1.0, batch)]

    def rate(self, name: str) -> float:
        return next(
            (rate for prefix, rate in self.rates.items() if name.startswith(prefix)), self.schedule.learning_rate
        )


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


def is_sharded(accelerator: Accelerator) -> bool:
    return accelerator.distributed_type == DistributedType.DEEPSPEED


class Loop:
    def __init__(self, accelerator: Accelerator, config: Config, folder: Path, alone: bool = False) -> None:
        """`alone` is for work that one process does while any others have finished."""
        self.accelerator, self.config, self.folder, self.alone = accelerator, config, folder, alone
        self.states: dict[str, State] = {}

    def fit(self, stage: Stage) -> Weights:
        """Train a stage from its checkpoint, if any, and leave it with the weights that validated best.

        DeepSpeed leaves the module in shards and of no further use, so the weights are also returned.
        """
        module, path = stage.module.to(self.accelerator.device), self.folder / f"{stage.name}.safetensors"
        state, weights, moments = load_checkpoint(path) if path.exists() else (State(), {}, {})
        self.states[stage.name], shares = state, stage.shared and state.step < stage.steps
        updater = (ShardedUpdater if shares and is_sharded(self.accelerator) else Updater)(module, stage.rate)
        if not self.alone:
            self.accelerator.wait_for_everyone()
        if shares:
            updater.share(self.accelerator)
        if state.step:
            updater.restore(weights, moments, lambda: self._step(stage, updater, 0.0, 0))
        else:
            self._validate(stage, state, updater.parameters)
        saved = time.monotonic()
        for step in track(range(state.step, stage.steps), f"Training ({stage.name})"):
            began = time.monotonic()
            losses = self._step(stage, updater, pace(step, stage.steps, stage.schedule.warmup), step)
            state.step = step + 1
            state.history.append({"step": state.step, **losses})
            if state.step == stage.steps or state.step % math.ceil(stage.steps / _VALIDATIONS) == 0:
                state.history[-1] |= self._validate(stage, state, updater.parameters)
            self.accelerator.log(
                {f"{stage.name}/{name}": value for name, value in state.history[-1].items()}, self._steps()
            )
            state.seconds += time.monotonic() - began
            due = state.step == stage.steps or time.monotonic() - saved >= self.config.checkpoint_seconds
            if broadcast(torch.tensor(int(due), device=self.accelerator.device)) if shares else due:
                weights, moments = updater.state()  # under DeepSpeed, every process takes part
                if self.accelerator.is_main_process:
                    save_checkpoint(path, state, weights, moments)
                saved = time.monotonic()
        assign(updater.parameters, state.best)
        if not stage.shared and not self.alone:  # rounding may have set the processes apart
            assign(updater.parameters, broadcast({name: value.data for name, value in updater.parameters.items()}))
        module.eval()
        # What is built next must not depend on whether this process ran the stage or found it finished.
        torch.manual_seed(generator(self.config.seed, stage.name, "after").integers(2**62))
        return weights

    def _steps(self) -> int:
        return sum(state.step for state in self.states.values())

    def _step(self, stage: Stage, updater: Updater, share: float, step: int) -> dict[str, float]:
        """`share` is that of the peak learning rate."""
        totals: dict[str, Tensor] = {}
        rank, each = self.accelerator.process_index if stage.shared else 0, stage.schedule.accumulation
        updater.pace(share)
        for number in range(step * each, (step + 1) * each):
            torch.manual_seed(generator(self.config.seed, stage.name, number, rank).integers(2**62))
            pieces = stage.split(stage.batch(number))
            for count, (part, piece) in enumerate(pieces, 1):
                last = count == len(pieces) and (number + 1) % each == 0
                for name, loss in updater.backward(piece, part / each, last).items():
                    totals[name] = totals.get(name, 0) + loss
        finite = updater.step()
        losses = {
            name: float(loss)
            for name, loss in (self.accelerator.reduce(totals, "mean") if stage.shared else totals).items()
        }
        if not finite or not math.isfinite(sum(losses.values())):
            if self.accelerator.is_main_process:
                write_text(self.folder / DIVERGED, stage.name)
            raise InputError(
                f"The {stage.name} stage diverged at step {step + 1}: its loss or gradient is not a number. "
                f"The checkpoints in {self.folder} are intact. Lower {stage.name}.learning_rate and run again: "
                f"the earlier stages are kept. Or start anew with precision=fp32 overwrite=true."
            )
        return losses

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

"""A run's stages, with their checkpoints and processes.

A batch and its dropout depend only on the seed and the step, so a resume is exact.
"""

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
from higpt_kit.training.checkpoints import State, Weights, load_checkpoint, save_checkpoint
from higpt_kit.training.fitting import DIVERGED, fit
from higpt_kit.training.updates import ShardedUpdater, Updater, assign

_VALIDATIONS = 8  # in a stage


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
        rates = (rate for prefix, rate in self.rates.items() if name.startswith(prefix))
        return next(rates, self.schedule.learning_rate)


def count_steps(schedule: Schedule, examples: int) -> int:
    if not examples or schedule.epochs is None:
        return schedule.steps if examples else 0
    return math.ceil(schedule.epochs * examples / (schedule.batch_size * schedule.accumulation))


def is_sharded(accelerator: Accelerator) -> bool:
    return accelerator.distributed_type == DistributedType.DEEPSPEED


class Loop:
    def __init__(self, accelerator: Accelerator, config: Config, folder: Path, alone: bool = False) -> None:
        """`alone` is for work that one process does while any others have finished."""
        self.accelerator = accelerator
        self.config = config
        self.folder = folder
        self.alone = alone
        self.states: dict[str, State] = {}

    def fit(self, stage: Stage) -> Weights:
        """Train a stage from its checkpoint, if any, and leave it with the weights that validated best.

        DeepSpeed leaves the module in shards and of no further use, so the weights are also returned.
        """
        path = self.folder / f"{stage.name}.safetensors"
        state, weights, moments = load_checkpoint(path) if path.exists() else (State(), {}, {})
        self.states[stage.name] = state
        distributed = stage.shared and state.step < stage.steps
        updater = self._updater(stage, distributed)
        if state.step:
            updater.restore(weights, moments, lambda: self._step(stage, updater, 0))
        else:
            self._validate(stage, state, updater.parameters)
        scheduler = updater.scheduler(stage.schedule.warmup, stage.steps, state.step)
        began = saved = time.monotonic()

        def step(number: int) -> bool:
            state.history.append({"step": number + 1, **self._step(stage, updater, number)})
            state.step = number + 1
            scheduler.step()
            return True

        def log_and_save() -> None:
            nonlocal began, saved, weights
            logged = {f"{stage.name}/{name}": value for name, value in state.history[-1].items()}
            self.accelerator.log(logged, sum(each.step for each in self.states.values()))
            state.seconds += time.monotonic() - began
            due = state.step == stage.steps or time.monotonic() - saved >= self.config.checkpoint_seconds
            if broadcast(torch.tensor(int(due), device=self.accelerator.device)) if distributed else due:
                weights, moments = updater.state()  # under DeepSpeed, every process takes part
                if self.accelerator.is_main_process:
                    save_checkpoint(path, state, weights, moments)
                saved = time.monotonic()
            began = time.monotonic()

        fit(
            step,
            range(state.step, stage.steps),
            lambda _: state.history[-1].update(self._validate(stage, state, updater.parameters)),
            every=math.ceil(stage.steps / _VALIDATIONS),
            after_step=log_and_save,
            title=f"Training ({stage.name})",
        )
        assign(updater.parameters, state.best)
        if not stage.shared and not self.alone:  # rounding may have set the processes apart
            assign(updater.parameters, broadcast({name: value.data for name, value in updater.parameters.items()}))
        stage.module.eval()
        # What is built next must not depend on whether this process ran the stage or found it finished.
        self._seed(stage.name, "after")
        return weights

    def _seed(self, *purpose: object) -> None:
        torch.manual_seed(generator(self.config.seed, *purpose).integers(2**62))

    def _updater(self, stage: Stage, distributed: bool) -> Updater:
        kind = ShardedUpdater if distributed and is_sharded(self.accelerator) else Updater
        updater = kind(stage.module.to(self.accelerator.device), stage.rate)
        if not self.alone:
            self.accelerator.wait_for_everyone()
        if distributed:
            updater.share(self.accelerator)
        return updater

    def _step(self, stage: Stage, updater: Updater, step: int) -> dict[str, float]:
        """Accelerate's own accumulation takes a fixed number of equal pieces, and ours follow the prompts' lengths."""
        totals: dict[str, Tensor] = {}
        rank = self.accelerator.process_index if stage.shared else 0
        batches = range(step * stage.schedule.accumulation, (step + 1) * stage.schedule.accumulation)
        for number in batches:
            self._seed(stage.name, number, rank)
            pieces = stage.split(stage.batch(number))
            for count, (share, piece) in enumerate(pieces, 1):
                last = count == len(pieces) and number == batches[-1]
                for name, loss in updater.backward(piece, share / len(batches), last).items():
                    totals[name] = totals.get(name, 0) + loss.detach()
        finite = updater.step()
        if stage.shared:
            totals = self.accelerator.reduce(totals, "mean")
        losses = {name: float(loss) for name, loss in totals.items()}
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
                state.best |= {name: value.clone() for name, value in parameters.items() if name.startswith(prefix)}
        return {f"valid {prefix}".strip(): loss for prefix, loss in losses.items()}

"""The one training loop. The stages of a run, the classic models and the controls all take their steps here."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from higpt_kit.progress import track

FINISHED = "finished"
CUT_SHORT = "cut short by the time budget"
DIVERGED = "diverged"

Step = Callable[[int], bool]  # takes the step of that number, and says whether its loss was finite


@dataclass
class Fitted:
    score: float = -math.inf  # the best on validation data
    kept: Any = None
    best_step: int = 0
    steps: int = 0
    status: str = FINISHED

    def keep_if_best(self, score: float, kept: Any) -> None:
        if score > self.score:
            self.score = score
            self.kept = kept
            self.best_step = self.steps


def gradient_step(loss_of_batch: Callable[[], torch.Tensor], optimizer: torch.optim.Optimizer) -> Step:
    """For a model that needs no accumulation, schedule or second process."""

    def step(_: int) -> bool:
        optimizer.zero_grad()
        loss = loss_of_batch()
        loss.backward()
        optimizer.step()
        return bool(loss.isfinite())

    return step


def fit(
    step: Step,
    steps: range,
    validate: Callable[[Fitted], object] = lambda _: None,
    every: int = 1,
    *,
    patience: float = math.inf,
    deadline: float = math.inf,
    after_step: Callable[[], object] = lambda: None,
    title: str | None = None,
) -> Fitted:
    """Stop at the last step, at a loss that is not finite, at the `deadline` on the monotonic clock, or `patience`
    steps after the best validation. A `title` shows a progress bar.
    """
    fitted = Fitted(steps=steps.start)
    for number in track(steps, title) if title else steps:
        if not step(number):
            fitted.status = DIVERGED
            break
        fitted.steps += 1
        last = fitted.steps == steps.stop
        if not last and time.monotonic() > deadline:
            fitted.status = CUT_SHORT
            last = True
        if last or fitted.steps % every == 0:
            validate(fitted)
        after_step()
        if last or fitted.steps - fitted.best_step >= max(patience, every):
            break
    return fitted

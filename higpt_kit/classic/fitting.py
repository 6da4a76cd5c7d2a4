"""Steps until the budget ends, keeping what validated best. These models are too quick to need checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

FINISHED, CUT_SHORT, DIVERGED = "finished", "cut short by the time budget", "diverged"


@dataclass
class Fitted:
    score: float = -math.inf  # on validation data
    kept: Any = None
    best_step: int = 0
    steps: int = 0
    status: str = FINISHED


def fit(
    step: Callable[[], float],
    validate: Callable[[], tuple[float, Any]],
    steps: int,
    every: int,
    patience: int,
    deadline: float,
    then: Callable[[Fitted], None] = lambda _: None,
) -> Fitted:
    """`step` gives a loss; `validate` a score, and what to keep if it is the best. `then` follows each validation."""
    fitted = Fitted()
    while fitted.steps < steps and fitted.steps - fitted.best_step < max(patience, every):
        if not math.isfinite(step()):
            fitted.status = DIVERGED
            break
        fitted.steps += 1
        late = time.monotonic() > deadline and fitted.steps < steps
        if late or fitted.steps % every == 0 or fitted.steps == steps:
            score, kept = validate()
            if score > fitted.score:
                fitted.score, fitted.kept, fitted.best_step = score, kept, fitted.steps
            then(fitted)
        if late:
            fitted.status = CUT_SHORT
            break
    return fitted

"""Simple predictors that get the same context as the model."""

from higpt_kit.models.controls import counts, text
from higpt_kit.tasks.predictor import Predictor

CONTROLS: list[Predictor] = [
    kind()
    for module in (text, counts)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Predictor) and "name" in vars(kind)
]

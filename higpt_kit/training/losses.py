"""The task losses, one value a question, and the contrastive loss."""

from collections.abc import Iterable

from torch import Tensor
from torch.nn import functional

from higpt_kit.tasks.classify import Classify
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.tasks.rows import (
    NEVER,
    NodeRows,
    PairRows,
)
from higpt_kit.tasks.task import Task


def pair_losses(scores: Tensor, rows: PairRows, tasks: Iterable[Task] | None = None) -> dict[str, Tensor]:
    """By task and times its weight, from scores [edges, slots, 4], which may cover only the first slots."""
    return {
        task.name: task.loss_weight * task.loss(scores, rows)
        for task in tasks or load_tasks().values()
        if task.loss_weight and task.answer_kind != "label"
    }


def node_loss(scores: Tensor, rows: NodeRows) -> Tensor:
    return Classify().loss(scores, rows)


def contrast(queries: Tensor, keys: Tensor, answer: Tensor, temperature: float, ignore: Tensor | None = None) -> Tensor:
    """InfoNCE, [queries]: each query should be nearest the key that `answer` names."""
    logits = functional.normalize(queries) @ functional.normalize(keys).T / temperature
    return functional.cross_entropy(
        logits if ignore is None else logits.masked_fill(ignore, NEVER), answer, reduction="none"
    )

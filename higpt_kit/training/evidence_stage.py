"""Stage 1, first half: the heads learn to weigh evidence. It needs no encoder, so it is quick."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import generator
from higpt_kit.config import Config
from higpt_kit.models.graph_encoder import tensor
from higpt_kit.models.graph_model import GraphModel
from higpt_kit.tasks.classify import Classify
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.tasks.rows import NodeRows, PairRows
from higpt_kit.tasks.task import Task
from higpt_kit.training.batches import RelationBatches
from higpt_kit.training.corpus import Episodes
from higpt_kit.training.loop import Stage, count_steps
from higpt_kit.training.losses import node_loss, pair_losses

_PULL = 30  # towards the prior weights; divided by the squared number of relations that could teach better ones


class EvidenceTask(nn.Module):
    def __init__(self, model: GraphModel, relations: int, tasks: Iterable[Task]) -> None:
        super().__init__()
        self.node_head = model.node_head
        self.pair_head = model.pair_head
        self.pull = _PULL / max(relations, 1) ** 2
        self.tasks = tasks

    def forward(self, batch: tuple[list[tuple[PairRows, np.ndarray]], list[NodeRows]]) -> dict[str, Tensor]:
        pairs, nodes = batch
        losses = {"prior": self.pull * self.pair_head.penalty()}
        for rows, weights in pairs:
            for name, loss in pair_losses(self.pair_head(tensor(rows.evidence, self)), rows, self.tasks).items():
                losses[name] = (loss * tensor(weights, self)).mean()
        if nodes:
            losses[Classify.name] = torch.cat(
                [node_loss(self.node_head(tensor(rows.evidence, self)), rows) for rows in nodes]
            ).mean()
        return losses


def evidence_stage(model: GraphModel, practice: Episodes, validation: Episodes, config: Config) -> Stage:
    size = config.evidence.batch_size
    relations = np.zeros(0)
    if practice.pairs:
        pool = PairRows.join([episode.rows for episode in practice.pairs])
        names = [np.array(episode.vectors.texts[0])[episode.rows.relation[:, 0]] for episode in practice.pairs]
        relations = np.concatenate(names)
        batches = RelationBatches(relations)
    task = EvidenceTask(model, len(set(relations)), load_tasks(config.tasks).values())

    def batch(number: int) -> tuple[list[tuple[PairRows, np.ndarray]], list[NodeRows]]:
        rng = generator(config.seed, "evidence", number)
        chosen = [batches.draw(size, number, rng)] if practice.pairs else []
        some = [practice.nodes[index].rows for index in rng.permutation(len(practice.nodes))[:4]]
        nodes = [rows[rng.integers(len(rows), size=max(size // 4, 1))] for rows in some]
        return [(pool[rows], batches.weights[rows]) for rows in chosen], nodes

    def validate() -> dict[str, float]:
        losses = {}
        if validation.pairs:
            rows = PairRows.join([episode.rows for episode in validation.pairs])
            found = task(([(rows, RelationBatches(rows.relation[:, 0]).weights)], []))
            losses["pair_head"] = float(sum(loss for name, loss in found.items() if name != "prior"))
        if validation.nodes:
            losses["node_head"] = float(task(([], [episode.rows for episode in validation.nodes]))[Classify.name])
        return losses

    examples = len(relations) + sum(len(episode.rows) for episode in practice.nodes)
    return Stage("evidence", task, batch, config.evidence, count_steps(config.evidence, examples), validate)

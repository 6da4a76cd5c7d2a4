"""Stage 1, second half: the graph encoder learns from three losses of its own, and to correct the heads."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import Array, generator
from higpt_kit.config import Config
from higpt_kit.models.graph_encoder import Fresh, tensor
from higpt_kit.models.graph_model import GraphModel
from higpt_kit.tasks.classify import Classify
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.tasks.rows import ENCODED_SLOTS
from higpt_kit.training.batches import RelationBatches
from higpt_kit.training.corpus import Episodes
from higpt_kit.training.episodes import NodeEpisode, PairEpisode
from higpt_kit.training.loop import Stage, count_steps
from higpt_kit.training.losses import contrast, node_loss, pair_losses

_MASKED = 0.15


def pair_scores(
    model: GraphModel, episode: PairEpisode, chosen: Array, masked: Array | None = None, fresh: Fresh | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """The evidence's and the correction's scores, [edges, slots, 4]; and the ends' states, [edges, slots, 2,
    hidden].
    """
    rows = episode.rows[chosen]
    each = 2 * ENCODED_SLOTS
    states = model.encoder(
        episode.around.select((chosen[:, None] * each + np.arange(each)).ravel()), episode.vectors, masked, fresh
    )
    with torch.no_grad():
        base = model.pair_head(tensor(rows.evidence[:, :ENCODED_SLOTS], model))
    source = 2 * np.arange(len(states) // 2)
    inputs = source, rows.relation[:, :ENCODED_SLOTS].ravel(), source + 1, model.encoder.codes(episode.vectors)
    correction = model.pair_correction(states, *(tensor(part, model) for part in inputs))
    return base, correction.view_as(base), states.view(len(chosen), ENCODED_SLOTS, 2, -1)


def node_scores(model: GraphModel, episode: NodeEpisode, chosen: Array) -> tuple[Tensor, Tensor]:
    """The evidence's and the correction's scores, [questions, places]."""
    rows = episode.rows[chosen]
    states = model.encoder(episode.around.select(chosen), episode.vectors)
    with torch.no_grad():
        base = model.node_head(tensor(rows.evidence, model))
    return base, model.node_correction(states, tensor(episode.vectors.labels, model), tensor(rows.candidates, model))


@dataclass(frozen=True)
class Batch:
    pairs: tuple[PairEpisode, Array, Array, Array] | None  # the episode, its rows, their weights, the masked nodes
    nodes: tuple[NodeEpisode, Array] | None


class PretrainTask(nn.Module):
    def __init__(self, model: GraphModel, text_width: int, config: Config) -> None:
        super().__init__()
        hidden = len(model.encoder.blank)
        self.model = model
        self.settings = config.pretrain
        self.tasks = load_tasks(config.tasks)
        self.restore = nn.Linear(hidden, text_width)
        self.describe = nn.Linear(3 * hidden, text_width)
        self.relate = nn.Linear(text_width, 2 * hidden)
        self.neighbour = nn.Linear(hidden, hidden)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        losses = self._pairs(*batch.pairs) if batch.pairs else {}
        if batch.nodes:
            episode, chosen = batch.nodes
            base, correction = node_scores(self.model, episode, chosen)
            losses[Classify.name] = node_loss(base + correction, episode.rows[chosen]).mean()
        return losses

    def edge_losses(
        self, episode: PairEpisode, chosen: Array, weights: Array, masked: Array | None, fresh: Fresh | None = None
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Every loss but reconstruction, and the ends' states."""
        rows = episode.rows[chosen]
        settings = self.settings
        vectors = episode.vectors
        base, correction, states = pair_scores(self.model, episode, chosen, masked, fresh)
        found = pair_losses(base + correction, rows, self.tasks.values())
        source, target = states[:, 0].unbind(dim=1)
        descriptions, relation = tensor(vectors.relations, self), tensor(rows.relation[:, 0], self)

        # Seen through a relation, a node is near its neighbour under it, and far from the batch's other targets.
        scale, shift = self.relate(descriptions[relation] * descriptions.shape[1] ** 0.5).chunk(2, dim=1)
        same = (rows.ends[:, 0, 1, None] == rows.ends[:, 0, 1]) & ~np.eye(len(rows), dtype=bool)
        own = tensor(np.arange(len(rows)), self)
        query = self.neighbour(source) * (1 + scale) + shift
        found["contrast"] = settings.contrast * contrast(query, target, own, settings.temperature, tensor(same, self))
        guess = self.describe(torch.cat([source, target, source * target], dim=1))
        found["description"] = settings.description * contrast(guess, descriptions, relation, settings.temperature)
        return {name: (loss * tensor(weights, self)).mean() for name, loss in found.items()}, states

    def _pairs(self, episode: PairEpisode, chosen: Array, weights: Array, masked: Array) -> dict[str, Tensor]:
        losses, states = self.edge_losses(episode, chosen, weights, masked)
        ends = episode.rows.ends[chosen, :ENCODED_SLOTS].ravel()
        first = np.flatnonzero(np.isin(ends, masked))[np.unique(ends[np.isin(ends, masked)], return_index=True)[1]]
        restored = self.restore(states.flatten(0, 2)[tensor(first, self)])
        likeness = torch.cosine_similarity(restored, tensor(episode.vectors.nodes.centred[ends[first]], self))
        return losses | {"reconstruction": self.settings.reconstruction * (1 - likeness).mean()}


def pretrain_stage(task: PretrainTask, practice: Episodes, config: Config) -> Stage:
    size = config.pretrain.batch_size
    batches = [RelationBatches(episode.rows.relation[:, 0]) for episode in practice.pairs]
    labelled = [episode for episode in practice.nodes if episode.whole]

    def batch(number: int) -> Batch:
        rng = generator(config.seed, "pretrain", number)
        pairs = None
        nodes = None
        if practice.pairs:
            turn, index = divmod(number, len(practice.pairs))
            chosen = batches[index].draw(size, turn, rng)
            ends = np.unique(practice.pairs[index].rows.ends[chosen, :ENCODED_SLOTS])
            masked = rng.choice(ends, max(round(_MASKED * len(ends)), 1), replace=False)
            pairs = practice.pairs[index], chosen, batches[index].weights[chosen], masked
        if labelled:
            episode = labelled[number % len(labelled)]
            nodes = episode, rng.integers(len(episode.rows), size=size)
        return Batch(pairs, nodes)

    examples = sum(len(episode.rows) for episode in practice.pairs) or sum(len(episode.rows) for episode in labelled)
    return Stage("pretrain", task, batch, config.pretrain, count_steps(config.pretrain, examples))

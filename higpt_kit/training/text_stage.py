"""An optional first stage that trains the text encoder together with the graph encoder.

The asked nodes' texts and the descriptions pass through the encoder as it trains; other neighbours keep their first
vectors. Reconstruction is of masked tokens, from the rest of the text and the node's graph state.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import Array
from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.models.graph_encoder import Fresh, tensor
from higpt_kit.models.graph_model import GraphModel
from higpt_kit.training.corpus import Episodes
from higpt_kit.training.episodes import PairEpisode
from higpt_kit.training.loop import Stage
from higpt_kit.training.losses import contrast
from higpt_kit.training.pretrain_stage import PretrainTask, pretrain_stage

_MASKED = 0.15


class TextTask(PretrainTask):
    def __init__(self, model: GraphModel, text_width: int, encoder: TextEncoder, config: Config) -> None:
        super().__init__(model, text_width, config)
        self.encoder = encoder
        self.reader = encoder.model.float()
        if encoder.tokenizer.mask_token_id is None:
            raise InputError(
                f"text.steps: {encoder.ref.name} has no mask token, so it can't be trained this way. Set text.steps=0."
            )
        width = self._embeddings().shape[1]
        self.from_graph = nn.Linear(len(model.encoder.blank), width)
        self.guess = nn.Linear(width, width)

    def _embeddings(self) -> Tensor:
        return self.reader[0].auto_model.get_input_embeddings().weight

    def _read(self, texts: Sequence[str], mask: bool = False) -> tuple[dict[str, Any], Tensor, Tensor]:
        """The encoder's outputs; and the true tokens, with which of them were masked."""
        features = self.encoder.features(list(texts))
        tokenizer = self.reader.tokenizer
        tokens = features["input_ids"]
        chance = torch.rand(tokens.shape, device=tokens.device).masked_fill(
            torch.isin(tokens, tokens.new_tensor(tokenizer.all_special_ids)), 1
        )
        masked = mask & (chance < 1) & ((chance < _MASKED) | (chance == chance.min()))
        features["input_ids"] = tokens.masked_fill(masked, tokenizer.mask_token_id)
        return self.reader(features), tokens, masked

    def _pairs(self, episode: PairEpisode, chosen: Array, weights: Array, masked: Array) -> dict[str, Tensor]:
        rows = episode.rows[chosen]
        vectors = episode.vectors
        nodes, first, at = np.unique(rows.ends[:, 0], return_index=True, return_inverse=True)
        read, tokens, hidden = self._read([vectors.nodes.nodes.words(node) for node in nodes], mask=True)
        texts = self.encoder.pooled(read)
        descriptions = self.encoder.pooled(self._read(vectors.texts[0])[0])
        losses, states = self.edge_losses(episode, chosen, weights, None, Fresh(nodes, texts, descriptions))

        # The evidence compares ends with descriptions directly, so the encoder's own geometry is trained too.
        ends = texts[tensor(at.reshape(-1, 2), self)].sum(dim=1)
        relation = tensor(rows.relation[:, 0], self)
        direct = contrast(ends, descriptions, relation, self.settings.temperature) * tensor(weights, self)
        losses["description"] = losses["description"] + self.settings.description * direct.mean()
        if hidden.any():
            from_graph = self.from_graph(states[:, 0].flatten(0, 1)[tensor(first, self)])[:, None]
            logits = self.guess((read["token_embeddings"] + from_graph)[hidden]) @ self._embeddings().T
            losses["reconstruction"] = self.settings.reconstruction * nn.functional.cross_entropy(
                logits, tokens[hidden]
            )
        return losses


def text_stage(model: GraphModel, text_width: int, encoder: TextEncoder, practice: Episodes, config: Config) -> Stage:
    stage = pretrain_stage(TextTask(model, text_width, encoder, config), practice, config)
    return replace(stage, name="text", steps=config.text.steps, rates={"reader.": config.text.learning_rate})

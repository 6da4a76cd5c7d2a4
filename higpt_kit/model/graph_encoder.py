"""From sampled neighbourhoods to one state a node."""

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import Array
from higpt_kit.config import EncoderSettings
from higpt_kit.graph.sampler import Neighbourhoods
from higpt_kit.model.relation_layer import RelationLayer
from higpt_kit.model.vectors import Vectors


def tensor(array: Array, like: nn.Module) -> Tensor:
    return torch.as_tensor(np.ascontiguousarray(array), device=next(like.parameters()).device)


class GraphEncoder(nn.Module):
    def __init__(self, text_width: int, settings: EncoderSettings) -> None:
        super().__init__()
        hidden, self.gain = settings.hidden, text_width**0.5  # unit vectors have small entries
        self.text, self.kind, self.label = (nn.Linear(text_width, hidden, bias=False) for _ in range(3))
        self.blank = nn.Parameter(torch.zeros(hidden))
        self.norm = nn.LayerNorm(hidden)
        self.layers = nn.ModuleList(
            RelationLayer(text_width, hidden, settings.rank, settings.dropout) for _ in range(settings.layers)
        )

    def forward(self, around: Neighbourhoods, vectors: Vectors, masked: Array | None = None) -> Tensor:
        """[asked nodes, hidden]. The text of the `masked` nodes is withheld wherever they appear."""
        nodes = vectors.nodes
        x = self.text(tensor(nodes.raw(around.nodes), self))
        if masked is not None:
            x = torch.where(tensor(np.isin(around.nodes, masked), self)[:, None], self.blank, x)
        labels = nn.functional.pad(self.label(tensor(vectors.labels, self)), (0, 0, 1, 0))
        x = x + self.kind(tensor(nodes.types, self)).index_select(0, tensor(nodes.nodes.type[around.nodes], self))
        x = self.norm(self.gain * (x + labels.index_select(0, tensor(around.label + 1, self))))
        descriptions = tensor(vectors.relations, self)
        for layer, hop in zip(self.layers, around.hops, strict=True):
            x = layer(x, *(tensor(part, self) for part in (hop.own, hop.sender, hop.receiver, hop.arm)), descriptions)
        return x.index_select(0, tensor(around.asked, self))

"""From sampled neighbourhoods to one state a node."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import Array, find
from higpt_kit.config import EncoderSettings
from higpt_kit.features.vectors import Vectors, codes
from higpt_kit.graph.sampler import Neighbourhoods
from higpt_kit.models.relation_layer import RelationLayer


def tensor(array: Array, like: nn.Module) -> Tensor:
    """On the module's device; and never in float64, which Apple's MPS lacks."""
    dtype = np.float32 if array.dtype == np.float64 else None
    return torch.as_tensor(np.ascontiguousarray(array, dtype), device=next(like.parameters()).device)


@dataclass(frozen=True)
class Fresh:
    """Vectors straight from a text encoder that is being trained, in place of the stored ones."""

    nodes: Array  # sorted
    texts: Tensor  # [nodes, width]
    descriptions: Tensor  # [relations, width]


class Messages(NamedTuple):
    """One hop of a sampled neighbourhood."""

    own: Tensor  # [inner nodes] each one's position among the outer nodes
    sender: Tensor  # [messages] position among the outer nodes
    receiver: Tensor  # [messages] position among the inner nodes
    edge_type: Tensor  # [messages]: 2 × the relation, plus 1 where the receiver is its target


class GraphEncoder(nn.Module):
    """A subclass that replaces `make_layer` and `run_layer` passes messages in its own way."""

    def __init__(self, text_width: int, settings: EncoderSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        self.gain = text_width**0.5  # unit vectors have small entries
        self.text, self.kind, self.label = (nn.Linear(text_width, hidden, bias=False) for _ in range(3))
        self.lookup = settings.weights_from == "lookup"
        self.blank = nn.Parameter(torch.zeros(hidden))
        self.norm = nn.LayerNorm(hidden)
        self.layers = nn.ModuleList(self.make_layer(text_width, settings) for _ in range(settings.layers))

    def make_layer(self, text_width: int, settings: EncoderSettings) -> nn.Module:
        return RelationLayer(text_width, settings.hidden, settings.rank, settings.dropout)

    def run_layer(self, layer: nn.Module, x: Tensor, hop: Messages, descriptions: Tensor) -> Tensor:
        """From the states of a hop's outer nodes, [outer, hidden], to those of its inner ones."""
        return layer(x, *hop, descriptions)

    def codes(self, vectors: Vectors) -> Array:
        """What the relations' weights are generated from. As a control, a lookup table: a meaningless code for each."""
        return codes(vectors.texts[0], vectors.relations.shape[1]) if self.lookup else vectors.relations

    def forward(
        self, around: Neighbourhoods, vectors: Vectors, masked: Array | None = None, fresh: Fresh | None = None
    ) -> Tensor:
        """[asked nodes, hidden]. The text of the `masked` nodes is withheld wherever they appear."""
        nodes = vectors.nodes
        x, descriptions = tensor(nodes.raw(around.nodes), self), tensor(self.codes(vectors), self)
        if fresh is not None:
            at = tensor(find(fresh.nodes, around.nodes), self)
            descriptions = fresh.descriptions
            x = torch.where(at[:, None] >= 0, fresh.texts[at], x)
        x = self.text(x)
        if masked is not None:
            x = torch.where(tensor(np.isin(around.nodes, masked), self)[:, None], self.blank, x)
        labels = nn.functional.pad(self.label(tensor(vectors.labels, self)), (0, 0, 1, 0))
        x = x + self.kind(tensor(nodes.types, self)).index_select(0, tensor(nodes.nodes.type[around.nodes], self))
        x = self.norm(self.gain * (x + labels.index_select(0, tensor(around.label + 1, self))))
        for layer, hop in zip(self.layers, around.hops, strict=True):
            messages = Messages(*(tensor(getattr(hop, name), self) for name in Messages._fields))
            x = self.run_layer(layer, x, messages, descriptions)
        return x.index_select(0, tensor(around.asked, self))

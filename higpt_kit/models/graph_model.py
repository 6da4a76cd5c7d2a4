"""Everything on the graph side that has weights, and its calibration."""

from typing import Annotated

import numpy as np
from pydantic import PlainSerializer
from scipy.special import log_softmax
from torch import nn

from higpt_kit.arrays import Array
from higpt_kit.config import EncoderSettings
from higpt_kit.extensions import load_extension
from higpt_kit.models.graph_encoder import GraphEncoder
from higpt_kit.models.heads import NodeCorrection, NodeEvidenceHead, PairCorrection, PairEvidenceHead
from higpt_kit.yamlfile import Strict


class GraphModel(nn.Module):
    def __init__(self, text_width: int, settings: EncoderSettings) -> None:
        super().__init__()
        self.node_head = NodeEvidenceHead()
        self.pair_head = PairEvidenceHead()
        encoder = load_extension("encoder.module", settings.module, GraphEncoder) if settings.module else GraphEncoder
        self.encoder = encoder(text_width, settings)
        self.node_correction = NodeCorrection(text_width, settings.hidden)
        self.pair_correction = PairCorrection(text_width, settings.hidden)


class Weights(Strict):
    """How one task's scores combine, for candidates that training knew or for new ones. Fitted on validation data."""

    correction: float = 0.0  # the encoder's correction, added to the evidence
    rank_weight: float = 0.0  # in judging, of the ranking scores less their centre
    rank_centre: float = 0.0
    graph_scale: float = 1.0
    graph_bias: float = 0.0  # on `yes`
    llm_scale: float = 1.0
    llm_bias: float = 0.0
    llm_share: float = 0.0  # in `full`
    knowledge: float = 0.25  # on the likelihood of example sentences; only inference about new relations uses it


class Calibration(Strict):
    # The texts of the relations and labels that training knew.
    familiar: Annotated[frozenset[str], PlainSerializer(lambda texts: sorted(texts))] = frozenset()
    weights: dict[str, Weights] = {}  # by "task seen" and "task new"
    transfer: float = 1.0  # how much of the pair head's perceptron applies to a relation that training did not know

    def of(self, task: str, familiar: bool) -> Weights:
        return self.weights.get(key(task, familiar), Weights())

    def setting(self, name: str, task: str, familiar: Array) -> Array:
        """One of the weights, for each question."""
        seen, new = (getattr(self.of(task, side), name) for side in (True, False))
        return np.where(familiar, seen, new).astype(np.float32)

    def log_probabilities(self, system: str, task: str, familiar: Array, logits: Array) -> Array:
        """From the [questions, places] logits of `graph` or `llm`."""
        scale, bias = (self.setting(f"{system}_{name}", task, familiar)[:, None] for name in ("scale", "bias"))
        return log_softmax(scale * logits.astype(np.float64) + bias * (np.arange(logits.shape[1]) == 0), axis=1)

    def with_weights(self, task: str, familiar: bool, **values: float) -> Calibration:
        changed = {key(task, familiar): self.of(task, familiar).model_copy(update=values)}
        return self.model_copy(update={"weights": self.weights | changed})


def key(task: str, familiar: bool) -> str:
    return f"{task} {'seen' if familiar else 'new'}"

"""The node head and the pair head. Each scores a candidate from evidence, and adds a correction from the encoder."""

import torch
from torch import Tensor, nn

from higpt_kit.model.evidence import described, labels
from higpt_kit.model.evidence.pairs import END, PAIR, WIDTHS

INFER, JUDGE, RANK_SOURCE, RANK_TARGET = range(4)  # the pair head's outputs


def _mlp(*widths: int) -> nn.Sequential:
    """A perceptron that starts by adding nothing."""
    layers: list[nn.Module] = []
    for inputs, outputs in zip(widths[:-2], widths[1:-1], strict=True):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    last = nn.Linear(*widths[-2:])
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(*layers, last)


class NodeEvidenceHead(nn.Module):
    prior: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("prior", torch.tensor([*labels.PRIOR.values(), *[0.0] * labels.SUPPORT]))
        self.weigh = _mlp(labels.SUPPORT, 16, len(self.prior))
        self.correct = _mlp(len(self.prior), 32, 1)

    def forward(self, evidence: Tensor) -> Tensor:
        """From [..., figures] to [...]. How much each figure weighs depends on how much stands behind it."""
        weights = self.prior + 0.3 * self.weigh(evidence[..., -labels.SUPPORT :])
        return (evidence * weights).sum(dim=-1) + self.correct(evidence / 3)[..., 0]


class PairEvidenceHead(nn.Module):
    prior: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("prior", torch.tensor(list(described.PRIOR.values())))
        self.shift = nn.Parameter(torch.zeros_like(self.prior))
        self.linear = _mlp(2 * END + PAIR + 1, 3)
        self.correct = _mlp(2 * END + PAIR + 1, 64, 32, 3)

    def forward(self, evidence: Tensor) -> Tensor:
        """From [..., figures] to [..., 4]. One network reads each triple from both ends."""
        words, source, target, pair = evidence.split(WIDTHS, dim=-1)
        fit = (words @ (self.prior + 0.3 * self.shift))[..., None]
        # The words' weights are for relations without edges, so only those teach them.
        fit = torch.where(pair[..., :1] > 0, fit.detach(), fit)
        both = torch.stack([torch.cat([*ends, pair, fit / 4], dim=-1) for ends in ((source, target), (target, source))])
        from_source, from_target = self.linear(both) + self.correct(both)
        shared = (from_source[..., :2] + from_target[..., :2]) / 2 + fit * fit.new_tensor([1.0, 0.2])
        return torch.cat([shared, from_source[..., 2:], from_target[..., 2:]], dim=-1)


class NodeCorrection(nn.Module):
    def __init__(self, text_width: int, hidden: int) -> None:
        super().__init__()
        self.query, self.label = (
            _mlp(hidden, hidden),
            nn.Sequential(nn.LayerNorm(text_width), nn.Linear(text_width, hidden)),
        )

    def forward(self, states: Tensor, labels: Tensor, candidates: Tensor) -> Tensor:
        """[questions, places], from states [questions, hidden] and all the labels' vectors."""
        return (self.query(states) @ self.label(labels).T).gather(1, candidates.clamp(min=0)) * states.shape[1] ** -0.5


class PairCorrection(nn.Module):
    def __init__(self, text_width: int, hidden: int) -> None:
        super().__init__()
        self.generate = nn.Sequential(nn.LayerNorm(text_width), _mlp(text_width, 64, 3 * hidden))
        self.left, self.right = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
        self.mix = nn.Parameter(torch.ones(3, 4))

    def forward(self, states: Tensor, source: Tensor, relation: Tensor, target: Tensor, descriptions: Tensor) -> Tensor:
        """[triples, 4]; `source` and `target` index the states, and `relation` the descriptions."""
        weights = self.generate(descriptions).view(len(descriptions), 3, -1)
        alone = [(states @ weights[:, side].T)[end, relation] for side, end in enumerate((source, target))]
        together = self.left(states).index_select(0, source) * self.right(states).index_select(0, target)
        terms = torch.stack([*alone, (together * weights[:, 2].index_select(0, relation)).sum(dim=1)], dim=1)
        return terms @ self.mix * states.shape[1] ** -0.5

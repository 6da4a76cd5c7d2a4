"""The node head and the pair head. Each scores a candidate from evidence, and adds a correction from the encoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from higpt_kit.features import labels
from higpt_kit.features.priors import BLIND, END, JUDGING, KNOTS, LINK_WITHOUT_EDGES, PAIR, WIDTHS, WORDS
from higpt_kit.tasks.rows import JUDGE, RANK_SOURCE


def _mlp(*widths: int) -> nn.Sequential:
    """A perceptron that starts by adding nothing."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    last = nn.Linear(widths[-2], widths[-1])
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(*layers, last)


def _nearness(log_count: Tensor, knots: Sequence[int]) -> Tensor:
    """From [..., 1], a quarter of log(1 + count), to [..., knots] weights that interpolate between the knots."""
    at = log_count.new_tensor(knots).log1p() / 4
    passed = ((log_count - at[:-1]) / at.diff()).clamp(0, 1)
    return -nn.functional.pad(nn.functional.pad(passed, (1, 0), value=1.0), (0, 1)).diff()


class NodeEvidenceHead(nn.Module):
    prior: Tensor  # [knots, figures]

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer(
            "prior", nn.functional.pad(torch.tensor(list(labels.PRIOR.values())).T, (0, labels.SUPPORT))
        )
        self.weigh = _mlp(labels.SUPPORT, 16, self.prior.shape[1])
        self.correct = _mlp(self.prior.shape[1], 32, 1)

    def forward(self, evidence: Tensor, trust: Tensor | float = 1.0) -> Tensor:
        """From [..., figures] to [...]. What training adds to the prior suits its own labels, so `trust` scales it."""
        prior = (evidence * (_nearness(evidence[..., -1:], labels.KNOTS) @ self.prior)).sum(dim=-1)
        learnt = (
            0.3 * (evidence * self.weigh(evidence[..., -labels.SUPPORT :])).sum(dim=-1)
            + self.correct(evidence / 3)[..., 0]
        )
        return prior + trust * learnt


class PairEvidenceHead(nn.Module):
    """Linear in the evidence while a relation has few edges, as little can be learnt of that case from one graph.

    A perceptron joins in as edges accumulate.
    """

    prior: Tensor  # [knots, 2, figures + 1]

    def __init__(self) -> None:
        super().__init__()
        figures = WORDS | END | PAIR
        blind, from_words = (torch.tensor([name in some for name in figures]) for some in (BLIND, WORDS))
        weights, prior = torch.tensor(list(figures.values())).T, []
        for words, observed, *biases in KNOTS.values():
            factor = torch.where(from_words, words, torch.where(blind, 1.0, observed))
            prior.append(torch.cat([weights * factor, torch.tensor(biases)[:, None]], dim=1))
        prior[0][1] = torch.tensor([LINK_WITHOUT_EDGES.get(name, 0.0) for name in (*figures, "bias")])
        self.register_buffer("prior", torch.stack(prior))
        self.shift = nn.Parameter(torch.zeros_like(self.prior))
        self.judging = nn.Parameter(torch.zeros(len(KNOTS), 3))
        self.log_scale = nn.Parameter(torch.zeros(len(KNOTS), 2))
        self.correct = _mlp(2 * len(END) + len(PAIR) + 1, 64, 32, 3)

    def penalty(self) -> Tensor:
        """How far the linear weights have left their prior. Biases are free, and the last knot nearly."""
        moved = self.shift[..., :-1].square().sum(dim=(1, 2))
        return moved[:-1].sum() + 0.01 * moved[-1]

    def forward(self, evidence: Tensor, trust: Tensor | float = 1.0) -> Tensor:
        """From [..., figures] to [..., 4]. In ranking, `trust` is the perceptron's against that of the rules."""
        words, source, target, pair = evidence.split(WIDTHS, dim=-1)
        near = _nearness(pair[..., :1], list(KNOTS))
        figures = torch.cat([words, source + target, pair, torch.ones_like(pair[..., :1])], dim=-1)
        at_knots = (figures @ (self.prior + 0.3 * self.shift).flatten(0, 1).T).unflatten(-1, (-1, 2))
        at_knots = at_knots * (0.3 * self.log_scale).exp()
        fit, link = (near[..., None] * at_knots).sum(dim=-2).unbind(dim=-1)

        # One network reads each triple from both ends.
        said = (words @ self.prior[0, 0, : len(WORDS)])[..., None] / 5
        both = torch.stack([torch.cat([*ends, pair, said], dim=-1) for ends in ((source, target), (target, source))])
        added, enough = self.correct(both), near[..., -1] + 0.3 * near[..., -2]
        # Linking is learnt against ends drawn by frequency, so frequency is what it lacks for ranking.
        ranks = 5 * both[..., 0] + (fit / 2 + link).detach() + 3 * trust * added[..., 2]
        # Training hides an asked edge's mirror and inverse, so it never learns how much such an edge says.
        ranks = ranks + (1 - trust) * 4 * pair[..., list(PAIR).index("edge_confidence")] ** 2
        fit, link = fit + enough * added[..., 0].mean(dim=0), link + enough * added[..., 1].mean(dim=0)
        # A relation holds if the two are linked, and by this relation: the log-odds of that product.
        weights = near @ (fit.new_tensor(JUDGING) + 0.5 * self.judging)
        which = weights[..., 0] * fit + weights[..., 1] * pair[..., 1] + weights[..., 2]
        judge = which + link - torch.logsumexp(torch.stack([torch.zeros_like(fit), which, link]), dim=0)
        return torch.stack([fit, judge, *ranks], dim=-1)


def with_ranks(scores: Tensor, weight: Tensor | float, centre: Tensor | float) -> Tensor:
    """The judging score of [..., 4] outputs, with the ranking scores added: they know which ends are common."""
    return scores[..., JUDGE] + weight * (scores[..., RANK_SOURCE:].mean(dim=-1) - centre)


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

"""The node head and the pair head. Each scores a candidate from features, and adds a correction from the encoder."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from higpt_kit.features.priors import LABEL_KNOTS, PAIR_KNOTS, PRIORS
from higpt_kit.tasks.rows import JUDGE, RANK_SOURCE

PAIR_GROUPS = ("description", "end", "end", "pair")
_WIDTHS = [len(PRIORS[group]) for group in PAIR_GROUPS]
_SUPPORT = len(PRIORS["support"])
_STEP = 0.3  # how far a unit of a trained parameter moves a weight from its prior
_JUDGING_STEP = 0.5
_LAST_KNOT_PENALTY = 0.01
_FEW_EDGES_TRUST = 0.3  # in the perceptron, at the last knot but one
_TYPICAL_LOGIT = 5  # by which a logit is divided to become an input
_RANKING_GAIN = 3  # on the perceptron's output, as ranking logits span a wider range
_MIRROR_LOGIT = 16  # of an edge that always comes with the asked one


def _table(key: str, *groups: str) -> Tensor:
    """One entry of the priors, for each feature of some groups."""
    return torch.tensor([row[key] for group in groups for row in PRIORS[group].values()], dtype=torch.float32)


def _column(values: Tensor, group: str, name: str) -> Tensor:
    return values[..., list(PRIORS[group]).index(name)]


def _mlp(*widths: int) -> nn.Sequential:
    """A perceptron that starts by adding nothing."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    last = nn.Linear(widths[-2], widths[-1])
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(*layers, last)


def interpolation(log_count: Tensor, knots: Sequence[int]) -> Tensor:
    """From [...], log(1 + count), to [..., knots] weights that sum to 1."""
    at = log_count.new_tensor(knots).log1p()
    passed = ((log_count[..., None] - at[:-1]) / at.diff()).clamp(0, 1)
    return -nn.functional.pad(nn.functional.pad(passed, (1, 0), value=1.0), (0, 1)).diff()


class NodeEvidenceHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Buffer(_table("scale", "label", "support"))
        self.prior = nn.Buffer(nn.functional.pad(_table("weight", "label").T, (0, _SUPPORT)))  # [knots, features]
        self.weigh = _mlp(_SUPPORT, 16, len(self.scale))
        self.correct = _mlp(len(self.scale), 32, 1)

    def forward(self, features: Tensor, trust: Tensor | float = 1.0) -> Tensor:
        """From [..., features] to [...]. What training adds to the prior suits its own labels, so `trust` scales it."""
        scaled = features * self.scale
        learnt = _STEP * (scaled * self.weigh(scaled[..., -_SUPPORT:])).sum(dim=-1) + self.correct(scaled)[..., 0]
        near = interpolation(_column(features[..., -_SUPPORT:], "support", "log_examples"), LABEL_KNOTS)
        return (scaled * (near @ self.prior)).sum(dim=-1) + trust * learnt


class PairEvidenceHead(nn.Module):
    """Linear in the features while a relation has few edges, as little can be learnt of that case from one graph.

    A perceptron joins in as edges accumulate. `fit` is the logit of this relation against others, and `link` that of
    the two nodes being linked at all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.scale: Tensor = nn.Buffer(_table("scale", *PAIR_GROUPS))
        weights = [_table(logit, "description", "end", "pair", "constant").T for logit in ("fit", "link")]
        self.prior: Tensor = nn.Buffer(torch.stack(weights, dim=1))  # [knots, 2, features of one end + 1]
        self.judging_prior: Tensor = nn.Buffer(_table("weight", "judging").T.contiguous())  # [knots, 3]
        self.shift = nn.Parameter(torch.zeros_like(self.prior))
        self.judging = nn.Parameter(torch.zeros_like(self.judging_prior))
        self.log_scale = nn.Parameter(torch.zeros(len(PAIR_KNOTS), 2))
        self.correct = _mlp(sum(_WIDTHS[1:]) + 1, 64, 32, 3)

    @property
    def description_weights(self) -> dict[str, float]:
        """The prior's, for a relation with no edges. `PairFeatures` compares rival relations by them."""
        weights = self.scale[: _WIDTHS[0]] * self.prior[0, 0, : _WIDTHS[0]]
        return dict(zip(PRIORS["description"], weights.tolist(), strict=True))

    def penalty(self) -> Tensor:
        """How far the linear weights have left their prior. Biases are free, and the last knot nearly."""
        moved = self.shift[..., :-1].square().sum(dim=(1, 2))
        return moved[:-1].sum() + _LAST_KNOT_PENALTY * moved[-1]

    def linear(self, scaled: Tensor, near: Tensor) -> Tensor:
        """[..., 2]: `fit` and `link` without the perceptron, from scaled features and their weights on the knots."""
        words, source, target, pair = scaled.split(_WIDTHS, dim=-1)
        inputs = torch.cat([words, source + target, pair, torch.ones_like(pair[..., :1])], dim=-1)
        weights = (self.prior + _STEP * self.shift) * (_STEP * self.log_scale[..., None]).exp()
        return (near[..., None] * (inputs @ weights.flatten(0, 1).T).unflatten(-1, (-1, 2))).sum(dim=-2)

    def forward(self, features: Tensor, trust: Tensor | float = 1.0, transfer: Tensor | float = 1.0) -> Tensor:
        """From [..., features] to [..., 4].

        The perceptron is scaled by `transfer` in judging and inference, and by `trust` in ranking, against the rules.
        """
        _, *raw_ends, raw_pair = features.split(_WIDTHS, dim=-1)
        scaled = features * self.scale
        words, source, target, pair = scaled.split(_WIDTHS, dim=-1)
        near = interpolation(_column(raw_pair, "pair", "log_edges"), PAIR_KNOTS)
        fit, link = self.linear(scaled, near).unbind(dim=-1)

        # One network reads each triple from both ends.
        said = (words @ self.prior[0, 0, : _WIDTHS[0]])[..., None] / _TYPICAL_LOGIT
        both = torch.stack([torch.cat([*ends, pair, said], dim=-1) for ends in ((source, target), (target, source))])
        added_fit, added_link, added_rank = self.correct(both).unbind(dim=-1)
        # Linking is learnt against ends drawn by frequency, so frequency is what it lacks for ranking.
        ranks = _column(torch.stack(raw_ends), "end", "expected") + (fit / 2 + link).detach()
        ranks = ranks + _RANKING_GAIN * trust * added_rank
        # Training hides an asked edge's mirror and inverse, so it never learns how much such an edge says.
        ranks = ranks + (1 - trust) * _MIRROR_LOGIT * _column(raw_pair, "pair", "edge_confidence") ** 2
        enough = transfer * (near[..., -1] + _FEW_EDGES_TRUST * near[..., -2])
        fit = fit + enough * added_fit.mean(dim=0)
        link = link + enough * added_link.mean(dim=0)
        # A relation holds if the two are linked, and by this relation: the log-odds of that product.
        on_fit, on_lead, bias = (near @ (self.judging_prior + _JUDGING_STEP * self.judging)).unbind(dim=-1)
        which = on_fit * fit + on_lead * _column(pair, "pair", "lead_over_rivals") + bias
        judge = which + link - torch.logsumexp(torch.stack([torch.zeros_like(fit), which, link]), dim=0)
        return torch.stack([fit, judge, *ranks], dim=-1)


def with_ranks(scores: Tensor, weight: Tensor | float, centre: Tensor | float) -> Tensor:
    """The judging score of [..., 4] outputs, with the ranking scores added: they know which ends are common."""
    return scores[..., JUDGE] + weight * (scores[..., RANK_SOURCE:].mean(dim=-1) - centre)


class NodeCorrection(nn.Module):
    def __init__(self, text_width: int, hidden: int) -> None:
        super().__init__()
        self.query = _mlp(hidden, hidden)
        self.label = nn.Sequential(nn.LayerNorm(text_width), nn.Linear(text_width, hidden))

    def forward(self, states: Tensor, labels: Tensor, candidates: Tensor) -> Tensor:
        """[questions, places], from states [questions, hidden] and all the labels' vectors."""
        return (self.query(states) @ self.label(labels).T).gather(1, candidates.clamp(min=0)) * states.shape[1] ** -0.5


class PairCorrection(nn.Module):
    def __init__(self, text_width: int, hidden: int) -> None:
        super().__init__()
        self.generate = nn.Sequential(nn.LayerNorm(text_width), _mlp(text_width, 64, 3 * hidden))
        self.left = nn.Linear(hidden, hidden)
        self.right = nn.Linear(hidden, hidden)
        self.mix = nn.Parameter(torch.ones(3, 4))

    def forward(self, states: Tensor, source: Tensor, relation: Tensor, target: Tensor, descriptions: Tensor) -> Tensor:
        """[triples, 4]; `source` and `target` index the states, and `relation` the descriptions."""
        weights = self.generate(descriptions).view(len(descriptions), 3, -1)
        alone = [(states @ weights[:, side].T)[end, relation] for side, end in enumerate((source, target))]
        together = self.left(states).index_select(0, source) * self.right(states).index_select(0, target)
        terms = torch.stack([*alone, (together * weights[:, 2].index_select(0, relation)).sum(dim=1)], dim=1)
        return terms @ self.mix * states.shape[1] ** -0.5

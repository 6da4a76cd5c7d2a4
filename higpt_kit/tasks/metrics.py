"""Metrics with intervals. Each takes weights [resamples, questions] and gives one value a resample."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from higpt_kit.arrays import Array, groups_of

RESAMPLES = 400
_RESAMPLED = 20_000
Metric = Callable[[Array, Array], Array]  # from some questions' positions and their weights


def credit(scores: Array, answer: Array) -> Array:
    """[questions]: 1 for a right answer; an answer tied with others gets its share."""
    top = scores == scores.max(axis=1, keepdims=True)
    return top[np.arange(len(scores)), answer] / top.sum(axis=1)


def rank_range(scores: Array, answer: int) -> tuple[int, int]:
    """The best and the worst rank that the answer can have, given ties."""
    return int((scores > scores[answer]).sum()) + 1, int((scores >= scores[answer]).sum())


def reciprocal_rank(best: Array, worst: Array) -> Array:
    """The expectation when ties fall at random."""
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, worst.max(initial=0) + 1))])
    return (harmonic[worst] - harmonic[best - 1]) / (worst - best + 1)


def hits(best: Array, worst: Array, within: int) -> Array:
    return np.clip((within - best + 1) / (worst - best + 1), 0, 1)


def mean(values: Array) -> Metric:
    return lambda rows, weights: weights @ values[rows] / weights.sum(axis=1)


def found_in_top(scores: Array, relevant: Array, within: int) -> float:
    """How many of the `relevant`, a mask, are expected among the best scores when ties fall at random."""
    if len(scores) <= within:
        return float(relevant.sum())
    last = np.partition(scores, -within)[-within]
    above = scores > last
    return float(relevant[above].sum() + (within - above.sum()) * relevant[scores == last].mean())


def weighted_mean(values: Array, weight: Array) -> Metric:
    return lambda rows, weights: weights @ (values * weight)[rows] / (weights @ weight[rows])


def _sum_by(key: Array, size: int, weights: Array) -> Array:
    return (sparse.csr_array((np.ones(len(key)), (key, np.arange(len(key)))), shape=(size, len(key))) @ weights.T).T


def _by_score(scores: Array, positive: Array, weights: Array) -> tuple[Array, Array]:
    """The weight of the positives and of the negatives at each distinct score, highest first."""
    distinct, level = np.unique(-scores, return_inverse=True)
    both = _sum_by(level + len(distinct) * ~positive, 2 * len(distinct), weights)
    return both[:, : len(distinct)], both[:, len(distinct) :]


def auc(scores: Array, positive: Array) -> Metric:
    def metric(rows: Array, weights: Array) -> Array:
        true, false = _by_score(scores[rows], positive[rows], weights)
        return (false * (true.cumsum(axis=1) - true / 2)).sum(axis=1) / true.sum(axis=1) / false.sum(axis=1)

    return metric


def average_precision(scores: Array, positive: Array) -> Metric:
    def metric(rows: Array, weights: Array) -> Array:
        true, false = _by_score(scores[rows], positive[rows], weights)
        return (true * true.cumsum(axis=1) / (true + false).cumsum(axis=1)).sum(axis=1) / true.sum(axis=1)

    return metric


def macro_f1(predicted: Array, truth: Array) -> Metric:
    """Over the classes that are true of some question or predicted for one."""

    def metric(rows: Array, weights: Array) -> Array:
        classes, (said, true) = np.unique(np.stack([predicted[rows], truth[rows]]), return_inverse=True)
        right = _sum_by(true, len(classes), weights * (said == true))
        return (2 * right / (_sum_by(said, len(classes), weights) + _sum_by(true, len(classes), weights))).mean(axis=1)

    return metric


def r2(predicted: Array, truth: Array) -> Metric:
    error = (predicted - truth) ** 2
    centred = truth - truth.mean()

    def metric(rows: Array, weights: Array) -> Array:
        spread = weights @ centred[rows] ** 2 - (weights @ centred[rows]) ** 2 / weights.sum(axis=1)
        return 1 - weights @ error[rows] / spread

    return metric


class Bootstrap:
    """Averages a metric over groups (relations), resampling both them and their questions.

    Systems that share one get the same resamples, so their differences are paired. Resample 0 is the data as it is.
    """

    def __init__(self, rows: Array, group: Array) -> None:
        rng = np.random.default_rng(0)
        self.size = len(rows)
        self.groups = {key: rows[members] for key, members in groups_of(group[rows])}
        # Exponential weights (the Bayesian bootstrap) never leave a group without positives.
        self.weights = [
            np.vstack([np.ones(len(part)), rng.exponential(size=(RESAMPLES, len(part)))])
            for part in self.groups.values()
        ]
        even = np.full(len(self.groups), 1 / len(self.groups))
        self.shares = np.vstack([even, rng.multinomial(len(even), even, RESAMPLES) / len(even)])

    def __call__(self, metric: Metric) -> tuple[Array, dict[int, float]]:
        """The [1 + RESAMPLES] values, and each group's own."""
        each = np.stack(
            [metric(rows, weights) for rows, weights in zip(self.groups.values(), self.weights, strict=True)], axis=1
        )
        return (each * self.shares).sum(axis=1), dict(zip(self.groups, each[0].tolist(), strict=True))

    def by_group(self, metric: Metric) -> Array:
        """[groups]: the values with no resampling."""
        return np.array([metric(rows, np.ones((1, len(rows))))[0] for rows in self.groups.values()])


def interval(samples: Array) -> dict[str, float]:
    value = samples[0]
    (low, high) = np.quantile(samples[1:], [0.025, 0.975])
    return {
        "value": round(float(value), 4),
        "low": round(float(min(low, value)), 4),
        "high": round(float(max(high, value)), 4),
    }


def plain(metric: Metric, size: int) -> float:
    return float(metric(np.arange(size), np.ones((1, size)))[0])


def measured(metric: Metric, size: int) -> dict[str, float]:
    """A row's figures for one group of questions. For very many, the interval is scaled from that of a sample."""
    rows = np.sort(np.random.default_rng(0).permutation(size)[:_RESAMPLED])
    samples = Bootstrap(rows, np.zeros(size, int))(metric)[0]
    shifts = np.nan_to_num(samples - samples[0]) * (len(rows) / size) ** 0.5
    return interval(plain(metric, size) + shifts) | {"n": size}

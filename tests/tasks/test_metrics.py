import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics as reference

from higpt_kit.tasks import metrics


@given(st.integers(0, 10_000))
def test_weighted_metrics_equal_scikit_learn(seed):
    rng, rows = np.random.default_rng(seed), np.arange(40)
    scores, true, weights = rng.integers(6, size=40) / 2, rows % 3 == 0, rng.exponential(size=(1, 40))
    said, truth = rng.integers(4, size=(2, 40))
    assert metrics.auc(scores, true)(rows, weights)[0] == pytest.approx(
        reference.roc_auc_score(true, scores, sample_weight=weights[0])
    )
    assert metrics.average_precision(scores, true)(rows, weights)[0] == pytest.approx(
        reference.average_precision_score(true, scores, sample_weight=weights[0])
    )
    assert metrics.macro_f1(said, truth)(rows, weights)[0] == pytest.approx(
        reference.f1_score(truth, said, average="macro", sample_weight=weights[0])
    )


def test_ties_share_the_credit():
    assert metrics.credit(np.array([[1, 1, 0], [1, 1, 0], [0, 0, 2]]), np.array([0, 2, 2])).tolist() == [0.5, 0, 1]
    best, worst = np.array([metrics.rank_range(np.array([5, 9, 5, 5, 1]), 0)]).T
    assert metrics.reciprocal_rank(best, worst)[0] == pytest.approx((1 / 2 + 1 / 3 + 1 / 4) / 3)
    assert metrics.hits(best, worst, 2)[0] == pytest.approx(1 / 3)


def test_figures_and_intervals_are_over_relations():
    group = np.repeat([0, 1, 2], [1000, 10, 10])
    samples, each = metrics.Bootstrap(np.arange(1020), group)(metrics.mean((group == 0) * 1.0))
    assert each == pytest.approx({0: 1, 1: 0, 2: 0})
    found = metrics.interval(samples)
    assert found["value"] == 0.3333 and found["low"] == 0 and found["high"] > 0.6


def test_ties_share_the_places_at_the_top():
    scores, relevant = np.array([9, 5, 5, 5, 1]), np.array([1, 1, 0, 0, 1], bool)
    assert [metrics.found_in_top(scores, relevant, within) for within in (1, 2, 4, 9)] == pytest.approx(
        [1, 4 / 3, 2, 3]
    )


def test_intervals_cover_the_truth_95_times_in_100():
    rng, true = np.random.default_rng(0), np.arange(200) < 100
    bootstrap = metrics.Bootstrap(np.arange(200), np.zeros(200, int))
    draws = {
        0.7: lambda: metrics.mean(rng.random(200) < 0.7),
        norm.cdf(2**-0.5): lambda: metrics.auc(rng.normal(size=200) + true, true),
    }
    for truth, draw in draws.items():
        found = [metrics.interval(bootstrap(draw())[0]) for _ in range(300)]
        assert 0.91 < np.mean([each["low"] <= truth <= each["high"] for each in found]) < 0.98

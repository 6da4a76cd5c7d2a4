import numpy as np
import pytest
import torch

from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.nodes.attention import attend, attend_by_products
from higpt_kit.classic.nodes.scalegnn import ScaleGNN
from higpt_kit.classic.sparse import Pattern
from higpt_kit.config.classic import ScaleSettings
from tests.helpers import communities

CPU = torch.device("cpu")


@pytest.mark.parametrize("function", [attend, attend_by_products])
@pytest.mark.parametrize("slope", [1.0, 0.2])
def test_attention_and_its_gradient_match_dense_attention(function, slope):
    torch.manual_seed(0)
    adjacency = simple_adjacency(31, *communities(30, degree=2).T)  # the last node is isolated
    inputs = [torch.randn(2, 31, width, requires_grad=True) for width in (3, 3, 5)]
    linked = torch.as_tensor(adjacency.toarray())
    scores = torch.nn.functional.leaky_relu(inputs[0] @ inputs[1].mT, slope).masked_fill(linked == 0, -1e9)
    wanted, found = (scores.softmax(dim=2) * linked) @ inputs[2], function(Pattern(adjacency, CPU), *inputs, slope)
    torch.testing.assert_close(found, wanted)
    torch.testing.assert_close(*(torch.autograd.grad(out.sin().sum(), inputs) for out in (found, wanted)))


def scalegnn(variant):
    torch.manual_seed(0)
    model = ScaleGNN(variant, 4, 3, ScaleSettings(cap=8, width=16, dropout=0))
    x = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    return model, model.prepare(x, simple_adjacency(60, *communities(60, degree=2).T), np.arange(60), CPU)


def test_the_filter_keeps_the_best_and_how_many_is_learnt():
    model, given = scalegnn("scalegnn")
    hop, query, key = given[1][1], torch.randn(60, 32), torch.randn(60, 32)
    weights, _ = model._filter(hop, query, key, torch.tensor(3.2))
    for row in range(60):
        own = hop.rows == row
        best = (key[hop.columns[own]] @ query[row]).topk(min(3, int(own.sum()))).indices
        assert set(weights[own].nonzero()[:, 0].tolist()) == set(best.tolist())
        assert weights[own][best].tolist() == pytest.approx([1 / max(len(best), 1)] * len(best))
    before, optimizer = model.kept.detach(), torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(10):
        model(*given)[1].backward()
        optimizer.step()
    assert (model.kept < before - 0.5).all()


@pytest.mark.parametrize(
    ("variant", "idle"),
    [
        ("", set()),
        ("_no_sparsity", set()),
        ("_no_filter", {"keep", "query", "key"}),
        ("_no_low_order", {"low", "balance"}),
        ("_no_fusion", {"mix", "keep", "query", "key"}),
        ("_basic", {"keep", "query", "key", "low", "balance"}),
    ],
)
def test_each_ablation_lacks_its_part(variant, idle):
    model, given = scalegnn(f"scalegnn{variant}")
    scores, penalty = model(*given)
    (scores.square().mean() + penalty).backward()
    assert {
        name.split(".")[0] for name, each in model.named_parameters() if each.grad is None or not each.grad.any()
    } == idle
    assert (penalty > 0.01) == (variant in ("", "_no_low_order"))

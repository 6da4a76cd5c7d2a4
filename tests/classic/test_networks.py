import numpy as np
import pytest
import torch
from scipy import sparse

from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.nodes.attention import attend
from higpt_kit.classic.nodes.networks import Block
from higpt_kit.classic.nodes.scalegnn import ScaleGNN
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.config.classic import ScaleSettings
from tests.helpers import communities

CPU = torch.device("cpu")


def assert_same_with_gradients(found, wanted, inputs):
    torch.testing.assert_close(found, wanted)
    gradients = (torch.autograd.grad(out.sin().sum(), inputs, materialize_grads=True) for out in (found, wanted))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["gat", "graph_transformer"])
def test_fused_attention_and_its_gradient_match_pyg(kind):
    torch.manual_seed(0)
    adjacency = SparseMatrix(simple_adjacency(31, *communities(30, degree=2).T), CPU)  # the last node is isolated
    conv = Block(kind, 12, 0).conv
    x = torch.randn(31, 12, requires_grad=True)
    wanted = conv(x, adjacency.index.as_tensor().long())
    assert_same_with_gradients(attend(conv, x, adjacency), wanted, [x, *conv.parameters()])


@pytest.mark.parametrize("density", [0, 0.3])
def test_sparse_products_and_their_gradients_match_dense_ones(density):
    torch.manual_seed(0)
    pattern = sparse.random_array((7, 11), density=density, format="csr", dtype=np.float32, rng=0)
    matrix = SparseMatrix(pattern, CPU)
    inputs = left, right, x = [torch.randn(size, 3, requires_grad=True) for size in (7, 11, 11)]
    dense = torch.as_tensor(pattern.toarray())
    assert_same_with_gradients(matrix.times(x), dense @ x, [x])
    assert_same_with_gradients(matrix.times(x, matrix.dots(left, right)), (left @ right.T * (dense > 0)) @ x, inputs)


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

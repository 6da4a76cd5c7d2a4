import pytest
import torch

from higpt_kit.models.relation_layer import RelationLayer


def obvious(layer, x, own, sender, receiver, edge_type, descriptions):
    """A node and a message at a time, with a whole matrix for each."""
    down, up, key = layer.hypernetwork(descriptions)
    rows = []
    for position, node in enumerate(own):
        messages = [index for index in range(len(edge_type)) if receiver[index] == position]
        fit = [
            layer.query(x[node]) @ (x[sender[index]] + key[edge_type[index]]) / x.shape[1] ** 0.5 for index in messages
        ]
        total = layer.own(x[node])
        for index, weight in zip(messages, torch.stack(fit).softmax(dim=0) if fit else [], strict=True):
            total = total + weight * x[sender[index]] @ (
                layer.shared.weight.T + down[edge_type[index]] @ up[edge_type[index]]
            )
        rows.append(layer.norm(x[node] + layer.finish(total)))
    return torch.stack(rows)


@pytest.mark.parametrize(("relations", "messages"), [(1, 150), (7, 150), (40, 30), (3, 0)])
def test_it_equals_the_obvious_version(relations, messages):
    torch.manual_seed(relations)
    layer = RelationLayer(text_width=12, hidden=8, rank=3, dropout=0).double()
    torch.nn.init.normal_(layer.hypernetwork.up.weight)
    x = torch.randn(20, 8, dtype=torch.double, requires_grad=True)
    sender, receiver, edge_type = (torch.randint(high, (messages,)) for high in (20, 5, 2 * relations))
    inputs = (
        x,
        torch.tensor([3, 0, 7, 11, 19, 2]),
        sender,
        receiver,
        edge_type,
        torch.randn(relations, 12, dtype=torch.double),
    )
    fast, slow, probe = layer(*inputs), obvious(layer, *inputs), torch.randn(6, 8, dtype=torch.double)
    torch.testing.assert_close(fast, slow)
    leaves = [x, *layer.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad((out * probe).sum(), leaves, materialize_grads=True) for out in (fast, slow))
    )

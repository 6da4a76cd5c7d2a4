"""A meta-path GNN, as a control: weights for each path of relations, so it can't use a relation that it has
not seen.
"""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from higpt_kit.arrays import Array, rank_in_group
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Graph
from higpt_kit.tasks.questions import Questions

_PATHS, _WIDTH, _STEPS, _BATCH, _EXAMPLES = 24, 64, 300, 128, 6000


def path_features(graph: Graph, nodes: NodeVectors, wanted: Array) -> Array:
    """[wanted, paths, 128]: a node's own text, then its mean along the commonest paths of one and two edge types."""
    adjacency = Adjacency(graph)
    weight = 1 / adjacency.count(adjacency.entry_group)

    def step(edge_type: int) -> sparse.csr_array:
        own = adjacency.edge_type == edge_type
        return sparse.csr_array(
            (weight[own].astype(np.float32), (adjacency.node[own], adjacency.other[own])), shape=(adjacency.size,) * 2
        )

    steps = {edge_type: step(edge_type) for edge_type in np.argsort(-adjacency.edge_type_size)[: _PATHS // 2]}
    reach = {(a, b): (steps[a] @ steps[b].sum(axis=1) > 0).sum() for a in steps for b in steps}
    means = [steps[edge_type][wanted] @ nodes.white for edge_type in steps]
    means += [
        steps[a][wanted] @ (steps[b] @ nodes.white) for a, b in sorted(reach, key=reach.__getitem__)[-_PATHS // 2 :]
    ]
    return np.stack([nodes.white[wanted], *means], axis=1)


class MetaPathNetwork(nn.Module):
    """A projection for each path, then attention over the paths, as in HAN."""

    def __init__(self, paths: int, width: int, ends: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Parameter(torch.randn(paths, width, _WIDTH) * 0.5)
        self.attend, self.path_bias = nn.Linear(_WIDTH, 1), nn.Parameter(torch.zeros(paths, 1))
        self.head = nn.Sequential(
            nn.Dropout(0.3), nn.Linear(2 * ends * _WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, classes)
        )

    def forward(self, features: Tensor) -> Tensor:
        """From [questions, ends, paths, width] to [questions, classes]."""
        each = nn.functional.gelu(torch.einsum("qepw,pwh->qeph", features, self.project))
        around = (each * (self.attend(each) + self.path_bias).softmax(dim=2)).sum(dim=2)
        return self.head(torch.cat([each[:, :, 0], around], dim=2).flatten(1))


def metapath_scores(context: Graph, nodes: NodeVectors, questions: Questions, seed: int) -> Array:
    """Train on the context's own labels or edges, and score classify or infer questions: [questions, places]."""
    rng, graph = np.random.default_rng(seed), context
    if questions.task == "classify":
        ends = rng.permutation(np.flatnonzero(context.label >= 0))[:_EXAMPLES, None]
        answer, classes, asked = context.label[ends[:, 0]], len(context.labels), questions.source[:, None]
    else:  # the edges that it trains on are hidden from it, as the asked ones are
        edges, classes = context.edges, len(context.relations)
        most = np.minimum(context.edge_counts // 4 + 1, _EXAMPLES // np.count_nonzero(context.edge_counts))
        chosen = rank_in_group(edges.relation, rng.random(len(edges))) < most[edges.relation]
        graph, answer = context.with_edges(edges[~chosen]), edges.relation[chosen]
        ends, asked = (
            np.stack([edges.source, edges.target], axis=1)[chosen],
            np.stack([questions.source, questions.target], axis=1),
        )
    features, questioned = (
        torch.tensor(path_features(shown, nodes, part.ravel())).unflatten(0, part.shape)
        for shown, part in ((graph, ends), (context, asked))
    )
    torch.manual_seed(seed)
    network = MetaPathNetwork(features.shape[2], features.shape[3], ends.shape[1], classes)
    optimizer = torch.optim.AdamW(network.parameters(), 5e-3, weight_decay=0.05)
    for _ in range(_STEPS):
        batch = rng.integers(len(answer), size=_BATCH)
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(features[batch]), torch.tensor(answer[batch])).backward()
        optimizer.step()
    scores = network.eval()(questioned).detach().numpy()
    return np.where(questions.real, np.take_along_axis(scores, questions.candidates, axis=1), -np.inf)

"""A meta-path GNN, as a control. It has weights for each path, so it can't use a relation that it has not seen."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from higpt_kit.arrays import Array, rank_in_group
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.store import Graph
from higpt_kit.tasks.questions import Questions
from higpt_kit.training.fitting import fit, gradient_step

_PATHS = 24
_WIDTH = 64
_DROPOUT = 0.3
_STEPS = 300
_BATCH = 128
_EXAMPLES = 6000
_LEARNING_RATE = 5e-3
_WEIGHT_DECAY = 0.05


def path_features(graph: Graph, nodes: NodeVectors, wanted: Array) -> Array:
    """[wanted, paths, 128]: a node's own text, then its mean along the commonest paths of one and two edge types."""
    adjacency = Adjacency(graph)
    weight = 1 / adjacency.count(adjacency.entry_group)

    def step(edge_type: int) -> sparse.csr_array:
        own = adjacency.edge_type == edge_type
        entries = adjacency.node[own], adjacency.other[own]
        return sparse.csr_array((weight[own], entries), shape=(adjacency.size,) * 2, dtype=np.float32)

    steps = {edge_type: step(edge_type) for edge_type in np.argsort(-adjacency.edge_type_size)[: _PATHS // 2]}
    reach = {(a, b): (steps[a] @ steps[b].sum(axis=1) > 0).sum() for a in steps for b in steps}
    means = [steps[edge_type][wanted] @ nodes.white for edge_type in steps]
    commonest = sorted(reach, key=reach.__getitem__)[-_PATHS // 2 :]
    means += [steps[a][wanted] @ (steps[b] @ nodes.white) for a, b in commonest]
    return np.stack([nodes.white[wanted], *means], axis=1)


class MetaPathNetwork(nn.Module):
    """A projection for each path, then attention over the paths, as in HAN."""

    def __init__(self, paths: int, width: int, ends: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Parameter(torch.randn(paths, width, _WIDTH) * 0.5)
        self.attend = nn.Linear(_WIDTH, 1)
        self.path_bias = nn.Parameter(torch.zeros(paths, 1))
        self.head = nn.Sequential(
            nn.Dropout(_DROPOUT), nn.Linear(2 * ends * _WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, classes)
        )

    def forward(self, features: Tensor) -> Tensor:
        """From [questions, ends, paths, width] to [questions, classes]."""
        each = nn.functional.gelu(torch.einsum("qepw,pwh->qeph", features, self.project))
        around = (each * (self.attend(each) + self.path_bias).softmax(dim=2)).sum(dim=2)
        return self.head(torch.cat([each[:, :, 0], around], dim=2).flatten(1))


def _features(graph: Graph, nodes: NodeVectors, ends: Array) -> Tensor:
    return torch.tensor(path_features(graph, nodes, ends.ravel())).unflatten(0, ends.shape)


def _logits(x: Tensor, y: Array, classes: int, asked: Tensor, seed: int, rng: np.random.Generator) -> Array:
    torch.manual_seed(seed)
    network = MetaPathNetwork(x.shape[2], x.shape[3], x.shape[1], classes)
    optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)

    def loss() -> Tensor:
        batch = rng.integers(len(y), size=_BATCH)
        return nn.functional.cross_entropy(network(x[batch]), torch.tensor(y[batch]))

    fit(gradient_step(loss, optimizer), range(_STEPS))
    return network.eval()(asked).detach().numpy()


def label_logits(graph: Graph, nodes: NodeVectors, asked: Array, seed: int) -> Array:
    """[asked nodes, labels], after training on the graph's own labels."""
    rng = np.random.default_rng(seed)
    known = rng.permutation(np.flatnonzero(graph.label >= 0))[:_EXAMPLES]
    x = _features(graph, nodes, known[:, None])
    return _logits(x, graph.label[known], len(graph.labels), _features(graph, nodes, asked[:, None]), seed, rng)


def relation_logits(graph: Graph, nodes: NodeVectors, source: Array, target: Array, seed: int) -> Array:
    """[pairs, relations], after training on some of the graph's edges, which are hidden as the asked ones are."""
    rng = np.random.default_rng(seed)
    edges = graph.edges
    most = np.minimum(graph.edge_counts // 4 + 1, _EXAMPLES // np.count_nonzero(graph.edge_counts))
    chosen = rank_in_group(edges.relation, rng.random(len(edges))) < most[edges.relation]
    x = _features(graph.with_edges(edges[~chosen]), nodes, np.column_stack([edges.source, edges.target])[chosen])
    asked = _features(graph, nodes, np.column_stack([source, target]))
    return _logits(x, edges.relation[chosen], len(graph.relations), asked, seed, rng)


def metapath_scores(context: Graph, nodes: NodeVectors, questions: Questions, seed: int) -> Array:
    """[questions, places], for classify or infer questions."""
    if questions.task.answer_kind == "label":
        logits = label_logits(context, nodes, questions.source, seed)
    else:
        logits = relation_logits(context, nodes, questions.source, questions.target, seed)
    return np.where(questions.real, np.take_along_axis(logits, questions.candidates, axis=1), -np.inf)

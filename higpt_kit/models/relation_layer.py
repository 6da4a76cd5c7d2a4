"""Message passing whose weights come from the relations' descriptions."""

import warnings

import torch
from torch import Tensor, nn

from higpt_kit.models.hypernetwork import Hypernetwork, low_rank

warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)  # from importing PyG


class RelationLayer(nn.Module):
    """The message is `x W + x U V`, with U and V from the description. No shape depends on the schema."""

    def __init__(self, text_width: int, hidden: int, rank: int, dropout: float) -> None:
        super().__init__()
        self.hypernetwork = Hypernetwork(text_width, hidden, rank)
        self.shared = nn.Linear(hidden, hidden, bias=False)
        self.query = nn.Linear(hidden, hidden, bias=False)
        self.own = nn.Linear(hidden, hidden, bias=False)
        self.finish = nn.Sequential(nn.GELU(), nn.Dropout(dropout), nn.Linear(hidden, hidden))
        self.norm = nn.LayerNorm(hidden)

    def forward(
        self, x: Tensor, own: Tensor, sender: Tensor, receiver: Tensor, edge_type: Tensor, descriptions: Tensor
    ) -> Tensor:
        """From the outer layer x [outer, hidden] to the inner one, [len(own), hidden]."""
        # PyG takes seconds to import, and a run whose heads answer alone builds this layer but never calls it.
        from torch_geometric.utils import scatter, softmax

        used, relation = torch.unique(edge_type // 2, return_inverse=True)
        edge_type = 2 * relation + edge_type % 2
        down, up, key = self.hypernetwork(descriptions[used])
        inner = x.index_select(0, own)
        sent = x.index_select(0, sender)
        logits = (self.query(inner).index_select(0, receiver) * (sent + key.index_select(0, edge_type))).sum(dim=1)
        weighted = sent * softmax(logits * x.shape[1] ** -0.5, receiver, num_nodes=len(own))[:, None]
        # The shared transform is linear, so it is applied once a node rather than once a message.
        gathered = self.shared(scatter(weighted, receiver, dim_size=len(own)))
        gathered = gathered + scatter(low_rank(weighted, edge_type, down, up), receiver, dim_size=len(own))
        return self.norm(inner + self.finish(self.own(inner) + gathered))

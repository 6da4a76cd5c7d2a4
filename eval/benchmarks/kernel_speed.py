"""Each kernel of our own against the library call that could replace it: CPU time, forward and backward.

    python eval/benchmarks/kernel_speed.py DATA

The graph is tolokers; `nfa_speed.py` times the aggregates.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.nn import HeteroLinear

from higpt_kit import read_graph
from higpt_kit.classic.hops import normalised, pure_hops, simple_adjacency
from higpt_kit.classic.nodes.attention import attend
from higpt_kit.classic.nodes.networks import Block
from higpt_kit.classic.sparse import SparseMatrix
from higpt_kit.models.hypernetwork import low_rank

CPU = torch.device("cpu")
random = partial(torch.randn, requires_grad=True)


def milliseconds(call: Callable[[], Tensor]) -> float:
    """Of the second call, as the first compiles and fills caches."""
    for _ in range(2):
        began = time.process_time()
        call().square().sum().backward()
    return 1000 * (time.process_time() - began)


def compare(what: str, ours: Callable[[], Tensor], peer: str, theirs: Callable[[], Tensor]) -> None:
    own = milliseconds(ours)
    other = milliseconds(theirs)
    print(f"{what}: {own:.0f} ms; {peer} {other:.0f} ms; {other / own:.1f} times", flush=True)


def relation_products(messages: int = 8000, hidden: int = 128, rank: int = 32) -> None:
    for types in (20, 474):
        x = random(messages, hidden)
        edge_type = torch.randint(types, (messages,))
        down = HeteroLinear(hidden, rank, types, bias=False)
        up = HeteroLinear(rank, hidden, types, bias=False)

        def theirs(x: Tensor = x, edge_type: Tensor = edge_type, layers: tuple = (down, up)) -> Tensor:
            return layers[1](layers[0](x, edge_type), edge_type)

        ours = partial(low_rank, x, edge_type, down.weight, up.weight)
        compare(f"low-rank messages of {types} edge types", ours, "HeteroLinear", theirs)


def learnt_products(adjacency: sparse.csr_array) -> None:
    """As in ScaleGNN's third hop. PyTorch's calls are the peers, as they are quicker than PyG's."""
    size = adjacency.shape[0]
    hop = SparseMatrix(normalised(pure_hops(adjacency, 3, 64, np.arange(size))[2]), CPU)
    x = random(size, 128)
    values = random(len(hop.values))
    query = random(size, 32)
    key = random(size, 32)
    compare(
        "product with learnt values",
        lambda: hop.times(x, values),
        "sparse.mm",
        lambda: torch.sparse.mm(hop.index.to_sparse_csr(values), x, "sum"),
    )
    compare(
        "dot products of linked nodes",
        lambda: hop.dots(query, key),
        "sampled_addmm",
        lambda: torch.sparse.sampled_addmm(hop.index.to_sparse_csr(0 * hop.values), query, key.T).values(),
    )


def attention(adjacency: sparse.csr_array, width: int = 64) -> None:
    matrix = SparseMatrix(adjacency, CPU)
    x = random(adjacency.shape[0], width)
    for kind in ("gat", "graph_transformer"):
        conv = Block(kind, width, 0).conv
        theirs = partial(conv, x, matrix.index.as_tensor().long())
        compare(kind, partial(attend, conv, x, matrix), type(conv).__name__, theirs)


def main(data: str) -> None:
    graph = read_graph(Path(data) / "tolokers.npz")
    adjacency = simple_adjacency(len(graph.nodes), graph.edges.source, graph.edges.target)
    relation_products()
    learnt_products(adjacency)
    attention(adjacency)


if __name__ == "__main__":
    main(*sys.argv[1:])

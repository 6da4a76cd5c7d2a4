"""Mean, maximum and minimum of 32 columns over ten million edges, against PyG's scatter.

    python eval/benchmarks/nfa_speed.py

Both start from the list of edges, and symmetrise it. Each runs in its own process, after a small warm-up.
"""

import time

import numpy as np
from timing import apart

from higpt_kit.arrays import Array


def ours(x: Array, ends: Array) -> Array:
    from higpt_kit.classic.hops import simple_adjacency
    from higpt_kit.classic.nfa import summarise

    return summarise(simple_adjacency(len(x), *ends), x)[:1000]


def scatter(x: Array, ends: Array) -> Array:
    import torch
    from torch_geometric import utils

    source, target = utils.to_undirected(utils.remove_self_loops(torch.as_tensor(ends))[0], num_nodes=len(x))
    sent = torch.as_tensor(x).index_select(0, target)
    found = [utils.scatter(sent, source, dim_size=len(x), reduce=how) for how in ("mean", "max", "min")]
    return np.stack([part[:1000] for part in found], axis=2)


def timed(name: str) -> tuple[float, Array]:
    rng = np.random.default_rng(0)
    function = {"ours": ours, "scatter": scatter}[name]
    x = rng.random((1_000_000, 32), np.float32)
    ends = rng.integers(1_000_000, size=(2, 10_000_000))
    function(x[:100], ends[:, :100] % 100)
    began = time.perf_counter()
    found = function(x, ends)
    return time.perf_counter() - began, found


def main() -> None:
    ((fast, first), small) = apart(timed, "ours")
    ((slow, second), large) = apart(timed, "scatter")
    np.testing.assert_allclose(first, second, rtol=1e-5)
    print(f"ours {fast:.2f} s, {small:.2f} GB; PyG {slow:.2f} s, {large:.2f} GB; {slow / fast:.1f} times as fast")


if __name__ == "__main__":
    main()

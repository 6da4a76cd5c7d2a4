"""Loops that NumPy can't express, compiled by Numba on first use."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from scipy import sparse

# Python threads share the work, as Numba's own pool would change PyTorch's thread count.
kernel: Any = partial(numba.njit, cache=True, nogil=True)


def in_parallel[Result](work: Callable[[int, int], Result], size: int) -> list[Result]:
    """The results of `work(start, stop)` on consecutive parts of `range(size)`."""
    threads = int(os.environ.get("OMP_NUM_THREADS") or numba.config.NUMBA_NUM_THREADS)
    bounds = np.linspace(0, size, max(min(4 * threads, size), 1) + 1).astype(int).tolist()
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda part: work(*part), pairwise(bounds)))


@kernel()
def grown(values: np.ndarray, needed: int) -> np.ndarray:
    """For use in kernels: the array itself, or a longer copy if it has fewer than `needed` places."""
    if needed <= len(values):
        return values
    longer = np.empty(2 * needed, values.dtype)
    for at in range(len(values)):
        longer[at] = values[at]
    return longer


def product(matrix: sparse.csr_array, x: np.ndarray) -> np.ndarray:
    return matrix @ np.asarray(x, np.float32)

"""Timing calls, and running one in a process of its own to learn its peak memory."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

HIGPT = str(Path(sys.executable).with_name("higpt"))


def seconds(calls: Iterable[Callable[[], object]]) -> float:
    """The median over the calls."""
    taken = []
    for call in calls:
        began = time.perf_counter()
        call()
        taken.append(time.perf_counter() - began)
    return median(taken)


def command(*arguments: object, times: int = 1) -> float:
    def call() -> None:
        done = subprocess.run([HIGPT, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode not in (0, arguments[0] == "relations"):  # the linter may have remarks
            raise RuntimeError(done.stderr)

    return seconds([call] * times)


def peak_gigabytes() -> float:
    """Of this process, or of the largest that it ran. Linux only."""
    own = next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e9


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return function(*arguments), peak_gigabytes()


def apart(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the peak memory in GB of a new process that computes it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()

"""Giving a launched process its share of the machine's cores."""

import os


def use_all_cores() -> None:
    """`accelerate launch` sets OMP_NUM_THREADS=1 unless told otherwise. Undo that, but not a user's own choice.

    It must run before NumPy and PyTorch load.
    """
    if os.environ.get("OMP_NUM_THREADS") != "1" or "ACCELERATE_MIXED_PRECISION" not in os.environ:
        return
    import psutil

    launcher = psutil.Process(os.getppid())
    if "OMP_NUM_THREADS" in launcher.environ() or any(
        "num_cpu_threads" in word.replace("-", "_") for word in launcher.cmdline()
    ):
        return
    cores = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    os.environ["OMP_NUM_THREADS"] = str(max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1))

"""Giving a launched process its share of the machine's cores."""

import os


def use_all_cores() -> None:
    """`accelerate launch` sets OMP_NUM_THREADS=1 by default. Undo that, before NumPy and PyTorch load."""
    if os.environ.get("OMP_NUM_THREADS") == "1" and "ACCELERATE_MIXED_PRECISION" in os.environ:
        import psutil

        cores = min(psutil.cpu_count(logical=False) or 1, os.process_cpu_count() or 1)
        os.environ["OMP_NUM_THREADS"] = str(max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1))

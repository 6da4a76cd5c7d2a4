"""Training on a graph: the time of a step of each stage, peak memory, the record's size and the leakage check.

    python eval/benchmarks/scale.py GRAPH RUN [key=value ...]

Run it on two sizes from large_graph.py. The stages are cut short, as only their pace matters. RUN is kept.
"""

import sys
import time
from pathlib import Path

from timing import apart, command

from higpt_kit.config import load_config
from higpt_kit.pipeline.job import load_data, prepare, resolved, start_accelerator
from higpt_kit.pipeline.train import train

SHORT = "evidence.episodes=2 evidence.steps=100 pretrain.steps=30 align.steps=20 tune.steps=3 tune.validation=0"


def timed_training(graph: str, run: str, settings: list[str]) -> tuple[float, dict[str, float]]:
    began, config = time.monotonic(), resolved(load_config(None, [f"graph={graph}", *SHORT.split(), *settings]))
    states = train(prepare(config, load_data(config), start_accelerator(config)), Path(run))
    return time.monotonic() - began, {name: state.seconds / state.step for name, state in states.items()}


def main(graph: str, run: str, *settings: str) -> None:
    (taken, steps), memory = apart(timed_training, graph, run, list(settings))
    print(
        f"training: {taken:.0f} s, {memory:.1f} GB; a step:",
        *(f"{name} {1000 * each:.1f} ms;" for name, each in steps.items()),
    )
    print(f"record: {sum(path.stat().st_size for path in Path(run, 'record').iterdir()) / 1e6:.1f} MB", flush=True)
    print("check: {:.0f} s, {:.1f} GB".format(*apart(command, "check", run)))


if __name__ == "__main__":
    main(*sys.argv[1:])

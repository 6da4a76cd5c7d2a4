"""LoRA training against TRL with PEFT: examples a second, peak memory, and tokens a second on identical tokens.

    python eval/benchmarks/lora.py GRAPH [--examples 24] [--whole] [--tokens] [key=value ...]

Each trainer runs in its own process, on the same model, adapter, batch size and instruction mix. The peer reads the
sampled neighbourhoods as text: nodes by name, or with --whole by their whole text.
With --tokens, ours also trains on that very text.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from datasets import Dataset
from timing import apart

from higpt_kit.config import Config, load_config
from higpt_kit.instructions.mixer import Mixer
from higpt_kit.pipeline.job import load_data, prepare, start_accelerator
from higpt_kit.pretrained import best_dtype
from higpt_kit.tasks.practice import Practice
from higpt_kit.training.language_stages import tune_stage
from higpt_kit.training.loop import Loop


def peer(config: Config, count: int, whole: bool) -> tuple[float, list[dict]]:
    from peer import text_examples, train_peer

    examples = text_examples(config, load_data(config), count, whole)
    return train_peer(config, examples, config.tune.batch_size)[2], examples.to_list()


def ours(config: Config, count: int, texts: list[dict] | None = None) -> tuple[float, int, int]:
    """Seconds, tokens, and the weights that each token is multiplied by. Graph states are blank, at the same cost."""
    job = prepare(config, load_data(config), start_accelerator(config))
    if texts is None:
        examples = Mixer(Practice(job.data.training[0], 0), job.language.writer, config, unread="tokens").build(count)[
            0
        ]
    else:
        blank = {"answer": 0, "belief": [1.0], "states": [], "reasoning": ""}
        examples = Dataset.from_list(
            [
                blank | {"prompt": row["prompt"][0]["content"], "candidates": [row["completion"][0]["content"]]}
                for row in texts
            ]
        )
    stage = tune_stage(job.language, examples, config, config.tune.model_copy(update={"epochs": 1}))
    with TemporaryDirectory() as folder:
        loop = Loop(job.accelerator, config, Path(folder))
        loop.fit(stage)
    tokens = sum(len(p.tokens + p.answers[a]) for step in range(stage.steps) for p, a in stage.batch(step))
    layers = job.language.model.lm.named_parameters()
    return loop.states["tune"].seconds, tokens, sum(value.numel() for name, value in layers if "base_layer" in name)


def flops(dtype: torch.dtype) -> float:
    """Of a large matrix product on the CPU."""
    x, taken = torch.randn(2048, 2048, dtype=dtype), []
    for _ in range(6):
        began = time.perf_counter()
        x @ x
        taken.append(time.perf_counter() - began)
    return 2 * 2048**3 / np.min(taken)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--examples", type=int, default=24)
    parser.add_argument("--tokens", action="store_true")
    parser.add_argument("--whole", action="store_true")
    args = parser.parse_intermixed_args()
    config, count = load_config(None, [f"graph={args.graph}", *args.settings]), args.examples
    ((slow, texts), large), ((fast, tokens, _), small) = (
        apart(peer, config, count, args.whole),
        apart(ours, config, count),
    )
    print(
        f"examples a second: {count / fast:.2f} against {count / slow:.2f}, {slow / fast:.1f} times; "
        f"{tokens / count:.0f} tokens each"
    )
    print(f"peak memory: {small:.2f} against {large:.2f} GB, {small / large:.2f} of it")
    if args.tokens:
        (same, tokens, weights), _ = apart(ours, config, count, texts)
        print(
            f"identical tokens ({tokens / count:.0f} each): "
            f"{tokens / same:.0f} against {tokens / slow:.0f} a second, {slow / same:.2f} times"
        )
        dtype = best_dtype(config.precision, torch.device("cpu"))
        print(f"the matrix-product limit on this CPU in {dtype}: {flops(dtype) / (4 * weights):.0f} a second")


if __name__ == "__main__":
    main()

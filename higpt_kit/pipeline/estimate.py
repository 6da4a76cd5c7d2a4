"""How long the LLM and the text encoder will take, from a few passes on this machine."""

import time

from higpt_kit.pipeline.job import Job
from higpt_kit.training.language_stages import instruction_count, tune_stage
from higpt_kit.training.loop import count_steps


def _example_seconds(job: Job) -> float:
    config, model = job.config, job.language.model
    some = config.tune.model_copy(
        update={"batch_size": min(config.tune.batch_size // job.accelerator.num_processes, 4)}
    )
    stage = tune_stage(job.language, job.samples, config, some)
    for _ in range(2):  # the first pass also pays for choosing kernels and reserving memory
        began = time.monotonic()
        for _, piece in stage.split(stage.batch(0)):
            (loss := model.train()(piece)["answer"]).backward()
        loss.item()  # waits for a GPU
    model.eval().zero_grad()
    return (time.monotonic() - began) / some.batch_size


def _text_seconds(job: Job) -> float:
    nodes = job.data.split.graph.nodes
    sample = {nodes.words(node) for node in range(0, len(nodes), len(nodes) // 200 + 1)}
    if not (missing := sorted(sample - set(job.encoder.cache.get(list(sample))))):
        return 0.0
    job.encoder.model.eval()  # loading it is not timed
    began = time.monotonic()
    job.encoder.embed_all(missing)
    return (time.monotonic() - began) * len(set(nodes.text)) / len(sample)


def estimate(job: Job) -> dict[str, float]:
    """Seconds by part, for a run from its start."""
    tune = job.config.tune
    examples = count_steps(tune, instruction_count(job.config)) * tune.batch_size * tune.accumulation
    return {
        "encoding text": _text_seconds(job),
        "tuning": examples * _example_seconds(job) / job.accelerator.num_processes,
    }


def spoken(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 90 else (1, "s")
    return f"{seconds / size:.{size == 3600:d}f} {unit}"

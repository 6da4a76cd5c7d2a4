"""How long a run will take. The LLM and the text encoder are timed on this machine; the graph's part is modelled."""

import time

from higpt_kit.config import Schedule
from higpt_kit.pipeline.job import Job
from higpt_kit.pretrained import scoring_dtype
from higpt_kit.training.language_stages import instruction_count, tune_stage
from higpt_kit.training.loop import count_steps

# Seconds, as measured on two CPU cores.
_A_ROUND, _AN_EDGE, _A_CELL = 0.5, 2.5e-6, 2e-7  # of one context; a cell is one label of one node
_AN_EVIDENCE_EXAMPLE, _A_PRETRAIN_EXAMPLE = 7e-5, 1.6e-3
_FP32_COST = 1.5  # the LLM's time to answer in fp32, over that in bf16
_OTHER_CONTEXTS, _EVALUATION_CONTEXTS = 12, 12
_SEEN_PROMPTS, _UNSEEN_PROMPTS = 4, 6  # over those lines and their tasks, for each of eval.llm_questions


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
    job.encoder.model.eval()  # loading it is not part of the pace
    began = time.monotonic()
    job.encoder.embed_all(missing)
    return (time.monotonic() - began) * len(set(nodes.text)) / len(sample)


def _seen(schedule: Schedule, examples: int) -> int:
    return count_steps(schedule, examples) * schedule.batch_size * schedule.accumulation


def estimate(job: Job) -> dict[str, float]:
    """Seconds by part, for a run from its start."""
    config, whole, each = job.config, job.data.split.graph, _example_seconds(job)

    def context(nodes: int, edges: int) -> float:
        return _A_ROUND + _AN_EDGE * edges + _A_CELL * nodes * len(whole.labels)

    rounds = config.evidence.episodes * (1 + bool(whole.labels)) + _OTHER_CONTEXTS
    heads = sum(rounds * context(len(graph.nodes), len(graph.edges)) for graph in job.data.training)
    practice = config.evidence.episodes * config.evidence.edges
    heads += _AN_EVIDENCE_EXAMPLE * _seen(config.evidence, practice) + _A_PRETRAIN_EXAMPLE * _seen(
        config.pretrain, practice
    )
    asked = _SEEN_PROMPTS + _UNSEEN_PROMPTS * bool(job.data.split.held_out.test)
    prompts = asked * config.eval.llm_questions + 6 * config.tune.validation
    slower = job.language.model.lm.dtype != scoring_dtype(config.precision)
    answering = each / 4 * (_FP32_COST if slower else 1)
    return {
        "text": _text_seconds(job),
        "graph": heads,
        "LLM": _seen(config.tune, instruction_count(config)) * each / job.accelerator.num_processes,
        "evaluation": _EVALUATION_CONTEXTS * context(len(whole.nodes), len(whole.edges)) + prompts * answering,
    }


def spoken(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 5400 else (60, "min") if seconds >= 90 else (1, "s")
    return f"{seconds / size:.{size == 3600:d}f} {unit}"

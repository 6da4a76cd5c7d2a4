"""The usual recipe, for the benchmarks that compare with it: neighbourhoods as text, TRL's SFTTrainer and PEFT."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import TrainerCallback, get_cosine_schedule_with_warmup

from higpt_kit.arrays import Array, groups_of
from higpt_kit.config import Config
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from higpt_kit.instructions.chat import load_tokenizer
from higpt_kit.instructions.mixer import Mixer, as_messages
from higpt_kit.instructions.templates import plain
from higpt_kit.instructions.writer import Writer, Written, neighbour_words
from higpt_kit.models.llm.lora import add_lora
from higpt_kit.pipeline.job import Data, templates_of
from higpt_kit.pretrained import best_dtype, load_causal_lm, resolve
from higpt_kit.tasks.practice import Practice
from higpt_kit.tasks.questions import Questions
from higpt_kit.tensors import best_device


class TwoHops(Writer):
    """Adds the second hop, which graph tokens carry and the text control leaves out. Its nodes are named."""

    def says(self, graph: Graph, node: int) -> str:
        return neighbour_words(graph, node)

    def write(self, context: Context, questions: Questions, *args: Any, **kwargs: Any) -> Iterator[Written]:
        sampler, graph = context.sampler, context.graph
        for index, written in enumerate(super().write(context, questions, *args, **kwargs)):
            ends = [questions.source[index], questions.target[index]]
            near: Array = np.setdiff1d(np.concatenate(written.sets), ends)
            owner, entry = sampler.neighbours(near, np.full(len(near), questions.cutoff[index]))
            edge_type, other, lines = sampler.adjacency.edge_type[entry], sampler.adjacency.other[entry], []
            further = np.flatnonzero(~np.isin(other, ends))
            for middle, rows in groups_of(owner[further]):
                parts = (
                    f"{words(graph.relations[each // 2].name)}: "
                    + ", ".join(self.says(graph, node) for node in other[further[rows[own]]])
                    for each, own in groups_of(edge_type[further[rows]])
                )
                lines.append(plain(f"{graph.nodes.name(near[middle])} - {'; '.join(parts)}"))
            yield replace(written, text="\n".join([*lines, written.text]))


class WholeTexts(TwoHops):
    """The second hop's nodes come with their text, which graph tokens carry too."""

    def says(self, graph: Graph, node: int) -> str:
        return super().says(graph, node) + graph.nodes.text[node].removeprefix(graph.nodes.name(node))


def text_writer(config: Config, whole: bool = False) -> Writer:
    return (WholeTexts if whole else TwoHops)(templates_of(config), config.llm, None)


def text_examples(config: Config, data: Data, count: int, whole: bool = False) -> Dataset:
    """Our instruction mix, as prompts and completions."""
    rows, _ = Mixer(Practice(data.training[0], config.seed), text_writer(config, whole), config).build(count)
    turns = (as_messages(row)["messages"] for row in rows)
    return Dataset.from_list([{"prompt": [question], "completion": [answer]} for question, answer in turns])


class Clock(TrainerCallback):
    """Times the steps. With a limit, it runs the learning-rate schedule by the clock, and stops there."""

    def __init__(self, limit: float | None) -> None:
        self.limit, self.began, self.ended = limit, 0.0, 0.0

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.began = time.monotonic()

    def on_step_begin(self, args: Any, *_: Any, optimizer: Any, **__: Any) -> None:
        if self.limit:
            for group in optimizer.param_groups:
                group["initial_lr"] = args.learning_rate
            # The schedule runs over seconds in place of steps. Making it sets the rate.
            seconds = int(self.limit)
            elapsed = int(time.monotonic() - self.began)
            get_cosine_schedule_with_warmup(optimizer, math.ceil(0.05 * seconds) + 1, seconds + 1, last_epoch=elapsed)

    def on_step_end(self, args: Any, state: Any, control: Any, **__: Any) -> None:
        self.ended = time.monotonic()
        control.should_training_stop |= bool(self.limit and self.ended - self.began >= self.limit)


def train_peer(config: Config, examples: Dataset, batch: int, limit: float | None = None) -> tuple[Any, int, float]:
    """The trainer, the examples that it saw and its seconds: one epoch, or as many as fit in `limit` seconds."""
    from trl import SFTConfig, SFTTrainer

    ref, device, clock = resolve("llm.model", config.llm.model), best_device(), Clock(limit)
    dtype = best_dtype(config.precision, device)
    with TemporaryDirectory() as folder:
        settings = SFTConfig(
            folder,
            per_device_train_batch_size=batch,
            num_train_epochs=100 if limit else 1,
            learning_rate=1e-3,
            lr_scheduler_type="constant",
            bf16=dtype == torch.bfloat16,
            use_cpu=device.type == "cpu",
            gradient_checkpointing=False,
            train_sampling_strategy="group_by_length",
            max_length=None,
            completion_only_loss=True,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        model = add_lora(load_causal_lm(ref, dtype), config.lora)
        trainer = SFTTrainer(
            model, settings, train_dataset=examples, processing_class=load_tokenizer(ref), callbacks=[clock]
        )
        trainer.train()
    return trainer, trainer.state.global_step * batch, clock.ended - clock.began

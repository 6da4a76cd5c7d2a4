"""Stage 2 aligns graph tokens with the LLM's embeddings; stage 3 tunes LoRA on the instruction mix."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn

from higpt_kit.arrays import Array, generator, groups_of
from higpt_kit.config import Config, Schedule
from higpt_kit.features.context import Context
from higpt_kit.graph.text import words
from higpt_kit.instructions.batching import to_prompt
from higpt_kit.instructions.prompt import Prompt
from higpt_kit.instructions.templates import plain
from higpt_kit.instructions.writer import node_values
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.llm.graph_llm import GraphLLM, Projector
from higpt_kit.models.llm.packing import shared_length
from higpt_kit.models.llm.predictor import Language
from higpt_kit.training.loop import Stage, count_steps

_ALIGNED_NODES = 3000

Example = tuple[Prompt, int]  # with the place of its answer


def in_pieces(
    model: GraphLLM, rank: int = 0, ranks: int = 1
) -> Callable[[list[Example]], list[tuple[float, list[Example]]]]:
    """Each piece is one pass, so memory does not grow with the batch. Like prompts go together, to share prefixes.

    Every process gets as many pieces, which DeepSpeed needs.
    """

    def split(batch: list[Example]) -> list[tuple[float, list[Example]]]:
        batch = sorted(batch, key=lambda example: example[0].tokens)
        rows = [prompt.tokens + prompt.reasoning for prompt, _ in batch]
        tokens = sum(len(row) - model.packs * shared_length(before, row) for before, row in pairwise([(), *rows]))
        own = batch[rank::ranks]
        parts = np.array_split(range(len(own)), min(math.ceil(tokens / ranks / model.room), len(own)))
        return [(len(part) / len(own), [own[index] for index in part]) for part in parts]

    return split


def _shuffled(size: int, schedule: Schedule, seed: int, purpose: str) -> Callable[[int], Array]:
    """Batches that go through the examples in order once, then in a new order each time."""

    def batch(number: int) -> Array:
        epoch, place = np.divmod(number * schedule.batch_size + np.arange(schedule.batch_size), size)
        for each in np.unique(epoch[epoch > 0]):
            place[epoch == each] = generator(seed, purpose, each).permutation(size)[place[epoch == each]]
        return place

    return batch


class Regression(nn.Module):
    def __init__(self, projector: Projector) -> None:
        super().__init__()
        self.projector = projector

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        states, targets = batch
        return {"regression": ((self.projector(states) - targets) / self.projector.spread).square().mean()}


def align_stage(language: Language, heads: GraphPredictor, context: Context, config: Config) -> Stage:
    """`regression` aims each state at the LLM's embedding of the node's and its neighbours' names, without running
    the LLM. `matching` is HiGPT's way: the frozen LLM must match a graph token to its node's type or name.
    """
    nodes = context.vectors.nodes.sample[:_ALIGNED_NODES]
    settings = config.align
    cutoff = np.full(len(nodes), np.inf)
    states = heads.states(context, nodes, cutoff)
    order = _shuffled(len(nodes), settings, config.seed, "align")
    steps = count_steps(settings, len(nodes))
    if settings.method == "matching":

        def examples(number: int) -> list[tuple[Prompt, int]]:
            rng = generator(config.seed, "match", number)
            return [
                _matching(language, context, nodes, index, states[index], config.llm.choices, rng)
                for index in order(number)
            ]

        return Stage("align", language.model, examples, settings, steps, split=in_pieces(language.model))
    owner, entry = context.sampler.neighbours(nodes, cutoff)
    around = {index: context.sampler.adjacency.other[entry[rows[:3]]] for index, rows in groups_of(owner)}
    graph, model = context.graph, language.model

    def said(some: Sequence[int] | Array) -> Tensor:
        return (
            model.embed([token for node in some for token in language.chat.text(f" {graph.nodes.name(node)}")[:4]])
            .float()
            .mean(dim=0)
        )

    with torch.no_grad():
        targets = torch.stack(
            [(said([node]) + said(around.get(index, [node]))) / 2 for index, node in enumerate(nodes)]
        )
    inputs = torch.as_tensor(states, device=targets.device)
    return Stage(
        "align",
        Regression(model.projector),
        lambda number: (inputs[order(number)], targets[order(number)]),
        settings,
        steps,
    )


def _matching(
    language: Language, context: Context, nodes: Array, index: int, state: Array, choices: int, rng: np.random.Generator
) -> tuple[Prompt, int]:
    graph = context.graph
    node = nodes[index]
    if len(graph.nodes.types) > 1 and rng.random() < 0.25:
        what = "type"
        right = words(graph.nodes.key(node)[0])
        wrong = [words(kind) for kind in rng.permutation(graph.nodes.types)]
    else:
        what = "node"
        right = graph.nodes.name(node)
        wrong = [graph.nodes.name(other) for other in rng.choice(nodes, choices)]
    texts = list(dict.fromkeys(map(plain, [right, *wrong])))[:choices]
    listed = [texts[place] for place in rng.permutation(len(texts))]
    values = {"node": node_values(graph, node, 0), "what": what, "candidates": [{"words": text} for text in listed]}
    text = language.writer.templates.render("match", values)
    return to_prompt(language.chat, text, listed, state[None], np.zeros(len(listed))), listed.index(texts[0])


def instruction_count(config: Config) -> int:
    tune = config.tune
    return tune.examples or tune.steps * tune.batch_size * tune.accumulation


def tune_stage(
    language: Language, examples: Dataset, config: Config, schedule: Schedule, rank: int = 0, ranks: int = 1
) -> Stage:
    """`batch_size` is for all processes together."""
    order = _shuffled(len(examples), schedule, config.seed, "tune")

    def batch(number: int) -> list[tuple[Prompt, int]]:
        rows = examples.select(order(number)).to_list()
        return [
            (
                to_prompt(
                    language.chat,
                    row["prompt"],
                    row["candidates"],
                    np.reshape(row["states"], (-1, config.encoder.hidden)),
                    np.array(row["belief"]),
                    row["reasoning"],
                ),
                row["answer"],
            )
            for row in rows
        ]

    return Stage(
        "tune",
        language.model,
        batch,
        schedule,
        count_steps(schedule, len(examples)),
        shared=True,
        split=in_pieces(language.model, rank, ranks),
    )

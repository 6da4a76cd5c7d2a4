"""The instruction mix: classification, relation judgment and inference, 5 : 3 : 2 by default."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from datasets import Dataset
from scipy.special import softmax

from higpt_kit.arrays import Array, Row, generator
from higpt_kit.config import Config
from higpt_kit.errors import InputError, suggest
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.record import Tap
from higpt_kit.instructions.batching import GraphReader, states_of
from higpt_kit.instructions.writer import Mode, Writer
from higpt_kit.tasks.practice import Practice, Round
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.tasks.task import Task

_ROUNDS = 6  # a whole turn of the practice rounds
_MIN_ROUND = 200  # edges or labels
_FIRST_ROUND = 1000 * _ROUNDS  # so that they are other rounds than those that the heads trained on


def apportion(shares: dict[str, float], total: int) -> dict[str, int]:
    """Whole numbers that sum to `total`, by largest remainder."""
    exact = np.array(list(shares.values())) * total / sum(shares.values())
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: total - whole.sum()]] += 1
    return dict(zip(shares, whole.tolist(), strict=True))


@dataclass(frozen=True)
class Mixer:
    """Without a `reader`, prompts show the graph as `unread` says, with blank states."""

    practice: Practice
    writer: Writer
    config: Config
    reader: GraphReader | None = None
    vectors: Vectors | None = None
    tap: Tap | None = None
    unread: Mode = "text"

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return load_tasks(self.config.tasks)

    def build(self, total: int) -> tuple[Dataset, list[str]]:
        """`total` examples, with the tasks evenly spread; and a note for each task that the graph can't feed."""
        own = {
            name: task.share for name, task in self.tasks.items() if not task.mixed_with and task.answer_kind != "node"
        }
        for name, _ in self.config.tune.mix:
            if name not in own:
                raise InputError(f"tune.mix.{name} is no task that takes a share. {suggest(name, own)}")
        shares = {name: share for name, share in (own | dict(self.config.tune.mix)).items() if share}
        fed = {name: share for name, share in shares.items() if self._can_feed(name)}
        graph = self.practice.graph.name
        if not fed:
            raise InputError(f"{graph} is too small to make instructions from. Add edges or labels.")
        notes = [
            f"{graph}: {self.tasks[name].lacking}, so the {name} share of the instructions went to the other tasks."
            for name in shares
            if name not in fed
        ]
        rows, when = [], []
        for name, wanted in apportion(fed, total).items():
            rows += self._rows(name, wanted)
            when += list((np.arange(wanted) + 0.5) / max(wanted, 1))
        return Dataset.from_list([rows[index] for index in np.argsort(when, kind="stable")]), notes

    def _can_feed(self, name: str) -> bool:
        return any(len(asked) for number in range(_ROUNDS) for asked in self._round(name, number, _MIN_ROUND)[1])

    def _rows(self, name: str, wanted: int) -> list[Row]:
        config = self.config
        rng = generator(config.seed, "mix", name)
        size = max(-(-wanted // _ROUNDS), 1)
        rows: list[Row] = []
        for number in count():
            if len(rows) >= wanted:
                break
            round_, made = self._round(name, number, max(size, _MIN_ROUND))
            seed = config.seed + _FIRST_ROUND + number
            for asked in filter(len, made):
                context = Context(round_.graph, config.sampler, seed, round_.horizon, self.tap, self.vectors)
                most = max(size // asked.task.mixed_with[1], 1) if asked.task.mixed_with else size
                some = asked[rng.permutation(len(asked))[:most]]
                rows += [row for _, row in self.write(context, some, rng)]
        return [rows[index] for index in rng.permutation(len(rows))[:wanted]]

    def _round(self, name: str, number: int, size: int) -> tuple[Round, list[Questions]]:
        """A practice round, with the questions of a task and of those that join its share."""
        practice = self.practice
        task = self.tasks[name]
        round_ = (practice.label_round if task.answer_kind == "label" else practice.edge_round)(
            _FIRST_ROUND + number, size
        )
        rng = generator(self.config.seed, "ask", name, number)
        sample = round_.sample(practice.graph, practice.graph.edge_counts > 0, self.config.llm.choices, rng)
        joining = [each for each in self.tasks.values() if each.mixed_with and each.mixed_with[0] == name]
        return round_, [each.questions(sample) for each in (task, *joining)]

    def write(self, context: Context, asked: Questions, rng: np.random.Generator) -> Iterator[tuple[int, Row]]:
        """Each question's position and its row of the instruction set."""
        config, reader = self.config, self.reader
        scores = reader.logits(context, asked) if reader else np.where(asked.real, 0.0, -np.inf)
        # Distractors are drawn by how likely the graph heads find them, so that some are hard.
        priority = scores / 2 + rng.gumbel(size=scores.shape)
        priority[np.arange(len(asked)), asked.answer] = np.inf
        dropped = rng.random(len(asked)) < (config.tune.graph_dropout if reader else 0)
        modes: dict[Mode, Array] = {config.llm.neighbours if reader else self.unread: ~dropped, "none": dropped}
        if context.tap and (edges := asked.task.edges(asked)) is not None:
            context.tap.edges(context.graph, edges[asked.task.holds(asked)])
        elif context.tap:
            context.tap.labels(context.graph, asked.source)
        for mode, chosen in modes.items():
            rows = np.flatnonzero(chosen)
            # Under names that it can't have learnt, the LLM has to read the graph tokens, as it must for new ones.
            renamed = config.tune.renamed if mode == "tokens" else 0
            written = list(self.writer.write(context, asked[rows], priority[rows], mode, rng, renamed))
            if reader and mode == "tokens":
                states = states_of(reader, context, written, asked.cutoff[rows])
            else:
                states = [np.zeros((len(each.sets) * (mode == "tokens"), config.encoder.hidden)) for each in written]
            for index, each, state in zip(rows.tolist(), written, states, strict=True):
                if context.tap:
                    context.tap.texts(context.graph, asked.task.name, "prompt", [each.text])
                row: Row = {"task": asked.task.name, "prompt": each.text, "reasoning": "", "candidates": each.answers}
                row["answer"] = each.places.index(asked.answer[index])
                yield index, row | {"belief": softmax(scores[index, each.places]).tolist(), "states": state.tolist()}


def as_messages(row: Row) -> Row:
    turns = [("user", row["prompt"]), ("assistant", row["candidates"][row["answer"]])]
    return {"task": row["task"], "messages": [{"role": role, "content": content} for role, content in turns]}

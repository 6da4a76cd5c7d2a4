"""The instruction mix: classification, relation judgment and inference, 5 : 3 : 2 by default."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from datasets import Dataset
from scipy.special import softmax

from higpt_kit.arrays import Array, Row, generator
from higpt_kit.config import Config, Mix
from higpt_kit.errors import InputError
from higpt_kit.graph.context import Context
from higpt_kit.graph.record import Tap
from higpt_kit.instructions.batching import states_of
from higpt_kit.instructions.writer import Mode, Writer
from higpt_kit.models.scorer import Scorer
from higpt_kit.tasks.consequence import consequence_questions
from higpt_kit.tasks.negatives import KINDS, corrupt, judge_questions, linked
from higpt_kit.tasks.practice import EdgeRound, Practice
from higpt_kit.tasks.questions import Questions, infer_questions

_ROUNDS = 6  # a whole turn of the practice rounds
_CONSEQUENCE_EVERY = 4  # one inference example in four, where the table has `implies`
_NEGATIVE_SHARES = (0.35, 0.25, 0.125, 0.125, 0.15)  # in the order of KINDS, then linked


def apportion(shares: dict[str, float], total: int) -> dict[str, int]:
    """Whole numbers that sum to `total`, by largest remainder."""
    exact = np.array(list(shares.values())) * total / sum(shares.values())
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: total - whole.sum()]] += 1
    return dict(zip(shares, whole.tolist(), strict=True))


@dataclass(frozen=True)
class Mixer:
    """Without `read`, which gives a context's graph scorer, prompts show the graph as `unread` says, with
    blank states.
    """

    practice: Practice
    writer: Writer
    config: Config
    read: Callable[[Context], Scorer] | None = None
    tap: Tap | None = None
    unread: Mode = "text"

    def build(self, total: int) -> tuple[Dataset, list[str]]:
        """`total` examples, with the tasks evenly spread; and a note for each task that the graph can't feed."""
        mix: Mix = self.config.tune.mix
        feeds = {task: share for task, share in mix if share and self._can_feed(task)}
        if not feeds:
            raise InputError(f"{self.practice.graph.name} is too small to make instructions from. Add edges or labels.")
        why = {"classify": "no node type has two labels", "judge": "no edge has a false counterpart"}
        why["infer"] = "no two relations fit the same node types, and none has `implies`"
        notes = [
            f"{self.practice.graph.name}: {why[task]}, so the {task} share of the instructions went to the other tasks."
            for task, share in mix
            if share and task not in feeds
        ]
        rows, when = [], []
        for task, wanted in apportion(feeds, total).items():
            rows += self._rows(task, wanted)
            when += list((np.arange(wanted) + 0.5) / max(wanted, 1))
        return Dataset.from_list([rows[index] for index in np.argsort(when, kind="stable")]), notes

    def _can_feed(self, task: str) -> bool:
        return any(len(asked) for number in range(_ROUNDS) for _, asked in self._round(task, number, 200))

    def _rows(self, task: str, wanted: int) -> list[Row]:
        rng = generator(self.config.seed, "mix", task)
        rows: list[Row] = []
        size = max(-(-wanted // _ROUNDS), 1)
        for number in count():
            if len(rows) >= wanted:
                break
            for context, asked in self._round(task, number, max(size, 200)):
                share = max(size // _CONSEQUENCE_EVERY, 1) if asked.task == "consequence" else size
                if len(asked):
                    shown, some = context(), asked[rng.permutation(len(asked))[:share]]
                    rows += [
                        row
                        for _, row in write_rows(
                            self.writer,
                            self.config,
                            shown,
                            self.read(shown) if self.read else None,
                            some,
                            rng,
                            self.unread,
                        )
                    ]
        return [rows[index] for index in rng.permutation(len(rows))[:wanted]]

    def _round(self, task: str, number: int, size: int) -> Iterator[tuple[Callable[[], Context], Questions]]:
        config, known, rng = self.config, self.practice.graph, generator(self.config.seed, "ask", task, number)
        number += 1000 * _ROUNDS  # other rounds than those that the heads trained on
        round_ = (self.practice.label_round if task == "classify" else self.practice.edge_round)(number, size)

        def context() -> Context:
            return Context(round_.graph, config.sampler, config.seed + number, round_.horizon, self.tap)

        if not isinstance(round_, EdgeRound):
            yield context, round_.asked
        elif task == "judge":
            kind = rng.choice(len(_NEGATIVE_SHARES), len(round_.asked), p=_NEGATIVE_SHARES)
            made = [corrupt(known, round_.asked, each, rng) for each in KINDS]
            made.append(linked(known, round_.asked, round_.graph.edges, rng))
            false = sum((edges[found & (kind == index)] for index, (edges, found) in enumerate(made)), round_.asked[:0])
            yield context, judge_questions(known, round_.asked[rng.permutation(len(kind))[: len(false)]], false)
        else:
            pool = known.edge_counts > 0
            yield context, infer_questions(known, round_.asked, pool)
            yield context, consequence_questions(known, round_.asked, pool, config.llm.choices, rng)


def write_rows(
    writer: Writer,
    config: Config,
    context: Context,
    scorer: Scorer | None,
    asked: Questions,
    rng: np.random.Generator,
    unread: Mode = "text",
) -> Iterator[tuple[int, Row]]:
    """Each question's position and its row of the instruction set."""
    scores = scorer.scores(asked) if scorer else np.where(asked.real, 0.0, -np.inf)
    # Distractors are drawn by how likely the graph heads find them, so that some are hard.
    logits = scores / 2 + rng.gumbel(size=scores.shape)
    logits[np.arange(len(asked)), asked.answer] = np.inf
    blind = rng.random(len(asked)) < (config.tune.graph_dropout if scorer else 0)
    modes: dict[Mode, Array] = {config.llm.neighbours if scorer else unread: ~blind, "none": blind}
    if context.tap:
        _record_answers(context.tap, context, asked)
    for mode, chosen in modes.items():
        # Under names that it can't have learnt, the LLM has to read the graph tokens, as it must for new ones.
        rows, renamed = np.flatnonzero(chosen), config.tune.renamed if mode == "tokens" else 0
        written = list(writer.write(context, asked[rows], logits[rows], mode, rng, renamed))
        states = (
            states_of(scorer, written, asked.cutoff[rows])
            if scorer and mode == "tokens"
            else [np.zeros((len(each.sets) * (mode == "tokens"), config.encoder.hidden)) for each in written]
        )
        for index, each, state in zip(rows.tolist(), written, states, strict=True):
            if context.tap:
                context.tap.texts(context.graph, asked.task, "prompt", [each.text])
            row = {"task": asked.task, "prompt": each.text, "reasoning": "", "candidates": each.answers}
            belief = softmax(scores[index, each.places]).tolist()
            yield (
                index,
                row | {"answer": each.places.index(asked.answer[index]), "belief": belief, "states": state.tolist()},
            )


def _record_answers(tap: Tap, context: Context, asked: Questions) -> None:
    if asked.task == "classify":
        tap.labels(context.graph, asked.source)
        return
    tap.edges(context.graph, (asked[asked.answer == 0] if asked.task == "judge" else asked).as_edges())


def as_messages(row: Row) -> Row:
    turns = [("user", row["prompt"]), ("assistant", row["candidates"][row["answer"]])]
    return {"task": row["task"], "messages": [{"role": role, "content": content} for role, content in turns]}

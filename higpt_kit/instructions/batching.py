"""From written prompts to the tokens and states that the graph LLM reads."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.prompt import Prompt
from higpt_kit.instructions.writer import Written
from higpt_kit.tasks.questions import Questions


class GraphReader(Protocol):
    """What a prompt needs of the graph side."""

    def logits(self, context: Context, questions: Questions) -> Array: ...

    def states(self, context: Context, nodes: Array, cutoff: Array) -> Array: ...


def states_of(reader: GraphReader, context: Context, written: Sequence[Written], cutoff: Array) -> list[Array]:
    """For each prompt, [marks, hidden]: the mean state of the nodes that each mark stands for."""
    if not written:
        return []
    sets = [nodes for each in written for nodes in each.sets]
    sizes = np.array([len(nodes) for nodes in sets])
    marks = [len(each.sets) for each in written]
    states = reader.states(context, np.concatenate(sets), np.repeat(np.repeat(cutoff, marks), sizes))
    return np.split(np.add.reduceat(states, np.cumsum(sizes) - sizes) / sizes[:, None], np.cumsum(marks)[:-1])


def to_prompt(
    chat: Chat, text: str, answers: Sequence[str], states: Array, belief: Array, reasoning: str = ""
) -> Prompt:
    """`states` is [marks, hidden], and may have no rows."""
    tokens, marks = chat.prompt(text)
    return Prompt(
        tokens,
        [chat.answer(answer) for answer in answers],
        states[marks].astype(np.float32),
        belief,
        chat.answer(reasoning)[:-1] if reasoning else (),
    )

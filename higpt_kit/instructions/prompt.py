"""A prompt as the graph LLM reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from higpt_kit.arrays import Array

Tokens = tuple[int, ...]
STATE = -1
VERDICT = -2  # in place of a token id: the next of the prompt's states, and the graph heads' answer


@dataclass(frozen=True, eq=False)
class Prompt:
    tokens: Tokens
    answers: Sequence[Tokens]  # each candidate's tokens, with the end token
    states: Array  # [graph tokens, hidden]
    belief: Array  # [candidates]: the graph heads' probabilities, which the verdict token carries
    reasoning: Tokens = ()  # in training, what the model is to say before its answer

    @cached_property
    def forks(self) -> dict[Tokens, list[int]]:
        """Where the candidates part ways: from what they share so far to the tokens that may come next."""
        after: dict[Tokens, dict[int, None]] = {}
        for answer in self.answers:
            for length, token in enumerate(answer):
                after.setdefault(answer[:length], {})[token] = None
        return {start: list(tokens) for start, tokens in after.items() if len(tokens) > 1}

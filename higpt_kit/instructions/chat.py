"""From a prompt's text to tokens, in the model's own chat format if it has one."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from higpt_kit.instructions.prompt import STATE, VERDICT, Tokens
from higpt_kit.instructions.templates import STATE_END, STATE_MARK, VERDICT_MARK
from higpt_kit.pretrained import ModelRef, fetching

_QUESTION = "\ufdd3"
_ANSWER = "\ufdd4"
_TODAY = datetime(2024, 7, 26)  # for templates that write the date, so that a prompt is the same on any day
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
MARKS = re.compile(f"({VERDICT_MARK}|{STATE_MARK}\\d+{STATE_END})")


def load_tokenizer(ref: ModelRef) -> Any:
    from transformers import AutoTokenizer

    with fetching("llm.model", ref.name):
        return AutoTokenizer.from_pretrained(ref.name, revision=ref.hub_revision)


class Chat:
    """Only the chat template may write special tokens; in anything else they are spelt out as text."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.text = lru_cache(maxsize=65_536)(self._text)
        self.answer = lru_cache(maxsize=65_536)(self._answer)
        # What a document begins with.
        self.start = self._special(
            (tokenizer.bos_token or "") * (tokenizer.bos_token_id in tokenizer.encode("")) + "\n"
        )
        if tokenizer.chat_template:
            template = _CLOCK.sub(lambda call: repr(_TODAY.strftime(call[2])), tokenizer.get_chat_template())
            turns = [{"role": "user", "content": _QUESTION}, {"role": "assistant", "content": _ANSWER}]
            head, middle, ending = re.split(
                f"[{_QUESTION}{_ANSWER}]",
                tokenizer.apply_chat_template(turns, chat_template=template, tokenize=False),
            )
            self.head = self._special(head)
        else:
            middle = "\nAnswer: "
            ending = tokenizer.eos_token or "\n"
            self.head = (tokenizer.bos_token_id,) if tokenizer.bos_token_id in tokenizer.encode("") else ()
        self.end = (self._special(ending.strip() or ending) or self._special(tokenizer.eos_token or "\n"))[:1]
        # Text just before the answer is tokenised with it, then split off, as the two may merge.
        specials = [
            middle.rfind(token) + len(token)
            for token in tokenizer.get_added_vocab()
            if token in middle and token.strip()
        ]
        cut = max(specials, default=0)
        self.lead = middle[cut:]
        self._lead_tokens = self.text(self.lead.rstrip(" "))
        self.middle = self._special(middle[:cut]) + self._lead_tokens

    def _special(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=False))

    def _text(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))

    def _answer(self, text: str) -> Tokens:
        whole = self.text(self.lead + text)
        lead = len(self._lead_tokens)
        return (whole[lead:] if whole[:lead] == self._lead_tokens else self.text(text)) + self.end

    def prompt(self, text: str) -> tuple[Tokens, list[int]]:
        """The tokens, and for each state token the number in its mark."""
        tokens = list(self.head)
        states = []
        for index, part in enumerate(MARKS.split(text)):
            if index % 2 == 0:
                tokens += self.text(part)
            elif part == VERDICT_MARK:
                tokens.append(VERDICT)
            else:
                tokens.append(STATE)
                states.append(int(part[1:-1]))
        return (*tokens, *self.middle), states

    def length(self, text: str, answers: Sequence[str]) -> int:
        return len(self.prompt(text)[0]) + max(len(self.answer(answer)) for answer in answers)

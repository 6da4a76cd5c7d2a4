"""The planner's network: an LLM whose next-word predictions point at an operation's words.

After the question and after each operation come two fixed tokens. At the first, a small head reads the next operation's
kind, and the LLM predicts a word for the end that it leaves. At the second, the LLM predicts a word for what it arrives
at. Options are scored by how likely their words are, so one pass scores any number of them, and none is in the prompt.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import Array
from higpt_kit.instructions.prompt import Tokens
from higpt_kit.models.llm.causal_lm import longest_packed
from higpt_kit.models.llm.packing import pack
from higpt_kit.models.planner.options import KINDS, MAX_WORDS, Bag, Option
from higpt_kit.tensors import fast_linear

_IMPOSSIBLE = -1e4
_STATE_SCALE = 0.2  # so that the kind head learns at the adapter's rate
_DECLINE_WEIGHT = 0.25  # of the loss for declining once the right option is taken away
_WORDS_WEIGHT = 0.2  # of the loss for the right option's words among the whole vocabulary


@dataclass(frozen=True)
class Decision:
    """The right option, and wrong ones of its kind."""

    right: Option
    wrong: Sequence[Option] = ()


@dataclass(frozen=True)
class Example:
    prompt: str
    decisions: Sequence[Decision]


class Head(nn.Module):
    temperature: Tensor  # for kinds, and for options

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.kinds = nn.Linear(hidden, len(KINDS))
        nn.init.zeros_(self.kinds.weight)
        nn.init.zeros_(self.kinds.bias)
        self.mix_bags = nn.Parameter(torch.tensor([0.4, 0.2, 0.1, 0.3]))
        self.mix_decline = nn.Parameter(torch.tensor(-7.0))  # the score that an option must beat
        self.register_buffer("temperature", torch.ones(2))


class TreeCache:
    """The keys and values of a prefix tree that grows, so that a search computes each token once."""

    def __init__(self) -> None:
        self.places: dict[Tokens, int] = {}
        self.past: Any = None
        self.states: list[Tensor] = []


class PlannerNetwork(nn.Module):
    def __init__(self, lm: Any, tokenizer: Any) -> None:
        """`lm` is a transformers model; any adapter is already inside it."""
        super().__init__()
        self.lm = lm
        self.head = Head(lm.get_output_embeddings().weight.shape[1]).to(lm.device)
        self.tokenizer = tokenizer
        self._encode = cache(self._tokens)
        self._bag = cache(self._first_tokens)
        self._opening = tuple(tokenizer("Question:")["input_ids"])
        self._first_marks = (self._tokens("\n")[-1], self._tokens(" the")[-1])
        self._marks = (self._tokens(",")[-1], self._first_marks[1])

    def _tokens(self, text: str) -> Tokens:
        return tuple(self.tokenizer(text, add_special_tokens=False)["input_ids"])

    def _first_tokens(self, bag: Bag) -> list[int]:
        """Padded with -1. Some tokenizers make a token of the space, which tells no words apart."""
        space = self._encode(" ")
        pieces = ([token for token in self._encode(f" {word}") if token not in space] for word in bag)
        first = list(dict.fromkeys(each[0] for each in pieces if each))
        return first + [-1] * (MAX_WORDS - len(first))

    def opened(self, prompt: str) -> Tokens:
        """Like `extended`, it ends with the two tokens at which the next decision is read."""
        return self._opening + self._tokens(f" {prompt}") + self._first_marks

    def extended(self, tokens: Tokens, option: Option) -> Tokens:
        return tokens + self._encode(f" {option.text}") + self._marks

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.lm.device)

    def _pass(self, tokens: Any, sees: Array | None = None, positions: Any = None, **inputs: Any) -> Any:
        if sees is not None:
            dtype = self.lm.dtype
            inputs["attention_mask"] = torch.where(self._tensor(sees), 0, torch.finfo(dtype).min).to(dtype)[None, None]
            inputs["position_ids"] = self._tensor(positions)[None]
        with fast_linear(self.lm.device, self.lm.dtype):
            return self.lm.base_model(input_ids=self._tensor(tokens)[None], **inputs)

    def _packs(self, sequences: Sequence[Tokens]) -> bool:
        return max(map(len, sequences)) <= longest_packed(self.lm.config)

    def _states(self, sequences: Sequence[Tokens]) -> list[Tensor]:
        """Each [length, hidden]."""
        if not self._packs(sequences):
            return [self._pass(sequence, use_cache=False).last_hidden_state[0] for sequence in sequences]
        (tree,) = pack(sequences, sys.maxsize // 2)
        states = self._pass(tree.tokens, tree.sees, tree.positions, use_cache=False).last_hidden_state[0]
        return [states[self._tensor(tree.paths[number])] for number in range(len(sequences))]

    def last_states(self, sequences: Sequence[Tokens], tree: TreeCache) -> Tensor:
        """[sequences, 2, hidden], at each one's last two tokens."""
        if not self._packs(sequences) or getattr(self.lm.config.get_text_config(), "sliding_window", None):
            return torch.stack([states[-2:] for states in self._states(sequences)])
        prefixes = dict.fromkeys(sequence[:end] for sequence in sequences for end in range(1, len(sequence) + 1))
        if new := [prefix for prefix in prefixes if prefix not in tree.places]:
            tree.places |= {prefix: place for place, prefix in enumerate(new, len(tree.places))}
            sees = np.zeros((len(new), len(tree.places)), bool)
            for row, prefix in zip(sees, new, strict=True):
                row[[tree.places[prefix[:end]] for end in range(1, len(prefix) + 1)]] = True
            positions = [len(prefix) - 1 for prefix in new]
            tokens = [prefix[-1] for prefix in new]
            output = self._pass(tokens, sees, positions, cache=tree.past, use_cache=True)
            tree.past = output.cache
            tree.states += output.last_hidden_state[0]
        places = [(tree.places[sequence[:-1]], tree.places[sequence]) for sequence in sequences]
        return torch.stack([torch.stack([tree.states[near], tree.states[far]]) for near, far in places])

    def kind_logits(self, states: Tensor) -> Tensor:
        """[decisions, kinds] from [decisions, 2, hidden]."""
        normal = nn.functional.layer_norm(states[:, 0].float(), states.shape[-1:])
        return self.head.kinds(_STATE_SCALE * normal) / self.head.temperature[0]

    def word_scores(self, states: Tensor) -> Tensor:
        """[decisions, 2, vocabulary]: log-probabilities."""
        with fast_linear(self.lm.device, self.lm.dtype):
            return self.lm.get_output_embeddings()(states).float().log_softmax(dim=-1)

    def bag_scores(self, words: Tensor, options: Sequence[Sequence[Option]]) -> Tensor:
        """[options, 4]: the log-probability of any word of each bag. `options` has a list for each row of `words`."""
        owner = self._tensor(np.repeat(np.arange(len(options)), [len(own) for own in options]))
        bags = self._tensor([[self._bag(bag) for bag in option.bags] for own in options for option in own])
        found = words[owner[:, None, None], :, bags].masked_fill(bags[..., None] < 0, _IMPOSSIBLE).logsumexp(dim=2)
        return torch.stack([found[:, 0, 1], found[:, 1, 0], found[:, 2, 1], found[:, 3].logsumexp(dim=1)], dim=1)

    def option_logits(self, bags: Tensor) -> Tensor:
        """[options]. Declining them all has the logit 0."""
        return (bags @ self.head.mix_bags - self.head.mix_decline) / self.head.temperature[1]

    def read(self, batch: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each decision's kind logits and right kind. Then, for those with words, the logits of the right option, the
        wrong ones and declining, in that order, and the right option's bag scores.
        """
        sequences = []
        reads = []
        for example in batch:
            prefixes = [self.opened(example.prompt)]
            for decision in example.decisions[:-1]:
                prefixes.append(self.extended(prefixes[-1], decision.right))
            sequences.append(prefixes[-1][:-1])  # the last decision has no words
            reads.append(np.minimum([[len(each) - 2, len(each) - 1] for each in prefixes], len(sequences[-1]) - 1))
        states = torch.cat([own[self._tensor(at)] for own, at in zip(self._states(sequences), reads, strict=True)])
        decisions = [decision for example in batch for decision in example.decisions]
        kinds = self._tensor([KINDS.index(decision.right.kind) for decision in decisions])
        worded = [number for number, decision in enumerate(decisions) if decision.right.far]
        options = [[decisions[number].right, *decisions[number].wrong] for number in worded]
        bags = self.bag_scores(self.word_scores(states[worded]), options)
        sizes = [len(own) for own in options]
        logits = nn.utils.rnn.pad_sequence(list(self.option_logits(bags).split(sizes)), True, _IMPOSSIBLE)
        right = bags[self._tensor(np.cumsum(sizes) - sizes)]
        return self.kind_logits(states), kinds, nn.functional.pad(logits, (0, 1)), right

    def forward(self, batch: Sequence[Example]) -> dict[str, Tensor]:
        """Wrong options are not in the prompt, so each decision also teaches when to decline, at no cost in tokens."""
        kind_logits, kinds, logits, right = self.read(batch)
        losses = {
            "kind": nn.functional.cross_entropy(kind_logits, kinds, reduction="sum"),
            "option": -logits.log_softmax(dim=1)[:, 0].sum(),
            "decline": -_DECLINE_WEIGHT * logits[:, 1:].log_softmax(dim=1)[:, -1].sum(),
            "words": -_WORDS_WEIGHT * right[:, :2].sum(),
        }
        return {name: loss / len(batch) for name, loss in losses.items()}

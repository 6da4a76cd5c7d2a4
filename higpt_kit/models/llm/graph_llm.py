"""A causal language model that reads graph tokens, and scores candidate answers by likelihood."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from higpt_kit.arrays import Array
from higpt_kit.instructions.prompt import STATE, VERDICT, Prompt, Tokens
from higpt_kit.models.graph_encoder import tensor
from higpt_kit.models.llm.causal_lm import longest_packed, ordinary_token, substituted
from higpt_kit.models.llm.packing import pack
from higpt_kit.progress import track
from higpt_kit.tasks.questions import padded
from higpt_kit.tensors import fast_linear, segment_sum

_SHORT = 600  # the most tokens in a pass with plain attention
_CPU_TOKENS = 400  # in a pass
_GPU_TOKENS = 4096
_SAMPLED_EMBEDDINGS = 4096  # to measure their centre and spread
_PROMPTS = 256  # that are scored together


class Projector(nn.Module):
    """Puts graph states where the LLM can read them. Its outputs are in units of the LLM's own embeddings."""

    centre: Tensor
    spread: Tensor

    def __init__(self, hidden: int, embeddings: Tensor) -> None:
        super().__init__()
        sample = embeddings.detach()[:: max(len(embeddings) // _SAMPLED_EMBEDDINGS, 1)].float()
        self.register_buffer("centre", sample.mean(dim=0))
        self.register_buffer("spread", (sample - self.centre).std())
        self.linear = nn.Linear(hidden, sample.shape[1])
        self.verdict_shift = nn.Parameter(torch.zeros(sample.shape[1]))

    def forward(self, states: Tensor, verdicts: Tensor | None = None) -> Tensor:
        """The vectors of the states, then those of the verdicts."""
        vectors = self.centre + self.spread * self.linear(states.to(self.verdict_shift.dtype))
        return vectors if verdicts is None else torch.cat([vectors, verdicts + self.spread * self.verdict_shift])


class GraphLLM(nn.Module):
    def __init__(self, lm: Any, hidden: int) -> None:
        super().__init__()
        self.lm = lm
        self.room = _CPU_TOKENS if lm.device.type == "cpu" else _GPU_TOKENS
        self.packs = self._can_pack()
        # Gemma 2 caps its attention scores in the plain kernel alone, so for it the two are not the same.
        fused = lm.config._attn_implementation == "sdpa" and not getattr(lm.config, "attn_logit_softcapping", None)
        self._switches_attention = self.packs and fused and lm.device.type == "cpu" and lm.dtype == torch.bfloat16
        with torch.no_grad():
            self.vocabulary = len(lm.get_input_embeddings().weight)
            every = torch.arange(0, self.vocabulary, max(self.vocabulary // _SAMPLED_EMBEDDINGS, 1), device=lm.device)
            self.projector = Projector(hidden, self.embed(every)).to(lm.device)

    def embed(self, tokens: Tensor | Array | Sequence[int]) -> Tensor:
        return self.lm.get_input_embeddings()(torch.as_tensor(tokens, dtype=torch.long, device=self.lm.device))

    def _can_pack(self) -> bool:
        return longest_packed(self.lm.config) > 0

    def _choose_attention(self, tokens: int) -> None:
        """In bf16 on a CPU, plain products train quicker than the fused kernel, but keep tokens² numbers."""
        wanted = "eager" if torch.is_grad_enabled() and tokens <= _SHORT else "sdpa"
        if self._switches_attention and self.lm.config._attn_implementation != wanted:
            self.lm.set_attn_implementation(wanted)

    def _graph_tokens(self, prompts: Sequence[Prompt]) -> tuple[list[Tokens], Tensor]:
        """Give each graph token an id past the vocabulary; return the prompts' ids and those tokens' vectors."""
        states = torch.as_tensor(np.concatenate([prompt.states for prompt in prompts]), device=self.lm.device)
        sequences = []
        state = self.vocabulary
        verdict = self.vocabulary + len(states)
        for prompt in prompts:
            tokens = np.array(prompt.tokens)
            tokens[tokens == STATE] = state + np.arange(len(prompt.states))
            tokens[tokens == VERDICT] = verdict
            sequences.append(tuple(tokens.tolist()))
            state += len(prompt.states)
            verdict += VERDICT in prompt.tokens
        return sequences, self.projector(states, self._verdicts([each for each in prompts if VERDICT in each.tokens]))

    def _verdicts(self, prompts: Sequence[Prompt]) -> Tensor:
        """The expected embedding of the tokens that tell the candidates apart. It is tied to no set of labels."""
        found = []
        for number, prompt in enumerate(prompts):
            for answer, belief in zip(prompt.answers, prompt.belief, strict=True):
                forking = [token for length, token in enumerate(answer) if answer[:length] in prompt.forks]
                telling = forking or [answer[0]]
                found += [(number, token, belief / len(telling)) for token in telling]
        owner, tokens, weights = np.reshape(found, (-1, 3)).T
        weighted = tensor(weights, self)[:, None] * self.embed(tokens.astype(np.int64))
        return segment_sum(weighted, tensor(owner.astype(np.int64), self), len(prompts))

    def _pass(self, tokens: Array, extra: Tensor, **inputs: Tensor) -> Tensor:
        """The logits of [rows, length] tokens. An id past the vocabulary stands for a row of `extra`."""
        given = tokens >= self.vocabulary
        ids = tensor(np.where(given, ordinary_token(self.lm), tokens), self)
        self._choose_attention(tokens.shape[1])
        vectors = extra.index_select(0, tensor(tokens[given] - self.vocabulary, self))
        with substituted(self.lm, tensor(given, self), vectors), fast_linear(self.lm.device, self.lm.dtype):
            return self.lm(input_ids=ids, use_cache=False, **inputs).logits

    def _padded_logits(
        self, sequences: Mapping[int, Tokens], reads: Sequence[Sequence[int]], extra: Tensor
    ) -> Iterator[tuple[int, Tensor]]:
        """One pass, of rows padded on the right, where a causal model does not look."""
        logits = self._pass(padded(list(sequences.values())).clip(0), extra)
        for number, row in zip(sequences, logits, strict=True):
            yield number, row[list(reads[number])].float()

    def _packed_logits(
        self, sequences: Mapping[int, Tokens], reads: Sequence[Sequence[int]], extra: Tensor, room: int
    ) -> Iterator[tuple[int, Tensor]]:
        dtype = self.lm.dtype
        numbers = list(sequences)
        for tree in pack(list(sequences.values()), room):
            paths = {numbers[index]: path for index, path in tree.paths.items()}
            places = [path[list(reads[number])] for number, path in paths.items()]
            kept, at = np.unique(np.concatenate(places), return_inverse=True)
            # An additive mask: eager attention would add a boolean one too.
            mask = torch.where(tensor(tree.sees, self), 0, torch.finfo(dtype).min).to(dtype)
            logits = self._pass(
                tree.tokens[None],
                extra,
                attention_mask=mask[None, None],
                position_ids=tensor(tree.positions, self)[None],
                logits_to_keep=tensor(kept, self),
            )
            chosen = logits[0].index_select(0, tensor(at, self)).float()
            yield from zip(paths, chosen.split([len(part) for part in places]), strict=True)

    def _logits(
        self, sequences: Sequence[Tokens], reads: Sequence[Sequence[int]], extra: Tensor
    ) -> Iterator[tuple[int, Tensor]]:
        """Each sequence's number, with its [reads, vocabulary] logits at the positions that `reads` lists."""
        longest = longest_packed(self.lm.config)
        short = {number: sequence for number, sequence in enumerate(sequences) if len(sequence) <= longest}
        rest = sorted((item for item in enumerate(sequences) if item[0] not in short), key=lambda item: len(item[1]))
        yield from self._packed_logits(short, reads, extra, self.room)
        # Only rows of one length share a pass, as a model's positions may depend on the longest.
        for length, group in groupby(rest, key=lambda item: len(item[1])):
            for rows in batched(group, max(self.room // length, 1), strict=False):
                yield from self._padded_logits(dict(rows), reads, extra)

    def forward(self, batch: Sequence[tuple[Prompt, int]]) -> dict[str, Tensor]:
        """The loss on each right answer and its end token, and on nothing else; a mean over examples, in one pass."""
        starts, extra = self._graph_tokens([prompt for prompt, _ in batch])
        answers = [prompt.reasoning + prompt.answers[answer] for prompt, answer in batch]
        sequences = [start + answer[:-1] for start, answer in zip(starts, answers, strict=True)]
        reads = [range(len(start) - 1, len(sequence)) for start, sequence in zip(starts, sequences, strict=True)]
        if max(map(len, sequences)) <= longest_packed(self.lm.config):
            found = dict(self._packed_logits(dict(enumerate(sequences)), reads, extra, sys.maxsize))
        else:
            found = dict(self._padded_logits(dict(enumerate(sequences)), reads, extra))
        logits = torch.cat([found[number] for number in range(len(batch))])
        wanted = torch.tensor([token for answer in answers for token in answer], device=logits.device)
        # A long answer's tokens share its weight, less steeply than their number, so that it can't drown the rest.
        weights = torch.tensor([len(answer) ** -0.5 for answer in answers for _ in answer], device=logits.device)
        return {"answer": nn.functional.cross_entropy(logits, wanted, reduction="none") @ weights / len(batch)}

    @torch.no_grad()
    def score(self, prompts: Sequence[Prompt]) -> list[Array]:
        """Each candidate's log-likelihood, given that the answer is one of them. Only the forks need computing."""
        scores: list[Array] = [np.zeros(0)] * len(prompts)
        order = sorted(range(len(prompts)), key=lambda number: prompts[number].tokens)
        for start in track(range(0, len(order), _PROMPTS), "Asking the LLM"):
            numbers = order[start : start + _PROMPTS]
            for number, found in zip(numbers, self._score([prompts[number] for number in numbers]), strict=True):
                scores[number] = found
        return scores

    @torch.no_grad()
    def likelihood(self, sequences: Sequence[Tokens]) -> list[float]:
        """The log-likelihood of each plain sequence, after its first token."""
        found = [0.0] * len(sequences)
        inputs = [sequence[:-1] for sequence in sequences]
        none = self.projector.centre[None][:0]
        for number, logits in self._logits(inputs, [range(len(each)) for each in inputs], none):
            wanted = torch.tensor(sequences[number][1:], device=logits.device)
            found[number] = -float(nn.functional.cross_entropy(logits, wanted, reduction="sum"))
        return found

    def _score(self, prompts: Sequence[Prompt]) -> Iterator[Array]:
        starts, extra = self._graph_tokens(prompts)
        forks = [(number, fork) for number, prompt in enumerate(prompts) for fork in prompt.forks]
        sequences = [starts[number] + fork for number, fork in forks]
        chance: list[dict[Tokens, float]] = [{} for _ in prompts]
        for index, logits in self._logits(sequences, [[len(sequence) - 1] for sequence in sequences], extra):
            number, fork = forks[index]
            following = prompts[number].forks[fork]
            steps = logits[0, following].log_softmax(dim=0).tolist()
            chance[number] |= {(*fork, token): step for token, step in zip(following, steps, strict=True)}
        for prompt, found in zip(prompts, chance, strict=True):
            sums = [sum(found.get(answer[:end], 0.0) for end in range(1, len(answer) + 1)) for answer in prompt.answers]
            yield np.array(sums)

"""Reads a question into plans, by a beam search over the operations that are valid on the graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from higpt_kit.arrays import Array
from higpt_kit.graph.relations import Relation
from higpt_kit.instructions.prompt import Tokens
from higpt_kit.models.planner.network import PlannerNetwork, TreeCache
from higpt_kit.models.planner.options import KINDS, Option, is_readable, option_of, prompt
from higpt_kit.plans.executor import State, advance, begin
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.linking import Linker, Mentions, NodeMention
from higpt_kit.plans.operations import next_operations
from higpt_kit.plans.syntax import All, Combine, Operation, Start, Where
from higpt_kit.plans.walker import CostError

BEAM = 4
MAX_SPANS = 4  # parts of the question that are tried as the start's name
MAX_OPERATIONS = 8
_FLOOR = 1e-3  # a plan less likely than this is dropped
_BEHIND = 0.03  # and so is one that has less than this share of the likeliest one's probability
_NAME_POWER = 3  # turns the score of a name's match into a prior
_CERTAIN_NAME = 0.95  # the score from which a name is surely meant
_OVERLOOKED = 0.1  # a factor, for a plan that leaves such a name unused
_FEW_RELATIONS = 64  # up to which steps that lead nowhere are offered too, so that no near miss takes their place
_COMBINING = [KINDS.index(kind) for kind in ("and", "or", "not")]


@dataclass(frozen=True)
class Reading:
    state: State
    probability: float  # of all the plans found that give its answer

    @property
    def is_empty(self) -> bool:
        output = self.state.plan.output
        return not len(self.state.nodes) and not (output and output.how == "count")


@dataclass(frozen=True)
class _Partial:
    """A plan so far, with the tokens that the LLM has read."""

    probability: float
    tokens: Tokens
    mentions: Mentions  # what is left of the question once the start's name is taken out
    names: tuple[NodeMention, ...] = ()  # the readings of that name; none for a start from all nodes of a type
    state: State | None = None


type _Choice = tuple[float, _Partial, Any, Option]  # a probability, and a start or operation to add


class Planner:
    def __init__(self, network: PlannerNetwork, index: PlanIndex) -> None:
        self.network = network
        self.index = index
        self.linker = Linker(index)
        self._relation = cache(self._typed_relation)

    def _typed_relation(self, name: str) -> Relation:
        graph = self.index.graph
        at = graph.relation_index[name]
        source, target = (tuple(compress(graph.nodes.types, end)) for end in self.index.schema.usable_ends[:, at])
        return graph.relations[at].model_copy(update={"source": source, "target": target})

    @torch.inference_mode()
    def read(self, question: str, cutoff: float = np.inf) -> list[Reading]:
        """Likeliest first, one for each answer. The probability that they leave is that of no plan being right.

        Raises a `CostError` if the likeliest plan is too costly to run.
        """
        tree = TreeCache()
        beam = self._openings(question)
        finished: list[Reading] = []
        total = 0.0  # of the finished plans, before any is marked down for a name that it overlooks
        refused: list[tuple[float, CostError]] = []
        for depth in range(MAX_OPERATIONS + 2):
            states = self.network.last_states([each.tokens for each in beam], tree)
            kinds = self.network.kind_logits(states).softmax(dim=1).cpu().numpy()
            if not depth:
                beam = _normalised(beam, kinds)
            ends = zip(beam, kinds[:, KINDS.index("end")].tolist(), strict=True)
            for each, end in ends:
                if each.state:
                    total += each.probability * end
                    finished.append(Reading(each.state, each.probability * end * _coverage(each.state, each.mentions)))
            floor = max([_FLOOR, *(_BEHIND * each.probability for each in finished if not each.is_empty)])
            choices = [
                choice
                for partial, state, own in zip(beam, states, kinds, strict=True)
                for choice in self._choices(partial, state, own, floor)
            ]
            choices.sort(key=lambda choice: -choice[0])
            beam = []
            for probability, partial, part, option in choices[:BEAM]:
                if probability < max(floor, _BEHIND * choices[0][0]):
                    break
                try:
                    state = advance(partial.state, part) if partial.state else begin(self.index, part, cutoff)
                except CostError as error:
                    refused.append((probability, error))
                    continue
                tokens = self.network.extended(partial.tokens, option)
                beam.append(replace(partial, probability=probability, tokens=tokens, state=state))
            if not beam:
                break
        readings = _by_answer(finished, total)
        for probability, cause in refused:
            if all(probability > each.probability for each in readings):
                raise cause
        return readings

    def _openings(self, question: str) -> list[_Partial]:
        """One for each likely place of the start's name, and one for a question that has none."""
        mentions = self.linker.link(question)
        spans: dict[tuple[int, int], list[NodeMention]] = {}
        for mention in _with_capitals_trusted(question, mentions.nodes):
            spans.setdefault((mention.start, mention.end), []).append(mention)
        tried = list(spans.items())[:MAX_SPANS]
        mentions = replace(mentions, nodes=[mention for _, names in tried for mention in names])
        openings = [_Partial(1.0, self.network.opened(prompt(question)), mentions)]
        for span, names in tried:
            tokens = self.network.opened(prompt(question, span))
            openings.append(_Partial(_prior(names[0]), tokens, _outside(mentions, *span), tuple(names)))
        return openings

    def _choices(self, partial: _Partial, state: torch.Tensor, kinds: Array, floor: float) -> Iterator[_Choice]:
        """The kind's probability is not shared out among the kinds on offer: what the graph lacks is lost."""
        likely = partial.probability * kinds >= floor
        likely[[KINDS.index("end"), KINDS.index("misread")]] = False
        if not likely.any():
            return
        offered: dict[int, list[tuple[Start | Operation, Option, float]]] = {}
        for part, prior in self._parts(partial, combining=bool(likely[_COMBINING].any())):
            option = option_of(part, self._relation)
            if likely[kind := KINDS.index(option.kind)]:
                offered.setdefault(kind, []).append((part, option, prior))
        words = self.network.word_scores(state[None]) if offered else state
        for kind, own in offered.items():
            shares = np.ones(1)
            if KINDS[kind] != "count":
                bags = self.network.bag_scores(words, [[option for _, option, _ in own]])
                logits = self.network.option_logits(bags).cpu().numpy() + np.log([prior for *_, prior in own])
                # A name is not declined for its type, of which the question need say nothing.
                shares = softmax(logits if KINDS[kind] == "named" else np.append(logits, 0))
            for (part, option, _), share in zip(own, shares, strict=False):
                yield float(partial.probability * kinds[kind] * share), partial, part, option

    def _parts(self, partial: _Partial, combining: bool) -> Iterator[tuple[Start | Operation, float]]:
        """What may come next, with its prior."""
        state = partial.state
        if state is None:
            yield from ((mention.named, _prior(mention)) for mention in partial.names)
            yield from ((All(kind), 1.0) for kind in self.index.graph.nodes.types if not partial.names)
            return
        mentions = partial.mentions if combining else replace(partial.mentions, nodes=())
        priors: dict[Start, float] = {mention.named: _prior(mention) for mention in reversed(mentions.nodes)}
        used = {each.value for each in state.plan.operations if isinstance(each, Where)}
        empty = len(self.index.graph.relations) <= _FEW_RELATIONS
        for operation in filter(is_readable, next_operations(state, mentions, empty=empty)):
            if isinstance(operation, Combine):
                yield operation, priors[operation.plan.start]
            elif not (isinstance(operation, Where) and operation.value and operation.value in used):
                yield operation, 1.0


def _prior(mention: NodeMention) -> float:
    return float(mention.score**_NAME_POWER)


def _with_capitals_trusted(question: str, found: Sequence[NodeMention]) -> Iterator[NodeMention]:
    """A part of a name is surely meant where it alone has a capital within the sentence, as in "Who is Bo's boss?"."""
    for mention in found:
        written = question[mention.start : mention.end]
        before = question[: mention.start].split()
        beside = before[1:][-1:] + question[mention.end :].split()[:1]
        alone = bool(before) and not any(word[0].isupper() for word in beside)
        rivalled = any(
            each.score > mention.score and each.start < mention.end and mention.start < each.end for each in found
        )
        sure = alone and written[0].isupper() and written in mention.named.name.split() and not rivalled
        yield replace(mention, score=max(mention.score, _CERTAIN_NAME)) if sure else mention


def _coverage(state: State, mentions: Mentions) -> float:
    unused = mentions.unused(state.plan.starts[1:])
    return _OVERLOOKED if any(each.score >= _CERTAIN_NAME and each.named in unused for each in mentions.nodes) else 1.0


def _outside(mentions: Mentions, start: int, end: int) -> Mentions:
    parts = (mentions.nodes, mentions.values, mentions.numbers, mentions.dates)
    kept: list[Any] = [[each for each in part if each.end <= start or each.start >= end] for part in parts]
    return Mentions(*kept)


def _normalised(openings: list[_Partial], kinds: Array) -> list[_Partial]:
    """Each opening is judged alone, so together they may claim more than all of the probability."""
    claims = (
        each.probability * own[KINDS.index("named" if each.names else "all")]
        for each, own in zip(openings, kinds, strict=True)
    )
    total = max(float(sum(claims)), 1.0)
    return [replace(each, probability=each.probability / total) for each in openings]


def _by_answer(finished: list[Reading], total: float) -> list[Reading]:
    """With probabilities that add up to `total`."""
    scale = total / (sum(each.probability for each in finished) or 1.0)
    found: dict[tuple, Reading] = {}
    for reading in sorted(finished, key=lambda each: -each.probability):
        key = reading.state.plan.output, reading.state.nodes.tobytes()
        first = found.get(key, replace(reading, probability=0.0))
        found[key] = replace(first, probability=first.probability + scale * reading.probability)
    return sorted(found.values(), key=lambda each: -each.probability)

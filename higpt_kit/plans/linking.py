"""The nodes, column values, numbers and dates that a question mentions. Spans count its characters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from higpt_kit.errors import InputError
from higpt_kit.graph.text import words
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.literals import Literal, dates_in, numbers_in
from higpt_kit.plans.matching import Match, Matcher, words_in
from higpt_kit.plans.syntax import Named, Start

MAX_QUESTION = 1000  # characters
MAX_MENTIONS = 20
MAX_PER_SPAN = 8  # so that one common surname leaves room for the question's other names
MAX_CATEGORIES = 100_000  # distinct values in a column whose values are looked for

FUNCTION_WORDS = frozenset(
    words_in(
        "a about all also an and any are as at be by can did do does each for from give has have how i in is it its "
        "least list many me most much name no not of on or same show than that the their there they this to was were "
        "what when where which who whom whose with 的 了 是 在 有 和 谁 哪 些 个 什 么 多 少 吗"
    )
)


@dataclass(frozen=True)
class NodeMention:
    start: int
    end: int
    named: Named  # the start of a plan from these nodes
    nodes: tuple[int, ...]  # which share a type and a name
    score: float  # 1 for a name as written; it ranks, and is no probability


@dataclass(frozen=True)
class ValueMention:
    start: int
    end: int
    column: str  # `label` for a label
    value: str
    score: float


@dataclass(frozen=True)
class Mentions:
    """Candidates, which may overlap. Nodes and values come best first."""

    nodes: Sequence[NodeMention] = ()
    values: Sequence[ValueMention] = ()
    numbers: Sequence[Literal[float]] = ()
    dates: Sequence[Literal[str]] = ()
    branches: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)  # a decoder's cache

    def unused(self, starts: Sequence[Start]) -> list[Named]:
        """The names in the parts of the question that these starts did not come from."""
        used = [next((each for each in self.nodes if each.named == start), None) for start in starts]
        free = (
            mention.named
            for mention in self.nodes
            if not any(each and each.start < mention.end and mention.start < each.end for each in used)
        )
        return list(dict.fromkeys(free))


class Linker:
    """Build it once for a graph. `link` then takes about as long whatever the graph's size."""

    def __init__(self, index: PlanIndex) -> None:
        self.graph = graph = index.graph
        self.names = index.names
        columns = [column for column in index.columns.values() if len(column.texts) <= MAX_CATEGORIES]
        self._values = [(column.name, text) for column in columns for text in column.texts]
        spelt = [(text, at) for at, (_, text) in enumerate(self._values)]
        for label in graph.labels:
            spelt.append((label.words, len(self._values)))
            self._values.append(("label", label.name))
        self._value_names = Matcher(spelt)
        schema = [*graph.nodes.types, *graph.relation_index, *index.columns]
        schema += [role for each in graph.relations for role in (each.source_role, each.target_role) if role]
        own = {word for name in schema for word in words_in(words(name))}
        self.common = FUNCTION_WORDS | own | {f"{word}s" for word in own}

    def link(self, question: str, most: int = MAX_MENTIONS) -> Mentions:
        if len(question) > MAX_QUESTION:
            raise InputError(f"the question is longer than {MAX_QUESTION:,} characters. Shorten it.")
        values: dict[tuple[str, str], ValueMention] = {}
        for match in self._value_names.find(question, self.common):
            for column, value in (self._values[item] for item in match.items):
                values.setdefault((column, value), ValueMention(match.start, match.end, column, value, match.score))
        nodes = self._nodes(self.names.find(question, self.common), most)
        dates = dates_in(question, self.graph.day_first)
        return Mentions(nodes, list(values.values())[:most], numbers_in(question), dates)

    def _nodes(self, matches: list[Match], most: int) -> list[NodeMention]:
        nodes = self.graph.nodes
        found: dict[tuple[int, int], dict[Named, NodeMention]] = {}
        mentions: list[NodeMention] = []
        for match in matches:
            here = found.setdefault((match.start, match.end), {})
            if len(mentions) >= most or len(here) >= MAX_PER_SPAN:
                continue
            groups: dict[Named, list[int]] = {}
            for node in dict.fromkeys(match.items):
                groups.setdefault(Named(nodes.types[nodes.type[node]], nodes.name(node)), []).append(node)
            for named, group in groups.items():
                if named not in here:
                    here[named] = NodeMention(match.start, match.end, named, tuple(group), match.score)
                    mentions.append(here[named])
        return mentions[:most]

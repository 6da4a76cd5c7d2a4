"""Writing questions out as prompts, within a token budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from higpt_kit.arrays import Array, groups_of, hash_texts
from higpt_kit.config import LLMSettings
from higpt_kit.graph.context import Context
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.templates import STATE_END, STATE_MARK, VERDICT_MARK, Templates, plain
from higpt_kit.tasks.questions import JUDGMENTS, Questions

Mode = Literal["tokens", "text", "none"]  # how the graph enters a prompt
Groups = list[tuple[int, Array]]  # a node's sampled neighbours by edge type, the best edge type first
_NODE_CHARACTERS = 240
_TOKEN_GROUPS = 3


@dataclass(frozen=True)
class Written:
    text: str
    places: list[int]  # the question's candidates that the prompt lists, in its order
    answers: list[str]  # their words
    sets: list[Array]  # for each numbered mark in the text, the nodes whose mean state it stands for


def answer_words(graph: Graph, questions: Questions, candidate: int) -> str:
    """What the model says to choose a candidate. Words, as a small model can't answer with a letter."""
    if questions.task == "classify":
        return plain(graph.labels[candidate].words)
    if questions.task == "infer":
        return plain(words(graph.relations[candidate].name))
    return plain(JUDGMENTS[candidate] if questions.task == "judge" else questions.statements[candidate])


def node_values(graph: Graph, node: int, mark: int | None) -> dict[str, Any]:
    nodes = graph.nodes
    return {
        "text": plain(nodes.words(node)[:_NODE_CHARACTERS]),
        "name": plain(nodes.name(node)),
        "type": plain(words(nodes.key(node)[0])),
        "token": "" if mark is None else f"{STATE_MARK}{mark}{STATE_END}",
        "neighbours": [],
    }


def relation_values(graph: Graph, index: int) -> dict[str, Any]:
    """Everything but `implies`, which is never an input."""
    relation = graph.relations[index]
    fields = ("description", "direction", "source_role", "target_role", "example", "contrast")
    values: dict[str, Any] = {name: plain(getattr(relation, name) or "") for name in fields}
    return values | {
        "words": plain(words(relation.name)),
        "symmetric": relation.symmetric,
        "transitive": relation.transitive,
    }


class Writer:
    def __init__(self, templates: Templates, settings: LLMSettings, chat: Chat | None) -> None:
        self.templates, self.settings, self.chat = templates, settings, chat

    def write(
        self,
        context: Context,
        questions: Questions,
        logits: Array,
        mode: Mode,
        shuffle: np.random.Generator | None = None,
        renamed: float = 0.0,
    ) -> Iterator[Written]:
        """One prompt a question. `logits` [questions, places] says which candidates to keep if not all fit.

        With `shuffle`, as in training, a prompt lists `choices` candidates in a random order. Without, it lists all
        in an order fixed by their words, so that answers don't depend on the order given and prompts share a prefix.
        A `renamed` share of prompts calls its labels or relations by random nodes' names.
        """
        graph, ends = (
            context.graph,
            [questions.source] if questions.task == "classify" else [questions.source, questions.target],
        )
        wanted = questions.task != "consequence" and (
            mode == "text" or (mode == "tokens" and questions.task == "classify")
        )
        around = [_groups(context, nodes, questions.cutoff) if wanted else {} for nodes in ends]
        for index in range(len(questions)):
            places = np.flatnonzero(questions.candidates[index] >= 0)
            said = {int(place): answer_words(graph, questions, questions.candidates[index, place]) for place in places}
            if shuffle and questions.task in ("classify", "infer") and shuffle.random() < renamed:
                said = {place: _any_name(graph, shuffle) for place in said}
            position = hash_texts(said.values()) if shuffle is None else shuffle.random(len(places))
            order = places[np.argsort(position)]
            best = order[np.argsort(-logits[index, order], kind="stable")]
            groups = [found.get(index, [])[: _TOKEN_GROUPS if mode == "tokens" else None] for found in around]
            for kept, listed in self._cuts(max(map(len, groups)), self.settings.choices if shuffle else len(places)):
                shown = order[np.isin(order, best[:listed])].tolist()
                values, sets = self._values(
                    graph,
                    questions,
                    index,
                    [(nodes[index], found[:kept]) for nodes, found in zip(ends, groups, strict=True)],
                    mode,
                )
                answers = _distinct([said[place] for place in shown])
                values["candidates"] = [
                    (relation_values(graph, questions.candidates[index, place]) if questions.task == "infer" else {})
                    | {"words": text}
                    for place, text in zip(shown, answers, strict=True)
                ]
                text = self.templates.render(questions.task, values)
                if self.chat is None or self.chat.length(text, answers) <= self.settings.max_tokens:
                    break
            yield Written(text, shown, answers, sets)

    def _cuts(self, groups: int, candidates: int) -> Iterator[tuple[int, int]]:
        """Ever smaller (neighbour groups, candidates) to try. The question itself is never cut."""
        if candidates <= self.settings.max_tokens // 2:
            yield from ((kept, candidates) for kept in range(groups, -1, -1))
        # A cut list differs from question to question and so is never shared; it may as well be short.
        if candidates > self.settings.choices:
            yield from ((kept, self.settings.choices) for kept in range(groups, -1, -1))
        yield from ((0, listed) for listed in range(min(candidates, self.settings.choices) - 1, 1, -1))

    def _values(
        self, graph: Graph, questions: Questions, index: int, ends: list[tuple[int, Groups]], mode: Mode
    ) -> tuple[dict[str, Any], list[Array]]:
        values: dict[str, Any] = {"graph": mode != "none", "verdict": VERDICT_MARK if mode == "tokens" else ""}
        sets: list[Array] = []
        for name, (node, groups) in zip(["node"] if len(ends) == 1 else ["source", "target"], ends, strict=True):
            values[name] = node_values(graph, node, len(sets) if mode == "tokens" else None)
            sets.append(np.array([node]))
            for edge_type, others in groups:
                listed = ": " + ", ".join(neighbour_words(graph, other) for other in others) + ";"
                relation = plain(words(graph.relations[edge_type // 2].name)) + (
                    " (incoming)" if edge_type % 2 and mode == "text" else ""
                )
                shown = f"{STATE_MARK}{len(sets)}{STATE_END}" if mode == "tokens" else listed
                values[name]["neighbours"].append(
                    {"relation": relation, "incoming": bool(edge_type % 2), "nodes": shown}
                )
                sets.append(others)
        if questions.task in ("judge", "consequence"):
            values["relation"] = relation_values(graph, questions.relation[index])
        return values, sets


def _any_name(graph: Graph, rng: np.random.Generator) -> str:
    return " ".join(plain(graph.nodes.name(int(rng.integers(len(graph.nodes))))).lower().split()[:2])[:20] or "other"


def neighbour_words(graph: Graph, node: int) -> str:
    label = graph.label[node]
    return plain(graph.nodes.name(node) + (f" [{graph.labels[label].words}]" if label >= 0 else ""))


def _distinct(texts: list[str]) -> list[str]:
    """Number the repeats, as two candidates with the same words could not be told apart."""
    seen, result = dict.fromkeys(texts, 0), []
    for text in texts:
        seen[text] += 1
        result.append(text if seen[text] == 1 else f"{text} {seen[text]}")
    return result


def _groups(context: Context, nodes: Array, cutoff: Array) -> dict[int, Groups]:
    owner, entry = context.sampler.neighbours(nodes, cutoff)
    edge_type, other = context.sampler.adjacency.edge_type[entry], context.sampler.adjacency.other[entry]
    return {
        index: [(each, other[rows][edge_type[rows] == each]) for each in dict.fromkeys(edge_type[rows].tolist())]
        for index, rows in groups_of(owner)
    }

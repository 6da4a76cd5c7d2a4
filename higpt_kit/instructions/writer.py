"""Writing questions out as prompts, within a token budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from higpt_kit.arrays import Array, Row, groups_of, hash_texts
from higpt_kit.config import LLMSettings
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.templates import STATE_END, STATE_MARK, VERDICT_MARK, Templates, plain
from higpt_kit.tasks.questions import Questions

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


def _plain_values(values: Any) -> Any:
    """A task's values, with all text in them made `plain`."""
    if isinstance(values, dict):
        return {name: _plain_values(value) for name, value in values.items()}
    if isinstance(values, list):
        return list(map(_plain_values, values))
    return plain(values) if isinstance(values, str) else values


def node_values(graph: Graph, node: int, mark: int | None) -> dict[str, Any]:
    nodes = graph.nodes
    return {
        "text": plain(nodes.words(node)[:_NODE_CHARACTERS]),
        "name": plain(nodes.name(node)),
        "type": plain(words(nodes.key(node)[0])),
        "token": "" if mark is None else f"{STATE_MARK}{mark}{STATE_END}",
        "neighbours": [],
    }


class Writer:
    def __init__(self, templates: Templates, settings: LLMSettings, chat: Chat | None) -> None:
        self.templates = templates
        self.settings = settings
        self.chat = chat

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
        graph, task = context.graph, questions.task
        ends = [questions.source, questions.target][: len(task.ends)]
        with_neighbours = task.reads_graph and (mode == "text" or (mode == "tokens" and len(ends) == 1))
        around = [_groups(context, nodes, questions.cutoff) if with_neighbours else {} for nodes in ends]
        for row in range(len(questions)):
            places = np.flatnonzero(questions.candidates[row] >= 0)
            candidates = [
                _plain_values(task.candidate_values(graph, questions, each))
                for each in questions.candidates[row, places]
            ]
            said = [each["words"] for each in candidates]
            if shuffle and task.answer_kind != "text" and shuffle.random() < renamed:
                said = [_any_name(graph, shuffle) for _ in said]
            order = places[np.argsort(hash_texts(said) if shuffle is None else shuffle.random(len(places)))]
            best = order[np.argsort(-logits[row, order], kind="stable")]
            groups = [found.get(row, [])[: _TOKEN_GROUPS if mode == "tokens" else None] for found in around]
            for kept, listed in self._cuts(max(map(len, groups)), self.settings.choices if shuffle else len(places)):
                shown = order[np.isin(order, best[:listed])].tolist()
                answers = _distinct([said[place] for place in shown])
                values: Row = {"graph": mode != "none", "verdict": VERDICT_MARK if mode == "tokens" else ""}
                sets: list[Array] = []
                for key, nodes, own in zip(task.ends, ends, groups, strict=True):
                    values[key] = _end_values(graph, nodes[row], own[:kept], mode, sets)
                values |= _plain_values(task.prompt_values(graph, questions, row))
                values["candidates"] = [
                    candidates[place] | {"words": text} for place, text in zip(shown, answers, strict=True)
                ]
                text = self.templates.render(task.name, values)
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


def _end_values(graph: Graph, node: int, groups: Groups, mode: Mode, sets: list[Array]) -> Row:
    """A node with its neighbours. The nodes that each graph token stands for are appended to `sets`."""
    values = node_values(graph, node, len(sets) if mode == "tokens" else None)
    sets.append(np.array([node]))
    for edge_type, others in groups:
        relation = plain(words(graph.relations[edge_type // 2].name))
        incoming = bool(edge_type % 2)
        if mode == "tokens":
            shown = f"{STATE_MARK}{len(sets)}{STATE_END}"
        else:
            shown = ": " + ", ".join(neighbour_words(graph, other) for other in others) + ";"
            relation += " (incoming)" * incoming
        values["neighbours"].append({"relation": relation, "incoming": incoming, "nodes": shown})
        sets.append(others)
    return values


def _any_name(graph: Graph, rng: np.random.Generator) -> str:
    return " ".join(plain(graph.nodes.name(int(rng.integers(len(graph.nodes))))).lower().split()[:2])[:20] or "other"


def neighbour_words(graph: Graph, node: int) -> str:
    label = graph.label[node]
    return plain(graph.nodes.name(node) + (f" [{graph.labels[label].words}]" if label >= 0 else ""))


def _distinct(texts: list[str]) -> list[str]:
    """Number the repeats, as two candidates with the same words could not be told apart."""
    seen = dict.fromkeys(texts, 0)
    result = []
    for text in texts:
        seen[text] += 1
        result.append(text if seen[text] == 1 else f"{text} {seen[text]}")
    return result


def _groups(context: Context, nodes: Array, cutoff: Array) -> dict[int, Groups]:
    owner, entry = context.sampler.neighbours(nodes, cutoff)
    edge_type = context.sampler.adjacency.edge_type[entry]
    other = context.sampler.adjacency.other[entry]
    return {
        index: [(each, other[rows][edge_type[rows] == each]) for each in dict.fromkeys(edge_type[rows].tolist())]
        for index, rows in groups_of(owner)
    }

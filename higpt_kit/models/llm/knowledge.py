"""What the LLM already knows of a new relation: how likely it finds the relation's example sentence about a pair."""

import numpy as np

from higpt_kit.arrays import Array, rank_in_group, uniform
from higpt_kit.graph.relations import fill
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.prompt import Tokens
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.tasks.questions import Questions

_REFERENCE_PAIRS = 16
_CANDIDATES = 10  # the likeliest of each question
_KEPT = 100_000  # sentences remembered


class Knowledge:
    def __init__(self, model: GraphLLM, chat: Chat) -> None:
        self.model = model
        self.chat = chat
        self.known: dict[Tokens, float] = {}

    def _likelihood(self, graph: Graph, source: Array, relation: Array, target: Array) -> Array:
        sentences = []
        for first, index, second in zip(source, relation, target, strict=True):
            example = graph.relations[index].example or f"{{source}} {words(graph.relations[index].name)} {{target}}."
            sentences.append(
                self.chat.start + self.chat.text(fill(example, graph.nodes.name(first), graph.nodes.name(second)))[:64]
            )
        if len(self.known) > _KEPT:
            self.known.clear()
        missing = [sentence for sentence in dict.fromkeys(sentences) if sentence not in self.known]
        self.known.update(zip(missing, self.model.likelihood(missing), strict=True))
        return np.array([self.known[sentence] for sentence in sentences])

    def __call__(self, graph: Graph, questions: Questions, logits: Array) -> Array:
        """[questions, places] for inference: each sentence's log-likelihood, less what its wording gets on
        other pairs.
        """
        scores = np.zeros(logits.shape)
        row, place = np.nonzero(questions.real & (np.argsort(np.argsort(-logits, axis=1), axis=1) < _CANDIDATES))
        used, which = np.unique(questions.candidates[row, place], return_inverse=True)
        source, target = _reference(graph)
        usual = self._likelihood(
            graph, np.tile(source, len(used)), np.repeat(used, len(source)), np.tile(target, len(used))
        )
        found = self._likelihood(graph, questions.source[row], used[which], questions.target[row])
        found -= usual.reshape(len(used), len(source)).mean(axis=1)[which]
        scores[row, place] = found - np.bincount(row, found)[row] / np.bincount(row)[row]
        return scores


def _reference(graph: Graph) -> tuple[Array, Array]:
    """A few pairs, spread over the relations; or of any nodes, if there are no edges."""
    edges, hashes = graph.edges, graph.nodes.hashes
    if not len(edges):
        nodes = np.argsort(hashes)[: _REFERENCE_PAIRS + 1]
        return nodes, np.roll(nodes, 1)
    draw = uniform(hashes[edges.source] ^ hashes[edges.target])
    likely = np.flatnonzero(draw * graph.edge_counts[edges.relation] < 4 * _REFERENCE_PAIRS)
    turn = (
        rank_in_group(edges.relation[likely], draw[likely])
        + (graph.edge_counts[edges.relation[likely]] < 10) * _REFERENCE_PAIRS
    )
    chosen = likely[np.lexsort((uniform(hashes[edges.source[likely]]), turn))[:_REFERENCE_PAIRS]]
    return edges.source[chosen], edges.target[chosen]

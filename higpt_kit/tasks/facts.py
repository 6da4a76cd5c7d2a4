"""Answers that the graph itself holds, so that no model is asked."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from higpt_kit.arrays import Array, groups_of
from higpt_kit.graph.store import Graph
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.questions import Questions

Basis = Literal["fact", "derived", "predicted", "guess", "none"]
Step = dict[str, Any]  # an edge: its source, relation and target


@dataclass(frozen=True, eq=False)
class Fact:
    holds: Array  # [places]: which candidates are true; or, where the answer is a node, the nodes that are
    basis: Basis = "fact"
    paths: list[list[Step]] = field(default_factory=list)
    error: str = ""  # why a rule could not be run


def _inverses(graph: Graph) -> Array:
    """[relations, relations]: whether the table declares that one says the other from the far end."""
    declared = np.zeros((len(graph.relations),) * 2, bool)
    for index, relation in enumerate(graph.relations):
        if (other := graph.relation_index.get(relation.inverse or "")) is not None:
            declared[index, other] = declared[other, index] = True
    return declared


def edge_facts(hider: Hider, asked: Questions, relations: Array) -> dict[int, Fact]:
    """By position, for the questions where a visible edge has one of `relations`, which is [questions, places]."""
    graph = hider.graph
    question, edge = hider.between(asked.source, asked.target)
    early = ~(graph.edges.time[edge] >= asked.cutoff[question])
    question = question[early]
    edges = graph.edges[edge[early]]
    wanted = relations[question]
    either_way = graph.symmetric[edges.relation]
    forwards = (edges.source == asked.source[question]) | either_way
    backwards = (edges.target == asked.source[question]) | either_way
    stated = forwards[:, None] & (wanted == edges.relation[:, None])
    implied = backwards[:, None] & (wanted >= 0) & _inverses(graph)[wanted, edges.relation[:, None]]
    facts = {}
    for row, own in groups_of(question):
        if (holds := stated[own].any(axis=0)).any():
            facts[row] = Fact(holds)
        elif (holds := implied[own].any(axis=0)).any():
            used = edges[own[implied[own].any(axis=1)]]
            paths = [
                [
                    {
                        "source": graph.nodes.key(source),
                        "relation": graph.relations[relation].name,
                        "target": graph.nodes.key(target),
                    }
                ]
                for source, relation, target in zip(used.source, used.relation, used.target, strict=True)
            ]
            facts[row] = Fact(holds, "derived", paths)
    return facts


def known_ends(graph: Graph, node: int, relation: int, side: int, cutoff: float) -> Array:
    """The nodes that an edge from before the cut-off gives as the source (`side` 0) or the target (1) for `node`."""
    edges = graph.edges[(graph.edges.source == node) | (graph.edges.target == node)]
    edges = edges[~(edges.time >= cutoff)]
    given, missing = (edges.source, edges.target) if side else (edges.target, edges.source)
    same = edges.relation == relation
    turned = _inverses(graph)[relation, edges.relation] | (same & graph.symmetric[relation])
    return np.union1d(missing[same & (given == node)], given[turned & (missing == node)])

"""Leaks in the questions themselves: an answer that the graph gives away, or that a line's context holds."""

from collections.abc import Iterator

import numpy as np

from higpt_kit.arrays import Array, groups_of
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding, first
from higpt_kit.evaluation.protocol import Line
from higpt_kit.graph.store import TEST, TRAIN, Edges
from higpt_kit.tasks.questions import Questions

_EDGE_MESSAGES = {
    "text_states_edge": "For {:,} test edges, an end's text states the edge.",
    "mirror": "For {:,} test edges, the mirror was trained on.",
    "label_states_edge": "For {:,} test edges, one end stands for the other's training label.",
    "duplicate_edge": "For {:,} test edges, the same edge can be seen between copies of their ends.",
}
_LABEL_MESSAGES = {
    "text_states_label": "The text of {:,} test nodes states their label.",
    "neighbour_states_label": "{:,} test nodes are linked to a node that stands for their label.",
    "duplicate_label": "{:,} test nodes have a copy under another id, with the same label, outside the test split.",
}


def given_edges(consumed: Consumed, asked: Edges, true: Array | bool = True) -> dict[str, Array]:
    """By kind of finding, [asked]: which triples it gives away. Only text can also state one that is not `true`."""
    graph = consumed.graph
    edges = graph.edges
    label_shown = np.stack([graph.label_split[end] == TRAIN for end in (edges.source, edges.target)])

    def among(mask: Array, source: Array, target: Array) -> Array:
        return true & graph.with_edges(edges[mask]).holds(source, asked.relation, target)

    return {
        "text_states_edge": consumed.texts.state_edge(asked),
        "mirror": among(consumed.trained, asked.target, asked.source),
        "label_states_edge": among((consumed.label_edges & label_shown).any(axis=0), asked.source, asked.target),
        "duplicate_edge": among(consumed.duplicate_edges, asked.source, asked.target),
    }


def given_labels(consumed: Consumed, nodes: Array) -> dict[str, Array]:
    """By kind of finding, [nodes]: whose labels it gives away."""
    edges = consumed.graph.edges
    shown = consumed.label_edges & ((consumed.split.side == TRAIN) | consumed.new_labels)[edges.relation]
    return {
        "text_states_label": consumed.texts.state_label(nodes),
        "neighbour_states_label": np.isin(nodes, np.concatenate([edges.source[shown[0]], edges.target[shown[1]]])),
        "duplicate_label": consumed.duplicate_labels[nodes],
    }


def is_clean(consumed: Consumed, questions: Questions) -> Array:
    """[questions]: false for those whose answer the graph gives away."""
    task = questions.task
    if not task.reads_graph:
        return np.ones(len(questions), bool)
    if (edges := task.edges(questions)) is None:
        given = given_labels(consumed, questions.source)
    else:
        given = given_edges(consumed, edges, task.holds(questions))
    return ~np.logical_or.reduce(list(given.values()))


def left_out(consumed: Consumed) -> Iterator[Finding]:
    graph = consumed.graph
    side = consumed.split.side[graph.edges.relation]
    edges = graph.edges[
        ((side == TEST) | ((side == TRAIN) & (graph.edges.split == TEST))) & (graph.edges.source != graph.edges.target)
    ]
    for kind, mask in given_edges(consumed, edges).items():
        flagged = edges[mask]
        for relation, rows in groups_of(flagged.relation):
            places = first(graph.show(flagged.source[row], relation, flagged.target[row]) for row in rows)
            message = _EDGE_MESSAGES[kind].format(len(rows))
            yield Finding(kind, graph.relations[relation].name, "left_out", message, len(rows), places)
    tested = np.flatnonzero((graph.label >= 0) & (graph.label_split == TEST))
    for kind, mask in given_labels(consumed, tested).items():
        nodes = tested[mask]
        for node_type, rows in groups_of(graph.nodes.type[nodes]):
            places = first(f"node {graph.nodes.ids[node]}" for node in nodes[rows])
            message = _LABEL_MESSAGES[kind].format(len(rows))
            yield Finding(kind, graph.nodes.types[node_type], "left_out", message, len(rows), places)


def answers_in_context(lines: list[Line]) -> Iterator[Finding]:
    """An asked edge, its mirror or an asked label among what a line shows; on few_shot, that is an example."""
    for line in lines:
        kind = "example_asked" if line.name == "few_shot" else "answer_shown"
        for context in line.contexts:
            shown: dict[str, set[str]] = {}
            for asked in (each.questions for each in line.sets):
                if (edges := asked.task.edges(asked)) is None:
                    for node in asked.source[context.label[asked.source] >= 0]:
                        shown.setdefault(context.nodes.key(node)[0], set()).add(f"node {context.nodes.ids[node]}")
                    continue
                edges = edges[
                    context.holds(edges.source, edges.relation, edges.target)
                    | context.holds(edges.target, edges.relation, edges.source)
                ]
                for triple in zip(edges.source, edges.relation, edges.target, strict=True):
                    shown.setdefault(context.relations[triple[1]].name, set()).add(context.show(*triple))
            for subject, places in shown.items():
                message = f"The {line.name} line shows the answer to {len(places):,} of its own questions."
                yield Finding(kind, subject, "blocks", message, len(places), first(sorted(places)))

"""Leaks in the questions themselves: an answer that is in the node's text, in a trained mirror, or in the context."""

from collections.abc import Iterator

import numpy as np

from higpt_kit.arrays import Array, groups_of
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding, first
from higpt_kit.evaluation.protocol import Line
from higpt_kit.graph.store import TEST, TRAIN, Edges, Graph
from higpt_kit.graph.text import fold, mentions, words
from higpt_kit.tasks.questions import Questions


def text_states_edge(graph: Graph, edges: Edges) -> Array:
    """[edges]: one end's text names the relation and the other end."""
    nodes, names = graph.nodes, [fold(words(relation.name)) for relation in graph.relations]

    def states(node: int, relation: int, other: int) -> bool:
        return mentions(nodes.folded[node], names[relation]) and mentions(nodes.folded[node], fold(nodes.name(other)))

    triples = zip(edges.source.tolist(), edges.relation.tolist(), edges.target.tolist(), strict=True)
    return np.array([states(*triple) or states(*triple[::-1]) for triple in triples], dtype=bool)


def text_states_label(graph: Graph, nodes: Array) -> Array:
    """[nodes]. A code of one or two characters, such as `1` or `A`, would match by chance, so it doesn't count."""
    ways = [{way for way in (fold(label.name), fold(label.words)) if len(way.encode()) > 2} for label in graph.labels]
    return np.array(
        [any(mentions(graph.nodes.folded[node], way) for way in ways[graph.label[node]]) for node in nodes], dtype=bool
    )


def mirror_was_trained(consumed: Consumed, edges: Edges) -> Array:
    trained = consumed.graph.with_edges(consumed.graph.edges[consumed.trained])
    return trained.holds(edges.target, edges.relation, edges.source)


def is_clean(consumed: Consumed, questions: Questions) -> Array:
    """[questions]: false for those that the headline leaves out."""
    if questions.task == "classify":
        return ~text_states_label(consumed.graph, questions.source)
    if questions.task == "consequence":
        return np.ones(len(questions), bool)
    edges = questions.as_edges()
    true = questions.answer == 0 if questions.task == "judge" else np.ones(len(edges), bool)
    return ~(text_states_edge(consumed.graph, edges) | (true & mirror_was_trained(consumed, edges)))


def left_out(consumed: Consumed) -> Iterator[Finding]:
    graph, side = consumed.graph, consumed.split.side[consumed.graph.edges.relation]
    edges = graph.edges[
        ((side == TEST) | ((side == TRAIN) & (graph.edges.split == TEST))) & (graph.edges.source != graph.edges.target)
    ]
    for kind, flagged, what in (
        (
            "text_states_edge",
            edges[text_states_edge(graph, edges)],
            "an end's text names the relation and the other end",
        ),
        ("mirror", edges[mirror_was_trained(consumed, edges)], "the mirror was trained on"),
    ):
        for relation, rows in groups_of(flagged.relation):
            places = first(graph.show(flagged.source[row], relation, flagged.target[row]) for row in rows)
            yield Finding(
                kind,
                graph.relations[relation].name,
                "left_out",
                f"For {len(rows):,} test edges, {what}.",
                len(rows),
                places,
            )
    nodes = np.flatnonzero((graph.label >= 0) & (graph.label_split == TEST))
    nodes = nodes[text_states_label(graph, nodes)]
    for kind_index, rows in groups_of(graph.nodes.type[nodes]):
        places = first(f"node {graph.nodes.ids[node]}" for node in nodes[rows])
        message = f"The text of {len(rows):,} test nodes states their label."
        yield Finding("text_states_label", graph.nodes.types[kind_index], "left_out", message, len(rows), places)


def answers_in_context(lines: list[Line]) -> Iterator[Finding]:
    """An asked edge, its mirror or an asked label among what a line shows; on few_shot, that is an example."""
    for line in lines:
        kind = "example_asked" if line.name == "few_shot" else "answer_shown"
        for context in line.contexts:
            shown: dict[str, set[str]] = {}
            for asked in (exam.questions for exam in line.exams):
                if asked.task == "classify":
                    for node in asked.source[context.label[asked.source] >= 0]:
                        shown.setdefault(context.nodes.key(node)[0], set()).add(f"node {context.nodes.ids[node]}")
                    continue
                edges = asked.as_edges()
                edges = edges[
                    context.holds(edges.source, edges.relation, edges.target)
                    | context.holds(edges.target, edges.relation, edges.source)
                ]
                for triple in zip(edges.source, edges.relation, edges.target, strict=True):
                    shown.setdefault(context.relations[triple[1]].name, set()).add(context.show(*triple))
            for subject, places in shown.items():
                message = f"The {line.name} line shows the answer to {len(places):,} of its own questions."
                yield Finding(kind, subject, "blocks", message, len(places), first(sorted(places)))

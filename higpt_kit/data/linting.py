"""Finding entries of a relation table that won't serve the model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from higpt_kit.data.drafting import MOSTLY, likely_inverses, mirrored
from higpt_kit.graph.duplicates import SAME_WORDING, wording
from higpt_kit.graph.relations import Relation, RelationTable
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import fold, mentions, words
from higpt_kit.yamlfile import Document

_FILLERS = frozenset(
    [
        "a",
        "an",
        "the",
        "is",
        "are",
        "of",
        "to",
        "by",
        "in",
        "on",
        "with",
        "it",
        "its",
        "this",
        "that",
        "relation",
        "source",
        "target",
    ]
)
_DIRECTION_WORDS = (
    "source",
    "target",
    "subject",
    "object",
    "head",
    "tail",
    "first",
    "second",
    "前者",
    "后者",
    "源",
    "目标",
)
_MIN_EDGES = 5  # before the edges may contradict an entry


@dataclass(frozen=True)
class Remark:
    place: str
    relation: str
    kind: str
    message: str


def lint(document: Document, graph: Graph | None) -> list[Remark]:
    """`graph` must have been read without the table, so that its edges are as they were written."""
    relations = [Relation.named(name, entry) for name, entry in document.validate(RelationTable).relations.items()]
    found = [*_of_words(relations, graph), *(_of_edges(relations, graph) if graph else ())]
    order = {relation.name: index for index, relation in enumerate(relations)}
    found.sort(key=lambda item: order.get(item[0], len(order)))
    return [Remark(document.where("relations", name), name, kind, message) for name, kind, message in found]


def _types(relation: Relation, graph: Graph | None) -> list[set[str]]:
    """What the edges' ends are, or else what the entry says."""
    if graph and relation.name in graph.relation_index:
        return [
            set(np.array(graph.nodes.types)[side[graph.relation_index[relation.name]]].tolist())
            for side in graph.end_types
        ]
    return [set(relation.source), set(relation.target)]


def _of_words(relations: list[Relation], graph: Graph | None) -> Iterator[tuple[str, str, str]]:
    alike = wording([relation.description for relation in relations]) * [
        not relation.unfinished for relation in relations
    ]
    np.fill_diagonal(alike, 0)
    for relation, row in zip(relations, alike, strict=True):
        name, said = relation.name, fold(relation.description)
        if relation.unfinished:
            yield name, "unfinished", "The description is still the draft's. Say what the relation means."
            continue
        stems = {word[:5] for word in fold(words(name)).split()}
        if (
            not [word for word in said.split() if word not in _FILLERS and word[:5] not in stems]
            and len(said) < 3 * len(name) + 30
        ):
            yield name, "repeats_name", "The description only repeats the name. Say what it means in other words."
        source, target = _types(relation, graph)
        told = (
            relation.direction
            or relation.example
            or relation.source_role
            or any(mentions(said, word) for word in _DIRECTION_WORDS)
        )
        if not relation.symmetric and not told and (source & target or not (source and target)):
            yield name, "no_direction", "Nothing says which end is which. Add `example`, `direction` or the two roles."
        other = relations[row.argmax()]
        if row.max() >= SAME_WORDING and not (relation.contrast or other.contrast):
            yield (
                name,
                "indistinct",
                f"It reads like {other.name} (wording {row.max():.2f}). Say what differs, or add `contrast`.",
            )


def _of_edges(relations: list[Relation], graph: Graph) -> Iterator[tuple[str, str, str]]:
    shares, described = mirrored(graph), {relation.name: relation for relation in relations}
    inverses = likely_inverses(shares)
    for name, index in graph.relation_index.items():
        if (relation := described.get(name)) is None:
            yield name, "missing", "The graph has edges of this relation, and the table no entry."
            continue
        problems, both_ways, count = [], shares[index, index], graph.edge_counts[index]
        for side, stated, found in zip(
            ("source", "target"), (relation.source, relation.target), _types(relation, graph), strict=True
        ):
            if stated and (
                extra := found - set(stated) - (set(relation.source + relation.target) if relation.symmetric else set())
            ):
                problems.append(f"`{side}` leaves out {', '.join(sorted(extra))}, which the edges have there.")
        if count >= _MIN_EDGES:
            if not relation.symmetric and both_ways >= MOSTLY:
                problems.append(f"{both_ways:.0%} of its edges go both ways, but it is not `symmetric`.")
            # A symmetric edge may be stored once, so only a star, many sources to few targets, tells against it.
            if relation.symmetric and both_ways == 0 and count >= 4 * _MIN_EDGES:
                own, ends = graph.edges.relation == index, (graph.edges.source, graph.edges.target)
                fewer, more = sorted(np.count_nonzero(np.bincount(end[own])) for end in ends)
                if more >= 5 * fewer:
                    problems.append(
                        f"It is `symmetric`, but its edges run one way, between {more:,} nodes and {fewer:,}."
                    )
            other = graph.relation_index.get(relation.inverse or "", index)
            if other != index and max(shares[index, other], shares[other, index]) < 0.1:
                problems.append(f"Its `inverse`, {relation.inverse}, hardly ever links the same nodes the other way.")
            if index in inverses and inverses[index] != other:
                problems.append(
                    f"{graph.relations[inverses[index]].name} is its inverse in the edges. Say so with `inverse`."
                )
        yield from ((name, "contradicts_edges", problem) for problem in problems)

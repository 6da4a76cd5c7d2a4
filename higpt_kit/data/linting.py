"""Finding entries of a relation table that won't serve the model."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.data.drafting import MOSTLY, likely_inverses, mirrored
from higpt_kit.graph.duplicates import SAME_WORDING, wording
from higpt_kit.graph.relations import Relation, RelationTable
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import fold, mentions, words
from higpt_kit.yamlfile import Document

_FILLERS = re.compile("an?|the|is|are|of|to|by|in|on|with|its?|this|that|relation|source|target")
_END_WORDS = ("source", "target", "subject", "object", "head", "tail", "first", "second", "前者", "后者", "源", "目标")
_STEM_LETTERS = 5
_MIN_EDGES = 5  # before the edges may contradict an entry
_STAR_EDGES = 20
_STAR_RATIO = 5  # of the nodes at one end to those at the other
_HARDLY = 0.1


def lint(document: Document, graph: Graph | None) -> list[dict[str, str]]:
    """The remarks on a table. `graph` must have been read without it, so that its edges are as they were written."""
    entries = {name: Relation.named(name, entry) for name, entry in document.validate(RelationTable).relations.items()}
    found = [*_of_words(list(entries.values()), graph), *(_of_edges(entries, graph) if graph else ())]
    order = {name: index for index, name in enumerate(entries)}
    return [
        {"place": document.where("relations", name), "relation": name, "kind": kind, "message": message}
        for name, kind, message in sorted(found, key=lambda item: order.get(item[0], len(order)))
    ]


def _types(relation: Relation, graph: Graph | None) -> list[set[str]]:
    """What the edges' ends are, or else what the entry says."""
    if graph and (index := graph.relation_index.get(relation.name)) is not None:
        return [set(compress(graph.nodes.types, side[index])) for side in graph.end_types]
    return [set(relation.source), set(relation.target)]


def _of_words(relations: list[Relation], graph: Graph | None) -> Iterator[tuple[str, str, str]]:
    alike = wording([each.description for each in relations]) * [not each.unfinished for each in relations]
    np.fill_diagonal(alike, 0)
    for relation, row in zip(relations, alike, strict=True):
        name = relation.name
        if relation.unfinished:
            yield name, "unfinished", "The description is still the draft's. Say what the relation means."
            continue
        said = fold(relation.description)
        stems = {word[:_STEM_LETTERS] for word in fold(words(name)).split()}
        adds = any(not _FILLERS.fullmatch(word) and word[:_STEM_LETTERS] not in stems for word in said.split())
        if not adds and len(said) < 3 * len(name) + 30:
            yield name, "repeats_name", "The description only repeats the name. Say what it means in other words."
        source, target = _types(relation, graph)
        told = relation.direction or relation.example or relation.source_role
        told_apart = told or any(mentions(said, word) for word in _END_WORDS)
        if not relation.symmetric and not told_apart and (source & target or not (source and target)):
            yield name, "no_direction", "Nothing says which end is which. Add `example`, `direction` or the two roles."
        other = relations[row.argmax()]
        if row.max() >= SAME_WORDING and not (relation.contrast or other.contrast):
            cause = f"It reads like {other.name} (wording {row.max():.2f})."
            yield name, "indistinct", f"{cause} Say what differs, or add `contrast`."


def _of_edges(entries: dict[str, Relation], graph: Graph) -> Iterator[tuple[str, str, str]]:
    shares = mirrored(graph)
    inverses = likely_inverses(shares)
    for name, index in graph.relation_index.items():
        if name not in entries:
            yield name, "missing", "The graph has edges of this relation, and the table no entry."
            continue
        for problem in _contradictions(entries[name], graph, shares, inverses.get(index)):
            yield name, "contradicts_edges", problem


def _contradictions(relation: Relation, graph: Graph, shares: Array, likely_inverse: int | None) -> Iterator[str]:
    index = graph.relation_index[relation.name]
    for side, found in zip(("source", "target"), _types(relation, graph), strict=True):
        stated = getattr(relation, side)
        if stated and (extra := found - set(relation.source + relation.target if relation.symmetric else stated)):
            yield f"`{side}` leaves out {', '.join(sorted(extra))}, which the edges have there."
    if graph.edge_counts[index] < _MIN_EDGES:
        return
    if not relation.symmetric and shares[index, index] >= MOSTLY:
        yield f"{shares[index, index]:.0%} of its edges go both ways, but it is not `symmetric`."
    # A symmetric edge may be stored once, so only a star, many sources to few targets, tells against it.
    if relation.symmetric and shares[index, index] == 0 and graph.edge_counts[index] >= _STAR_EDGES:
        own = graph.edges[graph.edges.relation == index]
        fewer, more = sorted(np.count_nonzero(np.bincount(end)) for end in (own.source, own.target))
        if more >= _STAR_RATIO * fewer:
            yield f"It is `symmetric`, but its edges run one way, between {more:,} nodes and {fewer:,}."
    other = graph.relation_index.get(relation.inverse or "", index)
    if other != index and max(shares[index, other], shares[other, index]) < _HARDLY:
        yield f"Its `inverse`, {relation.inverse}, hardly ever links the same nodes the other way."
    if likely_inverse is not None and likely_inverse != other:
        yield f"{graph.relations[likely_inverse].name} is its inverse in the edges. Say so with `inverse`."

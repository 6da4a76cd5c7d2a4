"""Leaks through words: a test relation's description or name in what training read."""

from collections.abc import Iterator

import numpy as np

from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding, first
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.graph.duplicates import SAME_WORDING, quotes, wording
from higpt_kit.graph.splits import names_any
from higpt_kit.graph.store import TEST
from higpt_kit.graph.text import fold

SAME_MEANING = 0.9  # alone it is no evidence: "is a kind of" and "is a part of" score 0.94
REWORDED = 0.95  # on a scale from the encoder's cosine for unrelated sentences, to 1
_NOTABLE_WORDING, _NOTABLE_MEANING = 0.4, 0.8
_UNRELATED = (
    "A customer ordered the product.",
    "This river flows into that sea.",
    "Two proteins bind to each other.",
    "One function calls another.",
)


def _reworded_cosine(encoder: TextEncoder) -> float:
    """Some encoders give unrelated sentences 0, and others 0.8."""
    vectors = encoder.encode(_UNRELATED)
    floor = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
    return floor + REWORDED * (1 - floor)


def descriptions(consumed: Consumed, encoder: TextEncoder) -> Iterator[Finding]:
    texts = consumed.record.texts
    read = texts[texts["field"] == "description"].drop_duplicates(["graph", "owner", "text"])
    tests = [consumed.graph.relations[index] for index in consumed.test_relations]
    if not tests or read.empty:
        return
    both = [relation.description for relation in tests], list(read["text"])
    alike = wording([*both[0], *both[1]])[: len(tests), len(tests) :]
    close = encoder.encode(both[0]) @ encoder.encode(both[1]).T
    places = [f"{row.field} of {row.owner}, in {row.graph}, stage {row.stage}" for row in read.itertuples()]
    folded = [fold(text) for text in texts["text"]]
    reworded_cosine = _reworded_cosine(encoder)
    for relation, letters, meaning in zip(tests, alike, close, strict=True):
        figures = [
            f"{place}: wording {a:.2f}, embedding {b:.2f}" for place, a, b in zip(places, letters, meaning, strict=True)
        ]
        copies = np.flatnonzero((letters >= SAME_WORDING) & (meaning >= SAME_MEANING))
        description = fold(relation.description)
        quoted = texts[[quotes(text, description) for text in folded]]
        if len(copies) or len(quoted):
            where = [figures[index] for index in copies]
            where += [f"{row.field} of {row.owner}, in {row.graph}, stage {row.stage}" for row in quoted.itertuples()]
            message = (
                "Training read its description, or a near copy. "
                "Hold both relations out, or describe what tells them apart."
            )
            yield Finding("description", relation.name, "blocks", message, len(where), first(where))
            continue
        if reworded := [figures[index] for index in np.flatnonzero(meaning >= reworded_cosine)]:
            message = (
                "Training read its description in other words, so it is not new. "
                "Hold both relations out, or describe what tells them apart."
            )
            yield Finding("reworded", relation.name, "left_out", message, len(reworded), first(reworded))
        for kind, value, limit, what in (
            ("shared_ngrams", letters, _NOTABLE_WORDING, "wording"),
            ("look_alike", meaning, _NOTABLE_MEANING, "embedding"),
        ):
            if near := [index for index in np.argsort(-value) if value[index] >= limit]:
                message = f"A description that training read is like it in {what} ({value.max():.2f})."
                yield Finding(
                    kind, relation.name, "reported", message, len(near), first(figures[index] for index in near)
                )


def names(consumed: Consumed) -> Iterator[Finding]:
    """The training view drops an `inverse` or `contrast` that names a test relation; this sees that it did."""
    graph, texts = consumed.graph, consumed.record.texts
    tests = [graph.relations[index].name for index in consumed.test_relations]

    def named(field: str, text: str | None) -> list[str]:
        return [name for name in tests if name == text] if field == "inverse" else names_any(text, tests)

    read: dict[str, list[str]] = {}
    for row in texts[texts["field"].isin(["inverse", "contrast"])].itertuples():
        if row.owner in graph.relation_index:
            for name in named(row.field, row.text):
                read.setdefault(name, []).append(f"{row.field} of {row.owner}, in {row.graph}, stage {row.stage}")
    written: dict[str, list[str]] = {}
    for relation, side in zip(graph.relations, consumed.split.side, strict=True):
        for field in ("inverse", "contrast") if side != TEST else ():
            for name in named(field, getattr(relation, field)):
                written.setdefault(name, []).append(f"{field} of {relation.name}")
    for name, places in (written | read).items():
        if name in read:
            yield Finding(
                "name",
                name,
                "blocks",
                "Training read its name in another relation's entry.",
                len(places),
                first(places),
            )
        else:
            yield Finding(
                "name",
                name,
                "removed",
                "Other entries name it; training read none of those fields.",
                len(places),
                first(places),
            )

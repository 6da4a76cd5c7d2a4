"""Leaks through edges and labels: held-out relations, test data, twins of test relations, and the future."""

from collections.abc import Iterator

import numpy as np

from higpt_kit.arrays import groups_of
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding, first
from higpt_kit.graph.duplicates import SHARED_PAIRS, containment
from higpt_kit.graph.record import VALIDATION
from higpt_kit.graph.store import SPLITS, TEST, VALID

_MIN_PAIRS = 3  # fewer in common is coincidence
_NOTABLE = 0.3


def uncompared(consumed: Consumed) -> Iterator[Finding]:
    """A recorded graph that may be unrelated to this one, or this one in disguise: the check can't tell which."""
    graph = consumed.graph
    edges = graph.edges
    for name, match in consumed.matches.items():
        recognised = np.isin(np.arange(len(graph.nodes)), match.node)
        comparable = np.bincount(
            edges.relation[recognised[edges.source] & recognised[edges.target]], minlength=len(graph.relations)
        )
        recorded = {batch.relation for batch in consumed.batches if batch.graph == name}
        lost = [
            relation
            for relation, index in graph.relation_index.items()
            if relation in recorded and graph.edge_counts[index] and not comparable[index]
        ]
        if lost or not match.confirmed:
            what = f"its edges of {', '.join(first(lost))}" if match.confirmed else "its edges and labels"
            message = (
                f"{recognised.sum():,} of the {len(match.node):,} nodes that training read in {name} were recognised "
                f"here, so {what} could not be compared. That does no harm if the graphs are unrelated."
            )
            yield Finding("uncompared", name, "unchecked", message, int((match.node < 0).sum()))


def held_out_edges(consumed: Consumed) -> Iterator[Finding]:
    graph, side = consumed.graph, consumed.split.side
    for batch in consumed.batches:
        if (relation := graph.relation_index.get(batch.relation)) is None:
            continue
        edge = consumed.edges_of(batch)
        if side[relation] > batch.allowed and ((edge >= 0).any() or side[relation] == TEST):
            kind, leaked, what = (
                "held_out_edge",
                np.ones(len(edge), bool),
                f"edges of this {SPLITS[side[relation]]} relation",
            )
        else:
            kind, leaked, what = "test_edge", (edge >= 0) & (graph.edges.split[edge] == TEST), "of its test edges"
        if leaked.any():
            message = f"Stage {batch.stage} consumed {leaked.sum():,} {what}."
            yield Finding(
                kind, batch.relation, "blocks", message, int(leaked.sum()), first(consumed.show(batch, leaked))
            )


def leaked_labels(consumed: Consumed) -> Iterator[Finding]:
    graph = consumed.graph
    for (stage, name), rows in consumed.record.labels.groupby(["stage", "graph"], observed=True):
        match = consumed.matches[name]
        recorded = rows["node"].to_numpy()
        nodes = match.node[recorded]
        if not match.confirmed:  # the film "Alien" is not the noun
            their_types = consumed.nodes[name]["type"].to_numpy()[recorded]
            nodes = nodes[np.array(graph.nodes.types)[graph.nodes.type[nodes]] == their_types]
        nodes = nodes[(nodes >= 0) & (graph.label[nodes] >= 0) & (graph.label_split[nodes] == TEST)]
        for kind, members in groups_of(graph.nodes.type[nodes]):
            message = f"Stage {stage} consumed {len(members):,} test labels."
            places = first(f"node {graph.nodes.ids[node]}, in {name}, stage {stage}" for node in nodes[members])
            yield Finding("test_label", graph.nodes.types[kind], "blocks", message, len(members), places)


def future_edges(consumed: Consumed) -> Iterator[Finding]:
    """An edge shown to a question that came before it, or trained on though a test question comes before it."""
    graph = consumed.graph
    if not graph.timed:
        return
    first_test = np.nanmin(
        graph.edges.time[(graph.edges.split == TEST) & (consumed.split.side != VALID)[graph.edges.relation]],
        initial=np.inf,
    )
    for batch in consumed.batches:
        edge = consumed.edges_of(batch)
        time = np.where(edge >= 0, graph.edges.time[edge], np.nan)
        for late, what in (
            (time >= batch.before, "the question that they were shown for"),
            (time > first_test, "the first test edge"),
        ):
            if late.any():
                message = (
                    f"Stage {batch.stage} consumed {late.sum():,} of its edges from after {what}. "
                    f"Splits must follow time."
                )
                yield Finding(
                    "future_edge", batch.relation, "blocks", message, int(late.sum()), first(consumed.show(batch, late))
                )


def twins(consumed: Consumed) -> Iterator[Finding]:
    """A consumed relation on the same node pairs as one that is asked about.

    One of this graph counts with all its edges; one of another graph with those between nodes that both have.
    """
    graph, edges = consumed.graph, consumed.graph.edges
    names = list(graph.relation_index)
    relation, pairs, used = [edges.relation], [graph.pair_keys(edges.source, edges.target)], set()
    for batch in consumed.batches:
        shared = (batch.source >= 0) & (batch.target >= 0)
        if (consumed.edges_of(batch) >= 0).mean() > 0.5:
            used.add(graph.relation_index[batch.relation])
        elif shared.any():
            if (name := f"{batch.relation} of {batch.graph}") not in names:
                names.append(name)
            used.add(names.index(name))
            relation.append(np.full(shared.sum(), names.index(name)))
            pairs.append(graph.pair_keys(batch.source[shared], batch.target[shared]))
    every_relation, every_pair = np.concatenate(relation), np.concatenate(pairs)
    held = containment(every_relation, every_pair, len(names))
    for own, rows in groups_of(edges.relation):
        # For a trained relation only test edges matter, and only another graph can have brought them in.
        is_test = own in consumed.test_relations
        asked = pairs[0][rows if is_test else rows[edges.split[rows] == TEST]]
        for other in sorted(used - {own}):
            if held[own, other] < _NOTABLE or not (is_test or other >= len(graph.relations)):
                continue
            common = len(np.intersect1d(asked, every_pair[every_relation == other]))
            figures = (
                f"{names[other]} links {held[own, other]:.0%} of its node pairs, and it links "
                f"{held[other, own]:.0%} of that one's."
            )
            if common >= _MIN_PAIRS and min(held[own, other], held[other, own]) >= SHARED_PAIRS:
                message = f"Training saw its inverse or duplicate: {figures} Hold both out."
                yield Finding("twin", names[own], "blocks", message, common, (names[other],))
            elif common >= _MIN_PAIRS:
                yield Finding("contained", names[own], "reported", figures, common, (names[other],))


def familiar_ends(consumed: Consumed) -> Iterator[Finding]:
    graph, edges = consumed.graph, consumed.graph.edges
    seen = np.zeros(len(graph.nodes) + 1, bool)
    for batch in consumed.batches:
        if batch.stage != VALIDATION:
            seen[batch.source] = seen[batch.target] = True
    for test in consumed.test_relations:
        own = edges[edges.relation == test]
        if (both := seen[own.source] & seen[own.target]).any():
            message = f"Both ends of {both.mean():.0%} of its edges were ordinary nodes in training."
            yield Finding("seen_ends", graph.relations[test].name, "reported", message, int(both.sum()))

"""Where accuracy comes from: the same questions, with the table or the edges spoilt in one way at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from higpt_kit.arrays import Row, generator, groups_of
from higpt_kit.errors import InputError
from higpt_kit.evaluation.metapath import metapath_scores
from higpt_kit.evaluation.predictions import Clean, Predictions, predict_lines
from higpt_kit.evaluation.protocol import Line
from higpt_kit.evaluation.rows import results_of
from higpt_kit.graph.relations import Relation, RelationTable
from higpt_kit.graph.store import Graph
from higpt_kit.graph.text import words
from higpt_kit.models.model import Model

Change = Callable[[Graph], Graph]


def shuffled_table(side: np.ndarray, seed: int) -> Change:
    """Each relation gets another's whole entry, name too: a test relation another test relation's, and so on."""
    order = np.arange(len(side))
    rng = generator(seed, "table")
    for _, members in groups_of(side):
        cycle = rng.permutation(members)
        order[cycle] = np.roll(cycle, 1)

    def change(graph: Graph) -> Graph:
        # Symmetry says how the edges are stored and the types which candidates fit, so those stay.
        kept = [
            {name: getattr(relation, name) for name in ("symmetric", "source", "target")}
            for relation in graph.relations
        ]
        return replace(
            graph,
            relations=tuple(
                graph.relations[other].model_copy(update=own) for other, own in zip(order, kept, strict=True)
            ),
        )

    return change


def bare_names(graph: Graph) -> Graph:
    bare = [
        Relation(
            name=old.name, description=words(old.name), symmetric=old.symmetric, source=old.source, target=old.target
        )
        for old in graph.relations
    ]
    return replace(graph, relations=tuple(bare))


def reworded(table: RelationTable) -> Change:
    def change(graph: Graph) -> Graph:
        if not table.relations.keys() & graph.relation_index.keys():
            raise InputError("The reworded table has none of this graph's relations. Keep their names as they are.")
        entries = [table.relations.get(old.name) for old in graph.relations]
        return replace(
            graph,
            relations=tuple(
                old.model_copy(update=new.model_dump(exclude_unset=True)) if new else old
                for old, new in zip(graph.relations, entries, strict=True)
            ),
        )

    return change


def shuffled_edges(seed: int) -> Change:
    """Each relation keeps its sources and its targets, paired at random."""

    def change(graph: Graph) -> Graph:
        target = graph.edges.target.copy()
        rng = generator(seed, "edges")
        for _, members in groups_of(graph.edges.relation * len(graph.nodes.types) + graph.nodes.type[target]):
            target[members] = rng.permutation(target[members])
        return graph.with_edges(replace(graph.edges, target=target))

    return change


def _choosing(lines: list[Line]) -> list[Line]:
    """The lines that choose among labels or relations, each with its first question set."""
    return [
        replace(line, sets=line.sets[:1])
        for line in lines
        if line.name != "few_shot" and line.sets[0].questions.task.answer_kind in ("label", "relation")
    ]


def headline_accuracy(
    model: Model, graph: Graph, lines: list[Line], clean: Clean | None, change: Change | None = None
) -> list[Row]:
    """Of the graph heads."""
    shown = change or (lambda same: same)
    lines = [replace(line, contexts=list(map(shown, line.contexts))) for line in _choosing(lines)]
    return _accuracy(
        graph, predict_lines(model.asking_llm(0), model.vectors(shown(graph)), lines, clean, controls=False)
    )


def _accuracy(graph: Graph, predicted: list[Predictions]) -> list[Row]:
    return [row for row in results_of(graph, predicted).rows if row["questions"] == "headline" and row["main"]]


def ablate(
    model: Model,
    graph: Graph,
    side: np.ndarray,
    lines: list[Line],
    clean: Clean | None,
    table: RelationTable | None = None,
) -> list[Row]:
    """Headline accuracy rows, each with its `variant`. The table is shuffled three times."""
    seed = model.config.seed
    variants: list[tuple[str, Change | None]] = [
        ("as it is", None),
        *([("reworded", reworded(table))] if table else []),
    ]
    variants += [
        ("bare names", bare_names),
        *(("table shuffled", shuffled_table(side, seed + draw)) for draw in range(3)),
    ]
    variants.append(("edges shuffled", shuffled_edges(seed)))
    rows = [
        row | {"variant": name}
        for name, change in variants
        for row in headline_accuracy(model, graph, lines, clean, change)
    ]
    nodes = model.vectors(graph).nodes
    for line in _choosing(lines):
        asked = line.sets[0].questions
        scores = {"chance": np.where(asked.real, 0.0, -np.inf)}
        if line.name == "seen":
            scores["meta-path GNN"] = metapath_scores(line.contexts[0], nodes, asked, seed)
        kept = clean(asked) if clean else np.ones(len(asked), bool)
        found = _accuracy(graph, [Predictions(line, line.sets[0], kept, kept & False, scores)])
        rows += [row | {"variant": row["system"]} for row in found]
    return rows

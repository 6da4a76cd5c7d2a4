"""Splitting relations, edges and labels, and the views of a graph that each phase may see."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from higpt_kit.arrays import Array, hash_texts, uniform
from higpt_kit.config import HeldOut
from higpt_kit.graph.duplicates import families, wording
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.store import TEST, TRAIN, UNSET, VALID, Edges, Graph
from higpt_kit.graph.text import fold, mentions, words

HELD_OUT_SHARE = 0.15
MIN_TEST_RELATIONS = 3
_MIN_FAMILIES = MIN_TEST_RELATIONS + 3  # one to validate on, and two to train on
HOLDOUT_EDGES = 20  # edges of a relation
EDGE_CUTS = (0.8, 0.9)
LABEL_CUTS = (0.7, 0.85)


@dataclass(frozen=True, eq=False)
class Split:
    """A graph whose every edge and label has a split, and its held-out relations."""

    graph: Graph
    held_out: HeldOut
    notes: tuple[str, ...] = ()

    @cached_property
    def side(self) -> Array:
        """[relations]: TRAIN, VALID or TEST. One with a rule is VALID, and so neither trained on nor tested."""
        sides = dict.fromkeys(self.held_out.valid, VALID) | dict.fromkeys(self.held_out.test, TEST)
        return np.where(_ruled(self.graph), VALID, [sides.get(name, TRAIN) for name in self.graph.relation_index])

    def view(self, upto: int) -> Graph:
        """A graph from which every later split is gone: its relations, descriptions, edges and labels.

        `view(TRAIN)` is what training receives, and `view(VALID)` what chooses and calibrates the model.
        """
        kept = (self.side <= upto) & ~_ruled(self.graph)
        hidden = list(compress(self.graph.relation_index, ~kept))
        graph = only_relations(self.graph.map_edges(lambda edges: edges[edges.split <= upto]), kept)
        known = (graph.label >= 0) & (graph.label_split <= upto)
        used = np.unique(graph.label[known])
        relations = tuple(_unname(relation, hidden) for relation in graph.relations)
        labels = tuple(graph.labels[index] for index in used)
        label = np.where(known, np.searchsorted(used, graph.label), -1)
        return replace(graph, relations=relations, labels=labels, label=label, held_out=None)


def validating(split: Split) -> Graph:
    """The validation view with its validation data marked as test data, to be measured in its place."""
    view = split.view(VALID)
    edges = replace(view.edges, split=np.where(view.edges.split == VALID, TEST, view.edges.split))
    label_split = np.where(view.label_split == VALID, TEST, view.label_split)
    return replace(view, edges=edges, negatives=view.negatives[:0], label_split=label_split)


def only_relations(graph: Graph, kept: Array) -> Graph:
    """The graph with only the relations of a mask."""
    if kept.all():
        return graph
    graph = graph.map_edges(lambda edges: edges[kept[edges.relation]])
    graph = graph.map_edges(lambda edges: replace(edges, relation=(np.cumsum(kept) - 1)[edges.relation]))
    return replace(graph, relations=tuple(compress(graph.relations, kept)))


def unmarked(graph: Graph) -> Graph:
    """What users' questions see: the graph less the edges and labels that are marked valid or test."""
    shown = graph.with_edges(graph.edges[~np.isin(graph.edges.split, (VALID, TEST))])
    return shown.with_labels(~np.isin(graph.label_split, (VALID, TEST)))


def _ruled(graph: Graph) -> Array:
    """[relations]: which have a rule."""
    return np.array([relation.rule is not None for relation in graph.relations], bool)


def names_any(text: str | None, names: list[str]) -> list[str]:
    """The relation names that a text mentions."""
    folded = fold(text or "")
    return [name for name in names if mentions(folded, fold(name)) or mentions(folded, fold(words(name)))]


def _unname(relation: Relation, hidden: list[str]) -> Relation:
    update = {"inverse": None} if relation.inverse in hidden else {}
    if relation.contrast and names_any(relation.contrast, hidden):
        update["contrast"] = None
    return relation.model_copy(update=update)


def make_split(graph: Graph, holdout: HeldOut | Literal["auto", "none"], seed: int) -> Split:
    """A relation with a rule keeps its place in the table, but loses its edges and is in no view."""
    ruled = _ruled(graph)
    if ruled.any():
        graph = graph.map_edges(lambda edges: edges[~ruled[edges.relation]])
    notes: tuple[str, ...] = ()
    if isinstance(holdout, HeldOut):
        for name in (*holdout.valid, *holdout.test):
            graph.require_relation(name, "holdout")
        held_out = holdout
    elif holdout == "none":
        held_out = HeldOut()
        notes = ("holdout=none trains on every relation, so only the seen line is measured.",)
    elif graph.held_out is not None:
        held_out = graph.held_out
    else:
        held_out, notes = _choose_relations(only_relations(graph, ~ruled), seed)
    label_split = split_labels(graph, graph.label >= 0, seed)
    graph = replace(graph.map_edges(lambda edges: split_edges(graph, edges, seed)), label_split=label_split)
    if ruled.any():
        names = ", ".join(compress(graph.relation_index, ruled))
        notes += (f"Answered by rule, and so neither trained on nor measured: {names}.",)
    learnt = set(compress(graph.relation_index, ~ruled))
    return Split(graph, _with_untrainable(graph, held_out).among(learnt), notes)


def split_labels(graph: Graph, labelled: Array, seed: int) -> Array:
    """[nodes]: a split for each node of the mask, and UNSET for the rest. It follows `label_time`, if any."""
    when = graph.nodes.time if graph.timed else np.full(len(labelled), np.nan)
    if graph.nodes.label_time is not None:
        when = graph.nodes.label_time
    split = np.full(len(labelled), UNSET, dtype=np.int8)
    draw = uniform(seed, graph.nodes.hashes[labelled])
    split[labelled] = assign(graph.label_split[labelled], when[labelled], draw, LABEL_CUTS)
    return split


def _with_untrainable(graph: Graph, held_out: HeldOut) -> HeldOut:
    """A relation with no training edge is held out too: for testing, unless its family has one that is not tested."""
    names = np.array(list(graph.relation_index), dtype=object)
    trainable = np.bincount(graph.edges.relation[graph.edges.split == TRAIN], minlength=len(names)) > 0
    idle = ~trainable & ~np.isin(names, [*held_out.valid, *held_out.test])
    if not idle.any():
        return held_out
    family = families(graph)
    related = np.isin(family, family[~idle & ~np.isin(names, held_out.test)])
    return HeldOut(valid=(*held_out.valid, *names[idle & related]), test=(*held_out.test, *names[idle & ~related]))


def pair_draw(graph: Graph, edges: Edges, *keys: int) -> Array:
    """A draw for each edge that is the same for all edges between two nodes, so mirrors and inverses go together."""
    first, second = graph.nodes.hashes[edges.source], graph.nodes.hashes[edges.target]
    return uniform(*keys, np.minimum(first, second), np.maximum(first, second))


def split_edges(graph: Graph, edges: Edges, seed: int) -> Edges:
    if (edges.split != UNSET).all():
        return edges
    return replace(edges, split=assign(edges.split, edges.time, pair_draw(graph, edges, seed), EDGE_CUTS))


def assign(given: Array, time: Array, draw: Array, cuts: tuple[float, float]) -> Array:
    """Keep the splits that were given. Where none were, follow time if there is any, else the draw."""
    if np.isin(given, (VALID, TEST)).any():
        return np.where(given == UNSET, TRAIN, given).astype(np.int8)
    dated = np.sort(time[~np.isnan(time)])
    if len(dated) and dated[0] < dated[-1]:
        # Ties stay together, and the first moment is always training's.
        limits = np.maximum(dated[(np.array(cuts) * len(dated)).astype(int)], dated[dated > dated[0]][0])
        chosen = np.where(np.isnan(time), TRAIN, np.searchsorted(limits, time, side="right"))
    else:
        chosen = np.searchsorted(cuts, draw)
    return np.where(given == UNSET, chosen, given).astype(np.int8)


def _choose_relations(graph: Graph, seed: int) -> tuple[HeldOut, tuple[str, ...]]:
    """70 : 15 : 15 by family. Test gets a frequent family and one that resembles another; the largest always trains."""
    names = list(graph.relation_index)
    family = families(graph)
    largest_first = np.argsort(-np.bincount(family, weights=graph.edge_counts), kind="stable").tolist()
    by_size = [index for index in largest_first if graph.edge_counts[family == index].max() >= HOLDOUT_EDGES]
    if len(by_size) < _MIN_FAMILIES:
        needs = f"{_MIN_FAMILIES} unrelated relations of {HOLDOUT_EDGES} edges or more"
        note = f"No relation is held out: that takes {needs}, and the graph has {len(by_size)}."
        return HeldOut(), (f"{note} To measure one anyway, set holdout=NAME.",)
    draw = uniform(seed, hash_texts(names))
    free = sorted(by_size[1:], key=lambda index: draw[family == index].min())
    frequent = next(index for index in free if index in by_size[: max(len(by_size) // 4, 2) + 1])
    alike = np.where(family[:, None] == family, 0, wording([relation.text for relation in graph.relations]))
    alike[:, family == frequent] = 0
    others = [index for index in free if index != frequent]
    closest = sorted(others, key=lambda index: -alike[family == index].max())[: max(len(others) // 4, 1)]
    similar = next(index for index in others if index in closest)
    model = family[alike[family == similar].max(axis=0).argmax()]  # what `similar` resembles, so it has to train
    queue = [frequent, similar, *(index for index in others if index not in (similar, model))]
    wanted = HELD_OUT_SHARE * min(len(names), 2 * len(by_size))
    tests = max(MIN_TEST_RELATIONS, round(wanted))
    test = tuple(compress(names, np.isin(family, queue[:tests])))
    valid = tuple(compress(names, np.isin(family, queue[tests : tests + max(1, round(wanted))])))
    return HeldOut(valid=valid, test=test), ()

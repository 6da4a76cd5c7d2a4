"""Leaks through the priors: the heads' first weights were fitted on graphs too, and their record says on which.

Those graphs are public and every run rests on them, so nearly every graph is unrelated to them. Only shared facts
count, never a relation's name or description alone. Like calibration, the priors may have read validation data.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array, hash_texts
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding, first
from higpt_kit.evaluation.leakage.matching import MIN_SHARE
from higpt_kit.graph.record import label_hashes
from higpt_kit.graph.store import TEST

_MIN_FACTS = 3  # fewer in common is coincidence


def fitted_priors(consumed: Consumed) -> Iterator[Finding]:
    priors = consumed.record.priors
    if priors is None:
        message = (
            "This run's priors have no record, as an earlier version made them. They were fitted on parts of WordNet, "
            "Wiki27K, FB15k-237 and IMDB, so figures on those graphs may be too high. A new run has a record."
        )
        yield Finding("priors", "unrecorded", "unchecked", message)
        return
    graph = consumed.graph
    ids = np.array([*graph.nodes.ids, ""], dtype=object)
    position = pd.Series(np.arange(len(ids) - 1), hash_texts(ids[:-1])).groupby(level=0).first()
    for name, nodes in priors.nodes.groupby("graph", observed=True):
        edges = priors.edges[priors.edges["graph"] == name]
        readable = nodes.assign(id=ids[position.reindex(nodes["id"], fill_value=-1)]).reset_index(drop=True)
        node = consumed.matcher.match(readable, edges).node
        shared = graph.edges[_shared_edges(consumed, node, edges)]
        tested = shared[(shared.split == TEST) | (consumed.split.side[shared.relation] == TEST)]
        labelled = _test_labels(consumed, node, priors.labels[priors.labels["graph"] == name], len(shared) > 0)
        if len(tested) or len(labelled):
            message = (
                f"The priors were fitted on {len(tested):,} of its test edges or edges of test relations, and on "
                f"{len(labelled):,} of its test labels, in the public graph {name}."
            )
            places = [
                graph.show(*edge) for edge in zip(tested.source[:3], tested.relation, tested.target, strict=False)
            ]
            places += first(f"node {graph.nodes.ids[each]}" for each in labelled)
            yield Finding("priors", str(name), "blocks", message, len(tested) + len(labelled), first(places))


def _shared_edges(consumed: Consumed, node: Array, fitted: pd.DataFrame) -> Array:
    """[edges]: those that a fitted relation has too, either way round.

    Two relations are the same if they share a name, or most of the pairs that both could have.
    """
    graph = consumed.graph
    edges = graph.edges
    recognised = consumed.matcher.taken(node)
    comparable = np.flatnonzero(recognised[edges.source] & recognised[edges.target])
    pairs = graph.pair_keys(edges.source[comparable], edges.target[comparable])
    relation = edges.relation[comparable]
    shared = np.zeros(len(edges), bool)
    for name, rows in fitted.groupby("relation", observed=True):
        ends = node[rows[["source", "target"]].to_numpy()]
        theirs = np.unique(graph.pair_keys(*ends[(ends >= 0).all(axis=1)].T))
        hit = np.isin(pairs, theirs)
        hits = np.bincount(relation[hit], minlength=len(graph.relations))
        possible = np.minimum(np.bincount(relation, minlength=len(hits)), len(theirs))
        same = (hits >= np.maximum(_MIN_FACTS, MIN_SHARE * possible)) | np.isin(list(graph.relation_index), name)
        shared[comparable[hit & same[relation]]] = True
    return shared


def _test_labels(consumed: Consumed, node: Array, fitted: pd.DataFrame, related: bool) -> Array:
    """Test nodes whose label was fitted on: any label in a `related` graph, and otherwise one of the same name."""
    graph = consumed.graph
    nodes = node[fitted["node"].to_numpy()]
    tested = (nodes >= 0) & (graph.label[nodes] >= 0) & (graph.label_split[nodes] == TEST)
    nodes = nodes[tested]
    same = label_hashes(graph, nodes) == fitted["label"].to_numpy()[tested]
    return nodes if related else nodes[same & (same.sum() >= _MIN_FACTS)]

"""Recognising the nodes of a recorded graph in the graph under evaluation.

Ids, names and row order can each change between two versions of a graph, and each can coincide between unrelated
graphs. So every one of them only proposes a mapping, and the recorded edges say whether it is right.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array, find, generator, hash_texts
from higpt_kit.graph.record import name_hashes
from higpt_kit.graph.store import Graph

MIN_SHARE = 0.5  # of the nodes that could match, or of the edges that could coincide and would not by chance
_MIN_HITS = 3
_NAME_LIFT = 3  # names are evidence themselves, so their edges need only coincide this many times as often as by chance
_SAMPLE_EDGES = 100_000
_NO_NAME = hash_texts([""])[0]


@dataclass(frozen=True)
class Match:
    node: Array  # [recorded nodes]: the same node here, or -1
    confirmed: bool  # if not, the matched nodes are few and may be mere namesakes


@dataclass(frozen=True)
class _Agreement:
    """How many recorded edges link a pair that is linked here too, under some mapping."""

    hits: float
    by_chance: float  # with the targets of each relation shuffled, which keeps degrees and node types
    possible: int
    total: int

    @property
    def proves_identity(self) -> bool:
        if 0 < self.hits == self.total:
            return True
        excess = self.hits - self.by_chance
        return excess >= max(_MIN_HITS, MIN_SHARE * (self.possible - self.by_chance))

    @property
    def beyond_chance(self) -> bool:
        return self.hits >= _MIN_HITS + _NAME_LIFT * self.by_chance


class Matcher:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def match(self, nodes: pd.DataFrame, edges: pd.DataFrame) -> Match:
        """`nodes` and `edges` are one graph's rows of a record."""
        by_id = self._by_id(nodes)
        by_name = self._by_name(nodes, by_id)
        if (by_id >= 0).all() and (by_id == by_name).all():
            return Match(by_id, confirmed=True)
        edges = edges[["relation", "source", "target"]].drop_duplicates()
        proposals = [by_name, by_id]
        if len(nodes) == len(self.graph.nodes):
            proposals.append(np.arange(len(nodes)))
        proposals.sort(key=lambda proposal: -self._agreement(edges, proposal, proposal >= 0).hits)
        node = np.full(len(nodes), -1)
        for proposal in proposals:
            added = (node < 0) & (proposal >= 0) & ~self.taken(node)[proposal]
            merged = np.where(added, proposal, node)
            agreement = self._agreement(edges, merged, added)
            # Nodes with too few edges to tell by follow a proposal that was right about all the others.
            follows = agreement.possible < _MIN_HITS and (node >= 0).any() and (proposal == node)[node >= 0].all()
            if proposal is by_name or agreement.proves_identity or (follows and proposal is by_id):
                node = merged
        most = (node >= 0).sum() >= MIN_SHARE * min(len(nodes), len(self.graph.nodes))
        return Match(node, bool(most) or self._agreement(edges, node, node >= 0).beyond_chance)

    def taken(self, node: Array) -> Array:
        """[nodes here]: which a mapping leads to."""
        return np.bincount(node[node >= 0], minlength=len(self.graph.nodes)) > 0

    def _by_id(self, theirs: pd.DataFrame) -> Array:
        """By type and id; by the id alone where the type was renamed."""
        nodes = self.graph.nodes
        ours = pd.MultiIndex.from_arrays([np.array(nodes.types)[nodes.type], nodes.ids])
        typed = ours.get_indexer(pd.MultiIndex.from_arrays([theirs["type"].astype(str), theirs["id"]]))
        if (typed >= 0).all():
            return typed
        return np.where(typed >= 0, typed, _by_unique_key(pd.Series(nodes.ids), theirs["id"]))

    def _by_name(self, theirs: pd.DataFrame, by_id: Array) -> Array:
        """By a unique name; by id throughout a type whose names mostly show that its ids are the same."""
        named = theirs["name"].to_numpy() != _NO_NAME
        unique = np.where(named, _by_unique_key(pd.Series(self._names), theirs["name"]), -1)
        kind = pd.factorize(theirs["type"])[0]

        def mostly(holds: Array, among: Array) -> Array:
            return (np.bincount(kind, holds & among) > MIN_SHARE * np.bincount(kind, among))[kind]

        same_name = named & (self._names[by_id] == theirs["name"].to_numpy())
        same_ids = mostly(same_name, by_id >= 0) & mostly(unique == by_id, unique >= 0)
        return np.where(same_ids & (by_id >= 0), by_id, unique)

    @cached_property
    def _names(self) -> Array:
        """A text that spells out a serial number, such as "user 17" for the id 17, is no name."""
        nodes = self.graph.nodes
        serial = [key.isdigit() and key in text.split()[:2] for key, text in zip(nodes.ids, nodes.folded, strict=True)]
        return np.where(serial, _NO_NAME, name_hashes(nodes))

    @cached_property
    def _pairs(self) -> Array:
        return np.sort(self.graph.pair_keys(self.graph.edges.source, self.graph.edges.target))

    def _agreement(self, edges: pd.DataFrame, node: Array, tested: Array) -> _Agreement:
        """Over the edges between mapped nodes that touch a node of the mask `tested`."""
        source = edges["source"].to_numpy()
        target = edges["target"].to_numpy()
        rows = np.flatnonzero((node[source] >= 0) & (node[target] >= 0) & (tested[source] | tested[target]))
        if not len(rows):
            return _Agreement(0, 0, 0, len(edges))
        ours = self.graph.edges
        mapped = self.taken(node)
        touched = self.taken(node[tested])
        here = mapped[ours.source] & mapped[ours.target] & (touched[ours.source] | touched[ours.target])
        rng = generator(0, "matching")
        sample = rng.permutation(rows)[:_SAMPLE_EDGES]
        relation = pd.factorize(edges["relation"].iloc[sample])[0]
        shuffled = sample[np.lexsort((rng.random(len(sample)), relation))]
        sample = sample[np.argsort(relation, kind="stable")]

        def linked(partners: Array) -> float:
            pairs = self.graph.pair_keys(node[source[sample]], node[target[partners]])
            return float((find(self._pairs, pairs) >= 0).mean() * len(rows))

        return _Agreement(linked(sample), linked(shuffled), min(len(rows), int(here.sum())), len(edges))


def _by_unique_key(ours: pd.Series, theirs: pd.Series) -> Array:
    """For each of their keys, its position among ours, or -1. A key that either side repeats matches nothing."""
    unique = ours[~ours.duplicated(keep=False)]
    found = np.append(unique.index, -1)[pd.Index(unique).get_indexer(theirs)]
    return np.where(theirs.duplicated(keep=False), -1, found)

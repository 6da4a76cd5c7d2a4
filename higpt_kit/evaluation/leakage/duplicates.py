"""Nodes that are in the graph more than once, under different ids, so that one copy answers for another."""

from itertools import zip_longest

import numpy as np
import pandas as pd

from higpt_kit.arrays import Array, hash_texts, mixed
from higpt_kit.graph.splits import Split
from higpt_kit.graph.store import TEST, Graph
from higpt_kit.graph.text import fold

MAX_COPIES = 4  # what more nodes share is a category, not an identity
_IDENTIFYING_SHARE = 0.8  # of a type's nodes must have so few copies, or its texts are categories
_MIN_DEGREE = 3  # for edges alone to identify a node
_ROUNDS = 3


def originals(graph: Graph) -> Array:
    """[nodes]: the first node of the same type, name and text or, for a node with neither, the same surroundings."""
    nodes = graph.nodes
    texts = [fold(name) + text for name, text in zip_longest(nodes.names, nodes.folded, fillvalue="")]
    key = mixed(hash_texts(texts), hash_texts(nodes.types)[nodes.type])
    comparable = np.array([bool(text) for text in texts], bool)
    if comparable.all():
        return _first_of_few(nodes.type, key, comparable)
    edges = graph.edges
    key = np.where(comparable, key, _refined(graph, key))
    comparable |= np.bincount(np.concatenate([edges.source, edges.target]), minlength=len(nodes)) >= _MIN_DEGREE
    copied = _has_copies(_first_of_few(nodes.type, key, comparable))
    comparable[edges.source[copied[edges.target]]] = True  # the neighbours of a copy need no more edges than that
    comparable[edges.target[copied[edges.source]]] = True
    return _first_of_few(nodes.type, key, comparable)


def _first_of_few(node_type: Array, key: Array, comparable: Array) -> Array:
    _, first, group, size = np.unique(key, return_index=True, return_inverse=True, return_counts=True)
    few = comparable & (size[group] <= MAX_COPIES)
    identifying = np.bincount(node_type, few) >= _IDENTIFYING_SHARE * np.bincount(node_type, comparable)
    return np.where(few & identifying[node_type], first[group], np.arange(len(key)))


def _has_copies(original: Array) -> Array:
    return np.bincount(original)[original] > 1


def _refined(graph: Graph, colour: Array) -> Array:
    """[nodes]: Weisfeiler-Lehman colours, which are equal for nodes whose surroundings look the same."""
    edges = graph.edges
    forward = hash_texts(graph.relation_index)
    backward = np.where(graph.symmetric, forward, ~forward)
    for _ in range(_ROUNDS):
        received = np.zeros(len(colour), np.uint64)
        np.add.at(received, edges.source, mixed(colour[edges.target], forward[edges.relation]))
        np.add.at(received, edges.target, mixed(colour[edges.source], backward[edges.relation]))
        colour = mixed(colour, received)
    return colour


def duplicate_labels(graph: Graph, original: Array) -> Array:
    """[nodes]: a test node of which a copy has the same label, and is no test node."""
    key = original * len(graph.labels) + graph.label
    labelled = graph.label >= 0
    test = graph.label_split == TEST
    return labelled & test & np.isin(key, key[labelled & ~test])


def duplicate_edges(split: Split, original: Array) -> Array:
    """[edges]: the same edge is there between copies of its ends, and is trained on or can be shown."""
    graph = split.graph
    edges = graph.edges
    copied = _has_copies(original)
    rows = np.flatnonzero(copied[edges.source] | copied[edges.target])
    key = graph.keys(original[edges.source[rows]], edges.relation[rows], original[edges.target[rows]])
    shown = (edges.split[rows] < TEST) | (split.side[edges.relation[rows]] == TEST)
    found = np.zeros(len(edges), bool)
    found[rows] = pd.Series(shown).groupby(key).transform("sum").to_numpy() > shown
    return found

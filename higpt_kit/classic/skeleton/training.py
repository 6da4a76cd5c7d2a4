"""The skeleton that the main model trains on. The graph is split first, so no held-out edge shapes it."""

from dataclasses import replace

import numpy as np

from higpt_kit.classic.skeleton.compress import skeleton_of, targets_of
from higpt_kit.config import HeldOut
from higpt_kit.config.classic import SkeletonSettings
from higpt_kit.graph.splits import make_split, only_relations
from higpt_kit.graph.store import TRAIN, Graph


def compressed(graph: Graph, held_out: HeldOut, settings: SkeletonSettings, seed: int) -> Graph:
    """Every edge of the result has its split. A training relation that is left with no training edge is gone."""
    split = make_split(graph, held_out, seed)
    marked = replace(split.graph, held_out=split.held_out, label_split=graph.label_split)
    small = skeleton_of(marked, targets_of(graph, settings), settings).graph
    trainable = np.bincount(small.edges.relation[small.edges.split == TRAIN], minlength=len(small.relations)) > 0
    return only_relations(small, trainable | np.isin(list(small.relation_index), [*held_out.valid, *held_out.test]))

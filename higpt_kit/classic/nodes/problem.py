"""What is predicted, for which nodes, under which split, and how it is scored."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from higpt_kit.arrays import Array, rank_in_group, uniform
from higpt_kit.classic.columns import SNIFFED, Category, read_column
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.data.cells import looks_like, read_labels
from higpt_kit.data.tables import Table
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.splits import assign, split_labels
from higpt_kit.graph.store import SPLITS, TEST, TRAIN, UNSET, VALID, Graph
from higpt_kit.tasks import metrics
from higpt_kit.tasks.metrics import Metric

MAX_CLASSES = 2000
_FEW_VALUES = 100  # whole-number labels with more values than this are quantities
_CUTS = {"rl": (0.1, 0.2), "rh": (0.5, 0.75), "th": (0.5, 0.75), "thi": (0.5, 0.75)}


@dataclass(frozen=True, eq=False)
class Problem:
    graph: Graph
    target: str
    y: Array  # [nodes] index into `classes`, or a quantity
    classes: list[str]  # none for regression; of two, the rarer one is second
    part: Array  # [nodes] TRAIN, VALID or TEST; UNSET for a node that is no question
    split: str
    inductive: bool = False  # whether each part sees only the graph as it stood

    @cached_property
    def asked(self) -> list[Array]:
        """The nodes of each part."""
        return [np.flatnonzero(self.part == side) for side in (TRAIN, VALID, TEST)]

    def metrics(self, side: int, scores: Array) -> dict[str, Metric]:
        """From scores [the part's nodes, classes], or [nodes, 1] quantities. The first is the main one."""
        y = self.y[self.asked[side]]
        if not self.classes:
            return {"r2": metrics.r2(scores[:, 0], y)}
        if len(self.classes) > 2:
            return {"accuracy": metrics.mean(metrics.credit(scores, y))}
        logits = scores[:, 1] - scores[:, 0]
        return {"ap": metrics.average_precision(logits, y == 1), "auc": metrics.auc(logits, y == 1)}

    def validate(self, scores: Array, preferred: str) -> float:
        if not np.isfinite(scores).all():
            return -np.inf
        found = self.metrics(VALID, scores)
        return metrics.plain(found.get(preferred) or next(iter(found.values())), len(scores))

    def checked(self) -> Problem:
        for name, nodes in zip(SPLITS, self.asked, strict=True):
            values = np.unique(self.y[nodes])
            if len(values) < (2 if name == "train" or len(self.classes) <= 2 else 1):
                has = f"only the value {self.classes[values[0]] if self.classes else values[0]}" if len(values) else ""
                raise InputError(
                    f"Under split {self.split}, the {name} part has {has or 'no node'} for {self.target}, so nothing "
                    f"can be {'learnt' if name == 'train' else 'measured'}. Label more nodes, or choose another split."
                )
        return self


def _values(graph: Graph, settings: BaselineSettings) -> tuple[Array, Array | Category]:
    """Which nodes are asked about, and the target column."""
    nodes = graph.nodes
    name = settings.target
    if name == "label":
        cells = Category([label.name for label in graph.labels], graph.label).cells()
    elif (cells := nodes.features.get(name)) is None:
        raise InputError(f"target: {graph.name} has no column {name!r}. {suggest(name, ['label', *nodes.features])}")
    else:
        column = Table(Path("nodes"), {name: cells.cast(pa.string()).fill_null("")})
        cells = Category(*read_labels(column, name)).cells()
    category = read_column(nodes, name, cells, categorical=True)
    assert isinstance(category, Category)
    counts = np.bincount(nodes.type[category.code >= 0], minlength=len(nodes.types))
    if settings.type not in (None, *nodes.types):
        raise InputError(f"type: no node has type {settings.type!r}. {suggest(str(settings.type), nodes.types)}")
    kind = nodes.types.index(settings.type) if settings.type else int(counts.argmax())
    if not counts[kind]:
        raise InputError(
            f"No {settings.type + ' ' if settings.type else ''}node of {graph.name} has a {name}. Fill that column in, "
            f"or name another with target=COLUMN."
        )
    own = (nodes.type == kind) & (category.code >= 0)
    values = [category.values[index] for index in np.unique(category.code[own])]
    quantities = looks_like(values[:SNIFFED]) == "number" and len(values) > 2 and name not in settings.nfa.categorical
    if name == "label":
        quantities &= len(values) > _FEW_VALUES or not all(value.lstrip("-").isdigit() for value in values)
    if settings.task == "classification" or (settings.task == "auto" and not quantities):
        return own, category
    numbers = read_column(nodes, name, Category(category.values, np.where(own, category.code, -1)).cells())
    if isinstance(numbers, Category):
        raise InputError(f"task=regression needs numbers, but {name} holds {values[0]!r}. Use task=classification.")
    return ~np.isnan(numbers), numbers


def _stratified(strata: Array, draw: Array, cuts: tuple[float, float]) -> Array:
    """Each class is cut apart. Training gets its first member; from three members on, every part gets one."""
    rank = rank_in_group(strata, draw)
    size = np.bincount(strata)[strata]
    train = np.clip(np.round(cuts[0] * size), 1, np.maximum(size - 2, 1))
    valid = np.maximum(np.minimum(np.round(cuts[1] * size), size - 1), train + (size > 2))
    return (rank >= train).astype(np.int8) + (rank >= valid)


def pose(graph: Graph, settings: BaselineSettings) -> Problem:
    asked, column = _values(graph, settings)
    y = np.zeros(len(asked), np.int64)
    classes = []
    split = settings.split
    if isinstance(column, Category):
        used, y[asked], counts = np.unique(column.code[asked], return_inverse=True, return_counts=True)
        if len(used) > MAX_CLASSES:
            limit = f"the limit is {MAX_CLASSES:,}"
            raise InputError(f"{settings.target} has {len(used):,} classes; {limit}. Merge rare ones.")
        if len(used) == 2 and counts[1] > counts[0]:
            used = used[::-1]
            y = 1 - y
        classes = [column.values[index] for index in used]
    part = np.full(len(asked), UNSET, np.int8)
    time = graph.nodes.time
    if split == "given":
        part = split_labels(graph, asked, settings.seed)
    elif split in ("rl", "rh"):
        part[asked] = _stratified(y[asked], uniform(settings.seed, graph.nodes.hashes[asked]), _CUTS[split])
    else:
        asked &= ~np.isnan(time)
        if len(np.unique(time[asked])) < 3:
            raise InputError(
                f"split={split.upper()} needs a `time` column in the nodes, with at least three different times among "
                f"those that have a {settings.target}. Add one, or use RL or RH."
            )
        part[asked] = assign(part[asked], time[asked], np.zeros(asked.sum()), _CUTS[split])
    values = y if isinstance(column, Category) else column
    name = split if split == "given" else split.upper()
    inductive = split == "thi" or (split == "given" and graph.timed and not np.isnan(time[asked]).any())
    return Problem(graph, settings.target, values, classes, part, name, inductive).checked()

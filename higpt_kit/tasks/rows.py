"""What the graph heads train on: rows of features, and the layout that the tasks' losses read."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from higpt_kit.arrays import Array

INFER, JUDGE, RANK_SOURCE, RANK_TARGET = range(4)  # the pair head's outputs
NEVER = -1e4  # the logit of an empty place

# Each asked edge heads a row of triples: itself, its pair under other relations, its reverse, a listed negative,
# a pair that another relation visibly joins, and then triples with one end replaced: in turn by a usual end, a random
# node and a node two hops away.
OTHER_RELATIONS = slice(1, 8)
REVERSED, LISTED, LINKED, REPLACED = range(8, 12)
SLOTS = REPLACED + 24
ENCODED_SLOTS = REPLACED + 6  # those that the graph encoder reads too


@dataclass(frozen=True, eq=False)
class Rows:
    """Parallel arrays whose first axis is the question."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, which: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[which] for column in fields(self)))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))


@dataclass(frozen=True, eq=False)
class PairRows(Rows):
    ends: Array  # [edges, slots, 2]
    relation: Array  # [edges, slots]
    real: Array  # [edges, slots]
    log_chance: Array  # [edges, slots] of drawing the true end and each replacement
    side: Array  # [edges] the end that is replaced
    evidence: Array  # [edges, slots, features]


@dataclass(frozen=True, eq=False)
class NodeRows(Rows):
    node: Array  # [questions]
    candidates: Array  # [questions, places]
    answer: Array  # [questions]
    evidence: Array  # [questions, places, features]

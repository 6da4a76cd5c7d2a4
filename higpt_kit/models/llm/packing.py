"""Many token sequences in one forward pass, with every shared prefix computed once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.instructions.prompt import Tokens


@dataclass(frozen=True)
class Pack:
    """A prefix tree in a row. Each token attends to its ancestors alone, at its position in its own sequence."""

    tokens: Array  # [length]
    positions: Array  # [length]
    sees: Array  # [length, length]
    paths: dict[int, Array]  # from a sequence's number to where its tokens lie


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def pack(sequences: Sequence[Tokens], room: int) -> Iterator[Pack]:
    """Packs that hold their first sequence and `room` more tokens; or as many again, if that is more, so that a long
    shared prefix is not computed too often.
    """
    tokens: list[int] = []
    paths: dict[int, Array] = {}
    previous: Tokens = ()
    path = np.zeros(0, np.int64)
    limit = 0
    for number in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[number]
        shared = shared_length(previous, sequence)
        if paths and len(tokens) + len(sequence) - shared > limit:
            yield _finish(tokens, paths)
            tokens, paths, shared = [], {}, 0
        if not paths:
            limit = len(sequence) + max(room, len(sequence))
        path = paths[number] = np.concatenate([path[:shared], len(tokens) + np.arange(len(sequence) - shared)])
        tokens += sequence[shared:]
        previous = sequence
    if paths:
        yield _finish(tokens, paths)


def _finish(tokens: list[int], paths: dict[int, Array]) -> Pack:
    positions, last = np.zeros((2, len(tokens)), np.int64)
    for path in paths.values():
        positions[path] = np.arange(len(path))
        last[path] = np.maximum(last[path], path[-1])
    # In this order a token's descendants are the run that follows it.
    index = np.arange(len(tokens))
    return Pack(np.array(tokens), positions, (index[:, None] >= index) & (index[:, None] <= last), paths)

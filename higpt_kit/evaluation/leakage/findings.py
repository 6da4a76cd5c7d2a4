"""What the check reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

# blocks: no evaluation. waived: would block, but the config names it. unchecked: the check could not compare.
# left_out: the headline drops those questions.
Outcome = Literal["blocks", "waived", "unchecked", "left_out", "removed", "reported"]


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str  # a relation, a node type or a graph
    outcome: Outcome
    message: str
    count: int = 1
    places: tuple[str, ...] = ()  # the first few

    @property
    def name(self) -> str:
        """What `waive` takes."""
        return f"{self.kind}:{self.subject}"


def first(places: Iterable[str]) -> tuple[str, ...]:
    return tuple(islice(places, 5))

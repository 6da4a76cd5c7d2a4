"""The answer to a question in words, for a person."""

from higpt_kit.arrays import Row
from higpt_kit.graph.store import Nodes

_SHOWN = 20  # answers


def answer(nodes: Nodes, said: Row) -> None:
    def name(key: list[str]) -> str:
        return nodes.name(nodes.find(*key))

    found = said["answer"]
    more = f", and {len(found) - _SHOWN:,} more" if len(found) > _SHOWN else ""
    print(", ".join(map(str, found[:_SHOWN])) + more if found else "The graph has no answer.")
    if said["plan"]:
        print(f"  plan: {said['plan']}")
    for path in said["paths"]:
        edges = (f"{name(edge['source'])} -{edge['relation']}-> {name(edge['target'])}" for edge in path)
        print(f"  path: {'; '.join(edges)}")
    print(f"  confidence: {said['confidence']:.2f}", flush=True)

"""How often the node that a question names is among its mentions: python eval/benchmarks/linking.py GRAPH...

Each folder has `questions.valid.jsonl`. The questions mark no names, so the right one is taken to be the longest name
that a question holds exactly. It is then rewritten in ways that a person might type it.
"""

import json
import random
import re
import string
import sys
from collections.abc import Callable
from pathlib import Path

from higpt_kit.data.folder import load_graph
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.linking import MAX_MENTIONS, Linker

RANDOM = random.Random(0)


def misspell(name: str) -> str:
    """One letter dropped, added, changed, or swapped with the next character."""
    places = [at for at, character in enumerate(name) if character.isalpha()]
    if not places:
        return name
    at = RANDOM.choice(places)
    pair = name[at : at + 2]
    letter = RANDOM.choice(string.ascii_lowercase)
    return name[:at] + RANDOM.choice([pair[1:], letter + pair, letter + pair[1:], pair[::-1]]) + name[at + 2 :]


WRITINGS: dict[str, Callable[[str], str]] = {
    "as written": str,
    "lower case": str.lower,
    "lower case, one typo": lambda name: misspell(name.lower()),
    "last word only": lambda name: name.split()[-1],
}


def measure(folder: Path) -> None:
    graph = load_graph(folder)
    linker = Linker(PlanIndex(graph))
    names = sorted({graph.nodes.name(node) for node in range(len(graph.nodes))}, key=lambda name: (-len(name), name))
    asked = []
    for line in (folder / "questions.valid.jsonl").read_text(encoding="utf-8").splitlines():
        text = json.loads(line)["question"]
        found = (re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names if name in text)
        if match := next(filter(None, found), None):
            asked.append((text[: match.start()], match[0], text[match.end() :]))
    for writing, rewrite in WRITINGS.items():
        ranks = []
        for before, name, after in asked:
            mentions = linker.link(before + rewrite(name) + after).nodes
            ranks.append([*dict.fromkeys(each.named.name for each in mentions), *[""] * MAX_MENTIONS, name].index(name))
        recalls = [f"@{top} {sum(rank < top for rank in ranks) / len(ranks):.3f}" for top in (1, 5, MAX_MENTIONS)]
        print(f"{folder.name}, {len(asked)} questions, {writing}: recall {', '.join(recalls)}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(Path(argument))

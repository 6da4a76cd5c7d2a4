"""SimpleQuestions (Bordes et al. 2015): one-step questions that people wrote, with their relations."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.relations import Relation
from higpt_kit.models.planner.options import MASK, prompt
from higpt_kit.plans.linking import FUNCTION_WORDS

# Film, football and geography, in a relation or in a question.
LEFT_OUT = re.compile(
    r"film|movie|cinema|screen|\btv|television|\bact(or|ress|ed)|\bdirect(or|ed)|\bcast\b|\bstarr|netflix|imdb"
    r"|soccer|football|sport|fifa|world cup|position|midfield|goalkeep|striker|\bclub"
    r"|geograph|/location/|administrative|river|lake|mountain|island|watercourse|capital|border|time.zone|county"
)
_COMMON_WORDS = 250  # that are never taken for part of a name, unless they lie within one
_GRAMMAR = FUNCTION_WORDS | {"'s"}
_MAX_NAME = 5  # words
_MAX_QUESTION = 11


@dataclass(frozen=True)
class Asked:
    """The questions that ask for one step, each with its name masked."""

    relation: Relation
    step: Step
    questions: list[str]
    group: str  # relations that are easily confused share one


def _entry(name: str, description: str) -> tuple[Relation, str]:
    """The data has no types for targets, so the last word of a relation's name stands in."""
    *path, last = name.split("/") if name.startswith("/") else ("wikidata", "entity", name)
    last = last.strip().replace(" ", "_")
    source = path[-1].split("_")[-1]
    target = last.split("_")[-1].removesuffix("s")
    target = "entity" if target in FUNCTION_WORDS or len(target) < 3 or source == "entity" else target
    entry = Relation(name=last, description=description or last, source=(source,), target=(target,))
    return entry, "/".join(path[:-1])


def read_simple_questions(path: Path) -> tuple[list[Asked], list[str]]:
    """The questions by step, and the names that they held. Names are not marked, so rare words are taken for them."""
    table = pd.read_csv(path, keep_default_na=False)
    table = table[[not LEFT_OUT.search(text.lower()) for text in table.relation + " " + table.question]]
    table = table.assign(words=[re.sub(r"'s\b", " 's", prompt(question)).split() for question in table.question])
    counts = Counter(word for words in table.words for word in words)
    spread = Counter(word for _, own in table.groupby("relation") for word in sorted(set().union(*own.words)))
    common = _GRAMMAR | {word for word, _ in spread.most_common(_COMMON_WORDS)}
    found = []
    names = []
    for (name, backward), rows in table.groupby(["relation", "reversed"]):
        own = Counter(word for words in rows.words for word in set(words))
        stems = tuple(word[:5] for word in re.findall(r"[a-z]{4,}", str(name)))
        questions = []
        for words in rows.words:
            plain = [word in common or word.startswith(stems) or own[word] > 2 + len(rows) / 30 for word in words]
            rare = [at for at, is_plain in enumerate(plain) if not is_plain]
            if not rare or not all(words[at] in FUNCTION_WORDS for at in range(rare[0], rare[-1]) if plain[at]):
                continue
            beside = words[max(rare[0] - 1, 0) : rare[0]] + words[rare[-1] + 1 : rare[-1] + 2]
            if not all(word in _GRAMMAR or word.startswith(stems) or own[word] > 1 + len(rows) / 60 for word in beside):
                continue  # a common word may be part of the name
            masked = [*words[: rare[0]], MASK, *words[rare[-1] + 1 :]]
            if rare[-1] - rare[0] < _MAX_NAME and 3 < len(masked) <= _MAX_QUESTION and counts[words[rare[0]]] < 200:
                questions.append(" ".join(masked).replace(" 's", "'s"))
                names.append(" ".join(words[rare[0] : rare[-1] + 1]))
        if questions:
            entry, group = _entry(str(name), rows.description.iloc[0])
            found.append(Asked(entry, Step(entry.name, bool(backward)), list(dict.fromkeys(questions)), group))
    return found, sorted({name for name in names if len(name) <= 14})

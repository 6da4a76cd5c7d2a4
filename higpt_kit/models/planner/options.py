"""What the planner reads: a question, and each operation that may come next, as a kind and a few bags of words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.text import words
from higpt_kit.plans.linking import FUNCTION_WORDS
from higpt_kit.plans.matching import words_in
from higpt_kit.plans.syntax import All, Combine, Degree, Extreme, Measure, Named, Operation, Output, Start, Where

# `misread` says that the wrong words were taken for the start's name, or that a name was overlooked.
KINDS = (
    *("named", "all", "misread", "end", "get", "count", "sum", "mean", "most", "least"),
    *("and", "or", "not", "with", "without", "=", "!=", "<", "<=", ">", ">="),
)
MASK = "X"
MAX_WORDS = 10  # in a bag
_NOBODY = ("it",)
_ANYTHING = ("thing",)
_PREPOSITIONS = frozenset(words_in("about after at for from in into on through to under with"))
_EMPTY_WORDS = FUNCTION_WORDS | _PREPOSITIONS | {"s", "source", "target", "two", "one"}
_BUILT_IN_COLUMNS = {"label": "label category kind type", "time": "time date year"}

type Bag = tuple[str, ...]


@dataclass(frozen=True)
class Option:
    kind: str
    text: str = ""  # what the LLM reads once this is chosen
    far: Bag = ()  # what it arrives at, such as "author"
    near: Bag = ()  # the part that the nodes it leaves from play
    types: Bag = ()
    about: Bag = ()  # the relation's words, whatever the direction

    @property
    def bags(self) -> tuple[Bag, ...]:
        return self.far, self.near, self.types, self.about


END = Option("end")
MISREAD = Option("misread")


def prompt(question: str, span: tuple[int, int] | None = None) -> str:
    """The start's name is masked, so that the words of a title are not read as part of the question."""
    parts = [question[: span[0]], question[span[1] :]] if span else [question]
    return " ".join(MASK.join(part.lower() for part in parts).split()).rstrip("?.!？。 ")


def _bag(*parts: Iterable[str]) -> Bag:
    return tuple(dict.fromkeys(word for part in parts for word in part))[:MAX_WORDS]


def _content(text: str | None) -> Bag:
    return tuple(word for word in words_in(words(text or "")) if word not in _EMPTY_WORDS)


def _noun(name: str) -> Bag:
    return _bag(_content(name) or words_in(words(name)) or _ANYTHING)


def _name_by_end(name: str) -> tuple[Bag, Bag]:
    """The words of a relation's name that speak of its source, and those that speak of its target.

    The source is the parent in `parent_of` and works in `works_at`; the target is meant in `has_parent` and `owned_by`.
    """
    name = name.rstrip("/").rpartition("/")[2]
    every = words_in(words(name))
    content = _content(name)
    if not content or every[-1] == "by" or every[0] == "has":
        return (), content
    if every[-1] == "of":
        return content, ()
    if every[0] == content[0] and not (content[0].endswith(("s", "ed")) or _PREPOSITIONS.intersection(every)):
        return (), content
    return ((), content) if every[0] in _PREPOSITIONS else (content[:1], content[1:])


@lru_cache(maxsize=16_384)
def _step_option(relation: Relation, step: Step) -> Option:
    far = int(not step.backward)
    ends = [relation.source, relation.target]
    ends[far] = (step.type,) if step.type else ends[far]
    types = _noun(ends[far][0]) if len(ends[far]) == 1 else _ANYTHING
    roles = [_content(relation.source_role), _content(relation.target_role)]
    held = [_bag(role, named) for role, named in zip(roles, _name_by_end(relation.name), strict=True)]
    if relation.symmetric:
        held = [_bag(*held)] * 2
    typed = {word for end in ends for kind in end for word in _noun(kind)}
    sentence = (relation.example or "").replace("{source}", " ").replace("{target}", " ")
    about = (word for word in (*held[1], *held[0], *_content(sentence), *_content(relation.description)))
    text = roles[far][:2] or _bag(held[far][:2], types[-1:])
    if not held[far] and held[1 - far]:
        text = (*text, "with", *(roles[1 - far] or held[1 - far])[:2])
    specific = _bag(word for word in about if word not in typed) or _noun(relation.name)
    return Option("get", " ".join(text), _bag(types, held[far]), held[1 - far] or _NOBODY, types, specific)


def _noun_option(kind: str, name: str) -> Option:
    noun = _noun(name)
    return Option(kind, " ".join(noun[:2]), noun, _NOBODY, noun, noun)


def _measure_option(measure: Measure, relation: Callable[[str], Relation]) -> Option:
    if isinstance(measure, Degree):
        return option_of(measure.steps[0], relation)
    return _noun_option("get", _BUILT_IN_COLUMNS.get(measure, measure))


def _as_kind(kind: str, option: Option) -> Option:
    return replace(option, kind=kind, text=f"{kind} {option.text}")


def is_readable(part: Start | Operation) -> bool:
    """An option has room for the words of one step."""
    match part:
        case Combine(_, plan):
            return len(plan.operations) <= 1
        case Where(Degree(steps)) | Extreme(_, Degree(steps)):
            return len(steps) == 1
    return True


def option_of(part: Start | Operation, relation: Callable[[str], Relation]) -> Option:
    """`relation` gives an entry with its end types. A column's value is a `get`, as a step is: the same question may
    mean either, depending on how the graph is stored.
    """
    match part:
        case Named(kind):
            return _noun_option("named", kind)
        case All(kind):
            return _as_kind("all", _noun_option("all", kind))
        case Step():
            return _step_option(relation(part.relation), part)
        case Combine(how, plan):
            start = _noun_option(how, plan.start.type)
            if not plan.steps:
                return _as_kind(how, start)
            step = option_of(plan.steps[0], relation)
            return _as_kind(how, replace(step, near=_bag(start.far, step.near), text=start.text))
        case Where(Degree() as degree, "=" | ">" as comparison, 0):
            return _as_kind("without" if comparison == "=" else "with", _measure_option(degree, relation))
        case Where(measure, comparison, value):
            option = _as_kind(comparison, _measure_option(measure, relation))
            is_text = isinstance(value, str) and not value[:1].isdigit()
            return replace(option, near=_noun(str(value))) if is_text else option
        case Extreme(how, measure):
            return _as_kind(how, _measure_option(measure, relation))
        case Output("count"):
            return Option("count", "count")
        case Output(how, column):
            option = _measure_option(column, relation)
            return option if how == "value" else _as_kind(how, option)

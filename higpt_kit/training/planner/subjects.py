"""The subjects of written questions, as recipes/planner/schemas.yaml gives them, and the tables that they may have."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from higpt_kit.graph.relations import Relation
from higpt_kit.yamlfile import read_yaml

_IRREGULAR = {"person": "people", "child": "children", "wife": "wives"}


def plural(noun: str) -> str:
    if noun in _IRREGULAR or noun.endswith("s"):
        return _IRREGULAR.get(noun, noun)
    if noun.endswith("y") and noun[-2] not in "aeou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("ch", "sh", "x")) else "s")


@dataclass(frozen=True)
class Predicate:
    subject: int  # 0 for the source, 1 for the target
    finite: str  # "works at", "is in"
    auxiliary: str  # "does", "is"
    base: str  # "work at", "in"

    @property
    def is_copula(self) -> bool:
        return self.auxiliary in ("is", "was")


@dataclass(frozen=True)
class Link:
    """A relation, with all the ways to speak of it."""

    ends: tuple[str, str]
    roles: list[str]
    predicates: list[Predicate]
    questions: list[str]
    symmetric: bool


@dataclass(frozen=True)
class Quantity:
    nouns: list[str]
    comparatives: list[str]
    superlatives: list[str]
    questions: list[str]


@dataclass(frozen=True)
class Subject:
    nouns: dict[str, list[str]]  # these three by node type
    quantities: dict[str, list[Quantity]]
    categories: dict[str, dict[str, list[str]]]
    links: list[Link]
    people: list[str]  # the types that `who` asks for


def _fields(line: str, count: int) -> list[list[str]]:
    fields = [[item.strip() for item in field.split(",")] for field in line.split("|")]
    return fields + [[]] * (count - len(fields))


def _predicates(written: str) -> list[Predicate]:
    """The predicate, and its passive if it has one."""
    subject = int(written.startswith("<"))
    verb, _, rest = written.lstrip("<=").partition(" ")
    if verb in ("is", "was"):
        return [Predicate(subject, f"{verb} {rest}", verb, rest)]
    finite, *forms = verb.split(":")
    past = not finite.endswith("s")
    base = forms[0] if forms else finite.removesuffix("s")
    active = Predicate(subject, f"{finite} {rest}".strip(), "did" if past else "does", f"{base} {rest}".strip())
    if rest or not (past or forms[1:]):
        return [active]
    passive = f"{forms[1] if forms[1:] else finite} by"
    copula = "was" if past else "is"
    return [active, active, Predicate(1 - subject, f"{copula} {passive}", copula, passive)]


def _link(line: str) -> Link:
    ends, roles, written, questions = _fields(line, 4)
    source, target = ends[0].split()
    predicates = [predicate for each in written for predicate in _predicates(each)]
    return Link((source, target), roles, predicates, questions, written[0].startswith("="))


def read_subjects(path: Path) -> dict[str, Subject]:
    data = read_yaml(path).data
    quantities = {name: Quantity(*_fields(line, 4)) for name, line in data["columns"].items()}
    categories = {name: _fields(line, 1)[0] for name, line in data["categories"].items()}
    subjects = {}
    for name, schema in data["schemas"].items():
        types = {kind: _fields(line, 2) for kind, line in schema["types"].items()}
        columns = {kind: " ".join(fields[1]).split() for kind, fields in types.items()}
        subjects[name] = Subject(
            {kind: fields[0] for kind, fields in types.items()},
            {kind: [quantities[each] for each in own if each not in categories] for kind, own in columns.items()},
            {kind: {each: categories[each] for each in own if each in categories} for kind, own in columns.items()},
            [_link(line) for line in schema["relations"]],
            [kind for kind in types if kind in data["people"].split()],
        )
    return subjects


def draw_entry(link: Link, types: dict[str, str], rng: Random) -> tuple[Relation, bool]:
    """One of the entries that a user might write for a link, and whether it runs from the link's target."""
    ends = [types[kind] for kind in link.ends]
    role = rng.choice(link.roles)
    predicate = rng.choice(link.predicates)
    turned = False
    if rng.random() < 0.6:
        turned = bool(predicate.subject)
        name = predicate.base if predicate.is_copula and " " in predicate.base else predicate.finite
        name += f" {ends[1 - turned]}" * (rng.random() < 0.2 and not name.endswith(" by"))
    else:
        name = rng.choice([role, f"has {role}", f"{role} of"])
        turned = name.endswith(" of")
    told = rng.choice(link.predicates)
    sentence = f"The {ends[told.subject]} {told.finite} the {ends[1 - told.subject]}."
    description = rng.choice([sentence, sentence, f"The {rng.choice(link.roles)} of the {ends[0]}."])
    roles = [None, rng.choice(link.roles) if rng.random() < 0.55 else None]
    entry = Relation(
        name=name.replace(" ", "_"),
        description=description,
        symmetric=link.symmetric,
        source=(ends[turned],),
        target=(ends[1 - turned],),
        source_role=roles[turned],
        target_role=roles[1 - turned],
    )
    return entry, turned

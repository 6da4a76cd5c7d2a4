"""SPARQL property paths over the relations' names, in which rules are written."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from lark import Lark, Token, Transformer, UnexpectedInput

PLAIN_NAME = r"[^\W\d][\w.-]*"
QUOTED_NAME = r"`(?:[^`]|``)+`"
MAX_STEPS_WRITTEN = 50

_GRAMMAR = rf"""
?either: chain ("|" chain)*
?chain: turned ("/" turned)*
?turned: repeated | "^" repeated -> backward
?repeated: atom | atom "+" -> repeat
?atom: NAME -> step | "(" either ")"
NAME: /{PLAIN_NAME}|{QUOTED_NAME}|<[^<>]+>/
%ignore /\s+/
"""


@dataclass(frozen=True)
class Step:
    """Along a relation, from source to target unless `backward`. A plan may keep only the ends of one `type`."""

    relation: str
    backward: bool = False
    type: str | None = None


@dataclass(frozen=True)
class Chain:
    parts: tuple[PropertyPath, ...]


@dataclass(frozen=True)
class Either:
    parts: tuple[PropertyPath, ...]


@dataclass(frozen=True)
class Repeat:
    """Once or more."""

    path: PropertyPath


type PropertyPath = Step | Chain | Either | Repeat


def reverse(path: PropertyPath) -> PropertyPath:
    match path:
        case Step():
            return replace(path, backward=not path.backward)
        case Chain(parts):
            return Chain(tuple(reverse(part) for part in reversed(parts)))
        case Either(parts):
            return Either(tuple(reverse(part) for part in parts))
        case Repeat(inner):
            return Repeat(reverse(inner))


def steps_of(path: PropertyPath) -> list[Step]:
    if isinstance(path, Step):
        return [path]
    if isinstance(path, Repeat):
        return steps_of(path.path)
    return [step for part in path.parts for step in steps_of(part)]


def quote(name: str) -> str:
    return f"`{name.replace('`', '``')}`"


def unquote(name: str) -> str:
    if name.startswith("`"):
        return name[1:-1].replace("``", "`")
    return name[1:-1] if name.startswith("<") else str(name)


def format_path(path: PropertyPath) -> str:
    """Text that `parse_path` reads back."""

    def inside(part: PropertyPath, *bare: type) -> str:
        return format_path(part) if isinstance(part, bare) else f"({format_path(part)})"

    match path:
        case Step(name, backward):
            return "^" * backward + (name if re.fullmatch(PLAIN_NAME, name) else quote(name))
        case Chain(parts):
            return "/".join(inside(part, Step, Repeat) for part in parts)
        case Either(parts):
            return "|".join(inside(part, Step, Repeat, Chain) for part in parts)
        case Repeat(inner):
            return f"{inside(inner, Step)}+"


class _Builder(Transformer):
    def step(self, children: list[Token]) -> PropertyPath:
        return Step(unquote(children[0]))

    def backward(self, children: list[PropertyPath]) -> PropertyPath:
        return reverse(children[0])

    def repeat(self, children: list[PropertyPath]) -> PropertyPath:
        return Repeat(children[0])

    def chain(self, children: list[PropertyPath]) -> PropertyPath:
        return Chain(tuple(children))

    def either(self, children: list[PropertyPath]) -> PropertyPath:
        return Either(tuple(children))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="either", parser="lalr", transformer=_Builder())


def place_of(error: UnexpectedInput, text: str) -> str:
    """Where a parser stopped, in words."""
    if isinstance(token := getattr(error, "token", None), Token) and token.type == "$END":
        return "ends too soon"
    at = error.pos_in_stream or 0
    return f"can't be read from character {at + 1}, {text[at : at + 20]!r}"


@lru_cache(maxsize=4096)
def parse_path(text: str) -> PropertyPath:
    """Raises `ValueError`, so that the relation table reports it with the file and line."""
    if sum(map(text.count, "/|(")) >= MAX_STEPS_WRITTEN:
        raise ValueError(f"the path has more than {MAX_STEPS_WRITTEN} steps and brackets. Split it into rules")
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except UnexpectedInput as error:
        raise ValueError(
            f"the path {text!r} {place_of(error, text)}. Join relations with / or |, put ^ before one to go "
            "backwards and + after one to repeat it, and write an unusual name as <its name>"
        ) from None

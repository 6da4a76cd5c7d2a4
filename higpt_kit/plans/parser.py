"""Reads a plan's text. `str(plan)` writes it."""

import json
import math
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from higpt_kit.errors import InputError
from higpt_kit.graph.property_paths import PLAIN_NAME, QUOTED_NAME, Step, place_of, unquote
from higpt_kit.plans.syntax import All, Combine, Degree, Extreme, Named, Output, Plan, Where

MAX_CHARACTERS = 4000

_GRAMMAR = rf"""
plan: origin ("|" operation)*
origin: "all" name -> every | name [HASH] text -> named
?operation: step | combine | where | extreme | output
step: [CARET] name [":" name]
!combine: ("and" | "or" | "not") "(" plan ")"
where: "where" measure COMPARISON (text | number)
!extreme: ("most" | "least") measure
!output: ("value" | "sum" | "mean") name | "count"
?measure: name | "count" "(" step ("/" step)* ")" -> degree
name: NAME | QUOTED
text: TEXT
number: NUMBER
HASH: "#"
CARET: "^"
COMPARISON: /[<>!]=|[<>=]/
NAME: /{PLAIN_NAME}/
QUOTED: /{QUOTED_NAME}/
TEXT: /"(?:[^"\\]|\\["\\\/bfnrt]|\\u[0-9a-fA-F]{{4}})*"/
NUMBER: /-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?/
%ignore /\s+/
"""
_TERMINALS = {
    "NAME": "a name",
    "QUOTED": "a name",
    "TEXT": "text in double quotes",
    "NUMBER": "a number",
    "COMPARISON": "one of = != < <= > >=",
    "$END": "the end",
    "<END-OF-FILE>": "the end",
}


@v_args(inline=True)
class _Builder(Transformer):
    def name(self, token: Token) -> str:
        return unquote(token)

    def text(self, token: Token) -> str:
        return json.loads(token, strict=False)

    def number(self, token: Token) -> float:
        if math.isinf(float(token)):
            raise InputError(f"plan: the number {token} is too large.")
        return float(token)

    def every(self, kind: str) -> All:
        return All(kind)

    def named(self, kind: str, by_id: Token | None, name: str) -> Named:
        return Named(kind, name, by_id is not None)

    def step(self, backward: Token | None, relation: str, kind: str | None) -> Step:
        return Step(relation, backward is not None, kind)

    def degree(self, *steps: Step) -> Degree:
        return Degree(steps)

    def combine(self, how: Token, _open: Token, plan: Plan, _close: Token) -> Combine:
        return Combine(how.value, plan)

    def where(self, measure: Any, comparison: Token, value: Any) -> Where:
        return Where(measure, comparison.value, value)

    def extreme(self, how: Token, measure: Any) -> Extreme:
        return Extreme(how.value, measure)

    def output(self, how: Token, column: str = "") -> Output:
        return Output(how.value, column)

    def plan(self, start: Any, *operations: Any) -> Plan:
        return Plan(start, operations)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="plan", parser="lalr", transformer=_Builder())


def parse_plan(text: str) -> Plan:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"plan: it is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    try:
        return _parser().parse(text)  # type: ignore[return-value]
    except UnexpectedInput as error:
        terminals = getattr(error, "accepts", None) or getattr(error, "allowed", ())
        expected = {_TERMINALS.get(name) or repr(_parser().get_terminal(name).pattern.value) for name in terminals}
        raise InputError(
            f"plan: {text!r} {place_of(error, text)}. Expected {' or '.join(sorted(expected))}. "
            'A plan looks like: shop "Corner Store" | ^works_at | where age > 30 | count'
        ) from None

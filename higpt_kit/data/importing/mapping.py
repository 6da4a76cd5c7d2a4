"""The import mapping: which rows of which files become which nodes and edges."""

import codecs
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from higpt_kit.graph.relations import Entry
from higpt_kit.yamlfile import Names, Strict, as_list

SLOT = re.compile(r"\{([^{}]+)\}")
_CONDITION = re.compile(r"(.+?)(<=|>=|==|!=|<|>|=| not in (?!.*[<>=])| in (?!.*[<>=]))(.*)")


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"{name!r} is no encoding; try utf-8, cp1252, gb18030 or utf-16") from None


def parts_of(condition: str) -> tuple[str, ...]:
    """The column, the sign and the value."""
    if not (found := _CONDITION.fullmatch(condition)):
        raise ValueError("write a condition as `column <= 2`, `column == value` or `column in a, b`")
    return tuple(part.strip() for part in found.groups())


def _condition(text: str) -> str:
    parts_of(text)
    return text


Encoding = Annotated[str, AfterValidator(_encoding)]
Conditions = Annotated[tuple[Annotated[str, AfterValidator(_condition)], ...], BeforeValidator(as_list)]
_SPELT = {"\t": "tab", " ": "space"}
Separator = Annotated[Literal[",", ";", "|", "tab", "space"], BeforeValidator(lambda given: _SPELT.get(given, given))]
Policy = Literal["stop", "set_aside"]


class Source(Strict):
    """A file. Its path, or URL, may stand alone."""

    path: str
    columns: Names = ()
    separator: Separator | None = None
    encoding: Encoding | None = None
    quotes: bool = True
    missing: Names | None = None
    overflow: str | None = None
    bad_rows: Policy = "stop"

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class Rule(Strict):
    table: str
    where: Conditions = ()
    time: str | None = None
    split: str | None = None

    def columns(self) -> list[str]:
        """Those of its table's columns that it reads."""
        named = [parts_of(condition)[0] for condition in self.where]
        return [*named, *SLOT.findall(self.split or ""), *filter(None, [self.time])]


class Join(Strict):
    """A side file, whose columns the rule may use. Its column `on` is matched to the rule's column `by`."""

    table: str
    on: str
    by: str | None = None
    take: Names


class NodeRule(Rule):
    type: str
    id: str
    text: str | None = None
    name: str | None = None
    aliases: Names = ()
    label: str | None = None
    label_time: str | None = None
    features: Names = ()
    join: Annotated[tuple[Join, ...], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)] = ()
    distinct: bool = False

    @field_validator("name")
    @classmethod
    def _template(cls, name: str | None) -> str | None:
        """A name without braces is a column's."""
        return name if name is None or SLOT.search(name) else f"{{{name}}}"

    def columns(self) -> list[str]:
        joined = {name for join in self.join for name in join.take}
        named = filter(None, [self.label, self.label_time, *(join.by for join in self.join)])
        slots = [name for template in (self.text, self.name) for name in SLOT.findall(template or "")]
        own = [self.id, *slots, *self.aliases, *self.features, *named, *super().columns()]
        return [name for name in own if name not in joined]


class End(Strict):
    type: str
    id: str


class EdgeRule(Rule):
    relation: str
    source: End
    target: End
    weight: str | None = None
    unknown_ends: Policy = "stop"

    def columns(self) -> list[str]:
        named = [self.source.id, self.target.id, *SLOT.findall(self.relation), *filter(None, [self.weight])]
        return [*named, *super().columns()]


class Mapping(Strict):
    base: str | None = None
    encoding: Encoding = "utf-8"
    missing: Names = ()
    tables: dict[str, Source]
    nodes: Annotated[tuple[NodeRule, ...], Field(min_length=1)]
    edges: Annotated[tuple[EdgeRule, ...], Field(min_length=1)]
    rename: dict[str, str] = {}
    relations: dict[str, Entry] | str = {}  # entries, or the file of a relation table
    labels: dict[str, dict[str, str]] = {}

"""The relation table: what each relation means, in words."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from higpt_kit.graph.property_paths import parse_path, steps_of
from higpt_kit.graph.text import words
from higpt_kit.yamlfile import Names, Strict, Text, as_list

MAX_RELATIONS = 2000
UNFINISHED = "TODO"  # how a drafted description starts


def _check_slots(sentence: str) -> str:
    for slot in re.findall(r"\{(\w*)\}", sentence):
        if slot not in ("source", "target"):
            raise ValueError(f"{{{slot}}} is no slot; write {{source}} or {{target}}")
    return sentence


Sentence = Annotated[Text, AfterValidator(_check_slots)]
Sentences = Annotated[tuple[Sentence, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])]


def _check_path(path: str) -> str:
    parse_path(path)
    return path


PathText = Annotated[Text, AfterValidator(_check_path)]


class Rule(Strict):
    """Which pairs a relation holds of, in terms of other relations. It never relates a node to itself."""

    path: PathText | None = Field(default=None, description="A SPARQL property path that must link the pair.")
    at_least: PositiveInt = Field(default=1, description="How many distinct paths must link the pair.")
    unless: PathText | None = Field(default=None, description="A SPARQL property path that must not link the pair.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.path is None and (self.unless is None or self.at_least > 1):
            raise ValueError("the rule lacks a `path`. Only `unless` can stand alone")
        return self

    @property
    def uses(self) -> list[str]:
        """The relations that it names."""
        steps = [step for path in (self.path, self.unless) if path for step in steps_of(parse_path(path))]
        return list(dict.fromkeys(step.relation for step in steps))


def _bare_path(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class Entry(Strict):
    """One relation as it is written in the table."""

    description: Text = Field(description="What the relation means, and which end is which.")
    symmetric: bool = Field(default=False, description="It holds both ways, so each edge is stored once.")
    transitive: bool = Field(default=False, description="If a to b and b to c, then a to c.")
    direction: Text | None = Field(default=None, description="What flows which way.")
    source: Names = Field(default=(), description="The node type or types of the source; checked against the edges.")
    target: Names = Field(default=(), description="The node type or types of the target; checked against the edges.")
    source_role: Text | None = Field(
        default=None, description="What a typical source is, in words like those of its text."
    )
    target_role: Text | None = Field(
        default=None, description="What a typical target is, in words like those of its text."
    )
    example: Sentence | None = Field(default=None, description="A sentence with {source} and {target}.")
    inverse: Text | None = Field(default=None, description="The relation that says the same from the other end.")
    contrast: Text | None = Field(default=None, description="What tells it from a similar relation.")
    implies: Sentences = Field(default=(), description="Sentences that follow from it. They are answers, never inputs.")
    fanout: NonNegativeInt | Literal["all"] | None = Field(default=None, description="Neighbours to sample under it.")
    rule: Annotated[Rule | None, BeforeValidator(_bare_path, json_schema_input_type=str | Rule | None)] = Field(
        default=None, description="Derives the relation from others, so that it needs no edges."
    )

    @property
    def unfinished(self) -> bool:
        return bool(re.match(rf"{UNFINISHED}\b", self.description))

    @model_validator(mode="before")
    @classmethod
    def _bare_description(cls, value: Any) -> Any:
        return {"description": value} if isinstance(value, str) else {} if value is None else value


class Relation(Entry):
    name: str

    @classmethod
    def named(cls, name: str, entry: Entry) -> Self:
        return cls(name=name, **entry.model_dump())

    @property
    def text(self) -> str:
        """What stands for the relation in the text encoder."""
        return f"{words(self.name)}: {self.description}"

    def prose(self) -> list[tuple[str, str]]:
        """Every field that is words, with its text."""
        fields = ("name", "description", "direction", "source_role", "target_role", "example", "inverse", "contrast")
        written = [(name, text) for name in fields if (text := getattr(self, name))]
        return written + [("implies", text) for text in self.implies]


class RelationTable(Strict):
    relations: Annotated[dict[str, Entry], Field(max_length=MAX_RELATIONS)]
    labels: dict[str, dict[str, Text]] = {}


def json_schema() -> dict[str, Any]:
    """For editors. An entry may also be its description alone."""
    schema = RelationTable.model_json_schema()
    entries = schema["properties"]["relations"]
    entries["additionalProperties"] = {"anyOf": [entries["additionalProperties"], {"type": "string"}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def fill(sentence: str, source: str, target: str) -> str:
    """Fill a sentence's slots in one pass, so that braces in a node's text stay text."""
    return re.sub(r"\{(source|target)\}", lambda slot: source if slot[1] == "source" else target, sentence)

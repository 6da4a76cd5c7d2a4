"""The relation table: what each relation means, in words."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from higpt_kit.graph.text import words
from higpt_kit.yamlfile import Strict

MAX_RELATIONS = 2000


def as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


def _check_slots(sentence: str) -> str:
    for slot in re.findall(r"\{(\w*)\}", sentence):
        if slot not in ("source", "target"):
            raise ValueError(f"{{{slot}}} is no slot; write {{source}} or {{target}}")
    return sentence


Text = Annotated[str, Field(min_length=1, max_length=2000)]
Names = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Sentence = Annotated[Text, AfterValidator(_check_slots)]


class Entry(Strict):
    """One relation as it is written in the table."""

    description: Text
    symmetric: bool = False
    transitive: bool = False
    direction: Text | None = None
    source: Names = ()
    target: Names = ()
    source_role: Text | None = None
    target_role: Text | None = None
    example: Sentence | None = None
    inverse: Text | None = None
    contrast: Text | None = None
    implies: Annotated[tuple[Sentence, ...], BeforeValidator(as_list)] = ()
    fanout: NonNegativeInt | Literal["all"] | None = None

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


class HeldOut(Strict):
    """The relations that training never sees: `valid` chooses the model and `test` measures it."""

    valid: Names = ()
    test: Names = ()


def fill(sentence: str, source: str, target: str) -> str:
    """Fill a sentence's slots in one pass, so that braces in a node's text stay text."""
    return re.sub(r"\{(source|target)\}", lambda slot: source if slot[1] == "source" else target, sentence)

"""YAML in, validated models out, with the line of every mistake.

Scalars stay the strings that were typed (`NO`, `007`), and pydantic converts those that a field needs converted.
"""

from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from higpt_kit.errors import InputError, suggest
from higpt_kit.files import read_text

MAX_VALUES = 500_000
MAX_DEPTH = 20

Key = tuple[str | int, ...]


class Strict(BaseModel):
    """A frozen model for which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


@dataclass
class Document:
    """Plain data, and the place where each of its keys was written."""

    name: str
    data: Any = None
    places: dict[Key, str] = field(default_factory=dict)

    def where(self, *key: str | int) -> str:
        while key and key not in self.places:
            key = key[:-1]
        return self.places.get(key, self.name)

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate({} if self.data is None else self.data)
        except ValidationError as error:
            # A misspelt key also makes the right one missing; the misspelling is the cause.
            first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        key = first["loc"]
        name = ".".join(str(part) for end, part in enumerate(key, 1) if key[:end] in self.places)
        if first["type"] == "extra_forbidden":
            cause = f"unknown key {name!r}. {suggest(str(key[-1]), _field_names(model))}"
        elif first["type"] == "missing":
            cause = f"{name or 'the file'} lacks {key[-1]!r}. Add it."
        elif first["type"] in ("model_type", "dict_type"):
            cause = f"{name or 'the file'} must hold `key: value` pairs. Check the indentation."
        else:
            cause = f"{name}: {first['msg'].removeprefix('Value error, ')}."
        raise InputError(f"{self.where(*key)}: {cause}")


def keywords[Model: BaseModel](model: type[Model], values: dict[str, Any]) -> Model:
    """Settings from a function's keyword arguments."""

    def keys(key: Key, value: Any) -> list[Key]:
        inner = value.items() if isinstance(value, dict) else ()
        return [key, *(found for name, each in inner for found in keys((*key, name), each))]

    return Document("settings", values, dict.fromkeys(keys((), values), "settings")).validate(model)


def _field_names(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    return {name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())}


def read_yaml(path: Path) -> Document:
    return parse_yaml(read_text(path), str(path))


def parse_yaml(text: str, name: str) -> Document:
    document = Document(name)
    try:
        root = YAML(typ="safe", pure=True).compose(text.replace("\xa0", " "))  # as pasted from a page
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        remedy = "Indent with spaces, and put quotes round text that holds ': ' or starts with a brace."
        raise InputError(f"{name}{line}: broken YAML: {getattr(error, 'problem', error)}. {remedy}") from None
    except RecursionError:
        raise InputError(f"{name}: nested deeper than {MAX_DEPTH} levels. Flatten it.") from None
    if root is not None:
        document.data = _plain(root, (), document)
    return document


def _plain(node: Node, key: Key, document: Document) -> Any:
    place = document.places.setdefault(key, f"{document.name}, line {node.start_mark.line + 1}")
    if len(document.places) > MAX_VALUES or len(key) > MAX_DEPTH:
        raise InputError(f"{place}: expands past {MAX_VALUES:,} values or {MAX_DEPTH} levels. Remove nested aliases.")
    if isinstance(node, ScalarNode):
        return None if str(node.tag).endswith(":null") else node.value
    if not isinstance(node, MappingNode):
        return [_plain(item, (*key, index), document) for index, item in enumerate(node.value)]
    mapping: dict[str, Any] = {}
    for name, value in node.value:
        place = f"{document.name}, line {name.start_mark.line + 1}"
        if not isinstance(name, ScalarNode):
            raise InputError(f"{place}: a key must be plain text. Put quotes round text that starts with a brace.")
        if name.value in mapping:
            raise InputError(f"{place}: {name.value!r} is given twice. Keep one.")
        document.places[(*key, name.value)] = place
        mapping[name.value] = _plain(value, (*key, name.value), document)
    return mapping.pop("<<") | mapping if isinstance(mapping.get("<<"), dict) else mapping


def dump_yaml(data: Any) -> str:
    yaml = YAML()
    yaml.width = 120
    yaml.dump(data, out := StringIO())
    return out.getvalue()


def as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1, max_length=2000)]
Names = Annotated[tuple[Text, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])]

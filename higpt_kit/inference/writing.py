"""Writing answers to JSON Lines, CSV or Parquet as they come."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from higpt_kit.errors import InputError
from higpt_kit.files import atomic, write_lines

_TEXT = ("task", "type", "id", "name", "relation", "target_type", "target_id", "target_name", "answer")
_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in _TEXT),
        ("probability", pa.float64()),
        *((name, pa.string()) for name in ("scores", "explanation", "error")),
    ]
)


def check_output(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".jsonl", ".csv", ".parquet"):
        raise InputError(f"{path}: answers can be written to .jsonl, .csv or .parquet. Change the ending.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another file, or add --overwrite.")


def _flat(answer: dict[str, Any]) -> dict[str, Any]:
    """One row. `type`, `id` and `name` are the asked node's, or the source's."""
    about = answer.get("about", {})
    first, second = about.get("node") or about.get("source", {}), about.get("target", {})
    row = {
        "task": about.get("task"),
        "relation": about.get("relation"),
        **first,
        **{f"target_{key}": value for key, value in second.items()},
    }
    row |= {
        "answer": answer.get("answer"),
        "probability": answer.get("scores", {}).get(answer.get("answer")),
        "error": answer.get("error"),
    }
    return row | {
        name: json.dumps(answer[name], ensure_ascii=False) for name in ("scores", "explanation") if name in answer
    }


def _inert(value: Any) -> Any:
    """A leading quote keeps a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def write_answers(path: Path, answers: Iterable[dict[str, Any]]) -> None:
    if path.suffix.lower() == ".jsonl":
        return write_lines(path, answers)
    rows: Iterator[dict[str, Any]] = map(_flat, answers)
    with atomic(path) as scratch:
        if path.suffix.lower() == ".csv":
            with scratch.open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, _SCHEMA.names)
                writer.writeheader()
                writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
        else:
            with pyarrow.parquet.ParquetWriter(scratch, _SCHEMA) as parquet:
                while batch := list(islice(rows, 20_000)):
                    parquet.write_table(pa.Table.from_pylist(batch, _SCHEMA))

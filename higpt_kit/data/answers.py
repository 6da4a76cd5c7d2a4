"""Writing answers to JSON Lines, CSV or Parquet as they come."""

import json
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from higpt_kit.data.frames import write_tables
from higpt_kit.files import write_lines

_TEXT = ("task", "type", "id", "name", "relation", "target_type", "target_id", "target_name", "answer")
_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in _TEXT),
        ("probability", pa.float64()),
        *((name, pa.string()) for name in ("scores", "explanation", "error", "basis", "known", "paths")),
    ]
)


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
        "basis": answer.get("basis"),
    }
    return row | {
        name: json.dumps(answer[name], ensure_ascii=False)
        for name in ("scores", "explanation", "known", "paths")
        if name in answer
    }


def write_answers(path: Path, answers: Iterable[dict[str, Any]]) -> None:
    if path.suffix.lower() == ".jsonl":
        return write_lines(path, answers)
    rows = map(_flat, answers)
    batches = chain([[]], iter(lambda: list(islice(rows, 20_000)), []))
    write_tables(path, (pa.Table.from_pylist(batch, _SCHEMA) for batch in batches))

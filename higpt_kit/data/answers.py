"""Writing answers to JSON Lines, CSV or Parquet as they come."""

import json
from collections.abc import Iterable
from itertools import batched, chain
from pathlib import Path

import pyarrow as pa

from higpt_kit.arrays import Row
from higpt_kit.data.frames import BATCH_ROWS, write_tables
from higpt_kit.files import write_lines

_TEXT = ("task", "type", "id", "name", "relation", "target_type", "target_id", "target_name", "answer")
_JSON = ("scores", "explanation", "known", "paths")
_COLUMNS = (*_TEXT, "probability", "scores", "explanation", "error", "basis", "known", "paths")
_SCHEMA = pa.schema((name, pa.float64() if name == "probability" else pa.string()) for name in _COLUMNS)


def _flat(answer: Row) -> Row:
    """One row. `type`, `id` and `name` are the asked node's, or the source's."""
    about = answer.get("about", {})
    row = about | (about.get("node") or about.get("source", {}))
    row |= {f"target_{key}": value for key, value in about.get("target", {}).items()}
    row |= {name: answer.get(name) for name in ("answer", "error", "basis")}
    row["probability"] = answer.get("scores", {}).get(answer.get("answer"))
    return row | {name: json.dumps(answer[name], ensure_ascii=False) for name in _JSON if name in answer}


def write_answers(path: Path, answers: Iterable[Row]) -> None:
    if path.suffix.lower() == ".jsonl":
        return write_lines(path, answers)
    batches = chain([()], batched(map(_flat, answers), BATCH_ROWS, strict=False))
    write_tables(path, (pa.Table.from_pylist(batch, _SCHEMA) for batch in batches))

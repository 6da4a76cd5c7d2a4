"""Writing tables as they come: to JSON Lines, CSV or Parquet."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from higpt_kit.files import atomic, write_lines

BATCH_ROWS = 10_000


def _spelt(cells: pa.Array) -> list[str | None]:
    """A leading quote keeps a spreadsheet from running a text as a formula."""
    texts = cells.cast(pa.string())
    if not pa.types.is_floating(cells.type) and not pa.types.is_integer(cells.type):
        texts = pc.replace_substring_regex(texts, r"^([=+@\t\r-])", r"'\1", max_replacements=1)
    return texts.to_pylist()


def write_tables(path: Path, parts: Iterable[pa.Table]) -> None:
    """At least one part, all with the same columns. The file's ending decides the format."""
    first = next(parts := iter(parts))
    batches = (batch for part in chain([first], parts) for batch in part.to_batches(BATCH_ROWS))
    if path.suffix.lower() == ".jsonl":
        write_lines(path, (row for batch in batches for row in batch.to_pylist()))
    elif path.suffix.lower() == ".csv":  # not Arrow's writer, which quotes every text
        with atomic(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
            rows = (row for batch in batches for row in zip(*map(_spelt, batch.columns), strict=True))
            csv.writer(file).writerows(chain([_spelt(pa.array(first.column_names))], rows))
    else:
        with atomic(path) as scratch, pyarrow.parquet.ParquetWriter(scratch, first.schema) as writer:
            for part in chain([first], parts):
                writer.write_table(part)

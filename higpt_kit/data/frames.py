"""Writing tables as they come: to JSON Lines, CSV or Parquet."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from higpt_kit.files import atomic, write_lines


def _spelt(cells: pa.Array) -> list[str | None]:
    """A leading quote keeps a spreadsheet from running a text as a formula."""
    texts = cells.cast(pa.string())
    if not pa.types.is_floating(cells.type) and not pa.types.is_integer(cells.type):
        texts = pc.replace_substring_regex(texts, r"^([=+@\t\r-])", r"'\1", max_replacements=1)
    return texts.to_pylist()


def write_tables(path: Path, parts: Iterable[pa.Table]) -> None:
    """At least one part, all with the same columns. The file's ending decides the format."""
    if path.suffix.lower() == ".jsonl":
        return write_lines(
            path, (row for part in parts for batch in part.to_batches(10_000) for row in batch.to_pylist())
        )
    first = next(parts := iter(parts))
    with atomic(path) as scratch:
        if path.suffix.lower() == ".csv":  # not Arrow's writer, which quotes every text
            with scratch.open("w", newline="", encoding="utf-8") as file:
                (rows := csv.writer(file)).writerow(_spelt(pa.array(first.column_names)))
                for batch in (batch for part in chain([first], parts) for batch in part.to_batches(10_000)):
                    rows.writerows(zip(*map(_spelt, batch.columns), strict=True))
        else:
            with pyarrow.parquet.ParquetWriter(scratch, first.schema) as writer:
                for part in chain([first], parts):
                    writer.write_table(part)

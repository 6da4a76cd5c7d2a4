"""Writing tables as they come: to JSON Lines, CSV or Parquet."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from higpt_kit.files import atomic, write_lines


def _inert(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """A leading quote keeps a spreadsheet from running a cell as a formula."""
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells
    return pc.replace_substring_regex(cells.cast(pa.string()), r"^([=+@\t\r-])", r"'\1", max_replacements=1)


def write_tables(path: Path, parts: Iterable[pa.Table]) -> None:
    """At least one part, all with the same columns. The file's ending decides the format."""
    if path.suffix.lower() == ".jsonl":
        return write_lines(
            path, (row for part in parts for batch in part.to_batches(10_000) for row in batch.to_pylist())
        )
    as_csv, writer = path.suffix.lower() == ".csv", None
    with atomic(path) as scratch, ExitStack() as stack:
        for part in parts:
            if as_csv:
                part = pa.table(list(map(_inert, part.columns)), _inert(pa.array(part.column_names)).to_pylist())
            kind = pyarrow.csv.CSVWriter if as_csv else pyarrow.parquet.ParquetWriter
            writer = writer or stack.enter_context(kind(scratch, part.schema))
            writer.write_table(part)

"""Tables as people save them: any common separator, a title above the header, empty rows, header case."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError
from higpt_kit.files import decode

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 50
MAX_ROW_BYTES = 16 << 20


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    names: list[str]


@dataclass(frozen=True)
class Table:
    """Columns of trimmed strings, in which a missing value is empty."""

    path: Path
    columns: dict[str, pa.ChunkedArray]
    layout: Layout | None  # None for Parquet

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def where(self, row: int) -> str:
        """The place of a row. It reads the file again, so it is for messages only."""
        if self.layout is None:
            return f"{self.path}, row {row + 1}"
        line, _ = next(islice(_records(self.path, self.layout, strict=False), row, None))
        return f"{self.path}, line {line}"

    def cell(self, name: str, row: int) -> str:
        return str(self.columns[name][row].as_py())

    def refuse(self, bad: Array, cause: str) -> NoReturn:
        """Stop at the first bad row, and count the rest."""
        rows = np.flatnonzero(bad)
        more = f" {len(rows) - 1:,} more rows have this fault." if len(rows) > 1 else ""
        raise InputError(f"{self.where(int(rows[0]))}: {cause}{more}")

    def codes(self, name: str) -> tuple[list[str], Array]:
        """A column's distinct values, sorted, and each row's index into them. An absent column is all empty."""
        if name not in self.columns:
            return [""], np.zeros(len(self), dtype=np.int64)
        values = pc.unique(self.columns[name]).sort()
        return values.to_pylist(), pc.index_in(self.columns[name], values).to_numpy().astype(np.int64)


def find_table(folder: Path, stem: str) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() in [stem + suffix for suffix in SUFFIXES])
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> Table:
    """Read a table. Headers that spell a required or optional name get that name; the rest stay as typed."""
    try:
        if path.suffix.lower() == ".parquet":
            raw, layout = pyarrow.parquet.read_table(path), None
            names = [_canonical(name, [*required, *optional]) for name in raw.column_names]
            _require(str(path), names, required)
        else:
            layout = _find_header(path, required, optional)
            raw, names = _read_delimited(path, layout), layout.names
        cells = [pc.utf8_trim_whitespace(pc.fill_null(column.cast(pa.string()), "")) for column in raw.columns]
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read: {error}. Save it again.") from None
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in cells))
    if layout and not pc.all(filled, min_count=0).as_py():
        cells = [column.filter(filled) for column in cells]
    return Table(path, {name: column for name, column in zip(names, cells, strict=True) if name}, layout)


def _canonical(header: str, known: Sequence[str]) -> str:
    squeezed = re.sub(r"[\W_]", "", header.casefold())
    return next((name for name in known if name.replace("_", "") == squeezed), header.strip())


def _require(place: str, names: list[str], required: Sequence[str]) -> None:
    if missing := [name for name in required if name not in names]:
        raise InputError(f"{place}: the header lacks {', '.join(missing)}. It needs the columns {', '.join(required)}.")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{place}: two columns are called {twice[0]!r}. Rename or remove one.")


def _open(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None)


def _find_header(path: Path, required: Sequence[str], optional: Sequence[str]) -> Layout:
    with _open(path) as stream:
        lines = stream.read(1 << 20).splitlines()[: MAX_TITLE_LINES + 1]
    best, most = Layout(",", 1, []), 0
    for number in range(1, len(lines) + 1):
        line = decode(b"\n".join(lines[:number]), path).rpartition("\n")[2][:100_000]
        for separator in SEPARATORS:
            headers = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [_canonical(header, [*required, *optional]) for header in headers]
            if (count := len(set(required) & set(names))) > most:
                best, most = Layout(separator, number, names), count
        if most == len(required):
            break
    _require(f"{path}, line {best.header_line}", best.names, required)
    return best


def _read_delimited(path: Path, layout: Layout) -> pa.Table:
    numbered = [str(index) for index in range(len(layout.names))]
    blank = re.compile(rf'[\s"{re.escape(layout.separator)}]*')
    with _open(path) as stream:
        data = stream.read()
    header = re.match(rb"(?:[^\r\n]*(?:\r\n|\r|\n|$)){%d}" % layout.header_line, data)
    body = pa.py_buffer(data)[header.end() if header else 0 :]
    if not len(body):
        return pa.table({name: pa.array([], pa.string()) for name in numbered})
    try:
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=numbered, block_size=MAX_ROW_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if blank.fullmatch(row.text) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbered, pa.string())),
        )
    except pa.ArrowInvalid:
        _check_rows(path, layout)
        raise
    # Arrow lets an unclosed quote swallow the rows after it, which shows as a line break inside a cell.
    if b'"' in data and any(pc.any(pc.match_substring(column, "\n")).as_py() for column in table.columns):
        _check_rows(path, layout)
    return table


def _records(path: Path, layout: Layout, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row that is not empty."""
    with _open(path) as stream:
        text = io.StringIO(decode(stream.read(), path), newline="")
    csv.field_size_limit(MAX_ROW_BYTES)
    reader = csv.reader(islice(text, layout.header_line, None), delimiter=layout.separator, strict=strict)
    line = layout.header_line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Close the quote that opens here, and double any quote inside a cell."
        ) from None


def _check_rows(path: Path, layout: Layout) -> None:
    for line, cells in _records(path, layout, strict=True):
        if len(cells) != len(layout.names):
            raise InputError(
                f"{path}, line {line}: {len(cells)} fields, but the header has {len(layout.names)}. "
                f"Give every column a field, and put quotes round text that holds {layout.separator!r}."
            )

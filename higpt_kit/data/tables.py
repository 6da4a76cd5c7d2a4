"""Tables as people save them: any common separator, a title above the header, empty rows, header case."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError, suggest
from higpt_kit.files import decode

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 50
MAX_ROW_BYTES = 16 << 20


@dataclass(frozen=True)
class Dialect:
    """What is stated about a delimited file. What is not stated is read from its header."""

    encoding: str = "utf-8"
    separator: str | None = None
    names: Sequence[str] = ()  # for a file with no header
    quotes: bool = True
    overflow: str | None = None  # the column whose text holds unquoted separators
    lenient: bool = False  # keep rows of the wrong length aside, in place of stopping
    header_line: int = 0


@dataclass(frozen=True)
class Table:
    """Columns of trimmed strings, in which a missing value is empty."""

    path: Path
    columns: dict[str, pa.ChunkedArray]
    dialect: Dialect | None = None  # None where there are no lines: Parquet, or a data frame
    misshapen: list[tuple[int, list[str]]] = field(default_factory=list)  # the line and cells of rows left out
    origin: Array | None = None  # for a selection, each row's number in the file

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, keep: Array) -> Self:
        origin = np.arange(len(self)) if self.origin is None else self.origin
        return replace(
            self, columns={name: column.filter(keep) for name, column in self.columns.items()}, origin=origin[keep]
        )

    def lines(self, rows: Array) -> list[int]:
        """The line of each row, or its number from 1. It reads the file again, so it is for messages only."""
        rows = rows if self.origin is None else self.origin[rows]
        if self.dialect is None:
            return (rows + 1).tolist()
        width = len(self.dialect.names)
        kept = (line for line, cells in _records(self.path, self.dialect, strict=False) if len(cells) == width)
        return np.fromiter(islice(kept, rows.max(initial=-1) + 1), int)[rows].tolist()

    def where(self, row: int) -> str:
        return f"{self.path}, {'line' if self.dialect else 'row'} {self.lines(np.array([row]))[0]}"

    def cell(self, name: str, row: int) -> str:
        return str(self.columns[name][row].as_py())

    def refuse(self, bad: Array, cause: str) -> NoReturn:
        """Stop at the first bad row, and count the rest."""
        rows = np.flatnonzero(bad)
        more = _more(self.lines(rows[:6]), len(rows))
        raise InputError(f"{self.where(int(rows[0]))}: {cause}{more}")

    def renamed(self, synonyms: Mapping[str, Sequence[str]]) -> Self:
        """Where the table lacks one of these columns, the first that has one of its other names becomes it."""
        headers = {squeezed(header): header for header in self.columns}
        names = {}
        for name, others in synonyms.items():
            if name not in self.columns and (found := [headers[other] for other in others if other in headers]):
                names[found[0]] = name
        return replace(self, columns={names.get(header, header): cells for header, cells in self.columns.items()})

    def codes(self, name: str) -> tuple[list[str], Array]:
        """A column's distinct values, sorted, and each row's index into them. An absent column is all empty."""
        if name not in self.columns:
            return [""], np.zeros(len(self), dtype=np.int64)
        values = pc.unique(self.columns[name]).sort()
        return values.to_pylist(), pc.index_in(self.columns[name], values).to_numpy().astype(np.int64)


def _more(lines: Sequence[int], count: int) -> str:
    listed = ", ".join(map(str, lines[:6])) + (", …" if count > 6 else "")
    return f" {count:,} rows have this fault: {listed}." if count > 1 else ""


def find_table(folder: Path, stem: str) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() in [stem + suffix for suffix in SUFFIXES])
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), dialect: Dialect | None = None
) -> Table:
    """Read a table. Headers that spell a required or optional name get that name; the rest stay as typed."""
    try:
        if path.suffix.lower() == ".parquet":
            return from_arrow(path, pyarrow.parquet.read_table(path), required, optional)
        data = utf8_bytes(path, dialect := dialect or Dialect())
        dialect = _find_header(path, data, required, optional, dialect)
        raw, misshapen = _read_delimited(path, data, dialect)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read: {error}. Check the path, or save the file again.") from None
    cells = [pc.utf8_trim_whitespace(column) for column in raw.columns]
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in cells))
    if not pc.all(filled, min_count=0).as_py():
        cells = [column.filter(filled) for column in cells]
    return Table(
        path, {name: column for name, column in zip(dialect.names, cells, strict=True) if name}, dialect, misshapen
    )


def from_arrow(path: Path, raw: pa.Table, required: Sequence[str], optional: Sequence[str]) -> Table:
    names = _canonical(raw.column_names, [*required, *optional])
    _require(str(path), names, required)
    columns = {}
    for name, column in zip(names, raw.columns, strict=True):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if name == "aliases" and (pa.types.is_list(column.type) or pa.types.is_large_list(column.type)):
            column = pa.chunked_array([[join_aliases(each) for each in column.to_pylist()]], pa.string())
        if pa.types.is_floating(column.type):  # whole numbers that a missing value turned into floats
            column = pc.if_else(pc.is_nan(column), None, column)
            if pc.all(pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))).as_py():
                column = column.cast(pa.int64())
        try:
            columns[name] = pc.utf8_trim_whitespace(pc.fill_null(column.cast(pa.string()), ""))
        except pa.ArrowException:
            raise InputError(
                f"{path}: column {name!r} holds {column.type}. Make it text or numbers, or drop it."
            ) from None
    return Table(path, columns)


def join_aliases(aliases: Sequence[str | None] | None) -> str:
    return "|".join(str(alias) for alias in (() if aliases is None else aliases) if alias)


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _canonical(headers: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each header, as the known name that it spells, unless another header is exactly that name."""
    headers = [header.strip() for header in headers]
    lacking = {squeezed(name): name for name in reversed(known) if name not in headers}
    return [header if header in known else lacking.get(squeezed(header), header) for header in headers]


def _require(place: str, names: Sequence[str], required: Sequence[str]) -> None:
    if missing := [name for name in required if name not in names]:
        hint = suggest(missing[0], [name[:40] for name in names if name not in required])
        raise InputError(f"{place}: the header lacks {', '.join(missing)}. It needs {', '.join(required)}. {hint}")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{place}: two columns are called {twice[0]!r}. Rename or remove one.")


def utf8_bytes(path: Path, dialect: Dialect) -> bytes:
    with pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None) as stream:
        data = stream.read()
    encoding = json.detect_encoding(data) if dialect.encoding == "utf-8" else dialect.encoding
    data = decode(data, path, encoding).encode()
    if dialect.separator == " " and any(gap in data for gap in (b"\t", b"  ", b" \n", b" \r", b"\n ")):
        return b"\n".join(b" ".join(line.split()) for line in data.splitlines())
    return data


def _find_header(path: Path, data: bytes, required: Sequence[str], optional: Sequence[str], stated: Dialect) -> Dialect:
    """The first line, and the separator, that give the required columns; with no header, the stated number of them."""
    csv.field_size_limit(MAX_ROW_BYTES)
    best, most = (
        replace(stated, separator=stated.separator or ",", header_line=stated.header_line or int(not stated.names)),
        -1,
    )
    for number, line in enumerate(data[: 1 << 20].splitlines()[: MAX_TITLE_LINES + 1], 1):
        for separator in stated.separator or SEPARATORS:
            cells = next(csv.reader([line.decode(errors="replace")], delimiter=separator, skipinitialspace=True), [])
            if not stated.names:
                names = _canonical(cells, [*required, *optional])
                if (count := len(set(required) & set(names))) > most:
                    best, most = replace(stated, separator=separator, names=names, header_line=number), count
            elif len(cells) == len(stated.names) and most < 0:
                best, most = replace(best, separator=separator), len(required)
        if most == len(required):
            break
    _require(f"{path}, line {max(best.header_line, 1)}", best.names, required)
    return best


def _read_delimited(path: Path, data: bytes, dialect: Dialect) -> tuple[pa.Table, list[tuple[int, list[str]]]]:
    """With Arrow; and where rows are irregular, with Python's reader, which knows their lines."""
    numbered = [str(index) for index in range(len(dialect.names))]
    blank = re.compile(rf'[\s"{re.escape(dialect.separator or "")}]*')
    header = re.match(rb"(?:[^\r\n]*(?:\r\n|\r|\n|$)){%d}" % dialect.header_line, data)
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data)[header.end() if header else 0 :],
            # One block needs no threads, and one that still holds our bytes at exit aborts the process.
            pyarrow.csv.ReadOptions(
                column_names=numbered, block_size=MAX_ROW_BYTES, use_threads=len(data) > MAX_ROW_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quotes and '"',
                newlines_in_values=dialect.quotes,
                invalid_row_handler=lambda row: "skip" if blank.fullmatch(row.text) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(numbered, pa.string())),
        )
        # Arrow lets an unclosed quote swallow the rows after it, which shows as a line break inside a cell.
        if b'"' not in data or not any(pc.any(pc.match_substring(column, "\n")).as_py() for column in table.columns):
            return table, []
    except pa.ArrowInvalid:
        pass
    columns: list[list[str]] = [[] for _ in numbered]
    misshapen = []
    for line, cells in _records(path, dialect, strict=True):
        if len(cells) != len(numbered):
            misshapen.append((line, cells))
            continue
        for column, cell in zip(columns, cells, strict=True):
            column.append(cell)
    if misshapen and not dialect.lenient:
        raise InputError(
            f"{path}, line {misshapen[0][0]}: {len(misshapen[0][1])} fields, but the header has {len(numbered)}. "
            f"Give every column a field, and put quotes round text that holds {dialect.separator!r}."
            + _more([line for line, _ in misshapen], len(misshapen))
        )
    return pa.table([pa.array(column, pa.string()) for column in columns], names=numbered), misshapen


def _records(path: Path, dialect: Dialect, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row that is not empty."""
    text, separator = (
        io.TextIOWrapper(io.BytesIO(utf8_bytes(path, dialect)), "utf-8", newline=""),
        dialect.separator or ",",
    )
    quoting = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
    reader = csv.reader(islice(text, dialect.header_line, None), delimiter=separator, strict=strict, quoting=quoting)  # type: ignore[arg-type]
    line = dialect.header_line + 1
    try:
        for cells in reader:
            if dialect.overflow and (extra := len(cells) - len(dialect.names)) > 0:
                at = dialect.names.index(dialect.overflow)
                cells[at : at + extra + 1] = [separator.join(cells[at : at + extra + 1])]
            if any(map(str.strip, cells)):
                yield line, cells
            line = dialect.header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Close the quote that opens here, and double any quote inside a cell."
        ) from None

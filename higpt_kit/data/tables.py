"""Tables as people save them: any common separator, a title above the header, empty rows, header case."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from higpt_kit.arrays import Array, groups_of, starts_of
from higpt_kit.errors import InputError, suggest
from higpt_kit.files import decode

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
SEPARATORS = ",\t;|"
MAX_TITLE_LINES = 50
MAX_ROW_BYTES = 16 << 20
_HEAD_BYTES = 1 << 20  # in which the header is looked for
_LISTED_LINES = 6  # in a message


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


UNSTATED = Dialect()


@dataclass(frozen=True)
class Table:
    """Columns of trimmed strings, in which a missing value is empty."""

    path: Path
    columns: dict[str, pa.ChunkedArray]
    numbers: Array | None = None  # [rows]: where each is in the file, if not simply in order from 1
    unit: str = "row"  # what those numbers count: lines, except in Parquet and data frames
    misshapen: list[tuple[int, list[str]]] = field(default_factory=list)  # the line and cells of rows left out

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, keep: Array) -> Self:
        if keep.all():
            return self
        numbers = np.flatnonzero(keep) + 1 if self.numbers is None else self.numbers[keep]
        return replace(self, columns={name: each.filter(keep) for name, each in self.columns.items()}, numbers=numbers)

    def lines(self, rows: Array) -> list[int]:
        return (rows + 1 if self.numbers is None else self.numbers[rows]).tolist()

    def where(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines(np.array([row]))[0]}"

    def cell(self, name: str, row: int) -> str:
        return str(self.columns[name][row].as_py())

    def refuse(self, bad: Array, cause: str | Callable[[int], str]) -> None:
        """Stop at the first bad row, if there is one, and count the rest. `cause` may be a function of that row."""
        if len(rows := np.flatnonzero(bad)):
            said = cause if isinstance(cause, str) else cause(int(rows[0]))
            raise InputError(f"{self.where(rows[0])}: {said}{_more(self.lines(rows))}")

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


def _more(lines: Sequence[int]) -> str:
    listed = ", ".join(map(str, lines[:_LISTED_LINES])) + (", …" if len(lines) > _LISTED_LINES else "")
    return f" {len(lines):,} rows have this fault: {listed}." if len(lines) > 1 else ""


def find_table(folder: Path, stem: str) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.name.lower() in [stem + suffix for suffix in SUFFIXES])
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read: {error}. Check the path, or save the file again.") from None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = (), dialect: Dialect = UNSTATED) -> Table:
    """Read a table. Headers that spell a required or optional name get that name; the rest stay as typed."""
    with reading(path):
        if path.suffix.lower() == ".parquet":
            return from_arrow(path, pyarrow.parquet.read_table(path), required, optional)
        data = utf8_bytes(path, dialect)
        dialect = _find_header(path, data, required, optional, dialect)
        raw, lines, misshapen = _read_delimited(path, data, dialect)
    cells = [pc.utf8_trim_whitespace(column) for column in raw.columns]
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in cells)).to_numpy()
    columns = {name: column for name, column in zip(dialect.names, cells, strict=True) if name}
    return Table(path, columns, lines, "line", misshapen)[filled]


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
            remedy = "Make it text or numbers, or drop it."
            raise InputError(f"{path}: column {name!r} holds {column.type}. {remedy}") from None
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


def utf8_bytes(path: Path, dialect: Dialect = UNSTATED) -> bytes:
    with pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None) as stream:
        data = stream.read()
    encoding = json.detect_encoding(data) if dialect.encoding == "utf-8" else dialect.encoding
    data = decode(data, path, encoding).encode()
    if dialect.separator == " " and any(gap in data for gap in (b"\t", b"  ", b" \n", b" \r", b"\n ")):
        return b"\n".join(b" ".join(line.split()) for line in data.splitlines())
    return data


def first_lines(path: Path, count: int) -> list[str]:
    with reading(path):
        return [line.decode(errors="replace") for line in utf8_bytes(path)[:_HEAD_BYTES].splitlines()[:count]]


def _find_header(path: Path, data: bytes, required: Sequence[str], optional: Sequence[str], stated: Dialect) -> Dialect:
    """The first line, and the separator, that give the required columns; with no header, the stated number of them."""
    best = replace(stated, separator=stated.separator or ",", header_line=stated.header_line or int(not stated.names))
    most = -1
    for number, line in enumerate(data[:_HEAD_BYTES].splitlines()[: MAX_TITLE_LINES + 1], 1):
        for separator in stated.separator or SEPARATORS:
            unspaced = re.sub(rf'^ +|(?<=[{separator}]) +(?=")', "", line.decode(errors="replace"))
            cells = split_line(unspaced, separator)
            if not stated.names:
                names = _canonical(cells, [*required, *optional])
                if (count := len(set(required) & set(names))) > most:
                    best = replace(stated, separator=separator, names=names, header_line=number)
                    most = count
            elif len(cells) == len(stated.names):
                best = replace(best, separator=separator)
                most = len(required)
                break
        if most == len(required):
            break
    _require(f"{path}, line {max(best.header_line, 1)}", best.names, required)
    return best


def _parse(data: pa.Buffer, dialect: Dialect, width: int, threads: bool = True) -> tuple[pa.Table, list[InvalidRow]]:
    """The rows of `width` fields, among them the empty lines, and the rows of any other width."""
    odd: list[InvalidRow] = []
    names = list(map(str, range(width)))
    # One block needs no threads, and one that still holds our bytes at exit aborts the process.
    threads = threads and len(data) > MAX_ROW_BYTES
    reader = ReadOptions(column_names=names, block_size=MAX_ROW_BYTES, use_threads=threads)
    parser = ParseOptions(
        delimiter=dialect.separator,
        quote_char=dialect.quotes and '"',
        newlines_in_values=dialect.quotes,
        ignore_empty_lines=False,  # so that rows can be counted as lines
        invalid_row_handler=lambda row: odd.append(row) or "skip",  # type: ignore[func-returns-value]
    )
    as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    table = read_csv(data or pa.py_buffer(b"\n"), reader, parser, as_text)
    return _parse(data, dialect, width, threads=False) if odd and threads else (table, odd)  # threads number no rows


def _split(rows: Sequence[InvalidRow], dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The index and the cells of each row."""
    for width, group in groups_of(np.array([row.actual_columns for row in rows])):
        table, _ = _parse(pa.py_buffer("\n".join(rows[index].text for index in group).encode()), dialect, width)
        yield from zip(group.tolist(), (list(row.values()) for row in table.to_pylist()), strict=True)


def split_line(line: str, separator: str) -> list[str]:
    dialect = Dialect(separator=separator)
    lone, wider = _parse(pa.py_buffer(line.encode()), dialect, 1)
    return list(map(str.strip, next(_split(wider, dialect))[1] if wider else lone[0].to_pylist()))


def _require_closed_quotes(path: Path, data: bytes, start: int, dialect: Dialect) -> None:
    """Arrow lets an unclosed quote swallow the rows after it."""
    ends = f"{dialect.separator}\r\n"
    sound = re.compile(rf'(?:(?:(?:"[^"]*+")++|(?!")[^{ends}]*+)(?:[{ends}]|\Z))*+'.encode())
    if dialect.quotes and (found := sound.match(data, start)) and found.end() < len(data):
        place = f"{path}, line {len(data[: found.end() + 1].splitlines())}"
        remedy = "Close the quote that opens here, and double any quote inside a cell."
        raise InputError(f"{place}: a quoted cell does not end with a quote. {remedy}")


def _read_delimited(path: Path, data: bytes, dialect: Dialect) -> tuple[pa.Table, Array, list[tuple[int, list[str]]]]:
    """The rows below the header, the line on which each starts, and the line and cells of each misshapen row."""
    width = len(dialect.names)
    start = next(re.finditer(rb"(?:[^\r\n]*(?:\r\n|\r|\n|$)){%d}" % dialect.header_line, data)).end()
    try:
        table, odd = _parse(pa.py_buffer(data)[start:], dialect, width)
    except pa.ArrowInvalid:  # a row that is too long
        _require_closed_quotes(path, data, start, dialect)
        raise
    is_odd = np.zeros(len(table) + len(odd), bool)
    is_odd[[row.number - 1 for row in odd]] = True
    spans = np.ones(len(is_odd), np.int32)  # the lines that each row takes
    if b'"' in data:
        newline = "\n" if b"\n" in data else "\r"
        spans[~is_odd] += sum(pc.count_substring(column, newline).to_numpy() for column in table.columns)
        spans[is_odd] = [row.text.count(newline) + 1 for row in odd]
    lines = dialect.header_line + 1 + starts_of(spans)
    if (spans > 1).any() or any(re.search(rf'[^\s"{dialect.separator}]', row.text) for row in odd):
        _require_closed_quotes(path, data, start, dialect)
    mended = {}
    misshapen = []
    for line, (_, cells) in zip(lines[is_odd].tolist(), sorted(_split(odd, dialect)), strict=True):
        if dialect.overflow and len(cells) > width:
            at = dialect.names.index(dialect.overflow)
            spilt = slice(at, at + len(cells) - width + 1)
            cells[spilt] = [str(dialect.separator).join(cells[spilt])]
            mended[line] = dict(zip(table.column_names, cells, strict=True))
        elif any(map(str.strip, cells)):
            misshapen.append((line, cells))
    if misshapen and not dialect.lenient:
        cause = f"line {misshapen[0][0]}: {len(misshapen[0][1])} fields, but the header has {width}"
        remedy = f"Give every column a field, and put quotes round text that holds {dialect.separator!r}"
        raise InputError(f"{path}, {cause}. {remedy}.{_more([line for line, _ in misshapen])}")
    lines = lines[~is_odd]
    if mended:
        lines = np.append(lines, list(mended))
        table = pa.concat_tables([table, pa.Table.from_pylist(list(mended.values()), table.schema)])
        return table.take(lines.argsort()), np.sort(lines), misshapen
    return table, lines, misshapen

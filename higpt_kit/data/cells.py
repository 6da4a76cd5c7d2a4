"""Numbers, times, labels and keys as people type them. What could mean two things is refused, never guessed."""

import re
import unicodedata
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from higpt_kit.arrays import Array
from higpt_kit.data.tables import Table
from higpt_kit.graph.store import TEST, TRAIN, UNSET, VALID

_SPLITS = {"": UNSET, "train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLITS |= dict.fromkeys(("valid", "validation", "val", "dev"), VALID)
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n", "<na>"})
# What R, pandas, databases and spreadsheets write for no value. `None`, `Na` and `-` may be meant as words.
NULL_MARKERS = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "NaN", "nan", "NaT", "<NA>")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", re.I)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Thousands marks that can't be decimal marks: spaces or apostrophes; several; or one beside a decimal mark.
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:([ \xa0\u202f'])\d{3}|([.,])\d{3}(?=[.,]))(?:(?:\1|\2)\d{3})*(?:(?!\2)[.,](\d+))?"
)
_NUMBER_LIKE = re.compile(r"[+-]?[$€£¥]? ?[+-]?[.,]?\d[\d.,'\s]*(e[+-]?\d+)? ?[%€]?", re.I)
_DATE_LIKE = re.compile(
    r"(\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?[ -][a-z]{3,9}[ -]\d\d(\d\d)?"
    r"|[a-z]{3,9} \d\d?, \d{4})(?![\d.-])",
    re.I,
)
_DAY_OR_MONTH_FIRST = re.compile(r"(?:[^\W\d]+,? )?(\d{1,2})([/. -]) ?(\d{1,2})\2 ?(\d{4}|\d{2})\b")
_WHOLE_FLOAT = r"^(-?(?:0|[1-9][0-9]*))[.,]00?$"
SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
_NO_ID = rf"^(?:{SPREADSHEET_ERROR}|[0-9](?:[.,][0-9]+)?E\+[0-9]+|(?i:(?:grand )?totals?|sum|inf|-))$"
_FIRST_SHORT_YEAR = 1930  # as in spreadsheets, two digits are a year from 1930 to 2029
_MAX_SHORT_YEAR_SPAN = 85 * 365 * 86400  # seconds; a wider column probably runs across that edge


class AmbiguousDateError(ValueError):
    """Day or month could come first. The message gives both readings."""


@dataclass(frozen=True)
class Times:
    values: Array  # [rows], NaN where missing. Dates become seconds since 1970; numbers stay
    dates: bool
    day_first: bool | None  # None if no date shows the order


class _Calendar(parser.parserinfo):
    """dateutil's own century for a two-digit year moves with today's date, and reaches 50 years ahead."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100


_PARSER = parser.parser(_Calendar())


def canonical_label(text: str) -> str:
    """A label's one spelling: `1.0` is `1`, and an accent is composed with its letter."""
    return re.sub(_WHOLE_FLOAT, r"\1", unicodedata.normalize("NFC", text))


def _whole(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(cells, _WHOLE_FLOAT, r"\1")


def read_keys(table: Table, name: str) -> pa.ChunkedArray:
    """A column of ids, as typed unless they are all whole numbers. Then `1.0` is `1`, and a null marker is empty."""
    cells = table.columns[name]
    distinct = pa.chunked_array([pc.unique(cells)])
    strays = pc.match_substring_regex(distinct, _NO_ID).to_numpy() & ~is_null(distinct)
    ids = distinct.filter(~strays & ~is_null(distinct))
    if not pc.all(pc.ascii_is_decimal(_whole(ids)), min_count=int(not strays.any())).as_py():
        return cells
    if strays.any():
        cause = "which is no id in a column of whole numbers. Write the id in full, or leave the row out."
        rows = pc.is_in(cells, distinct.filter(strays)).to_numpy()
        table.refuse(rows, lambda row: f"{name} is {table.cell(name, row)!r}, {cause}")
    return _whole(blanked(cells))


def find_keys(keys: pa.ChunkedArray, ids: pa.ChunkedArray) -> Array:
    """[keys]: the index of the id that each key names, or -1. An id as typed comes first; then `1.0` is `1`."""
    found = pc.index_in(keys, ids)
    if found.null_count:
        keys, ids = (pc.utf8_normalize(_whole(cells), "NFD") for cells in (keys, ids))
        found = pc.coalesce(found, pc.index_in(keys, ids))
    return pc.fill_null(found, -1).to_numpy().astype(np.int64)


def is_null(cells: pa.ChunkedArray) -> Array:
    return pc.is_in(cells, pa.array(["", *NULL_MARKERS])).to_numpy()


def blanked(cells: pa.ChunkedArray, markers: Sequence[str] = NULL_MARKERS) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(cells, pa.array(markers)), "", cells)


def is_empty(cells: pa.ChunkedArray) -> Array:
    return pc.equal(cells, "").to_numpy()


def repeats(cells: pa.ChunkedArray) -> Array:
    """[cells]: whether an earlier cell is the same."""
    return pc.index_in(cells, cells).to_numpy() != np.arange(len(cells))


def read_labels(table: Table, name: str, declared: Container[str] = ()) -> tuple[list[str], Array]:
    """The distinct labels, sorted, and each row's index into them or -1. A null marker is none unless `declared`."""
    values, code = table.codes(name)
    markers = {marker for marker in NULL_MARKERS if marker not in declared}
    others = [value for value in values if value and value not in NULL_MARKERS]
    if "NA" in values and "NA" in markers and others and all(re.fullmatch("[A-Z]{2}", value) for value in others):
        if table.unit == "line":
            cause = f"{name} 'NA' could be a code like {others[0]!r}, or no label."
            as_code = "For a code, give it words under `labels:`, as in `NA: North America`."
            as_none = "For no label, leave the cell empty, or import it with `missing: NA`."
            table.refuse(code == values.index("NA"), f"{cause} {as_code} {as_none}")
        markers.remove("NA")  # Parquet and data frames have nulls of their own
    spelt = ["" if value in markers else canonical_label(value) for value in values]
    labels = sorted(set(spelt) - {""})
    place = {label: index for index, label in enumerate(labels)}
    return labels, np.array([place.get(value, -1) for value in spelt], np.int64)[code]


def read_splits(table: Table) -> Array:
    values, code = table.codes("split")
    names = ["" if value.casefold() in _MISSING else value.casefold() for value in values]
    splits = np.array([_SPLITS.get(name, -1) for name in names], dtype=np.int8)[code]
    remedy = "Write train, valid or test, or leave it empty."
    table.refuse(splits < 0, lambda row: f"split is {table.cell('split', row)!r}. {remedy}")
    return splits


def looks_like(values: Sequence[str]) -> str | None:
    """`date` or `number`, if most of these distinct values look like one. Leading zeros make them codes."""
    filled = [value for value in values if value.casefold() not in _MISSING]
    if not filled:
        return "number"
    if 2 * sum(bool(_DATE_LIKE.match(value)) for value in filled) > len(filled):
        return "date"
    coded = any(re.fullmatch(r"0\d+", value) for value in filled)
    return "number" if not coded and 2 * sum(bool(_NUMBER_LIKE.fullmatch(v)) for v in filled) > len(filled) else None


def read_numbers(table: Table, name: str) -> Array:
    if (cells := table.columns.get(name)) is not None:
        with suppress(pa.ArrowInvalid):  # plain numbers need no look at each
            numbers = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()).to_numpy()
            if not np.isinf(numbers).any():
                return numbers
    return _numbers(table, name, *table.codes(name))


def read_weights(table: Table, name: str = "weight") -> Array:
    weights = np.nan_to_num(read_numbers(table, name), nan=1.0).astype(np.float32)
    table.refuse(weights < 0, "the weight is negative. Give edges of the opposite meaning their own relation.")
    return weights


def read_times(table: Table, name: str = "time", day_first: bool | None = None) -> Times:
    """`day_first` is the order of day and month elsewhere, for a column that does not show its own."""
    values, code = table.codes(name)
    if all(value.casefold() in _MISSING or _NUMBER.fullmatch(value) or _GROUPED.fullmatch(value) for value in values):
        return Times(_numbers(table, name, values, code), False, None)
    own_order = day_order(values)
    seconds = np.full(len(values), np.nan)
    for index, value in enumerate(values):
        if value.casefold() not in _MISSING:
            try:
                seconds[index] = parse_date(value, day_first if own_order is None else own_order)
            except AmbiguousDateError as error:
                table.refuse(code == index, f"{name} {error}")
            except ValueError, OverflowError:
                table.refuse(code == index, f"{name} {value!r} is not a whole date. Write it as 2024-12-31.")
    short = np.where([bool(re.search(r"\d{4}", value)) for value in values], np.nan, seconds)
    if np.nanmax(short, initial=-np.inf) - np.nanmin(short, initial=np.inf) > _MAX_SHORT_YEAR_SPAN:
        last = np.nanargmax(short)
        cause = f"{name} {values[last]!r} and {values[np.nanargmin(short)]!r} could lie in one century or in two."
        table.refuse(code == last, f"{cause} Write the years with four digits.")
    return Times(seconds[code], True, own_order)


def parse_date(value: str, day_first: bool | None = None) -> float:
    """Seconds since 1970. `day_first` settles 01/02/2024, which without it raises an `AmbiguousDateError`."""
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        moment = _written_date(value.strip(), day_first)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _written_date(value: str, day_first: bool | None) -> datetime:
    text = re.sub("[年月]", "-", value).replace("日", "")

    def read(day_first: bool) -> datetime:
        # dateutil fills in what is missing, so two different defaults expose it.
        moment, other = (_PARSER.parse(text, dayfirst=day_first, default=datetime(2000 + k, k, 1)) for k in (1, 3))
        if moment != other:
            raise ValueError(f"{value!r} is not a whole date")
        return moment

    if not _DAY_OR_MONTH_FIRST.match(value):
        return read(False)
    if day_first is None and read(True) != read(False):
        readings = f"{read(True):%Y-%m-%d} or {read(False):%Y-%m-%d}"
        raise AmbiguousDateError(f"{value!r} is {readings}, as day or month could come first. Write it year first.")
    return read(bool(day_first))


def day_order(values: Sequence[str]) -> bool | None:
    """Whether these dates put the day first. None if none shows it, or if they disagree."""
    found = [match for value in values if (match := _DAY_OR_MONTH_FIRST.match(value))]
    days = any(12 < int(match[1]) <= 31 for match in found)
    months = any(int(match[3]) > 12 for match in found)
    return None if days == months else days


def _numbers(table: Table, name: str, values: Sequence[str], code: Array) -> Array:
    decimal_comma = any("," in each and _NUMBER.fullmatch(each) and not _THOUSANDS.fullmatch(each) for each in values)
    group_marks = {grouped[2] for value in values if (grouped := _GROUPED.fullmatch(value))} - {None}
    mark = "." if decimal_comma or "." in group_marks else ","  # the one that is not the decimal mark
    numbers = np.full(len(values), np.nan)
    for index, value in enumerate(values):
        if value.casefold() in _MISSING:
            continue
        if grouped := _GROUPED.fullmatch(value):
            whole = value[: grouped.start(3) - 1] if grouped[3] else value
            numbers[index] = float(f"{re.sub(r'[^0-9-]', '', whole)}.{grouped[3] or 0}")
            continue
        if not _NUMBER.fullmatch(value):
            table.refuse(code == index, f"{name} {value!r} is not a plain number. Write it as 1234.5.")
        if mark in value and group_marks == {mark} and _THOUSANDS.fullmatch(value.replace(mark, ",")):
            value = value.replace(mark, "")  # as in the column's other numbers
        if mark in value:
            table.refuse(code == index, f"{name} {value!r} could hold a decimal or a thousands mark. Write 1234.5.")
        numbers[index] = float(value.replace(",", "."))
    return numbers[code]

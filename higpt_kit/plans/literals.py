"""The numbers and dates in a question."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from higpt_kit.data.cells import parse_date

_UNITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_HAN_UNITS = ["", *"一二三四五六七八九"]
_ENGLISH = [*_UNITS, *_TEENS, *(f"{ten} {unit}".removesuffix(" zero") for ten in _TENS for unit in _UNITS)]
_CHINESE = ["零", *_HAN_UNITS[1:], *(f"{ten}十{unit}" for ten in ("", *_HAN_UNITS[2:]) for unit in _HAN_UNITS)]
_SMALL = {word: value for words in (_ENGLISH, _CHINESE) for value, word in enumerate(words)}
_SMALL |= {word.replace(" ", "-"): value for word, value in _SMALL.items()} | {"once": 1, "twice": 2, "两": 2}
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"百": 100, "千": 10**3, "万": 10**4, "百万": 10**6, "千万": 10**7, "亿": 10**8}
_HAN_DIGITS = "零一二两三四五六七八九十百千万亿"
_NUMBER = re.compile(
    rf"(?<![a-z\d.{_HAN_DIGITS}])(-?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d{{1,18}})(?:\.\d+)?(?!\d)"
    rf"|(?:{'|'.join(sorted(_SMALL, key=len, reverse=True))})(?![a-z]))"
    rf"(?: ?({'|'.join(sorted(_SCALES, key=len, reverse=True))})(?![a-z]))?"
    rf"(?![{_HAN_DIGITS}])"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![a-z\d])(?:(?P<day>\d{{4}}[-/年]\d\d?[-/月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|{_DAY} (?:of )?{_MONTH},? \d{{4}}|{_MONTH} {_DAY},? \d{{4}})"
    rf"|(?P<month>\d{{4}}(?:-\d\d|年\d\d?月)|{_MONTH} \d{{4}})|[12]\d{{3}})(?!\d)"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Literal[Value]:
    start: int
    end: int
    value: Value


def _plain(text: str) -> str:
    """In lower case with ASCII digits, and each character in its place."""
    folded = (unicodedata.normalize("NFKC", character).lower() for character in text)
    return "".join(each if len(each) == 1 else " " for each in folded)


def numbers_in(text: str) -> list[Literal[float]]:
    found = []
    for match in _NUMBER.finditer(_plain(text)):
        number = _SMALL[match[1]] if match[1] in _SMALL else Decimal(match[1].replace(",", ""))
        found.append(Literal(*match.span(), float(number * _SCALES.get(match[2], 1))))
    return found


def dates_in(text: str, day_first: bool | None = None) -> list[Literal[str]]:
    """As `2024`, `2024-12` or `2024-12-31`. Where day or month could come first, it gives both readings."""
    found = []
    for match in _DATE.finditer(_plain(text)):
        written = match[0]
        if match["month"]:
            written = f"{written.removesuffix('月')}-01" if written[0].isdigit() else f"1 {written}"
        if not match.lastgroup:
            found.append(Literal(*match.span(), f"{int(written)}"))
            continue
        for order in (False, True) if day_first is None else (day_first,):
            with suppress(ValueError, OverflowError):
                day = (_EPOCH + timedelta(seconds=parse_date(written, order))).date().isoformat()
                found.append(Literal(*match.span(), day if match["day"] else day[:7]))
    return list(dict.fromkeys(found))

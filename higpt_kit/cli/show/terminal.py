"""Tables and JSON for a terminal. Users' text is printed as text, never as markup."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from higpt_kit.arrays import Row


def lines(values: Iterable[Any]) -> None:
    for value in values:
        print(json.dumps(value, ensure_ascii=False))


def result(value: Any, for_people: Callable[[Any], None], as_json: bool) -> None:
    if as_json:
        lines([value])
    else:
        for_people(value)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    shown = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        shown.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    with console.capture() as capture:
        console.print(shown)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def spread(row: Row) -> str:
    return f"{row['value']:.3f} [{row['low']:.2f}, {row['high']:.2f}]"

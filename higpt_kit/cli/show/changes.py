"""What a few examples changed, for a terminal."""

from higpt_kit.arrays import Row
from higpt_kit.cli.show.terminal import spread, table
from higpt_kit.evaluation.summary import task_name

_COLUMNS = ["task", "metric", "system", "n", "before", "after", "change"]


def _cells(row: Row) -> list[object]:
    scores = f"{row['before']:.3f}", f"{row['value']:.3f}", spread(row["change"])
    return [task_name(row), row["metric"], row["system"], row["n"], *scores]


def adaptation(rows: list[Row]) -> None:
    adapted = [row for row in rows if row["line"] == "examples"]
    if adapted:
        print("What the examples taught: each is asked about with none of them, then with four fifths of them")
        table(["about", *_COLUMNS], ([row.get("relation", "labels"), *_cells(row)] for row in adapted))
    else:
        print("What the examples taught can't be measured: no example has a wrong answer to be told from.")
    for name in dict.fromkeys(row.get("relation", "the labels") for row in adapted if row["change"]["high"] < 0):
        print(f"The examples made {name} worse on at least one task. Check them, add more, or keep the earlier run.")
    old = [row for row in rows if row["line"] != "examples" and row.get("negatives") not in ("random", "reversed")]
    if old:
        print("\nWhat the old relations and labels lost or gained, on the same questions")
        table(_COLUMNS, map(_cells, old))

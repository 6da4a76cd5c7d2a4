"""What a few examples changed, for a terminal."""

from higpt_kit.cli.show.terminal import spread, table
from higpt_kit.evaluation.summary import Row, task_name


def adaptation(rows: list[Row]) -> None:
    print("What the old relations and labels lost or gained, on the same questions")
    shown = (row for row in rows if row.get("negatives") not in ("random", "reversed"))
    cells = (
        [
            task_name(row),
            row["metric"],
            row["system"],
            row["n"],
            f"{row['before']:.3f}",
            f"{row['value']:.3f}",
            spread(row["change"]),
        ]
        for row in shown
    )
    table(["task", "metric", "system", "n", "before", "after", "change"], cells)

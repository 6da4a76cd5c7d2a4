"""Evaluation results for a terminal."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from higpt_kit.arrays import Row
from higpt_kit.cli.show.terminal import spread, table
from higpt_kit.evaluation.summary import (
    MODELS,
    RANKING_CONTROLS,
    Comparison,
    comparisons,
    line_name,
    linked_rates,
    standings,
    system_name,
    task_name,
    top_k,
)


def report(found: dict[str, Any]) -> None:
    """Several tables, so that each row compares systems on the same questions."""
    for title, groups, models in (
        ("The graph heads", comparisons(found["rows"], "headline"), ("graph",)),
        ("The LLM's sample of those questions", comparisons(found["rows"], "llm"), MODELS),
        ("The ten best-ranked nodes", top_k(found["rows"]), ("graph", *RANKING_CONTROLS)),
    ):
        if groups:
            print(f"\n{title}")
            table(["line", "task", "metric", "n", *models, "best control"], (_cells(group, models) for group in groups))
    if rates := linked_rates(found["rows"]):
        print("\nPairs that only another relation joins")
        cells = ([line_name(false), false["system"], false["n"], spread(false), spread(true)] for false, true in rates)
        table(["line", "system", "n", "yes to linked pairs", "yes to true edges"], cells)
    print("\nFigures are means over relations, with 95% intervals.")
    if test := found["held_out"]["test"]:
        print(f"Test relations: {', '.join(test[:12])}{', …' if len(test) > 12 else ''}")
    for note in [*found["notes"], *found.get("omissions", ()), *(f"Waived: {name}" for name in found["waived"])]:
        print(note)


def _value(row: Row) -> str:
    return f"{row['value']:.3f}" + " (opposite)" * ("opposite" in row)


def _cells(group: Comparison, models: Sequence[str]) -> list[object]:
    best = group.controls[0]
    others = (_value(group.systems[name]) if name in group.systems else "" for name in models[1:])
    return [
        group.line,
        group.task,
        group.metric,
        best["n"],
        spread(group.systems[models[0]]),
        *others,
        f"{best['value']:.3f} {system_name(best)}",
    ]


def systems(found: dict[str, Any]) -> None:
    """Each system's figures beside its cost, best first."""
    columns, listed = standings(found)
    rows = (
        [
            each["system"],
            *(spread(own[name]) if name in own else "" for name in columns),
            each["seconds"] or "",
            each["status"],
        ]
        for each, own in listed
    )
    table(["system", *columns, "seconds", "status"], rows)
    print("\nFigures are on test data, with 95% intervals.", *found.get("notes", ()), sep="\n")


def ablation(rows: list[Row]) -> None:
    cells: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        cells.setdefault(row["variant"], {}).setdefault(f"{row['line']} {row['task']}", []).append(row["value"])
    columns = list(cells.get("as it is", ()))
    means = (
        [name, *(f"{fmean(found[column]):.3f}" if column in found else "" for column in columns)]
        for name, found in cells.items()
    )
    table(["accuracy of the graph heads", *columns], means)


def probe(found: dict[str, Any]) -> None:
    def cells(row: Row) -> list[object]:
        previous = (
            ["", ""]
            if row["previous"] is None
            else [f"{row['previous']:.3f}", f"{row['value'] - row['previous']:+.3f}"]
        )
        return [
            row["setting"],
            task_name(row),
            row["metric"],
            row["n"],
            spread(row),
            *previous,
            f"{row['cosine']:.3f}",
        ]

    table(["setting", "task", "metric", "n", "now", "previous", "change", "cosine"], map(cells, found["rows"]))

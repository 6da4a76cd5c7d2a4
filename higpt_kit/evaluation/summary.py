"""Grouping the report's rows for a reader: the same way in a terminal and on the page."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from higpt_kit.arrays import Row

MODELS = ("full", "graph", "llm", "llm_no_graph")
SAMPLED = ("full", "llm", "llm_no_graph")  # those that answer only the LLM's sample
RANKING_CONTROLS = ("popularity", "matrix_factorisation")


def line_name(row: Row) -> str:
    return f"{row['line']} ({row['shots']})" if "shots" in row else str(row["line"])


def task_name(row: Row) -> str:
    pool = ", all relations" if row.get("pool") == "all" else ""
    detail = f"{row['ways']}-way{pool}" if "ways" in row else row.get("negatives") or ""
    if row.get("direction", "both") != "both":
        detail = f"{row['direction']}s"
    return f"{row['task']} {detail}".strip()


def system_name(row: Row) -> str:
    return f"{row['system']} (opposite)" if row.get("opposite") else str(row["system"])


@dataclass(frozen=True)
class Comparison:
    """Systems on the same questions."""

    line: str
    task: str
    metric: str
    systems: dict[str, Row]

    @property
    def controls(self) -> list[Row]:
        """Best first."""
        return sorted((row for name, row in self.systems.items() if name not in MODELS), key=lambda row: -row["value"])


def _grouped(rows: Iterable[Row]) -> list[Comparison]:
    groups: dict[tuple[str, str, str], dict[str, Row]] = {}
    for row in rows:
        if row.get("direction") != "both":  # whose mean can hide a direction that fails
            groups.setdefault((line_name(row), task_name(row), row["metric"]), {})[row["system"]] = row
    return [Comparison(*key, systems) for key, systems in groups.items()]


def comparisons(rows: list[Row], sample: str) -> list[Comparison]:
    """The main rows, and average precision where a class is rare."""
    return _grouped(
        row
        for row in rows
        if row["questions"] == sample
        and (row["main"] or (row["metric"], row.get("negatives"), sample) == ("ap", None, "headline"))
    )


def is_top_k(row: Row) -> bool:
    return row["metric"].startswith(("precision", "recall"))


def top_k(rows: list[Row]) -> list[Comparison]:
    """Precision and recall of each direction of ranking."""
    return _grouped(row for row in rows if row["questions"] == "headline" and is_top_k(row))


def linked_rates(rows: list[Row]) -> list[tuple[Row, Row]]:
    """For each line and engine, its rows for the share of `linked` negatives that get yes, and of true edges."""
    own = [
        row
        for row in rows
        if row.get("negatives") == "linked"
        and (row["system"], row["questions"]) in (("graph", "headline"), ("full", "llm"))
    ]
    false, true = ([row for row in own if row["metric"] == f"{kind}_positive_rate"] for kind in ("false", "true"))
    return list(zip(false, true, strict=True))


def standings(report: dict[str, Any]) -> tuple[list[str], list[tuple[Row, dict[str, Row]]]]:
    """For a report with `systems`: the metrics' names, and each system with its rows by that name, best first."""
    rows: dict[str, dict[str, Row]] = {system["system"]: {} for system in report["systems"]}
    for row in report["rows"]:
        sampled = f" among {row['negatives']}" if row.get("negatives", "all") != "all" else ""
        rows[row["system"]][row["metric"] + sampled] = row
    columns = list(dict.fromkeys(name for own in rows.values() for name in own))
    listed = [(system, rows[system["system"]]) for system in report["systems"]]
    return columns, sorted(listed, key=lambda each: -each[1][columns[0]]["value"] if each[1] else float("inf"))

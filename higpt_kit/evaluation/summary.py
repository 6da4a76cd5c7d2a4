"""Grouping the report's rows for a reader: the same way in a terminal and on the page."""

from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]
MODELS = ("full", "graph", "llm", "llm_no_graph")
_MAIN_METRIC = {"judge": "auc", "rank": "mrr"}


def line_name(row: Row) -> str:
    return f"{row['line']} ({row['shots']})" if "shots" in row else str(row["line"])


def task_name(row: Row) -> str:
    pool = ", all relations" if row.get("pool") == "all" else ""
    detail = f"{row['ways']}-way{pool}" if "ways" in row else row.get("negatives") or ""
    return f"{row['task']} {detail}".strip()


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


def comparisons(rows: list[Row], sample: str) -> list[Comparison]:
    """The main metric of each task, on the hard kinds of negative; and average precision where a class is rare."""
    groups: dict[tuple[str, str, str], dict[str, Row]] = {}
    for row in rows:
        main = row["metric"] == _MAIN_METRIC.get(row["task"], "accuracy") or (row["task"], row["metric"], sample) == (
            "classify",
            "ap",
            "headline",
        )
        if main and row["questions"] == sample and row.get("negatives") not in ("random", "reversed"):
            groups.setdefault((line_name(row), task_name(row), row["metric"]), {})[row["system"]] = row
    return [Comparison(*key, systems) for key, systems in groups.items()]


def standings(report: dict[str, Any]) -> tuple[list[str], list[tuple[Row, dict[str, Row]]]]:
    """For a report with `systems`: the metrics' names, and each system with its rows by that name, best first."""
    rows: dict[str, dict[str, Row]] = {system["system"]: {} for system in report["systems"]}
    for row in report["rows"]:
        sampled = f" among {row['negatives']}" if row.get("negatives", "all") != "all" else ""
        rows[row["system"]][row["metric"] + sampled] = row
    columns = list(dict.fromkeys(name for own in rows.values() for name in own))
    listed = [(system, rows[system["system"]]) for system in report["systems"]]
    return columns, sorted(listed, key=lambda each: -each[1][columns[0]]["value"] if each[1] else float("inf"))

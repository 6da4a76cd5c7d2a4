"""report.html: one page with no script and nothing fetched. Every value is escaped."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from higpt_kit.arrays import Row
from higpt_kit.evaluation.summary import (
    RANKING_CONTROLS,
    Comparison,
    comparisons,
    is_top_k,
    line_name,
    linked_rates,
    system_name,
    task_name,
    top_k,
)

_POINTS = 60


def _curves(history: dict[str, list[dict[str, float]]]) -> list[dict[str, Any]]:
    """For each stage, the summed training loss, smoothed, and the validation loss; in the unit square."""
    curves = []
    for stage, steps in history.items():
        if len(steps) < 2:
            continue
        losses = [
            (row["step"], sum(value for name, value in row.items() if name != "step" and not name.startswith("valid")))
            for row in steps
        ]
        training = np.array(
            [part.mean(axis=0) for part in np.array_split(losses, min(max(len(steps) // 4, 2), _POINTS))]
        )
        checked = [(row["step"], [value for name, value in row.items() if name.startswith("valid")]) for row in steps]
        valid = np.array([(step, sum(values)) for step, values in checked if values]).reshape(-1, 2)
        top = max(training[:, 1].max(), valid[:, 1].max(initial=0), 1e-9)
        scaled = {
            name: (points / (len(steps), top)).tolist()
            for name, points in (("training", training), ("validation", valid))
        }
        curves.append({"stage": stage, "steps": len(steps), "top": top, "lines": scaled})
    return curves


def _by_relation(rows: Iterable[Row]) -> dict[str, dict[str, dict[str, Comparison]]]:
    """By line, relation and column."""
    table: dict[str, dict[str, dict[str, Comparison]]] = {}
    for row in rows:
        if row.get("direction") != "both":
            task = row["task"] + " among all" * (row["pool"] == "all") if "pool" in row else task_name(row)
            cells = table.setdefault(line_name(row), {}).setdefault(row["relation"], {})
            cell = cells.setdefault(f"{task} ({row['metric']})", Comparison(line_name(row), task, row["metric"], {}))
            cell.systems[row["system"]] = row
    return table


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template(template).render(**values)


def render_page(
    report: dict[str, Any], leakage: dict[str, Any], history: dict[str, Any], details: dict[str, Any]
) -> str:
    samples = {sample: comparisons(report["rows"], sample) for sample in ("headline", "llm")}
    return render(
        "page.html.jinja",
        report=report,
        leakage=leakage,
        samples=samples,
        top_k=top_k(report["rows"]),
        ranking_controls=RANKING_CONTROLS,
        linked=linked_rates(report["rows"]),
        relations=_by_relation(row for row in report["relations"] if row["main"]),
        relations_top_k=_by_relation(filter(is_top_k, report["relations"])),
        line_name=line_name,
        system_name=system_name,
        curves=_curves(history),
        **details,
    )

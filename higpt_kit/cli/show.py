"""Results for a terminal. Users' text is printed as text, never as markup."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_MODELS = ("full", "graph", "llm", "llm_no_graph")
_MAIN_METRIC = {"judge": "auc", "rank": "mrr"}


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


def line_name(row: dict[str, Any]) -> str:
    return f"{row['line']} ({row['shots']})" if "shots" in row else str(row["line"])


def task_name(row: dict[str, Any]) -> str:
    detail = f"{row['ways']}-way" if "ways" in row else row.get("negatives", "")
    return f"{row['task']} {detail}".strip()


def report(found: dict[str, Any]) -> None:
    """Two tables, so that each row compares systems on the same questions."""
    rows = [row for row in found["rows"] if row["metric"] == _MAIN_METRIC.get(row["task"], "accuracy")]
    for sample, title, models in (
        ("headline", "The graph heads", ("graph",)),
        ("llm", "The LLM's sample of those questions", _MODELS),
    ):
        groups: dict[tuple[str, ...], dict[str, Any]] = {}
        for row in rows:
            if row["questions"] == sample and row.get("negatives") not in ("random", "reversed"):
                groups.setdefault((line_name(row), task_name(row), row["metric"], row.get("pool", "")), {})[
                    row["system"]
                ] = row
        if groups:
            print(f"\n{title}")
            table(
                ["line", "task", "metric", "n", *models, "best control"],
                (_cells(key, systems, models) for key, systems in groups.items()),
            )
    print("\nFigures are means over relations, with 95% intervals.")
    if test := found["held_out"]["test"]:
        print(f"Test relations: {', '.join(test[:12])}{', …' if len(test) > 12 else ''}")
    for note in [*found["notes"], *(f"Waived: {name}" for name in found["waived"])]:
        print(note)


def _cells(key: tuple[str, ...], systems: dict[str, Any], models: Sequence[str]) -> list[object]:
    lead, *others = (systems.get(name) for name in models)
    best = max((row for name, row in systems.items() if name not in _MODELS), key=lambda row: row["value"])
    first = f"{lead['value']:.3f} [{lead['low']:.2f}, {lead['high']:.2f}]" if lead else ""
    return [
        *key[:3],
        best["n"],
        first,
        *(f"{row['value']:.3f}" if row else "" for row in others),
        f"{best['value']:.3f} {best['system']}",
    ]


def audit(found: dict[str, Any]) -> None:
    """Every blocking or waived finding, and the three largest of each other kind."""
    shown: Counter[str] = Counter()
    rows = []
    order = list(dict.fromkeys((finding["outcome"], finding["kind"]) for finding in found["findings"]))
    for finding in sorted(
        found["findings"], key=lambda each: (order.index((each["outcome"], each["kind"])), -each["count"])
    ):
        shown[finding["kind"]] += 1
        if finding["outcome"] in ("blocks", "waived") or shown[finding["kind"]] <= 3:
            rows.append([finding["outcome"], finding["name"], finding["message"], "".join(finding["places"][:1])])
    if rows:
        table(["outcome", "finding", "what", "first place"], rows)
    if more := len(found["findings"]) - len(rows):
        print(f"… and {more} more of these kinds.")
    for name in found["unused_waivers"]:
        print(f"The waiver {name} matches no blocking finding.")
    print("Passed: no leak blocks the evaluation." if found["passed"] else "Failed: a leak blocks the evaluation.")


def info(found: dict[str, Any]) -> None:
    labels, no_text = found["labels"], found["nodes_without_text"]
    rows = (
        [kind, f"{count:,}", f"{no_text[kind]:,}", len(labels[kind]), f"{sum(labels[kind].values()):,}"]
        for kind, count in found["nodes"].items()
    )
    table(["node type", "nodes", "without text", "labels", "labelled"], rows)
    print()
    table(
        ["relation", "edges", "ends"],
        ([name, f"{count:,}", found["ends"][name]] for name, count in found["edges"].items()),
    )
    print(
        f"\n{found['isolated_nodes']:,} isolated nodes, {found['negatives']:,} negatives, edges {'with' if found['timed'] else 'without'} time."
    )
    if found["features"]:
        print(f"Feature columns: {', '.join(found['features'])}")

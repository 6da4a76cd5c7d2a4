"""Results for a terminal. Users' text is printed as text, never as markup."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from higpt_kit.evaluation.summary import MODELS, Comparison, Row, comparisons, standings, task_name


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


def _spread(row: Row) -> str:
    return f"{row['value']:.3f} [{row['low']:.2f}, {row['high']:.2f}]"


def report(found: dict[str, Any]) -> None:
    """Two tables, so that each row compares systems on the same questions."""
    for sample, title, models in (
        ("headline", "The graph heads", ("graph",)),
        ("llm", "The LLM's sample of those questions", MODELS),
    ):
        if groups := comparisons(found["rows"], sample):
            print(f"\n{title}")
            table(["line", "task", "metric", "n", *models, "best control"], (_cells(group, models) for group in groups))
    print("\nFigures are means over relations, with 95% intervals.")
    if test := found["held_out"]["test"]:
        print(f"Test relations: {', '.join(test[:12])}{', …' if len(test) > 12 else ''}")
    for note in [*found["notes"], *(f"Waived: {name}" for name in found["waived"])]:
        print(note)


def _cells(group: Comparison, models: Sequence[str]) -> list[object]:
    best, others = (
        group.controls[0],
        (f"{group.systems[name]['value']:.3f}" if name in group.systems else "" for name in models[1:]),
    )
    return [
        group.line,
        group.task,
        group.metric,
        best["n"],
        _spread(group.systems[models[0]]),
        *others,
        f"{best['value']:.3f} {best['system']}",
    ]


def systems(found: dict[str, Any]) -> None:
    """Each system's figures beside its cost, best first."""
    columns, listed = standings(found)
    rows = (
        [
            each["system"],
            *(_spread(own[name]) if name in own else "" for name in columns),
            each["seconds"] or "",
            each["status"],
        ]
        for each, own in listed
    )
    table(["system", *columns, "seconds", "status"], rows)
    print("\nFigures are on test data, with 95% intervals.", *found.get("notes", ()), sep="\n")


def skeleton(found: dict[str, Any]) -> None:
    print(
        "{targets:,} targets. Of {background_before:,} background nodes, {bridges:,} bridges and {affiliations:,} "
        "affiliations were fetched.\n{background_after:,} remain, a compression rate of {compression_rate:.1%}. "
        "{edges_before:,} edges became {edges_after:,}.".format(**found)
    )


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
            _spread(row),
            *previous,
            f"{row['cosine']:.3f}",
        ]

    table(["setting", "task", "metric", "n", "now", "previous", "change", "cosine"], map(cells, found["rows"]))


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
            _spread(row["change"]),
        ]
        for row in shown
    )
    table(["task", "metric", "system", "n", "before", "after", "change"], cells)


def remarks(found: list[dict[str, str]]) -> None:
    for remark in found:
        print(f"{remark['place']}: {remark['relation']}: {remark['message']} [{remark['kind']}]")
    print(f"{len(found)} to look at." if found else "Nothing to fix.")


def account(found: dict[str, Any]) -> None:
    steps = [step for step in found["steps"] if step["makes"] != "read" or step["rest"]]
    rows = (
        [
            step["table"],
            step["makes"],
            f"{step['rows']:,}",
            f"{step['kept']:,}",
            "; ".join(f"{count:,} {why}" for why, count in step["rest"].items()),
        ]
        for step in steps
    )
    table(["table", "makes", "rows", "imported", "the rest"], rows)
    nodes, edges = (sum(found["graph"][name].values()) for name in ("nodes", "edges"))
    print(f"\n{nodes:,} nodes and {edges:,} edges, after {found['repeats_merged']:,} repeats were merged.")
    if found["set_aside"]:
        print(f"{found['set_aside']:,} rows are in set_aside.jsonl, each with its line and reason.")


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
        f"\n{found['isolated_nodes']:,} isolated nodes, {found['negatives']:,} negatives, edges "
        f"{'with' if found['timed'] else 'without'} time."
    )
    if found["undescribed"]:
        print(f"Still to describe: {', '.join(found['undescribed'])}")
    if found["features"]:
        print(f"Feature columns: {', '.join(found['features'])}")

"""The results of evaluations and leakage checks, for a terminal."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from higpt_kit.arrays import Row
from higpt_kit.cli.show.terminal import spread, table
from higpt_kit.evaluation import summary

_CHANGE_COLUMNS = ["task", "metric", "system", "n", "before", "after", "change"]
_SHOWN = 3  # findings of a kind
_VERDICTS = {
    "passed": "Passed: no leak blocks the evaluation.",
    "inconclusive": "Inconclusive: nothing blocks the evaluation, but some training data could not be compared.",
    "failed": "Failed: a leak blocks the evaluation.",
}


def report(found: Row) -> None:
    """Several tables, so that each row compares systems on the same questions."""
    for title, groups, models in (
        ("The graph heads", summary.comparisons(found["rows"], "headline"), ("graph",)),
        ("The LLM's sample of those questions", summary.comparisons(found["rows"], "llm"), summary.MODELS),
        ("The ten best-ranked nodes", summary.top_k(found["rows"]), ("graph", *summary.RANKING_CONTROLS)),
    ):
        if groups:
            print(f"\n{title}")
            table(["line", "task", "metric", "n", *models, "best control"], (_cells(group, models) for group in groups))
    if rates := summary.linked_rates(found["rows"]):
        print("\nPairs that only another relation joins")
        cells = ([summary.line_name(no), no["system"], no["n"], spread(no), spread(yes)] for no, yes in rates)
        table(["line", "system", "n", "yes to linked pairs", "yes to true edges"], cells)
    print("\nFigures are means over relations, with 95% intervals.")
    if test := found["held_out"]["test"]:
        print(f"Test relations: {', '.join(test[:12])}{', …' if len(test) > 12 else ''}")
    for note in [*found["notes"], *found.get("omissions", ()), *(f"Waived: {name}" for name in found["waived"])]:
        print(note)


def _value(row: Row) -> str:
    return f"{row['value']:.3f}" + " (opposite)" * ("opposite" in row)


def _cells(group: summary.Comparison, models: Sequence[str]) -> list[object]:
    best = group.controls[0]
    others = (_value(group.systems[name]) if name in group.systems else "" for name in models[1:])
    control = f"{best['value']:.3f} {summary.system_name(best)}"
    return [group.line, group.task, group.metric, best["n"], spread(group.systems[models[0]]), *others, control]


def systems(found: Row) -> None:
    """Each system's metrics beside its cost, best first."""
    columns, listed = summary.standings(found)
    rows = []
    for each, own in listed:
        metrics = (spread(own[name]) if name in own else "" for name in columns)
        rows.append([each["system"], *metrics, each["seconds"] or "", each["status"]])
    table(["system", *columns, "seconds", "status"], rows)
    print("\nFigures are on test data, with 95% intervals.", *found.get("notes", ()), sep="\n")


def ablation(rows: list[Row]) -> None:
    cells: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        cells.setdefault(row["variant"], {}).setdefault(f"{row['line']} {row['task']}", []).append(row["value"])
    columns = list(cells.get("as it is", ()))
    means = {name: {column: f"{fmean(values):.3f}" for column, values in own.items()} for name, own in cells.items()}
    lines = ([name, *(own.get(column, "") for column in columns)] for name, own in means.items())
    table(["accuracy of the graph heads", *columns], lines)


def probe(found: Row) -> None:
    rows = []
    for row in found["rows"]:
        before = row["previous"]
        change = ["", ""] if before is None else [f"{before:.3f}", f"{row['value'] - before:+.3f}"]
        asked = [row["setting"], summary.task_name(row), row["metric"], row["n"]]
        rows.append([*asked, spread(row), *change, f"{row['cosine']:.3f}"])
    table(["setting", "task", "metric", "n", "now", "previous", "change", "cosine"], rows)


def _change(row: Row) -> list[object]:
    scores = f"{row['before']:.3f}", f"{row['value']:.3f}", spread(row["change"])
    return [summary.task_name(row), row["metric"], row["system"], row["n"], *scores]


def adaptation(rows: list[Row]) -> None:
    adapted = [row for row in rows if row["line"] == "examples"]
    if adapted:
        print("What the examples taught: each is asked about with none of them, then with four fifths of them")
        table(["about", *_CHANGE_COLUMNS], ([row.get("relation", "labels"), *_change(row)] for row in adapted))
    else:
        print("What the examples taught can't be measured: no example has a wrong answer to be told from.")
    for name in dict.fromkeys(row.get("relation", "the labels") for row in adapted if row["change"]["high"] < 0):
        print(f"The examples made {name} worse on at least one task. Check them, add more, or keep the earlier run.")
    old = [row for row in rows if row["line"] != "examples" and row.get("negatives") not in ("random", "reversed")]
    if old:
        print("\nWhat the old relations and labels lost or gained, on the same questions")
        table(_CHANGE_COLUMNS, map(_change, old))


def audit(found: Row) -> None:
    """Every blocking, waived or unchecked finding, and the largest few of each other kind."""
    findings = found["findings"]
    shown: Counter[str] = Counter()
    rows = []
    order = list(dict.fromkeys((each["outcome"], each["kind"]) for each in findings))
    for finding in sorted(findings, key=lambda each: (order.index((each["outcome"], each["kind"])), -each["count"])):
        shown[finding["kind"]] += 1
        if finding["outcome"] in ("blocks", "waived", "unchecked") or shown[finding["kind"]] <= _SHOWN:
            rows.append([finding["outcome"], finding["name"], finding["message"], "".join(finding["places"][:1])])
    if rows:
        table(["outcome", "finding", "what", "first place"], rows)
    if more := len(findings) - len(rows):
        print(f"… and {more} more of these kinds.")
    for name in found["unused_waivers"]:
        print(f"The waiver {name} matches no blocking finding.")
    print(_VERDICTS[found["verdict"]])

"""The leakage check's findings for a terminal."""

from collections import Counter
from typing import Any

from higpt_kit.cli.show.terminal import table

_VERDICTS = {
    "passed": "Passed: no leak blocks the evaluation.",
    "inconclusive": "Inconclusive: nothing blocks the evaluation, but some training data could not be compared.",
    "failed": "Failed: a leak blocks the evaluation.",
}


def audit(found: dict[str, Any]) -> None:
    """Every blocking, waived or unchecked finding, and the three largest of each other kind."""
    shown: Counter[str] = Counter()
    rows = []
    order = list(dict.fromkeys((finding["outcome"], finding["kind"]) for finding in found["findings"]))
    for finding in sorted(
        found["findings"], key=lambda each: (order.index((each["outcome"], each["kind"])), -each["count"])
    ):
        shown[finding["kind"]] += 1
        if finding["outcome"] in ("blocks", "waived", "unchecked") or shown[finding["kind"]] <= 3:
            rows.append([finding["outcome"], finding["name"], finding["message"], "".join(finding["places"][:1])])
    if rows:
        table(["outcome", "finding", "what", "first place"], rows)
    if more := len(found["findings"]) - len(rows):
        print(f"… and {more} more of these kinds.")
    for name in found["unused_waivers"]:
        print(f"The waiver {name} matches no blocking finding.")
    print(_VERDICTS[found["verdict"]])

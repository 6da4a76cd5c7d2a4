"""The leakage check's findings for a terminal."""

from collections import Counter

from higpt_kit.arrays import Row
from higpt_kit.cli.show.terminal import table

_SHOWN = 3
_VERDICTS = {
    "passed": "Passed: no leak blocks the evaluation.",
    "inconclusive": "Inconclusive: nothing blocks the evaluation, but some training data could not be compared.",
    "failed": "Failed: a leak blocks the evaluation.",
}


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

"""Running every check."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.errors import LeakError
from higpt_kit.evaluation.leakage import edges, paths, priors, questions, wording
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.findings import Finding, Outcome
from higpt_kit.evaluation.protocol import Line
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.tasks.questions import Questions


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    unused_waivers: list[str]

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome == "blocks"]

    @property
    def unchecked(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome == "unchecked"]

    @property
    def verdict(self) -> Literal["passed", "inconclusive", "failed"]:
        return "failed" if self.blocking else "inconclusive" if self.unchecked else "passed"

    def in_headline(self, consumed: Consumed, asked: Questions) -> Array:
        """[questions]: false for those that a finding leaves out."""
        clean = questions.is_clean(consumed, asked)
        reworded = [consumed.graph.relation_index[each.subject] for each in self.findings if each.kind == "reworded"]
        return clean if (own := asked.task.edges(asked)) is None else clean & ~np.isin(own.relation, reworded)

    def as_json(self) -> dict[str, Any]:
        listed = [{"name": finding.name} | asdict(finding) for finding in self.findings]
        return {
            "passed": self.verdict == "passed",
            "verdict": self.verdict,
            "findings": listed,
            "unused_waivers": self.unused_waivers,
        }

    def require_clean(self) -> None:
        if self.blocking:
            lines = [
                f"  {finding.name}: {finding.message} ({'; '.join(finding.places[:2])})"
                for finding in self.blocking[:20]
            ]
            remedy = f"Remove the cause, or accept a finding by name, as in waive={self.blocking[0].name}"
            raise LeakError("\n".join(["The figures would not be honest, so none are measured:", *lines, remedy]))


def audit(consumed: Consumed, encoder: TextEncoder, lines: list[Line], waive: Sequence[str]) -> Audit:
    found = [
        *edges.uncompared(consumed),
        *edges.held_out_edges(consumed),
        *edges.leaked_labels(consumed),
        *edges.future_edges(consumed),
        *edges.twins(consumed),
        *priors.fitted_priors(consumed),
        *wording.descriptions(consumed, encoder),
        *wording.names(consumed),
        *questions.answers_in_context(lines),
        *questions.left_out(consumed),
        *paths.two_step_paths(consumed),
        *edges.familiar_ends(consumed),
    ]
    found = [
        replace(each, outcome="waived") if each.outcome == "blocks" and each.name in waive else each for each in found
    ]
    used = {finding.name for finding in found if finding.outcome == "waived"}
    return Audit(
        sorted(found, key=lambda each: get_args(Outcome).index(each.outcome)),
        [name for name in waive if name not in used],
    )

"""Checking a run, and measuring it if the check allows."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from higpt_kit.evaluation.leakage.audit import Audit, audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.leakage.questions import compromised
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.evaluation.rows import figures_of, predictions_of
from higpt_kit.evaluation.sitting import sit
from higpt_kit.files import write_json, write_lines
from higpt_kit.graph.record import Record
from higpt_kit.graph.relations import HeldOut
from higpt_kit.graph.splits import Split, make_split
from higpt_kit.graph.store import TEST, Graph
from higpt_kit.inference import run_folder
from higpt_kit.inference.engines import Engines, reading
from higpt_kit.inference.predictor import graph_for
from higpt_kit.inference.run_folder import Run
from higpt_kit.model.vectors import NodeVectors, Vectors
from higpt_kit.progress import log


def split_for(run: Run, graph: Graph) -> Split:
    """The run's own split, in which any relation that the run has never met is a test relation."""
    manifest = run.manifest
    valid = tuple(name for name in manifest.held_out.valid if name in graph.relation_index)
    test = tuple(
        name
        for name in graph.relation_index
        if name in manifest.held_out.test or name not in (*manifest.trained, *valid)
    )
    return make_split(graph, HeldOut(valid=valid, test=test), run.config.seed)


@dataclass(eq=False)
class Evaluation:
    run: Run
    graph: Graph
    out: Path

    @classmethod
    def of(
        cls, run: Run, graph: str | Path | None = None, relations: str | Path | None = None, out: Path | None = None
    ) -> "Evaluation":
        """Results on a graph other than the run's own go to a subfolder, so that they replace nothing."""
        loaded = graph_for(run, graph, relations)
        return cls(
            run, loaded, out or (run.folder if loaded.name == run.manifest.graph else run.folder / "on" / loaded.name)
        )

    @cached_property
    def engines(self) -> Engines:
        return Engines.load(self.run)

    @cached_property
    def protocol(self) -> Protocol:
        known = [label.words in self.run.manifest.calibration.familiar for label in self.graph.labels]
        return Protocol(split_for(self.run, self.graph), self.run.config, new_labels=2 * sum(known) < len(known))

    @cached_property
    def consumed(self) -> Consumed:
        with reading(self.run.folder):
            record = Record.load(self.run.folder / run_folder.RECORD)
        return Consumed(record, self.protocol.split)

    def check(self) -> Audit:
        log.info("Checking for leaks")
        found = audit(self.consumed, self.engines.encoder, self.protocol.lines, self.run.config.waive)
        write_json(self.out / run_folder.LEAKAGE, found.as_json())
        return found

    def measure(self) -> dict[str, Any]:
        """Check, answer every line, and write the predictions and the report."""
        began = time.monotonic()
        found = self.check()
        found.require_clean()
        checked, split, encoder = time.monotonic(), self.protocol.split, self.engines.encoder
        log.info("Evaluating")
        vectors = Vectors(split.graph, NodeVectors(split.graph.nodes, encoder), encoder)
        sheets = sit(self.engines, split.graph, vectors, self.protocol.lines, partial(compromised, self.consumed))
        figures = figures_of(split.graph, sheets)
        write_lines(self.out / run_folder.PREDICTIONS, predictions_of(split.graph, sheets))
        seconds = {"check_seconds": round(checked - began, 2), "evaluate_seconds": round(time.monotonic() - checked, 2)}
        report = {
            "graph": split.graph.name,
            "held_out": split.held_out.model_dump(mode="json"),
            "notes": self._notes(),
            "waived": [finding.name for finding in found.findings if finding.outcome == "waived"],
            "cost": self.run.manifest.cost | seconds,
            **vars(figures),
        }
        write_json(self.out / run_folder.REPORT, report)
        return report

    def _notes(self) -> list[str]:
        graph, protocol = self.protocol.graph, self.protocol
        notes = list(self.run.manifest.notes) if graph.name == self.run.manifest.graph else []
        measured = set(protocol.asked[TEST].relation.tolist())
        if idle := [graph.relations[index].name for index in self.consumed.test_relations if index not in measured]:
            notes.append(f"Too few edges to measure: {', '.join(idle)}.")
        tasks = {exam.questions.task for line in protocol.lines for exam in line.exams}
        if "classify" not in tasks:
            notes.append("No classification: that takes test nodes of a type with two or more labels.")
        if "infer" not in tasks:
            notes.append("No inference: that takes test edges whose node types fit two or more relations.")
        return notes

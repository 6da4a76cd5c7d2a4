"""Checking a run, and measuring it if the check allows."""

import json
import re
import time
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

from higpt_kit.data.folder import locate, table_path
from higpt_kit.errors import InputError, suggest
from higpt_kit.evaluation.ablation import ablate
from higpt_kit.evaluation.details import details_of
from higpt_kit.evaluation.leakage.audit import Audit, audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.page import render_page
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.evaluation.protocol import MIN_EDGES, Protocol
from higpt_kit.evaluation.rows import records_of, results_of
from higpt_kit.files import read_text, write_json, write_lines, write_text
from higpt_kit.graph.record import Record
from higpt_kit.graph.relations import RelationTable
from higpt_kit.graph.splits import Split, make_split
from higpt_kit.graph.store import TEST, VALID, Graph
from higpt_kit.models.model import Model
from higpt_kit.progress import log
from higpt_kit.runs import run_folder
from higpt_kit.runs.loading import graph_for, load_model, reading
from higpt_kit.runs.run_folder import Run
from higpt_kit.yamlfile import read_yaml


def split_for(run: Run, graph: Graph) -> Split:
    return make_split(graph, run.manifest.held_out_among(graph.relation_index), run.config.seed)


def _claim(parent: Path, name: str, subject: dict[str, str | None]) -> Path:
    """The folder NAME, or NAME-2 and so on if that holds results about another subject."""
    for number in count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        marker = folder / run_folder.SUBJECT
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if marker.exists() and json.loads(read_text(marker)) == subject:
                break
        else:
            write_json(marker, subject)
            break
    return folder


@dataclass(eq=False)
class Evaluation:
    run: Run
    graph: Graph
    out: Path
    only: int | None = None  # the one relation to measure
    own_graph: bool = True

    @classmethod
    def of(
        cls,
        run: Run,
        graph: str | Path | None = None,
        relations: str | Path | None = None,
        out: Path | None = None,
        relation: str | None = None,
    ) -> Evaluation:
        """Results on another graph, or on one relation, go to a subfolder, so that they replace nothing."""
        loaded = graph_for(run, graph, relations)
        if relation is not None and relation not in loaded.relation_index:
            raise InputError(
                f"--relation: {relation!r} is not in the relation table. {suggest(relation, loaded.relation_index)}"
            )
        if graph is None:
            graph = run.config.graph
            relations = relations or run.config.relations
        own_graph = run.is_own_graph(graph, relations)
        if out is None and (relation or not own_graph):
            name = relation if loaded.name == run.manifest.graph else "-".join(filter(None, [loaded.name, relation]))
            folder = locate(graph).resolve()
            subject = {
                "graph": str(folder),
                "relations": str(table_path(folder, relations).resolve()),
                "only": relation,
            }
            out = _claim(run.folder / run_folder.OTHER_GRAPHS, re.sub(r"[^\w-]+", "_", name or loaded.name), subject)
        return cls(run, loaded, out or run.folder, loaded.relation_index.get(relation or ""), own_graph)

    @cached_property
    def model(self) -> Model:
        return load_model(self.run)

    @cached_property
    def protocol(self) -> Protocol:
        known = [label.words in self.run.manifest.calibration.familiar for label in self.graph.labels]
        return Protocol(
            split_for(self.run, self.graph), self.run.config, new_labels=2 * sum(known) < len(known), only=self.only
        )

    @cached_property
    def consumed(self) -> Consumed:
        with reading(self.run.folder):
            record = Record.load(self.run.folder / run_folder.RECORD)
        return Consumed(record, self.protocol.split, self.protocol.new_labels)

    def audit(self) -> Audit:
        log.info("Checking for leaks")
        return audit(self.consumed, self.model.encoder, self.protocol.lines, self.run.config.waive)

    def check(self) -> Audit:
        found = self.audit()
        write_json(self.out / run_folder.LEAKAGE, found.as_json())
        return found

    def measure(self) -> dict[str, Any]:
        """Check, answer every line, and write the predictions and the report."""
        began = time.monotonic()
        found = self.check()
        found.require_clean()
        checked = time.monotonic()
        split = self.protocol.split
        if self.only is not None and not self.protocol.lines:
            relation = split.graph.relations[self.only]
            if relation.rule is not None:
                why = "its rule answers it"
            elif split.side[self.only] == VALID:
                why = "it chose this run's checkpoints"
            else:
                why = f"it has too few edges to ask about ({MIN_EDGES} for a new one)"
            raise InputError(f"--relation: {relation.name} can't be measured, as {why}.")
        log.info("Evaluating")
        vectors = self.model.vectors(split.graph)
        predicted = predict_lines(self.model, vectors, self.protocol.lines, partial(found.in_headline, self.consumed))
        results = results_of(split.graph, predicted)
        write_lines(self.out / run_folder.PREDICTIONS, records_of(split.graph, predicted))
        seconds = {"check_seconds": round(checked - began, 2), "evaluate_seconds": round(time.monotonic() - checked, 2)}
        report = {
            "graph": split.graph.name,
            "held_out": split.held_out.model_dump(mode="json"),
            "notes": self._notes(found),
            "leakage": found.verdict,
            "waived": [finding.name for finding in found.findings if finding.outcome == "waived"],
            "cost": self.run.manifest.cost | seconds,
            **vars(results),
        }
        history = json.loads(read_text(self.run.folder / run_folder.HISTORY))
        page = render_page(report, found.as_json(), history, details_of(split, predicted, vectors.relations))
        write_text(self.out / run_folder.PAGE, page)
        write_json(self.out / run_folder.REPORT, report)
        return report

    def ablate(self, reworded: Path | None = None) -> list[dict[str, Any]]:
        table = read_yaml(reworded).validate(RelationTable) if reworded else None
        found = self.check()
        found.require_clean()
        split = self.protocol.split
        rows = ablate(
            self.model, split.graph, split.side, self.protocol.lines, partial(found.in_headline, self.consumed), table
        )
        write_json(self.out / run_folder.ABLATION, rows)
        return rows

    def _notes(self, found: Audit) -> list[str]:
        graph, protocol = self.protocol.graph, self.protocol
        notes = list(self.run.manifest.notes) if self.own_graph else []
        notes += [f"The leakage check is inconclusive. {finding.message}" for finding in found.unchecked]
        notes += [
            f"{finding.subject} is left out of the headline. {finding.message}"
            for finding in found.findings
            if finding.kind == "reworded"
        ]
        measured = set(protocol.asked[TEST].relation.tolist())
        if idle := [graph.relations[index].name for index in self.consumed.test_relations if index not in measured]:
            notes.append(f"Too few edges to measure: {', '.join(idle)}.")
        answered = {each.questions.task.answer_kind for line in protocol.lines for each in line.sets}
        if "label" not in answered and self.only is None:
            notes.append("No classification: that takes test nodes of a type with two or more labels.")
        if "relation" not in answered:
            notes.append("No inference: that takes test edges whose node types fit two or more relations.")
        return notes

"""Sentences that say why the report lacks a row, or a row lacks a relation."""

from collections.abc import Iterator

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.evaluation.predictions import Sheet
from higpt_kit.graph.store import Graph

_NAMED = 8  # relations in a sentence


def omissions(graph: Graph, sheets: list[Sheet]) -> list[str]:
    return list(dict.fromkeys(note for sheet in sheets for note in _omitted(graph, sheet)))


def _omitted(graph: Graph, sheet: Sheet) -> Iterator[str]:
    def names(relations: Array) -> str:
        more = f" and {len(relations) - _NAMED} more" if len(relations) > _NAMED else ""
        return ", ".join(graph.relations[index].name for index in relations[:_NAMED]) + more

    exam, task = sheet.exam, sheet.exam.questions.task
    if task == "classify":
        if not sheet.clean.any():
            yield (
                f"No headline figure for classify: the leakage check left out all {len(sheet.clean):,} questions, "
                "as their answers are given away. Its findings say where."
            )
        return
    true = exam.questions.answer == 0 if task == "judge" else np.ones(len(sheet.clean), bool)
    if len(lost := np.setdiff1d(exam.group[true], exam.group[true & sheet.clean])):
        yield (
            f"No headline figure for {names(lost)}: the leakage check left out every question, "
            "as their answers are given away. Its findings say where."
        )
    if task != "judge":
        return
    if len(unmatched := np.setdiff1d(exam.group[true], exam.group[exam.matched])):
        yield f"No same_range figure for {names(unmatched)}: no test edges can trade targets and become false."
    if sheet.line.name == "seen" and graph.timed:
        shown = np.flatnonzero(sheet.line.contexts[0].edge_counts)
        if len(
            undated := np.setdiff1d(shown, np.union1d(exam.group, graph.edges.relation[~np.isnan(graph.edges.time)]))
        ):
            yield f"Not on the seen line: {names(undated)}. In a dated graph, every undated edge is trained on."

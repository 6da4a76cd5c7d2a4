"""An outside model's predictions, from a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.classic.nodes.problem import Problem
from higpt_kit.classic.nodes.suite import Outcome
from higpt_kit.data.cells import canonical_label, read_numbers
from higpt_kit.data.node_lists import nodes_in
from higpt_kit.data.tables import Table, read_table
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.store import TEST


def _scores(table: Table, classes: list[str]) -> Array:
    if classes and set(classes) <= set(table.columns):
        return np.stack([read_numbers(table, name) for name in classes], axis=1)
    if len(classes) == 2 and "score" in table.columns:
        return read_numbers(table, "score")[:, None] * [0, 1]
    if (name := next((name for name in ("prediction", "answer") if name in table.columns), None)) is None:
        raise InputError(f"{table.path} has no `prediction` column. Add one, or a column of scores for each class.")
    if not classes:
        return read_numbers(table, name)[:, None]
    values, code = table.codes(name)
    values = [canonical_label(value) for value in values]
    known = {each.casefold(): index for index, each in enumerate(classes)}
    for index, value in enumerate(values):
        if value.casefold() not in known:
            table.refuse(code == index, f"{value!r} is not a class. {suggest(value, classes)}")
    return np.eye(len(classes))[np.array([known[value.casefold()] for value in values])[code]]


def read_predictions(path: Path, problem: Problem) -> Outcome:
    """The file must cover every test node. Its name is the row's."""
    table = read_table(path, ["id"], ["type", "prediction", "answer", "score", *problem.classes])
    classes = {name: canonical_label(name) for name in table.columns if canonical_label(name) in problem.classes}
    table = replace(table, columns={classes.get(name, name): cells for name, cells in table.columns.items()})
    graph = problem.graph
    asked = problem.asked[TEST]
    nodes = nodes_in(table, graph.nodes, graph.name, graph.nodes.key(asked[0])[0])
    if (repeated := np.bincount(nodes, minlength=1)[nodes] > 1).any():
        table.refuse(repeated, "this node has more than one row. Keep one.")
    if len(missing := np.setdiff1d(asked, nodes)):
        example = graph.nodes.ids[missing[0]]
        raise InputError(f"{path} lacks {len(missing):,} test nodes, such as {example!r}. Add them.")
    table = table[np.isin(nodes, asked)]
    nodes = nodes[np.isin(nodes, asked)]
    if np.isnan(scores := _scores(table, problem.classes)).any():
        table.refuse(np.isnan(scores).any(axis=1), "a number is missing. Fill it in.")
    return Outcome(path.name.partition(".")[0], scores[np.argsort(nodes)], None, "from a file")

"""A few examples of a new relation or label into a new run, with what they taught and what the old relations lost."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from higpt_kit.arrays import Row
from higpt_kit.data.folder import EDGE_COLUMNS
from higpt_kit.data.tables import SUFFIXES, read_table
from higpt_kit.errors import InputError
from higpt_kit.evaluation.cross_validation import cross_validate
from higpt_kit.evaluation.predictions import Predictions, predict_lines
from higpt_kit.evaluation.rows import results_of
from higpt_kit.files import read_text
from higpt_kit.graph.record import Record, Recorder
from higpt_kit.graph.relations import Entry
from higpt_kit.graph.store import TRAIN, Graph
from higpt_kit.inference.asking import Resolver, parse_question
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.runs import run_folder
from higpt_kit.runs.additions import Additions
from higpt_kit.runs.run_folder import Run
from higpt_kit.runs.save import derived_run, save_language
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.training.few_shot import tuned_on

MAX_EXAMPLES = 10_000


def _given(path: Path) -> list[tuple[str, Any]]:
    """Each example with its place: the rows of an edge table, or the objects of a JSON Lines file."""
    if path.name.lower().endswith(SUFFIXES):
        table = read_table(path, *EDGE_COLUMNS)
        rows = zip(
            table.lines(np.arange(len(table))),
            *(table.columns[name].to_pylist() for name in EDGE_COLUMNS[0]),
            strict=True,
        )
        return [
            (f"{path}, line {line}", {"source": [a, source], "relation": name, "target": [b, target]})
            for line, a, name, b, source, target in rows
        ]
    found = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            found += [(f"{path}, line {number}", dict(json.loads(line)))] if line.strip() else []
        except ValueError, TypeError:
            raise InputError(f"{path}, line {number}: not a JSON object. Write one example a line.") from None
    return found


def read_examples(path: Path, graph: Graph) -> Additions:
    """An example is an edge, or a question with its `answer`."""
    resolver = Resolver(graph, load_tasks())
    edges = []
    labels = []
    given = _given(path)
    if not 0 < len(given) <= MAX_EXAMPLES:
        raise InputError(
            f"{path} has {len(given):,} examples. Give from 1 to {MAX_EXAMPLES:,}; with more, train with start_from."
        )
    for place, example in given:
        answer = example.get("answer", example.get("label"))
        try:
            if "node" in example:
                if answer is None:
                    raise InputError("an example of a label needs `answer`.")
                asked = resolver(parse_question({"task": "classify", "node": example["node"], "candidates": [answer]}))
                nodes = [asked.source]
            else:
                if "relation" in example and str(answer).lower() not in ("none", "yes", "true"):
                    raise InputError("only true edges are examples. Remove it.")
                asked = resolver(parse_question({"relation": answer} | example | {"task": "judge"}))
                nodes = [asked.source, asked.target]
            if max(nodes) >= len(graph.nodes):
                raise InputError("an example must be about nodes of the graph. Add the node there.")
            if "node" in example:
                label = (*graph.labels, *asked.candidates.new_labels)[asked.candidates.indices[0]]
                labels.append((graph.nodes.key(asked.source), label.name))
            elif graph.fits(*map(np.array, (asked.source, asked.relation, asked.target))):
                edges.append(
                    (graph.nodes.key(asked.source), graph.relations[asked.relation].name, graph.nodes.key(asked.target))
                )
            else:
                raise InputError("the relation does not link such types. Swap the ends, or change its entry.")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    entries = {
        name: Entry(**graph.relations[graph.relation_index[name]].model_dump(exclude={"name"})) for _, name, _ in edges
    }
    return Additions.model_validate({"relations": entries, "edges": edges, "labels": labels})


def adapt(run: Run, graph: Graph, examples: Path, out: Path) -> list[dict[str, Any]]:
    """Write the new run. Return rows for the examples and for the seen line, with `before` and the paired `change`.

    The examples join every context that the new run reads. With `adapt.steps`, the adapter is tuned on them too.
    """
    added = read_examples(examples, graph)
    evaluation = Evaluation(run, added.join(graph), out)
    graph = evaluation.protocol.graph
    model = evaluation.model
    recorder = Recorder()
    edges = added.edges_in(graph)
    nodes = np.array([graph.nodes.find(*key) for key, _ in added.labels], dtype=np.int64)
    vectors = model.vectors(graph)
    if not run.config.adapt.steps:  # then the LLM is as it was, and follows the graph heads
        model = model.asking_llm(0)
    with derived_run(run, out, added) as folder:
        taught = list(cross_validate(model, evaluation.graph, vectors, edges, nodes))
        tuned = model
        if run.config.adapt.steps:
            known = graph.edges[(evaluation.protocol.side == TRAIN) & (graph.edges.split == TRAIN)]
            context = added.join(graph.with_edges(known).with_labels(graph.label_split == TRAIN))
            tuned = tuned_on(model, context, vectors, edges, nodes, recorder.tap("adapt", whole_table=False))
            shutil.rmtree(folder / run_folder.RECORD)
            recorder.finish().after(Record.load(run.folder / run_folder.RECORD)).save(folder / run_folder.RECORD)
            save_language(folder, tuned.language())
        lines = [line for line in evaluation.protocol.lines if line.name == "seen"]
        without = ~np.isin(np.arange(len(graph.nodes)), nodes)
        hidden = [replace(line, contexts=[line.contexts[0].with_labels(without)]) for line in lines]
        shown = [replace(line, contexts=[added.join(line.contexts[0])]) for line in lines]
        before = predict_lines(model, vectors, hidden, controls=False)
        after = predict_lines(tuned, vectors, shown, controls=False)
    return taught + [row for old, new in zip(before, after, strict=True) for row in _changes(graph, old, new)]


def _changes(graph: Graph, old: Predictions, new: Predictions) -> Iterator[Row]:
    def kind(row: Row) -> tuple[str | None, ...]:
        return row["metric"], row.get("negatives"), row.get("direction"), row["questions"]

    for system, asked in (("graph", new.clean), ("llm", new.sampled)):
        if asked.any() and system in new.outcomes:
            scores = {"graph": new.outcomes[system], "before": old.outcomes[system]}
            results = results_of(graph, [Predictions(new.line, new.asked, asked, asked & False, scores)])
            rows = {(row["system"], *kind(row)): row for row in results.rows}
            for change in results.differences:
                extra = {
                    "before": rows["before", *kind(change)]["value"],
                    "change": {key: change[key] for key in ("value", "low", "high")},
                }
                yield rows["graph", *kind(change)] | {"system": system} | extra

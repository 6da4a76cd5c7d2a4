"""Is the LLM worth it here? The classic models, a trained run and outside models, on the same test nodes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from higpt_kit.arrays import Array
from higpt_kit.classic.nodes.inputs import Inputs
from higpt_kit.classic.nodes.predictions import read_predictions
from higpt_kit.classic.nodes.problem import Problem, pose
from higpt_kit.classic.nodes.suite import Outcome, chosen_models, run_suite
from higpt_kit.config import Config, TextSettings
from higpt_kit.config.classic import BaselineSettings
from higpt_kit.data.frames import write_tables
from higpt_kit.data.plain import read_graph
from higpt_kit.errors import InputError
from higpt_kit.evaluation.cost_plot import cost_plot
from higpt_kit.evaluation.page import render
from higpt_kit.evaluation.summary import standings
from higpt_kit.features.text_encoder import TextEncoder, encoder_for
from higpt_kit.files import atomic, require_new, write_json, write_text
from higpt_kit.graph.store import SPLITS, TEST, TRAIN, UNSET, Graph
from higpt_kit.progress import log
from higpt_kit.tasks.metrics import measured
from higpt_kit.yamlfile import keywords


def _text(graph: Graph, settings: BaselineSettings, encoder: TextEncoder | None) -> Array | None:
    if not settings.text_width or not any(graph.nodes.text):
        return None
    text = TextSettings(model=settings.text_model) if settings.text_model else TextSettings()
    encoder = encoder or encoder_for(Config(text=text))
    return encoder.encode([graph.nodes.words(node) for node in range(len(graph.nodes))])


def _constant(problem: Problem) -> Outcome:
    y = problem.y[problem.asked[TRAIN]]
    usual = np.bincount(y, minlength=len(problem.classes)) if problem.classes else [y.mean()]
    return Outcome("constant", np.tile(usual, (len(problem.asked[TEST]), 1)).astype(float), None)


def _report(problem: Problem, outcomes: list[Outcome], settings: BaselineSettings) -> dict[str, Any]:
    graph = problem.graph
    sizes = dict(zip(SPLITS, map(len, problem.asked), strict=True))
    about = {"line": "seen", "task": "classify" if problem.classes else "regress", "split": problem.split}
    rows = [
        about | {"system": each.system, "metric": name} | measured(metric, sizes["test"])
        for each in outcomes
        if each.scores is not None
        for name, metric in problem.metrics(TEST, each.scores).items()
    ]
    kind = graph.nodes.key(problem.asked[TEST][0])[0]
    note = f"Predicting {problem.target} of {kind} nodes under the {problem.split} split: " + ", ".join(
        f"{size:,} {name}" for name, size in sizes.items()
    )
    return {
        "graph": graph.name,
        "rows": rows,
        "systems": [
            {"system": each.system, "seconds": each.seconds, "status": each.status} | each.details for each in outcomes
        ],
        "nodes": sizes,
        "notes": [f"{note}.", *([f"The positive class is {problem.classes[1]}."] if len(problem.classes) == 2 else [])],
        "settings": settings.model_dump(mode="json"),
    }


def _save(folder: Path, problem: Problem, report: dict[str, Any]) -> None:
    nodes = np.flatnonzero(problem.part != UNSET)
    (columns, listed) = standings(report)
    kinds, ids = zip(*map(problem.graph.nodes.key, nodes.tolist()), strict=True)
    page = render(
        "baselines.html.jinja", report=report, columns=columns, listed=listed, plot=cost_plot(columns[0], listed)
    )
    with atomic(folder) as scratch:
        write_json(scratch / "report.json", report)
        write_text(scratch / "report.html", page)
        write_tables(
            scratch / "split.parquet",
            [pa.table({"id": ids, "type": kinds, "split": np.array(SPLITS)[problem.part[nodes]]})],
        )


def compare(
    graph: Graph | str | Path,
    settings: BaselineSettings,
    run: str | Path | None,
    predictions: Sequence[Path],
    out: Path | None,
) -> dict[str, Any]:
    names = chosen_models(settings)
    ours = None
    if out:
        require_new(out)
    if run:
        from higpt_kit.pipeline.run_baseline import RunBaseline

        ours = RunBaseline(run, graph, settings)
    problem = ours.problem if ours else pose(read_graph(graph), settings)
    outside = [read_predictions(path, problem) for path in predictions]
    if len({*names, "constant", *(each.system for each in outside)}) <= len(names) + len(outside):
        raise InputError("A file of predictions has the name of another row. Rename it.")
    log.info("Preparing the inputs")
    inputs = Inputs(problem, settings, _text(problem.graph, settings, ours.encoder if ours else None))
    report = _report(
        problem, [*run_suite(inputs), *(ours.outcomes() if ours else ()), *outside, _constant(problem)], settings
    )
    if out:
        _save(out, problem, report)
    return report


def baselines(
    graph: Graph | str | Path,
    *,
    run: str | Path | None = None,
    predictions: Sequence[str | Path] = (),
    out: str | Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """What `higpt baselines` does, with the same settings. It returns the report, and with `out` also saves it."""
    return compare(
        graph, keywords(BaselineSettings, settings), run, list(map(Path, predictions)), Path(out) if out else None
    )

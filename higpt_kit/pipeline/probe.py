"""The quick check after editing a relation table: three small trainings of the graph side, beside the last result.

It works on the validation view, so choosing wordings by it tells nothing about the test relations or test edges.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from higpt_kit.config import Config, HeldOut
from higpt_kit.errors import InputError
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.evaluation.rows import results_of
from higpt_kit.features.text_encoder import TextEncoder, encoder_for
from higpt_kit.files import read_text, write_json
from higpt_kit.graph.duplicates import families
from higpt_kit.graph.patch import patch_of
from higpt_kit.graph.splits import HOLDOUT_EDGES, make_split, validating
from higpt_kit.graph.store import Graph
from higpt_kit.pipeline.job import Data, load_data
from higpt_kit.pipeline.train import train_graph_side
from higpt_kit.tasks.question_sets import QuestionSet


def _probed(asked: QuestionSet) -> bool:
    """Ranking is left out, as it is slow."""
    return asked.questions.task.reads_graph and asked.questions.task.answer_kind != "node"


def _choose(graph: Graph, encoder: TextEncoder) -> dict[str, str]:
    """The most frequent relation but one, and of the rest the one whose description is nearest another's."""
    family = families(graph)
    texts = encoder.encode([relation.text for relation in graph.relations])
    order = [
        int(index)
        for index in np.argsort(-graph.edge_counts, kind="stable")
        if graph.edge_counts[index] >= HOLDOUT_EDGES
    ]
    free = [index for index in order if family[index] != family[order[0]]]
    if not free:
        return {}
    nearest = np.where(family[:, None] == family, -1, texts @ texts.T).max(axis=1)
    synonym = max(free[1:] or free, key=nearest.__getitem__)
    return {"frequent": graph.relations[free[0]].name, "near-synonym": graph.relations[synonym].name}


def probe(config: Config, path: Path) -> dict[str, Any]:
    """Rows with `value`, `cosine` and, if `path` holds an earlier result, `previous`.

    The same relations are held out again.
    """
    try:
        before = json.loads(read_text(path)) if path.exists() else {"held_out": {}, "rows": []}
        previous = {(row["setting"], row["task"], row["negatives"]): row["value"] for row in before["rows"]}
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is not the result of a probe. Choose another file.") from None
    graph = validating(load_data(config).split)
    encoder = encoder_for(config)
    chosen = _choose(graph, encoder) | {
        kind: name for kind, name in before["held_out"].items() if name in graph.relation_index
    }
    family = families(graph)
    rows = []
    for kind, name in {"seen": "", **chosen}.items():
        kin = [
            other
            for other, own in zip(graph.relation_index, family, strict=True)
            if name and own == family[graph.relation_index[name]]
        ]
        split = make_split(graph, HeldOut(test=tuple(kin)), config.seed)
        lines = [line for line in Protocol(split, config).lines if line.name == ("zero_shot" if name else "seen")]
        model = train_graph_side(config, Data(split, patch_of(split, config.train_edges, config.seed), []), encoder)
        lines = [replace(line, sets=list(filter(_probed, line.sets))) for line in lines]
        found = results_of(graph, predict_lines(model, model.vectors(graph), lines)).rows
        setting = f"{kind}: {name} held out" if name else "seen relations"
        # Of a task's rows, the last is kept: in inference, that among all relations.
        main = {
            (row["task"], row.get("negatives"), row["system"]): row
            for row in found
            if row["main"] and row["questions"] == "headline"
        }
        for (task, negatives, system), row in main.items():
            if system == "graph" and (cosine := main.get((task, negatives, "cosine"))):
                extra = {"cosine": cosine["value"], "previous": previous.get((setting, task, negatives))}
                rows.append(row | {"setting": setting, "negatives": negatives} | extra)
    result = {"held_out": chosen, "rows": rows}
    write_json(path, result)
    return result

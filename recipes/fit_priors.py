"""Fit the heads' priors, and rewrite higpt_kit/priors/ with them and their record. docs/priors.md explains it.

python -m recipes.fit_priors DATA [--ablate]

DATA holds the public graphs that the page lists. With --ablate nothing is fitted: each feature in turn is replaced by
its mean, and the rise in the loss on the benchmarks' training and validation data is printed.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import torch

from higpt_kit import shipped
from higpt_kit.config import load_config
from higpt_kit.data.folder import load_graph
from higpt_kit.features.labels import LABEL_FEATURES
from higpt_kit.features.pairs import PAIR_FEATURES
from higpt_kit.features.priors import PRIORS
from higpt_kit.features.text_encoder import TextEncoder, encoder_for
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.record import Recorder
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import VALID, Graph
from higpt_kit.models.heads import NodeEvidenceHead, PairEvidenceHead
from higpt_kit.tasks.rows import NodeRows, PairRows
from higpt_kit.training.corpus import Source, practice_episodes
from higpt_kit.training.losses import node_loss, pair_losses
from recipes.priors import fitting, invented
from recipes.priors.public import public_graphs
from recipes.priors.record import record_of

RELATION_GRAPHS = 10
LABEL_GRAPHS = 8
QUESTIONS = 200  # of a practice round
ROUNDS = 6  # in which each relation takes every turn: whole, with a few edges and with none


def gather(graph: Graph, encoder: TextEncoder, rounds: int = ROUNDS) -> tuple[PairRows, list[NodeRows]]:
    """The features of practice questions, as training gathers them."""
    config = load_config(None, [f"evidence.episodes={rounds}", f"evidence.edges={QUESTIONS}", "encoder.layers=1"])
    source = Source(graph, Vectors(graph, NodeVectors(graph.nodes, encoder), encoder), config.seed)
    episodes = practice_episodes([source], config, Recorder().tap("priors"))
    return PairRows.join([episode.rows for episode in episodes.pairs]), [episode.rows for episode in episodes.nodes]


def fit(data: Path, encoder: TextEncoder) -> None:
    public = public_graphs(data)
    pool = invented.entities(data)
    related = public + [invented.relation_graph(pool, encoder, number) for number in range(RELATION_GRAPHS)]
    labelled = [graph for graph in public if graph.labels]
    labelled += [invented.label_graph(pool, number) for number in range(LABEL_GRAPHS)]
    PRIORS.update(fitting.fit_labels([rows for graph in labelled for rows in gather(graph, encoder, 2 * ROUNDS)[1]]))

    # `lead_over_rivals` is computed with the weights of the descriptions, so a first pass fits those without it.
    for first_pass in (True, False):
        parts = [gather(graph, encoder)[0] for graph in related]
        for rows in parts if first_pass else ():
            rows.evidence[..., PAIR_FEATURES.index("lead_over_rivals")] = 0
        PRIORS.update(fitting.fit_pairs(parts))
    write(public)


def write(public: list[Graph]) -> None:
    def table(rows: dict) -> str:
        return ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in rows.items())

    tables = ",\n".join(f'"{group}": {{\n{table(rows)}\n}}' for group, rows in PRIORS.items())
    shutil.rmtree(shipped.PRIORS / "record")
    record_of(public).save(shipped.PRIORS / "record")
    (shipped.PRIORS / "weights.json").write_text(f"{{\n{tables}\n}}\n", encoding="utf-8")


def _loss(head: torch.nn.Module, rows: PairRows | NodeRows, features: torch.Tensor) -> float:
    if isinstance(rows, NodeRows):
        return float(node_loss(head(features), rows).mean())
    return sum(float(loss.mean()) for loss in pair_losses(head(features), rows).values())


def _rises(head: torch.nn.Module, rows: PairRows | NodeRows, real: np.ndarray) -> list[float]:
    """For each column, how far the loss rises when it is replaced by its mean."""
    whole = torch.as_tensor(rows.evidence)
    before = _loss(head, rows, whole)
    means = enumerate(rows.evidence[real].mean(axis=0).tolist())
    return [_loss(head, rows, whole.index_fill(-1, torch.tensor(column), mean)) - before for column, mean in means]


@torch.no_grad()
def ablate(data: Path, encoder: TextEncoder) -> None:
    by_pairs = []
    by_labels = []
    for folder in ("wordnet", data / "wiki27k", data / "codex-s", data / "imdb"):
        pairs, nodes = gather(make_split(load_graph(folder), "auto", 0).view(VALID), encoder)
        by_pairs.append(_rises(PairEvidenceHead(), pairs, pairs.real))
        by_labels += [_rises(NodeEvidenceHead(), rows, rows.candidates >= 0) for rows in nodes]
    print("| head | feature | mean rise in loss | greatest rise |\n|---|---|---|---|")
    for head, names, rises in (("pair", PAIR_FEATURES, by_pairs), ("node", LABEL_FEATURES, by_labels)):
        for name, each in zip(names, np.transpose(rises), strict=True):
            print(f"| {head} | {name} | {each.mean():.4f} | {each.max():.4f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ablate", action="store_true")
    args = parser.parse_args()
    (ablate if args.ablate else fit)(args.data, encoder_for(load_config(None, [])))


if __name__ == "__main__":
    main()

"""Hold out links, train xGCN, and measure it beside its baselines."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from higpt_kit.arrays import Array, Row
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.links.baselines import TableModel, popularity, resource_allocation
from higpt_kit.classic.links.embeddings import Embeddings
from higpt_kit.classic.links.holdout import Links, hold_out, rows_of
from higpt_kit.classic.links.relations import LinkRelation, fitted_form, relations_of
from higpt_kit.classic.links.scoring import Scorer, retrieval, sampled_recall
from higpt_kit.classic.links.training import fit_links
from higpt_kit.classic.links.xgcn import fit_xgcn
from higpt_kit.config.classic import EmbedSettings
from higpt_kit.data.plain import read_graph
from higpt_kit.errors import InputError
from higpt_kit.graph.store import Graph
from higpt_kit.progress import log
from higpt_kit.tasks import metrics
from higpt_kit.training.fitting import Fitted
from higpt_kit.yamlfile import keywords

_NOTED_RELATIONS = 10


@dataclass(frozen=True, eq=False)
class _Evaluation:
    """One relation's test links, sought among the very candidates that `Embeddings.recommend` ranks."""

    relation: LinkRelation
    train: sparse.csr_array  # [nodes, nodes], from source to target
    test: sparse.csr_array
    known: sparse.csr_array  # every relation's links, less the test links
    graph: Graph
    settings: EmbedSettings

    def fitted(self, table: Tensor) -> LinkRelation:
        alone = np.count_nonzero(self.graph.edge_counts) == 1
        return self.relation if alone else fitted_form(self.relation, self.train, self.graph.nodes, table)

    def rows(self, system: str, scorer: Scorer) -> Iterator[Row]:
        found: dict[tuple[int | str, str], list[Array]] = defaultdict(list)
        for sources, items in self.relation.candidates(self.graph.nodes, np.flatnonzero(np.diff(self.test.indptr))):
            wanted = rows_of(self.test, sources)
            for metric, values in retrieval(scorer, items, self.known, wanted, self.settings.k).items():
                found["all", metric].append(values)
            if count := self.settings.negatives:
                for metric, values in sampled_recall(scorer, items, self.known, wanted, self.settings.k, count).items():
                    found[count, metric].append(values)
        about = {"line": "seen", "task": "rank", "relation": self.relation.name, "system": system}
        for (negatives, metric), parts in found.items():
            values = np.concatenate(parts)
            measured = metrics.measured(metrics.mean(values), len(values))
            yield about | {"metric": metric, "negatives": negatives} | measured


def _evaluations(graph: Graph, links: Links, known: sparse.csr_array, settings: EmbedSettings) -> list[_Evaluation]:
    """One for each relation. The first is the default: that of the settings, or the largest with test links."""
    masked = known - (links.test + links.test.T).sign()
    found = {
        relation.name: _Evaluation(relation, own * links.train, own * links.test, masked, graph, settings)
        for relation, own in relations_of(graph)
    }
    tested = [name for name, each in found.items() if each.test.nnz]
    default = settings.relation or tested[0]
    if default not in tested:
        raise InputError(
            f"{graph.name} has no test link of a relation {default!r}. Choose among {', '.join(tested)}, or mark "
            f"some of its edges as test in a `split` column."
        )
    return [found.pop(default), *found.values()]


def _notes(default: str, others: list[Row]) -> list[str]:
    """The first metric of the largest other relations, whose rows are those of xGCN and then of popularity."""
    rows = [row for row in others if row["metric"] == others[0]["metric"] and row["negatives"] == "all"]
    return [
        f"They are for {default}, which `higpt recommend` follows by default.",
        *(
            f"With --relation {ours['relation']}, {ours['metric']} is {ours['value']:.3f} for {ours['n']:,} nodes; "
            f"popularity has {popular['value']:.3f}."
            for ours, popular in batched(rows[: 2 * _NOTED_RELATIONS], 2, strict=True)
        ),
    ]


def _cost(system: str, began: float, fitted: Fitted) -> Row:
    trained = {"steps": fitted.steps, "validation": round(fitted.score, 4)} if fitted.kept is not None else {}
    return {"system": system, "seconds": round(time.monotonic() - began, 2), "status": fitted.status} | trained


def _baseline(name: str, links: Links, evaluation: _Evaluation, seconds: float) -> tuple[Row, list[Row]]:
    """Its cost and its rows. One that trains gets `seconds`."""
    settings = evaluation.settings
    began = time.monotonic()
    if name in ("popularity", "resource_allocation"):
        across_types = not evaluation.relation.type_pairs.diagonal().any()
        scorer = popularity(evaluation.train) if name == "popularity" else resource_allocation(links, across_types)
        rows = list(evaluation.rows(name, scorer))
        return _cost(name, began, Fitted()), rows
    torch.manual_seed(settings.seed)
    model = TableModel(links, settings.width, light=name == "lightgcn")
    unbounded = settings.model_copy(update={"epochs": 10**9})
    fitted = fit_links(model, links, unbounded, settings.seed, began + seconds)
    cost = _cost(name, began, fitted)
    if fitted.kept is None:
        return cost, []
    return cost, list(evaluation.rows(name, evaluation.fitted(fitted.kept).scorer(fitted.kept)))


def embed_graph(graph: Graph, settings: EmbedSettings) -> Embeddings:
    """A trained baseline gets as long as xGCN took."""
    links = hold_out(graph, settings.seed, settings.questions)
    known = simple_adjacency(len(graph.nodes), graph.edges.source, graph.edges.target)
    default, *others = _evaluations(graph, links, known, settings)
    log.info("Training xGCN for up to %.0f s on %s links", settings.seconds, f"{links.train.nnz // 2:,}")
    began = time.monotonic()
    ours = fit_xgcn(links, settings, settings.seed, began + settings.seconds)
    if (table := ours.kept) is None:
        raise InputError("xGCN diverged in its first epoch. Lower learning_rate.")
    systems = [_cost("xgcn", began, ours)]
    relations = tuple(each.fitted(table) for each in (default, *others))
    rows = list(default.rows("xgcn", relations[0].scorer(table)))
    other_rows: list[Row] = []
    for evaluation, relation in zip(others, relations[1:], strict=True):
        other_rows += evaluation.rows("xgcn", relation.scorer(table))
        other_rows += evaluation.rows("popularity", popularity(evaluation.train))
    for name in settings.baselines:
        log.info("Measuring %s", name)
        cost, own = _baseline(name, links, default, systems[0]["seconds"])
        systems.append(cost)
        rows += own
    report = {
        "graph": graph.name,
        "links": {"train": links.train.nnz // 2, "valid": links.valid.nnz, "test": links.test.nnz},
        "rows": rows,
        "other_relations": other_rows,
        "systems": systems,
        "notes": _notes(default.relation.name, other_rows) if others else [],
        "settings": settings.model_dump(mode="json"),
    }
    return Embeddings(graph.nodes, table.cpu().numpy(), known, links.is_item, report, relations)


def embed(graph: Graph | str | Path, **settings: Any) -> Embeddings:
    """What `higpt embed` does, with the same settings."""
    return embed_graph(read_graph(graph), keywords(EmbedSettings, settings))

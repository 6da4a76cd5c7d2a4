"""Hold out links, train xGCN, and measure it beside its baselines."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from higpt_kit.classic.fitting import FINISHED, Fitted
from higpt_kit.classic.hops import simple_adjacency
from higpt_kit.classic.links.baselines import TableModel, popularity, resource_allocation
from higpt_kit.classic.links.embeddings import Embeddings
from higpt_kit.classic.links.holdout import Links, hold_out
from higpt_kit.classic.links.scoring import Scorer, by_dot_product, retrieval, sampled_recall
from higpt_kit.classic.links.training import fit_links
from higpt_kit.classic.links.xgcn import fit_xgcn
from higpt_kit.classic.settings import EmbedSettings
from higpt_kit.errors import InputError
from higpt_kit.graph.plain import read_graph
from higpt_kit.graph.store import Graph
from higpt_kit.progress import log
from higpt_kit.tasks import metrics
from higpt_kit.yamlfile import keywords

_UNTRAINED = {"popularity": popularity, "resource_allocation": resource_allocation}


def _rows(system: str, scorer: Scorer, links: Links, settings: EmbedSettings) -> Iterator[dict[str, Any]]:
    given = scorer, links.items, (links.train + links.valid + links.valid.T).tocsr(), links.test, settings.k
    found: dict[Any, Any] = {"all": retrieval(*given)}
    if settings.negatives:
        found[settings.negatives] = sampled_recall(*given, settings.negatives)
    for negatives, figures in found.items():
        for name, values in figures.items():
            about = {"line": "seen", "task": "rank", "system": system, "metric": name, "negatives": negatives}
            yield about | metrics.measured(metrics.mean(values), len(values))


def _cost(system: str, began: float, fitted: Fitted) -> dict[str, Any]:
    trained = {"steps": fitted.steps, "validation": round(fitted.score, 4)} if fitted.kept is not None else {}
    return {"system": system, "seconds": round(time.monotonic() - began, 2), "status": fitted.status} | trained


def embed_graph(graph: Graph, settings: EmbedSettings) -> Embeddings:
    """A trained baseline gets as long as xGCN took."""
    links, began = hold_out(graph, settings.seed, settings.questions), time.monotonic()
    sides = [
        sorted({graph.nodes.types[kind] for kind in set(graph.nodes.type[side].tolist())})
        for side in (~links.is_item, links.is_item)
    ]
    shape = f"{', '.join(sides[0])} to {', '.join(sides[1])}" if links.bipartite else "among all nodes"
    log.info("Training xGCN for up to %.0f s on %s links, %s", settings.seconds, f"{links.train.nnz // 2:,}", shape)
    ours = fit_xgcn(links, settings, settings.seed, began + settings.seconds)
    if ours.kept is None:
        raise InputError("xGCN diverged in its first epoch. Lower learning_rate.")
    systems = [_cost("xgcn", began, ours)]
    rows = list(_rows("xgcn", by_dot_product(ours.kept), links, settings))
    for name in settings.baselines:
        log.info("Measuring %s", name)
        began = time.monotonic()
        if name in _UNTRAINED:
            rows += _rows(name, _UNTRAINED[name](links), links, settings)
            systems.append(_cost(name, began, Fitted(status=FINISHED)))
            continue
        torch.manual_seed(settings.seed)
        model = TableModel(links, settings.width, light=name == "lightgcn")
        unbounded = settings.model_copy(update={"epochs": 10**9})
        fitted = fit_links(model, links, unbounded, settings.seed, began + systems[0]["seconds"])
        systems.append(_cost(name, began, fitted))
        rows += _rows(name, by_dot_product(fitted.kept), links, settings) if fitted.kept is not None else ()
    counts = {"train": links.train.nnz // 2, "valid": links.valid.nnz, "test": links.test.nnz}
    report = {
        "graph": graph.name,
        "links": counts,
        "rows": rows,
        "systems": systems,
        "settings": settings.model_dump(mode="json"),
    }
    known = simple_adjacency(len(graph.nodes), graph.edges.source, graph.edges.target)
    return Embeddings(graph.nodes, ours.kept.cpu().numpy(), known, links.is_item, report)


def embed(graph: Graph | str | Path, **settings: Any) -> Embeddings:
    """What `higpt embed` does, with the same settings."""
    return embed_graph(read_graph(graph), keywords(EmbedSettings, settings))

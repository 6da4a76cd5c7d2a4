"""Trained node vectors: saved, opened, and asked for recommendations."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy import sparse

from higpt_kit.arrays import Array
from higpt_kit.classic.links.scoring import by_dot_product, top_items
from higpt_kit.errors import InputError
from higpt_kit.files import atomic, read_text, require_new, write_json
from higpt_kit.graph.node_lists import Known, find_node
from higpt_kit.graph.store import Nodes

FORMAT = 1
VECTORS, NODES, REPORT = "embeddings.safetensors", "nodes.parquet", "report.json"


@dataclass(frozen=True, eq=False)
class Embeddings:
    nodes: Nodes
    vectors: Array  # [nodes, width]
    known: sparse.csr_array  # every link of the graph, held-out ones too
    is_item: Array  # [nodes]
    report: dict[str, Any]

    def save(self, folder: str | Path) -> None:
        require_new(Path(folder))
        arrays = {
            "vectors": self.vectors,
            "is_item": self.is_item,
            "starts": self.known.indptr,
            "links": self.known.indices,
        }
        with atomic(Path(folder)) as scratch:
            write_json(scratch / REPORT, {"format": FORMAT} | self.report)
            (scratch / VECTORS).write_bytes(save(arrays))
            kinds = pd.Categorical.from_codes(self.nodes.type, self.nodes.types)
            pd.DataFrame({"id": self.nodes.ids, "type": kinds}).to_parquet(scratch / NODES, index=False)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder).expanduser()
        try:
            arrays, listed = load_file(folder / VECTORS), pd.read_parquet(folder / NODES)
            report = json.loads(read_text(folder / REPORT))
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(
                f"{folder} holds no whole embeddings ({error}). Give the --out of `higpt embed`."
            ) from None
        if report.pop("format", FORMAT) > FORMAT:
            raise InputError(f"{folder} is from a newer higpt-kit. Upgrade to open it.")
        size, kinds, links = len(listed), listed["type"].cat, arrays["links"]
        nodes = Nodes(
            listed["id"].tolist(), tuple(kinds.categories), kinds.codes.to_numpy(), [""] * size, np.full(size, np.nan)
        )
        known = sparse.csr_array((np.ones(len(links), np.float32), links, arrays["starts"]), shape=(size, size))
        return cls(nodes, arrays["vectors"], known, arrays["is_item"], report)

    def find(self, nodes: Iterable[Known], flag: str = "") -> Array:
        """Rows of `vectors`. An id that both a user and an item have means the user."""

        def one(given: Known) -> int:
            users = [node for node in self.nodes.by_id.get(str(given), ()) if not self.is_item[node]]
            return users[0] if len(users) == 1 else find_node(self.nodes, given, self.report["graph"], flag)

        return np.array([one(given) for given in nodes], np.int64)

    def recommendations(self, sources: Array | None, k: int) -> Iterator[pd.DataFrame]:
        """In parts. An item of a bipartite graph is recommended users."""
        if k < 1:
            raise InputError(f"k is {k}. Ask for at least one recommendation.")
        bipartite, ids = not self.is_item.all(), np.array(self.nodes.ids, dtype=object)
        sources = np.flatnonzero(~self.is_item | (not bipartite)) if sources is None else sources
        scorer, kinds = by_dot_product(torch.as_tensor(self.vectors)), np.array(self.nodes.types, dtype=object)
        turned = self.is_item[sources] & bipartite
        for chosen, pool in ((sources[~turned], self.is_item), (sources[turned], ~self.is_item)):
            for start in range(0, len(chosen), 20_000):
                top, scores = top_items(scorer, chosen[start : start + 20_000], np.flatnonzero(pool), self.known, k)
                row, rank = np.nonzero(top >= 0)
                source, item = chosen[start + row], top[row, rank]
                asked = {"type": kinds[self.nodes.type[source]], "id": ids[source], "rank": rank + 1}
                found = {"target_type": kinds[self.nodes.type[item]], "target_id": ids[item]}
                yield pd.DataFrame(asked | found | {"score": scores[row, rank].astype(float).round(5)})

    def recommend(self, nodes: Iterable[Known] | None = None, k: int = 10) -> pd.DataFrame:
        """The `k` best new links of some nodes; by default of every node, or of every user."""
        sources = None if nodes is None else self.find([nodes] if isinstance(nodes, str) else nodes)
        return pd.concat([*self.recommendations(sources, k)] or [pd.DataFrame()], ignore_index=True)

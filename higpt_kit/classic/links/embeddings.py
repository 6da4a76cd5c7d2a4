"""Trained node vectors: saved, opened, and asked for recommendations."""

import json
from collections.abc import Iterable, Iterator, Sequence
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
from higpt_kit.classic.links.relations import LinkRelation, unnamed_relation
from higpt_kit.classic.links.scoring import top_items
from higpt_kit.data.node_lists import Known, find_node
from higpt_kit.errors import InputError
from higpt_kit.files import atomic, read_text, require_new, write_json
from higpt_kit.graph.store import Nodes

FORMAT = 2  # format 1 holds no relations
VECTORS = "embeddings.safetensors"
NODES = "nodes.parquet"
REPORT = "report.json"
_SOURCES_A_PART = 20_000


@dataclass(frozen=True, eq=False)
class Embeddings:
    nodes: Nodes
    vectors: Array  # [nodes, width]
    known: sparse.csr_array  # every link of the graph, held-out ones too
    is_item: Array  # [nodes]
    report: dict[str, Any]
    relations: tuple[LinkRelation, ...] = ()  # the default one first

    def save(self, folder: str | Path) -> None:
        require_new(Path(folder))
        arrays = {"vectors": self.vectors, "is_item": self.is_item}
        arrays |= {"starts": self.known.indptr, "links": self.known.indices}
        for index, relation in enumerate(self.relations):
            arrays[f"type_pairs.{index}"] = relation.type_pairs
            if relation.form is not None:
                arrays[f"form.{index}"] = relation.form
        names = [relation.name for relation in self.relations]
        with atomic(Path(folder)) as scratch:
            write_json(scratch / REPORT, {"format": FORMAT, "relations": names} | self.report)
            (scratch / VECTORS).write_bytes(save(arrays))
            kinds = pd.Categorical.from_codes(self.nodes.type, self.nodes.types)
            pd.DataFrame({"id": self.nodes.ids, "type": kinds}).to_parquet(scratch / NODES, index=False)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder).expanduser()
        try:
            arrays = load_file(folder / VECTORS)
            listed = pd.read_parquet(folder / NODES)
            report = json.loads(read_text(folder / REPORT))
        except (OSError, ValueError, SafetensorError) as error:
            advice = "Give the --out of `higpt embed`."
            raise InputError(f"{folder} holds no whole embeddings ({error}). {advice}") from None
        if report.pop("format", FORMAT) > FORMAT:
            raise InputError(f"{folder} is from a newer higpt-kit. Upgrade to open it.")
        size = len(listed)
        kinds = listed["type"].cat
        undated = np.full(size, np.nan)
        nodes = Nodes(listed["id"].tolist(), tuple(kinds.categories), kinds.codes.to_numpy(), [""] * size, undated)
        links = arrays["links"]
        known = sparse.csr_array((np.ones(len(links), np.float32), links, arrays["starts"]), shape=(size, size))
        relations = tuple(
            LinkRelation(name, arrays[f"type_pairs.{index}"], arrays.get(f"form.{index}"))
            for index, name in enumerate(report.pop("relations", ()))
        )
        return cls(nodes, arrays["vectors"], known, arrays["is_item"], report, relations)

    def _choices(self, name: str | None) -> Sequence[LinkRelation]:
        """The relation of that name, or all of them with the default first."""
        if name is None:
            return self.relations or [unnamed_relation(self.nodes, self.known, self.is_item)]
        if not self.relations:
            raise InputError("These embeddings were saved without relations. Run `higpt embed` again to choose one.")
        if not (named := [relation for relation in self.relations if relation.name == name]):
            names = ", ".join(relation.name for relation in self.relations)
            raise InputError(f"{self.report['graph']} has no edge of a relation {name!r}. Choose among {names}.")
        return named

    def find(self, nodes: Iterable[Known], flag: str = "", relation: str | None = None) -> Array:
        """Rows of `vectors`. An id that several types have means the node that the relation starts at."""
        is_source = self._choices(relation)[0].starts_at(self.nodes.type)

        def one(given: Known) -> int:
            sources = [node for node in self.nodes.by_id.get(str(given), ()) if is_source[node]]
            return sources[0] if len(sources) == 1 else find_node(self.nodes, given, self.report["graph"], flag)

        return np.array([one(given) for given in nodes], np.int64)

    def _assigned(self, sources: Array | None, name: str | None) -> list[tuple[LinkRelation, Array]]:
        """Each source follows the first relation that starts at its type, else goes back along one that ends there."""
        choices = self._choices(name)
        left = np.flatnonzero(choices[0].starts_at(self.nodes.type)) if sources is None else sources
        assigned = []
        for relation in (*choices, *(each.reversed() for each in choices)):
            fits = relation.starts_at(self.nodes.type[left])
            assigned.append((relation, left[fits]))
            left = left[~fits]
        if len(left):
            kind, node = self.nodes.key(left[0])
            edges = f"{name} edge" if name else "edge"
            raise InputError(f"Nothing can be recommended to {node!r}: no {edges} has an end of its type, {kind}.")
        return assigned

    def recommendations(self, sources: Array | None, k: int, relation: str | None = None) -> Iterator[pd.DataFrame]:
        """What `recommend` gives, in parts, for rows of `vectors`."""
        if k < 1:
            raise InputError(f"k is {k}. Ask for at least one recommendation.")
        keys = pd.DataFrame({"type": np.array(self.nodes.types, object)[self.nodes.type], "id": self.nodes.ids})
        for along, own in self._assigned(sources, relation):
            scorer = along.scorer(torch.as_tensor(self.vectors))
            for chosen, items in along.candidates(self.nodes, own):
                for start in range(0, len(chosen), _SOURCES_A_PART):
                    top, scores = top_items(scorer, chosen[start : start + _SOURCES_A_PART], items, self.known, k)
                    row, rank = np.nonzero(top >= 0)
                    asked = keys.take(chosen[start + row]).assign(rank=rank + 1).reset_index(drop=True)
                    offered = keys.take(top[row, rank]).add_prefix("target_").reset_index(drop=True)
                    score = scores[row, rank].astype(float).round(5)
                    yield asked.join(offered).assign(score=score, relation=along.name)

    def recommend(self, nodes: Iterable[Known] | None = None, k: int = 10, relation: str | None = None) -> pd.DataFrame:
        """The `k` best new links along a relation, by default the one that the report measures, for some nodes or
        for all that it starts at.
        """
        sources = None if nodes is None else self.find([nodes] if isinstance(nodes, str) else nodes, relation=relation)
        return pd.concat([*self.recommendations(sources, k, relation)] or [pd.DataFrame()], ignore_index=True)

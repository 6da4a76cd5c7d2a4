"""What is recommended along one relation: nodes of its target type, scored by a bilinear form of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from higpt_kit.arrays import Array, groups_of
from higpt_kit.classic.links.scoring import Scorer, by_dot_product
from higpt_kit.data.plain import LINK
from higpt_kit.graph.store import Graph, Nodes

_RIDGE = 1e-2  # of a Gram matrix's mean eigenvalue


@dataclass(frozen=True, eq=False)
class LinkRelation:
    name: str
    type_pairs: Array  # [types, types]: whether it leads from the row's node type to the column's
    form: Array | None = None  # [width, width]: a pair scores source @ form @ target; with None, the dot product

    def reversed(self) -> Self:
        return type(self)(f"^{self.name}", self.type_pairs.T, None if self.form is None else self.form.T)

    def starts_at(self, types: Array) -> Array:
        return self.type_pairs.any(axis=1)[types]

    def scorer(self, table: Tensor) -> Scorer:
        return by_dot_product(table, None if self.form is None else torch.as_tensor(self.form, device=table.device))

    def candidates(self, nodes: Nodes, sources: Array) -> Iterator[tuple[Array, Array]]:
        """The sources of each type, with every node that they may be offered."""
        for kind in np.unique(nodes.type[sources]):
            yield sources[nodes.type[sources] == kind], np.flatnonzero(self.type_pairs[kind, nodes.type])


def link_matrix(size: int, source: Array, target: Array) -> sparse.csr_array:
    """[size, size] of ones, without repeats."""
    return sparse.csr_array((np.ones(len(source), np.float32), (source, target)), shape=(size, size)).sign()


def relations_of(graph: Graph) -> Iterator[tuple[LinkRelation, sparse.csr_array]]:
    """Each relation that has edges, the largest first, with its links from source to target."""
    kind = graph.nodes.type
    for index, rows in sorted(groups_of(graph.edges.relation), key=lambda group: -len(group[1])):
        edges = graph.edges[rows]
        type_pairs = np.zeros((len(graph.nodes.types),) * 2, bool)
        type_pairs[kind[edges.source], kind[edges.target]] = True
        mirrored = edges[graph.symmetric[index] & type_pairs[kind[edges.target], kind[edges.source]]]
        links = link_matrix(len(kind), np.r_[edges.source, mirrored.target], np.r_[edges.target, mirrored.source])
        yield LinkRelation(graph.relations[index].name, type_pairs), links


def unnamed_relation(nodes: Nodes, known: sparse.csr_array, is_item: Array) -> LinkRelation:
    """For embeddings that hold no relations: from users to items if the nodes are those; else from each type to the
    type that it has the most links to.
    """
    each_type = np.eye(len(nodes.types), dtype=bool)
    if is_item.all():
        types = sparse.csr_array(each_type, dtype=np.float32)[nodes.type]
        return LinkRelation(LINK, each_type[(types.T @ known @ types).toarray().argmax(axis=1)])
    item_types = each_type[nodes.type[is_item]].any(axis=0)
    return LinkRelation(LINK, np.outer(~item_types, item_types))


def fitted_form(relation: LinkRelation, links: sparse.csr_array, nodes: Nodes, table: Tensor) -> LinkRelation:
    """The relation with the form that gives its matrix of `links` by least squares, as in RESCAL's update.

    The vectors are trained on all relations as one, so their dot product can't tell `likes` from `dislikes`.
    """
    vectors = table.cpu().numpy()
    if not links.nnz:
        return replace(relation, form=np.eye(vectors.shape[1], dtype=np.float32))
    products = vectors.T @ (links @ vectors)  # [width, width], summed over the links
    form = products
    for side in (relation, relation.reversed()):
        ends = vectors[side.starts_at(nodes.type)].astype(np.float64)
        gram = ends.T @ ends
        form = np.linalg.solve(gram + _RIDGE * np.diag(gram).mean() * np.eye(len(gram)), form).T
    mean_score = (form * products).sum() / links.nnz  # scaled to 1, as it is tiny in a sparse graph
    return replace(relation, form=np.ascontiguousarray(form / mean_score, np.float32))

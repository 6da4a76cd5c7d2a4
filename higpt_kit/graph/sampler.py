"""The neighbour sampler: a quota for each relation, under a cap for each hop."""

from dataclasses import dataclass

import numpy as np

from higpt_kit.arrays import Array, dots, expand, rank_in_group, renumbered
from higpt_kit.config import SamplerSettings
from higpt_kit.graph.adjacency import Adjacency
from higpt_kit.graph.drawing import draw
from higpt_kit.graph.informativeness import informativeness
from higpt_kit.graph.record import Tap


@dataclass(frozen=True)
class Hop:
    """Messages into one layer's nodes, from the nodes of the layer outside it."""

    receiver: Array  # [messages] position in the inner layer, ascending
    sender: Array  # [messages] position in the outer layer
    edge_type: Array  # [messages] as seen from the receiver
    own: Array  # [inner nodes] each one's position in the outer layer


@dataclass(frozen=True)
class Neighbourhoods:
    nodes: Array  # the outermost layer
    hops: list[Hop]  # outermost first
    asked: Array  # each asked node's position in the innermost layer
    label: Array  # [nodes] the labels that the sampled graph shows, or -1

    def select(self, which: Array) -> Neighbourhoods:
        """The neighbourhoods of some of the asked nodes, at a cost that does not depend on the graph's size."""
        layer, asked = np.unique(self.asked[which], return_inverse=True)
        hops = []
        for hop in reversed(self.hops):
            first = np.searchsorted(hop.receiver, layer)
            receiver, step = expand(np.searchsorted(hop.receiver, layer, side="right") - first)
            kept = first[receiver] + step
            inner = len(layer)
            layer, position = np.unique(np.concatenate([hop.own[layer], hop.sender[kept]]), return_inverse=True)
            hops.append(Hop(receiver, position[inner:], hop.edge_type[kept], position[:inner]))
        return Neighbourhoods(self.nodes[layer], hops[::-1], asked, self.label[layer])


class Sampler:
    """A node's neighbours depend on the seed, the node and its cut-off, and never on what else is in the batch."""

    def __init__(
        self,
        adjacency: Adjacency,
        settings: SamplerSettings,
        seed: int,
        tap: Tap | None = None,
        statistics: Adjacency | None = None,
    ) -> None:
        """The relations' priorities come from `statistics`, by default the adjacency itself."""
        statistics = statistics or adjacency
        self.adjacency = adjacency
        self.settings = settings
        self.seed = seed
        self.tap = tap
        limits = {None: settings.per_relation, "all": settings.per_hop}
        quota = [limits.get(relation.fanout, relation.fanout) for relation in adjacency.graph.relations]  # type: ignore[arg-type]
        self.quota = np.minimum(np.repeat(np.array(quota, dtype=np.int64), 2), settings.per_hop)
        self.priority = informativeness(statistics, settings.informativeness) / np.log(2 + statistics.edge_type_size)
        self.first_group = np.append(0, np.cumsum(np.bincount(adjacency.group_node, minlength=adjacency.size)))
        graph = adjacency.graph
        self.times = np.nan_to_num(graph.edges.time, nan=-np.inf)[adjacency.edge] if graph.timed else np.zeros(0)

    def neighbours(self, nodes: Array, cutoff: Array) -> tuple[Array, Array]:
        """Each sampled neighbour's owner (a position in `nodes`) and adjacency entry; an owner's best come first.

        Only edges from before the owner's cut-off are drawn.
        """
        adjacency = self.adjacency
        graph = adjacency.graph
        counts, entry = draw(
            np.array(nodes, np.int64),
            np.array(cutoff, np.float64),
            np.uint64(self.seed),
            self.settings.per_hop,
            2 if self.settings.drop_sparse else 1,
            (graph.nodes.hashes, adjacency.degree, self.first_group),
            (self.quota, self.priority),
            (adjacency.group_edge_type, adjacency.group_start, adjacency.group_size),
            (adjacency.other, adjacency.edge, self.times),
            graph.edges.weight,
        )
        owner = np.repeat(np.arange(len(nodes)), counts)
        if self.tap:
            self.tap.edges(graph, graph.edges[adjacency.edge[entry]], cutoff[owner])
        return owner, entry

    def reach(self, nodes: Array, cutoff: Array, vectors: Array) -> tuple[Array, Array, Array]:
        """(owner, node, edge type), by owner: the neighbours, and up to `distant` nodes from each of hops 2 and 3.

        Distant nodes are those with the best contribution score, as in ScaleGNN but with the nodes' own `vectors`.
        Each has the edge type of the first step towards it.
        """
        adjacency = self.adjacency
        owner, entry = self.neighbours(nodes, cutoff)
        found = [np.stack([owner, adjacency.other[entry], adjacency.edge_type[entry]])]
        seen = np.append(owner, np.arange(len(nodes))) * adjacency.size + np.append(found[0][1], nodes)
        for _ in range(2 if self.settings.distant else 0):
            via, entry = self.neighbours(found[-1][1], cutoff[found[-1][0]])
            further = np.stack([found[-1][0, via], adjacency.other[entry], found[-1][2, via]])
            keys, first = np.unique(further[0] * adjacency.size + further[1], return_index=True)
            further = further[:, first[~np.isin(keys, seen)]]
            seen = np.append(seen, keys)
            score = dots(vectors, nodes[further[0]], vectors, further[1])
            found.append(further[:, rank_in_group(further[0], -score) < self.settings.distant])
        every = np.hstack(found)
        return tuple(every[:, np.argsort(every[0], kind="stable")])

    def sample(self, nodes: Array, cutoff: Array, depth: int, vectors: Array | None = None) -> Neighbourhoods:
        """With `vectors`, the asked nodes also hear from distant nodes."""
        size = self.adjacency.size
        cutoffs, which = np.unique(cutoff, return_inverse=True)
        layer, asked = np.unique(which * size + nodes, return_inverse=True)
        hops = []
        for number in range(depth):
            which, node = np.divmod(layer, size)
            if number or vectors is None:
                owner, entry = self.neighbours(node, cutoffs[which])
                other, edge_type = self.adjacency.other[entry], self.adjacency.edge_type[entry]
            else:
                owner, other, edge_type = self.reach(node, cutoffs[which], vectors)
            layer, position = renumbered(np.concatenate([layer, (which * size)[owner] + other]))
            hops.append(Hop(owner, position[len(node) :], edge_type, position[: len(node)]))
        return Neighbourhoods(layer % size, hops[::-1], asked, self.adjacency.graph.label[layer % size])

"""Follows relations and rules from given nodes, within a budget, and finds the edges that show a pair."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from higpt_kit.arrays import Array, expand, find
from higpt_kit.errors import InputError
from higpt_kit.graph.property_paths import Chain, Either, PropertyPath, Repeat, Step, parse_path, reverse
from higpt_kit.graph.relations import Rule
from higpt_kit.plans.index import PlanIndex

MAX_COST = 5_000_000  # nodes, edges and pairs that one plan may touch
STEP_COST = 250  # charged for a step however little it touches, which bounds long chains and nested rules
_COPIES_PER_COST = 32  # copying an item of an array is that much cheaper than sorting it

type Witness = list[dict[str, Any]]  # a path, as edges with a source, a relation and a target


class CostError(InputError):
    """A plan or rule would touch more than its budget allows."""


class Pairs(NamedTuple):
    """Distinct pairs in order. Each array is [pairs]."""

    owner: Array  # a position among the nodes that were followed
    end: Array
    paths: Array  # how many link the pair

    def keep(self, mask: Array) -> Pairs:
        return Pairs(self.owner[mask], self.end[mask], self.paths[mask])


class Walker:
    """Sees edges from before the cut-off, and nodes up to it. Work is charged before it is done."""

    def __init__(self, index: PlanIndex, cutoff: float = np.inf, max_cost: int = MAX_COST, cost: int = 0) -> None:
        self.index = index
        self.graph = index.graph
        self.cutoff = cutoff
        self.max_cost = max_cost
        self.cost = cost

    def charge(self, cost: int | np.integer) -> None:
        self.cost += int(cost)
        if self.cost > self.max_cost:
            raise CostError(
                f"this would touch more than {self.max_cost:,} nodes and edges. Start from fewer nodes, or put a "
                "condition before the step through a hub."
            )

    def existing(self, nodes: Array) -> Array:
        self.charge(len(nodes))
        return nodes[~(self.graph.nodes.time[nodes] > self.cutoff)]

    def visible(self, first: Array, count: Array) -> tuple[Array, Array]:
        """(range, entry) for the entries in these ranges that the cut-off leaves."""
        self.charge(count.sum())
        owner, offset = expand(count)
        entry = first[owner] + offset
        if self.cutoff == np.inf:
            return owner, entry
        late = self.graph.edges.time[self.index.edge[entry]] >= self.cutoff
        late |= self.graph.nodes.time[self.index.other[entry]] > self.cutoff
        return owner[~late], entry[~late]

    def follow(self, path: PropertyPath, nodes: Array) -> Pairs:
        self.charge(STEP_COST + len(nodes))
        match path:
            case Step():
                return self._step(path, nodes)
            case Chain(parts):
                pairs = self.follow(parts[0], nodes)
                for part in parts[1:]:
                    pairs = self.extend(pairs, part)
                return pairs
            case Either(parts):
                return self._merge([self.follow(part, nodes) for part in self._distinct(parts)])
            case Repeat(inner):
                return self._closure(inner, nodes)

    def extend(self, pairs: Pairs, path: PropertyPath) -> Pairs:
        middle, place = np.unique(pairs.end, return_inverse=True)
        onward = self.follow(path, middle)
        sizes = np.bincount(onward.owner, minlength=len(middle))
        self.charge(sizes[place].sum())
        row, offset = expand(sizes[place])
        at = (np.cumsum(sizes) - sizes)[place[row]] + offset
        return self._merge([Pairs(pairs.owner[row], onward.end[at], pairs.paths[row] * onward.paths[at])])

    def _keys(self, pairs: Pairs) -> Array:
        return pairs.owner * len(self.graph.nodes) + pairs.end

    def _pairs(self, keys: Array, paths: Array | None = None) -> Pairs:
        owner, end = np.divmod(keys, len(self.graph.nodes))
        return Pairs(owner, end, np.ones(len(keys)) if paths is None else paths)

    def _merge(self, parts: list[Pairs]) -> Pairs:
        keys, place = np.unique(np.concatenate([self._keys(part) for part in parts]), return_inverse=True)
        return self._pairs(keys, np.bincount(place, np.concatenate([part.paths for part in parts]), len(keys)))

    def _distinct(self, options: tuple[PropertyPath, ...]) -> list[PropertyPath]:
        """A symmetric relation is the same option in both directions."""

        def plain(path: PropertyPath) -> PropertyPath:
            symmetric = isinstance(path, Step) and self.graph.symmetric[self.graph.relation_index[path.relation]]
            return Step(path.relation) if isinstance(path, Step) and symmetric else path

        return list(dict.fromkeys(map(plain, options)))

    def _closure(self, path: PropertyPath, nodes: Array) -> Pairs:
        frontier = self.follow(path, nodes)
        seen = self._keys(frontier)
        while len(frontier.end):
            self.charge(len(seen) // _COPIES_PER_COST)
            keys = self._keys(self.extend(frontier, path))
            keys = keys[find(seen, keys) < 0]
            seen = np.insert(seen, np.searchsorted(seen, keys), keys)
            frontier = self._pairs(keys)
        return self._pairs(seen)

    def _entries(self, step: Step, nodes: Array) -> tuple[Array, Array]:
        edge_type = self.index.edge_type(self.index.schema.relation(step.relation), step.backward)
        return self.index.entries(nodes * self.index.edge_types + edge_type)

    def _rule(self, step: Step) -> tuple[Rule | None, tuple[bool, ...]]:
        """A step's rule, and whether to read it backward: both ways for a symmetric relation."""
        relation = self.graph.relations[self.index.schema.relation(step.relation)]
        return relation.rule, (False, True) if relation.symmetric else (step.backward,)

    def _step(self, step: Step, nodes: Array, among: Array | None = None) -> Pairs:
        """Ends that are not `among` these nodes may be left out."""
        owner, entry = self.visible(*self._entries(step, nodes))
        pairs = Pairs(owner, self.index.other[entry], np.ones(len(entry)))
        rule, directions = self._rule(step)
        if rule:
            ends = self.index.schema.ends(step.relation)
            derived = [self._derive(rule, ends, backward, nodes, among) for backward in directions]
            pairs = self._pairs(np.unique(np.concatenate([self._keys(part) for part in (pairs, *derived)])))
            pairs = pairs.keep(nodes[pairs.owner] != pairs.end)
        if step.type:
            pairs = pairs.keep(self.index.schema.only(step.type)[self.graph.nodes.type[pairs.end]])
        return pairs

    def _derive(self, rule: Rule, ends: Array, backward: bool, nodes: Array, among: Array | None) -> Pairs:
        kind = self.graph.nodes.type
        near, far = ends[::-1] if backward else ends
        if rule.path:
            pairs = self.follow(_directed(rule.path, backward), nodes)
            pairs = pairs.keep(pairs.paths >= rule.at_least)
        else:
            others = self.existing(self.index.of_types(far) if among is None else among)
            self.charge(len(nodes) * len(others))
            pairs = self._pairs((np.arange(len(nodes))[:, None] * len(self.graph.nodes) + others).ravel())
        pairs = pairs.keep(near[kind[nodes[pairs.owner]]] & far[kind[pairs.end]])
        if rule.unless:
            excepted = self.follow(_directed(rule.unless, backward), nodes)
            pairs = pairs.keep(find(self._keys(excepted), self._keys(pairs)) < 0)
        return pairs

    def reaches(self, step: Step, node: int, others: Array) -> Array:
        """[others]: whether a step leads there. An `unless` rule need not list all its ends to tell."""
        return find(self._step(step, np.array([node]), np.unique(others)).end, others) >= 0

    def _ends(self, path: PropertyPath, node: int) -> Array:
        return self.follow(path, np.array([node])).end

    def witnesses(self, path: PropertyPath, start: int, end: int) -> Iterator[Witness]:
        """The paths between a pair that `path` is known to link. A rule that is only `unless` shows no edge."""
        match path:
            case Step():
                yield from self._step_witnesses(path, start, end)
            case Chain(parts):
                rest = Chain(parts[1:]) if len(parts) > 2 else parts[1]
                for middle in np.intersect1d(self._ends(parts[0], start), self._ends(reverse(rest), end)).tolist():
                    for head in self._part_witnesses(parts[0], start, middle):
                        yield from (head + tail for tail in self._part_witnesses(rest, middle, end))
            case Either(parts):
                for part in self._distinct(parts):
                    if end in self._ends(part, start):
                        yield from self._part_witnesses(part, start, end)
            case Repeat(inner):
                yield self._shortest(inner, start, end)

    def _part_witnesses(self, path: PropertyPath, start: int, end: int) -> Iterator[Witness]:
        """A step along another rule counts as one path, so it shows one."""
        return islice(self.witnesses(path, start, end), 1 if isinstance(path, Step) else None)

    def _step_witnesses(self, step: Step, start: int, end: int) -> Iterator[Witness]:
        first, count = self._entries(step, np.array([start]))
        offset = find(self.index.other[first[0] : first[0] + count[0]], np.array([end]))
        for edge in self.index.edge[self.visible(first + offset, (offset >= 0).astype(int))[1]].tolist():
            edges = self.graph.edges
            source = self.graph.nodes.key(edges.source[edge])
            target = self.graph.nodes.key(edges.target[edge])
            yield [{"source": source, "relation": self.graph.relations[edges.relation[edge]].name, "target": target}]
            return
        rule, directions = self._rule(step)
        assert rule is not None
        ends = self.index.schema.ends(step.relation)
        for backward in directions:
            if end in self._derive(rule, ends, backward, np.array([start]), np.array([end])).end:
                yield from self.witnesses(_directed(rule.path, backward), start, end) if rule.path else [[]]
                return

    def _shortest(self, path: PropertyPath, start: int, end: int) -> Witness:
        parents: dict[int, int] = {}
        frontier = np.array([start])
        while end not in parents:
            pairs = self.follow(path, frontier)
            reached = dict(zip(pairs.end.tolist(), frontier[pairs.owner].tolist(), strict=True))
            new = {node: parent for node, parent in reached.items() if node not in parents}
            parents |= new
            frontier = np.array(list(new), np.int64)
        witness: Witness = []
        while True:
            witness = next(self.witnesses(path, parents[end], end)) + witness
            end = parents[end]
            if end == start:
                return witness


def _directed(text: str, backward: bool) -> PropertyPath:
    return reverse(parse_path(text)) if backward else parse_path(text)

"""Which node types each relation links, rules included. Sets of types are masks, [types]."""

from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.property_paths import Chain, Either, PropertyPath, Repeat, Step, format_path, parse_path, reverse
from higpt_kit.graph.store import Graph

MAX_RULE_DEPTH = 8  # of rules that use rules


class RuleError(InputError):
    """A rule can't be run on this graph. `relation` names it, so that a loader can add the file and line."""

    def __init__(self, relation: str, cause: str) -> None:
        super().__init__(f"the rule of {relation!r}: {cause}")
        self.relation = relation


class Schema:
    """A rule is checked when it is first used, so one that names a hidden relation does not stop the others."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.any_type = np.ones(len(graph.nodes.types), bool)
        self.has_rule = np.array([relation.rule is not None for relation in graph.relations], bool)
        self._rule_ends: dict[str, Array] = {}
        self._depths: dict[str, int] = {}

    @cached_property
    def inverses(self) -> list[tuple[int, int]]:
        """The pairs of relations that the table declares inverse, in both orders."""
        index = self.graph.relation_index
        declared = {(index[each.name], index[each.inverse]) for each in self.graph.relations if each.inverse in index}
        return sorted(declared | {(second, first) for first, second in declared})

    @cached_property
    def stored_ends(self) -> Array:
        """[2, relations, types]: the end types of the relations that have edges, or whose inverse has."""
        own = self.graph.end_types & (self.graph.edge_counts > 0)[:, None]
        ends = own.copy()
        for relation, inverse in self.inverses:
            ends[:, relation] |= own[::-1, inverse]
        return ends

    def relation(self, name: str) -> int:
        if name not in self.graph.relation_index:
            raise InputError(f"there is no relation {name!r}. {suggest(name, self.graph.relation_index)}")
        return self.graph.relation_index[name]

    def only(self, kind: str) -> Array:
        types = self.graph.nodes.types
        if kind not in types:
            raise InputError(f"there is no node type {kind!r}. {suggest(kind, types)}")
        return np.arange(len(types)) == types.index(kind)

    def show(self, types: Array) -> str:
        return " or ".join(self.graph.nodes.types[kind] for kind in np.flatnonzero(types))

    def ends(self, name: str) -> Array:
        """[2, types]: what may be a relation's source, and its target."""
        relation = self.relation(name)
        if self.graph.relations[relation].rule is None:
            stored = self.stored_ends[:, relation]
            return stored if stored.any() else self.graph.end_types[:, relation]
        if name not in self._rule_ends:
            self._depth(name, ())
            try:
                self._rule_ends[name] = self._derive_ends(relation)
            except RuleError:
                raise
            except InputError as error:
                raise RuleError(name, str(error)) from None
        return self._rule_ends[name]

    def _depth(self, name: str, users: tuple[str, ...]) -> int:
        """How deeply the rule of `name` nests. `users` are the rules that led here."""
        if name not in self.graph.relation_index:
            raise RuleError(users[-1], f"there is no relation {name!r}. {suggest(name, self.graph.relation_index)}")
        rule = self.graph.relations[self.relation(name)].rule
        if rule is None:
            return 0
        if name in users:
            cycle = " uses ".join([*users[users.index(name) :], name])
            raise RuleError(name, f"it depends on itself: {cycle}. To repeat a step, write + after it.")
        if len(users) + self._depths.get(name, 1) > MAX_RULE_DEPTH:
            raise RuleError(users[0], f"its rules nest more than {MAX_RULE_DEPTH} deep. Write some of them out.")
        if name not in self._depths:
            self._depths[name] = 1 + max(self._depth(used, (*users, name)) for used in rule.uses)
        return self._depths[name]

    def _derive_ends(self, index: int) -> Array:
        relation = self.graph.relations[index]
        assert relation.rule is not None
        paths = [parse_path(text) for text in (relation.rule.path, relation.rule.unless) if text]
        for path in paths:
            self._require_meeting(path)
        ends = self._path_ends(paths[0]) | self.stored_ends[:, index]
        for side, declared in enumerate((relation.source, relation.target)):
            if declared:
                ends[side] = np.isin(self.graph.nodes.types, declared)
        for path in paths:
            if not (self._flow(path, ends[0]) & ends[1]).any():
                linked = self._path_ends(path)
                raise InputError(
                    f"{format_path(path)} leads from {self.show(linked[0])} to {self.show(linked[1])}, but the "
                    f"relation leads from {self.show(ends[0])} to {self.show(ends[1])}."
                )
        return ends | ends[::-1] if relation.symmetric else ends

    def _path_ends(self, path: PropertyPath) -> Array:
        return np.stack([self._flow(reverse(path), self.any_type), self._flow(path, self.any_type)])

    def _flow(self, path: PropertyPath, types: Array) -> Array:
        """The types that a path can reach from these."""
        match path:
            case Step(name, backward):
                ends = self.ends(name)
                return ends[1 - backward] & (types & ends[int(backward)]).any()
            case Chain(parts):
                for part in parts:
                    types = self._flow(part, types)
                return types
            case Either(parts):
                return np.logical_or.reduce([self._flow(part, types) for part in parts])
            case Repeat(inner):
                reached = self._flow(inner, types)
                while (new := self._flow(inner, reached) & ~reached).any():
                    reached = reached | new
                return reached

    def _require_meeting(self, path: PropertyPath) -> None:
        if isinstance(path, Step):
            return
        parts = (path.path,) if isinstance(path, Repeat) else path.parts
        for part in parts:
            self._require_meeting(part)
        if not isinstance(path, Either):
            types = self.any_type
            for part in parts * 2 if isinstance(path, Repeat) else parts:
                types = self.after(part, types)

    def after(self, path: PropertyPath, types: Array) -> Array:
        """The types that a path reaches from these, or an error if it can't start there."""
        reached = self._flow(path, types)
        if not reached.any():
            turned = reverse(path)
            hint = f" Did you mean {format_path(turned)}?" if self._flow(turned, types).any() else ""
            starts = self.show(self._flow(turned, self.any_type))
            raise InputError(f"{format_path(path)} starts at {starts}, not at {self.show(types)}.{hint}")
        if isinstance(path, Step) and path.type:
            if not (reached & self.only(path.type)).any():
                raise InputError(f"{format_path(path)} leads to {self.show(reached)}, not to {path.type}.")
            return self.only(path.type)
        return reached

    @cached_property
    def usable_ends(self) -> Array:
        """[2, relations, types]: the end types of the relations with edges or a sound rule, and none for the rest."""
        ends = self.stored_ends.copy()
        for index, relation in enumerate(self.graph.relations):
            if relation.rule:
                try:
                    ends[:, index] = self.ends(relation.name)
                except RuleError:
                    ends[:, index] = False
        return ends


def check_rules(graph: Graph) -> None:
    """Raises a `RuleError` for a cycle, an unknown name, or steps whose types can't meet."""
    schema = Schema(graph)
    for relation in graph.relations:
        if relation.rule:
            schema.ends(relation.name)

"""Running a mapping. Every row is imported or accounted for."""

from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from higpt_kit.arrays import Array, Row
from higpt_kit.data.cells import blanked, find_keys, is_empty, is_null, read_keys, read_labels, read_weights, repeats
from higpt_kit.data.drafting import draft_table
from higpt_kit.data.folder import ACCOUNT, EDGE_COLUMNS, NODE_COLUMNS, assemble, require_one_spelling
from higpt_kit.data.importing.columns import fill, matches, standard_splits, standard_times
from higpt_kit.data.importing.download import fetched, is_url
from higpt_kit.data.importing.mapping import EdgeRule, Join, Mapping, NodeRule, Rule
from higpt_kit.data.tables import Dialect, Table, read_table, squeezed
from higpt_kit.errors import InputError, suggest
from higpt_kit.files import atomic, require_new, write_json, write_lines, write_text
from higpt_kit.graph.relations import UNFINISHED, RelationTable
from higpt_kit.graph.summary import summarise
from higpt_kit.yamlfile import Document, Key, dump_yaml, read_yaml

SET_ASIDE = "set_aside.jsonl"
_MISSHAPEN_REMEDY = " Or give the table `overflow: COLUMN`, or `bad_rows: set_aside`."


def import_graph(path: Path, out: Path, data: str | None = None) -> dict[str, Any]:
    """Write the graph folder `out`, and return the account of it. `data` is where the mapping's files are."""
    require_new(out)
    document = read_yaml(path)
    mapping = document.validate(Mapping)
    stated = mapping.relations
    if isinstance(stated, str):
        stated = read_yaml(path.parent / stated).validate(RelationTable).relations
    importer = Importer(document, mapping, path.parent, data)
    nodes = _stack("nodes", [importer.nodes(rule, ("nodes", index)) for index, rule in enumerate(mapping.nodes)])
    edges = _stack("edges", [importer.edges(rule, ("edges", index)) for index, rule in enumerate(mapping.edges)])
    names = pc.unique(edges.columns["relation"]).to_pylist()
    written = {name: entry.model_dump(mode="json", exclude_defaults=True) for name, entry in stated.items()}
    labels = {"labels": mapping.labels} if mapping.labels else {}
    table = replace(document, data={"relations": dict.fromkeys(names, UNFINISHED) | written} | labels)
    graph = assemble(out.name, nodes, edges, table)
    undescribed = [name for name in names if name not in written]
    drafts = draft_table(graph) if undescribed else {}
    account: Row = {"steps": importer.steps, "set_aside": len(importer.aside)}
    account |= {"repeats_merged": len(edges) - len(graph.edges), "undescribed": undescribed, "graph": summarise(graph)}
    with atomic(out) as folder:
        entries = {name: written.get(name) or drafts[name] for name in graph.relation_index}
        write_text(folder / "relations.yaml", dump_yaml({"relations": entries} | labels))
        pyarrow.parquet.write_table(pa.table(nodes.columns), folder / "nodes.parquet")
        pyarrow.parquet.write_table(pa.table(edges.columns), folder / "edges.parquet")
        if importer.aside:
            write_lines(folder / SET_ASIDE, importer.aside)
        write_json(folder / ACCOUNT, account)
    return account


def _stack(name: str, parts: list[pa.Table]) -> Table:
    table = pa.concat_tables(parts, promote_options="default")
    return Table(Path(f"the imported {name}"), {key: pc.fill_null(table[key], "") for key in table.column_names})


class Importer:
    def __init__(self, document: Document, mapping: Mapping, home: Path, data: str | None) -> None:
        self.document = document
        self.mapping = mapping
        base = mapping.base or "."
        self.base = data or (base if is_url(base) else str(home / Path(base).expanduser()))
        self.steps: list[Row] = []
        self.aside: list[Row] = []
        self.ids: dict[str, pa.ChunkedArray] = {}  # by node type
        needs: dict[str, list[str]] = {name: [] for name in mapping.tables}
        uses = [(("edges", index), rule.table, rule.columns()) for index, rule in enumerate(mapping.edges)]
        for index, rule in enumerate(mapping.nodes):
            uses.append((("nodes", index), rule.table, rule.columns()))
            uses += [(("nodes", index), join.table, [join.on, *join.take]) for join in rule.join]
        for key, name, columns in uses:
            if name not in needs:
                raise InputError(f"{document.where(*key)}: {name!r} is not under `tables`. {suggest(name, needs)}")
            needs[name] += columns
        self.tables = {name: self._read(name, columns) for name, columns in needs.items()}

    def _read(self, name: str, columns: list[str]) -> Table:
        source = self.mapping.tables[name]
        encoding = source.encoding or self.mapping.encoding
        separator = {"tab": "\t", "space": " "}.get(source.separator or "", source.separator)
        lenient = source.bad_rows == "set_aside"
        dialect = Dialect(encoding, separator, source.columns, source.quotes, source.overflow, lenient)
        required = list(dict.fromkeys([*columns, *filter(None, [source.overflow])]))
        keys = [join.on for rule in self.mapping.nodes if rule.table == name for join in rule.join]
        try:
            with fetched(self.base, source.path) as path:
                table = read_table(path, required, keys, dialect)
        except InputError as error:
            remedy = _MISSHAPEN_REMEDY if " fields, but " in str(error) else ""
            raise InputError(f"{error}{remedy} (table {name!r}, {self.document.where('tables', name)})") from None
        for line, cells in table.misshapen:
            self._set_aside(name, line, "wrong number of fields", cells)
        self._count(name, "read", len(table), {"set aside: wrong number of fields": len(table.misshapen)})
        if markers := self.mapping.missing if source.missing is None else source.missing:
            return replace(table, columns={key: blanked(column, markers) for key, column in table.columns.items()})
        return table

    def _set_aside(self, table: str, line: int, reason: str, cells: list[str]) -> None:
        self.aside.append({"file": self.mapping.tables[table].path, "line": line, "reason": reason, "row": cells})

    def _count(self, table: str, makes: str, kept: int, rest: dict[str, int]) -> None:
        """`rest` counts the other rows, by why they were left."""
        rest = {why: int(count) for why, count in rest.items() if count}
        rows = kept + sum(rest.values())
        self.steps.append({"table": table, "makes": makes, "rows": rows, "kept": kept, "rest": rest})

    def nodes(self, rule: NodeRule, key: Key) -> pa.Table:
        whole = self._joined(rule, key)
        table, times = _selected(rule, whole)
        ids = read_keys(table, rule.id)
        earlier = self.ids.get(rule.type, pa.chunked_array([], pa.string()))
        empty = is_empty(ids)
        repeated = ~empty & (repeats(ids) | pc.is_in(ids, earlier).to_numpy())
        kept = ~(empty | repeated)
        if not rule.distinct:
            remedy = f"Fix the rows, or keep the first of each with `distinct: true` at {self.document.where(*key)}."
            table.refuse(~kept, lambda row: f"the id {table.cell(rule.id, row)!r} is empty or repeated. {remedy}")
        ids = ids.filter(kept)
        self.ids[rule.type] = pa.chunked_array([*earlier.chunks, *ids.chunks], pa.string())
        rest = {"filtered out": len(whole) - len(table), "no id": empty.sum(), "repeated id": repeated.sum()}
        self._count(rule.table, f"{rule.type} nodes", len(ids), rest)
        columns = {"id": ids, "type": pa.repeat(rule.type, len(ids))} | self._described(rule, table[kept])
        return pa.table(columns | {name: cells.filter(kept) for name, cells in times.items()})

    def _described(self, rule: NodeRule, table: Table) -> dict[str, Any]:
        """A node rule's columns of words, labels and features."""
        columns = {"text": pc.utf8_ltrim(fill(table, rule.text or rule.name or ""), ".,;: ")}
        if rule.name:
            columns["name"] = fill(table, rule.name)
        if aliases := [blanked(table.columns[name]) for name in rule.aliases]:
            columns["aliases"] = pc.utf8_trim(pc.binary_join_element_wise(*aliases, "|"), "|")
        if rule.label:
            labels, code = read_labels(table, rule.label, self.mapping.labels.get(rule.type, {}))
            require_one_spelling(table, "the label", labels, code)
            columns["label"] = pa.array(["", *labels]).take(code + 1)
        if rule.split:
            columns["split"] = standard_splits(table, rule.split)
        reserved = {squeezed(name) for names in NODE_COLUMNS for name in names}
        for name in rule.features:
            columns[f"{name} value" if squeezed(name) in reserved else name] = table.columns[name]
        return columns

    def _joined(self, rule: NodeRule, key: Key) -> Table:
        table = self.tables[rule.table]
        for index, join in enumerate(rule.join):
            side = self.tables[join.table]
            found = _side_rows(table, side, rule, join, self.document.where(*key, "join", index))
            at = pa.array(found, mask=found < 0)
            taken = {name: pc.fill_null(side.columns[name].take(at), "") for name in join.take}
            table = replace(table, columns=table.columns | taken)
            used = pc.count_distinct(at).as_py()
            self._count(join.table, f"text for {rule.type} nodes", used, {"of no node": len(side) - used})
        return table

    def edges(self, rule: EdgeRule, key: Key) -> pa.Table:
        ends = {"source": rule.source, "target": rule.target}
        for side, end in ends.items():
            if end.type not in self.ids:
                place = self.document.where(*key, side)
                raise InputError(f"{place}: no node rule makes {end.type!r}. {suggest(end.type, self.ids)}")
        table, times = _selected(rule, self.tables[rule.table])
        found = {side: find_keys(table.columns[end.id], self.ids[end.type]) for side, end in ends.items()}
        empty = is_empty(fill(table, rule.relation))
        for side, end in ends.items():
            empty = empty | (found[side] < 0) & is_null(table.columns[end.id])
        unknown = ~empty & ((found["source"] < 0) | (found["target"] < 0))
        kept = ~(empty | unknown)
        if rule.unknown_ends == "set_aside":
            lost = zip(table.lines(np.flatnonzero(~kept)), pa.table(table[~kept].columns).to_pylist(), strict=True)
            for (line, row), cause in zip(lost, np.where(empty[~kept], "empty", "unknown"), strict=True):
                self._set_aside(rule.table, line, f"{cause} end of {rule.relation}", list(row.values()))
        elif unknown.any():
            end = rule.source if found["source"][unknown.argmax()] < 0 else rule.target
            remedy = f"Add the node, or put `unknown_ends: set_aside` in the rule at {self.document.where(*key)}."
            table.refuse(unknown, lambda row: f"{end.id} {table.cell(end.id, row)!r} is no {end.type}. {remedy}")
        rest = {"filtered out": len(self.tables[rule.table]) - len(table), "empty end": empty.sum()}
        table = table[kept]
        self._count(rule.table, f"{rule.relation} edges", len(table), rest | {"set aside: unknown end": unknown.sum()})
        names, code = replace(table, columns={"relation": fill(table, rule.relation)}).codes("relation")
        relation = pa.array([self.mapping.rename.get(name, name) for name in names], pa.string()).take(code)
        kinds = [pa.repeat(end.type, len(table)) for end in ends.values()]
        ids = [self.ids[end.type].take(found[side][kept]) for side, end in ends.items()]
        columns = dict(zip(EDGE_COLUMNS[0], [kinds[0], relation, kinds[1], *ids], strict=True))
        columns |= {name: cells.filter(kept) for name, cells in times.items()}
        if rule.split:
            columns["split"] = standard_splits(table, rule.split)
        if rule.weight:
            columns["weight"] = pa.array(read_weights(table, rule.weight)).cast(pa.string())
        return pa.table(columns)


def _selected(rule: Rule, table: Table) -> tuple[Table, dict[str, pa.Array]]:
    """The rows that the rule takes, and its columns of times for them."""
    kept = reduce(np.logical_and, (matches(table, each) for each in rule.where), np.ones(len(table), bool))
    named = {"time": rule.time, "label_time": rule.label_time if isinstance(rule, NodeRule) else None}
    # Read before any filter, as the whole column shows whether day or month comes first.
    return table[kept], {name: standard_times(table, column).filter(kept) for name, column in named.items() if column}


def _side_rows(table: Table, side: Table, rule: NodeRule, join: Join, place: str) -> Array:
    """[rows]: the side file's row for each, or -1. Without `by`, the key is the id or the column named as `on` is."""
    cause = "is there twice, so its text is ambiguous. Keep one."
    side.refuse(repeats(side.columns[join.on]), lambda row: f"{side.cell(join.on, row)!r} {cause}")
    names = [join.by] if join.by else [name for name in (rule.id, join.on) if name in table.columns]
    readings = [find_keys(table.columns[name], side.columns[join.on]) for name in names]
    first, *other = [found for found in readings if (found >= 0).any()] or readings[:1]
    if other and (first != other[0]).any():
        raise InputError(
            f"{place}: {join.on} of {join.table} could be matched to {names[1]} of {rule.table}, as a foreign key, or "
            f"to the id, {names[0]}, and the results differ. Add `by: {names[1]}` or `by: {names[0]}` to the join."
        )
    return first

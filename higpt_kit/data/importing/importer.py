"""Running a mapping. Every row is imported or accounted for."""

from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from higpt_kit.arrays import Array
from higpt_kit.data.cells import find_keys, is_null, read_keys
from higpt_kit.data.drafting import draft_table
from higpt_kit.data.folder import ACCOUNT, EDGE_COLUMNS, NODE_COLUMNS, assemble
from higpt_kit.data.importing.columns import (
    fill,
    matches,
    standard_aliases,
    standard_labels,
    standard_splits,
    standard_times,
    standard_weights,
)
from higpt_kit.data.importing.download import download, is_url
from higpt_kit.data.importing.mapping import EdgeRule, Join, Mapping, NodeRule, Rule
from higpt_kit.data.tables import Dialect, Table, read_table, squeezed
from higpt_kit.errors import InputError, suggest
from higpt_kit.files import atomic, require_new, scratch_folder, write_json, write_lines, write_text
from higpt_kit.graph.relations import UNFINISHED, RelationTable
from higpt_kit.graph.summary import summarise
from higpt_kit.yamlfile import Document, dump_yaml, read_yaml

SET_ASIDE = "set_aside.jsonl"


def import_graph(path: Path, out: Path, data: str | None = None) -> dict[str, Any]:
    """Write the graph folder `out`, and return the account of it. `data` is where the mapping's files are."""
    require_new(out)
    document = read_yaml(path)
    mapping = document.validate(Mapping)
    stated = mapping.relations
    if isinstance(stated, str):
        stated = read_yaml(path.parent / stated).validate(RelationTable).relations
    with scratch_folder() as downloads:
        importer = Importer(document, mapping, path.parent, data, downloads)
        nodes, edges = importer.nodes(), importer.edges()
    names = pc.unique(edges["relation"]).to_pylist()
    written = {name: entry.model_dump(mode="json", exclude_defaults=True) for name, entry in stated.items()}
    table = Document(
        document.name,
        {"relations": dict.fromkeys(names, UNFINISHED) | written, "labels": mapping.labels},
        document.places,
    )
    graph = assemble(out.name, _as_table("nodes", nodes), _as_table("edges", edges), table)
    undescribed = [name for name in names if name not in written]
    drafts = draft_table(graph) if undescribed else {}
    account = {
        "steps": importer.steps,
        "set_aside": len(importer.aside),
        "repeats_merged": len(edges) - len(graph.edges),
    }
    account |= {"undescribed": undescribed, "graph": summarise(graph)}
    with atomic(out) as folder:
        entries = {name: written.get(name) or drafts[name] for name in graph.relation_index}
        write_text(
            folder / "relations.yaml",
            dump_yaml({"relations": entries} | ({"labels": mapping.labels} if mapping.labels else {})),
        )
        for name, rows in (("nodes", nodes), ("edges", edges)):
            pyarrow.parquet.write_table(rows, folder / f"{name}.parquet")
        if importer.aside:
            write_lines(folder / SET_ASIDE, importer.aside)
        write_json(folder / ACCOUNT, account)
    return account


def _as_table(name: str, rows: pa.Table) -> Table:
    return Table(Path(f"the imported {name}"), dict(zip(rows.column_names, rows.columns, strict=True)))


class Importer:
    def __init__(self, document: Document, mapping: Mapping, home: Path, data: str | None, downloads: Path) -> None:
        self.document, self.mapping, self.downloads = document, mapping, downloads
        base = mapping.base or "."
        self.base = data or (base if is_url(base) else str(home / Path(base).expanduser()))
        self.steps: list[dict[str, Any]] = []
        self.aside: list[dict[str, Any]] = []
        self.ids: dict[str, pa.ChunkedArray] = {}  # by node type
        needs: dict[str, list[str]] = {name: [] for name in mapping.tables}
        uses = [(("edges", index), rule.table, rule.columns()) for index, rule in enumerate(mapping.edges)]
        for index, rule in enumerate(mapping.nodes):
            uses += [
                (("nodes", index), rule.table, rule.columns()),
                *((("nodes", index), join.table, [join.on, *join.take]) for join in rule.join),
            ]
        for key, name, columns in uses:
            if name not in needs:
                raise InputError(f"{document.where(*key)}: {name!r} is not under `tables`. {suggest(name, needs)}")
            needs[name] += columns
        self.tables = {name: self._read(name, columns) for name, columns in needs.items()}

    def _fetch(self, name: str) -> Path:
        path = self.mapping.tables[name].path
        if not is_url(path) and not is_url(self.base):
            return Path(self.base) / Path(path).expanduser()
        url = path if is_url(path) else f"{self.base.rstrip('/')}/{path}"
        return download(url, self.downloads / str(list(self.mapping.tables).index(name)))

    def _read(self, name: str, columns: list[str]) -> Table:
        source, mapping = self.mapping.tables[name], self.mapping
        separator = {"tab": "\t", "space": " "}.get(source.separator or "", source.separator)
        dialect = Dialect(
            source.encoding or mapping.encoding,
            separator,
            source.columns,
            source.quotes,
            source.overflow,
            source.bad_rows == "set_aside",
        )
        required = list(dict.fromkeys([*columns, *filter(None, [source.overflow])]))
        keys = [join.on for rule in mapping.nodes if rule.table == name for join in rule.join]
        try:
            table = read_table(self._fetch(name), required, keys, dialect)
        except InputError as error:
            remedy = " Or give the table `overflow: COLUMN`, or `bad_rows: set_aside`." * (
                " fields, but " in str(error)
            )
            raise InputError(f"{error}{remedy} (table {name!r}, {self.document.where('tables', name)})") from None
        self.aside += [
            {"file": source.path, "line": line, "reason": "wrong number of fields", "row": cells}
            for line, cells in table.misshapen
        ]
        self._count(
            name,
            "read",
            len(table) + len(table.misshapen),
            len(table),
            {"set aside: wrong number of fields": len(table.misshapen)},
        )
        if markers := mapping.missing if source.missing is None else source.missing:
            table = replace(
                table,
                columns={
                    key: pc.if_else(pc.is_in(column, pa.array(markers)), "", column)
                    for key, column in table.columns.items()
                },
            )
        return table

    def _count(self, table: str, makes: str, rows: int, kept: int, rest: dict[str, int]) -> None:
        self.steps.append(
            {
                "table": table,
                "makes": makes,
                "rows": rows,
                "kept": kept,
                "rest": {why: int(count) for why, count in rest.items() if count},
            }
        )

    def _selected(self, rule: Rule, table: Table) -> tuple[Table, dict[str, pa.Array]]:
        """The rows that the rule takes, and its columns of times and splits for them."""
        kept = reduce(np.logical_and, (matches(table, each) for each in rule.where), np.ones(len(table), bool))
        named = {"time": rule.time, "label_time": rule.label_time if isinstance(rule, NodeRule) else None}
        # Read before any filter, as the whole column shows whether day or month comes first.
        times = {name: standard_times(table, column).filter(kept) for name, column in named.items() if column}
        return (table[kept] if rule.where else table), times

    def nodes(self) -> pa.Table:
        return _stack([self._nodes(rule, ("nodes", index)) for index, rule in enumerate(self.mapping.nodes)])

    def _nodes(self, rule: NodeRule, key: tuple[str, int]) -> pa.Table:
        whole = self._joined(rule, key)
        table, times = self._selected(rule, whole)
        ids = read_keys(table, rule.id)
        earlier = self.ids.get(rule.type, pa.chunked_array([], pa.string()))
        empty, repeated = _is(ids, ""), _repeats(ids) | pc.is_in(ids, earlier).to_numpy()
        if not rule.distinct and (empty | repeated).any():
            cause = f"the id {table.cell(rule.id, int((empty | repeated).argmax()))!r} is empty or repeated."
            table.refuse(
                empty | repeated,
                f"{cause} Fix the rows, or keep the first of each with `distinct: "
                f"true` at {self.document.where(*key)}.",
            )
        rest = {"filtered out": len(whole) - len(table), "no id": empty.sum(), "repeated id": (repeated & ~empty).sum()}
        kept = ~(empty | repeated)
        table = table[kept]
        ids = ids.filter(kept)
        self.ids[rule.type] = pa.chunked_array([*earlier.chunks, *ids.chunks], pa.string())
        self._count(rule.table, f"{rule.type} nodes", len(whole), len(table), rest)
        columns = {"id": ids, "type": pa.repeat(rule.type, len(table))} | self._described(rule, table)
        return pa.table(columns | {name: cells.filter(kept) for name, cells in times.items()})

    def _described(self, rule: NodeRule, table: Table) -> dict[str, Any]:
        """A node rule's columns of words, labels and features."""
        columns = {"text": pc.utf8_ltrim(fill(table, rule.text or rule.name or ""), ".,;: ")}
        if rule.name:
            columns["name"] = fill(table, rule.name)
        if rule.aliases:
            columns["aliases"] = standard_aliases(table, rule.aliases)
        if rule.label:
            columns["label"] = standard_labels(table, rule.label, self.mapping.labels.get(rule.type, {}))
        if rule.split:
            columns["split"] = standard_splits(table, rule.split)
        reserved = {squeezed(name) for names in NODE_COLUMNS for name in names}
        for name in rule.features:
            columns[f"{name} value" if squeezed(name) in reserved else name] = table.columns[name]
        return columns

    def _joined(self, rule: NodeRule, key: tuple[str, int]) -> Table:
        table = self.tables[rule.table]
        for index, join in enumerate(rule.join):
            side = self.tables[join.table]
            if (repeated := _repeats(side.columns[join.on])).any():
                side.refuse(
                    repeated,
                    f"{side.cell(join.on, int(repeated.argmax()))!r} is there twice, so its text is "
                    f"ambiguous. Keep one.",
                )
            found = _side_rows(table, side, rule, join, self.document.where(*key, "join", index))
            at = pa.array(found, mask=found < 0)
            table = replace(
                table,
                columns=table.columns | {name: pc.fill_null(side.columns[name].take(at), "") for name in join.take},
            )
            used = pc.count_distinct(at).as_py()
            self._count(join.table, f"text for {rule.type} nodes", len(side), used, {"of no node": len(side) - used})
        return table

    def edges(self) -> pa.Table:
        return _stack([self._edges(rule, ("edges", index)) for index, rule in enumerate(self.mapping.edges)])

    def _edges(self, rule: EdgeRule, key: tuple[str, int]) -> pa.Table:
        whole, ends = self.tables[rule.table], {"source": rule.source, "target": rule.target}
        for side, end in ends.items():
            if end.type not in self.ids:
                raise InputError(
                    f"{self.document.where(*key, side)}: no node rule makes {end.type!r}. {suggest(end.type, self.ids)}"
                )
        table, times = self._selected(rule, whole)
        found = {side: find_keys(table.columns[end.id], self.ids[end.type]) for side, end in ends.items()}
        empty = _is(fill(table, rule.relation), "")
        for side, end in ends.items():
            empty = empty | (found[side] < 0) & is_null(table.columns[end.id])
        strange = {side: ~empty & (found[side] < 0) for side in ends}
        unknown = strange["source"] | strange["target"]
        if unknown.any() and rule.unknown_ends == "stop":
            end = ends["source" if strange["source"][unknown.argmax()] else "target"]
            cause = f"{end.id} {table.cell(end.id, int(unknown.argmax()))!r} is no {end.type}."
            table.refuse(
                unknown,
                f"{cause} Add the node, or put `unknown_ends: set_aside` in the rule at {self.document.where(*key)}.",
            )
        if rule.unknown_ends == "set_aside" and (lost := unknown | empty).any():
            rows = pa.table(table[lost].columns).to_pylist()
            for line, row, blank in zip(table.lines(np.flatnonzero(lost)), rows, empty[lost], strict=True):
                reason = f"{'empty' if blank else 'unknown'} end of {rule.relation}"
                self.aside.append(
                    {
                        "file": self.mapping.tables[rule.table].path,
                        "line": line,
                        "reason": reason,
                        "row": list(row.values()),
                    }
                )
        rest = {
            "filtered out": len(whole) - len(table),
            "empty end": empty.sum(),
            "set aside: unknown end": unknown.sum(),
        }
        kept = ~(empty | unknown)
        table = table if kept.all() else table[kept]
        self._count(rule.table, f"{rule.relation} edges", len(whole), len(table), rest)
        names, code = replace(table, columns={"relation": fill(table, rule.relation)}).codes("relation")
        relation = pa.array([self.mapping.rename.get(name, name) for name in names], pa.string()).take(code)
        kinds = [pa.repeat(end.type, len(table)) for end in ends.values()]
        ids = [self.ids[end.type].take(found[side][kept]) for side, end in ends.items()]
        columns = dict(zip(EDGE_COLUMNS[0], [kinds[0], relation, kinds[1], *ids], strict=True))
        columns |= {name: cells.filter(kept) for name, cells in times.items()}
        if rule.split:
            columns["split"] = standard_splits(table, rule.split)
        if rule.weight:
            columns["weight"] = standard_weights(table, rule.weight)
        return pa.table(columns)


def _side_rows(table: Table, side: Table, rule: NodeRule, join: Join, place: str) -> Array:
    """[rows]: the side file's row for each, or -1. Without `by`, the key is the id or the column named as `on` is."""
    names = [join.by] if join.by else [name for name in (rule.id, join.on) if name in table.columns]
    readings = [find_keys(table.columns[name], side.columns[join.on]) for name in names]
    first, *other = [found for found in readings if (found >= 0).any()] or readings[:1]
    if other and (first != other[0]).any():
        raise InputError(
            f"{place}: {join.on} of {join.table} could be matched to {names[1]} of {rule.table}, as a foreign key, or "
            f"to the id, {names[0]}, and the results differ. Add `by: {names[1]}` or `by: {names[0]}` to the join."
        )
    return first


def _is(column: pa.ChunkedArray, value: str) -> Array:
    return pc.equal(column, value).to_numpy()


def _repeats(column: pa.ChunkedArray) -> Array:
    return pc.index_in(column, column).to_numpy() != np.arange(len(column))


def _stack(parts: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(parts, promote_options="default")
    return pa.table([pc.fill_null(column, "") for column in table.columns], names=table.column_names)

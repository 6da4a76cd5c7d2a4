"""Running a mapping. Every row is imported or accounted for."""

import shutil
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError, suggest
from higpt_kit.files import atomic, write_json, write_lines, write_text
from higpt_kit.graph.drafting import draft_table
from higpt_kit.graph.folder import EDGE_COLUMNS, NODE_COLUMNS, assemble
from higpt_kit.graph.importing.columns import fill, matches, standard_splits, standard_times, standard_weights
from higpt_kit.graph.importing.mapping import EdgeRule, Mapping, NodeRule, Rule
from higpt_kit.graph.relations import UNFINISHED, RelationTable
from higpt_kit.graph.summary import summarise
from higpt_kit.graph.tables import Dialect, Table, read_table
from higpt_kit.yamlfile import Document, dump_yaml, read_yaml

SET_ASIDE, ACCOUNT = "set_aside.jsonl", "import.json"


def import_graph(path: Path, out: Path, data: str | None = None) -> dict[str, Any]:
    """Write the graph folder `out`, and return the account of it. `data` is where the mapping's files are."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists. Choose another folder, or remove it first.")
    document = read_yaml(path)
    mapping = document.validate(Mapping)
    stated = mapping.relations
    if isinstance(stated, str):
        stated = read_yaml(path.parent / stated).validate(RelationTable).relations
    with TemporaryDirectory() as downloads:
        importer = Importer(document, mapping, path.parent, data, Path(downloads))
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


def _is_url(text: str) -> bool:
    return urlsplit(text).scheme in ("http", "https")


class Importer:
    def __init__(self, document: Document, mapping: Mapping, home: Path, data: str | None, downloads: Path) -> None:
        self.document, self.mapping, self.downloads = document, mapping, downloads
        base = mapping.base or "."
        self.base = data or (base if _is_url(base) else str(home / Path(base).expanduser()))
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
        if not _is_url(path) and not _is_url(self.base):
            return Path(self.base) / Path(path).expanduser()
        url = path if _is_url(path) else f"{self.base.rstrip('/')}/{path}"
        local = self.downloads / str(list(self.mapping.tables).index(name)) / (Path(urlsplit(url).path).name or "table")
        local.parent.mkdir()
        try:
            with urlopen(url, timeout=60) as response, local.open("wb") as file:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise OSError("the download was cut short")
        except OSError as error:
            raise InputError(
                f"{self.document.where('tables', name)}: {url} can't be fetched ({error}). "
                f"Download it and give --data DIR."
            ) from None
        return local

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
        try:
            table = read_table(
                self._fetch(name), list(dict.fromkeys([*columns, *filter(None, [source.overflow])])), dialect=dialect
            )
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

    def _selected(self, rule: Rule, table: Table) -> Table:
        if rule.time:  # before any filter, as the whole column shows whether day or month comes first
            table = replace(table, columns=table.columns | {rule.time: standard_times(table, rule.time)})
        return (
            table[reduce(np.logical_and, (matches(table, condition) for condition in rule.where))]
            if rule.where
            else table
        )

    def _timing(self, rule: Rule, table: Table) -> dict[str, Any]:
        found = {"time": table.columns[rule.time]} if rule.time else {}
        return found | ({"split": standard_splits(table, rule.split)} if rule.split else {})

    def nodes(self) -> pa.Table:
        return _stack([self._nodes(rule, ("nodes", index)) for index, rule in enumerate(self.mapping.nodes)])

    def _nodes(self, rule: NodeRule, key: tuple[str, int]) -> pa.Table:
        whole = self._joined(rule)
        table = self._selected(rule, whole)
        ids, earlier = table.columns[rule.id], self.ids.get(rule.type, pa.chunked_array([], pa.string()))
        empty, repeated = _is(ids, ""), _repeats(ids) | pc.is_in(ids, earlier).to_numpy()
        if not rule.distinct and (empty | repeated).any():
            cause = f"the id {table.cell(rule.id, int((empty | repeated).argmax()))!r} is empty or repeated."
            table.refuse(
                empty | repeated,
                f"{cause} Fix the rows, or keep the first of each with `distinct: "
                f"true` at {self.document.where(*key)}.",
            )
        rest = {"filtered out": len(whole) - len(table), "no id": empty.sum(), "repeated id": (repeated & ~empty).sum()}
        table = table[~(empty | repeated)]
        self.ids[rule.type] = pa.chunked_array([*earlier.chunks, *table.columns[rule.id].chunks], pa.string())
        self._count(rule.table, f"{rule.type} nodes", len(whole), len(table), rest)
        text = pc.utf8_ltrim(fill(table, rule.text or ""), ".,;: ")
        columns = {"id": table.columns[rule.id], "type": pa.repeat(rule.type, len(table)), "text": text} | self._timing(
            rule, table
        )
        reserved = (*NODE_COLUMNS[0], *NODE_COLUMNS[1])
        columns |= {
            f"{name} value" if name.lower() in reserved else name: table.columns[name] for name in rule.features
        }
        return pa.table(columns | ({"label": table.columns[rule.label]} if rule.label else {}))

    def _joined(self, rule: NodeRule) -> Table:
        table = self.tables[rule.table]
        for join in rule.join:
            side = self.tables[join.table]
            if (repeated := _repeats(side.columns[join.on])).any():
                side.refuse(
                    repeated,
                    f"{side.cell(join.on, int(repeated.argmax()))!r} is there twice, so its text is "
                    f"ambiguous. Keep one.",
                )
            at = pc.index_in(table.columns[rule.id], side.columns[join.on])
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
        table = self._selected(rule, whole)
        empty = (
            _is(table.columns[rule.source.id], "")
            | _is(table.columns[rule.target.id], "")
            | _is(fill(table, rule.relation), "")
        )
        strange = {
            side: ~empty & ~pc.is_in(table.columns[end.id], self.ids[end.type]).to_numpy() for side, end in ends.items()
        }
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
        table = table[~(empty | unknown)] if (empty | unknown).any() else table
        self._count(rule.table, f"{rule.relation} edges", len(whole), len(table), rest)
        names, code = replace(table, columns={"relation": fill(table, rule.relation)}).codes("relation")
        relation = pa.array([self.mapping.rename.get(name, name) for name in names], pa.string()).take(code)
        kinds = [pa.repeat(end.type, len(table)) for end in ends.values()]
        columns = dict(
            zip(
                EDGE_COLUMNS[0],
                [kinds[0], relation, kinds[1], *(table.columns[end.id] for end in ends.values())],
                strict=True,
            )
        )
        return pa.table(
            columns
            | self._timing(rule, table)
            | ({"weight": standard_weights(table, rule.weight)} if rule.weight else {})
        )


def _is(column: pa.ChunkedArray, value: str) -> Array:
    return pc.equal(column, value).to_numpy()


def _repeats(column: pa.ChunkedArray) -> Array:
    return pc.index_in(column, column).to_numpy() != np.arange(len(column))


def _stack(parts: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables(parts, promote_options="default")
    return pa.table([pc.fill_null(column, "") for column in table.columns], names=table.column_names)

"""Reading and validating a graph folder."""

import heapq
from dataclasses import replace
from itertools import chain
from pathlib import Path
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from higpt_kit import shipped
from higpt_kit.arrays import Array, groups_of
from higpt_kit.config import HeldOut
from higpt_kit.data import cells
from higpt_kit.data.tables import SUFFIXES, Table, find_table, read_table
from higpt_kit.errors import InputError, suggest
from higpt_kit.graph.relations import MAX_RELATIONS, UNFINISHED, Relation, RelationTable
from higpt_kit.graph.schema import RuleError, check_rules
from higpt_kit.graph.store import Edges, Graph, Label, Nodes
from higpt_kit.graph.text import are_titles, clean, words
from higpt_kit.mapped import digest_of, mapped
from higpt_kit.yamlfile import Document, read_yaml

NODE_COLUMNS = ("id", "type", "text"), ("label", "split", "time", "label_time", "name", "aliases")
EDGE_COLUMNS = ("source_type", "relation", "target_type", "source_id", "target_id"), ("split", "time", "weight")
# Other names of the optional columns. A node's `date` is not among them, as it may be any date, such as a birth.
NODE_SYNONYMS = {
    "label": ("labels",),
    "split": ("splits",),
    "time": ("timestamp", "timestamps", "datetime", "times"),
    "label_time": ("labeltimestamp", "labeldate"),
    "name": ("names",),
    "aliases": ("alias",),
}
EDGE_SYNONYMS = {"split": ("splits",), "time": (*NODE_SYNONYMS["time"], "date"), "weight": ("weights",)}
ACCOUNT = "import.json"
_READER = b"2"  # in the key of cached edges: raise it when the same file would be read differently
MAX_NODES = int((2**63 / (2 * MAX_RELATIONS)) ** 0.5)  # so that a triple fits one integer
MAX_TYPES = 1000
_SAMPLED_TEXTS = 1000  # of each type, to tell titles from descriptions
_NODE_TIMES = ("time", "label_time")
_ORDERS = (None, False, True)  # of day and month, by the index under which an array stores them


def locate(graph: str | Path) -> Path:
    """A graph's folder: the path itself, or the bundled graph of that name."""
    for folder in (Path(graph).expanduser(), shipped.RECIPES / graph):
        if folder.is_dir():
            return folder
    raise InputError(f"{graph} is not a folder. Give one that holds nodes, edges and relations.yaml.")


def is_bundled(folder: Path) -> bool:
    return folder.resolve().parent == shipped.RECIPES


def table_path(folder: Path, relations: str | Path | None) -> Path:
    if relations is not None:
        return Path(relations).expanduser()
    return shipped.TABLES / f"{folder.resolve().name}.yaml" if is_bundled(folder) else folder / "relations.yaml"


def load_graph(graph: str | Path, relations: str | Path | None = None, *, drafts: bool = False) -> Graph:
    """Read a graph folder. `relations` names a table other than its own, and `drafts` allows unfinished entries."""
    folder = locate(graph)
    nodes = _node_table(folder)
    edges = _needed(folder, "edges")
    if not (path := table_path(folder, relations)).exists() and relations is None:
        raise InputError(f"{path} is missing. Start one with: higpt relations draft {graph} --out {path}")
    document = read_yaml(path)
    negatives = find_table(folder, "negatives")
    whole = assemble(folder.resolve().name, nodes, edges, document, _edge_table(negatives) if negatives else None)
    if (path := folder / "split.yaml").exists():
        whole = replace(whole, held_out=_read_held_out(path, whole))
    return whole if drafts else require_finished(whole, document)


def load_undescribed(graph: str | Path) -> Graph:
    """A graph folder's nodes and edges as they are written, whatever its table says or whether it has one."""
    folder = locate(graph)
    nodes = _node_table(folder)
    edges = _edge_table(_needed(folder, "edges"))
    table = {"relations": dict.fromkeys(filter(None, edges.codes("relation")[0]), UNFINISHED)}
    return assemble(folder.resolve().name, nodes, edges, Document(str(edges.path), table))


def require_finished(graph: Graph, document: Document) -> Graph:
    if unfinished := [relation.name for relation in graph.relations if relation.unfinished]:
        place = document.where("relations", unfinished[0], "description")
        remedy = f"Replace each one that starts with {UNFINISHED} ({len(unfinished)} in all) by what the relation means"
        raise InputError(f"{place}: the description of {unfinished[0]} is still a draft. {remedy}.")
    return graph


def assemble(
    name: str, node_table: Table, edge_table: Table | Path, document: Document, false: Table | None = None
) -> Graph:
    """Validate the tables against each other and against the relation table in `document`.

    The edges of a large file are read once, and memory-mapped from then on.
    """
    table = document.validate(RelationTable)
    node_order = cells.day_order([value for column in _NODE_TIMES for value in node_table.codes(column)[0]])
    nodes = _read_nodes(node_table)
    labels, label = _read_labels(node_table, nodes, table, document)
    entries = tuple(Relation.named(key, entry) for key, entry in sorted(table.relations.items()))
    none = Edges.of(*np.zeros((3, 0)))
    bare = Graph(name, nodes, none, none, entries, tuple(labels), label, cells.read_splits(node_table))

    def read() -> dict[str, Array]:
        rows = _edge_table(edge_table) if isinstance(edge_table, Path) else edge_table
        times = cells.read_times(rows, day_first=node_order)
        edges = merge_repeats(bare, _read_edges(rows, times, node_table, bare, document))
        return vars(edges) | {"calendar": np.array([times.dates, _ORDERS.index(times.day_first)])}

    if isinstance(edge_table, Path):
        inputs = chain(map(digest_of, (edge_table, node_table.path)), [repr(entries).encode(), _READER])
        arrays = mapped(edge_table.stat().st_size, lambda: inputs, read)
    else:
        arrays = read()
    edge_dates, edge_order = arrays.pop("calendar")
    edges = Edges(**arrays)
    day_first = _ORDERS[edge_order] if node_order is None else node_order
    nodes, dates = _dated(nodes, node_table, None if np.isnan(edges.time).all() else bool(edge_dates), day_first)
    if _ORDERS[edge_order] not in (None, day_first):
        day_first = None
    timed = np.nanmin(edges.time, initial=np.inf) < np.nanmax(edges.time, initial=-np.inf)
    whole = replace(bare, nodes=nodes, edges=edges, timed=bool(timed), dates=dates, day_first=day_first)
    try:
        check_rules(whole)
    except RuleError as error:
        raise InputError(f"{document.where('relations', error.relation, 'rule')}: {error}") from None
    if false is None:
        return whole
    negatives = _read_edges(false, cells.read_times(false, day_first=day_first), node_table, bare, None)
    # An edge that the graph holds is true, whatever the list of negatives says.
    negatives = negatives[~whole.holds(negatives.source, negatives.relation, negatives.target)]
    return replace(whole, negatives=merge_repeats(bare, negatives))


def _needed(folder: Path, stem: str) -> Path:
    if path := find_table(folder, stem):
        return path
    raise InputError(f"{folder} has no {stem} table. Add {stem}{', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")


def _node_table(folder: Path) -> Table:
    table = read_table(_needed(folder, "nodes"), *NODE_COLUMNS)
    # An import's mapping has already said which columns are features.
    return table if (folder / ACCOUNT).exists() else table.renamed(NODE_SYNONYMS)


def _edge_table(path: Path) -> Table:
    return read_table(path, *EDGE_COLUMNS).renamed(EDGE_SYNONYMS)


def _node_keys(table: Table, kind: str, name: str) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(table.columns[kind], table.columns[name], "\x1f")


def require_one_spelling(table: Table, what: str, values: list[str], code: Array) -> None:
    """Refuse `Movie` beside `movie`, which would silently be two things."""
    seen: dict[str, int] = {}
    for index in np.argsort(-np.bincount(code[code >= 0], minlength=len(values)), kind="stable").tolist():
        if (usual := seen.setdefault(cells.canonical_label(values[index]).casefold(), index)) != index:
            table.refuse(code == index, f"{what} {values[index]!r} is elsewhere {values[usual]!r}. Use one spelling.")


def _dated(nodes: Nodes, table: Table, dates: bool | None, day_first: bool | None) -> tuple[Nodes, bool]:
    """The nodes with their times, and whether the graph's times are dates. `dates` is None for undated edges."""
    found = {}
    for name in _NODE_TIMES:
        times = cells.read_times(table, name, day_first)
        if (known := ~np.isnan(times.values)).any():
            if dates not in (None, times.dates):
                own, other = ("a date", "numbers") if times.dates else ("a number", "dates")
                table.refuse(known, f"{name} is {own}, but the graph's other times are {other}. Use one kind in all.")
            dates = times.dates
            found[name] = times.values
    return replace(nodes, time=found.get("time", nodes.time), label_time=found.get("label_time")), bool(dates)


def _read_nodes(table: Table) -> Nodes:
    if not 0 < len(table) <= MAX_NODES:
        raise InputError(f"{table.path} has {len(table):,} nodes. A graph needs from 1 to {MAX_NODES:,}.")
    for name in ("id", "type"):
        table.refuse(cells.is_empty(table.columns[name]), f"the {name} is empty. Fill it in or remove the row.")
    keys = _node_keys(table, "type", "id")
    if (repeated := cells.repeats(keys)).any():
        row = int(repeated.argmax())
        cause = f"duplicate id {table.cell('id', row)!r}, first given at {table.where(keys.index(keys[row]).as_py())}."
        table.refuse(repeated, f"{cause} Ids must be unique within a type: merge the rows or rename one.")
    types, kind = table.codes("type")
    if len(types) > MAX_TYPES:
        raise InputError(f"{table.path} has {len(types):,} node types; the limit is {MAX_TYPES:,}. Check the header.")
    require_one_spelling(table, "the type", types, kind)
    time = np.full(len(table), np.nan)
    reserved = {*NODE_COLUMNS[0], *NODE_COLUMNS[1]}
    features = {name: column for name, column in table.columns.items() if name not in reserved}
    text = [clean(cell) for cell in table.columns["text"].to_pylist()]
    names = _texts(table, "name")
    if len(set(given := list(filter(None, names)))) <= len(given) / 2 and given:
        features["name"] = table.columns["name"]  # names that mostly repeat are a category too
    aliases = [tuple(filter(None, map(str.strip, cell.split("|")))) for cell in _texts(table, "aliases")]
    nodes = Nodes(table.columns["id"].to_pylist(), tuple(types), kind, text, time, features, replace(table, columns={}))
    titled = frozenset(types[index] for index, rows in groups_of(kind) if _are_titles(nodes, rows))
    return replace(nodes, names=names if given else (), aliases=aliases if any(aliases) else (), titled=titled)


def _texts(table: Table, name: str) -> list[str]:
    """An optional column, with its null markers empty."""
    return list(map(clean, cells.blanked(table.columns[name]).to_pylist())) if name in table.columns else []


def _are_titles(nodes: Nodes, rows: Array) -> bool:
    """Whether those nodes' texts are bare titles, by a sample that does not depend on the order of the file."""
    texts = filter(None, map(nodes.text.__getitem__, rows.tolist()))
    return are_titles(heapq.nsmallest(_SAMPLED_TEXTS, texts, key=lambda text: crc32(text.encode())))


def _read_labels(table: Table, nodes: Nodes, words_of: RelationTable, source: Document) -> tuple[list[Label], Array]:
    for kind in words_of.labels:
        if kind not in nodes.types:
            raise InputError(f"{source.where('labels', kind)}: no node has type {kind!r}. {suggest(kind, nodes.types)}")
    labels: list[Label] = []
    label = np.full(len(nodes), -1)
    if "label" not in table.columns:
        return labels, label
    column = replace(table, columns={"label": table.columns["label"]})
    for index, kind in enumerate(nodes.types):
        rows = nodes.type == index
        own = column[rows]
        described = {cells.canonical_label(name): text for name, text in words_of.labels.get(kind, {}).items()}
        names, code = cells.read_labels(own, "label", described)
        require_one_spelling(own, "the label", names, code)
        label[rows] = np.where(code < 0, -1, len(labels) + code)
        labels += [Label(kind, name, described.get(name, words(name))) for name in names]
    return labels, label


def _read_edges(table: Table, times: cells.Times, node_table: Table, graph: Graph, source: Document | None) -> Edges:
    names, code = table.codes("relation")
    for index, name in enumerate(names):
        if not name:
            table.refuse(code == index, "the relation is empty. Fill it in, or remove a row that is no edge.")
        if name not in graph.relation_index:
            remedy = f"Describe it under `relations:`. {suggest(name, graph.relation_index)}"
            table.refuse(code == index, f"relation {name!r} is missing from the relation table. {remedy}")
    relation = np.array([graph.relation_index[name] for name in names], dtype=np.int64)[code]
    ends = [_find_ends(table, side, node_table, graph.nodes) for side in ("source", "target")]
    edges = Edges(ends[0], relation, ends[1], cells.read_splits(table), times.values, cells.read_weights(table))
    if source is not None and (misfit := ~graph.fits(edges.source, edges.relation, edges.target)).any():
        row = int(misfit.argmax())
        entry = graph.relations[relation[row]]
        kinds = f"{table.cell('source_type', row)!r} to {table.cell('target_type', row)!r}"
        cause = f"goes from {kinds} here, which its entry ({source.where('relations', entry.name)}) does not allow"
        remedy = f"Swap the ends, or change the entry's source {list(entry.source)} and target {list(entry.target)}"
        table.refuse(misfit, f"{entry.name} {cause}. {remedy}.")
    return edges


def _find_ends(table: Table, side: str, node_table: Table, nodes: Nodes) -> Array:
    found = pc.index_in(_node_keys(table, f"{side}_type", f"{side}_id"), _node_keys(node_table, "type", "id"))
    end = pc.fill_null(found, -1).to_numpy().astype(np.int64)
    for index, kind in enumerate(nodes.types if (end < 0).any() else ()):
        rows = np.flatnonzero((end < 0) & pc.equal(table.columns[f"{side}_type"], kind).to_numpy())
        own = np.flatnonzero(nodes.type == index)
        at = cells.find_keys(table.columns[f"{side}_id"].take(rows), node_table.columns["id"].take(own))
        end[rows] = np.where(at < 0, -1, own[at])
    if (end < 0).any():
        kind = table.cell(f"{side}_type", int(end.argmin()))
        name = table.cell(f"{side}_id", int(end.argmin()))
        remedy = "Add the node or remove the edge." if kind in nodes.types else suggest(kind, nodes.types)
        if kind in nodes.types and name in nodes.by_id:
            remedy = f"The node with that id has type {nodes.key(nodes.by_id[name][0])[0]!r}."
        table.refuse(end < 0, f"the {side} {name!r} of type {kind!r} is no node of {node_table.path.name}. {remedy}")
    return end


def merge_repeats(graph: Graph, edges: Edges) -> Edges:
    """One edge for its repeats, with their weights added, their earliest time and their earliest split."""
    keys = graph.keys(edges.source, edges.relation, edges.target)
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return replace(
        edges[np.minimum.reduceat(order, starts)],
        split=np.minimum.reduceat(edges.split[order], starts),
        time=np.fmin.reduceat(edges.time[order], starts),
        weight=np.add.reduceat(edges.weight[order], starts),
    )


def _read_held_out(path: Path, graph: Graph) -> HeldOut:
    document = read_yaml(path)
    held_out = document.validate(HeldOut)
    for side, names in held_out:
        for index, name in enumerate(names):
            place = document.where(side, index)
            graph.require_relation(name, place)
            if side == "test" and name in held_out.valid:
                raise InputError(f"{place}: {name!r} is under both valid and test. Keep one.")
    return held_out

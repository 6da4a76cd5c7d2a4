"""Graphs without a relation table, for the classic methods: `.npz` arrays and edge lists."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from higpt_kit import shipped
from higpt_kit.data.cells import NULL_MARKERS, SPREADSHEET_ERROR, canonical_label, is_empty, read_keys
from higpt_kit.data.folder import EDGE_SYNONYMS, assemble, load_graph, load_undescribed, merge_repeats, table_path
from higpt_kit.data.tables import SEPARATORS, Dialect, Table, find_table, first_lines, read_table, split_line
from higpt_kit.errors import InputError
from higpt_kit.graph.relations import Relation
from higpt_kit.graph.store import SPLITS, UNSET, Edges, Graph, Label, Nodes
from higpt_kit.yamlfile import Document

NODE = "node"
LINK = "linked"
_MEANING = "The two are linked."
_SAMPLED_LINES = 200  # of an edge list, to tell its form
_EXTRAS = ("split", "time", "weight")
_SOURCE = "source|src|from|head|start"
_TARGET = "target|dst|dest|destination|to|tail|end"
_ROLE = re.compile(rf"^(?:{_SOURCE}|{_TARGET})|(?:node)?(?:id)?(?:[12]|(?<= )[ab])?$")
_WEIGHT = re.compile(r"\d{0,3}[.,]\d+(e-\d+)?|\de-\d+")  # too small for a year, and no id or code
_DECIMAL_COMMA = re.compile(r"(?<=[;\t|])\d+,\d+(?=[;\t|]|$)")  # in a cell between other separators
_COMMENT = re.compile(rf"\s*(?:$|%|(?!{SPREADSHEET_ERROR})#)")
_END = rf"{_SOURCE}|{_TARGET}|node|user|item|customer|product"
_HEADER = re.compile(rf"(?:{_END}) ?(?:node)? ?(?:id)?|.* id|id|node ?[12ab]")


def read_graph(source: Graph | str | Path, relations: str | Path | None = None, *, split: int = 0) -> Graph:
    """A graph folder, with or without its relation table; an `.npz` file, with the masks of row `split`; an edge
    list; or a folder with the edge lists `train`, `test` and perhaps `valid`.
    """
    if isinstance(source, Graph):
        return source
    path = Path(source).expanduser()
    if path.is_file():
        return _read_arrays(path, split) if path.suffix.lower() == ".npz" else _from_lists(path, {"": path})
    if not path.is_dir():
        if (shipped.RECIPES / source).is_dir():
            return load_graph(source, relations)
        raise InputError(f"{source} does not exist. Give a graph folder, an .npz file or an edge list.")
    if not find_table(path, "edges") and find_table(path, "train"):
        return _from_lists(path, {side: found for side in SPLITS if (found := find_table(path, side))})
    if relations or table_path(path, None).exists():
        return load_graph(path, relations, drafts=True)
    return load_undescribed(path)


def _read_arrays(path: Path, split: int) -> Graph:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
    except (OSError, ValueError, BadZipFile, TypeError, EOFError) as error:
        raise InputError(f"{path} can't be read: {error}. Save plain arrays with numpy.savez.") from None
    ends = arrays.get("edges", np.zeros(0))
    if ends.ndim != 2 or 2 not in ends.shape or ends.dtype.kind not in "iu":
        raise InputError(f"{path} needs `edges`: whole numbers of shape [edges, 2]. It has: {', '.join(arrays)}.")
    ends = ends if ends.shape[1] == 2 else ends.T
    sizes = [len(arrays[name]) for name in ("node_features", "node_labels") if np.ndim(arrays.get(name, 0))]
    size = sizes[0] if sizes else int(ends.max(initial=-1)) + 1
    features = arrays.get("node_features", np.zeros((size, 0)))
    labels = arrays.get("node_labels", np.full(size, -1))
    if features.ndim != 2 or features.dtype.kind not in "biuf" or labels.shape not in ((size,), (size, 1)):
        raise InputError(f"{path}: node_features must be [nodes, columns] numbers, and node_labels one value a node.")
    if len(bad := np.flatnonzero(((ends < 0) | (ends >= size)).any(axis=1))):
        raise InputError(f"{path}: edge {bad[0]} is {ends[bad[0]].tolist()}, but the nodes are 0 to {size - 1}.")
    labels = labels.ravel()
    part = np.full(size, UNSET, np.int8)
    for side, name in reversed(list(enumerate(("train_masks", "val_masks", "test_masks")))):
        if name in arrays:
            masks = np.atleast_2d(arrays[name])
            if masks.shape[1] != size or split >= len(masks):
                raise InputError(f"{path}: {name} has shape {masks.shape}, so no row {split} of {size} nodes.")
            part[masks[split].astype(bool)] = side
    # A node outside every mask must not become a training node, as an empty `split` cell would.
    known = ((part != UNSET) | (part == UNSET).all()) & (labels == labels)
    if labels.dtype.kind == "U":
        known &= ~np.isin(labels, ["", *NULL_MARKERS])
    elif (labels[known] % 1 == 0).all() if labels.dtype.kind == "f" else labels.dtype.kind == "i":
        known &= labels >= 0
    names, code = np.unique(labels[known], return_inverse=True)
    label = np.full(size, -1)
    label[known] = code
    by_column = np.ascontiguousarray(features.T, np.result_type(features, np.float32))
    columns = {f"x{index}": pa.chunked_array([column]) for index, column in enumerate(by_column)}
    ids = list(map(str, range(size)))
    nodes = Nodes(ids, (NODE,), np.zeros(size, int), [""] * size, np.full(size, np.nan), columns)
    edges = Edges.of(ends[:, 0], np.zeros(len(ends)), ends[:, 1])
    table = (Relation(name=LINK, description=_MEANING, symmetric=True),)
    classes = tuple(Label(NODE, name, name) for name in map(canonical_label, map(str, names)))
    graph = Graph(path.stem, nodes, edges, edges[:0], table, classes, label, part)
    return graph.with_edges(merge_repeats(graph, edges))


def _spaced(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _read_list(path: Path) -> tuple[Table, list[str]]:
    """The table, and the names of its two columns of ends."""
    if path.suffix.lower() == ".parquet":
        table = read_table(path, (), _EXTRAS)
    else:
        dialect, headed = _dialect(path)
        table = read_table(path, dialect.names, _EXTRAS, replace(dialect, names=()) if headed else dialect)
    columns = {name.casefold() if name.casefold() in _EXTRAS else name: each for name, each in table.columns.items()}
    table = replace(table, columns=columns).renamed(EDGE_SYNONYMS)
    names = [name for name in table.columns if name not in _EXTRAS]
    named = [[name for name in names if re.match(rf"(?:{end})( id)?$", _spaced(name))] for end in (_SOURCE, _TARGET)]
    ends = [named[0][0], named[1][0]] if all(named) else names[:2]
    if len(ends) < 2:
        raise InputError(f"{path} has no two columns of ids. Name them source and target.")
    return replace(table, columns=table.columns | {name: read_keys(table, name) for name in ends}), ends


def _dialect(path: Path) -> tuple[Dialect, bool]:
    """The separator, the column names, and whether the first row gives them."""
    lines = {n: line for n, line in enumerate(first_lines(path, _SAMPLED_LINES)) if not _COMMENT.match(line)}
    plain = [_DECIMAL_COMMA.sub("", line) for line in lines.values()]
    separator = next((each for each in SEPARATORS if 2 * sum(each in line for line in plain) > len(plain)), " ")
    rows = {n: line.split() if separator == " " else split_line(line, separator) for n, line in lines.items()}
    # A lone cell is a title, unless it is an id of another row: then it is an edge that lacks an end.
    ids = {cell for cells in rows.values() if sum(map(bool, cells)) > 1 for cell in cells[:2] if cell}
    rows = {n: cells for n, cells in rows.items() if sum(map(bool, cells)) > 1 or (len(cells) > 1 and ids & set(cells))}
    if not rows:
        raise InputError(f"{path} holds no edges. Write two ids on each line.")
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    (number, first), *rest = ((n, cells) for n, cells in rows.items() if len(cells) == width)
    weighted = width == 3 and all(_WEIGHT.fullmatch(cells[2]) for cells in rows.values() if len(cells) == width)
    first = [canonical_label(cell) for cell in first]
    below = {canonical_label(cell) for _, cells in rest for cell in cells[:2]}
    digits = [any(map(str.isdigit, cell)) for cell in first[:2]]
    named = sum(bool(_HEADER.fullmatch(_spaced(cell))) for cell in first) > 1
    numbered = bool(below) and all(any(map(str.isdigit, cell)) for cell in below)
    worded = all(map(str.isdigit, below)) and not any(map(str.isdigit, first[:2])) if below else False
    if not below & set(first[:2]) and (named or worded or (numbered and not any(digits))):
        return Dialect(separator=separator, names=[name for name in first if name]), True
    if sum(map(bool, first)) > 2 + weighted or not (below & set(first[:2]) or all(digits)):
        raise InputError(
            f"{path}, line {number + 1}: it is not clear what the columns of {first} are, or whether that is a header. "
            f"Start the file with a header such as source,target or user,item; then weight, time or split, if any."
        )
    names = ["source", "target", *(["weight"] if weighted else [""] * (width - 2))]
    return Dialect(separator=separator, names=names, header_line=number), False


def _from_lists(path: Path, files: dict[str, Path]) -> Graph:
    """Columns named for different things, such as `user` and `item`, are node types whose ids are apart."""
    lists = {side: _read_list(file) for side, file in files.items()}
    stems = [_ROLE.sub("", _spaced(name)).strip() for name in next(iter(lists.values()))[1]]
    kinds = stems if all(stems) and stems[0] != stems[1] else [NODE, NODE]
    ids: dict[str, list[pa.Array]] = {kind: [] for kind in kinds}
    for table, ends in lists.values():
        for kind, name in zip(kinds, ends, strict=True):
            table.refuse(is_empty(table.columns[name]), f"{name} is empty. Fill it in or remove the row.")
            ids[kind] += table.columns[name].chunks
    distinct = {kind: pc.unique(pa.chunked_array(parts, pa.string())).sort() for kind, parts in ids.items()}
    node_ids = pa.chunked_array(distinct.values())
    types = pa.chunked_array(pa.repeat(kind, len(found)) for kind, found in distinct.items())
    nodes = Table(path, {"id": node_ids, "type": types, "text": pa.chunked_array([pa.repeat("", len(types))])})
    entry = {"description": _MEANING, "symmetric": kinds[0] == kinds[1]}
    graphs = []
    for side, (table, ends) in lists.items():
        same = {"source_type": kinds[0], "relation": LINK, "target_type": kinds[1]} | ({"split": side} if side else {})
        own = {name: table.columns[name] for name in _EXTRAS if name in table.columns}
        own |= {name: pa.chunked_array([pa.repeat(value, len(table))]) for name, value in same.items()}
        own |= {"source_id": table.columns[ends[0]], "target_id": table.columns[ends[1]]}
        document = Document(str(path), {"relations": {LINK: entry}})
        graphs.append(assemble(path.resolve().name.partition(".")[0], nodes, replace(table, columns=own), document))
    whole = graphs[0]
    return whole.with_edges(merge_repeats(whole, sum((graph.edges for graph in graphs[1:]), whole.edges)))

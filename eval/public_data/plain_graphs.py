"""The graphs of the classic methods, which have no text: arrays and edge lists."""

import pickle
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sources import Downloads

from higpt_kit.errors import InputError
from higpt_kit.files import read_text

PLANETOID_VALIDATION_NODES = 500


class _ArrayUnpickler(pickle.Unpickler):
    """Planetoid is published only as Python 2 pickles. This reads their arrays, and can call nothing else."""

    KNOWN: dict[str, Any] = {
        "_reconstruct": np.empty(0).__reduce__()[0],
        "ndarray": np.ndarray,
        "dtype": np.dtype,
        "csr_matrix": sparse.csr_matrix,
        "defaultdict": defaultdict,
        "list": list,
    }

    def find_class(self, module: str, name: str) -> Any:
        if name not in self.KNOWN:
            raise pickle.UnpicklingError(f"it holds a {module}.{name}, which is no array")
        return self.KNOWN[name]


def _unpickled(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return _ArrayUnpickler(file, encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise InputError(f"{path} can't be read: {error}. Download it again.") from None


def planetoid(name: str, downloads: Downloads, out: Path) -> None:
    """The public split. `allx` holds the first nodes, training ones first, and `tx` those that `test.index` lists.

    A few of Citeseer's nodes are in neither. They get zeros and class 0, and are in no mask.
    """
    stem = f"kimiyoung/planetoid/data/ind.{name}"
    parts = {part: _unpickled(downloads.path(f"{stem}.{part}")) for part in ("y", "allx", "ally", "tx", "ty", "graph")}
    test = np.loadtxt(downloads.path(f"{stem}.test.index"), dtype=np.int64)
    nodes = np.arange(test.max() + 1)
    listed = np.append(nodes[: len(parts["ally"])], test)
    features = np.zeros((len(nodes), parts["allx"].shape[1]), np.float32)
    features[listed] = sparse.vstack([parts["allx"], parts["tx"]]).toarray()
    labels = np.zeros(len(nodes), np.int64)
    labels[listed] = np.vstack([parts["ally"], parts["ty"]]).argmax(axis=1)
    pairs = [sorted((node, other)) for node, others in parts["graph"].items() for other in others if other != node]
    train = nodes < len(parts["y"])
    np.savez_compressed(
        out,
        node_features=features,
        node_labels=labels,
        edges=np.unique(pairs, axis=0),
        train_masks=[train],
        val_masks=[~train & (nodes < len(parts["y"]) + PLANETOID_VALIDATION_NODES)],
        test_masks=[np.isin(nodes, test)],
    )


def heterophilous(name: str, downloads: Downloads, out: Path) -> None:
    shutil.copyfile(downloads.path(f"yandex-research/heterophilous-graphs/data/{name}.npz"), out)


def facebook(downloads: Downloads, out: Path) -> None:
    shutil.copyfile(downloads.path("CGCL-codes/XGCN_library/data/raw_facebook/facebook_combined.txt"), out)


def gowalla(downloads: Downloads, out: Path) -> None:
    """Each line of LightGCN's files is a user, and then all of that user's items."""
    out.mkdir()
    for split in ("train", "test"):
        lines = read_text(downloads.path(f"gusye1234/LightGCN-PyTorch/data/gowalla/{split}.txt")).splitlines()
        pairs = [(ids[0], item) for ids in map(str.split, lines) for item in ids[1:]]
        pd.DataFrame(pairs, columns=["user", "item"]).to_csv(out / f"{split}.csv.gz", index=False)

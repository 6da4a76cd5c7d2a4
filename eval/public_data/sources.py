"""What the converters share: the pinned sources, and writing a graph folder."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlretrieve

import pandas as pd

from higpt_kit.errors import InputError
from higpt_kit.files import atomic, read_text, write_text
from higpt_kit.yamlfile import dump_yaml

HOST = "https://raw.githubusercontent.com"
COMMITS = {
    "THU-KEG/PKGC": "717d09bc1dd00ca0f38419bc82887fa67bc85ea6",
    "tsafavi/codex": "3132e42",
    "yao8839836/kg-bert": "0b8f625",
    "villmow/datasets_knowledge_embedding": "9e392453d6804d1f51c13e5650ae58ed48b638d5",
    "arvindh75/semma": "ed525ac",
    "bdi-lab/InGram": "f2554dd",
    "cynricfu/MAGNN": "b8557f58ae04a7fe3e7a9fde64ea87c81b331efe",
    "kimiyoung/planetoid": "af6abf4",
    "yandex-research/heterophilous-graphs": "a431395582e929d88271309716bea4fe24ce6318",
    "CGCL-codes/XGCN_library": "453d231",
    "gusye1234/LightGCN-PyTorch": "947ca2b",
}


@dataclass(frozen=True)
class Downloads:
    """A folder of files as OWNER/REPOSITORY/PATH, so clones serve too. A file that it lacks is fetched."""

    folder: Path

    def path(self, name: str) -> Path:
        owner, repository, inner = name.split("/", 2)
        url = f"{HOST}/{owner}/{repository}/{COMMITS[f'{owner}/{repository}']}/{inner}"
        path = self.folder / name
        if not path.exists():
            try:
                with atomic(path) as scratch:
                    urlretrieve(url, scratch)
            except OSError as error:
                raise InputError(f"{url} can't be fetched ({error}). Download it to {path}.") from None
        return path

    def json(self, name: str) -> Any:
        try:
            return json.loads(read_text(self.path(name)))
        except json.JSONDecodeError as error:
            raise InputError(f"{self.path(name)}, line {error.lineno}: {error.msg}. Download it again.") from None

    def table(self, name: str, *columns: str) -> pd.DataFrame:
        """A file of tab-separated text, with no header and no quoting."""
        path = self.path(name)
        rows = list(csv.reader(read_text(path).removesuffix("\n").split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE))
        for number, row in enumerate(rows, 1):
            if row and len(row) != len(columns):
                raise InputError(f"{path}, line {number}: expected {', '.join(columns)}, between tabs.")
        return pd.DataFrame(filter(None, rows), columns=columns)

    def lookup(self, name: str) -> dict[str, str]:
        return dict(self.table(name, "id", "text").values)


def write_folder(out: Path, relations: dict[str, Any], **tables: pd.DataFrame) -> None:
    write_text(out / "relations.yaml", dump_yaml({"relations": relations}))
    for name, table in tables.items():
        table.to_csv(out / f"{name}.csv.gz", index=False)

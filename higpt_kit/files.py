"""Reading users' text files, and writing outputs atomically."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from higpt_kit.errors import InputError


def decode(data: bytes, path: Path, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the text is not {encoding.upper()}. Save the file as UTF-8, "
            "or read it with `higpt import` and the mapping's `encoding` setting, such as cp1252 or gb18030."
        ) from None


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a new folder, that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        if scratch.is_file():  # or a power cut could leave the new name on an empty file
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        remove(scratch)


def require_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists. Choose another folder, or remove it first.")


def check_output(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".jsonl", ".csv", ".parquet"):
        raise InputError(f"{path}: the result can be written to .jsonl, .csv or .parquet. Change the ending.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another file, or add --overwrite.")


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_lines(path: Path, values: Iterable[Any]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as out:
        out.writelines(json.dumps(value, ensure_ascii=False) + "\n" for value in values)

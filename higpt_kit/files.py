"""Reading users' text files, and writing outputs atomically."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from typing import Any

from filelock import FileLock

from higpt_kit.errors import InputError

SCRATCH_PREFIX = ".higpt-scratch-"
# In a scratch folder: its job's lock, a mark made once that lock is held, and the job's files.
_LOCK, _CLAIMED, _CONTENT = "lock", "claimed", "content"


def decode(data: bytes, path: Path, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: the text is not {encoding.upper().removesuffix('-SIG')}. Save the file as UTF-8, "
            "or read it with `higpt import` and the mapping's `encoding` setting, such as cp1252 or gb18030."
        ) from None


def read_text(path: Path) -> str:
    """UTF-8, or the UTF-16 that Windows programs save as "Unicode"."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return decode(data, path, json.detect_encoding(data))


def _clear_dead_scratch(parent: Path) -> None:
    """Remove the scratch folders of killed jobs. A lock ends with its process, so a free one means a dead job."""
    for mark in list(parent.glob(f"{SCRATCH_PREFIX}*/{_CLAIMED}")):
        # A held lock raises Timeout, which is an OSError, as does a folder of another account's.
        with suppress(OSError):
            with FileLock(mark.with_name(_LOCK), blocking=False):
                remove(mark.with_name(_CONTENT))
            shutil.rmtree(mark.parent)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder within `parent`, by default the system's temporary folder, that lasts as long as the block.

    If the process is killed, the next scratch folder in the same place clears this one.
    """
    parent = parent or Path(gettempdir())
    _clear_dead_scratch(parent)
    folder = Path(mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
    try:
        with FileLock(folder / _LOCK):
            (folder / _CLAIMED).touch()
            (folder / _CONTENT).mkdir()
            try:
                yield folder / _CONTENT
            finally:
                remove(folder / _CONTENT)  # before the mark, so that a kill in between leaves nothing unmarked
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a new folder, that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        if scratch.is_file():  # or a power cut could leave the new name on an empty file
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(path)


def require_new(folder: Path) -> None:
    _clear_dead_scratch(folder)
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

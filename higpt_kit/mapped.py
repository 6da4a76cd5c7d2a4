"""Large arrays as memory-mapped files in the cache: computed once, and shared by all of a machine's processes."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import blake2b, file_digest
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from higpt_kit import __version__
from higpt_kit.arrays import Array
from higpt_kit.files import SCRATCH_PREFIX, atomic, remove
from higpt_kit.progress import log

LARGE = 16 << 20  # from which mapping pays: bytes of a file, or numbers in an array
_KEPT = 8  # the sets of arrays that were used last


def cache_root() -> Path:
    return Path(os.environ.get("HIGPT_CACHE") or Path.home() / ".cache" / "higpt-kit")


def digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").digest()


def mapped(size: int, inputs: Callable[[], Iterable[bytes]], build: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """What `build` gives, which must depend on `inputs` alone. If `size` is not LARGE, it is simply built."""
    if size < LARGE:
        return build()
    digest = blake2b(__version__.encode(), digest_size=16)
    for part in inputs():
        digest.update(len(part).to_bytes(8) + b"\0")
        digest.update(part)
    folder = cache_root() / "arrays" / digest.hexdigest()
    built = None
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(_lock_of(folder)):  # only a job that wants these very arrays waits
            try:
                return _open(folder)
            except OSError, ValueError, EOFError:  # absent or cut short
                built = build()
            _make_room(folder)
            with atomic(folder) as scratch:
                scratch.mkdir()
                for name, values in built.items():
                    np.save(scratch / f"{name}.npy", values)
                (scratch / "names").write_text(" ".join(built) + "\n")
            return _open(folder)
    except OSError as error:
        log.warning("%s can't be written (%s), so the arrays stay in memory.", folder.parent, error)
        return built or build()


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def _make_room(folder: Path) -> None:
    """Remove what is left of `folder`, and the sets used longest ago, unless a job is opening or building them."""
    with FileLock(folder.with_name("eviction.lock")):
        remove(folder)
        sets = [path for path in folder.parent.iterdir() if path.is_dir() and not path.name.startswith(SCRATCH_PREFIX)]
        for old in sorted(sets, key=lambda path: -path.stat().st_mtime)[_KEPT - 1 :]:
            with suppress(Timeout), FileLock(_lock_of(old), blocking=False):
                remove(old)
                remove(_lock_of(old))


def _open(folder: Path) -> dict[str, Array]:
    if not (names := (folder / "names").read_text()).endswith("\n"):
        raise EOFError
    folder.touch()
    return {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in names.split()}

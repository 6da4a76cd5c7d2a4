"""The output folder during a run. Work goes on in a subfolder, so a finished run is whole until its successor is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.files import read_text, remove, write_json
from higpt_kit.inference import run_folder
from higpt_kit.inference.run_folder import Run

WORK, LOCK = "in-progress", ".lock"
_INCIDENTAL = {
    "output_dir",
    "overwrite",
    "trackers",
    "checkpoint_seconds",
    "waive",
    "eval",
    "adapt",
}  # change no weight


def identity(config: Config, fingerprint: str) -> dict[str, Any]:
    return config.model_dump(mode="json", exclude=_INCIDENTAL) | {"data": fingerprint}


def awaits_evaluation(folder: Path, config: Config, fingerprint: str) -> bool:
    """Whether this very run was trained here and stopped before its report."""
    if config.overwrite or not (folder / run_folder.MANIFEST).exists() or (folder / run_folder.REPORT).exists():
        return False
    run = Run.open(folder)
    return identity(run.config, run.manifest.data) == identity(config, fingerprint)


def _obstacle(folder: Path, config: Config, fingerprint: str) -> str | None:
    if not folder.exists() or awaits_evaluation(folder, config, fingerprint):
        return None
    if not folder.is_dir():
        return "is a file. Choose another output_dir."
    finished, begun = (folder / run_folder.MANIFEST).exists(), folder / WORK / "identity.json"
    if not finished and not (folder / WORK).exists():
        ours = {*run_folder.CONTENTS, *run_folder.EVALUATION}
        clash = next((path.name for path in folder.iterdir() if path.name in ours), None)
        return clash and f"is no run, and its {clash} would be replaced. Choose another output_dir."
    if config.overwrite:
        return None
    if finished:
        return "holds a finished run. Choose another output_dir, or replace it with overwrite=true."
    before, now = json.loads(read_text(begun)) if begun.exists() else {}, identity(config, fingerprint)
    if changed := [name for name in before if before[name] != now.get(name)]:
        return (
            f"holds an unfinished run that differs in {', '.join(changed)}. "
            f"Choose another output_dir, or start again with overwrite=true."
        )
    return None


def choose_folder(config: Config, name: str, fingerprint: str) -> Path:
    """`output_dir`; or else the first of runs/NAME, runs/NAME-2, … that is free or holds this run unfinished."""
    if config.output_dir is not None:
        folder = Path(config.output_dir).expanduser()
        if obstacle := _obstacle(folder, config, fingerprint):
            raise InputError(f"{folder} {obstacle}")
        return folder
    folders = (Path("runs") / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not _obstacle(folder, config, fingerprint))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another output_dir.") from None
    with lock:
        yield


def begin(folder: Path, config: Config, fingerprint: str) -> None:
    """Keep the checkpoints if they are this run's."""
    path, now = folder / WORK / "identity.json", identity(config, fingerprint)
    if not path.exists() or json.loads(read_text(path)) != now:
        remove(folder / WORK)
        write_json(path, now)


def publish(staged: Path, folder: Path) -> None:
    """Move a finished run into place. If this is cut short, the checkpoints remain and the same command redoes it."""
    for name in (*run_folder.CONTENTS, *run_folder.EVALUATION):
        remove(folder / name)
    for name in reversed(run_folder.CONTENTS):
        if (staged / name).exists():
            (staged / name).replace(folder / name)
    remove(folder / WORK)

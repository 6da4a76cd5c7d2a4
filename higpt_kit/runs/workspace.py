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
from higpt_kit.runs import run_folder
from higpt_kit.runs.run_folder import Run
from higpt_kit.training.fitting import DIVERGED

WORK = "in-progress"
LOCK = ".lock"
_STAGES = ("text", "evidence", "pretrain", "align", "tune")
_INCIDENTAL = {
    "output_dir",
    "overwrite",
    "trackers",
    "checkpoint_seconds",
    "waive",
    "eval",
    "predictors",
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


def _changed(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in before if before[name] != now.get(name)]


def _retried(folder: Path) -> tuple[str, ...]:
    """The stage that diverged, if one did, and those after it."""
    stage = read_text(path) if (path := folder / WORK / DIVERGED).exists() else None
    return _STAGES[_STAGES.index(stage) :] if stage in _STAGES else ()


def _obstacle(folder: Path, config: Config, fingerprint: str) -> str | None:
    if not folder.exists() or awaits_evaluation(folder, config, fingerprint):
        return None
    if not folder.is_dir():
        return "is a file. Choose another output_dir."
    finished = (folder / run_folder.MANIFEST).exists()
    begun = folder / WORK / "identity.json"
    if not finished and not (folder / WORK).exists():
        ours = {*run_folder.CONTENTS, *run_folder.EVALUATION}
        clash = next((path.name for path in folder.iterdir() if path.name in ours), None)
        return clash and f"is no run, and its {clash} would be replaced. Choose another output_dir."
    if config.overwrite:
        return None
    if finished:
        return "holds a finished run. Choose another output_dir, or replace it with overwrite=true."
    before = json.loads(read_text(begun)) if begun.exists() else {}
    now = identity(config, fingerprint)
    # A stage that diverged is retried with other settings, and the earlier stages are kept.
    if changed := [name for name in _changed(before, now) if name not in _retried(folder)]:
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
def claimed(folder: Path, config: Config, fingerprint: str, trained: bool) -> Iterator[None]:
    """Lock the folder. Another run may have used it since it was chosen, so it is looked at again."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another output_dir.") from None
    with lock:
        if obstacle := _obstacle(folder, config, fingerprint):
            raise InputError(f"{folder} {obstacle}")
        if trained != awaits_evaluation(folder, config, fingerprint):
            raise InputError(f"Another run has just written to {folder}. Run the same command again.")
        if trained:  # by a run that was killed as it published
            remove(folder / WORK)
        yield


def begin(folder: Path, config: Config, fingerprint: str) -> None:
    """Keep the checkpoints if they are this run's."""
    path = folder / WORK / "identity.json"
    now = identity(config, fingerprint)
    changed = _changed(json.loads(read_text(path)), now) if path.exists() else ["all"]
    retried = _retried(folder)
    if set(changed) - set(retried):
        remove(folder / WORK)
    for stage in retried if changed else ():
        remove(folder / WORK / f"{stage}.safetensors")
    write_json(path, now)
    remove(folder / WORK / DIVERGED)


def publish(staged: Path, folder: Path) -> None:
    """Move a finished run into place. If this is cut short, the checkpoints remain and the same command redoes it."""
    for name in (*run_folder.CONTENTS, *run_folder.EVALUATION):
        remove(folder / name)
    for name in reversed(run_folder.CONTENTS):
        if (staged / name).exists():
            (staged / name).replace(folder / name)
    remove(folder / WORK)

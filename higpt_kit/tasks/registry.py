"""Finding the tasks: every one that this package defines, and those that the settings name."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from higpt_kit import tasks as package
from higpt_kit.errors import InputError
from higpt_kit.extensions import load_extension
from higpt_kit.tasks.task import Task


@cache
def _built_in() -> list[type[Task]]:
    for module in iter_modules(package.__path__, f"{package.__name__}."):
        import_module(module.name)
    return [kind for kind in Task.__subclasses__() if kind.__module__.startswith(package.__name__)]


def load_tasks(extensions: Sequence[str] = ()) -> dict[str, Task]:
    """By name, in their order."""
    kinds = [*_built_in(), *(load_extension("tasks", name, Task) for name in extensions)]
    found = {getattr(kind, "name", ""): kind() for kind in sorted(kinds, key=lambda kind: kind.order)}
    if len(found) < len(kinds) or "" in found:
        raise InputError(f"tasks: each task needs a `name` that no other has. There are: {', '.join(found)}.")
    return found

"""Users' own classes, which settings name as `module:Class`."""

from pkgutil import resolve_name

from higpt_kit.errors import InputError


def name_of(extension: type) -> str:
    return f"{extension.__module__}:{extension.__qualname__}"


def load_extension[Base](setting: str, name: str, base: type[Base]) -> type[Base]:
    """Only what Python can already import, so that opening a run never runs code that came with it."""
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{setting}: {name} can't be imported ({error}). "
            "Write it as module:Class, and install the module or put its folder on PYTHONPATH."
        ) from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{setting}: {name} is not a subclass of higpt_kit.{base.__name__}.")
    return found

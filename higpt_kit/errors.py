"""The errors that the library raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file, setting or question is wrong. The message names the place, the cause and the remedy."""


class LeakError(Exception):
    """A blocking leak forbids the evaluation."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or lists a few."""
    by_case = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_case, n=1):
        return f"Did you mean {by_case[close[0]]!r}?"
    names = sorted(by_case.values())
    return f"Known: {', '.join(names[:12]) or 'none'}{', …' if len(names) > 12 else ''}."

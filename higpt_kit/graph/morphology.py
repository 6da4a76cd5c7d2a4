"""Recognising a word in its other forms, such as "comedies" for "comedy" and "director" for "directed"."""

import re
from functools import cache

from higpt_kit.graph.text import UNSPACED, fold

_ENDINGS = "ie[sd]|ing|e[sd]|[eo]rs?|[sye]"
_MIN_STEM = 3
_LONG_WORD = 6  # from this length on, a word is known by its beginning, which serves other languages than English too
_FUNCTION_WORDS = re.compile(
    "an?|the|this|that|these|those|its?|their|is|are|was|were|be|been|has|have|had|of|by|in|on|at|to|for|from|with|as|"
    "and|or|who|which|whose|some|source|target"
)


def stem(word: str) -> str:
    """A folded word without its English ending, and with a doubled last letter made single."""
    bare = re.sub(rf"(?<=\w{{{_MIN_STEM}}})(?:{_ENDINGS})$", "", word)
    return re.sub(rf"(?<=\w{{{_MIN_STEM - 1}}})([^\W\d])\1$", r"\1", bare)


def content_words(text: str) -> list[str]:
    return [word for word in fold(text).split() if not _FUNCTION_WORDS.fullmatch(word)]


@cache
def any_form(phrase: str) -> re.Pattern[str]:
    """A pattern for a folded phrase with its words in any form. Scripts without spaces match anywhere, as written."""
    if max(phrase) >= UNSPACED:
        return re.compile(re.escape(phrase))
    return re.compile(rf"\b{' '.join(map(_word_pattern, phrase.split()))}\b")


def _word_pattern(word: str) -> str:
    if len(word) < _MIN_STEM or not word.isalpha():
        return re.escape(word)
    bare = stem(word)
    forms = [word, f"{bare}{bare[-1]}?(?:{_ENDINGS})?"]
    if len(word) >= _LONG_WORD:
        forms.append(rf"{word[:-1]}[^\W\d]{{0,3}}")
    return f"(?:{'|'.join(forms)})"

"""Cleaning text and comparing wordings."""

import html
import re
from collections.abc import Sequence

MAX_CHARACTERS = 4096  # more than the 256 tokens that the encoder reads
MAX_TITLE = 150  # characters
_SHORT_NAME = 60  # characters
_FEW = 0.2  # a share of the texts
UNSPACED = "\u0e00"  # from Thai on, scripts are taken to be written without spaces

# Only real HTML tags go, so that `List<String>` and `a < b` survive.
_TAGS = (
    "a|abbr|article|b|blockquote|body|br|center|code|dd|div|dl|dt|em|font|footer|h[1-6]|head|header|hr|html|i|img|li|"
    "link|meta|nav|ol|p|pre|script|section|small|span|strong|style|sub|sup|table|tbody|td|th|thead|title|tr|u|ul"
)
_MARKUP = re.compile(
    rf"<(script|style)\b[^<>]*>.*?</\1>|<!--.*?-->|</?(?:{_TAGS})(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>", re.I | re.S
)
_ENTITY = re.compile(r"&#?\w+;")
_BREAK = re.compile(r"[:;,(：；，（。]|(?<=\w\w\w)\. | - ")
_MINOR_WORDS = frozenset("a an and as at by de for from in into la le of on or the to vs with".split())  # noqa: SIM905


def clean(text: str) -> str:
    """Strip HTML, fold white space and cut."""
    text = text[: 8 * MAX_CHARACTERS]
    if "<" in text:
        text = _MARKUP.sub(" ", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return " ".join(text.split())[:MAX_CHARACTERS]


def words(name: str) -> str:
    """An identifier as words: `acted_in`, `actedIn` and `/acted/in` all give `acted in`."""
    return " ".join(re.sub(r"[_/.:]+|(?<=[a-z])(?=[A-Z])", " ", name).split()) or name


def short_name(text: str) -> str:
    """A text up to its first break."""
    return _BREAK.split(text, maxsplit=1)[0].strip()[:_SHORT_NAME] or text[:_SHORT_NAME]


def _is_title_case(text: str) -> bool:
    """Whether capitals or digits start every part between breaks, and every word but the minor ones."""
    parts = [re.findall(r"\w[\w'’-]*", part) for part in _BREAK.split(text)]
    stressed = [word for part in parts for at, word in enumerate(part) if at == 0 or word not in _MINOR_WORDS]
    return all(word[0].isupper() or word[0].isdigit() for word in stressed)


def are_titles(texts: Sequence[str]) -> bool:
    """Whether these texts are bare titles: few have a break, or the title mostly goes on after it."""
    tails = [parts[1] for text in texts if len(parts := _BREAK.split(text, maxsplit=1)) > 1]
    descriptions = sum(not _is_title_case(tail) for tail in tails)
    return descriptions < max(len(tails) / 2, len(texts) * _FEW)


def name_in(text: str, titled: bool = False) -> str:
    """What a node with this text is called. `titled` says that the texts of its type are bare titles."""
    if titled and len(text) <= MAX_TITLE:
        return text
    # A break inside a title is none: "Harbour: The Return: a film", "10,000 Steps: a film".
    for colon in re.finditer(": ", text[:MAX_TITLE]):
        title = text[: colon.start()]
        if text[colon.end() :][:1].islower() and _is_title_case(title):
            return title
    return short_name(text)


def fold(text: str) -> str:
    """Lower-case words with single spaces between."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def mentions(folded: str, phrase: str) -> bool:
    """Whether folded text holds a folded phrase: as whole words, except in scripts that are written without spaces."""
    if not phrase:
        return False
    return phrase in folded if max(phrase) >= UNSPACED else f" {phrase} " in f" {folded} "


def trigrams(text: str) -> frozenset[str]:
    """Character trigrams, so that scripts without spaces work too."""
    padded = f" {fold(text)} "
    return frozenset(padded[at : at + 3] for at in range(len(padded) - 2))

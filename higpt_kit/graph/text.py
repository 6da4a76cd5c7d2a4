"""Cleaning text and comparing wordings."""

import html
import re

MAX_CHARACTERS = 4096  # more than the 256 tokens that the encoder reads

# Only real HTML tags go, so that `List<String>` and `a < b` survive.
_TAGS = (
    "a|abbr|article|b|blockquote|body|br|center|code|dd|div|dl|dt|em|font|footer|h[1-6]|head|header|hr|html|i|img|li|"
    "link|meta|nav|ol|p|pre|script|section|small|span|strong|style|sub|sup|table|tbody|td|th|thead|title|tr|u|ul"
)
_MARKUP = re.compile(
    rf"<(script|style)\b[^<>]*>.*?</\1>|<!--.*?-->|</?(?:{_TAGS})(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>", re.I | re.S
)
_ENTITY = re.compile(r"&#?\w+;")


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
    """What a node is called: its text up to the first break."""
    return re.split(r"[:;,(：；，（。]|(?<=\w\w\w)\. | - ", text, maxsplit=1)[0].strip()[:60] or text[:60]


def fold(text: str) -> str:
    """Lower-case words with single spaces between."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def mentions(folded: str, phrase: str) -> bool:
    """Whether folded text holds a folded phrase: as whole words, except in scripts that are written without spaces."""
    if not phrase:
        return False
    return phrase in folded if max(phrase) >= "\u0e00" else f" {phrase} " in f" {folded} "


def trigrams(text: str) -> frozenset[str]:
    """Character trigrams, so that scripts without spaces work too."""
    padded = f" {fold(text)} "
    return frozenset(padded[at : at + 3] for at in range(len(padded) - 2))

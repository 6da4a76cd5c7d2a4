"""Finds known names in a text: in any case, without accents, in part or misspelt.

Names are looked up by hashes of their words, and only a bounded number are compared with the text, so the time
depends on the text and hardly on the number of names.
"""

import unicodedata
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import OSA

MAX_WORDS = 24  # in a name that is matched whole
MAX_CANDIDATES = 32  # names that one word or pair of words brings up, shortest first
MAX_SPELLINGS = 16  # known words that a word may be a slip for
MAX_SPELT = 24  # letters in a word that may be misspelt
ONE_SLIP = 4  # the letters that it takes to allow one slip
TWO_SLIPS = 10

# Scores rank the kinds of match, and are no probabilities.
FOLDED = 0.98  # the same but for accents, spaces or punctuation
PARTIAL = 0.45  # and up to as much again, by the share of the name that is there
COMMON = 0.5  # a factor, for a match of common words alone
NESTED = 0.8  # a factor, for a match within a longer whole name

# Where a script has no spaces, or joins endings to names, each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}"
_WORD = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\p{{S}}", regex.V1)
_ACCENT = regex.compile("[\u0300-\u036f]")
_NOT_DIGITS = regex.compile(r"\D+")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})


def normalize(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_LETTERS)


def words_in(text: str) -> list[str]:
    return [normalize(word) for word in _WORD.findall(text)]


@dataclass(frozen=True)
class Match:
    start: int  # of the characters in the text
    end: int
    items: tuple[int, ...]
    score: float
    whole: bool  # not a part of the name


class _Postings:
    """Numbers filed under strings, in the order given. Sorted hashes take a fraction of a dictionary's memory."""

    def __init__(self, filed: Iterable[tuple[str, int]]) -> None:
        hashes = array("q")
        numbers = array("i")
        for key, number in filed:
            hashes.append(hash(key))
            numbers.append(number)
        order = np.argsort(hashes, kind="stable")
        self.hashes = np.asarray(hashes)[order]
        self.numbers = np.asarray(numbers)[order]

    def get(self, keys: Iterable[str], most: int) -> list[int]:
        """At most `most` for each key."""
        hashes = np.fromiter(map(hash, keys), np.int64)
        first = np.searchsorted(self.hashes, hashes)
        last = np.minimum(np.searchsorted(self.hashes, hashes, "right"), first + most)
        return [number for at in np.flatnonzero(last > first) for number in self.numbers[first[at] : last[at]].tolist()]


def _shortened(word: str) -> set[str]:
    """The word, and it without each letter. Two words within one slip of each other share one of these."""
    if not word.isalpha() or not ONE_SLIP - 1 <= len(word) <= MAX_SPELT:
        return set()
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


def _terms(words: Sequence[str]) -> set[str]:
    return {*words, *(first + second for first, second in pairwise(words))}


class Matcher:
    """Each name stands for an item, such as a node. Names and items may repeat."""

    def __init__(self, names: Iterable[tuple[str, int]]) -> None:
        grouped: dict[str, list[int]] = {}
        for name, item in names:
            grouped.setdefault(name, []).append(item)
        self._names = sorted(grouped, key=lambda name: (len(name), name))
        self._items = [tuple(grouped[name]) for name in self._names]
        self._spaced = [" ".join(words_in(name)) for name in self._names]
        self._whole = _Postings((spaced.replace(" ", ""), at) for at, spaced in enumerate(self._spaced))
        self._parts = _Postings((term, at) for at, spaced in enumerate(self._spaced) for term in _terms(spaced.split()))
        self._words = list(dict.fromkeys(word for spaced in self._spaced for word in spaced.split()))
        self._slips = _Postings((short, at) for at, word in enumerate(self._words) for short in _shortened(word))

    def lookup(self, name: str) -> list[int]:
        """The items with this name, but for case, accents, spaces and punctuation."""
        found = self._whole.get(["".join(words_in(name))], len(self._names))
        return [item for at in found for item in self._items[at]]

    def _spellings(self, word: str) -> list[str]:
        """The known words that are one slip away."""
        known = {self._words[at] for at in self._slips.get(_shortened(word), MAX_SPELLINGS)}
        return sorted(each for each in known if OSA.distance(word, each) == 1)[:MAX_SPELLINGS]

    def _candidates(
        self, words: list[str], spellings: list[list[str]], spans: list[tuple[int, int]], common: Collection[str]
    ) -> list[int]:
        wholes = {"".join(words[first:last]) for first, last in spans}
        terms = _terms(words)
        terms.update(each for first, second in pairwise(words) for each in self._spellings(first + second))
        for at, others in enumerate(spellings):
            around = [("".join(words[a:at]), "".join(words[at + 1 : b])) for a, b in spans if a <= at < b]
            for other in others:
                terms |= _terms([*words[max(at - 1, 0) : at], other, *words[at + 1 : at + 2]])
                wholes.update(before + other + after for before, after in around)
        terms = {term for term in terms if term not in common}
        return sorted({*self._whole.get(wholes, MAX_CANDIDATES), *self._parts.get(terms, MAX_CANDIDATES)})

    def find(self, text: str, common: Collection[str] = ()) -> list[Match]:
        """Best first. `common` words, which are normalized, are weak evidence alone, and no part of a name."""
        places = [word.span() for word in _WORD.finditer(text)]
        words = [normalize(text[start:end]) for start, end in places]
        spans = [(a, b) for a in range(len(words)) for b in range(a + 1, min(a + MAX_WORDS, len(words)) + 1)]
        keys = ["".join(words[first:last]) for first, last in spans]
        spellings = [[] if word in common else self._spellings(word) for word in words]
        readings: dict[str, list[int]] = {}
        for place, (word, others) in enumerate(zip(words, spellings, strict=True)):
            for each in [word, *(other for other in others if len(other) > ONE_SLIP)]:
                readings.setdefault(each, []).append(place)
        matches = []
        for at in self._candidates(words, spellings, spans, common):
            own = self._spaced[at].split()
            found = [(*spans[span], score, True) for span, score in _wholes("".join(own), keys)]
            parts = [(*part, False) for part in _parts(own, words, readings)]
            taken = {place for first, last, *_ in found for place in range(first, last)}
            for first, last, score, whole in found + [part for part in parts if part[0] not in taken]:
                start, end = places[first][0], places[last - 1][1]
                if whole and text[start:end].casefold() == self._names[at].casefold():
                    score = 1.0
                if all(word in common for word in words[first:last]):
                    if score < FOLDED:
                        continue
                    score *= COMMON
                matches.append(Match(start, end, self._items[at], score, whole))
        return _ranked(matches)


def _wholes(name: str, keys: list[str]) -> Iterator[tuple[int, float]]:
    """The spans that are nearest to the whole name, with their scores. Digits must be right."""
    near = process.extract(name, keys, scorer=OSA.distance, score_cutoff=2, limit=None)
    for key, slips, span in near:
        letters = max(len(key), len(name))
        allowed = (letters >= ONE_SLIP) + (letters >= TWO_SLIPS)
        if slips == near[0][1] <= allowed and _NOT_DIGITS.sub("", key) == _NOT_DIGITS.sub("", name):
            yield span, FOLDED * (1 - slips / letters)


def _parts(own: list[str], words: list[str], readings: dict[str, list[int]]) -> Iterator[tuple[int, int, float]]:
    """The runs of words that all belong to the name, in any order, with their scores.

    `readings` gives the places in the text where a known word may be meant.
    """
    meant = {at: word for word in own for at in readings.get(word, ())}
    meant |= {at: words[at] for at in meant if words[at] in own}
    for _, group in groupby(enumerate(sorted(meant)), lambda item: item[1] - item[0]):
        run = [at for _, at in group]
        letters = sum(map(len, {meant[at] for at in run}))
        if letters > 1:
            slips = sum(meant[at] != words[at] for at in run)
            score = PARTIAL * (1 + letters / sum(map(len, own))) * (1 - slips / letters)
            yield run[0], run[-1] + 1, score


def _ranked(matches: list[Match]) -> list[Match]:
    wholes = {(match.start, match.end, match.score) for match in matches if match.whole}
    ranked = []
    for match in matches:
        nested = any(
            start <= match.start and match.end <= end and end - start > match.end - match.start
            for start, end, score in wholes
            if score > match.score * NESTED
        )
        ranked.append(Match(match.start, match.end, match.items, match.score * (NESTED if nested else 1), match.whole))
    return sorted(ranked, key=lambda match: (-match.score, match.start - match.end, match.start))

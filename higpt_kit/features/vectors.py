"""A graph's words as vectors: its nodes, which all views share, and one view's relations and labels."""

from collections.abc import Iterator, Sequence
from copy import copy
from zlib import crc32

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from higpt_kit.arrays import Array, Block, hash_texts, uniform, unit
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.graph.relations import Relation, fill
from higpt_kit.graph.store import Graph, Nodes
from higpt_kit.graph.text import fold, trigrams, words
from higpt_kit.mapped import mapped

_WHITE_WIDTH = 128
_SAMPLE = 20_000
_READABILITY_SAMPLE = 1000
_BITS = 1024
_SPELT_CHARACTERS = 200
_KEYWORDS = 12


def codes(names: Sequence[str], width: int) -> Array:
    """[names, width]: a meaningless unit vector for each name, the same in every graph."""
    return unit(uniform(hash_texts(names)[:, None], np.arange(width)) - 0.5).astype(np.float32)


class NodeVectors:
    def __init__(
        self, nodes: Nodes, encoder: TextEncoder, extra_features: Sequence[Block] = (), linking: Array | None = None
    ) -> None:
        """`extra_features` are columns that join the text. `linking` is [nodes, width] vectors that propose links."""
        self.nodes = nodes
        self.linking = linking
        self.types = encoder.encode([words(kind) for kind in nodes.types])
        self.sample = np.argsort(nodes.hashes)[:_SAMPLE]  # in a random order that the file's order does not change
        texts = [nodes.words(node) for node in range(len(nodes))]
        encoder.require_readable_sample([texts[node] for node in self.sample[:_READABILITY_SAMPLE]])

        def inputs() -> Iterator[bytes]:
            yield from (encoder.cache.path.name.encode(), "\n".join(texts).encode(), self.sample.tobytes())
            yield from (part for names, values in extra_features for part in (repr(names).encode(), values.tobytes()))

        def build() -> dict[str, Array]:
            vectors = encoder.encode(texts)
            for names, values in extra_features:
                vectors += values @ codes(names, vectors.shape[1])
            mean = vectors[self.sample].mean(axis=0)
            vectors -= mean
            centred, length = _split_length(vectors)
            sample = centred[self.sample].astype(np.float64)
            spread, axes = np.linalg.eigh(sample.T @ sample / len(sample))
            axes = (axes / np.sqrt(spread.clip(0) + spread.mean() + 1e-9))[:, -_WHITE_WIDTH:].astype(np.float32)
            return {"mean": mean, "centred": centred, "length": length, "axes": axes, "white": unit(centred @ axes)}

        found = mapped(len(nodes) * self.types.shape[1], inputs, build)
        self.mean = found["mean"]
        self._axes = found["axes"]
        self.centred = found["centred"]  # [nodes, width], unit length
        self.length = found["length"]  # [nodes, 1]
        # [nodes, 128], unit length: the main directions, evened out so that no one topic decides every cosine.
        self.white = found["white"]
        self._forget_spelling()

    def _forget_spelling(self) -> None:
        self._spelt = np.zeros(len(self.nodes), bool)
        self._bits = np.zeros((2, len(self.nodes), _BITS // 64), np.uint64)

    def extended(self, nodes: Nodes, encoder: TextEncoder) -> NodeVectors:
        """For the same nodes with more after them, in the same space."""
        if nodes is self.nodes:
            return self
        texts = [nodes.words(node) for node in range(len(self.nodes), len(nodes))]
        centred, length = _split_length(encoder.encode(texts) - self.mean)
        more = copy(self)
        more.nodes = nodes
        more.centred = np.vstack([self.centred, centred])
        more.length = np.vstack([self.length, length])
        more.white = np.vstack([self.white, unit(centred @ self._axes)])
        more._forget_spelling()
        return more

    def raw(self, nodes: Array) -> Array:
        """The encoder's own vectors, which mean the same in every graph."""
        return self.centred[nodes] * self.length[nodes] + self.mean

    def spelling(self, first: Array, second: Array) -> dict[str, Array]:
        """For each pair, the share of each name's trigrams that the other's text holds, and that both names do."""
        both = np.concatenate([first, second])
        for node in np.unique(both[~self._spelt[both]]):
            if text := self.nodes.text[node][:_SPELT_CHARACTERS]:
                for bits, part in zip(self._bits, (self.nodes.name(node), text), strict=True):
                    mask = sum({1 << crc32(gram.encode()) % _BITS for gram in trigrams(part)})
                    bits[node] = np.frombuffer(mask.to_bytes(_BITS // 8, "little"), np.uint64)
            self._spelt[node] = True
        names, texts = self._bits
        return {
            "source_named_by_other_end": _share(names[first] & texts[second], names[first]),
            "target_named_by_other_end": _share(names[second] & texts[first], names[second]),
            "spelling": _share(names[first] & names[second], names[first] | names[second]),
        }


def _split_length(vectors: Array) -> tuple[Array, Array]:
    length = np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-3)[:, None]
    vectors /= length
    return vectors, length


def _share(part: Array, whole: Array) -> Array:
    return np.bitwise_count(part).sum(axis=1, dtype=np.float32) / np.bitwise_count(whole).sum(1, np.float32).clip(1)


class Vectors:
    """Each description is encoded once, here. The relation arrays are [relations, width]."""

    def __init__(self, graph: Graph, nodes: NodeVectors, encoder: TextEncoder) -> None:
        self.nodes = nodes
        self.encoder = encoder
        self.texts = [relation.text for relation in graph.relations], [label.words for label in graph.labels]
        fields = [_fields(relation) for relation in graph.relations]
        encoded = encoder.encode([text for row in fields for text in row])
        parts = encoded.reshape(len(fields), 5, encoded.shape[1]).transpose(1, 0, 2).copy()
        self.relations, self.names, self.source_roles, self.target_roles, self.examples = parts
        keywords = [_keywords(relation) for relation in graph.relations]
        self.keywords = encoder.encode([word for row in keywords for word in row])
        self.keyword_ends = np.cumsum([0, *map(len, keywords)])
        self.labels = encoder.encode(self.texts[1])
        self.typed_labels = encoder.encode([f"{label.words} {words(label.type)}" for label in graph.labels])


def _fields(relation: Relation) -> list[str]:
    text = relation.text
    example = fill(relation.example, "", "").strip() if relation.example else text
    return [text, words(relation.name), relation.source_role or text, relation.target_role or text, example]


def _keywords(relation: Relation) -> list[str]:
    found = [word for word in fold(relation.text).split() if word not in ENGLISH_STOP_WORDS]
    return list(dict.fromkeys(found))[:_KEYWORDS] or [relation.text]

import numpy as np
import pytest
import torch

from higpt_kit.errors import InputError
from higpt_kit.model.pretrained import resolve
from higpt_kit.model.text_encoder import TextEncoder
from higpt_kit.model.vectors import NodeVectors
from tests.helpers import plain_graph

CHINESE = "一种酸味的黄色水果"


def test_it_equals_the_library_and_encodes_only_what_changed(encoder_path, monkeypatch, tmp_path):
    monkeypatch.setenv("HIGPT_CACHE", str(tmp_path))
    encoder = TextEncoder(resolve("text.model", str(encoder_path)), torch.device("cpu"), torch.float32)
    texts = ["soup", "piano and guitar " * 200, "oven", "soup", "tennis coach"]
    first = encoder.encode(texts)
    np.testing.assert_allclose(first, encoder.model.encode(texts, normalize_embeddings=True), atol=1e-3)
    embedded, embed = [], encoder._embed
    monkeypatch.setattr(encoder, "_embed", lambda batch: embedded.extend(batch) or embed(batch))
    assert (encoder.encode([*texts, "garlic"])[:-1] == first).all()
    assert embedded == ["garlic"]
    encoder.cache.path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="only a cache"):
        encoder.encode(texts)


def test_unreadable_text_is_refused_whatever_was_encoded_before(encoder):
    graph = plain_graph([(0, 1)], text=[CHINESE * 20, CHINESE])
    for _ in range(2):
        for text in (CHINESE, CHINESE[:2]):
            with pytest.raises(InputError, match=r"can't read this text.*multilingual"):
                encoder.require_readable([text])
        with pytest.raises(InputError, match="can't read this text"):
            NodeVectors(graph.nodes, encoder)
        assert np.isfinite(encoder.encode([*graph.nodes.text, CHINESE[:2]])).all()


@pytest.mark.parametrize("texts", [[], [""], [" "], ["soup 🔥"], ["garlic soup in the oven", "汤"]])
def test_a_stray_symbol_is_readable(encoder, texts):
    encoder.require_readable(texts)

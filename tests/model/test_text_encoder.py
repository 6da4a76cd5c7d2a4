import numpy as np
import pytest
import torch

from higpt_kit.errors import InputError
from higpt_kit.model.pretrained import resolve
from higpt_kit.model.text_encoder import TextEncoder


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

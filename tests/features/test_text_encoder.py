import shutil

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding

from higpt_kit.config import load_config
from higpt_kit.errors import InputError
from higpt_kit.features.text_encoder import TextEncoder, encoder_for
from higpt_kit.features.vectors import NodeVectors
from higpt_kit.pretrained import ModelRef, resolve, same_model
from tests.helpers import TOPICS, plain_graph

CPU = torch.device("cpu")
TEXTS = ["garlic soup", "piano", "a tennis coach in the stadium"]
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
    assert set(embedded) == {"garlic"}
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


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_a_vector_is_the_same_in_any_company(precision):
    """With the default encoder, which is downloaded: a tiny one rounds too little to show a difference."""
    encoder = encoder_for(load_config(None, [f"precision={precision}"]), CPU)
    rng = np.random.default_rng(0)
    words = [word for topic in TOPICS.values() for word in topic]
    texts = [" ".join(rng.choice(words, rng.integers(8, 14))) for _ in range(40)]
    together = encoder.embed_all(texts)
    for some in [texts[::-2], *([text] for text in texts[:4])]:
        for text, vector in encoder.embed_all(some).items():
            np.testing.assert_array_equal(vector, together[text])


def encoder_in(folder, *settings):
    return encoder_for(load_config(None, [f"text.model={folder}", "precision=fp32", *settings]), CPU)


def assert_encodes_like(encoder, library, **options):
    expected = library.encode(TEXTS, normalize_embeddings=True, **options)
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-3)


def test_saved_settings_and_a_prefix_apply_but_not_to_a_run_trained_without_them(encoder_path, tmp_path):
    plain = SentenceTransformer(str(encoder_path))
    saved = SentenceTransformer(str(encoder_path), prompts={"a": "choir: "}, default_prompt_name="a", truncate_dim=16)
    saved.save(str(tmp_path), create_model_card=False)
    assert_encodes_like(encoder_in(tmp_path), plain, prompt="choir: ", truncate_dim=16)
    prefixed = encoder_in(tmp_path, "text.prefix=oven ")
    assert_encodes_like(prefixed, plain, prompt="oven ", truncate_dim=16)
    reopened = same_model("text.model", str(tmp_path), ModelRef.model_validate_json(prefixed.ref.model_dump_json()))
    assert reopened == prefixed.ref
    format_1 = ModelRef(name="/moved", revision=prefixed.ref.revision)
    assert_encodes_like(TextEncoder(same_model("text.model", str(tmp_path), format_1), CPU, torch.float32), plain)


def test_static_embeddings(encoder, tmp_path):
    static = SentenceTransformer(modules=[StaticEmbedding(encoder.tokenizer, embedding_dim=8)])
    static.save(str(tmp_path), create_model_card=False)
    assert_encodes_like(encoder_in(tmp_path), static)
    with pytest.raises(InputError, match="can't read this text"):
        encoder_in(tmp_path).require_readable([CHINESE])


def test_one_changed_byte_makes_another_model(encoder_path, tmp_path):
    folder = shutil.copytree(encoder_path, tmp_path / "model")
    weights = bytearray(8 << 20)
    (folder / "more.safetensors").write_bytes(weights)
    before = encoder_in(folder)
    weights[100_000] = 1
    (folder / "more.safetensors").write_bytes(weights)
    assert encoder_in(folder).cache.path != before.cache.path
    with pytest.raises(InputError, match="is not the model that the run was trained with"):
        same_model("text.model", str(folder), before.ref)


def test_a_gated_model_says_to_log_in(monkeypatch):
    def refuse(*_, **__):
        raise OSError("401 Client Error.\n\nCannot access gated repo.\nYou must be authenticated. Please log in.")

    monkeypatch.setattr("higpt_kit.pretrained.hf_hub_download", refuse)
    with pytest.raises(InputError, match="Please log in"):
        resolve("llm.model", "some/model")

"""The one sentence-transformers model that reads nodes, descriptions, node types and labels."""

from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np
import torch

from higpt_kit.arrays import Array
from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.features.text_cache import TextCache
from higpt_kit.pretrained import ModelRef, best_dtype, fetching, resolve
from higpt_kit.progress import track
from higpt_kit.tensors import best_device

MAX_TOKENS = 256
_CPU_TOKENS = 256  # in a batch; a lone text pays for all of them
_GPU_TOKENS = 16_384
_BLANK = "."  # read in place of no text, for which some tokenizers give no token
_UNREADABLE = 0.3  # the share of unknown tokens
_FEW_TOKENS = 3  # fewer unknown ones, such as an emoji beside a name, do not make a text unreadable
_CHUNK = 8192  # texts between writes to the cache, so that an interruption loses little


class TextEncoder:
    def __init__(self, ref: ModelRef, device: torch.device, dtype: torch.dtype) -> None:
        self.ref = ref
        self.device = device
        self.dtype = dtype
        self._identity = ref.checksum or ref.revision
        self.cache = TextCache(repr((self._identity, ref.saved_settings, ref.prefix, device.type, dtype, MAX_TOKENS)))

    @cached_property
    def model(self) -> Any:
        """Loaded, like its library, only when some text is not in the cache."""
        from sentence_transformers import SentenceTransformer

        with fetching("text.model", self.ref.name):
            options = {"revision": self.ref.hub_revision, "model_kwargs": {"use_safetensors": True}}
            model = SentenceTransformer(self.ref.name, device=str(self.device), **options)
        if model.transformers_model is not None:  # static embeddings have no limit, and cost little
            model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        # These are set on the model, so that a trained copy of it is saved with them.
        if not self.ref.saved_settings:
            model.default_prompt_name = model.truncate_dim = None
        if self.ref.prefix is not None:
            model.prompts["prefix"] = self.ref.prefix
            model.default_prompt_name = "prefix"
        return model.to(self.dtype).eval()

    @cached_property
    def tokenizer(self) -> Any:
        """With the interface of transformers, which that of static embeddings lacks."""
        from transformers import PreTrainedTokenizerFast

        own = self.model.tokenizer
        if callable(own):
            return own
        return PreTrainedTokenizerFast(tokenizer_object=own, unk_token=getattr(own.model, "unk_token", None))

    @property
    def prompt(self) -> str:
        return self.model.prompts.get(self.model.default_prompt_name) or ""

    def encode(self, texts: Sequence[str]) -> Array:
        """Unit vectors, [texts, width], rounded to half precision whether they come from the cache or not."""
        numbers: dict[str, int] = {}
        at = [numbers.setdefault(text, len(numbers)) for text in texts or [""]]
        distinct = list(numbers)
        table = np.zeros((0, 0), np.float16)
        missing = set(distinct)

        def keep(found: dict[str, Array]) -> None:
            nonlocal table
            if found:
                rows = np.stack(list(found.values()))
                table = table if len(table) else np.empty((len(distinct), rows.shape[1]), np.float16)
                table[[numbers[text] for text in found]] = rows
                missing.difference_update(found)

        for start in range(0, len(distinct), 8 * _CHUNK):
            keep(self.cache.get(distinct[start : start + 8 * _CHUNK]))
        wanted = sorted((text for text in distinct if text in missing), key=len)
        for start in track(range(0, len(wanted), _CHUNK), "Encoding text"):
            keep(fresh := self.embed_all(wanted[start : start + _CHUNK]))
            self.cache.put(fresh)
        return (table if len(table) == len(texts) else table[at[: len(texts)]]).astype(np.float32)

    def embed_all(self, texts: list[str]) -> dict[str, Array]:
        """Without the cache.

        Rounding depends on a batch's shape, so a text's own length alone sets that shape: a batch holds texts of one
        length, and is filled up with copies. A vector is then the same, bit for bit, whatever is encoded with it.
        """
        budget = _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS
        limit = min(self.model.max_seq_length, MAX_TOKENS)
        rows = self.tokenizer([self.prompt + (text or _BLANK) for text in texts], truncation=True, max_length=limit)
        by_length: dict[int, list[str]] = {}
        for text, tokens in zip(texts, rows["input_ids"], strict=True):
            by_length.setdefault(max(len(tokens), 1), []).append(text)
        vectors: dict[str, Array] = {}
        for length, group in by_length.items():
            size = budget // length
            for batch in batched(group, size, strict=False):
                vectors.update(zip(batch, self._embed([*batch, *batch[:1] * (size - len(batch))]), strict=False))
        return vectors

    def require_readable(self, texts: Sequence[str]) -> None:
        """Refuse texts that, taken together, are largely unknown tokens. It only tokenises, and reads no cache."""
        if not any(texts):
            return
        tokenizer = self.tokenizer
        rows = tokenizer(list(texts), add_special_tokens=False, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        unknown = np.array([row.count(tokenizer.unk_token_id) for row in rows])
        total = sum(map(len, rows))
        if unknown.sum() > _UNREADABLE * total and unknown.sum() >= min(_FEW_TOKENS, total):
            raise InputError(
                f"{self.ref.name} can't read this text: {unknown.sum() / total:.0%} of its tokens are unknown, as in "
                f"{texts[int(unknown.argmax())][:40]!r}. Train with the recipe for other languages: "
                f"--config recipes/multilingual.yaml"
            )

    def require_readable_sample(self, texts: Sequence[str]) -> None:
        """The same verdict, for a sample of a graph. A pass is remembered, so that a known graph loads no model."""
        passed = TextCache(f"{self._identity} readable")
        key = repr(texts)
        if not passed.get([key]):
            self.require_readable(texts)
            passed.put({key: np.ones(1)})

    @torch.inference_mode()
    def _embed(self, batch: list[str]) -> Array:
        return self.pooled(self.model(self.features(batch))).half().cpu().numpy()

    def features(self, batch: list[str]) -> dict[str, Any]:
        features = self.model.preprocess([text or _BLANK for text in batch], prompt=self.prompt or None)
        return {name: value.to(self.device) if torch.is_tensor(value) else value for name, value in features.items()}

    def pooled(self, outputs: dict[str, Any]) -> torch.Tensor:
        """[texts, width]: unit vectors from the model's outputs."""
        return torch.nn.functional.normalize(outputs["sentence_embedding"][:, : self.model.truncate_dim].float())


def encoder_for(config: Config, device: torch.device | None = None) -> TextEncoder:
    device = device or best_device()
    ref = resolve("text.model", config.text.model, config.text.revision, config.text.prefix)
    return TextEncoder(ref, device, best_dtype(config.precision, device))

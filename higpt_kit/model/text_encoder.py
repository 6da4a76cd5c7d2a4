"""The one sentence-transformers model that reads nodes, descriptions, node types and labels."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from higpt_kit.arrays import Array
from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.model.pretrained import ModelRef, best_dtype, fetching, resolve
from higpt_kit.model.text_cache import TextCache
from higpt_kit.progress import track
from higpt_kit.tensors import best_device

MAX_TOKENS = 256
_UNREADABLE = 0.3  # the share of unknown tokens
_FEW_TOKENS = 3  # fewer unknown ones, such as an emoji beside a name, do not make a text unreadable
_CHUNK = 8192  # texts between writes to the cache, so that an interruption loses little


class TextEncoder:
    def __init__(self, ref: ModelRef, device: torch.device, dtype: torch.dtype) -> None:
        self.ref, self.device, self.dtype = ref, device, dtype
        self.cache = TextCache(f"{ref.revision} {dtype} {MAX_TOKENS}")

    @cached_property
    def model(self) -> Any:
        """Loaded, like its library, only when some text is not in the cache."""
        from sentence_transformers import SentenceTransformer

        with fetching("text.model", self.ref.name):
            model = SentenceTransformer(
                self.ref.name,
                revision=self.ref.hub_revision,
                device=str(self.device),
                model_kwargs={"use_safetensors": True},
            )
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        return model.to(self.dtype).eval()

    def encode(self, texts: Sequence[str]) -> Array:
        """Unit vectors, [texts, width], rounded to half precision whether they come from the cache or not."""
        numbers: dict[str, int] = {}
        at = [numbers.setdefault(text, len(numbers)) for text in texts or [""]]
        distinct, table = list(numbers), np.zeros((0, 0), np.float16)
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
        """Without the cache."""
        return {
            text: row for batch in self._batches(texts) for text, row in zip(batch, self._embed(batch), strict=True)
        }

    def require_readable(self, texts: Sequence[str]) -> None:
        """Refuse texts that, taken together, are largely unknown tokens. It only tokenises, and reads no cache."""
        if not any(texts):
            return
        tokenizer = self.model.tokenizer
        rows = tokenizer(list(texts), add_special_tokens=False, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        unknown = np.array([row.count(tokenizer.unk_token_id) for row in rows])
        total = sum(map(len, rows))
        if unknown.sum() > _UNREADABLE * total and unknown.sum() >= min(_FEW_TOKENS, total):
            raise InputError(
                f"{self.ref.name} can't read this text: {unknown.sum() / total:.0%} of its tokens are unknown, as in "
                f"{texts[unknown.argmax()][:40]!r}. Train with the recipe for other languages: "
                f"--config recipes/multilingual.yaml"
            )

    def require_readable_sample(self, texts: Sequence[str]) -> None:
        """The same verdict, for a sample of a graph. A pass is remembered, so that a known graph loads no model."""
        passed = TextCache(f"{self.ref.revision} readable")
        key = repr(texts)
        if not passed.get([key]):
            self.require_readable(texts)
            passed.put({key: np.ones(1)})

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        """Batches of nearly equal token counts, sized to stay in a CPU's cache or to fill a GPU."""
        budget = 1024 if self.device.type == "cpu" else 65_536
        lengths = [len(ids) for ids in self.model.tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]]
        batch: list[str] = []
        for index in np.argsort(lengths, kind="stable"):
            if batch and (len(batch) + 1) * lengths[index] > budget:
                yield batch
                batch = []
            batch.append(texts[index])
        yield batch

    @torch.inference_mode()
    def _embed(self, batch: list[str]) -> Array:
        vectors = self.model(self.features(batch))["sentence_embedding"].float()
        return torch.nn.functional.normalize(vectors).half().cpu().numpy()

    def features(self, batch: list[str]) -> dict[str, Any]:
        features = self.model.preprocess([text or "." for text in batch])  # some tokenizers give no token for no text
        return {name: value.to(self.device) if torch.is_tensor(value) else value for name, value in features.items()}


def encoder_for(config: Config, device: torch.device | None = None) -> TextEncoder:
    device = device or best_device()
    return TextEncoder(
        resolve("text.model", config.text.model, config.text.revision), device, best_dtype(config.precision, device)
    )

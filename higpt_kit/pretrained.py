"""Naming a pretrained model exactly, and choosing where and at what precision it runs."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b, file_digest
from pathlib import Path
from textwrap import shorten
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError
from safetensors import SafetensorError

from higpt_kit.config import Precision, Verbatim
from higpt_kit.errors import InputError
from higpt_kit.yamlfile import Strict

_MODEL_FILES = (".safetensors", ".json", ".txt", ".jinja", ".model")
_CAUSE_CHARACTERS = 700  # a library's message may go on to list every architecture
_SAMPLES = 64  # of each file, in a fingerprint
_SAMPLE_BYTES = 1 << 16


class ModelRef(Strict):
    """The defaults are what runs saved without those fields were trained with."""

    name: str  # a hub name or a folder
    revision: str  # the hub's commit, or a fingerprint of samples of the folder
    checksum: str | None = None  # of a folder's every byte
    saved_settings: bool = False  # whether a text encoder applies the prompt and truncate_dim saved with it
    prefix: Verbatim | None = None  # put before each text, in place of that prompt

    @property
    def hub_revision(self) -> str | None:
        return None if Path(self.name).is_dir() else self.revision


@contextmanager
def fetching(setting: str, name: str) -> Iterator[None]:
    """Turn a failure to get a model into a message about its setting."""
    try:
        yield
    except (OSError, ValueError, ImportError, SafetensorError, HfHubHTTPError, HFValidationError) as error:
        cause = shorten(str(error), _CAUSE_CHARACTERS)
        remedy = f"Set {setting} to a Hugging Face model name, or to a folder with safetensors weights."
        raise InputError(f"{setting}={name} can't be loaded: {cause} {remedy}") from None


def resolve(setting: str, name: str, revision: str | None = None, prefix: str | None = None) -> ModelRef:
    folder = Path(name).expanduser()
    checksum = None
    with fetching(setting, name):
        if folder.is_dir():
            name = str(folder.resolve())
            revision = _fingerprint(folder)
            checksum = _checksum(folder)
        else:
            revision = _commit(name, revision)
    return ModelRef(name=name, revision=revision, checksum=checksum, saved_settings=True, prefix=prefix)


def same_model(setting: str, name: str, trained_with: ModelRef) -> ModelRef:
    """A hub model at the revision that training used; a folder, wherever it now is, only if it is unchanged."""
    if not Path(trained_with.name).is_absolute():
        return trained_with.model_copy(update={"name": name})
    if not Path(name).is_dir():
        cause = f"The run was trained with the model folder {name}, which is not here."
        raise InputError(f"{cause} Say where with {setting}=DIR.")
    found = resolve(setting, name)
    if found.revision != trained_with.revision or trained_with.checksum not in (None, found.checksum):
        cause = f"{name} is not the model that the run was trained with."
        raise InputError(f"{cause} Set {setting} to the original folder.")
    return trained_with.model_copy(update={"name": found.name, "checksum": found.checksum})


def _commit(name: str, revision: str | None) -> str:
    try:
        path = hf_hub_download(name, "config.json", revision=revision)
    except EntryNotFoundError:  # static embeddings have no transformer to configure
        path = hf_hub_download(name, "modules.json", revision=revision)
    return Path(path).parent.name


def _checksum(folder: Path) -> str:
    digest = blake2b(digest_size=20)
    for path in sorted(path for path in folder.rglob("*") if path.suffix in _MODEL_FILES):
        with path.open("rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _fingerprint(folder: Path) -> str:
    """Hash evenly spread samples of each file: unchanged by a copy, but blind to a change between them."""
    digest = blake2b(digest_size=20)
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".safetensors", ".json", ".txt")):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def best_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies in it; emulated, it is slower than fp32."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    able = torch.cpu.get_capabilities()
    return torch.bfloat16 if able.get("avx512_bf16") or able.get("amx_bf16") else torch.float32


def scoring_dtype(precision: Precision) -> torch.dtype:
    """In bf16, the rounding of a prompt's scores depends on the prompts beside it, so it has to be asked for."""
    return torch.bfloat16 if precision == "bf16" else torch.float32


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """A GPU adds in any order unless told not to. Attention's backward pass still may, as its ordered form is slow."""
    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    if device.type == "cuda" and not before[0]:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        warnings.filterwarnings("ignore", ".*[aA]ttention defaults to a non-deterministic algorithm")
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before[0], warn_only=before[1])


def load_causal_lm(ref: ModelRef, dtype: torch.dtype, setting: str = "llm.model") -> Any:
    from transformers import AutoModelForCausalLM

    with fetching(setting, ref.name):
        return AutoModelForCausalLM.from_pretrained(
            ref.name, revision=ref.hub_revision, dtype=dtype, use_safetensors=True
        )

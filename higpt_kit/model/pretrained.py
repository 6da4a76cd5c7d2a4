"""Naming a pretrained model exactly, and choosing where and at what precision it runs."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from higpt_kit.config import Precision
from higpt_kit.errors import InputError
from higpt_kit.yamlfile import Strict


class ModelRef(Strict):
    name: str  # a hub name or a folder
    revision: str  # the hub's commit, or a fingerprint of the folder

    @property
    def hub_revision(self) -> str | None:
        return None if Path(self.name).is_dir() else self.revision


@contextmanager
def fetching(setting: str, name: str) -> Iterator[None]:
    """Turn a failure to get a model into a message about its setting."""
    try:
        yield
    except (OSError, ValueError, HfHubHTTPError, HFValidationError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{setting}={name} can't be loaded: {cause} "
            f"Set {setting} to a Hugging Face model name, or to a folder with safetensors weights."
        ) from None


def resolve(setting: str, name: str, revision: str | None = None) -> ModelRef:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return ModelRef(name=str(folder.resolve()), revision=_fingerprint(folder))
    with fetching(setting, name):
        return ModelRef(name=name, revision=Path(hf_hub_download(name, "config.json", revision=revision)).parent.name)


def _fingerprint(folder: Path) -> str:
    """Hash 64 spread samples of each file: quick for any size, and unchanged by a copy."""
    digest = blake2b(digest_size=20)
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".safetensors", ".json", ".txt")):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(size // 64, 1 << 16)):
                file.seek(offset)
                digest.update(file.read(1 << 16))
    return digest.hexdigest()


def best_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies in it; emulated, it is slower than fp32."""
    if precision != "auto":
        return torch.bfloat16 if precision == "bf16" else torch.float32
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    able = torch.cpu.get_capabilities()
    return torch.bfloat16 if able.get("avx512_bf16") or able.get("amx_bf16") else torch.float32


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

"""What differs between causal LMs: how to give one vectors as tokens, which may be packed, and which are unusable."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from higpt_kit.errors import InputError

# Tokens meet only in attention, which takes its mask and positions from the caller. No numerical probe can prove that
# of a model in bf16, so each of these has a test, and any other model reads its prompts unpacked.
PACKED_FAMILIES = frozenset(
    "gemma gemma2 gemma3 gemma3_text gpt2 gpt_neox gpt_oss granite llama mistral mixtral olmo2 olmo3 "  # noqa: SIM905
    "phi phi3 qwen2 qwen3 qwen3_moe smollm3".split()
)
_PROBE_TOKENS = 8


def longest_packed(config: Any) -> int:
    """The longest sequence that a prefix tree gives exactly; 0 if the model can't read such a tree.

    A tree's mask replaces any sliding window, and LongRoPE rescales a whole pass if one sequence in it is long.
    """
    if config.model_type not in PACKED_FAMILIES:
        return 0
    text = config.get_text_config()
    rope = getattr(text, "rope_parameters", None) or {}
    rescaled = rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else None
    return min(getattr(text, "sliding_window", None) or sys.maxsize, rescaled or sys.maxsize)


def ordinary_token(lm: Any) -> int:
    """An id with no special meaning: those lie at the ends of a vocabulary."""
    return int(lm.config.get_text_config().vocab_size) // 2


@contextmanager
def substituted(lm: Any, places: Tensor, vectors: Tensor) -> Iterator[None]:
    """Within this block, the embeddings at `places`, [rows, length] of bool, are `vectors`, [places, hidden].

    The model is still called with `input_ids`, as `inputs_embeds` would skip whatever else it does with them.
    """

    def substitute(_module: nn.Module, _inputs: Any, embedded: Tensor) -> Tensor:
        return embedded.index_put((places,), vectors.to(embedded.dtype))

    with lm.get_input_embeddings().register_forward_hook(substitute):
        yield


def _probe(lm: Any) -> Tensor:
    return ordinary_token(lm) + torch.arange(_PROBE_TOKENS, device=lm.device)[None]


def require_usable(lm: Any, name: str) -> None:
    """Refuse a model unless its prediction at a token depends on the vectors up to it, and on none after."""
    tokens = _probe(lm)
    remedy = "Choose a model of a family that docs/models.md lists."
    try:
        vectors = lm.get_input_embeddings()(tokens[0]).detach().requires_grad_()
        with substituted(lm, torch.ones_like(tokens, dtype=torch.bool), vectors):
            logits = lm(input_ids=tokens, use_cache=False).logits
        (gradient,) = torch.autograd.grad(logits[0, -2].max(), vectors)
    except Exception as error:  # the model's own code may raise anything
        raise InputError(f"llm.model={name} can't be trained to read graph tokens: {error!r}. {remedy}") from error
    if gradient[-1].any():
        raise InputError(f"llm.model={name} is not causal: it would see each answer that it is to predict. {remedy}")
    if not gradient[:-2].any():
        raise InputError(f"llm.model={name} would not read the graph tokens. {remedy}")


def used_layers(lm: Any, layers: dict[str, nn.Module]) -> set[str]:
    """Those of these linear layers whose plain output reaches a text's logits, in the mode that the model is in.

    That leaves out a vision tower, and any layer whose weight the model reads without calling it.
    """
    used = set()

    def watch(layer: Any, inputs: Any, output: Any) -> None:
        plain = isinstance(output, Tensor) and inputs[0].shape[-1] * output.shape[-1] == layer.weight.numel()
        if plain and output.requires_grad:
            output.register_hook(lambda _: used.add(layer))

    hooks = [layer.register_forward_hook(watch) for layer in layers.values()]
    logits = lm(input_ids=_probe(lm), use_cache=False).logits
    torch.autograd.grad(logits.sum(), lm.get_input_embeddings().weight)
    for hook in hooks:
        hook.remove()
    return {name for name, layer in layers.items() if layer in used}

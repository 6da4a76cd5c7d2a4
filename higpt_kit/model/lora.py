"""A PEFT adapter, and a leaner way through it in training."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from higpt_kit.config import LoraSettings
from higpt_kit.errors import InputError


def add_lora(lm: Any, settings: LoraSettings) -> Any:
    from peft import LoraConfig, get_peft_model

    targets = "all-linear" if settings.targets == ("all-linear",) else list(settings.targets)
    transposed = any(type(module).__name__ == "Conv1D" for module in lm.modules())
    config = LoraConfig(
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules=targets,
        fan_in_fan_out=transposed,
        task_type="CAUSAL_LM",
    )
    try:
        return get_peft_model(lm, config)
    except ValueError as error:
        raise InputError(f"lora.targets: {error} Name modules of this model, or use all-linear.") from None


def _forward(layer: Any, x: Tensor) -> Tensor:
    """PEFT casts the input to the adapter's type and makes three more copies of the output. This casts the adapter,
    and adds its product in place.
    """
    rows, name = x.flatten(0, -2), layer.active_adapters[0]
    down, up = layer.lora_A[name].weight.to(x.dtype), (layer.scaling[name] * layer.lora_B[name].weight).to(x.dtype)
    out = layer.base_layer(rows).addmm_(layer.lora_dropout[name](rows) @ down.T, up.T)
    return out.unflatten(0, x.shape[:-1])


def fuse_lora(lm: Any) -> None:
    from peft.tuners.lora import Linear

    for layer in lm.modules():
        if type(layer) is Linear and type(layer.base_layer) is nn.Linear:
            layer.forward = partial(_forward, layer)

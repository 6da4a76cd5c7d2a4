"""A PEFT adapter, and a leaner way through it in training."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from higpt_kit.config import LoraSettings
from higpt_kit.errors import InputError
from higpt_kit.models.llm.causal_lm import used_layers


def _adaptable(lm: Any) -> tuple[list[str], list[str]]:
    """The names of the linear layers that can carry an adapter, and of those that can't.

    An adapter that gets no gradient stalls DDP, and one that a fused kernel skips would count in some passes only.
    """
    from transformers.pytorch_utils import Conv1D

    linear = {name: module for name, module in lm.named_modules() if isinstance(module, nn.Linear | Conv1D)}
    mamba = [f"{name}.out_proj" for name, module in lm.named_modules() if hasattr(module, "conv1d")]
    experts = [name for name in linear if ".experts." in name]  # a batch may reach any few of them
    fit = (used_layers(lm.train(), linear) & used_layers(lm.eval(), linear)) - {*mamba, *experts}
    return sorted(fit), sorted(linear.keys() - fit)


def add_lora(lm: Any, settings: LoraSettings) -> Any:
    from peft import LoraConfig, get_peft_model

    fit, unfit = _adaptable(lm)
    head = lm.get_output_embeddings()
    every = [name for name in fit if lm.get_submodule(name) is not head]
    all_linear = settings.targets == ("all-linear",)
    transposed = any(type(module).__name__ == "Conv1D" for module in lm.modules())
    config = LoraConfig(
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules=every if all_linear else list(settings.targets),
        exclude_modules=None if all_linear else unfit or None,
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
    if layer.disable_adapters or layer.merged or layer.active_adapters != list(layer.lora_A)[:1]:
        return type(layer).forward(layer, x)
    rows = x.flatten(0, -2)
    name = layer.active_adapters[0]
    down = layer.lora_A[name].weight.to(x.dtype)
    up = (layer.scaling[name] * layer.lora_B[name].weight).to(x.dtype)
    out = layer.base_layer(rows).addmm_(layer.lora_dropout[name](rows) @ down.T, up.T)
    return out.unflatten(0, x.shape[:-1])


def fuse_lora(lm: Any) -> None:
    from peft.tuners.lora import Linear

    for layer in lm.modules():
        if type(layer) is Linear and type(layer.base_layer) is nn.Linear:
            layer.forward = partial(_forward, layer)

"""A planner's folder: a PEFT adapter, the head's weights, and the name of the LLM that they fit."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from higpt_kit.files import atomic, read_text, write_json, write_text
from higpt_kit.instructions.chat import load_tokenizer
from higpt_kit.models.planner.network import PlannerNetwork
from higpt_kit.pretrained import ModelRef, best_dtype, load_causal_lm
from higpt_kit.tensors import best_device

BASE = Path(__file__).with_name("base")
_HEAD = "head.safetensors"
_LLM = "llm.json"


def save_planner(folder: Path, adapted: Any, network: PlannerNetwork, ref: ModelRef, card: str) -> None:
    """`adapted` is the PEFT model around the network's LLM."""
    with atomic(folder) as scratch:
        weights = {name: value.half() for name, value in adapted.state_dict().items() if "lora_" in name}
        adapted.save_pretrained(scratch, state_dict=weights, save_embedding_layers=False)
        save_file(network.head.state_dict(), scratch / _HEAD)
        write_json(scratch / _LLM, ref.model_dump())
        write_text(scratch / "README.md", card)


def load_planner(folder: Path = BASE) -> PlannerNetwork:
    from peft import PeftModel

    ref = ModelRef.model_validate_json(read_text(folder / _LLM))
    device = best_device()
    lm = PeftModel.from_pretrained(load_causal_lm(ref, torch.float32), folder).merge_and_unload()
    dtype = best_dtype("auto", device)  # each question has passes of its own, so its rounding depends on no other
    for parameter in lm.parameters():  # and not the buffers, as rotary positions need their precision
        parameter.data = parameter.data.to(dtype)
    network = PlannerNetwork(lm.to(device), load_tokenizer(ref))
    network.head.load_state_dict(load_file(folder / _HEAD))
    return network.eval()

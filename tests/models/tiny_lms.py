"""Tiny causal LMs of many families, built from their configs."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

WINDOW = 12
VOCABULARY = 128

_COMMON = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_SLIDING = {"sliding_window": WINDOW}
_ALTERNATING = _SLIDING | {"head_dim": 16, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
_PER_LAYER = _ALTERNATING | {"vocab_size_per_layer_input": VOCABULARY, "hidden_size_per_layer_input": 8}
_MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 4, "mamba_chunk_size": 8}
_DELTA = {
    "head_dim": 16,
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}

FAMILIES = {
    "bloom": {},
    "falcon": {"alibi": True},
    "falcon_h1": _MAMBA | {"mamba_d_ssm": 64, "embedding_multiplier": 5.0},
    "falcon_mamba": {},
    "gemma": {"head_dim": 16},
    "gemma2": _ALTERNATING,
    "gemma3": {"text_config": _COMMON | _ALTERNATING, "vision_config": _VISION},
    "gemma3_text": _ALTERNATING,
    "gemma3n_text": _PER_LAYER
    | {"num_kv_shared_layers": 0, "laurel_rank": 4, "activation_sparsity_pattern": [0.0] * 2},
    "gemma4": {"text_config": _COMMON | _PER_LAYER | {"global_head_dim": 16}, "vision_config": _VISION},
    "gemma4_text": _PER_LAYER | {"global_head_dim": 16},
    "gpt2": {},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": WINDOW},
    "gpt_neox": {},
    "gpt_oss": _ALTERNATING | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "granite": {"embedding_multiplier": 3.0},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "llama": {},
    "llama4_text": {
        "head_dim": 16,
        "attention_chunk_size": WINDOW,
        "num_local_experts": 2,
        "intermediate_size_mlp": 32,
    },
    "mamba": {},
    "mamba2": {"num_heads": 4, "head_dim": 16, "n_groups": 1, "state_size": 4, "chunk_size": 8},
    "mistral": _SLIDING,
    "mixtral": _SLIDING | {"num_local_experts": 4},
    "olmo2": {},
    "olmo3": _ALTERNATING,
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 16, "init_std": 0.2},
    "phi": {},
    "phi3": {
        "max_position_embeddings": 256,
        "original_max_position_embeddings": WINDOW,
        "rope_parameters": {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8},
    },
    "qwen2": _ALTERNATING | {"use_sliding_window": True},
    "qwen3": {"head_dim": 16},
    "qwen3_5_text": _DELTA,
    "qwen3_moe": _EXPERTS,
    "qwen3_next": _DELTA | _EXPERTS | {"shared_expert_intermediate_size": 16},
    "smollm3": {"no_rope_layers": [1, 0]},
}


def tiny_lm(family, dtype=torch.float32):
    settings = FAMILIES.get(family, {})
    config = AutoConfig.for_model(family, **(settings if "text_config" in settings else _COMMON | settings))
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config, dtype=dtype).eval()

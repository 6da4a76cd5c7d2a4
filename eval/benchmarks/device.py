"""Time the default job on this machine's best device, with models of the default sizes built from their configs.

python eval/benchmarks/device.py [key=value ...]

It downloads nothing. The weights are random, so it prints costs and no accuracy.
"""

import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast

from higpt_kit import load_graph, shipped
from higpt_kit.config import load_config
from higpt_kit.pipeline.main_job import train_and_evaluate

ENCODER = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
LLM = {"hidden_size": 576, "num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3}
LLM |= {"intermediate_size": 1536, "vocab_size": 49152, "tie_word_embeddings": True}


def build_models(folder: Path) -> list[str]:
    """Settings that name stand-ins for all-MiniLM-L6-v2 and SmolLM2-135M."""
    graph, core = load_graph("wordnet"), ByteLevelBPETokenizer()
    prose = [path.read_text(encoding="utf-8") for path in (*shipped.PROMPTS.iterdir(), *shipped.TABLES.iterdir())]
    core.train_from_iterator([*graph.nodes.text, *prose * 5], 30_000, special_tokens=["<end>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core._tokenizer, eos_token="<end>", pad_token="<end>")
    models = {
        "bert": AutoModel.from_config(AutoConfig.for_model("bert", **ENCODER)),
        "llm": AutoModelForCausalLM.from_config(AutoConfig.for_model("llama", **LLM)),
    }
    for name, model in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    SentenceTransformer(str(folder / "bert")).save(str(folder / "text"), create_model_card=False)
    return [f"text.model={folder / 'text'}", f"llm.model={folder / 'llm'}"]


def main() -> None:
    with TemporaryDirectory() as scratch:
        os.environ["HIGPT_CACHE"] = scratch
        settings = [*build_models(Path(scratch)), f"output_dir={scratch}/run", *sys.argv[1:]]
        began = time.monotonic()
        _, report = train_and_evaluate(load_config(None, settings)) or sys.exit()
    cost = report["cost"] | {"total_seconds": round(time.monotonic() - began, 1)}
    if torch.cuda.is_available():
        cost |= {
            "device": torch.cuda.get_device_name(),
            "peak_gigabytes": round(torch.cuda.max_memory_allocated() / 1e9, 2),
        }
    print(json.dumps(cost))


if __name__ == "__main__":
    main()

"""What the fork server does once, so that no forked process repeats it."""

import gc
import os
from importlib import import_module
from importlib.util import find_spec

from numba.core.registry import cpu_target

MODULES = (
    "higpt_kit.pipeline.main_job accelerate.commands.launch datasets peft pytest sentence_transformers torch_geometric "
    "transformers.models.bert.modeling_bert transformers.models.llama.modeling_llama transformers.optimization"
)

os.environ["DS_ACCELERATOR"] = "cpu"  # DeepSpeed reads it on import
for name in MODULES.split() + ["deepspeed"] * bool(find_spec("deepspeed")):
    import_module(name)
cpu_target.target_context.refresh()
gc.freeze()  # or each collection would walk, and so copy, all of these modules' objects

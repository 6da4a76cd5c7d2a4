"""Opening a run's models, and the graph to use them on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file as load_arrays
from safetensors.torch import load_file

from higpt_kit.classic.extra_features import ExtraFeatures
from higpt_kit.data.folder import load_graph
from higpt_kit.errors import InputError
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.graph.store import Graph
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.templates import Templates
from higpt_kit.models.graph_model import GraphModel
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.llm.predictor import Language, language_of
from higpt_kit.models.model import Model
from higpt_kit.pretrained import best_dtype, load_causal_lm, resolve, same_model, scoring_dtype
from higpt_kit.runs import run_folder
from higpt_kit.runs.format_1 import upgrade_weights
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.tensors import best_device


def load_model(run: Run) -> Model:
    """The LLM is loaded only when it is first needed."""
    config = run.config
    device = best_device()
    network = GraphModel(run.manifest.text_width, config.encoder)
    with reading(run.folder):
        network.load_state_dict(upgrade_weights(load_file(run.folder / run_folder.GRAPH_WEIGHTS)))
        stored = load_arrays(run.folder / run_folder.EMBEDDINGS) if config.embeddings else None
    return Model(
        config,
        load_encoder(run, device, best_dtype(config.precision, device)),
        GraphPredictor(network.to(device).eval(), run.manifest.calibration),
        partial(load_language, run, device, scoring_dtype(config.precision)),
        ExtraFeatures(config, run.manifest.trained, stored).node_vectors,
        run.folder / run_folder.PROMPTS,
    )


def load_encoder(run: Run, device: torch.device, dtype: torch.dtype) -> TextEncoder:
    if run.manifest.text_trained:
        ref = resolve("text.model", str(run.folder / run_folder.TEXT_ENCODER))
        as_trained = ref.model_copy(update={"saved_settings": run.manifest.text_model.saved_settings})
        return TextEncoder(as_trained, device, dtype)
    return TextEncoder(same_model("text.model", run.config.text.model, run.manifest.text_model), device, dtype)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, ValueError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{folder} is incomplete or damaged: {cause}. Copy the whole run folder again.") from None


def load_language(run: Run, device: torch.device, dtype: torch.dtype, trainable: bool) -> Language:
    """Unless it is to be trained, the adapter is merged into the model, which makes it free."""
    from peft import PeftModel
    from transformers import AutoTokenizer

    config = run.config
    lm: Any = load_causal_lm(same_model("llm.model", config.llm.model, run.manifest.llm), dtype).to(device)
    with reading(run.folder):
        projector = load_file(run.folder / run_folder.PROJECTOR)
        lm = PeftModel.from_pretrained(lm, run.folder / run_folder.ADAPTER, is_trainable=trainable)
        model = GraphLLM(lm if trainable else lm.merge_and_unload(), config.encoder.hidden)
        model.projector.load_state_dict(projector)
        chat = Chat(AutoTokenizer.from_pretrained(run.folder / run_folder.TOKENIZER))
    return language_of(
        model.eval(), chat, Templates(run.folder / run_folder.PROMPTS, load_tasks(config.tasks).values()), config
    )


def graph_for(run: Run, graph: Graph | str | Path | None, relations: str | Path | None) -> Graph:
    """The graph that was named, or else the run's own; with what was added to the run, and compressed as it was."""
    try:
        if not isinstance(graph, Graph):
            graph = load_graph(graph or run.config.graph, relations or (None if graph else run.config.relations))
    except InputError as error:
        raise InputError(f"{error}{'' if graph else ' If the graph has moved, give it with --graph DIR.'}") from None
    graph = run.manifest.additions.join(graph)
    if run.config.compress and graph.name == run.manifest.graph:
        from higpt_kit.classic.skeleton.training import compressed

        return compressed(
            graph, run.manifest.held_out_among(graph.relation_index), run.config.compress, run.config.seed
        )
    return graph

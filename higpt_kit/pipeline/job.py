"""Everything that can be wrong with a run's inputs is found here, before any training."""

import os
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from hashlib import blake2b
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.tracking import get_available_trackers
from accelerate.utils import parse_flag_from_env, set_seed
from datasets import Dataset
from pandas.util import hash_array
from torch import Tensor

from higpt_kit.arrays import hash_texts
from higpt_kit.config import Config, HeldOut
from higpt_kit.data.folder import is_bundled, load_graph, locate
from higpt_kit.errors import InputError, suggest
from higpt_kit.extensions import load_extension
from higpt_kit.features.context import Context
from higpt_kit.features.labels import check_size
from higpt_kit.features.text_encoder import TextEncoder, encoder_for
from higpt_kit.graph.patch import patch_of
from higpt_kit.graph.record import VALIDATION, Record, Recorder
from higpt_kit.graph.splits import Split, make_split
from higpt_kit.graph.store import TRAIN, VALID, Graph
from higpt_kit.instructions.chat import Chat, load_tokenizer
from higpt_kit.instructions.mixer import Mixer
from higpt_kit.instructions.templates import Templates
from higpt_kit.models.llm.causal_lm import require_usable
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.llm.lora import add_lora, fuse_lora
from higpt_kit.models.llm.predictor import Language, language_of
from higpt_kit.pretrained import ModelRef, best_dtype, load_causal_lm, resolve
from higpt_kit.runs.loading import load_encoder, load_language
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.practice import Practice
from higpt_kit.tasks.predictor import Predictor
from higpt_kit.tasks.registry import load_tasks
from higpt_kit.training.loop import is_sharded
from higpt_kit.training.updates import assign

_SAMPLE_EDGES = 20_000


@dataclass(frozen=True, eq=False)
class Data:
    split: Split
    patch: Split  # the part of it that training and validation read: all, unless it is large
    others: list[Graph]  # the training views of further graphs
    shaping: tuple[str, ...] = ()  # the relations that compression read, though some may be gone

    @cached_property
    def training(self) -> list[Graph]:
        return [self.patch.view(TRAIN), *self.others]

    def fingerprint(self) -> str:
        """Changes with anything that training or validation would see."""
        digest = blake2b(digest_size=16)
        for graph in (self.patch.view(VALID), *self.others):
            arrays = [
                graph.nodes.hashes,
                hash_texts(graph.nodes.text),
                graph.nodes.time,
                graph.label,
                graph.label_split,
            ]
            arrays += [hash_array(cells.to_numpy(), categorize=False) for cells in graph.nodes.features.values()]
            for edges in (graph.edges, graph.negatives):
                arrays += [edges.source, edges.relation, edges.target, edges.split, edges.time, edges.weight]
            for array in arrays:
                digest.update(array.tobytes())
            digest.update(repr((graph.relations, graph.labels)).encode())
        return digest.hexdigest()


def load_data(config: Config) -> Data:
    graph = load_graph(config.graph, config.relations)
    holdout = config.holdout
    if config.start_from:
        earlier = Run.open(config.start_from).manifest
        graph = earlier.additions.join(graph)
        if holdout == "auto":  # a new draw would test on what the earlier run trained on
            holdout = earlier.held_out.among(graph.relation_index)
    split = make_split(graph, holdout, config.seed)
    shaping: tuple[str, ...] = ()
    if graph.timed and (config.compress or config.embeddings or config.columns == "aggregated"):
        raise InputError(
            f"The edges of {graph.name} have times, and compress, embeddings and columns=aggregated would show each "
            f"question what came after it. Leave those settings out, or remove the edges' time column."
        )
    if config.compress:
        from higpt_kit.classic.skeleton.training import compressed

        shaping = tuple(name for name, side in zip(graph.relation_index, split.side, strict=True) if side == TRAIN)
        small = compressed(graph, split.held_out, config.compress, config.seed)
        split = replace(make_split(small, split.held_out, config.seed), notes=split.notes)
    if config.columns != "none" and not graph.nodes.features:
        raise InputError(f"columns={config.columns}, but the nodes of {graph.name} have no feature columns. Add some.")
    others: list[Graph] = []
    for number, other in enumerate(config.also, 2):
        graph = load_graph(other.graph, other.relations)
        if graph.name in [split.graph.name, *(earlier.name for earlier in others)]:
            graph = replace(graph, name=f"{graph.name} ({number})")
        own = make_split(graph, HeldOut(test=other.without), config.seed)
        others.append(patch_of(own, config.train_edges, config.seed).view(TRAIN))
    data = Data(split, patch_of(split, config.train_edges, config.seed), others, shaping)
    check_size(split.graph)
    for graph in data.training:
        check_size(graph)
        if not (graph.edges.source != graph.edges.target).any():
            raise InputError(
                f"{graph.name} has no training edge between two nodes. Add edges, or hold out fewer relations."
            )
    return data


def resolved(config: Config) -> Config:
    """The settings with absolute paths, so that a run can be evaluated from any folder."""

    def absolute(path: str | None) -> str | None:
        return str(Path(path).expanduser().resolve()) if path and Path(path).expanduser().exists() else path

    def graph_of(section: Any) -> Any:
        folder = locate(section.graph).resolve()
        graph = folder.name if is_bundled(folder) else str(folder)
        return section.model_copy(update={"graph": graph, "relations": absolute(section.relations)})

    return graph_of(config).model_copy(
        update={
            "start_from": absolute(config.start_from),
            "compress": config.compress
            and config.compress.model_copy(update={"targets": absolute(config.compress.targets)}),
            "also": tuple(map(graph_of, config.also)),
            "text": config.text.model_copy(update={"model": absolute(config.text.model)}),
            "llm": config.llm.model_copy(
                update={name: absolute(getattr(config.llm, name)) for name in ("model", "prompts")}
            ),
        }
    )


def templates_of(config: Config) -> Templates:
    return Templates(Path(config.llm.prompts) if config.llm.prompts else None, load_tasks(config.tasks).values())


@dataclass(frozen=True, eq=False)
class Job:
    config: Config
    data: Data
    accelerator: Accelerator
    encoder: TextEncoder
    earlier: Run | None = None  # the run that this one starts from

    @cached_property
    def llm(self) -> ModelRef:
        return (
            self.earlier.manifest.llm
            if self.earlier
            else resolve("llm.model", self.config.llm.model, self.config.llm.revision)
        )

    @cached_property
    def language(self) -> Language:
        config, device = self.config, self.accelerator.device
        templates = templates_of(config)
        dtype = best_dtype(config.precision, device)
        set_seed(config.seed)
        if self.earlier:
            loaded = load_language(self.earlier, device, dtype, trainable=True)
            model, chat = loaded.model, loaded.chat
        else:
            lm = load_causal_lm(self.llm, dtype).to(device)
            require_usable(lm, self.llm.name)
            lm = add_lora(lm, config.lora)
            model = GraphLLM(lm, config.encoder.hidden)
            chat = Chat(load_tokenizer(self.llm))
        if not is_sharded(self.accelerator):  # ZeRO-3 fetches a weight only when its own module is called
            fuse_lora(model.lm)
        if config.llm.gradient_checkpointing:
            model.lm.gradient_checkpointing_enable({"use_reentrant": False})
        return language_of(model, chat, templates, config)

    @cached_property
    def samples(self) -> Dataset:
        """A few rows of the instruction set, with blank graph states."""
        small = patch_of(self.data.patch, _SAMPLE_EDGES, self.config.seed).view(TRAIN)
        mixer = Mixer(
            Practice(small, self.config.seed), self.language.writer, self.config, unread=self.config.llm.neighbours
        )
        return mixer.build(20)[0]

    def reload_language(self, weights: dict[str, Tensor]) -> None:
        """A whole model with these trained weights, in place of one that DeepSpeed has taken apart."""
        del vars(self)["language"]
        self.accelerator.free_memory()
        assign(dict(self.language.model.eval().named_parameters()), weights)


def _earlier(config: Config) -> Run | None:
    if not config.start_from:
        return None
    run = Run.open(config.start_from)
    for name in ("encoder", "lora", "text.model", "text.prefix", "llm.model"):
        if attrgetter(name)(config) != (before := attrgetter(name)(run.config)):
            raise InputError(
                f"start_from: {run.folder} was trained with other {name} settings ({before}). "
                f"Add --config {run.folder / 'config.yaml'}"
            )
    return run


def start_accelerator(config: Config) -> Accelerator:
    available = [str(tracker) for tracker in get_available_trackers()]
    for name in config.trackers:
        if name not in available:
            raise InputError(f"trackers: {name!r} is not installed. {suggest(name, available)}")
    # The other processes wait while one encodes the text, which may take hours.
    group = InitProcessGroupKwargs("nccl" if torch.cuda.is_available() else "gloo", timeout=timedelta(days=2))
    handlers = [group] if "LOCAL_RANK" in os.environ else []
    # `precision` decides, not a launcher's mixed_precision, whose fp16 would need a loss scaler. DeepSpeed casts the
    # model by the launcher's setting, so there it must stand.
    mixed = None if parse_flag_from_env("ACCELERATE_USE_DEEPSPEED") else "no"
    accelerator = Accelerator(
        mixed_precision=mixed, log_with=list(config.trackers) or None, project_dir=".", kwargs_handlers=handlers
    )
    if accelerator.mixed_precision == "fp16":
        raise InputError('DeepSpeed in fp16 is not supported. Launch with mixed_precision bf16, or "no".')
    if is_sharded(accelerator):  # or ZeRO-3 would shard every model as it loads, and the earlier stages need them whole
        from transformers.integrations.deepspeed import unset_hf_deepspeed_config

        unset_hf_deepspeed_config()
    return accelerator


def prepare(config: Config, data: Data, accelerator: Accelerator) -> Job:
    if config.tune.batch_size % accelerator.num_processes:
        raise InputError(
            f"tune.batch_size={config.tune.batch_size} is shared by {accelerator.num_processes} processes. "
            f"Make it a multiple of that."
        )
    for name in config.predictors:
        load_extension("predictors", name, Predictor)
    earlier = _earlier(config)
    device = accelerator.device
    encoder = (
        load_encoder(earlier, device, best_dtype(config.precision, device)) if earlier else encoder_for(config, device)
    )
    encoder.encode([])
    for graph in data.training:
        encoder.require_readable_sample([relation.text for relation in graph.relations])
    job = Job(config, data, accelerator, encoder, earlier)
    # Writing a few examples now finds a faulty template before training, not after its first stages.
    _ = job.samples
    return job


def planned_record(data: Data, config: Config) -> Record:
    """The record of a run that consumed all that it will be given."""
    recorder = Recorder()
    for stage, graph in [*(("training", graph) for graph in data.training), (VALIDATION, data.patch.view(VALID))]:
        Context(graph, config.sampler, config.seed, tap=recorder.tap(stage))
    return recorder.finish()

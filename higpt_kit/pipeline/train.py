"""The stages in order, from a prepared job to a run folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list
from datasets import Dataset, concatenate_datasets
from safetensors.torch import load_file

from higpt_kit import __version__
from higpt_kit.classic.extra_features import ExtraFeatures, trained_embeddings
from higpt_kit.config import Config
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.features.vectors import Vectors
from higpt_kit.files import atomic, scratch_folder
from higpt_kit.graph.record import VALIDATION, Record, Recorder, Tap
from higpt_kit.graph.store import TRAIN, VALID
from higpt_kit.instructions.mixer import Mixer, apportion
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.model import Model
from higpt_kit.pipeline.job import Data, Job
from higpt_kit.pretrained import resolve
from higpt_kit.progress import log
from higpt_kit.runs import run_folder, workspace
from higpt_kit.runs.additions import Additions
from higpt_kit.runs.format_1 import upgrade_weights
from higpt_kit.runs.run_folder import Manifest
from higpt_kit.runs.save import save_run
from higpt_kit.training.calibrate import calibrate_graph
from higpt_kit.training.checkpoints import State
from higpt_kit.training.corpus import Source, practice_episodes, validation_episodes
from higpt_kit.training.evidence_stage import evidence_stage
from higpt_kit.training.fusion import calibrate_llm
from higpt_kit.training.language_stages import align_stage, instruction_count, tune_stage
from higpt_kit.training.loop import Loop, is_sharded
from higpt_kit.training.pretrain_stage import PretrainTask, pretrain_stage
from higpt_kit.training.text_stage import text_stage


class Training:
    def __init__(self, job: Job, folder: Path) -> None:
        self.job = job
        self.config = job.config
        self.folder = folder
        self.recorder = Recorder()
        self.loop = Loop(job.accelerator, job.config, folder / workspace.WORK)
        self.cost: dict[str, float] = {}
        self.notes = list(job.data.split.notes)
        if (patch := job.data.patch.graph) is not job.data.split.graph:
            self.notes.append(
                f"Training read a patch of {len(patch.nodes):,} of the {len(job.data.split.graph.nodes):,} "
                f"nodes; see train_edges."
            )
        self.extra_features = self._extra_features()
        with self._timed("encode", "Encoding text"):
            self._read(job.encoder)

    def _extra_features(self) -> ExtraFeatures:
        config, data = self.config, self.job.data
        graph = data.split.view(TRAIN) if config.embeddings else data.training[0]
        if config.embeddings or config.columns == "aggregated":
            named = graph if graph.nodes is data.patch.graph.nodes else replace(graph, name=f"{graph.name} (whole)")
            self.recorder.tap("features").edges(named, graph.edges)
        with self._timed("embed", "Training xGCN") if config.embeddings else nullcontext():
            stored = trained_embeddings(graph, config) if config.embeddings else None
        return ExtraFeatures(config, self.trained, stored and broadcast_object_list([stored])[0])

    @property
    def trained(self) -> tuple[str, ...]:
        data = self.job.data
        earlier = self.job.earlier.manifest.trained if self.job.earlier else ()
        return tuple(
            sorted({*data.shaping, *earlier, *(name for graph in data.training for name in graph.relation_index)})
        )

    def _read(self, encoder: TextEncoder) -> None:
        self.encoder = encoder
        data = self.job.data
        seed = self.config.seed
        with self.job.accelerator.local_main_process_first():  # so that the others find it all in the cache
            self.sources = [
                Source(graph, Vectors(graph, self.extra_features.node_vectors(graph, encoder), encoder), seed)
                for graph in data.training
            ]
            view = data.patch.view(VALID)
            self.validation = Source(view, Vectors(view, self.sources[0].vectors.nodes, encoder), seed)
        self.new = np.array([name not in self.sources[0].graph.relation_index for name in view.relation_index])
        self.text_width = self.validation.vectors.relations.shape[1]

    def _train_text(self, model: GraphModel) -> None:
        accelerator = self.job.accelerator
        folder = self.loop.folder / run_folder.TEXT_ENCODER
        learner = TextEncoder(self.encoder.ref, self.encoder.device, torch.float32)
        practice = practice_episodes(
            self.sources, self.config, self.recorder.tap("text"), model.pair_head.description_weights
        )
        self.loop.fit(text_stage(model, self.text_width, learner, practice, self.config))
        if accelerator.is_main_process and not folder.exists():
            with atomic(folder) as scratch:
                learner.model.save(str(scratch), create_model_card=False)
        accelerator.wait_for_everyone()
        self._read(TextEncoder(resolve("text.model", str(folder)), self.encoder.device, self.encoder.dtype))

    @contextmanager
    def _timed(self, name: str, doing: str) -> Iterator[None]:
        log.info("%s", doing)
        began = time.monotonic()
        yield
        self.cost[f"{name}_seconds"] = round(time.monotonic() - began, 2)

    def graph_side(self) -> Model:
        """Stage 1."""
        config, job = self.config, self.job
        torch.manual_seed(config.seed)
        model = GraphModel(self.text_width, config.encoder).to(job.accelerator.device)
        if job.earlier:
            model.load_state_dict(upgrade_weights(load_file(job.earlier.folder / run_folder.GRAPH_WEIGHTS)))
        if config.text.steps:
            with self._timed("text", "Stage 1: the text encoder"):
                self._train_text(model)
        with self._timed("evidence", "Stage 1: the heads"):
            words = model.pair_head.description_weights
            practice = practice_episodes(self.sources, config, self.recorder.tap("pretrain"), words)
            validation = validation_episodes(self.validation, self.new, config, self.recorder.tap(VALIDATION), words)
            self.loop.fit(evidence_stage(model, practice, validation, config))
        with self._timed("pretrain", "Stage 1: the graph encoder"):
            model.node_head.requires_grad_(False)
            model.pair_head.requires_grad_(False)
            self.loop.fit(pretrain_stage(PretrainTask(model, self.text_width, config), practice, config))
            familiar = frozenset(text for source in self.sources for texts in source.vectors.texts for text in texts)
            calibration = calibrate_graph(model, validation, familiar, len(self.trained))
        heads = GraphPredictor(model, calibration)
        return Model(config, self.encoder, heads, lambda _: job.language, self.extra_features.node_vectors)

    def language_side(self, model: Model) -> None:
        """Stages 2 and 3."""
        config = self.config
        language = self.job.language
        main = self.sources[0]
        with self._timed("align", "Stage 2: alignment"):
            adapter = [value for value in language.model.lm.parameters() if value.requires_grad]
            for value in adapter:
                value.requires_grad_(False)
            context = model.context(main.graph, main.vectors, tap=self.recorder.tap("align"))
            self.loop.fit(align_stage(language, model.heads, context, config))
            for value in adapter:
                value.requires_grad_(True)
        with self._timed("tune", "Stage 3: instruction tuning"):
            accelerator = self.job.accelerator
            examples = self._instructions(model, self.recorder.tap("tune"))
            stage = tune_stage(
                language, examples, config, config.tune, accelerator.process_index, accelerator.num_processes
            )
            weights = self.loop.fit(stage)
            seen = stage.steps * config.tune.batch_size * config.tune.accumulation
        if is_sharded(accelerator) and accelerator.is_main_process and weights:
            del stage, language, adapter
            self.job.reload_language(weights)
        self.cost["lora_examples_per_second"] = round(seen / max(self.loop.states["tune"].seconds, 1e-9), 2)

    def _instructions(self, model: Model, tap: Tap) -> Dataset:
        # No correction: it has seen these very answers, and would teach the LLM to trust the verdict blindly.
        heads = GraphPredictor(model.heads.model, Calibration(familiar=model.heads.calibration.familiar))
        shares = {source.graph.name: len(source.graph.edges) ** 0.5 for source in self.sources}
        counts = apportion(shares, instruction_count(self.config)).values()
        parts = []
        for source, wanted in zip(self.sources, counts, strict=True):
            mixer = Mixer(source.practice, self.job.language.writer, self.config, heads, source.vectors, tap)
            part, notes = mixer.build(wanted)
            parts.append(part)
            self.notes += notes
        return parts[0] if len(parts) == 1 else concatenate_datasets(parts).shuffle(seed=self.config.seed)

    def finish(self, model: Model, graph_digest: str) -> None:
        job = self.job
        with self._timed("calibrate", "Calibrating"):
            model = model.calibrated_as(calibrate_llm(model, self.validation, self.new, self.recorder.tap(VALIDATION)))
        manifest = Manifest(
            version=__version__,
            graph=job.data.split.graph.name,
            graph_digest=graph_digest,
            data=job.data.fingerprint(),
            text_model=job.earlier.manifest.text_model if job.earlier else job.encoder.ref,
            text_trained=bool(self.config.text.steps or (job.earlier and job.earlier.manifest.text_trained)),
            text_width=self.text_width,
            llm=job.llm,
            trained=self.trained,
            held_out=job.data.split.held_out,
            calibration=model.heads.calibration,
            additions=job.earlier.manifest.additions if job.earlier else Additions(),
            cost=self.cost,
            notes=tuple(self.notes),
        )
        staged = self.folder / workspace.WORK / "finished"
        history = {name: state.history for name, state in self.loop.states.items()}
        record = self.recorder.finish()
        if job.earlier:
            record = record.after(Record.load(job.earlier.folder / run_folder.RECORD))
        save_run(staged, manifest, model, self.extra_features.embeddings, record, history)
        workspace.publish(staged, self.folder)


def train(job: Job, folder: Path) -> dict[str, State]:
    """Train, resuming from whatever checkpoints the folder holds, and save the run there."""
    accelerator = job.accelerator
    if accelerator.is_main_process:
        workspace.begin(folder, job.config, job.data.fingerprint())
    accelerator.wait_for_everyone()
    accelerator.project_configuration.logging_dir = str(folder)
    accelerator.init_trackers("logs")
    graph_digest = run_folder.graph_digest(job.config.graph, job.config.relations)  # before anyone edits the files
    training = Training(job, folder)
    model = training.graph_side()
    training.language_side(model)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        training.finish(model, graph_digest)
        for tracker in accelerator.trackers:
            tracker.finish()
    return training.loop.states


def train_graph_side(config: Config, data: Data, encoder: TextEncoder) -> Model:
    """Stage 1 alone, with the text encoder frozen and nothing saved: a model that can't be asked for the LLM."""
    frozen = config.text.model_copy(update={"steps": 0})
    config = config.model_copy(update={"text": frozen})
    with scratch_folder() as folder:
        return Training(Job(config, data, Accelerator(), encoder), folder).graph_side().asking_llm(0)

"""The main job: check the split, train, check the run, evaluate."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from higpt_kit.config import Config
from higpt_kit.evaluation.leakage.audit import Audit, audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.features.text_encoder import TextEncoder, encoder_for
from higpt_kit.graph.record import Record
from higpt_kit.pipeline.estimate import estimate, spoken
from higpt_kit.pipeline.evaluate import Evaluation
from higpt_kit.pipeline.job import Data, Job, load_data, planned_record, prepare, resolved, start_accelerator
from higpt_kit.pipeline.train import train
from higpt_kit.pretrained import repeatable
from higpt_kit.progress import log
from higpt_kit.runs import workspace
from higpt_kit.runs.run_folder import RECORD, Run


def check_split(config: Config, data: Data, encoder: TextEncoder | None = None) -> Audit:
    """Audit a split before any training."""
    record = planned_record(data, config)
    if config.start_from:
        record = record.after(Record.load(Run.open(config.start_from).folder / RECORD))
    return audit(Consumed(record, data.split), encoder or encoder_for(config), [], config.waive)


def train_and_evaluate(config: Config) -> tuple[Path, dict[str, Any]] | None:
    """The run folder and its report; None in every process but the main one."""
    config = resolved(config)
    data = load_data(config)
    accelerator = start_accelerator(config)
    fingerprint = data.fingerprint()
    main = accelerator.is_main_process
    folder = workspace.choose_folder(config, data.split.graph.name, fingerprint) if main else Path()
    folder, trained = broadcast_object_list([folder, main and workspace.awaits_evaluation(folder, config, fingerprint)])
    job = None if trained else _prepare(config, data, accelerator)
    with workspace.claimed(folder, config, fingerprint, trained) if main else nullcontext():
        if job:
            log.info("Training into %s", folder)
            with repeatable(accelerator.device):
                train(job, folder)
            del job
            accelerator.free_memory()
        if not main:
            return None
        run = Run.open(folder)
        settings = run.config.model_copy(update={"eval": config.eval, "waive": config.waive, "adapt": config.adapt})
        return folder, Evaluation(Run(folder, run.manifest, settings), data.split.graph, folder).measure()


def _prepare(config: Config, data: Data, accelerator: Accelerator) -> Job:
    log.info("Loading the models")
    with accelerator.local_main_process_first():
        job = prepare(config, data, accelerator)
        check_split(config, data, job.encoder).require_clean()
    if accelerator.is_main_process and log.isEnabledFor(logging.INFO):
        log.info(
            "Estimated time: %s", ", ".join(f"{name} {spoken(seconds)}" for name, seconds in estimate(job).items())
        )
    return job

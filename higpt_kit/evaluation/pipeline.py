"""The main job: check the split, train, check the run, evaluate."""

import gc
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from higpt_kit.config import Config
from higpt_kit.evaluation.evaluate import Evaluation
from higpt_kit.evaluation.leakage.audit import Audit, audit, planned_record
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.graph.record import Record
from higpt_kit.inference.run_folder import RECORD, Run
from higpt_kit.model.pretrained import repeatable
from higpt_kit.model.text_encoder import TextEncoder, encoder_for
from higpt_kit.progress import log
from higpt_kit.training import workspace
from higpt_kit.training.job import Data, load_data, prepare, resolved, start_accelerator
from higpt_kit.training.train import train


def check_split(config: Config, data: Data, encoder: TextEncoder | None = None) -> Audit:
    """Audit a split before any training."""
    record = planned_record(data, config)
    if config.start_from:
        record = record.after(Record.load(Run.open(config.start_from).folder / RECORD))
    return audit(Consumed(record, data.split), encoder or encoder_for(config), [], config.waive)


def train_and_evaluate(config: Config) -> tuple[Path, dict[str, Any]] | None:
    """The run folder and its report; None in every process but the main one."""
    config = resolved(config)
    data, accelerator = load_data(config), start_accelerator(config)
    fingerprint, main = data.fingerprint(), accelerator.is_main_process
    folder = workspace.choose_folder(config, data.split.graph.name, fingerprint) if main else Path()
    folder, trained = broadcast_object_list([folder, main and workspace.awaits_evaluation(folder, config, fingerprint)])
    if not trained:
        _train(config, data, accelerator, folder)
        accelerator.free_memory()
        gc.collect()
    if not main:
        return None
    run = Run.open(folder)
    run = Run(
        folder,
        run.manifest,
        run.config.model_copy(update={"eval": config.eval, "waive": config.waive, "adapt": config.adapt}),
    )
    return folder, Evaluation(run, data.split.graph, folder).measure()


def _train(config: Config, data: Data, accelerator: Accelerator, folder: Path) -> None:
    log.info("Loading the models")
    job = prepare(config, data, accelerator)
    check_split(config, data, job.encoder).require_clean()
    with workspace.locked(folder) if accelerator.is_main_process else nullcontext(), repeatable(accelerator.device):
        log.info("Training into %s", folder)
        train(job, folder)

"""Writing a run folder, with its model card."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors.numpy import save as save_arrays
from safetensors.torch import save
from torch import nn

from higpt_kit.arrays import Array, Row
from higpt_kit.files import atomic, remove, require_new, write_json, write_text
from higpt_kit.graph.record import Record
from higpt_kit.models.llm.predictor import Language
from higpt_kit.models.model import Model
from higpt_kit.runs import run_folder
from higpt_kit.runs.additions import Additions
from higpt_kit.runs.run_folder import Manifest, Run
from higpt_kit.yamlfile import dump_yaml


@contextmanager
def _writing() -> Iterator[None]:
    """The Rust libraries report a full disk with exceptions of their own."""
    try:
        yield
    except Exception as error:
        if "(os error" in str(error):
            raise OSError(str(error)) from None
        raise


def save_weights(path: Path, module: nn.Module) -> None:
    path.write_bytes(save({name: value.cpu().contiguous() for name, value in module.state_dict().items()}))


def save_language(folder: Path, language: Language) -> None:
    save_weights(folder / run_folder.PROJECTOR, language.model.projector)
    with _writing():
        language.model.lm.save_pretrained(folder / run_folder.ADAPTER, save_embedding_layers=False)
    remove(folder / run_folder.ADAPTER / "README.md")  # PEFT's empty form; the run has its own card


@contextmanager
def derived_run(run: Run, out: Path, added: Additions) -> Iterator[Path]:
    """A copy of a run with additions and without its reports. A relation with examples is no longer held out."""
    require_new(out)
    old = run.manifest
    shown = {name for _, name, _ in added.edges}
    held_out = old.held_out.among({*old.held_out.valid, *old.held_out.test} - shown)
    manifest = old.model_copy(
        update={
            "additions": old.additions + added,
            "trained": tuple(sorted({*old.trained, *shown})),
            "held_out": held_out,
        }
    )
    with atomic(out) as folder:
        shutil.copytree(
            run.folder,
            folder,
            ignore=lambda at, names: set(names) - set(run_folder.CONTENTS) if Path(at) == run.folder else (),
        )
        write_text(folder / run_folder.CARD, model_card(manifest))
        write_json(folder / run_folder.MANIFEST, manifest.model_dump(mode="json"))
        yield folder


def save_run(
    folder: Path, manifest: Manifest, model: Model, embeddings: dict[str, Array] | None, record: Record, history: Row
) -> None:
    remove(folder)
    language = model.language()
    config = model.config.model_copy(update={"output_dir": None, "overwrite": False})
    write_text(folder / run_folder.CONFIG, dump_yaml(config.model_dump(mode="json")))
    save_weights(folder / run_folder.GRAPH_WEIGHTS, model.heads.model)
    if embeddings:
        (folder / run_folder.EMBEDDINGS).write_bytes(save_arrays(embeddings))
    save_language(folder, language)
    with _writing():
        language.chat.tokenizer.save_pretrained(folder / run_folder.TOKENIZER)
    for name, source in language.writer.templates.sources.items():
        write_text(folder / run_folder.PROMPTS / name, source)
    if manifest.text_trained:
        shutil.copytree(model.encoder.ref.name, folder / run_folder.TEXT_ENCODER)
    record.save(folder / run_folder.RECORD)
    write_json(folder / run_folder.HISTORY, history)
    write_text(folder / run_folder.CARD, model_card(manifest))
    write_json(folder / run_folder.MANIFEST, manifest.model_dump(mode="json"))


def model_card(manifest: Manifest) -> str:
    facts = {
        "graph": manifest.graph,
        "language model": f"{manifest.llm.name} at {manifest.llm.revision}",
        "text encoder": f"{manifest.text_model.name} at {manifest.text_model.revision}",
        "trained relations": list(manifest.trained),
        "validation relations": list(manifest.held_out.valid),
        "test relations": list(manifest.held_out.test),
        "notes": list(manifest.notes),
    }
    listing = "".join(f"    {line}\n" for line in dump_yaml(facts).splitlines())  # indented, so that names stay text
    return f"""---
{dump_yaml({"base_model": manifest.llm.name, "tags": ["higpt-kit", "graph", "lora"]})}---

# A graph LLM trained with higpt-kit {manifest.version}

It classifies nodes, judges relations and infers them, on any graph whose relations are described in words.

    higpt predict THIS_FOLDER --graph GRAPH --questions questions.jsonl

{listing}
`higpt eval THIS_FOLDER` checks the run for leaks and measures it; `report.json` holds the figures. They say how far
to trust it on that graph, and nothing about another. `record/` holds node ids and text from the training graph, so
share this folder only with those who may see the graph.
"""

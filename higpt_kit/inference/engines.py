"""A trained model's three engines: the graph heads, the LLM, and the two combined."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from scipy.special import log_softmax, softmax

from higpt_kit.arrays import Array
from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.graph.context import Context
from higpt_kit.graph.store import Graph
from higpt_kit.inference import run_folder
from higpt_kit.inference.run_folder import Run
from higpt_kit.instructions.batching import states_of, to_prompt
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Mode, Writer, Written
from higpt_kit.model.graph_llm import GraphLLM, Prompt, load_causal_lm
from higpt_kit.model.graph_model import Calibration, GraphModel
from higpt_kit.model.pretrained import ModelRef, best_device, best_dtype, resolve
from higpt_kit.model.scorer import Scorer
from higpt_kit.model.text_encoder import TextEncoder
from higpt_kit.model.vectors import Vectors
from higpt_kit.tasks.questions import Questions

Engine = Literal["graph", "llm", "full"]
_UNLISTED = 5.0  # how far below the listed candidates those that the prompt had no room for are put


@dataclass(frozen=True)
class Language:
    model: GraphLLM
    chat: Chat
    writer: Writer


@dataclass(frozen=True, eq=False)
class Request:
    """Prompts for some questions, with the scores that chose which candidates to list."""

    written: list[Written]
    prompts: list[Prompt]
    merit: Array


@dataclass(eq=False)
class Engines:
    config: Config
    encoder: TextEncoder
    model: GraphModel
    calibration: Calibration
    get_language: Callable[[], Language]

    @cached_property
    def language(self) -> Language:
        return self.get_language()

    def scorer(self, graph: Graph, vectors: Vectors, horizon: float = np.inf) -> Scorer:
        return Scorer(
            self.model, self.calibration, Context(graph, self.config.sampler, self.config.seed, horizon), vectors
        )

    def request(self, scorer: Scorer, questions: Questions, merit: Array, mode: Mode | None = None) -> Request:
        """`merit` is the graph heads' raw scores; with mode `none`, any scores that use no graph."""
        language, mode = self.language, mode or self.config.llm.neighbours
        written = list(language.writer.write(scorer.context, questions, merit, mode))
        none = np.zeros((0, self.config.encoder.hidden))
        tokens = mode == "tokens" and questions.task != "consequence"
        states = states_of(scorer, written, questions.cutoff) if tokens else [none] * len(written)
        prompts = [
            to_prompt(language.chat, each.text, each.answers, state, softmax(scores[each.places]))
            for each, state, scores in zip(written, states, merit, strict=True)
        ]
        return Request(written, prompts, merit)

    def ask(self, requests: Sequence[Request]) -> list[Array]:
        """The LLM's raw scores, [questions, places] a request. Asking together lets prompts share their prefixes."""
        found = iter(self.language.model.score([prompt for request in requests for prompt in request.prompts]))
        results = []
        for request in requests:
            scores = request.merit.astype(np.float64)
            for row, written in zip(scores, request.written, strict=True):
                listed = next(found)
                row += listed.min() - _UNLISTED - row[written.places].min()
                row[written.places] = listed
            results.append(scores)
        return results

    def calibrated(self, task: str, familiar: Array, graph: Array, llm: Array | None = None) -> dict[str, Array]:
        """Log-probabilities, [questions, places], for each engine that the raw scores allow."""

        def setting(name: str) -> Array:
            return np.where(familiar, *(getattr(self.calibration.of(task, side), name) for side in (True, False)))[
                :, None
            ]

        def adjust(name: str, scores: Array) -> Array:
            return log_softmax(
                setting(f"{name}_scale") * scores + setting(f"{name}_bias") * (np.arange(scores.shape[1]) == 0), axis=1
            )

        found = {"graph": adjust("graph", graph)}
        if llm is not None:
            found["llm"] = adjust("llm", llm)
            found["full"] = fuse(found["graph"], found["llm"], setting("llm_share"))
        return found

    @classmethod
    def load(cls, run: Run) -> "Engines":
        """The LLM is loaded only when it is first needed."""
        config, device = run.config, best_device()
        dtype = best_dtype(config.precision, device)
        model = GraphModel(run.manifest.text_width, config.encoder)
        with reading(run.folder):
            model.load_state_dict(load_file(run.folder / run_folder.GRAPH_WEIGHTS))
        encoder = TextEncoder(_same_model("text.model", config.text.model, run.manifest.text_model), device, dtype)
        return cls(
            config,
            encoder,
            model.to(device).eval(),
            run.manifest.calibration,
            lambda: _load_language(run, device, dtype),
        )


def fuse(graph: Array, llm: Array, share: Array | float) -> Array:
    """A weighted product of two distributions, from and to log-probabilities."""
    mixed = (1 - share) * np.nan_to_num(graph, neginf=-1e4) + share * np.nan_to_num(llm, neginf=-1e4)
    return log_softmax(np.where(np.isneginf(graph), -np.inf, mixed), axis=1)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, ValueError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{folder} is incomplete or damaged: {cause}. Copy the whole run folder again.") from None


def _same_model(setting: str, name: str, trained_with: ModelRef) -> ModelRef:
    """A hub model at the revision that training used; a folder, wherever it now is, only if it is unchanged."""
    if not Path(trained_with.name).is_absolute():
        return trained_with.model_copy(update={"name": name})
    if not Path(name).is_dir():
        raise InputError(
            f"The run was trained with the model folder {name}, which is not here. Say where with {setting}=DIR."
        )
    if (found := resolve(setting, name)).revision != trained_with.revision:
        raise InputError(
            f"{name} is not the model that the run was trained with. Set {setting} to the original folder."
        )
    return found


def _load_language(run: Run, device: torch.device, dtype: torch.dtype) -> Language:
    from peft import PeftModel
    from transformers import AutoTokenizer

    config = run.config
    lm: Any = load_causal_lm(_same_model("llm.model", config.llm.model, run.manifest.llm), dtype).to(device)
    with reading(run.folder):
        projector = load_file(run.folder / run_folder.PROJECTOR)
        model = GraphLLM(
            PeftModel.from_pretrained(lm, run.folder / run_folder.ADAPTER).merge_and_unload(), config.encoder.hidden
        )
        model.projector.load_state_dict(projector)
        chat = Chat(AutoTokenizer.from_pretrained(run.folder / run_folder.TOKENIZER))
    return language_of(model.eval(), chat, Templates(run.folder / run_folder.PROMPTS), config)


def language_of(model: GraphLLM, chat: Chat, templates: Templates, config: Config) -> Language:
    room = getattr(model.lm.config, "max_position_embeddings", None) or config.llm.max_tokens
    settings = config.llm.model_copy(update={"max_tokens": min(config.llm.max_tokens, room)})
    return Language(model, chat, Writer(templates, settings, chat))

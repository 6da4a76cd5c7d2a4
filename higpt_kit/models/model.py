"""A trained model's three engines: the graph heads, the LLM, and the two combined."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file as load_arrays
from safetensors.torch import load_file
from scipy.special import log_softmax, softmax

from higpt_kit.arrays import Array
from higpt_kit.classic.extra_features import ExtraFeatures
from higpt_kit.config import Config
from higpt_kit.errors import InputError
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.context import Context
from higpt_kit.graph.record import Tap
from higpt_kit.graph.store import Graph
from higpt_kit.instructions.batching import states_of, to_prompt
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.prompt import Prompt
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Mode, Writer, Written
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.llm.knowledge import Knowledge
from higpt_kit.models.scorer import Scorer
from higpt_kit.pretrained import best_dtype, load_causal_lm, resolve, same_model, scoring_dtype
from higpt_kit.runs import run_folder
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.questions import Questions
from higpt_kit.tensors import best_device

Engine = Literal["graph", "llm", "full"]
_UNLISTED = 5.0  # how far below the listed candidates those that the prompt had no room for are put


@dataclass(frozen=True)
class Language:
    model: GraphLLM
    chat: Chat
    writer: Writer
    knowledge: Knowledge


@dataclass(frozen=True, eq=False)
class Request:
    """Prompts for some questions, with the scores that chose which candidates to list."""

    written: list[Written]
    prompts: list[Prompt]
    logits: Array


@dataclass(eq=False)
class Engines:
    config: Config
    encoder: TextEncoder
    model: GraphModel
    calibration: Calibration
    get_language: Callable[[bool], Language]  # from whether its adapter is to be trained further
    extra_features: ExtraFeatures
    prompts: Path | None = None  # the templates' folder

    @cached_property
    def language(self) -> Language:
        return self.get_language(False)

    def vectors(self, graph: Graph) -> Vectors:
        return Vectors(graph, self.extra_features.node_vectors(graph, self.encoder), self.encoder)

    def scorer(self, graph: Graph, vectors: Vectors, horizon: float = np.inf, tap: Tap | None = None) -> Scorer:
        return Scorer(
            self.model, self.calibration, Context(graph, self.config.sampler, self.config.seed, horizon, tap), vectors
        )

    def request(self, scorer: Scorer, questions: Questions, logits: Array, mode: Mode | None = None) -> Request:
        """`logits` is the graph heads' raw scores; with mode `none`, any scores that use no graph."""
        language, mode = self.language, mode or self.config.llm.neighbours
        written = list(language.writer.write(scorer.context, questions, logits, mode))
        none = np.zeros((0, self.config.encoder.hidden))
        tokens = mode == "tokens" and questions.task != "consequence"
        states = states_of(scorer, written, questions.cutoff) if tokens else [none] * len(written)
        prompts = [
            to_prompt(language.chat, each.text, each.answers, state, softmax(scores[each.places]))
            for each, state, scores in zip(written, states, logits, strict=True)
        ]
        return Request(written, prompts, logits)

    def ask(self, requests: Sequence[Request]) -> list[Array]:
        """The LLM's raw scores, [questions, places] a request. Asking together lets prompts share their prefixes."""
        found = iter(self.language.model.score([prompt for request in requests for prompt in request.prompts]))
        results = []
        for request in requests:
            scores = request.logits.astype(np.float64)
            for row, written in zip(scores, request.written, strict=True):
                listed = next(found)
                row += listed.min() - _UNLISTED - row[written.places].min()
                row[written.places] = listed
            results.append(scores)
        return results

    def knowledge(self, scorer: Scorer, questions: Questions, logits: Array) -> Array:
        """[questions, places]: zeros, but for inference with a candidate that training did not know.

        It reorders the relations with no edges, and those with some. Between the groups the heads' threshold stands.
        """
        scores = np.zeros(logits.shape)
        if (
            questions.task == "infer"
            and (new := (questions.real & ~scorer.familiar_relations[questions.candidates]).any(axis=1)).any()
        ):
            scores[new] = self.language.knowledge(scorer.context.past, questions[new], logits[new])
            edgeless = scorer.context.past.edge_counts[questions.candidates] == 0
            for group in (questions.real & edgeless, questions.real & ~edgeless):
                best = np.where(group, logits, -np.inf).argmax(axis=1, keepdims=True)
                scores -= group * np.take_along_axis(scores, best, axis=1)
        return scores

    def calibrated(
        self, task: str, familiar: Array, graph: Array, llm: Array | None = None, knowledge: Array | float = 0
    ) -> dict[str, Array]:
        """Log-probabilities, [questions, places], by engine. `llm` may be left out where its share is nothing."""

        def setting(name: str) -> Array:
            seen, new = (getattr(self.calibration.of(task, side), name) for side in (True, False))
            return np.where(familiar, seen, new)[:, None]

        def adjust(name: str, scores: Array) -> Array:
            return log_softmax(
                setting(f"{name}_scale") * scores + setting(f"{name}_bias") * (np.arange(scores.shape[1]) == 0), axis=1
            )

        heads, known = adjust("graph", graph), self.calibration.of(task, False).knowledge * knowledge
        said = heads if llm is None else adjust("llm", llm)
        found = {"llm": said, "full": fuse(task, heads, said, setting("llm_share"))}
        return {"graph": heads} | {name: log_softmax(scores + known, axis=1) for name, scores in found.items()}

    def answer(self, scorer: Scorer, questions: Questions, engine: Engine) -> Array:
        """One engine's log-probabilities. `full` asks the LLM only what validation found a use for."""
        raw, familiar, task = scorer.scores(questions), scorer.familiar(questions), questions.task
        counts = engine == "full" and any(self.calibration.of(task, side).llm_share for side in np.unique(familiar))
        llm = self.ask([self.request(scorer, questions, raw)])[0] if engine == "llm" or counts else None
        knows = engine != "graph" and self.calibration.of(task, False).knowledge
        return self.calibrated(task, familiar, raw, llm, self.knowledge(scorer, questions, raw) if knows else 0)[engine]

    def writer(self, engine: Engine) -> Writer:
        """For the graph engine, one that needs no tokenizer and so keeps to no token budget."""
        return Writer(Templates(self.prompts), self.config.llm, None) if engine == "graph" else self.language.writer

    def without_llm(self) -> Engines:
        """The same engines, set so that an evaluation puts no question to the LLM."""
        settings = self.config.eval.model_copy(update={"llm_questions": 0})
        return replace(self, config=self.config.model_copy(update={"eval": settings}))

    @classmethod
    def load(cls, run: Run) -> Engines:
        """The LLM is loaded only when it is first needed."""
        config, device = run.config, best_device()
        dtype = best_dtype(config.precision, device)
        model = GraphModel(run.manifest.text_width, config.encoder)
        with reading(run.folder):
            model.load_state_dict(load_file(run.folder / run_folder.GRAPH_WEIGHTS))
            stored = load_arrays(run.folder / run_folder.EMBEDDINGS) if config.embeddings else None
        language = partial(load_language, run, device, scoring_dtype(config.precision))
        return cls(
            config,
            load_encoder(run, device, dtype),
            model.to(device).eval(),
            run.manifest.calibration,
            language,
            ExtraFeatures(config, run.manifest.trained, stored),
            run.folder / run_folder.PROMPTS,
        )


def load_encoder(run: Run, device: torch.device, dtype: torch.dtype) -> TextEncoder:
    if run.manifest.text_trained:
        ref = resolve("text.model", str(run.folder / run_folder.TEXT_ENCODER))
        as_trained = ref.model_copy(update={"saved_settings": run.manifest.text_model.saved_settings})
        return TextEncoder(as_trained, device, dtype)
    return TextEncoder(same_model("text.model", run.config.text.model, run.manifest.text_model), device, dtype)


def fuse(task: str, graph: Array, llm: Array, share: Array | float) -> Array:
    """A weighted product of two distributions, from and to log-probabilities.

    In judging, the LLM can't soften a no of the heads, since only they know how rare a yes is in this graph.
    """
    mixed = (1 - share) * np.nan_to_num(graph, neginf=-1e4) + share * np.nan_to_num(llm, neginf=-1e4)
    if task == "judge":
        softened = (graph[:, 0] < graph[:, 1]) & (llm[:, 0] > graph[:, 0])
        mixed[softened] = graph[softened]
    return log_softmax(np.where(np.isneginf(graph), -np.inf, mixed), axis=1)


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
    return language_of(model.eval(), chat, Templates(run.folder / run_folder.PROMPTS), config)


def language_of(model: GraphLLM, chat: Chat, templates: Templates, config: Config) -> Language:
    room = getattr(model.lm.config, "max_position_embeddings", None) or config.llm.max_tokens
    settings = config.llm.model_copy(update={"max_tokens": min(config.llm.max_tokens, room)})
    return Language(model, chat, Writer(templates, settings, chat), Knowledge(model, chat))

"""The LLM as a predictor, alone and in an ensemble with the graph heads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import log_softmax, softmax

from higpt_kit.arrays import Array
from higpt_kit.config import Config
from higpt_kit.features.context import Context
from higpt_kit.instructions.batching import states_of, to_prompt
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.prompt import Prompt
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Mode, Writer, Written
from higpt_kit.models.graph_predictor import GraphPredictor
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.llm.knowledge import Knowledge
from higpt_kit.tasks.predictor import Predictor, Scores
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.task import Task

_UNLISTED = 5.0  # how far below the listed candidates those that the prompt had no room for are put
_IMPOSSIBLE = -1e4  # in place of -inf, which can't be weighed by 0


@dataclass(frozen=True)
class Language:
    model: GraphLLM
    chat: Chat
    writer: Writer
    knowledge: Knowledge


def language_of(model: GraphLLM, chat: Chat, templates: Templates, config: Config) -> Language:
    room = getattr(model.lm.config, "max_position_embeddings", None) or config.llm.max_tokens
    settings = config.llm.model_copy(update={"max_tokens": min(config.llm.max_tokens, room)})
    return Language(model, chat, Writer(templates, settings, chat), Knowledge(model, chat))


@dataclass(eq=False)
class Request:
    """Prompts for some questions."""

    written: list[Written]
    prompts: list[Prompt]
    prior: Array  # [questions, places]: the logits that chose which candidates to list
    logits: Array | None = None  # the LLM's, once it has been asked


class LanguagePredictor(Predictor):
    """With `shortlist`, which then chooses the candidates of a prompt that must be cut, prompts have no graph."""

    costly = True

    def __init__(
        self,
        language: Callable[[], Language],
        heads: GraphPredictor,
        config: Config,
        shortlist: Callable[[Context, Questions], Array] | None = None,
    ) -> None:
        self.name = "llm_no_graph" if shortlist else "llm"
        self.language = language
        self.heads = heads
        self.config = config
        self.shortlist = shortlist
        self._waiting: list[Request] = []
        self.request = lru_cache(maxsize=1)(self._request)  # the ensemble asks the same straight after

    def _request(self, context: Context, questions: Questions) -> Request:
        language = self.language()
        mode: Mode = "none" if self.shortlist else self.config.llm.neighbours
        prior = (self.shortlist or self.heads.logits)(context, questions)
        written = list(language.writer.write(context, questions, prior, mode))
        if mode == "tokens":
            states = states_of(self.heads, context, written, questions.cutoff)
        else:
            states = [np.zeros((0, self.config.encoder.hidden))] * len(written)
        prompts = [
            to_prompt(language.chat, each.text, each.answers, state, softmax(logits[each.places]))
            for each, state, logits in zip(written, states, prior, strict=True)
        ]
        self._waiting.append(Request(written, prompts, prior))
        return self._waiting[-1]

    def logits(self, request: Request) -> Array:
        """[questions, places]. Every waiting request is asked with it, so that prompts share their prefixes."""
        if request.logits is None:
            waiting = self._waiting
            self._waiting = []
            found = iter(self.language().model.score([prompt for each in waiting for prompt in each.prompts]))
            for each in waiting:
                each.logits = each.prior.astype(np.float64)
                for row, written in zip(each.logits, each.written, strict=True):
                    listed = next(found)
                    row += listed.min() - _UNLISTED - row[written.places].min()
                    row[written.places] = listed
        return np.asarray(request.logits)

    def knowledge(self, context: Context, questions: Questions, prior: Array) -> Array:
        """[questions, places]: zeros, but where a candidate is a relation that training did not know.

        It reorders the relations with no edges, and those with some. Between the groups the heads' threshold stands.
        """
        scores = np.zeros(prior.shape)
        if questions.task.answer_kind != "relation":
            return scores
        new = (questions.real & ~self.heads.trained_on(context)[0][questions.candidates]).any(axis=1)
        if new.any():
            scores[new] = self.language().knowledge(context.past, questions[new], prior[new])
            edgeless = context.past.edge_counts[questions.candidates] == 0
            for group in (questions.real & edgeless, questions.real & ~edgeless):
                best = np.where(group, prior, -np.inf).argmax(axis=1, keepdims=True)
                scores -= group * np.take_along_axis(scores, best, axis=1)
        return scores

    def predict(self, context: Context, questions: Questions) -> Scores | None:
        return self.submit(context, questions)()

    def submit(self, context: Context, questions: Questions) -> Callable[[], Scores | None]:
        """The result keeps no context alive. Ranking is left to the graph heads."""
        if questions.task.answer_kind == "node":
            return self.heads.submit(context, questions)
        if self.shortlist and not questions.task.reads_graph:  # there is no graph to take away
            return lambda: None
        calibration, name = self.heads.calibration, questions.task.name
        familiar = self.heads.familiar(context, questions)
        share = self.share(name, familiar)
        request = self.request(context, questions) if share.any() else None
        prior = request.prior if request else self.heads.logits(context, questions)
        weight = calibration.of(name, False).knowledge
        known = weight * self.knowledge(context, questions, prior) if weight else 0

        def result() -> Array:
            scores = calibration.log_probabilities("graph", name, familiar, prior)
            if request:
                llm = calibration.log_probabilities("llm", name, familiar, self.logits(request))
                scores = self.combined(questions.task, scores, llm, share[:, None])
            return log_softmax(scores + known, axis=1)

        return result

    def share(self, task: str, familiar: Array) -> Array:
        """[questions]: how much the LLM counts against the graph heads."""
        return np.ones(len(familiar))

    @staticmethod
    def combined(task: Task, graph: Array, llm: Array, share: Array | float) -> Array:
        return llm


class Ensemble(LanguagePredictor):
    """A weighted product of the LLM and the graph heads. Where validation gave the LLM no weight, it is not asked."""

    def __init__(self, llm: LanguagePredictor) -> None:
        super().__init__(llm.language, llm.heads, llm.config)
        self.name = "full"
        self.request = llm.request
        self._llm = llm

    def logits(self, request: Request) -> Array:
        return self._llm.logits(request)

    def share(self, task: str, familiar: Array) -> Array:
        return self.heads.calibration.setting("llm_share", task, familiar)

    @staticmethod
    def combined(task: Task, graph: Array, llm: Array, share: Array | float) -> Array:
        """From and to log-probabilities.

        In judging, the LLM can't soften a no of the heads, since only they know how rare a yes is in this graph.
        """
        mixed = (1 - share) * np.nan_to_num(graph, neginf=_IMPOSSIBLE) + share * np.nan_to_num(llm, neginf=_IMPOSSIBLE)
        if task.judges:
            softened = (graph[:, 0] < graph[:, 1]) & (llm[:, 0] > graph[:, 0])
            mixed[softened] = graph[softened]
        return log_softmax(np.where(np.isneginf(graph), -np.inf, mixed), axis=1)

"""The graph engine: scores for questions in one context, with no language model."""

import re
import weakref
from functools import cached_property, partial

import numpy as np
import torch

from higpt_kit.arrays import Array
from higpt_kit.features.labels import LabelFeatures
from higpt_kit.features.pairs import PairFeatures
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.context import Context
from higpt_kit.graph.store import Graph
from higpt_kit.models.graph_encoder import tensor
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.heads import INFER, JUDGE, RANK_SOURCE, RANK_TARGET, with_ranks
from higpt_kit.models.thresholds import Logits, Thresholds
from higpt_kit.tasks.questions import Questions

_NODES = 2048  # encoded at once
_TRIPLES = 32_768
_CELLS = 1 << 20  # questions × candidates classified at once
_NEW_RELATION_TRUST = 0.5  # half of what ranking learnt carries over to other relations and graphs
_TASKS = {INFER: "infer", JUDGE: "judge", RANK_SOURCE: "rank", RANK_TARGET: "rank"}


def without_names(statement: str, source: str, target: str) -> str:
    """The statement with each end's name, where it stands as whole words, replaced by its role.

    Scripts from Thai onwards are written without spaces, so their letters mark no word's edge.
    """
    roles = {target: "the target", source: "the source"}
    letter = r"[^\W\u0e00-\U0010ffff]"
    inside_word = rf"(?<={letter}){letter}"
    names = "|".join(re.escape(name) for name in sorted(roles, key=len, reverse=True))
    return re.sub(rf"(?!{inside_word})(?:{names})(?!{inside_word})", lambda found: roles[found[0]], statement)


class Scorer:
    def __init__(self, model: GraphModel, calibration: Calibration, context: Context, vectors: Vectors) -> None:
        self.model, self.calibration, self.context, self.vectors = model, calibration, context, vectors
        self.familiar_relations, self.familiar_labels = (
            np.array([text in calibration.familiar for text in texts], dtype=bool) for texts in vectors.texts
        )
        self._states: dict[tuple[int, float], Array] = {}

    @cached_property
    def pair_features(self) -> PairFeatures:
        return PairFeatures(self.context.adjacency, self.vectors)

    @cached_property
    def label_features(self) -> LabelFeatures:
        return LabelFeatures(self.context, self.vectors)

    @cached_property
    def thresholds(self) -> Thresholds:
        scorer = weakref.proxy(self)  # a cycle would keep a context's large arrays until the next garbage collection

        def logits_in(graph: Graph) -> Logits:
            context = Context(graph, scorer.context.settings, scorer.context.seed)
            return Scorer(scorer.model, scorer.calibration, context, scorer.vectors).reference_logits

        return Thresholds(self.pair_features.paths, partial(Scorer.reference_logits, scorer), logits_in)

    @torch.no_grad()
    def states(self, nodes: Array, cutoff: Array) -> Array:
        """[nodes, hidden]: the graph encoder's output."""
        keys = list(zip(nodes.tolist(), cutoff.tolist(), strict=True))
        missing = [key for key in dict.fromkeys(keys) if key not in self._states]
        for start in range(0, len(missing), _NODES):
            batch = missing[start : start + _NODES]
            some, limits = map(np.array, zip(*batch, strict=True))
            around = self.context.sampler.sample(some, limits, len(self.model.encoder.layers), self.vectors.nodes.white)
            self._states.update(zip(batch, self.model.encoder(around, self.vectors).cpu().numpy(), strict=True))
        return np.array([self._states[key] for key in keys], np.float32).reshape(
            len(keys), len(self.model.encoder.blank)
        )

    def _setting(self, name: str, task: str, familiar: Array) -> Array:
        seen, new = (getattr(self.calibration.of(task, side), name) for side in (True, False))
        return np.where(familiar, seen, new).astype(np.float32)

    @torch.no_grad()
    def triples(self, source: Array, relation: Array, target: Array, cutoff: Array, output: int) -> Array:
        """[triples]: one output of the pair head."""
        model, task, scores = self.model, _TASKS[output], np.zeros(len(source), np.float32)
        for start in range(0, len(source), _TRIPLES):
            rows = np.arange(start, min(start + _TRIPLES, len(source)))
            triples, familiar = (source[rows], relation[rows], target[rows]), self.familiar_relations[relation[rows]]
            trust = np.where(familiar, 1, _NEW_RELATION_TRUST).astype(np.float32)
            found = model.pair_head(tensor(self.pair_features(*triples), model), tensor(trust, model)).cpu()
            if (gate := self._setting("correction", task, familiar)).any():
                found[gate > 0] += torch.as_tensor(gate[gate > 0, None]) * self._correction(
                    *(part[gate > 0] for part in (*triples, cutoff[rows]))
                )
            mix = (torch.as_tensor(self._setting(name, task, familiar)) for name in ("rank_weight", "rank_centre"))
            scores[rows] = with_ranks(found, *mix) if output == JUDGE else found[:, output]
        return scores

    def _even_odds(self, relation: Array) -> Array:
        """[triples]: the judging logit that calibration turns into a probability of one half."""
        familiar = self.familiar_relations[relation]
        return -self._setting("graph_bias", "judge", familiar) / self._setting("graph_scale", "judge", familiar)

    def reference_logits(self, source: Array, relation: Array, target: Array, output: int) -> Array:
        """[triples], for thresholds: as of the context's horizon, and in judging positive for yes."""
        logits = self.triples(source, relation, target, np.full(len(source), self.context.horizon), output)
        return logits - self._even_odds(relation) if output == JUDGE else logits

    def _judge(self, questions: Questions) -> Array:
        triples = questions.source, questions.relation, questions.target
        even = self._even_odds(questions.relation)
        return even + self.thresholds.judge(*triples, self.triples(*triples, questions.cutoff, JUDGE) - even)

    def _correction(self, source: Array, relation: Array, target: Array, cutoff: Array) -> torch.Tensor:
        size, (cutoffs, which) = len(self.context.graph.nodes), np.unique(cutoff, return_inverse=True)
        keys, at = np.unique(which * size + np.stack([source, target]), return_inverse=True)
        at, states = at.reshape(2, -1), self.states(keys % size, cutoffs[keys // size])

        def score(ends: Array) -> torch.Tensor:
            inputs = states, ends[0], relation, ends[1], self.model.encoder.codes(self.vectors)
            return self.model.pair_correction(*(tensor(part, self.model) for part in inputs)).cpu()

        # A symmetric relation gets the same score either way round.
        symmetric = self.context.graph.symmetric[relation]
        return (score(at) + score(np.where(symmetric, at[::-1], at))) / 2 if symmetric.any() else score(at)

    @torch.no_grad()
    def _classify(self, questions: Questions) -> Array:
        model, familiar = self.model, self.familiar(questions)
        scores = (
            model.node_head(
                tensor(self.label_features(questions.source, questions.candidates, questions.cutoff), model),
                tensor(familiar[:, None], model),
            )
            .cpu()
            .numpy()
        )
        if (gate := self._setting("correction", "classify", familiar)).any():
            inputs = self.states(questions.source, questions.cutoff), self.vectors.labels, questions.candidates
            scores += gate[:, None] * model.node_correction(*(tensor(part, model) for part in inputs)).cpu().numpy()
        return scores

    def _consequence(self, questions: Questions) -> Array:
        """No graph is needed: how like each statement is to the relation's words, once the ends' names are out."""
        nodes, (row, place) = self.context.graph.nodes, np.nonzero(questions.real)
        texts = [
            without_names(questions.statements[statement], nodes.name(source), nodes.name(target))
            for statement, source, target in zip(
                questions.candidates[row, place], questions.source[row], questions.target[row], strict=True
            )
        ]
        scores = np.zeros(questions.candidates.shape, np.float32)
        scores[row, place] = 10 * np.vecdot(
            self.vectors.encoder.encode(texts), self.vectors.relations[questions.relation[row]]
        )
        return scores

    def familiar(self, questions: Questions) -> Array:
        """[questions]: whether training knew the asked relation, or most of the candidates."""
        if questions.task not in ("classify", "infer"):
            return self.familiar_relations[questions.relation]
        known = self.familiar_labels if questions.task == "classify" else self.familiar_relations
        return 2 * (known[questions.candidates] & questions.real).sum(axis=1) > questions.real.sum(axis=1)

    def scores(self, questions: Questions) -> Array:
        """[questions, places]: logits, with -inf where there is no candidate. Not for ranking."""
        scores = np.zeros(questions.candidates.shape, np.float32)
        if not len(questions):
            return scores
        if questions.task == "classify":
            step = max(_CELLS // questions.candidates.shape[1], 1)
            scores = np.concatenate(
                [self._classify(questions[at : at + step]) for at in range(0, len(questions), step)]
            )
        elif questions.task == "consequence":
            scores = self._consequence(questions)
        elif questions.task == "judge":
            scores[:, 0] = self._judge(questions)
        else:
            row, relation = np.nonzero(questions.real)[0], questions.candidates[questions.real]
            scores[questions.real] = self.triples(
                questions.source[row], relation, questions.target[row], questions.cutoff[row], INFER
            )
            scores = self.thresholds.infer(questions.candidates, scores)
        return np.where(questions.real, scores, -np.inf)

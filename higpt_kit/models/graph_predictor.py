"""The graph heads as a predictor: features, the encoder's correction and thresholds, with no language model."""

from collections.abc import Iterator
from functools import partial
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from higpt_kit.arrays import Array
from higpt_kit.features.context import Context
from higpt_kit.features.labels import LabelFeatures
from higpt_kit.features.pairs import PairFeatures
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.models.graph_encoder import tensor
from higpt_kit.models.graph_model import Calibration, GraphModel
from higpt_kit.models.heads import with_ranks
from higpt_kit.models.ranking import rank_scores
from higpt_kit.models.statements import statement_cosines
from higpt_kit.models.thresholds import Logits, Thresholds
from higpt_kit.tasks.classify import Classify
from higpt_kit.tasks.infer import Infer
from higpt_kit.tasks.judge import Judge
from higpt_kit.tasks.predictor import Predictor, Scores
from higpt_kit.tasks.questions import Questions
from higpt_kit.tasks.rank import Rank
from higpt_kit.tasks.rows import INFER, JUDGE, RANK_SOURCE, RANK_TARGET

_NODES = 2048  # encoded at once
_TRIPLES = 32_768
_CELLS = 1 << 20  # questions × candidates classified at once
_NEW_RELATION_TRUST = 0.5  # half of what ranking learnt carries over to other relations and graphs
_STATEMENT_SCALE = 10  # from a cosine to a logit
_CALIBRATED_AS = {INFER: Infer.name, JUDGE: Judge.name, RANK_SOURCE: Rank.name, RANK_TARGET: Rank.name}


def pair_features(context: Context, model: GraphModel | None = None) -> PairFeatures:
    return PairFeatures(context.adjacency, context.vectors, model.pair_head.description_weights if model else None)


def label_features(context: Context) -> LabelFeatures:
    """Guests are read from the signals of the graph without them."""
    signals = context.host.cached(label_features).signals if context.host else None
    return LabelFeatures(context, context.vectors, signals)


def _state_cache(context: Context, model: GraphModel) -> dict[tuple[int, float], Array]:
    return {}


class GraphPredictor(Predictor):
    name = "graph"

    def __init__(self, model: GraphModel, calibration: Calibration) -> None:
        self.model = model
        self.calibration = calibration

    def predict(self, context: Context, questions: Questions) -> Scores | None:
        """Log-probabilities, where there are candidates."""
        if questions.task.answer_kind == "node":
            return super().predict(context, questions)
        return self.calibrated(context, questions, self.logits(context, questions))

    def logits(self, context: Context, questions: Questions) -> Array:
        """[questions, places], with -inf where there is no candidate, and level for a task that it can't score."""
        logits = super().predict(context, questions) if len(questions) else None
        return np.where(questions.real, np.float32(0) if logits is None else np.asarray(logits), -np.inf)

    def calibrated(self, context: Context, questions: Questions, logits: Array, system: str = "graph") -> Array:
        return self.calibration.log_probabilities(
            system, questions.task.name, self.familiar(context, questions), logits
        )

    def trained_on(self, context: Context) -> tuple[Array, Array]:
        """Masks of the relations and of the labels that training knew."""
        return context.cached(self._trained_on)

    def _trained_on(self, context: Context) -> tuple[Array, Array]:
        relations, labels = (
            np.array([text in self.calibration.familiar for text in texts], bool) for texts in context.vectors.texts
        )
        return relations, labels

    def familiar(self, context: Context, questions: Questions) -> Array:
        """[questions]: whether training knew the asked relation, or most of the candidates."""
        known = questions.task.knows(questions, *self.trained_on(context))
        return np.mean(known, axis=1, where=questions.real if known.shape[1] > 1 else True) > 0.5

    @torch.no_grad()
    def states(self, context: Context, nodes: Array, cutoff: Array) -> Array:
        """[nodes, hidden]: the graph encoder's output."""
        encoder, vectors = self.model.encoder, context.vectors
        cache = context.cached(_state_cache, self.model)
        keys = list(zip(nodes.tolist(), cutoff.tolist(), strict=True))
        for batch in batched([key for key in dict.fromkeys(keys) if key not in cache], _NODES, strict=False):
            some, limits = map(np.array, zip(*batch, strict=True))
            around = context.sampler.sample(some, limits, len(encoder.layers), vectors.nodes.white)
            cache.update(zip(batch, encoder(around, vectors).cpu().numpy(), strict=True))
        return np.array([cache[key] for key in keys], np.float32).reshape(len(keys), len(encoder.blank))

    @torch.no_grad()
    def score_labels(self, context: Context, questions: Questions) -> Array:
        model, parts = self.model, []
        step = max(_CELLS // questions.candidates.shape[1], 1)
        for start in range(0, len(questions), step):
            some = questions[start : start + step]
            familiar = self.familiar(context, some)
            features = context.cached(label_features)(some.source, some.candidates, some.cutoff)
            logits = model.node_head(tensor(features, model), tensor(familiar[:, None], model)).cpu().numpy()
            if (gate := self.calibration.setting("correction", Classify.name, familiar)).any():
                inputs = self.states(context, some.source, some.cutoff), context.vectors.labels, some.candidates
                logits += gate[:, None] * model.node_correction(*(tensor(part, model) for part in inputs)).cpu().numpy()
            parts.append(logits)
        return np.concatenate(parts)

    def score_statements(self, context: Context, questions: Questions) -> Array:
        return _STATEMENT_SCALE * statement_cosines(context, questions)

    def score_triples(self, context: Context, triples: Edges) -> Array:
        even = self._even_odds(context, triples.relation)
        odds = self.head_output(context, triples, JUDGE) - even
        return even + context.cached(self._thresholds).judge(triples.source, triples.relation, triples.target, odds)

    def score_relations(self, context: Context, questions: Questions) -> Array:
        logits = questions.by_place(self.head_output(context, questions.candidate_triples(), INFER))
        return context.cached(self._thresholds).infer(questions.candidates, logits)

    def score_ends(self, context: Context, questions: Questions) -> Iterator[Array]:
        return rank_scores(
            context, context.cached(pair_features, self.model), partial(self.head_output, context), questions
        )

    @torch.no_grad()
    def head_output(self, context: Context, triples: Edges, output: int) -> Array:
        """[triples]: one output of the pair head, with the encoder's correction."""
        model = self.model
        logits = np.zeros(len(triples), np.float32)
        for start in range(0, len(triples), _TRIPLES):
            some = triples[start : start + _TRIPLES]
            familiar = self.trained_on(context)[0][some.relation]
            gate, weight, centre = (
                self.calibration.setting(name, _CALIBRATED_AS[output], familiar)
                for name in ("correction", "rank_weight", "rank_centre")
            )
            features = context.cached(pair_features, self.model)(some.source, some.relation, some.target)
            found = self.pair_head(tensor(features, model), familiar).cpu()
            gated = np.flatnonzero(gate > 0)
            if len(gated):
                correction = torch.as_tensor(gate[gated, None]) * self._correction(context, some[gated])
                found.index_add_(0, torch.as_tensor(gated), correction.to(found.dtype))
            chosen = (
                with_ranks(found, torch.as_tensor(weight), torch.as_tensor(centre))
                if output == JUDGE
                else found[:, output]
            )
            logits[start : start + _TRIPLES] = chosen
        return logits

    def pair_head(self, features: Tensor, familiar: Array) -> Tensor:
        """[..., 4]. What the head learnt counts for less where training did not know the relation."""
        shares = (np.where(familiar, 1, share) for share in (_NEW_RELATION_TRUST, self.calibration.transfer))
        return self.model.pair_head(features, *(tensor(share, self.model) for share in shares))

    def _correction(self, context: Context, triples: Edges) -> Tensor:
        size = len(context.graph.nodes)
        cutoffs, which = np.unique(triples.time, return_inverse=True)
        keys, ends = np.unique(which * size + np.stack([triples.source, triples.target]), return_inverse=True)
        states = self.states(context, keys % size, cutoffs[keys // size])

        def score(ends: Array) -> Tensor:
            inputs = states, ends[0], triples.relation, ends[1], self.model.encoder.codes(context.vectors)
            return self.model.pair_correction(*(tensor(part, self.model) for part in inputs)).cpu()

        # A symmetric relation gets the same score either way round.
        symmetric = context.graph.symmetric[triples.relation]
        return (score(ends) + score(np.where(symmetric, ends[::-1], ends))) / 2 if symmetric.any() else score(ends)

    def _even_odds(self, context: Context, relation: Array) -> Array:
        """[triples]: the judging logit that calibration turns into a probability of one half."""
        familiar = self.trained_on(context)[0][relation]
        bias, scale = (self.calibration.setting(f"graph_{name}", Judge.name, familiar) for name in ("bias", "scale"))
        return -bias / scale

    def _thresholds(self, context: Context) -> Thresholds:
        def logits(context: Context, source: Array, relation: Array, target: Array, output: int) -> Array:
            """As of the context's horizon, and in judging positive for yes."""
            triples = Edges.of(source, relation, target, np.full(len(source), context.horizon))
            return self.head_output(context, triples, output) - (output == JUDGE) * self._even_odds(context, relation)

        def logits_in(graph: Graph) -> Logits:
            return partial(logits, Context(graph, context.settings, context.seed, vectors=context.vectors))

        return Thresholds(context.cached(pair_features, self.model).paths, partial(logits, context), logits_in)

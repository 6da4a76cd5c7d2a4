"""Every predictor answers every line's questions, by the same calls as in `higpt predict`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from higpt_kit.arrays import Array, rank_in_group
from higpt_kit.evaluation.protocol import Line
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.store import Graph
from higpt_kit.models.controls.text import Chance
from higpt_kit.models.model import ENGINES, Model
from higpt_kit.progress import track
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.predictor import Scores
from higpt_kit.tasks.question_sets import QuestionSet
from higpt_kit.tasks.questions import Questions
from higpt_kit.training.few_shot import tuned_on

type Clean = Callable[[Questions], Array]  # which of some questions no leak gives away


@dataclass(eq=False)
class Predictions:
    """Of one question set on one line."""

    line: Line
    asked: QuestionSet
    clean: Array  # [questions]: in the headline
    sampled: Array  # [questions]: put to the LLM
    outcomes: dict[str, Array] = field(default_factory=dict)  # by system, [questions, any]; NaN where it was not asked
    position: dict[int, int] = field(default_factory=dict)  # by question, where its prompt listed the answer

    def __post_init__(self) -> None:
        self.cold = np.zeros(len(self.clean), bool)  # an end has no edge in the context

    def put(self, rows: Array, outcomes: dict[str, Array]) -> None:
        for name, values in outcomes.items():
            self.outcomes.setdefault(name, np.full((len(self.clean), values.shape[1]), np.nan))[rows] = values


def llm_sample(asked: QuestionSet, clean: Array, most: int) -> Array:
    """[questions]: clean ones, evenly over the relations and the set's strata."""
    strata = asked.strata()
    rows = np.flatnonzero(clean & (strata >= 0))
    turn = rank_in_group(asked.group[rows] * (strata.max() + 1) + strata[rows], rows)
    return np.isin(np.arange(len(clean)), rows[np.lexsort((asked.group[rows], turn))[: round(asked.llm_share * most)]])


def predict_lines(
    model: Model, vectors: Vectors, lines: list[Line], clean: Clean | None = None, controls: bool = True
) -> list[Predictions]:
    """By default every question is in the headline. Without `controls`, only the three engines are asked."""

    @cache
    def headline(asked: QuestionSet) -> Array:
        return asked.headline(clean(asked.questions) if clean else np.ones(len(asked.questions), bool))

    config = model.config
    results: list[Predictions] = []
    waiting: list[Callable[[], None]] = []
    for line in track(lines, "Evaluating the graph heads"):
        own = [
            Predictions(line, each, headline(each), llm_sample(each, headline(each), config.eval.llm_questions))
            for each in line.sets
        ]
        for draw, graph in enumerate(line.contexts):
            tunes = line.name == "few_shot" and config.adapt.steps and any(each.sampled.any() for each in own)
            used = tuned_on(model, graph, vectors, *line.examples(draw)) if tunes else model
            for context, predictions, rows in _contexts(used, graph, vectors, own, draw):
                waiting += _predict(used, context, predictions, rows, controls)
            while tunes and waiting:  # before the next copy of the LLM is loaded
                waiting.pop()()
        results += own
    for finish in waiting:
        finish()
    return results


def _contexts(
    model: Model, graph: Graph, vectors: Vectors, results: list[Predictions], draw: int
) -> Iterator[tuple[Context, Predictions, Array]]:
    """A draw's questions with their contexts. Sets share those, as the controls take a while to fit."""
    hider = Hider(graph)
    groups: dict[tuple[Graph, float], list[tuple[Predictions, Array]]] = {}
    for predictions in results:
        turn = rank_in_group(predictions.asked.group, np.arange(len(predictions.clean)))
        rows = np.flatnonzero(turn % len(predictions.line.contexts) == draw)
        questions = predictions.asked.questions[rows]
        # A ranking question keeps the given end's other edges: the line has already hidden the one that it asks for.
        for members, shown, horizon in hider.stage(questions, blind=questions.task.answer_kind != "node"):
            groups.setdefault((shown, horizon), []).append((predictions, rows[members]))
    for (shown, horizon), group in groups.items():
        context = model.context(shown, vectors, horizon)
        yield from ((context, *each) for each in group)


def _predict(
    model: Model, context: Context, predictions: Predictions, rows: Array, controls: bool
) -> Iterator[Callable[[], None]]:
    """Ask the cheap predictors now. For each costly one, give the call that collects its answers."""
    questions = predictions.asked.questions[rows]
    edges = questions.task.edges(questions)
    ends = np.stack([questions.source] if edges is None else [edges.source, edges.target])
    predictions.cold[rows] = (context.sampler.adjacency.degree[ends] == 0).any(axis=0)
    chosen = [each for each in model.predictors.values() if controls or each.name in ENGINES]
    scores = {
        each.name: own for each in chosen if not each.costly and (own := each.predict(context, questions)) is not None
    }
    predictions.put(rows, predictions.asked.outcomes(rows, context, scores, scores.keys() - {*ENGINES, Chance.name}))

    def collect(name: str, result: Callable[[], Scores | None]) -> None:
        if (found := result()) is not None:
            predictions.put(sampled, {name: np.asarray(found)})

    if len(sampled := rows[predictions.sampled[rows]]):
        questions = predictions.asked.questions[sampled]
        yield from (partial(collect, each.name, each.submit(context, questions)) for each in chosen if each.costly)
        for row, answer, written in zip(
            sampled, questions.answer, model.llm.request(context, questions).written, strict=True
        ):
            if answer in written.places:
                predictions.position[row] = written.places.index(answer)

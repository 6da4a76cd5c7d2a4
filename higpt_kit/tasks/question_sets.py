"""Questions to measure with, and what they are made from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from higpt_kit.arrays import Array, Row, generator
from higpt_kit.config import Config
from higpt_kit.features.context import Context
from higpt_kit.graph.splits import Split
from higpt_kit.graph.store import Edges, Graph
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.predictor import Scores
from higpt_kit.tasks.questions import Questions, Sample

OPPOSITE = "opposite of "  # before a control's name, for its scores negated
_NAMED = 8  # relations in a sentence


@dataclass(frozen=True, eq=False)
class HeldOutSample(Sample):
    """The test data of the relations on one side of a split."""

    split: Split
    side: int  # TRAIN or TEST
    asked: dict[int, Edges]  # by side
    described: Array  # [relations]: those of either side that may be candidates
    hider: Hider
    config: Config

    def stream(self, purpose: str) -> np.random.Generator:
        return generator(self.config.seed, "evaluation", purpose, self.side)


@dataclass(frozen=True, eq=False)
class QuestionSet:
    """Test questions of one task. A task whose rows are more than one mean over them has a subclass."""

    questions: Questions
    llm_share: float = 0.0  # of `eval.llm_questions`
    about: Row = field(default_factory=dict)  # further keys of its rows

    @cached_property
    def group(self) -> Array:
        """[questions]: figures are means over groups, which are relations; questions about labels are one group."""
        edges = self.questions.task.edges(self.questions)
        return np.zeros(len(self.questions), int) if edges is None else edges.relation

    def headline(self, clean: Array) -> Array:
        """[questions]: those in the headline, given those that no leak gives away."""
        return clean

    def strata(self) -> Array:
        """[questions]: kinds that the LLM's sample draws from evenly, or -1 for a question that it is not asked."""
        return np.zeros(len(self.questions), int)

    def variants(self) -> Iterator[tuple[Row, Array, bool]]:
        """The subsets that get rows: their keys, their mask, and whether they give a main figure."""
        yield {}, np.ones(len(self.questions), bool), True

    def measurable(self, rows: Array) -> Array:
        return rows

    def summary(self, rows: Array) -> Row:
        """Keys that describe some of the questions."""
        return {}

    def clear_direction(self, groups: Collection[Array], values: Array) -> Array:
        """[groups]: where a control's main metric is so far from chance that the group may choose its direction."""
        return np.zeros(len(groups), bool)

    def outcomes(
        self, rows: Array, context: Context, scores: dict[str, Scores], controls: Collection[str]
    ) -> dict[str, Array]:
        """By system, what the metrics need of its scores for some of the questions."""
        return with_opposites(
            {name: np.asarray(own) for name, own in scores.items()}, controls, self.questions.real[rows]
        )

    def details(self, row: int) -> Row:
        """Further keys of one question in `predictions.jsonl`."""
        return {}

    def omissions(self, graph: Graph, clean: Array) -> Iterator[str]:
        """Sentences that say why the report lacks a row, or a row lacks a relation."""
        task = self.questions.task
        true = task.holds(self.questions)
        if len(lost := np.setdiff1d(self.group[true], self.group[true & clean])):
            subject = task.name if task.answer_kind == "label" else relation_names(graph, lost)
            yield (
                f"No headline figure for {subject}: the leakage check left out every question, "
                "as their answers are given away. Its findings say where."
            )


def relation_names(graph: Graph, relations: Array) -> str:
    more = f" and {len(relations) - _NAMED} more" if len(relations) > _NAMED else ""
    return ", ".join(graph.relations[index].name for index in relations[:_NAMED]) + more


def with_opposites(scores: dict[str, Array], controls: Collection[str], possible: Array) -> dict[str, Array]:
    """A control that is reliably wrong is as good as one that is reliably right, so both directions are measured."""
    both = scores | {OPPOSITE + name: -values for name, values in scores.items() if name in controls}
    return {name: np.where(possible, values, -np.inf) for name, values in both.items()}

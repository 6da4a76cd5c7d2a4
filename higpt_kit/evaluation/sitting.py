"""Every system answers every line's exams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from higpt_kit.arrays import Array, rank_in_group
from higpt_kit.evaluation.controls import Controls
from higpt_kit.evaluation.protocol import TRUE, Exam, Line
from higpt_kit.graph.store import Graph
from higpt_kit.inference.engines import Engines, Request
from higpt_kit.model.ranking import rank_scores
from higpt_kit.model.scorer import Scorer
from higpt_kit.model.vectors import Vectors
from higpt_kit.progress import track
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.metrics import rank_range
from higpt_kit.tasks.questions import Questions
from higpt_kit.training.few_shot import tuned_on

Clean = Callable[[Questions], Array]
LLM_NEGATIVES = ("same_range", "wrong_relation")


@dataclass(eq=False)
class Sheet:
    """One exam on one line. A system's scores are [questions, places], or for ranking the best and worst rank."""

    line: Line
    exam: Exam
    clean: Array  # [questions]: in the headline
    for_llm: Array  # [questions]: put to the LLM
    scores: dict[str, Array] = field(default_factory=dict)
    position: dict[int, int] = field(default_factory=dict)  # by question, where its prompt listed the answer

    def __post_init__(self) -> None:
        self.cold = np.zeros(len(self.clean), bool)  # an end has no edge in the context

    def put(self, rows: Array, scores: dict[str, Array]) -> None:
        for name, values in scores.items():
            self.scores.setdefault(name, np.full((len(self.clean), values.shape[1]), np.nan))[rows] = values


@dataclass(frozen=True, eq=False)
class _Waiting:
    """A request to the LLM, and where its answers go."""

    sheet: Sheet
    rows: Array
    request: Request
    familiar: Array
    knowledge: Array
    blind: bool = False  # the control with no graph


def llm_sample(exam: Exam, clean: Array, most: int) -> Array:
    """Clean questions, evenly over the relations and the kinds of negative."""
    wanted = round(exam.llm_share * most)
    kinds = np.zeros(len(clean), int) if exam.kind is None else np.unique(exam.kind, return_inverse=True)[1]
    rows = np.flatnonzero(clean if exam.kind is None else clean & np.isin(exam.kind, [TRUE, *LLM_NEGATIVES]))
    turn = rank_in_group(exam.group[rows] * (kinds.max() + 1) + kinds[rows], rows)
    return np.isin(np.arange(len(clean)), rows[np.lexsort((exam.group[rows], turn))[:wanted]])


def sit(
    engines: Engines,
    graph: Graph,
    vectors: Vectors,
    lines: list[Line],
    clean: Clean | None = None,
    controls: bool = True,
) -> list[Sheet]:
    """`clean` says which questions belong in the headline; by default all do."""
    kept = cache(lambda exam: clean(exam.questions) if clean else np.ones(len(exam.questions), bool))
    sheets, waiting, settings = [], [], engines.config
    for line in track(lines, "Evaluating the graph heads"):
        own = [
            Sheet(line, exam, kept(exam), llm_sample(exam, kept(exam), settings.eval.llm_questions))
            for exam in line.exams
        ]
        for draw, context in enumerate(line.contexts):
            requests = [
                request
                for sheet, rows, scorer, simple in _stages(engines, context, vectors, own, draw)
                for request in _answer(engines, graph, sheet, rows, scorer, simple if controls else None)
            ]
            if line.name == "few_shot" and settings.adapt.steps and requests:
                _ask(tuned_on(engines, context, vectors, *line.examples(draw)), requests)
            else:
                waiting += requests
        sheets += own
    _ask(engines, waiting)
    return sheets


def _ask(engines: Engines, waiting: list[_Waiting]) -> None:
    for each, llm in zip(waiting, engines.ask([each.request for each in waiting]) if waiting else [], strict=True):
        found = engines.calibrated(
            each.sheet.exam.questions.task, each.familiar, each.request.merit, llm, each.knowledge
        )
        each.sheet.put(each.rows, {"llm_no_graph": found["llm"]} if each.blind else found)


def _stages(
    engines: Engines, context: Graph, vectors: Vectors, sheets: list[Sheet], draw: int
) -> Iterator[tuple[Sheet, Array, Scorer, Controls]]:
    hider = Hider(context)

    def readers(graph: Graph, horizon: float) -> tuple[Scorer, Controls]:
        scorer = engines.scorer(graph, vectors, horizon)
        return scorer, Controls(scorer.context, vectors)

    whole = readers(context, np.inf)
    for sheet in sheets:
        turn = rank_in_group(sheet.exam.group, np.arange(len(sheet.clean)))
        mine = np.flatnonzero(turn % len(sheet.line.contexts) == draw)
        for members, graph, horizon in hider.stage(sheet.exam.questions[mine]):
            yield sheet, mine[members], *(whole if graph is context and horizon == np.inf else readers(graph, horizon))


def _answer(
    engines: Engines, known: Graph, sheet: Sheet, rows: Array, scorer: Scorer, controls: Controls | None
) -> list[_Waiting]:
    asked = sheet.exam.questions[rows]
    ends = np.stack([asked.source] if asked.task == "classify" else [asked.as_edges().source, asked.as_edges().target])
    sheet.cold[rows] = (scorer.context.sampler.adjacency.degree[ends] == 0).any(axis=0)
    if asked.task == "rank":
        sheet.put(rows, ranks(known, asked, scorer, controls))
        return []
    raw, familiar, simple = scorer.scores(asked), scorer.familiar(asked), controls.scores(asked) if controls else {}
    sheet.put(rows, {"graph": engines.calibrated(asked.task, familiar, raw)["graph"]} | simple)
    if not (some := sheet.for_llm[rows]).any():
        return []
    request = engines.request(scorer, asked[some], raw[some])
    for row, answer, written in zip(rows[some], asked.answer[some], request.written, strict=True):
        if answer in written.places:
            sheet.position[row] = written.places.index(answer)
    waiting = [_Waiting(sheet, rows[some], request, familiar[some], engines.knowledge(scorer, asked[some], raw[some]))]
    if simple and asked.task != "consequence":  # whose prompt has no graph to take away
        merit = simple.get("text_only" if sheet.line.name == "seen" else "cosine", simple["chance"])
        blind = engines.request(scorer, asked[some], merit[some], "none")
        waiting.append(
            _Waiting(
                sheet, rows[some], blind, familiar[some], engines.knowledge(scorer, asked[some], merit[some]), True
            )
        )
    return waiting


def ranks(known: Graph, asked: Questions, scorer: Scorer, controls: Controls | None) -> dict[str, Array]:
    """Filtered ranks: other true answers, in any split, and nodes of the wrong type are no rivals."""
    found: dict[str, Array] = {}
    given, side = asked.given_and_side
    queries, first, query = np.unique(
        np.stack([asked.relation, side, given, asked.cutoff]), axis=1, return_index=True, return_inverse=True
    )
    for number, scores in enumerate(rank_scores(scorer, asked[first])):
        relation, end, node = queries[:3, number].astype(int)
        systems = {"graph": scores} | (controls.ranking(node, relation, end) if controls else {})
        rivals = known.end_types[end, relation][known.nodes.type] & ~known.completes(node, relation, end)
        for row in np.flatnonzero(query == number):
            among = np.append(asked.answer[row], np.flatnonzero(rivals))
            for name, values in systems.items():
                found.setdefault(name, np.full((len(asked), 2), np.nan))[row] = rank_range(values[among], 0)
    return found

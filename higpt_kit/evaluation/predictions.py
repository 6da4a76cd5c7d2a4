"""Every system answers every line's exams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from higpt_kit.arrays import Array, rank_in_group
from higpt_kit.evaluation.protocol import TRUE, Exam, Line
from higpt_kit.features.vectors import Vectors
from higpt_kit.graph.store import Graph
from higpt_kit.models.controls.predictors import Controls
from higpt_kit.models.model import Engines, Request
from higpt_kit.models.ranking import rank_scores
from higpt_kit.models.scorer import Scorer
from higpt_kit.progress import track
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.metrics import found_in_top, rank_range
from higpt_kit.tasks.questions import Questions
from higpt_kit.training.few_shot import tuned_on

Clean = Callable[[Questions], Array]
LLM_NEGATIVES = ("same_range", "wrong_relation", "linked")
OPPOSITE = "opposite of "  # before a control's name, for its scores negated
TOP = 10  # the k of hits, precision and recall at k


@dataclass(eq=False)
class Sheet:
    """One exam on one line. A system's scores are [questions, places], or for ranking as `ranks` gives."""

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

    @cache
    def kept(exam: Exam) -> Array:
        mask = clean(exam.questions) if clean else np.ones(len(exam.questions), bool)
        return mask if exam.origin is None else mask & (mask[exam.origin] | (exam.origin < 0))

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
            each.sheet.exam.questions.task, each.familiar, each.request.logits, llm, each.knowledge
        )
        each.sheet.put(each.rows, {"llm_no_graph": found["llm"]} if each.blind else found)


def _stages(
    engines: Engines, context: Graph, vectors: Vectors, sheets: list[Sheet], draw: int
) -> Iterator[tuple[Sheet, Array, Scorer, Controls]]:
    """Each group of questions with what reads its context. Sheets share that, as the controls take a while to fit."""
    hider = Hider(context)
    groups: dict[tuple[Graph, float], list[tuple[Sheet, Array]]] = {}
    for sheet in sheets:
        turn = rank_in_group(sheet.exam.group, np.arange(len(sheet.clean)))
        mine = np.flatnonzero(turn % len(sheet.line.contexts) == draw)
        asked = sheet.exam.questions[mine]
        # A ranking question keeps the given end's other edges: the line has already hidden the one that it asks for.
        for members, graph, horizon in hider.stage(asked, blind=asked.task != "rank"):
            groups.setdefault((graph, horizon), []).append((sheet, mine[members]))
    for (graph, horizon), group in groups.items():
        scorer = engines.scorer(graph, vectors, horizon)
        controls = Controls(scorer.context, vectors)
        for sheet, rows in group:
            yield sheet, rows, scorer, controls


def _with_opposites(scores: dict[str, Array], possible: Array) -> dict[str, Array]:
    """A control that is reliably wrong is as good as one that is reliably right, so both directions are measured."""
    both = scores | {OPPOSITE + name: -values for name, values in scores.items() if name != "chance"}
    return {name: np.where(possible, values, -np.inf) for name, values in both.items()}


def _answer(
    engines: Engines, known: Graph, sheet: Sheet, rows: Array, scorer: Scorer, controls: Controls | None
) -> list[_Waiting]:
    asked = sheet.exam.questions[rows]
    ends = np.stack([asked.source] if asked.task == "classify" else [asked.as_edges().source, asked.as_edges().target])
    sheet.cold[rows] = (scorer.context.sampler.adjacency.degree[ends] == 0).any(axis=0)
    if asked.task == "rank":
        sheet.put(rows, ranks(known, asked, scorer, controls, sheet.exam.held_out))
        return []
    raw, familiar, simple = scorer.scores(asked), scorer.familiar(asked), controls.scores(asked) if controls else {}
    if simple and asked.task == "consequence":  # which the graph heads answer by a cosine of the words alone
        simple["cosine"] = raw
    sheet.put(rows, {"graph": engines.calibrated(asked.task, familiar, raw)["graph"]})
    sheet.put(rows, _with_opposites(simple, asked.real))
    if not (some := sheet.for_llm[rows]).any():
        return []
    request = engines.request(scorer, asked[some], raw[some])
    for row, answer, written in zip(rows[some], asked.answer[some], request.written, strict=True):
        if answer in written.places:
            sheet.position[row] = written.places.index(answer)
    waiting = [_Waiting(sheet, rows[some], request, familiar[some], engines.knowledge(scorer, asked[some], raw[some]))]
    if simple and asked.task != "consequence":  # whose prompt has no graph to take away
        logits = simple.get("text_only" if sheet.line.name == "seen" else "cosine", simple["chance"])
        blind = engines.request(scorer, asked[some], logits[some], "none")
        waiting.append(
            _Waiting(
                sheet, rows[some], blind, familiar[some], engines.knowledge(scorer, asked[some], logits[some]), True
            )
        )
    return waiting


def ranks(
    known: Graph, asked: Questions, scorer: Scorer, controls: Controls | None, held_out: Graph | None = None
) -> dict[str, Array]:
    """Filtered ranks, best and worst: other true answers, in any split, and nodes of the wrong type are no rivals.

    With `held_out`, two more columns count the given end's answers in it that the context does not show: those among
    the `TOP` best nodes, and all of them.
    """
    found: dict[str, Array] = {}
    given, side = asked.given_and_side
    queries, first, query = np.unique(
        np.stack([asked.relation, side, given, asked.cutoff]), axis=1, return_index=True, return_inverse=True
    )
    for number, scores in enumerate(rank_scores(scorer, asked[first])):
        relation, end, node = queries[:3, number].astype(int)
        rows = np.flatnonzero(query == number)
        systems = {"graph": scores}
        if controls:
            # The model knows that the answer is neither the given node nor one yet to come, so the controls are told.
            possible = ~(known.nodes.time > queries[3, number])
            possible[node] = False
            systems |= _with_opposites(controls.ranking(node, relation, end), possible)
        rivals = np.flatnonzero(
            known.end_types[end, relation][known.nodes.type] & ~known.completes(node, relation, end)
        )
        if held_out:
            shown = scorer.context.graph
            relevant = held_out.completes(node, relation, end)
            relevant &= ~shown.completes(node, relation, 0) & ~shown.completes(node, relation, 1)
            relevant[asked.answer[rows]] = True
            listed = np.append(np.flatnonzero(relevant), rivals)
        for name, values in systems.items():
            own = found.setdefault(name, np.full((len(asked), 4 if held_out else 2), np.nan))
            for row in rows:
                own[row, :2] = rank_range(values[np.append(asked.answer[row], rivals)], 0)
            if held_out:
                own[rows, 2:] = found_in_top(values[listed], relevant[listed], TOP), relevant.sum()
    return found

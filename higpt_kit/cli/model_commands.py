"""The commands that train or use a model. Each imports what it needs as it goes, so that bad input fails fast."""

import json
import sys
from argparse import Namespace
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from higpt_kit.cli import show
from higpt_kit.config import load_config
from higpt_kit.errors import InputError
from higpt_kit.files import check_output, write_lines
from higpt_kit.progress import log

if TYPE_CHECKING:
    from higpt_kit.runs.run_folder import Run


def _open_run(args: Namespace) -> Run:
    """The run with its overrides. `graph=` and `relations=` mean the same as the options."""
    from higpt_kit.runs.run_folder import Run

    for name, _, value in (setting.partition("=") for setting in args.settings):
        if name in ("graph", "relations"):
            setattr(args, name, value)
    return Run.open(args.run, args.settings)


def run_ask(args: Namespace) -> int:
    if args.question is not None and args.plan:
        raise InputError("Give a question or --plan, and not both.")
    from higpt_kit.data.folder import load_graph
    from higpt_kit.inference.in_words import Asker

    graph = load_graph(args.graph, args.relations)
    if args.run not in (None, "base"):
        from higpt_kit.runs.run_folder import Run

        graph = Run.open(args.run).manifest.additions.join(graph)
    asker = Asker(graph)
    for_people = partial(show.answer, graph.nodes)
    if args.question is not None or args.plan:
        show.result(asker.ask(args.question, plan=args.plan), for_people, args.json)
        return 0
    if sys.stdin.isatty():
        log.info("Type one question a line. Ctrl-D ends.")
    status = 0
    for place, line in _numbered("-"):
        try:
            show.result(asker.ask(line.decode(errors="replace")), for_people, args.json)
        except InputError as error:
            status = 2
            show.result({"error": f"{place}: {error}"}, lambda row: log.error("higpt: %s", row["error"]), args.json)
        sys.stdout.flush()
    return status


def run_train(args: Namespace) -> None:
    config = load_config(args.config, args.settings)
    from higpt_kit.pipeline.main_job import train_and_evaluate

    if result := train_and_evaluate(config):
        show.report(result[1])
        print(f"The run and its report.html are in {result[0]}")


def run_check(args: Namespace) -> int:
    if args.settings and "=" not in args.settings[0]:
        args.run = args.settings.pop(0)
        run = _open_run(args)
        from higpt_kit.pipeline.evaluate import Evaluation

        found = Evaluation.of(run, args.graph, args.relations).check()
    else:
        options = [f"{name}={value}" for name in ("graph", "relations") if (value := getattr(args, name))]
        config = load_config(args.config, [*args.settings, *options])
        from higpt_kit.pipeline.job import load_data
        from higpt_kit.pipeline.main_job import check_split

        found = check_split(config, load_data(config))
    show.result(found.as_json(), show.audit, args.json)
    return 1 if found.blocking else 0


def run_eval(args: Namespace) -> None:
    run = _open_run(args)
    from higpt_kit.pipeline.evaluate import Evaluation

    evaluation = Evaluation.of(run, args.graph, args.relations, args.out, args.relation)
    show.report(evaluation.measure())
    print(f"The report is {evaluation.out / 'report.html'}")


def run_ablate(args: Namespace) -> None:
    run = _open_run(args)
    from higpt_kit.pipeline.evaluate import Evaluation

    show.ablation(Evaluation.of(run, args.graph, args.relations).ablate(args.reworded))


def run_probe(args: Namespace) -> None:
    config = load_config(args.config, [*args.settings, f"graph={args.graph}"])
    from higpt_kit.pipeline.probe import probe

    show.probe(probe(config, args.out or Path("runs") / f"{Path(args.graph).resolve().name}.probe.json"))


def run_adapt(args: Namespace) -> None:
    run = _open_run(args)
    from higpt_kit.pipeline.adapt import adapt
    from higpt_kit.runs.loading import graph_for

    rows = adapt(run, graph_for(run, args.graph, args.relations), args.examples, args.out)
    show.result(rows, show.adaptation, args.json)
    log.info("The new run is in %s", args.out)


def _numbered(name: str) -> Iterator[tuple[str, bytes]]:
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line := line.removeprefix(BOM_UTF8).strip():
                yield f"{name}, line {number}", line


def _one_cell(answer: dict[str, Any]) -> dict[str, Any]:
    """For a table, the list that answers a question in words becomes one cell, with its confidence as its score."""
    if "confidence" not in answer:
        return answer
    cell = json.dumps(answer["answer"], ensure_ascii=False)
    return answer | {"answer": cell, "scores": {cell: answer["confidence"]}, "explanation": {"plan": answer["plan"]}}


def run_predict(args: Namespace) -> int:
    if args.questions not in (None, "-") and not Path(args.questions).exists():
        raise InputError(f"{args.questions}: no such file. Check the path.")
    if args.out:
        check_output(args.out, args.overwrite)
    run = _open_run(args)
    errors = []
    from higpt_kit.data.answers import write_answers
    from higpt_kit.inference.answering import Answerer, questions_on_type
    from higpt_kit.runs.loading import graph_for, load_model

    def noted(answer: dict[str, Any]) -> dict[str, Any]:
        if "error" in answer:
            errors.append(answer["error"])
        return answer

    graph = graph_for(run, args.graph, args.relations)
    questions = _numbered(args.questions) if args.questions else questions_on_type(graph, args.nodes, args.candidates)
    answers = map(noted, Answerer(load_model(run), graph).answer(questions, args.engine, args.explain, args.blind))
    if args.out:
        write_answers(args.out, answers if args.out.suffix.lower() == ".jsonl" else map(_one_cell, answers))
    else:
        show.lines(answers)
    if errors:
        log.error("higpt: %d of the questions could not be answered. The first: %s", len(errors), errors[0])
    return 2 if errors else 0


def run_instructions(args: Namespace) -> None:
    config = load_config(args.config, args.settings)
    if args.out and args.out.exists() and not config.overwrite:
        raise InputError(f"{args.out} exists. Choose another file, or replace it with overwrite=true.")
    from higpt_kit.pipeline.export import instruction_messages

    messages = instruction_messages(config)
    if args.out:
        write_lines(args.out, messages)
    else:
        show.lines(messages)

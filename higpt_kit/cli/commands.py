"""One function a command. Each imports what it needs when it runs, cheap things first, so bad input fails fast."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from higpt_kit.cli import show
from higpt_kit.config import load_config
from higpt_kit.errors import InputError
from higpt_kit.files import read_text, write_lines
from higpt_kit.progress import log

if TYPE_CHECKING:
    from higpt_kit.inference.run_folder import Run

# What may differ from training when a run is used. The rest is fixed by its weights.
_CHANGEABLE = ("eval", "waive", "precision", "text.model", "llm.model", "llm.max_tokens", "graph", "relations")


def _print_lines(values: Iterable[Any]) -> None:
    for value in values:
        print(json.dumps(value, ensure_ascii=False))


def _open_run(args: Namespace) -> "Run":
    """The run with its overrides. `graph=` and `relations=` mean the same as the options."""
    from higpt_kit.inference.run_folder import Run

    for setting in args.settings:
        name, _, value = setting.partition("=")
        if name in ("graph", "relations"):
            setattr(args, name, value)
    run = Run.open(args.run, tuple(args.settings))
    for name in (setting.partition("=")[0] for setting in args.settings):
        if not any(f"{name}.".startswith(f"{allowed}.") for allowed in _CHANGEABLE):
            raise InputError(
                f"{name} was fixed when {args.run} was trained. Only these can change: {', '.join(_CHANGEABLE)}."
            )
    return run


def run_train(args: Namespace) -> None:
    config = load_config(args.config, args.settings)
    from higpt_kit.evaluation.pipeline import train_and_evaluate

    if result := train_and_evaluate(config):
        show.report(result[1])
        print(f"The run and its report are in {result[0]}")


def run_check(args: Namespace) -> int:
    if args.settings and "=" not in args.settings[0]:
        args.run = args.settings.pop(0)
        run = _open_run(args)
        from higpt_kit.evaluation.evaluate import Evaluation

        found = Evaluation.of(run, args.graph, args.relations).check()
    else:
        options = [f"{name}={value}" for name in ("graph", "relations") if (value := getattr(args, name))]
        config = load_config(args.config, [*args.settings, *options])
        from higpt_kit.evaluation.pipeline import check_split
        from higpt_kit.training.job import load_data

        found = check_split(config, load_data(config))
    if args.json:
        _print_lines([found.as_json()])
    else:
        show.audit(found.as_json())
    return 1 if found.blocking else 0


def run_eval(args: Namespace) -> None:
    run = _open_run(args)
    from higpt_kit.evaluation.evaluate import Evaluation

    evaluation = Evaluation.of(run, args.graph, args.relations, args.out)
    show.report(evaluation.measure())
    print(f"The report is in {evaluation.out}")


def run_predict(args: Namespace) -> int:
    run = _open_run(args)
    lines = sys.stdin if args.questions == "-" else read_text(Path(args.questions)).split("\n")
    from higpt_kit.inference.engines import Engines
    from higpt_kit.inference.predictor import Predictor, graph_for

    graph, failed = graph_for(run, args.graph, args.relations), 0
    questions = ((f"{args.questions}, line {number}", line) for number, line in enumerate(lines, 1) if line.strip())
    for answer in Predictor(Engines.load(run), graph).answer(questions, args.engine):
        failed += "error" in answer
        _print_lines([answer])
    if failed:
        log.error("higpt: %d of the questions could not be answered; each has an error line.", failed)
    return 2 if failed else 0


def run_instructions(args: Namespace) -> None:
    config = load_config(args.config, args.settings)
    if args.out and args.out.exists() and not config.overwrite:
        raise InputError(f"{args.out} exists. Choose another file, or replace it with overwrite=true.")
    from higpt_kit.training.export import instruction_messages

    messages = instruction_messages(config)
    if args.out:
        write_lines(args.out, messages)
    else:
        _print_lines(messages)


def run_info(args: Namespace) -> None:
    from higpt_kit.graph.folder import load_graph
    from higpt_kit.graph.summary import summarise

    summary = summarise(load_graph(args.graph, load_config(None, args.settings).relations))
    if args.json:
        _print_lines([summary])
    else:
        show.info(summary)

"""The `higpt` command. Libraries load only once a command needs them, so that help and errors come at once."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from higpt_kit import __version__
from higpt_kit.cli.threads import use_all_cores
from higpt_kit.errors import InputError, LeakError


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="higpt",
        description="Instruction-tune an LLM to reason over a graph whose relations are described in words.",
        epilog="Exit status: 0 done, 1 a check found something, 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"higpt-kit {__version__}")
    group: Any = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, example: str, *shared: str) -> argparse.ArgumentParser:
        sub: argparse.ArgumentParser = group.add_parser(
            name,
            help=does,
            description=does,
            epilog=f"example:\n  higpt {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if "run" in shared:
            sub.add_argument("run", metavar="RUN", help="a run folder")
        if "config" in shared:
            sub.add_argument("--config", type=Path, metavar="FILE", help="a recipe: settings in YAML")
        if "graph" in shared:
            sub.add_argument("--graph", metavar="DIR", help="a graph folder (default: the run's own)")
            sub.add_argument("--relations", metavar="FILE", help="a relation table other than the graph's own")
        if "settings" in shared:
            sub.add_argument("settings", nargs="*", metavar="key=value", help="a setting, such as seed=1")
        sub.set_defaults(handler=name)
        return sub

    command(
        "train", "Train, check for leaks and evaluate.", "graph=my_graph output_dir=runs/first", "config", "settings"
    )

    sub = command(
        "check", "Audit a run for leaks; or, with graph=DIR, a split before training.", "runs/first", "config", "graph"
    )
    sub.add_argument("settings", nargs="*", metavar="RUN | key=value")
    sub.add_argument("--json", action="store_true", help="print the findings as JSON")

    sub = command(
        "eval", "Check a run, then measure every line.", "runs/first --graph other_graph", "run", "graph", "settings"
    )
    sub.add_argument("--out", type=Path, metavar="DIR", help="where the report goes (default: the run folder)")

    sub = command(
        "predict",
        "Answer questions on any graph.",
        "runs/first --questions questions.jsonl",
        "run",
        "graph",
        "settings",
    )
    sub.add_argument("--questions", required=True, metavar="FILE", help="JSON Lines, or - for standard input")
    sub.add_argument("--engine", choices=("graph", "llm", "full"), default="full", help="default: full")

    sub = command(
        "instructions",
        "Write the instruction mix as chat messages, in JSON Lines.",
        "graph=my_graph tune.examples=1000",
        "config",
        "settings",
    )
    sub.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")

    sub = command("info", "Validate a graph folder and summarise it.", "my_graph --json")
    sub.add_argument("graph", metavar="GRAPH")
    sub.add_argument("settings", nargs="*", metavar="relations=FILE")
    sub.add_argument("--json", action="store_true")
    return parser, group.choices


def run(arguments: Sequence[str]) -> int:
    parser, commands = build_parser()
    if arguments and arguments[0] in commands:
        args = commands[arguments[0]].parse_intermixed_args(arguments[1:])
    else:
        args = parser.parse_args(arguments)
    use_all_cores()
    _quieten()
    from higpt_kit.cli import commands as handlers

    try:
        return int(getattr(handlers, f"run_{args.handler}")(args) or 0)
    except (InputError, LeakError) as error:
        print(f"higpt: {error}", file=sys.stderr)
        return 1 if isinstance(error, LeakError) else 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(
            f"higpt: {error}. Finished work is intact; fix the cause and run the same command again.", file=sys.stderr
        )
        return 2
    except KeyboardInterrupt:
        print("higpt: interrupted. Training resumes from its last checkpoint.", file=sys.stderr)
        return 130


def _quieten() -> None:
    """Show our own progress, from the main process alone, and not the libraries' chatter."""
    for name, value in (
        ("TRANSFORMERS_VERBOSITY", "error"),
        ("HF_HUB_VERBOSITY", "error"),
        ("HF_HUB_DISABLE_PROGRESS_BARS", str(not sys.stderr.isatty())),
        ("TOKENIZERS_PARALLELISM", "true"),
    ):
        os.environ.setdefault(name, value)
    log = logging.getLogger("higpt_kit")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)


def main(*command: str) -> NoReturn:
    sys.exit(run([*command, *sys.argv[1:]]))

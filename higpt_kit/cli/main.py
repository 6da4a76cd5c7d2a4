"""The `higpt` command. Libraries load only once a command needs them, so that help and errors come at once."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from higpt_kit.cli.parser import build_parser
from higpt_kit.cli.threads import use_all_cores
from higpt_kit.errors import InputError, LeakError

_GRAPH_COMMANDS = ("info", "import", "init", "relations")
_CLASSIC_COMMANDS = ("nfa", "baselines", "compress", "embed", "recommend")
_AFTER_FAILURE = "Finished work is intact; fix the cause and run the same command again."


def run(arguments: Sequence[str]) -> int:
    parser, commands = build_parser()
    name = next((name for name in commands if tuple(arguments[: len(name)]) == name), None)
    if name is None:
        parser.parse_args(arguments)  # prints help, the version or an error, and exits
        return 2
    args = commands[name].parse_intermixed_args(arguments[len(name) :])
    use_all_cores()
    _quieten()
    kind = "graph" if name[0] in _GRAPH_COMMANDS else "classic" if name[0] in _CLASSIC_COMMANDS else "model"
    handler = getattr(import_module(f"higpt_kit.cli.{kind}_commands"), "_".join(("run", *name)))
    try:
        return int(handler(args) or 0)
    except (InputError, LeakError) as error:
        print(f"higpt: {error}", file=sys.stderr)
        return 1 if isinstance(error, LeakError) else 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"higpt: {error}. {_AFTER_FAILURE}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("higpt: interrupted. Training resumes from its last checkpoint.", file=sys.stderr)
        return 128 + signal.SIGINT


def _quieten() -> None:
    """Show our own progress, from the main process alone, and not the libraries' chatter."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", str(not sys.stderr.isatty()))
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "true")
    log = logging.getLogger("higpt_kit")
    log.handlers = [logging.StreamHandler()]
    log.propagate = False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)


def main(*command: str) -> NoReturn:
    # By default SIGTERM ends the process on the spot. As an exception, it lets each block clear its scratch files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(run([*command, *sys.argv[1:]]))

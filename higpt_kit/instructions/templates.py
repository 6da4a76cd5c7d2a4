"""The prompt templates, run in Jinja's sandbox. Users' text enters only as values, so it is never run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from higpt_kit import shipped
from higpt_kit.errors import InputError, suggest
from higpt_kit.files import read_text
from higpt_kit.tasks.task import Task

# Noncharacters, which Unicode sets aside for internal use, mark where graph tokens go.
VERDICT_MARK = "\ufdd0"
STATE_MARK = "\ufdd1"
STATE_END = "\ufdd2"
_UNMARK = str.maketrans(dict.fromkeys(map(chr, range(0xFDD0, 0xFDE0))))


def plain(text: str) -> str:
    """Users' text on one line, with nothing that could pass for a graph token."""
    return " ".join(text.translate(_UNMARK).split())


class Templates:
    """The shipped templates and those of `tasks`, with the files of `folder` in their place."""

    def __init__(self, folder: Path | None = None, tasks: Iterable[Task] = ()) -> None:
        self.paths = {path.name: path for path in shipped.PROMPTS.glob("*.jinja")}
        inline = {f"{task.name}.jinja": task.template for task in tasks}
        if folder is not None:
            own = {path.name: path for path in folder.glob("*.jinja")}
            if not own:
                raise InputError(f"llm.prompts: {folder} holds no .jinja template. Copy some from {shipped.PROMPTS}.")
            for name in own.keys() - self.paths.keys() - inline.keys():
                if not name.startswith("_"):
                    raise InputError(f"{own[name]} is the template of no task. {suggest(name, self.paths)}")
            self.paths |= own
        self.sources = {name: text for name, text in inline.items() if text}
        self.sources |= {name: read_text(path) for name, path in self.paths.items()}
        self.environment = ImmutableSandboxedEnvironment(
            loader=DictLoader(self.sources), undefined=StrictUndefined, trim_blocks=True, auto_reload=False
        )
        for name in self.sources:
            try:
                self.environment.get_template(name)
            except TemplateSyntaxError as error:
                raise InputError(
                    f"{self.paths.get(name, name)}, line {error.lineno}: {error.message} Correct the template."
                ) from None

    def render(self, task: str, values: dict[str, Any]) -> str:
        name = f"{task}.jinja"
        if name not in self.sources:
            raise InputError(f"The task {task} has no prompt. Give it a `template`, or put {name} in llm.prompts.")
        try:
            return self.environment.get_template(name).render(values).strip()
        except (TemplateError, TypeError) as error:
            trace, line = error.__traceback__, ""
            while trace:
                if trace.tb_frame.f_code.co_filename == "<template>":
                    line = f", line {trace.tb_lineno}"
                trace = trace.tb_next
            raise InputError(
                f"{self.paths.get(name, name)}{line}: {error}. This template can use: {', '.join(values)}."
            ) from None

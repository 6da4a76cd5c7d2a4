"""The instruction mix for other trainers: chat messages, with the neighbours written out as text."""

from typing import Any

from higpt_kit.config import Config
from higpt_kit.instructions.mixer import Mixer, as_messages
from higpt_kit.instructions.writer import Writer
from higpt_kit.pipeline.job import load_data, templates_of
from higpt_kit.progress import log
from higpt_kit.tasks.practice import Practice
from higpt_kit.training.language_stages import instruction_count


def instruction_messages(config: Config) -> list[dict[str, Any]]:
    practice = Practice(load_data(config).training[0], config.seed)
    examples, notes = Mixer(practice, Writer(templates_of(config), config.llm, None), config).build(
        instruction_count(config)
    )
    for note in notes:
        log.info("%s", note)
    return [as_messages(row) for row in examples]

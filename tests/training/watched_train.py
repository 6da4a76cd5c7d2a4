"""`higpt train`, with each process noting what it trains on and what it writes to the cache."""

import json
import os
import sys
from pathlib import Path

from higpt_kit import mapped
from higpt_kit.cli.main import main
from higpt_kit.features import text_cache
from higpt_kit.models.llm import graph_llm
from higpt_kit.training import loop

NOTES = Path(os.environ["NOTES"]) / os.environ.get("RANK", "0")


def watch(owner, name, note):
    original = getattr(owner, name)

    def watched(*arguments):
        if (found := note(*arguments)) is not None:
            with NOTES.open("a") as file:
                print(json.dumps([name, found]), file=file)
        return original(*arguments)

    setattr(owner, name, watched)


def stop(_, stage, __, step):
    if stage.name == "tune":
        if str(step) == os.environ.get("STOP_AT"):
            raise SystemExit(0)
        return step


def opened_to_write(_):
    return sys._getframe(2).f_code.co_name == "put" or None


def small_pieces(model):
    model.room = 100


if __name__ == "__main__":
    mapped.LARGE = 0
    watch(graph_llm.GraphLLM, "forward", lambda _, batch: [hash(prompt.tokens) for prompt, _ in batch])
    watch(graph_llm.GraphLLM, "_can_pack", small_pieces)
    watch(mapped, "atomic", str)
    watch(mapped, "_open", str)
    watch(text_cache.TextCache, "_database", opened_to_write)
    watch(loop.Loop, "_step", stop)
    main("train")

"""How soon a whole run matches the accuracy that the usual recipe has after 15 minutes.

    python eval/benchmarks/time_to_accuracy.py GRAPH [--minutes 15] [--questions 150] [--batch 4]

Both answer the same test questions of the seen line: classification if the graph has labels, else inference among
four relations. Our time is that of `higpt train`'s training, from the graph folder and an empty text cache to the saved
run; the peer's is that of its steps alone. --minutes 0 leaves the peer out.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from peer import text_examples, text_writer, train_peer

from higpt_kit.arrays import generator, rank_in_group
from higpt_kit.config import Config, load_config
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.features.context import Context
from higpt_kit.graph.store import Graph
from higpt_kit.instructions.batching import to_prompt
from higpt_kit.instructions.chat import Chat
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.pipeline.job import Data, load_data, prepare, resolved, start_accelerator
from higpt_kit.pipeline.train import train
from higpt_kit.runs.loading import load_model
from higpt_kit.runs.run_folder import Run
from higpt_kit.tasks.hiding import Hider
from higpt_kit.tasks.metrics import credit
from higpt_kit.tasks.questions import Questions

SHORT = "evidence.steps=100 evidence.episodes=6 pretrain.steps=20 align.steps=30 tune.steps=2 tune.validation=0"


def questions_of(config: Config, data: Data, count: int) -> tuple[Graph, Questions]:
    line = Protocol(data.split, config).lines[0]
    asked = line.sets[0].questions[:count]
    if asked.task.answer_kind == "relation":
        draw = np.where(asked.real, generator(0, "rivals").random(asked.real.shape), 2)
        draw[np.arange(len(asked)), asked.answer] = -1
        rank = rank_in_group(np.repeat(np.arange(len(asked)), draw.shape[1]), draw.ravel()).reshape(draw.shape)
        asked = replace(asked, candidates=np.where(rank < config.llm.choices, asked.candidates, -1))
    return line.contexts[0], asked


def peer_accuracy(config: Config, data: Data, graph: Graph, asked: Questions, seconds: float, batch: int) -> float:
    trainer, seen, taken = train_peer(config, text_examples(config, data, 2000), batch, seconds)
    model = GraphLLM(trainer.model.merge_and_unload(), config.encoder.hidden).eval()
    chat, none, right = Chat(trainer.processing_class), np.zeros((0, config.encoder.hidden)), []
    for rows, shown, horizon in Hider(graph).stage(asked):
        context = Context(shown, config.sampler, config.seed, horizon)
        written = list(text_writer(config).write(context, asked[rows], np.zeros(asked[rows].real.shape), "text"))
        prompts = [to_prompt(chat, each.text, each.answers, none, np.zeros(0)) for each in written]
        for each, scores, answer in zip(written, model.score(prompts), asked.answer[rows], strict=True):
            right.append(each.places[scores.argmax()] == answer)
    print(f"TRL: {np.mean(right):.3f} after {taken:.0f} s and {seen} examples", flush=True)
    return float(np.mean(right))


def ours(settings: list[str], graph: Graph, asked: Questions) -> None:
    with TemporaryDirectory() as folder:
        os.environ["HIGPT_CACHE"], began = folder, time.monotonic()
        config = resolved(load_config(None, settings))
        train(prepare(config, load_data(config), start_accelerator(config)), Path(folder) / "run")
        taken, model = time.monotonic() - began, load_model(Run.open(Path(folder) / "run"))
        vectors, right = model.vectors(graph), np.zeros(2)
        for rows, shown, horizon in Hider(graph).stage(asked):
            context = model.context(shown, vectors, horizon)
            scores = (np.asarray(each.predict(context, asked[rows])) for each in (model.full, model.llm))
            right += [credit(own, asked.answer[rows]).sum() for own in scores]
    print(f"higpt-kit: full {right[0] / len(asked):.3f}, llm {right[1] / len(asked):.3f} after {taken:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph")
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--questions", type=int, default=150)
    parser.add_argument("--batch", type=int, default=4, help="the peer's; each of its tokens takes about 3 MB")
    args = parser.parse_args()
    settings = [f"graph={args.graph}", *SHORT.split()]
    config = load_config(None, settings)
    data = load_data(config)
    graph, asked = questions_of(config, data, args.questions)
    if args.minutes:
        peer_accuracy(config, data, graph, asked, 60 * args.minutes, args.batch)
    ours(settings, graph, asked)


if __name__ == "__main__":
    main()

"""Mean F1 on questions in words: the shipped planner, beside the untuned LLM and a cosine.

Each folder has `questions.valid.jsonl` and `questions.test.jsonl`, whose rows have `set`, `question` and `answers`.
Each system gets the first questions of one seeded shuffle of each set. To measure refusals, each graph is also asked
the other graphs' questions, which it can't answer.
"""

import argparse
import json
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from higpt_kit.arrays import Row
from higpt_kit.config import Config
from higpt_kit.data.folder import load_graph
from higpt_kit.features.text_encoder import encoder_for
from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.store import Graph
from higpt_kit.inference.in_words import CALIBRATION, Asker
from higpt_kit.instructions.chat import load_tokenizer
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.planner.options import option_of, prompt
from higpt_kit.models.planner.saved import BASE, load_planner
from higpt_kit.plans.executor import advance, begin, finish
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.linking import Linker
from higpt_kit.plans.operations import next_steps
from higpt_kit.pretrained import best_dtype, load_causal_lm, resolve

BASELINE_STEPS = 3
FOREIGN = "other graphs' questions"
BINS = (0, 0.7, 0.8, 0.9, 1)

type Scorer = Callable[[str, list[list[str]]], list[float]]  # from a question and paths, each as its steps' words


def f1(given: Iterable[Any], true: Iterable[Any]) -> float:
    """Between two sets, ignoring case, with numbers equal to four digits."""

    def plain(value: Any) -> str:
        return value.casefold() if isinstance(value, str) else f"{value:.4g}"

    first = set(map(plain, given))
    second = set(map(plain, true))
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def cosine_scorer() -> Scorer:
    model = encoder_for(Config()).model

    @cache
    def embed(text: str) -> Any:
        return model.encode(text, normalize_embeddings=True)

    return lambda question, paths: [embed(" of the ".join(path[::-1]) + " of X") @ embed(question) for path in paths]


def untuned_scorer() -> Scorer:
    """The mean log-probability of a path's tokens, after the question."""
    ref = resolve("llm.model", Config().llm.model)
    llm = GraphLLM(load_causal_lm(ref, best_dtype("auto", torch.device("cpu"))), 1)
    tokenizer = load_tokenizer(ref)

    def score(question: str, paths: list[list[str]]) -> list[float]:
        opening = tuple(tokenizer.encode(f"Question: {question}\nPath: X"))
        endings = [tuple(tokenizer.encode(f" > {' > '.join(path)} .", add_special_tokens=False)) for path in paths]
        alone, *whole = llm.likelihood([opening, *(opening + ending for ending in endings)])
        return [(each - alone) / len(ending) for each, ending in zip(whole, endings, strict=True)]

    return score


def path_chooser(index: PlanIndex, score: Scorer) -> Callable[[str], Row]:
    """From the best match of a name, the path that scores best. It has steps, and no other operation."""
    graph = index.graph
    linker = Linker(index)

    def words(step: Step) -> str:
        return option_of(step, lambda name: graph.relations[graph.relation_index[name]]).text

    def answer(question: str) -> Row:
        mentions = linker.link(question).nodes
        if not mentions:
            return {"answer": []}
        span = mentions[0].start, mentions[0].end
        states = [begin(index, each.named) for each in mentions if (each.start, each.end) == span]
        found = []
        for _ in range(BASELINE_STEPS):
            states = [advance(state, step) for state in states for step in next_steps(state)]
            found += states
        scores = score(prompt(question, span), [list(map(words, state.plan.steps)) for state in found])
        return {"answer": finish(found[int(np.argmax(scores))], 0).answer if found else []}

    return answer


def bare(graph: Graph) -> Graph:
    """With a table of descriptions and end types alone."""
    cut = dict.fromkeys(("example", "source_role", "target_role"))
    return replace(graph, relations=tuple(each.model_copy(update=cut) for each in graph.relations))


def sample(folder: Path, split: str) -> dict[str, list[Row]]:
    rows = [json.loads(line) for line in (folder / f"questions.{split}.jsonl").read_text("utf-8").splitlines()]
    random.Random(0).shuffle(rows)
    return {name: [row for row in rows if row["set"] == name] for name in sorted({row["set"] for row in rows})}


def measure(args: argparse.Namespace) -> pd.DataFrame:
    network = load_planner(args.planner)
    scorers = [("untuned LLM", args.untuned, untuned_scorer), ("cosine", args.cosine, cosine_scorer)]
    baselines = [(name, count, make()) for name, count, make in scorers if count]
    samples = {folder: sample(folder, args.split) for folder in args.graphs}
    rows = []
    for folder, sets in samples.items():
        graph = load_graph(folder)
        asker = Asker(graph, network)
        systems: list[tuple[str, int, Callable[[str], Row]]] = [
            ("base", args.questions, asker.ask),
            ("base, descriptions alone", args.bare, Asker(bare(graph), network).ask),
            *((name, count, path_chooser(asker.index, score)) for name, count, score in baselines),
        ]
        foreign = [row for other, own in samples.items() if other != folder for each in own.values() for row in each]
        random.Random(0).shuffle(foreign)
        for system, count, answer in systems:
            asked = [row for own in sets.values() for row in own[:count]]
            if system == "base":
                asked += [row | {"set": FOREIGN, "answers": []} for row in foreign[: args.foreign]]
            for row in asked:
                began = time.process_time()
                said = answer(row["question"])
                rows.append(
                    {"graph": folder.name, "set": row["set"], "system": system, "question": row["question"]}
                    | {"f1": f1(said["answer"], row["answers"]), "seconds": time.process_time() - began}
                    | {key: said.get(key) for key in ("basis", "confidence", "plan")}
                )
    return pd.DataFrame(rows)


def show(results: pd.DataFrame) -> None:
    scores = results.groupby(["graph", "set", "system"]).f1.agg(["mean", "sem", "size"])
    print(scores.round(3).to_string())
    base = results[(results.system == "base") & (results["set"] != FOREIGN)]
    print(f"\nbase answers none to {(base.basis == 'none').mean():.1%} of its graph's questions.")
    print(f"Its median time is {base.seconds.median():.2f} CPU seconds.\n")
    given = base[base.basis != "none"]
    by_confidence = given.assign(exact=given.f1 == 1).groupby(pd.cut(given.confidence, BINS))
    print(by_confidence.agg(size=("f1", "size"), confidence=("confidence", "mean"), exact=("exact", "mean")).round(3))


def show_calibration(results: pd.DataFrame) -> None:
    given = results[(results.system == "base") & (results.basis != "none")]
    slope, intercept = CALIBRATION
    odds = (logit(given[["confidence"]].clip(upper=0.9999)) - intercept) / slope
    fitted = LogisticRegression(C=np.inf).fit(odds, given.f1 == 1)
    print(f"\nThe CALIBRATION that fits these answers best is ({fitted.coef_[0, 0]:.2f}, {fitted.intercept_[0]:.2f}).")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graphs", type=Path, nargs="+")
    parser.add_argument("--split", choices=("valid", "test"), default="valid")
    parser.add_argument("--planner", type=Path, default=BASE)
    parser.add_argument("--out", type=Path, help="a CSV file for each question's plan and score")
    for option in ("questions", "bare", "untuned", "cosine"):
        parser.add_argument(f"--{option}", type=int, default=100, help="questions of each set")
    parser.add_argument("--foreign", type=int, default=100, help="questions of other graphs, for each graph")
    arguments = parser.parse_args()
    measured = measure(arguments)
    if arguments.out:
        measured.to_csv(arguments.out, index=False)
    show(measured)
    if arguments.split == "valid":
        show_calibration(measured)

"""What each link from a classic method does for the main model's graph heads, on validation data.

    python eval/benchmarks/classic_links.py GRAPH [key=value ...] --link SETTING [--link SETTING ...]

With --blank TYPE, that type's nodes lose their text first.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import trained

from higpt_kit import load_graph, save_graph
from higpt_kit.config import HeldOut
from higpt_kit.evaluation.predictions import predict_lines
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.evaluation.rows import results_of
from higpt_kit.evaluation.summary import comparisons
from higpt_kit.graph.splits import Split, validating


def measure(settings: list[str]) -> str:
    config, data, model = trained(settings)
    graph = validating(data.split)
    held_out = HeldOut(test=data.split.held_out.valid)
    lines = [line for line in Protocol(Split(graph, held_out), config).lines if line.name == "seen"]
    rows = results_of(graph, predict_lines(model, model.vectors(graph), lines, controls=False)).rows
    groups = [each for each in comparisons(rows, "headline") if "all" not in each.task and each.task != "consequence"]
    return ", ".join(f"{each.task} {each.metric} {each.systems['graph']['value']:.3f}" for each in groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--link", action="append", default=[])
    parser.add_argument("--blank")
    args = parser.parse_intermixed_args()
    with TemporaryDirectory() as scratch:
        if args.blank:
            graph, args.graph = load_graph(args.graph), Path(scratch) / "blanked"
            text = np.where(graph.nodes.type == graph.nodes.types.index(args.blank), "", graph.nodes.text).tolist()
            save_graph(replace(graph, nodes=replace(graph.nodes, text=text)), args.graph)
        for link in ("", *args.link):
            print(f"{link or 'none'}: {measure([f'graph={args.graph}', *args.settings, *link.split()])}", flush=True)


if __name__ == "__main__":
    main()

"""Download public data sets, and turn them into the graphs that eval/benchmarks reads.

    python eval/public_data/prepare.py DATA [NAME ...] [--downloads DIR]

A graph that DATA already holds is kept. docs/datasets.md gives each one's source, credit and terms.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from films import imdb
from knowledge_graphs import codex_s, fb15k_237, nl_100, wiki27k
from plain_graphs import facebook, gowalla, heterophilous, planetoid
from sources import Downloads

from higpt_kit import InputError, read_graph
from higpt_kit.files import atomic


@dataclass(frozen=True)
class DataSet:
    path: str  # within DATA
    convert: Callable[[Downloads, Path], None]
    size: tuple[int, int]  # nodes and edges of the graph that the docs' figures are for, once repeats are merged


DATA_SETS = {
    "wiki27k": DataSet("wiki27k", wiki27k, (27_112, 79_305)),
    "codex-s": DataSet("codex-s", codex_s, (2_034, 33_448)),
    "fb15k-237": DataSet("fb15k-237", fb15k_237, (14_541, 310_116)),
    "nl-100": DataSet("nl-100", nl_100, (1_709, 3_964)),
    "imdb": DataSet("imdb", imdb, (11_518, 16_714)),
    "cora": DataSet("cora.npz", partial(planetoid, "cora"), (2_708, 5_278)),
    "citeseer": DataSet("citeseer.npz", partial(planetoid, "citeseer"), (3_327, 4_552)),
    "tolokers": DataSet("tolokers.npz", partial(heterophilous, "tolokers"), (11_758, 519_000)),
    "minesweeper": DataSet("minesweeper.npz", partial(heterophilous, "minesweeper"), (10_000, 39_402)),
    "facebook": DataSet("facebook_combined.txt", facebook, (4_039, 88_234)),
    "gowalla": DataSet("gowalla", gowalla, (70_839, 1_027_370)),
}


def prepare(data_set: DataSet, downloads: Downloads, data: Path) -> tuple[int, int]:
    """Make the graph if it is absent, and count its nodes and edges. One that does not load is not kept."""
    path = data / data_set.path
    if path.exists():
        graph = read_graph(path)
    else:
        with atomic(path) as scratch:
            data_set.convert(downloads, scratch)
            graph = read_graph(scratch)
    return len(graph.nodes), len(graph.edges)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder to hold the graphs")
    parser.add_argument("names", nargs="*", choices=DATA_SETS, metavar="NAME", help="of %(choices)s (default: all)")
    parser.add_argument("--downloads", type=Path, metavar="DIR", help="for the source files (default: DATA/downloads)")
    args = parser.parse_intermixed_args(arguments)
    downloads = Downloads(args.downloads or args.data / "downloads")
    status = 0
    for name in args.names or DATA_SETS:
        try:
            size = prepare(DATA_SETS[name], downloads, args.data)
        except InputError as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 2
            continue
        print("{}: {:,} nodes and {:,} edges".format(name, *size), flush=True)
        if size != (expected := DATA_SETS[name].size):
            print("{}: the docs' figures are for {:,} nodes and {:,} edges.".format(name, *expected), file=sys.stderr)
            status = max(status, 1)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""xGCN beside its baselines: on Facebook against 300 negatives, and on Gowalla's published split against all items.

    python eval/benchmarks/links.py DATA facebook|gowalla [key=value ...]

Settings are those of `higpt embed`. Each trained baseline gets as long as xGCN took.
"""

import sys
from pathlib import Path

from higpt_kit import read_graph
from higpt_kit.classic.links.embed import embed_graph
from higpt_kit.config import load_settings
from higpt_kit.config.classic import EmbedSettings

GRAPHS = {"facebook": ("facebook_combined.txt", ["negatives=300"]), "gowalla": ("gowalla", [])}


def main(data: str, name: str, *given: str) -> None:
    path, own = GRAPHS[name]
    settings = load_settings(EmbedSettings, None, [*own, *given])
    report = embed_graph(read_graph(Path(data) / path), settings).report
    for each in report["systems"]:
        figures = (
            f"{row['metric']} among {row['negatives']} {row['value']:.4f}"
            for row in report["rows"]
            if row["system"] == each["system"]
        )
        print(f"{each['system']}, {each['seconds']:.0f} s, {each.get('steps', 0)} steps: {', '.join(figures)}")


if __name__ == "__main__":
    main(*sys.argv[1:])

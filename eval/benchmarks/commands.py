"""The wall time and peak memory of each command on a graph, start-up included.

    python eval/benchmarks/commands.py GRAPH RUN TYPE [COMMAND ...]

RUN was trained on GRAPH, and TYPE is a labelled node type. Commands with a time budget get a short one.
"""

import json
import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import apart, command

from higpt_kit import load_graph


def example(graph: str) -> dict[str, object]:
    loaded = load_graph(graph)
    source, target = (loaded.nodes.key(end[0]) for end in (loaded.edges.source, loaded.edges.target))
    return {"source": source, "relation": loaded.relations[loaded.edges.relation[0]].name, "target": target}


def main(graph: str, run: str, kind: str, *chosen: str) -> None:
    with TemporaryDirectory() as scratch:
        out = Path(scratch)
        edge = apart(example, graph)[0]
        (out / "example.jsonl").write_text(json.dumps(edge), encoding="utf-8")
        shutil.copytree(run, out / "run")
        commands = {
            "info": f"info {graph}",
            "relations draft": f"relations draft {graph}",
            "relations lint": f"relations lint {graph}/relations.yaml",
            "init": f"init {out}/project",
            "instructions": f"instructions graph={graph}",
            "check a split": f"check graph={graph}",
            "check": f"check {out}/run",
            "predict": f"predict {out}/run --nodes {kind} --engine graph --out {out}/labels.parquet",
            "eval": f"eval {out}/run eval.llm_questions=0",
            "probe": f"probe {graph} --out {out}/probe.json",
            "ablate": f"ablate {out}/run",
            "adapt": f"adapt {out}/run --examples {out}/example.jsonl --out {out}/adapted",
            "nfa": f"nfa {graph} --out {out}/nfa.parquet",
            "baselines": f"baselines {graph} models=lightgbm+nfa trials=1 --out {out}/baselines",
            "compress": f"compress {graph} --target-type {kind} --out {out}/skeleton",
            "embed": f"embed {graph} seconds=5 questions=1000 baselines= --out {out}/vectors",
            "recommend": f"recommend {out}/vectors --type {edge['source'][0]} --node {shlex.quote(edge['source'][1])}",
        }
        for name in chosen or commands:
            print("{}: {:.1f} s, {:.1f} GB".format(name, *apart(command, *shlex.split(commands[name]))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

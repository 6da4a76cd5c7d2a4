"""How quick the commands and calls are.

python eval/benchmarks/interface.py RUN           # RUN is a run on the bundled graph
python eval/benchmarks/interface.py --import      # a million nodes and ten million edges, from CSV
"""

import resource
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
from timing import command, seconds

MAPPING = """
tables: {people: people.csv, links: links.csv}
nodes: [{table: people, type: person, id: id, text: "{name}, of {city}", label: city}]
edges: [{table: links, relation: "{kind}", source: {type: person, id: from}, target: {type: person, id: to}}]
relations: {a: One., b: Two., c: Three., d: Four., e: Five.}
"""


def large_import() -> None:
    rng, ids = np.random.default_rng(0), pa.array([f"p{number}" for number in range(1_000_000)])
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cities = pa.array([f"City {number}" for number in range(20)]).take(rng.integers(20, size=len(ids)))
        pyarrow.csv.write_csv(pa.table({"id": ids, "name": ids, "city": cities}), folder / "people.csv")
        source, target = (ids.take((rng.random(10_000_000) ** power * len(ids)).astype(int)) for power in (1, 3))
        kinds = pa.array(list("abcde")).take(rng.integers(5, size=len(source)))
        pyarrow.csv.write_csv(pa.table({"from": source, "kind": kinds, "to": target}), folder / "links.csv")
        (folder / "mapping.yaml").write_text(MAPPING, encoding="utf-8")
        taken = command("import", folder / "mapping.yaml", "--out", folder / "graph")
        print(
            f"import and validate: {taken:.1f} s, {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB"
        )
        print(f"info on that graph: {command('info', folder / 'graph'):.1f} s")


def answering(run: str) -> None:
    from higpt_kit import HiGPT, to_frames

    print(f"--help: {command('--help', times=5):.2f} s")
    model = HiGPT.from_pretrained(run, engine="graph")
    nodes, edges = (frame.sample(frac=1, random_state=0) for frame in to_frames(model.graph))
    nouns = {split: list(rows["id"]) for split, rows in nodes[nodes["type"] == "noun"].groupby("split")}
    pairs = list(zip(nouns["test"], nouns["test"][1:], strict=False))
    known = edges[edges["relation"] == "part_of"].head(5)
    calls = {
        "classify": [partial(model.classify, node) for node in nouns["test"][:50]],
        "judge": [partial(model.judge, source, "part_of", target) for source, target in pairs[:50]],
        "infer": [partial(model.infer, *pair) for pair in pairs[50:100]],
        "rank": [partial(model.rank, "part_of", source=node) for node in nouns["test"][:50]],
        "classify, a label that must be hidden": [
            partial(model.classify, node, blind=True) for node in nouns["train"][:5]
        ],
        "judge, an edge that must be hidden": [
            partial(model.judge, row.source_id, "part_of", row.target_id, blind=True) for row in known.itertuples()
        ],
    }
    for name, each in calls.items():
        print(f"one question, {name}: {1000 * seconds(each):.1f} ms")
    batches = {
        "classify": [{"task": "classify", "node": node} for node in nouns["test"][100:5100]],
        "judge": [
            {"task": "judge", "source": source, "relation": "part_of", "target": target}
            for source, target in pairs[100:5100]
        ],
    }
    for task, questions in batches.items():
        model.engine = "graph"
        fast = len(questions) / seconds([partial(model.predict, questions)])
        model.engine = "llm"
        model.predict(questions[:1])
        slow = 100 / seconds([partial(model.predict, questions[1:101])])
        print(f"{task}, questions a second: graph {fast:.0f}, llm {slow:.1f}, {fast / slow:.0f} times")


if __name__ == "__main__":
    large_import() if sys.argv[1] == "--import" else answering(sys.argv[1])

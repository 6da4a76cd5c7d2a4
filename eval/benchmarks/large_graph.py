"""Write a large synthetic graph folder: communities, hubs, eight relations, labels on a tenth of the nodes.

    python eval/benchmarks/large_graph.py FOLDER NODES

There are ten edges a node, and one node in a hundred is a `shop`. Texts repeat, so that encoding them is quick.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from higpt_kit.yamlfile import dump_yaml

RELATIONS = {
    "follows": "The source keeps receiving what the target publishes.",
    "pays": "Money went from one account to another.",
    "mentors": "An experienced member teaches a newcomer.",
    "blocks": "One has shut the other out for good.",
    "invited": "Somebody brought a friend to the site.",
    "praises": "A kind review was left on a profile.",
    "replied": "A message got an answer in a thread.",
    "reports": "A complaint reached the moderators.",
}
TOPICS = ("music", "sport", "cooking", "travel", "science", "fashion", "cars", "gardens")


def write(folder: Path, size: int) -> None:
    rng, number = np.random.default_rng(0), np.arange(size)
    ids, kinds = (
        pa.array([f"n{each}" for each in range(size)]),
        pa.array(["member", "shop"]).take((number % 100 == 0) * 1),
    )
    topic = number // 200 % len(TOPICS)
    said = np.where(rng.random(size) < 0.4, topic, rng.integers(len(TOPICS), size=size))
    texts = pa.array([f"Account {each}, keen on {name}" for name in TOPICS for each in range(100)])
    labels = pa.array([*(f"group {name[::-1]}" for name in TOPICS), ""]).take(
        np.where(rng.random(size) < 0.1, topic, len(TOPICS))
    )
    nodes = {"id": ids, "type": kinds, "text": texts.take(100 * said + rng.integers(100, size=size)), "label": labels}
    nodes |= {name: rng.normal(topic % 3, size=size).round(3) for name in ("age", "spend", "visits")}
    source, relation = rng.integers(size, size=10 * size), rng.integers(len(RELATIONS), size=10 * size)
    near = np.minimum(source // 200 * 200 + (rng.random(len(source)) ** 2 * 200).astype(int), size - 1)
    target = np.where(
        rng.random(len(source)) < 0.9 - 0.08 * relation, near, (rng.random(len(source)) ** 3 * size).astype(int)
    )
    edges = {
        "source_type": kinds.take(source),
        "relation": pa.array(list(RELATIONS)).take(relation),
        "target_type": kinds.take(target),
    }
    folder.mkdir(parents=True)
    pyarrow.csv.write_csv(pa.table(nodes), folder / "nodes.csv")
    pyarrow.csv.write_csv(
        pa.table(edges | {"source_id": ids.take(source), "target_id": ids.take(target)}), folder / "edges.csv"
    )
    (folder / "relations.yaml").write_text(dump_yaml({"relations": RELATIONS}), encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))

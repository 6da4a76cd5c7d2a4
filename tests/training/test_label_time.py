"""Customers sign up, and what they buy later gives their label."""

import json

import numpy as np
import pytest

from tests.helpers import write_graph


def shop(label_day):
    rng = np.random.default_rng(0)
    taste, joined = rng.integers(3, size=240), rng.integers(50, size=240)
    nodes = [
        {"id": f"c{k}", "type": "customer", "text": "", "label": f"segment {taste[k]}", "time": joined[k]}
        | {"label_time": "" if label_day is None else joined[k] + label_day}
        for k in range(240)
    ]
    nodes += [{"id": f"p{k}", "type": "product", "text": ""} for k in range(12)]
    edges = [
        {"source_type": "customer", "relation": "bought", "target_type": "product", "source_id": f"c{k}"}
        | {"target_id": f"p{3 * item + taste[k]}", "time": joined[k] + 1 + item}
        for k in range(240)
        for item in range(4)
    ]
    return {"nodes": nodes, "edges": edges, "table": {"bought": "A customer paid for a product."}}


@pytest.mark.parametrize(("label_day", "low", "high"), [(None, 0.95, 1), (5, 0.95, 1), (0, 0, 0.55)])
def test_a_label_is_read_from_the_edges_up_to_its_label_time(train, tmp_path, label_day, low, high):
    run = train(f"graph={write_graph(tmp_path / 'shop', **shop(label_day))}", "eval.llm_questions=0")
    rows = json.loads((run / "report.json").read_text())["rows"]
    wanted = {"task": "classify", "system": "graph", "metric": "accuracy"}
    assert low <= next(row["value"] for row in rows if wanted.items() <= row.items()) <= high

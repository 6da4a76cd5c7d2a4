import json
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.config import HeldOut
from higpt_kit.graph.patch import patch_of
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TEST, TRAIN
from tests.helpers import random_graph


@given(st.integers(0, 99), st.integers(300, 1500))
def test_a_patch_has_its_size_and_every_relation_whatever_the_test_data(seed, most):
    split = make_split(random_graph(seed, 1500, 6000), HeldOut(test=["r3"]), seed)
    patch, edges = patch_of(split, most, seed), split.graph.edges
    view = patch.view(TRAIN)
    assert 0.95 * most < len(view.edges) < 1.3 * most and view.edge_counts.all() and len(view.labels) == 3
    test = (edges.split == TEST) | (edges.relation == 3)
    other = replace(
        split.graph.with_edges(edges[~test]), label=np.where(split.graph.label_split == TEST, -1, split.graph.label)
    )
    assert patch_of(replace(split, graph=other), most, seed).graph.nodes.ids == view.nodes.ids
    shown = {
        view.show(*triple) for triple in zip(view.edges.source, view.edges.relation, view.edges.target, strict=True)
    }
    assert shown <= {
        split.graph.show(*triple) for triple in zip(edges.source, edges.relation, edges.target, strict=True)
    }


def test_a_run_on_a_patch_is_measured_on_the_whole_graph(train, run):
    patched, whole = (json.loads((folder / "report.json").read_text()) for folder in (train("train_edges=130"), run))
    assert any("a patch of" in note for note in patched["notes"])
    assert [row["n"] for row in patched["rows"]] == [row["n"] for row in whole["rows"]]

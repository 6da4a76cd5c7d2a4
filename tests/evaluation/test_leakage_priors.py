"""The priors' record is audited, here with priors that were fitted on the tests' own graph."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from higpt_kit.evaluation.leakage.audit import audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.features.priors import PRIORS
from higpt_kit.graph.record import Record, Recorder, shipped_priors
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TRAIN
from recipes.priors.record import record_of
from tests.evaluation.test_leakage_across_graphs import STORED, loaded, new_ids, new_order, new_text, retested
from tests.helpers import communities, plain_graph, social


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    fitted = loaded(tmp_path_factory.mktemp("fitted") / "social", social()).split.view(TRAIN)
    return replace(Recorder().finish(), priors=record_of([fitted]))


def new_relation_names(data):
    for edge in data["edges"]:
        edge["relation"] = edge["relation"].replace("wrote", "penned")
    data["table"]["penned"] = data["table"].pop("wrote")


@pytest.mark.parametrize("changes", [(), (new_text, new_order), (new_ids, new_order), (new_relation_names,)])
def test_test_data_that_the_priors_were_fitted_on_blocks(changes, record, encoder, tmp_path):
    data = retested(social())
    for change in changes:
        change(data)
    consumed = Consumed(record, loaded(tmp_path / "social", data).split)
    (finding,) = audit(consumed, encoder, [], ()).blocking
    assert (finding.name, finding.count) == ("priors:social", 4)  # three edges and a label
    assert audit(consumed, encoder, [], ["priors:social"]).verdict == "passed"


def test_only_another_split_of_the_fitted_graph_blocks(record, encoder, tmp_path):
    split = loaded(tmp_path / "social", social()).split
    assert audit(Consumed(record, split), encoder, [], ()).verdict == "passed"
    held_out = split.held_out.model_copy(update={"test": (*split.held_out.test, "wrote")})
    assert audit(Consumed(record, make_split(split.graph, held_out, 0)), encoder, [], ()).verdict == "failed"


def test_a_relation_that_only_shares_a_name_passes(record, encoder):
    graph = plain_graph(communities(), text=["p0", *(f"film number {n}" for n in range(239))], label=["a", "b"] * 120)
    for name, priors in (("wrote", record), ("author", Recorder().finish())):
        assert name in set(priors.priors.edges["relation"])
        named = replace(graph, relations=(graph.relations[0].model_copy(update={"name": name}),))
        split = make_split(named, "none", 0)
        split = replace(split, held_out=split.held_out.model_copy(update={"test": (name,)}))
        assert audit(Consumed(priors, split), encoder, [], ()).verdict == "passed"


def test_a_run_keeps_the_record_of_the_priors_that_it_started_from(encoder, tmp_path: Path):
    Recorder().finish().save(tmp_path / "record")
    assert Record.load(tmp_path / "record").priors.edges.equals(shipped_priors().edges)
    continued = Recorder().finish().after(Record.load(STORED / "run" / "record"))
    found = audit(Consumed(continued, loaded(tmp_path / "social", social()).split), encoder, [], ())
    assert "priors:unrecorded" in {finding.name for finding in found.unchecked}


def test_the_shipped_record_holds_only_hashes_and_every_feature_has_a_scale():
    record = shipped_priors()
    assert {record.nodes[column].dtype for column in ("id", "name")} == {np.dtype(np.uint64)}
    assert record.texts.empty and "wordnet" not in set(record.nodes["graph"])
    assert all(row["scale"] > 0 for group in ("description", "end", "pair", "label") for row in PRIORS[group].values())

"""An answer depends on the run, the graph and its own question, and on nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from higpt_kit import HiGPT, from_frames
from higpt_kit.inference import answering as predictor
from tests.helpers import social, write_graph

users = st.integers(0, 11).map("u{}".format)
posts = st.integers(0, 11).map("p{}".format)
inline = st.fixed_dictionaries(
    {
        "type": st.just("post"),
        "text": st.sampled_from(["", "garlic soup", "tennis"]),
        "edges": st.lists(st.fixed_dictionaries({"relation": st.just("cites"), "target": posts}), max_size=3),
    }
)
written = st.sampled_from([edge for edge in social()["edges"] if edge["relation"] == "wrote"][:12]).map(
    lambda edge: {"source": edge["source_id"], "target": edge["target_id"]}
)
pairs = written | st.fixed_dictionaries({"source": users, "target": posts | inline})
labels = st.none() | st.lists(st.sampled_from(["music", "sport", "opera", "chess"]), min_size=2, unique=True)
questions = st.builds(
    lambda question, time: question | {"time": time},
    st.one_of(
        st.fixed_dictionaries({"task": st.just("classify"), "node": posts | inline, "candidates": labels}),
        pairs.map(lambda pair: pair | {"task": "judge", "relation": "wrote"}),
        pairs.map(lambda pair: pair | {"task": "infer"}),
        pairs.map(lambda pair: pair | {"task": "consequence", "relation": "wrote", "candidates": ["soup", "goal"]}),
        pairs.map(lambda pair: {"task": "rank", "relation": "wrote", "target": pair["target"], "top": 100}),
    ),
    st.none() | st.integers(0, 700),
)


@pytest.fixture(scope="module", params=["exact", "folds"])
def model(request, run, tmp_path_factory):
    data = social()
    for edge, time in zip(data["edges"], np.random.default_rng(0).permutation(640), strict=True):
        edge["time"] = time
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "folds":
            patch.setattr(predictor, "_EXACT_WORK", 0)
        yield HiGPT.from_pretrained(run, write_graph(tmp_path_factory.mktemp("dated"), **data))


@settings(max_examples=12)
@given(st.lists(questions, min_size=6, max_size=6), st.booleans(), st.sampled_from(["graph", "llm"]))
def test_the_same_scores_alone_and_in_any_batch(model, batch, blind, engine):
    model.engine = engine
    together, turned = model.predict(batch, blind=blind), model.predict(batch[::-1], blind=blind)[::-1]
    for question, *others in zip(batch, together, turned, strict=True):
        (alone,) = model.predict([question], blind=blind)
        for other in others:
            assert other.scores == pytest.approx(alone.scores, abs=1e-4)
            assert (other.basis, other.known) == (alone.basis, alone.known)


def people(edges, size, **columns):
    nodes = pd.DataFrame({"id": range(size), "type": "person", "text": ""} | columns)
    edges = pd.DataFrame(edges).assign(source_type="person", target_type="person", relation="knows")
    return from_frames(nodes, edges, {"knows": "A person has worked with another."})


def accuracy(model, questions, truth, **options):
    return np.mean(
        [said.answer == label for said, label in zip(model.predict(questions, **options), truth, strict=True)]
    )


def test_teams_listed_in_rotation(run, monkeypatch):
    monkeypatch.setattr(predictor, "_EXACT_WORK", 0)
    teams = [f"team {index % 8}" for index in range(400)]
    edges = [{"source_id": index, "target_id": (index + 8 * step) % 400} for index in range(400) for step in (1, 2, 3)]
    model = HiGPT.from_pretrained(run, people(edges, 400, label=teams), engine="graph")
    assert accuracy(model, [{"task": "classify", "node": index} for index in range(400)], teams, blind=True) > 0.98


def test_a_dated_question_reads_its_own_edges_up_to_its_time(run, monkeypatch):
    """Each person arrives with edges to earlier team mates, and later edges lead to another team."""
    monkeypatch.setattr(predictor, "_EXACT_WORK", 0)
    rng, teams = np.random.default_rng(0), [f"team {index % 4}" for index in range(400)]
    edges = [
        {"source_id": index, "target_id": 4 * rng.integers(min(index, 200) // 4) + index % 4, "time": index}
        for index in range(4, 400)
        for _ in range(3)
    ]
    edges += [
        {"source_id": index, "target_id": 4 * step + (index + 1) % 4, "time": 1000}
        for index in range(380, 400)
        for step in range(12)
    ]
    model = HiGPT.from_pretrained(run, people(edges, 400, label=teams[:300] + [""] * 100), engine="graph")
    asked = [{"task": "classify", "node": index, "time": index + 0.5} for index in range(300, 400)]
    assert accuracy(model, asked, teams[300:]) > 0.98
    assert accuracy(model, [question | {"time": None} for question in asked[80:]], teams[380:]) < 0.2


def test_an_inline_node_is_read_nearly_as_it_would_be_in_the_graph(run, tmp_path):
    data, targets = social(), ["p0", "p1", "p3"]
    inline = {
        "type": "post",
        "id": "x",
        "text": "goal",
        "edges": [{"relation": "cites", "target": to} for to in targets],
    }
    guest = HiGPT.from_pretrained(run, engine="graph").classify(inline, explain=True)
    data["nodes"].append({"id": "x", "type": "post", "text": "goal", "label": "", "split": ""})
    edge = {"source_type": "post", "relation": "cites", "target_type": "post", "source_id": "x", "split": "train"}
    data["edges"] += [edge | {"target_id": to} for to in targets]
    resident = HiGPT.from_pretrained(run, write_graph(tmp_path / "g", **data), engine="graph").classify("x")
    assert guest.scores == pytest.approx(resident.scores, abs=0.1)
    assert {each["node"][1] for each in guest.explanation["neighbours"]} == set(targets)

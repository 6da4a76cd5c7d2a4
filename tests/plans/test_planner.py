"""The planner's parts on a tiny LLM. Whether the shipped one reads English well is for eval/benchmarks/ask.py."""

from random import Random

import pandas as pd
import pytest
import torch

from higpt_kit.config import load_settings
from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.relations import Relation
from higpt_kit.inference.in_words import Asker
from higpt_kit.instructions.chat import load_tokenizer
from higpt_kit.models.planner.network import Decision, Example, PlannerNetwork, TreeCache
from higpt_kit.models.planner.options import END, MISREAD, option_of, prompt
from higpt_kit.models.planner.saved import BASE, load_planner
from higpt_kit.models.planner.search import Planner
from higpt_kit.plans.executor import run_plan
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.parser import parse_plan
from higpt_kit.pretrained import load_causal_lm, resolve
from higpt_kit.training.planner.build import SUBJECTS, PlannerSettings, build_planner
from higpt_kit.training.planner.examples import written_example
from higpt_kit.training.planner.simple_questions import LEFT_OUT, read_simple_questions
from higpt_kit.training.planner.subjects import read_subjects
from tests.plans.graphs import build, office

TAUGHT = {  # by prompt
    "who manages X": 'person "" | reports_to',
    "who reports to X": 'person "" | ^reports_to',
    "how many work at X": 'shop "" | ^works_at | count',
    "who is oldest": "all person | most age",
}


def network_of(path):
    ref = resolve("model", str(path))
    return PlannerNetwork(load_causal_lm(ref, torch.float32), load_tokenizer(ref)).eval()


@pytest.fixture(scope="module")
def taught(llm_path):
    """A tiny network that has learnt four questions by heart."""
    network = network_of(llm_path)
    relation = Planner(network, PlanIndex(office()))._relation
    plans = [parse_plan(text.replace('""', '"a"')) for text in TAUGHT.values()]
    every = [option_of(part, relation) for plan in plans for part in (plan.start, *plan.operations)]
    every += [
        option_of(part, relation) for part in parse_plan("all shop | works_at | value age | most hired").operations
    ]
    batch = [Example(text, [Decision(MISREAD)]) for text in ("who manages bo larsen", "what is love")]
    for text, plan in zip(TAUGHT, plans, strict=True):
        right = [option_of(part, relation) for part in (plan.start, *plan.operations)]
        decisions = [Decision(own, [each for each in every if each.kind == own.kind and each != own]) for own in right]
        batch.append(Example(text, [*decisions, Decision(END)]))
    optimizer = torch.optim.Adam(
        [{"params": network.lm.parameters()}, {"params": network.head.parameters(), "lr": 0.05}], 0.01
    )
    for _ in range(100):
        optimizer.zero_grad()
        sum(network(batch).values()).backward()
        optimizer.step()
    return network


def test_the_search_finds_the_plans_that_training_taught(taught):
    asker = Asker(office(), taught)
    said = asker.ask("Who manages Bo Larsen?")
    assert (said["answer"], said["basis"], said["named"]) == (["Ana Núñez"], "derived", [["person", "1"]])
    assert said["paths"] == [[{"source": ["person", "1"], "relation": "reports_to", "target": ["person", "0"]}]]
    assert said["confidence"] > 0.5
    assert asker.ask(plan=said["plan"])["answer"] == said["answer"]
    assert asker.ask("who reports to ana nunez")["answer"] == ["Bo Larsen", "Cy Young"]
    assert asker.ask("Who manages Bo?")["confidence"] > asker.ask("who manages bo?")["confidence"]
    assert asker.ask("how many work at Corner Store")["answer"] == [3]
    assert asker.ask("who is oldest")["answer"] == ["Ana Núñez"]


def test_none_when_the_graph_cannot_say(taught):
    asker = Asker(office(), taught)
    said = asker.ask("what is love")
    assert (said["answer"], said["basis"], said["plan"]) == ([], "none", None)
    said = asker.ask("who manages Ana Núñez")  # nobody does, and no other step stands in
    assert (said["answer"], said["basis"], said["plan"]) == ([], "none", 'person "Ana Núñez" | reports_to')


def test_an_ambiguous_name_is_the_node_that_has_an_answer(taught):
    graph = build([("shop", "Bo"), ("person", "Bo"), ("person", "Al")], [(1, "reports_to", 2), (2, "works_at", 0)])
    asker = Asker(graph, taught)
    assert asker.ask("who manages Bo")["named"] == [["person", "1"]]
    assert asker.ask("how many work at Bo")["named"] == [["shop", "0"]]


def test_two_thousand_relations(taught):
    edges = [(2 + number % 2, f"link_{number}", 4) for number in range(1999)]
    graph = build([("person", name) for name in ("Bo", "Al", "Cy", "Di", "Ed")], [(0, "reports_to", 1), *edges])
    assert Asker(graph, taught).ask("who manages Bo")["answer"] == ["Al"]


def test_every_reading_of_an_untrained_network_is_a_valid_plan(llm_path, monkeypatch):
    monkeypatch.setattr("higpt_kit.models.planner.search._FLOOR", 0.0)
    network = network_of(llm_path)
    torch.manual_seed(0)
    torch.nn.init.normal_(network.head.kinds.weight)
    index = PlanIndex(office())
    questions = ("Bo Larsen and the Tea House over 30", "Manager since 2020", "Larsen", "nothing")
    for readings in (Planner(network, index).read(question) for question in questions):
        assert 0 < sum(each.probability for each in readings) <= 1
        for each in readings:
            assert run_plan(index, str(each.state.plan)).nodes.tolist() == each.state.nodes.tolist()


def test_a_growing_tree_gives_the_states_of_separate_passes(llm_path):
    network = network_of(llm_path)
    tree = TreeCache()
    with torch.no_grad():
        for sequences in ([(5, 6, 7), (5, 8, 9, 3)], [(5, 8, 9, 3, 4, 4), (5, 6, 7, 1, 2), (5, 6, 7, 1, 9)]):
            alone = [network.lm.base_model(torch.tensor([each])).last_hidden_state[0, -2:] for each in sequences]
            torch.testing.assert_close(network.last_states(sequences, tree), torch.stack(alone), atol=1e-4, rtol=0)
    assert len(tree.states) == 11


@pytest.mark.parametrize(
    ("name", "word", "backward"),
    [
        ("has_parent", "parent", False),
        ("parent_of", "parent", True),
        ("owned_by", "owned", False),
        ("owns", "owns", True),
    ],
)
def test_a_name_says_which_end_it_speaks_of(name, word, backward):
    entry = Relation(name=name, description="A link.", source="person", target="person")
    towards, away = (option_of(Step(name, each), lambda _: entry) for each in (backward, not backward))
    assert word in towards.far and word not in towards.near
    assert word in away.near and word not in away.far


def test_the_name_is_masked():
    assert prompt("Who wrote  The X Files?", (11, 22)) == "who wrote X"


def test_written_questions_have_every_kind_and_none_of_the_subjects_left_out():
    subjects = list(read_subjects(SUBJECTS).values())
    rng = Random(0)
    examples = [written_example(rng.choice(subjects), ["ada"], rng) for _ in range(600)]
    kinds = {decision.right.kind for example in examples for decision in example.decisions}
    assert {"named", "all", "get", "count", "sum", "mean", "most", "least", "and", "or", "not", ">", "="} <= kinds
    assert all(("X" in each.prompt) == (each.decisions[0].right.kind == "named") for each in examples)
    assert [each.prompt for each in examples if LEFT_OUT.search(f" {each.prompt}".replace("transport", ""))] == []


def test_the_recipe_builds_a_planner_that_loads(llm_path, tmp_path):
    rows = [
        ("freebase", f"/things/thing/{role}", False, "", f"who is the {role} of q{number}{role}")
        for role in ("maker", "owner", "seller", "director")
        for number in range(300)
    ]
    data = tmp_path / "questions.csv"
    pd.DataFrame(rows, columns=["schema", "relation", "reversed", "description", "question"]).to_csv(data, index=False)
    asked, _ = read_simple_questions(data)
    assert [each.questions for each in asked] == [[f"who is the {role} of X"] for role in ("maker", "owner", "seller")]
    settings = [f"simple_questions={data}", f"output_dir={tmp_path / 'made'}", f"model={llm_path}"]
    build_planner(load_settings(PlannerSettings, None, [*settings, "train.steps=2", "calibration=16"]))
    assert "owner, seller" in (tmp_path / "made" / "README.md").read_text()
    tuned = load_planner(tmp_path / "made").lm.state_dict()
    untuned = network_of(llm_path).lm.state_dict()
    moved = {name for name, value in tuned.items() if not torch.equal(value, untuned[name].to(value))}
    assert moved == {name for name in tuned if "_proj" in name}


def test_base_is_small_and_names_no_local_folder():
    assert 0 < sum(path.stat().st_size for path in BASE.iterdir()) < 15_000_000
    assert '"name": "HuggingFaceTB/' in (BASE / "llm.json").read_text()

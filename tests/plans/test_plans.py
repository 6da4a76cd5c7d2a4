import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.errors import InputError
from higpt_kit.graph.property_paths import Step
from higpt_kit.graph.store import Label
from higpt_kit.plans.executor import begin, run_plan
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.operations import next_operations, next_steps
from higpt_kit.plans.parser import parse_plan
from higpt_kit.plans.syntax import KEYWORDS, Named, Output, Plan, Where
from higpt_kit.plans.walker import CostError
from higpt_kit.plans.wording import describe
from tests.plans.graphs import build, office

INDEX = PlanIndex(office())


@pytest.mark.parametrize(
    ("plan", "answer"),
    [
        ('person "bo larsen" | reports_to | ^reports_to', ["Cy Young"]),
        ('person #"1" | reports_to | ^reports_to | or (person "Bo Larsen") | mean age', [35]),
        ('person "ana nunez" | value hired', ["2019-05-01"]),
        ("all person | where hired = 2020", ["Bo Larsen", "Cy Young"]),
        ('all person | where hired > "2020-12"', ["Di Larsen"]),
        ('all person | where hired <= "2020-01-01" | most hired', ["Bo Larsen"]),
        ('all person | where role = "SALES CLERK" | count', [2]),
        ('all person | where role != "manager"', ["Bo Larsen", "Cy Young"]),
        ('person "Di Larsen" | ^reports_to | count', [0]),
        ('person "Di Larsen" | sum age', []),
    ],
)
def test_answers(plan, answer):
    assert run_plan(INDEX, plan).answer == answer


def test_paths_come_from_each_start_and_keep_the_edges_direction():
    result = run_plan(INDEX, 'person "Ana Núñez" | ^reports_to | and (shop "Tea House" | ^works_at)')
    assert result.named.tolist() == [0, 5]
    assert result.paths == [
        [{"source": ["person", "2"], "relation": "reports_to", "target": ["person", "0"]}],
        [{"source": ["person", "2"], "relation": "works_at", "target": ["shop", "5"]}],
    ]


def test_plain_words():
    graph = office(works_at={"source": "person", "example": "{source} works at {target}."})
    assert describe(graph, parse_plan('shop "Tea House" | ^works_at | where age >= 30 | count')) == (
        'Take the shop "Tea House"; then go to each person where that person works at it; '
        "then keep those whose age is at least 30; then count them."
    )


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("", "ends too soon"),
        ("person Ana", "character 8, 'Ana'. Expected '#' or text in double quotes"),
        ("all person | where age > 1e999", "too large"),
        ("all persn", "Did you mean 'person'?"),
        ('person "Ana Nunes"', "Did you mean 'Ana Núñez'?"),
        ('shop #"0"', "no shop has the id '0'"),
        ("all person | work_at", "Did you mean 'works_at'?"),
        ("all shop | works_at", "starts at person, not at shop. Did you mean ^works_at?"),
        ("all person | works_at:person", "leads to shop, not to person"),
        ("all shop | most age", "no shop has the column 'age'"),
        ("all person | most role", "holds text"),
        ("all person | sum hired", "needs numbers"),
        ('all person | where role < "a"', "= or !="),
        ('all person | where role = "Manger"', "Did you mean 'Manager'?"),
        ('all person | where age = "old"', "holds numbers"),
        ('all person | where hired = "2020-13"', "no clear date"),
        ("all person | count | works_at", "only come last"),
        ("all person | and (all person | count)", "only come last"),
        ("all person | not (all shop)", "gives shop"),
        ("all person" + " | reports_to" * 5, "the limit is 4"),
        ("all shop" + " | or (all shop" * 200 + ")" * 200, "more than 16"),
    ],
)
def test_errors(plan, message):
    with pytest.raises(InputError, match=re.escape(message)):
        run_plan(INDEX, plan)


@given(st.text(min_size=1) | st.sampled_from([*sorted(KEYWORDS), "counted", "or-else", "all_in", "not.x"]), st.text())
def test_any_name_survives_printing(name, text):
    plan = Plan(Named(name, text), (Step(name, False, name), Where(name, "=", text), Output("value", name)))
    assert parse_plan(str(plan)) == plan


def test_the_cut_off_hides_later_nodes_and_labels():
    graph = office()
    nodes = replace(graph.nodes, time=np.array([1, 1, 9, 1, 1, 1.0]), label_time=np.array([2, 7, *[np.nan] * 4]))
    labels = (Label("person", "vip", "very important"),)
    index = PlanIndex(replace(graph, nodes=nodes, labels=labels, label=np.array([0, 0, 0, -1, -1, -1])))
    assert run_plan(index, 'all person | where label = "vip" | count').answer == [3]
    assert run_plan(index, 'all person | where label = "vip"', cutoff=5).answer == ["Ana Núñez"]
    assert run_plan(index, 'person "Ana Núñez" | ^reports_to', cutoff=5).answer == ["Bo Larsen"]


def star(size):
    edges = [(node, "in", 0) for node in range(1, size)] + [(1, "likes", 2)]
    return PlanIndex(build([("n", f"n{node}") for node in range(size)], edges))


def test_cost_follows_what_is_touched_and_hubs_are_refused():
    small, large = star(10), star(4000)
    assert run_plan(small, 'n "n1" | likes | in').cost == run_plan(large, 'n "n1" | likes | in').cost
    assert run_plan(large, 'n "n1" | in | ^in | count').answer == [3998]
    with pytest.raises(CostError, match="5,000,000"):
        run_plan(large, "all n | most count(in/^in)")


def test_only_steps_that_lead_somewhere_are_offered_among_2000_relations():
    nodes = [("n", f"n{node}") for node in range(2001)]
    index = PlanIndex(build(nodes, [(at, f"r{at}", at + 1) for at in range(2000)]))
    state = begin(index, Named("n", "n7"))
    assert next_operations(state) == [Step("r6", True), Step("r7"), Output("count")]
    assert len(next_steps(state, empty=True)) == 4000


def test_the_plans_in_the_docs_run():
    page = (Path(__file__).parents[2] / "docs" / "plans.md").read_text(encoding="utf-8")
    plans = re.findall(r"```text\n(.*?)```", page, re.S)[0].splitlines()
    assert len(plans) > 3
    assert all(run_plan(INDEX, plan).answer for plan in plans)

import re

import numpy as np
import pytest

from higpt_kit.errors import InputError
from higpt_kit.graph.relations import Relation, RelationTable
from higpt_kit.graph.schema import RuleError, check_rules
from higpt_kit.plans.executor import run_plan
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.rules import rule_end_types, rule_ends, rule_paths, sample_pairs, with_rule
from higpt_kit.yamlfile import dump_yaml, parse_yaml
from tests.plans.graphs import office


def table(rule):
    return parse_yaml(f"relations:\n  r:\n    description: Words.\n    rule: {rule}\n", "table").validate(RelationTable)


@pytest.mark.parametrize("rule", ["a/^a", "{path: (a|<b c>)+, at_least: 3}", "{unless: a/b}"])
def test_each_form_is_read_and_written_back(rule):
    written = dump_yaml(table(rule).model_dump(mode="json", exclude_defaults=True))
    assert parse_yaml(written, "again").validate(RelationTable) == table(rule)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("a//b", "character 3"),
        ("(a/b", "ends too soon"),
        ("a*", "character 2"),
        ("{at_least: 2, unless: a}", "lacks a `path`"),
        ("{path: a, at_least: 0}", "greater than 0"),
        ("{path: a, atleast: 2}", "Did you mean 'at_least'"),
    ],
)
def test_a_rule_that_cannot_be_read_names_its_line(rule, message):
    with pytest.raises(InputError, match=rf"table, line 4: .*relations\.r\.rule.*{re.escape(message)}"):
        table(rule)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"r": {"rule": "report_to"}}, "Did you mean 'reports_to'"),
        ({"r": {"rule": "s"}, "s": {"rule": {"unless": "r"}}}, "r uses s uses r"),
        ({"r": {"rule": "works_at/works_at"}}, "Did you mean ^works_at"),
        ({"r": {"rule": "reports_to|works_at+"}}, "starts at person, not at shop"),
        ({"r": {"rule": "works_at", "target": "person"}}, "leads from person to shop"),
        ({"r": {"rule": {"path": "works_at", "unless": "reports_to"}}}, "leads from person to person"),
        ({"r" * n: {"rule": "r" * (n + 1) if n < 10 else "works_at"} for n in range(1, 11)}, "more than 8 deep"),
    ],
)
def test_a_rule_that_cannot_run_names_its_relation(rules, message):
    with pytest.raises(RuleError, match=f"the rule of 'r': .*{re.escape(message)}"):
        check_rules(office(**rules))
    assert run_plan(PlanIndex(office(**rules)), "all person | works_at | count").answer == [2]


def test_colleagues_and_shops_never_worked_at():
    graph = office(colleague_of={"rule": "reports_to/^reports_to"}, outside={"rule": {"unless": "works_at"}})
    index = PlanIndex(graph)
    assert sorted(sample_pairs(index, "colleague_of", 9).tolist()) == [[1, 2], [2, 1]]
    assert [step["source"][1] for step in rule_paths(index, "colleague_of", 1, 2)[0]] == ["1", "2"]
    assert rule_paths(index, "colleague_of", 1, 0) == []
    assert rule_end_types(graph, "outside") == (("person",), ("shop",))
    assert run_plan(index, 'person "Bo Larsen" | colleague_of | outside').answer == ["Corner Store"]
    assert len(np.unique(sample_pairs(index, "outside", 3)[:, 0])) == 3


def test_a_symmetric_rule_holds_both_ways():
    index = PlanIndex(office(near={"rule": "reports_to", "symmetric": True}))
    assert rule_ends(index, "near", 1).tolist() == [0, 3]
    assert rule_paths(index, "near", 1, 3)[0][0]["source"] == ["person", "3"]


def test_trying_a_rule_leaves_the_index_as_it_was():
    index = PlanIndex(office(under={}))
    tried = with_rule(index, Relation(name="under", description="Words.", rule="reports_to+"))
    assert rule_ends(tried, "under", 3).tolist() == [0, 1]
    assert rule_ends(index, "under", 3).tolist() == []

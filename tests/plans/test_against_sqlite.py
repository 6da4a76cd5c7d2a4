"""Random plans and rules on random graphs give what the same query gives in SQLite."""

import sqlite3
from contextlib import closing
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from higpt_kit.graph.property_paths import Chain, Either, Repeat, Step, format_path, parse_path
from higpt_kit.plans.executor import advance, begin, run_plan
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.linking import Linker
from higpt_kit.plans.operations import COMPARISONS, next_operations, next_steps, starts
from higpt_kit.plans.parser import parse_plan
from higpt_kit.plans.rules import rule_ends, rule_holds, rule_paths, sample_pairs
from higpt_kit.plans.syntax import All, Combine, Degree, Extreme, Named, Output, Plan, Where
from higpt_kit.plans.wording import describe
from tests.plans.graphs import build

SIZE = 8
NODES = [("ab"[node % 2], f"n{node % 6}") for node in range(SIZE)]  # two of the names are shared
ANY = {"source": ["a", "b"], "target": ["a", "b"]}
STORED = ["p", "q", "both", "q_of"]


def paths(relations):
    def grow(inner):
        parts = st.lists(inner, min_size=2, max_size=3, unique=True).map(tuple)
        return st.builds(Chain, parts) | st.builds(Either, parts) | st.builds(Repeat, inner)

    steps = st.sampled_from([Step(name, back) for name in relations for back in (False, True)[: 1 + (name != "both")]])
    return st.recursive(steps, grow, max_leaves=4)


def rules(relations):
    path = paths(relations).map(format_path)
    linked = st.fixed_dictionaries({"path": path}, optional={"at_least": st.integers(1, 3), "unless": path})
    return st.one_of(linked, linked, st.fixed_dictionaries({"unless": path}))


def path_sql(path):
    """A row (x, y) for each path."""
    match path:
        case Step(name, backward):
            return f"select y x, x y from {name}" if backward else f"select x, y from {name}"
        case Chain((only,)):
            return path_sql(only)
        case Chain((first, *rest)):
            return f"select l.x, r.y from ({path_sql(first)}) l join ({path_sql(Chain(tuple(rest)))}) r on l.y = r.x"
        case Either(parts):
            return " union all ".join(f"select x, y from ({path_sql(part)})" for part in parts)
        case Repeat(inner):
            again = f"select t.x, s.y from t join ({path_sql(inner)}) s on t.y = s.x"
            return f"with recursive t(x, y) as (select x, y from ({path_sql(inner)}) union {again}) select x, y from t"


def rule_sql(rule):
    sql = "select l.id x, r.id y from node l, node r where l.id != r.id"
    if "path" in rule:
        sql = f"select x, y from ({path_sql(parse_path(rule['path']))}) where x != y group by x, y"
        sql += f" having count(*) >= {rule.get('at_least', 1)}"
    return f"{sql} except select x, y from ({path_sql(parse_path(rule['unless']))})" if "unless" in rule else sql


def step_sql(step):
    return f"select x, y from ({path_sql(step)}) join node on id = y where type = coalesce({sql(step.type)}, type)"


def sql(value):
    return "null" if value is None else repr(value)


def measure_sql(measure):
    if isinstance(measure, str):
        return f"n.{measure}"
    ends = f"select y from ({step_sql(measure.steps[0])}) where x = n.id"
    for step in measure.steps[1:]:
        ends = f"select distinct y from ({step_sql(step)}) where x in ({ends}) and y != n.id"
    return f"(select count(*) from ({ends}))"


def plan_sql(plan):
    named = isinstance(plan.start, Named)
    start = f"select id from node where type = {sql(plan.start.type)}"
    nodes = start = f"{start} and name = {sql(plan.start.name)}" if named else start
    stepped = False
    for operation in plan.operations:
        match operation:
            case Step():
                nodes = f"select distinct y id from ({step_sql(operation)}) where x in ({nodes})"
                nodes += f" and y not in ({start})" if named and stepped else ""
                stepped = True
            case Combine(how, inner):
                word = {"and": "intersect", "or": "union", "not": "except"}[how]
                nodes = f"select id from ({nodes}) {word} select id from ({plan_sql(inner)})"
            case Where(measure, comparison, value):
                nodes = f"select id from node n where id in ({nodes}) and {measure_sql(measure)} {comparison} {value!r}"
            case Extreme(how, measure):
                measured = f"select id, {measure_sql(measure)} m from node n where id in ({nodes})"
                best = f"select id, m, {'max' if how == 'most' else 'min'}(m) over () best from ({measured})"
                nodes = f"select id from ({best}) where m = best"
    return nodes


def answer_sql(plan):
    how = plan.output.how if plan.output else None
    what = {None: "name", "count": "count(*)", "value": "distinct size", "sum": "sum(size)", "mean": "avg(size)"}[how]
    return f"select {what} from node where id in ({plan_sql(plan)})"


@st.composite
def worlds(draw):
    """An index, a cut-off, and a script that builds the same graph as seen from then in SQLite."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    edges = [(int(x), str(rng.choice(STORED)), int(y)) for x, y in rng.integers(SIZE, size=(rng.integers(8, 40), 2))]
    times = rng.choice([1, 2, 3, np.nan], len(edges))
    cutoff = draw(st.sampled_from([np.inf, 3.0]))
    sizes = ["1", "2", *map(str, rng.choice(["", "1", "2", "3.5"], SIZE - 2))]
    colours = ["red", "blue", *map(str, rng.choice(["", "red", "blue"], SIZE - 2))]
    derived = {"first": draw(rules(STORED)), "second": draw(rules([*STORED, "first"]))}
    table = dict.fromkeys(STORED, ANY) | {"both": ANY | {"symmetric": True}, "q_of": ANY | {"inverse": "q"}}
    table |= {name: ANY | {"rule": rule} for name, rule in derived.items()}
    script = ["create table node(id, type, name, size real, colour)", "create table edge(x, r, y)"]
    for node, (kind, name) in enumerate(NODES):
        colour = sql(colours[node] or None)
        script += [f"insert into node values({node}, {kind!r}, {name!r}, {sizes[node] or 'null'}, {colour})"]
    script += [f"insert into edge values{edge}" for edge, time in zip(edges, times, strict=True) if not time >= cutoff]
    for name, turned in {"p": "", "q": "q_of", "q_of": "q", "both": "both"}.items():
        own = f"select x, y from edge where r = {name!r} union select y, x from edge where r = {turned!r}"
        script += [f"create table {name} as {own}"]
    script += [f"create table {name} as {rule_sql(rule)}" for name, rule in derived.items()]
    return PlanIndex(build(NODES, edges, table, times, size=sizes, colour=colours)), cutoff, ";".join(script)


def query(script, *statements):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(script)
        return [database.execute(statement).fetchall() for statement in statements]


@st.composite
def plans(draw, depth=0):
    kind, name = draw(st.sampled_from(NODES))
    plan = Plan(draw(st.sampled_from([Named(kind, name), All(kind)])))
    relations = st.sampled_from([*STORED, "first", "second"])
    steps = st.builds(Step, relations, st.booleans(), st.sampled_from([None, None, None, "a", "b"]))
    measures = st.just("size") | st.builds(Degree, st.lists(steps, min_size=1, max_size=2).map(tuple))
    filters = st.one_of(
        st.builds(Where, measures, st.sampled_from(COMPARISONS), st.sampled_from([0.0, 1.0, 2.0])),
        st.builds(Where, st.just("colour"), st.sampled_from(["=", "!="]), st.just("red")),
        st.builds(Extreme, st.sampled_from(["most", "least"]), measures),
    )
    for choice in draw(st.lists(st.sampled_from("sssfc"), max_size=2 if depth else 4)):
        if choice == "c" and depth < 1:
            inner = draw(plans(depth + 1)).then(Step(draw(relations), draw(st.booleans())))
            plan = plan.then(Combine(draw(st.sampled_from(["and", "or", "not"])), inner))
        else:
            plan = plan.then(draw(steps if choice == "s" else filters))
    outputs = [None, None, Output("count"), *(Output(how, "size") for how in ("value", "sum", "mean"))]
    output = None if depth else draw(st.sampled_from(outputs))
    return plan.then(output) if output else plan


def assert_real(index, cutoff, path):
    edges, relations = index.graph.edges, index.graph.relations
    seen = edges[~(edges.time >= cutoff)]
    stored = {
        (str(x), relations[r].name, str(y)) for x, r, y in zip(seen.source, seen.relation, seen.target, strict=True)
    }
    assert {(step["source"][1], step["relation"], step["target"][1]) for step in path} <= stored


@settings(max_examples=80)
@given(worlds(), st.lists(plans(), min_size=3, max_size=3))
def test_plans(world, drawn):
    index, cutoff, script = world
    for plan, rows in zip(drawn, query(script, *map(answer_sql, drawn)), strict=True):
        assert parse_plan(str(plan)) == plan
        result = run_plan(index, str(plan), cutoff)
        assert sorted(result.answer) == pytest.approx(sorted(value for (value,) in rows if value is not None))
        for path in result.paths:
            assert_real(index, cutoff, path)


@settings(max_examples=50)
@given(worlds())
def test_rules(world):
    index, cutoff, script = world
    source, target = np.array(list(product(range(SIZE), repeat=2))).T
    for name, rows in zip(
        ("first", "second"), query(script, "select * from first", "select * from second"), strict=True
    ):
        holds = rule_holds(index, name, source, target, cutoff)
        assert set(zip(source[holds], target[holds], strict=True)) == set(rows)
        assert sorted(map(tuple, sample_pairs(index, name, 100, cutoff=cutoff))) == sorted(rows)
        assert rule_ends(index, name, 0, True, cutoff).tolist() == sorted(x for x, y in rows if y == 0)
    rule = index.graph.relations[-2].rule
    for x, y in query(script, "select * from first limit 3")[0] if rule.path else ():
        found = rule_paths(index, "first", x, y, cutoff)
        assert len(found) >= rule.at_least
        for path in found:
            assert_real(index, cutoff, path)
            at = str(x)
            for step in path:
                ends = [step["source"][1], step["target"][1]]
                at = ends[1 - ends.index(at)]
            assert at == str(y)


@given(worlds(), st.randoms(use_true_random=True))
def test_the_offered_operations_are_valid_and_no_step_is_missed(world, random):
    index, cutoff, script = world
    mentions = Linker(index).link("is n0 or n3 red, with over 2")
    state = begin(index, random.choice(starts(index, mentions)), cutoff)
    while offered := next_operations(state, mentions):
        steps = [
            Step(each.name, back) for each in index.graph.relations for back in (False, True)[: 2 - each.symmetric]
        ]
        rows = query(script, *(plan_sql(state.plan.then(step)) for step in steps))
        leading = [step for step, ends in zip(steps, rows, strict=True) if ends]
        assert [step for step in next_steps(state) if not step.type] == leading
        form = random.choice(list(dict.fromkeys(map(type, offered))))
        operation = random.choice([each for each in offered if type(each) is form])
        state = advance(state, operation)
        assert run_plan(index, str(state.plan), cutoff).nodes.tolist() == state.nodes.tolist()
        assert len(state.nodes) or isinstance(operation.measure, Degree)
        assert describe(index.graph, state.plan).count("; then") >= len(state.plan.operations)
        if len(state.plan.operations) == 4 or not len(state.nodes):
            break

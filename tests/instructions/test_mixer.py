import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from higpt_kit.config import load_config
from higpt_kit.data.folder import load_graph
from higpt_kit.features.context import Context
from higpt_kit.features.vectors import NodeVectors, Vectors
from higpt_kit.graph.splits import make_split
from higpt_kit.graph.store import TRAIN
from higpt_kit.instructions.mixer import Mixer
from higpt_kit.instructions.templates import Templates
from higpt_kit.instructions.writer import Writer
from higpt_kit.tasks.practice import Practice
from higpt_kit.tasks.rows import LINKED
from higpt_kit.training.episodes import EpisodeMaker
from tests.helpers import HELD_OUT, RELATIONS


def mix(view, total):
    config = load_config()
    return Mixer(Practice(view, 0), Writer(Templates(), config.llm, None), config).build(total)


@pytest.fixture(scope="module")
def view(graph_path):
    return make_split(load_graph(graph_path), "auto", 0).view(TRAIN)


@pytest.fixture(scope="module")
def rows(view):
    return mix(view, 2000)[0].to_list()


def test_the_mix_is_5_3_2_all_the_way_through(rows):
    for some in (rows, rows[:100], rows[1500:1600]):
        tasks = Counter(row["task"] for row in some)
        assert [tasks["classify"], tasks["judge"], tasks["infer"] + tasks["consequence"]] == [
            len(some) * share // 10 for share in (5, 3, 2)
        ]
    assert {row["task"] for row in rows} == {"classify", "judge", "infer", "consequence"}


@pytest.mark.parametrize("task", ["classify", "infer", "consequence"])
def test_the_answer_is_anywhere_alike(rows, task):
    own = [row for row in rows if row["task"] == task]
    ways = Counter(len(row["candidates"]) for row in own).most_common(1)[0][0]
    own = [row for row in own if len(row["candidates"]) == ways]
    assert chisquare(np.bincount([row["answer"] for row in own], minlength=ways)).pvalue > 0.01
    for row in own:  # and `answer` is the position in the text
        places = [
            row["prompt"].index(f"{candidate}:" if task == "infer" else candidate) for candidate in row["candidates"]
        ]
        assert places == sorted(places)


def test_judgments_are_balanced_and_implies_is_no_input(rows):
    said = Counter(row["candidates"][row["answer"]] for row in rows if row["task"] == "judge")
    assert chisquare([said["yes"], said["no"]]).pvalue > 0.01
    assert not any(" did " in row["prompt"] for row in rows if row["task"] != "consequence")


def test_a_task_that_cannot_be_fed_gives_up_its_share(view):
    examples, notes = mix(replace(view, labels=(), label=view.label * 0 - 1), 100)
    assert Counter(examples["task"])["judge"] == 60 and len(examples) == 100
    assert len(notes) == 1 and "classify" in notes[0]


def test_the_command_writes_chat_messages_free_of_held_out_relations(higpt, graph_path):
    status, out, _ = higpt("instructions", f"graph={graph_path}", "tune.examples=200")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and len(lines) == 200
    assert all([turn["role"] for turn in line["messages"]] == ["user", "assistant"] for line in lines)
    assert RELATIONS["follows"][2] in out
    assert not any(name in out or RELATIONS[name][2] in out for name in HELD_OUT["test"] + HELD_OUT["valid"])


def test_training_asks_about_pairs_that_another_relation_visibly_joins(view, encoder):
    config, practice = load_config(), Practice(view, 0)

    def joined(graph, source, target):
        return np.isin(graph.pair_keys(source, target), graph.pair_keys(graph.edges.source, graph.edges.target))

    mixer, shown = Mixer(practice, Writer(Templates(), config.llm, None), config), []
    for number in range(12):
        round_, (asked,) = mixer._round("judge", number, 200)
        shown += joined(round_.graph, asked.source, asked.target)[asked.answer == 1].tolist()
    assert np.mean(shown) > 0.08

    round_ = practice.edge_round(0, 60)
    maker = EpisodeMaker(view, view.negatives, Vectors(view, NodeVectors(view.nodes, encoder), encoder), 1)
    rows = maker.pairs(Context(round_.graph, config.sampler, 0), round_, np.random.default_rng(0)).rows
    rows = rows[rows.real[:, LINKED]]
    source, target = rows.ends[:, LINKED].T
    assert len(rows) > 10 and joined(round_.graph, source, target).all()
    assert not view.holds(source, rows.relation[:, LINKED], target).any()

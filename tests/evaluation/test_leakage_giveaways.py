"""Answers that the graph itself gives away: each planted fault leaves the headline, and nothing else does."""

import numpy as np
import pytest

from higpt_kit.config import load_config
from higpt_kit.evaluation.leakage.audit import audit
from higpt_kit.evaluation.leakage.consumed import Consumed
from higpt_kit.evaluation.protocol import Protocol
from higpt_kit.graph.duplicates import families, wording
from higpt_kit.graph.morphology import any_form
from higpt_kit.pipeline.job import load_data, planned_record
from tests.helpers import social, write_graph


@pytest.fixture
def checked(encoder, tmp_path):
    """The findings by name, and by task the seen line's questions that are out of the headline and in it."""

    def run(data, line="seen"):
        config = load_config(None, [f"graph={write_graph(tmp_path / 'social', **data)}"])
        loaded = load_data(config)
        consumed = Consumed(planned_record(loaded, config), loaded.split)
        found = audit(consumed, encoder, [], ())
        assert found.verdict == "passed"
        asked = [
            asked.questions for each in Protocol(loaded.split, config).lines if each.name == line for asked in each.sets
        ]
        headline = {each.task.name: each[found.in_headline(consumed, each)] for each in asked}
        return {finding.name: finding for finding in found.findings}, headline, loaded.split.graph

    return run


def left_out(found):
    return {name: finding.count for name, finding in found.items() if finding.outcome == "left_out"}


def posts(data):
    return [node for node in data["nodes"] if node["type"] == "post"]


def edge(source, relation, target, split="train"):
    return {
        "source_type": source["type"],
        "relation": relation,
        "target_type": target["type"],
        "source_id": source["id"],
        "target_id": target["id"],
        "split": split,
    }


def shelved(shelf_of, text_of, split_of=lambda post: "train"):
    """Noise labels, and an edge from each post to the shelves that `shelf_of` gives."""
    data = social()
    data["table"]["kept_on"] = {"description": "Where it is stored."}
    rng = np.random.default_rng(0)
    shelves = {}
    for number, post in enumerate(posts(data)):
        post["label"] = str(rng.choice(["Comedy", "Drama", "Thriller"]))
        for key in shelf_of(number, post["label"]):
            shelf = {"id": f"s{len(shelves)}", "type": "shelf", "text": text_of(key), "label": "", "split": ""}
            data["edges"].append(edge(post, "kept_on", shelves.setdefault(key, shelf), split_of(post)))
    data["nodes"] += shelves.values()
    return data


@pytest.mark.parametrize(
    ("shelf_of", "text_of"),
    [
        (lambda number, label: [label], str),
        (lambda number, label: [label], lambda key: ""),
        (lambda number, label: [label], lambda key: f"code {len(key)}"),
        (lambda number, label: {label, ["Comedy", "Drama"][number % 2]}, lambda key: key.replace("y", "ie") + "s"),
    ],
    ids=["named", "nameless", "coded", "one of several, in the plural"],
)
def test_a_label_that_is_a_neighbour(checked, shelf_of, text_of):
    found, headline, _ = checked(shelved(shelf_of, text_of))
    assert left_out(found) == {"neighbour_states_label:post": 21}
    assert len(headline["classify"]) == 0


def test_a_neighbour_that_only_predicts_the_label_is_fair(checked):
    found, headline, _ = checked(shelved(lambda number, label: [f"{label} {number % 3}"], lambda key: key[::-1]))
    assert not left_out(found) and len(headline["classify"]) == 21


def test_a_held_out_edge_to_a_label_is_given_away_by_the_label(checked):
    data = shelved(lambda number, label: [label], str)
    data["held_out"]["test"] = ["kept_on"]
    found, _, _ = checked(data)
    assert left_out(found) == {"label_states_edge:kept_on": sum(post["split"] == "train" for post in posts(data))}


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("comedy", "two comedies", True),
        ("comedies", "a comedy", True),
        ("war", "the wars", True),
        ("war", "a warm ward", False),
        ("science fiction", "science fictions", True),
        ("directed", "the director", True),
        ("starring", "it stars", True),
        ("komödie", "zwei komödien", True),
        ("комедия", "две комедии", True),
        ("喜剧", "一部喜剧电影", True),
        ("art", "a party", False),
        ("class1", "class2 classes", False),
    ],
)
def test_word_forms(phrase, text, expected):
    assert bool(any_form(phrase).search(text)) == expected


def test_an_inflected_label_in_the_text(checked):
    data = social()
    for post in posts(data):
        post["label"] = {"music": "Comedy", "sport": "GroupA", "cooking": "GroupB"}[post["label"]]
        post["text"] += " in Comedies" if post["label"] == "Comedy" else " in a group"
    found, headline, graph = checked(data)
    assert left_out(found) == {"text_states_label:post": 7}
    assert {graph.labels[label].name for label in headline["classify"].truth} == {"GroupA", "GroupB"}


@pytest.mark.parametrize(
    ("template", "every", "stated"),
    [
        (". Director: {}", 2, True),
        (" whose director is {}", 2, True),
        (". Crew: Ann, {}", 2, True),
        (" by {}", 1, True),
        (" thanks {}", 2, False),
    ],
)
def test_an_edge_in_the_text(checked, template, every, stated):
    data = social()
    data["table"]["directed_by"] = {"description": "Who made it."}
    users = data["nodes"][:90]
    for number, post in enumerate(posts(data)):
        data["edges"].append(edge(post, "directed_by", users[number], "test" if number < 20 else "train"))
        if number % every == 0:
            post["text"] += template.format(users[number]["id"])
    found, headline, graph = checked(data)
    expected = 20 // every * stated
    assert left_out(found).get("text_states_edge:directed_by", 0) == expected
    judged = headline["judge"]
    assert ((judged.relation == graph.relation_index["directed_by"]) & (judged.answer == 0)).sum() == 20 - expected


@pytest.mark.parametrize("with_text", [True, False])
def test_nodes_duplicated_under_second_ids(checked, with_text):
    data = social()
    if not with_text:
        for node in data["nodes"]:
            node["text"] = ""
    assert not left_out(checked(data)[0])
    data["nodes"] += [node | {"id": f"x{node['id']}", "split": "train"} for node in data["nodes"]]
    data["edges"] += [
        row | {"source_id": f"x{row['source_id']}", "target_id": f"x{row['target_id']}", "split": "train"}
        for row in data["edges"]
    ]
    found, headline, _ = checked(data)
    counts = left_out(found)
    assert (counts["duplicate_label:post"], counts["duplicate_edge:wrote"], counts["duplicate_edge:likes"]) == (
        21,
        16,
        160,
    )
    assert len(headline["classify"]) == 0 and not (headline["judge"].answer == 0).any()


def test_a_text_that_many_nodes_share_makes_no_copies(checked):
    data = social()
    for number, node in enumerate(data["nodes"]):
        node["text"] = f"colour {number % 6}"
    assert not left_out(checked(data)[0])


def test_nodes_with_one_text_and_their_own_names_are_no_copies(checked):
    data = social()
    for number, node in enumerate(data["nodes"]):
        node["text"] = f"colour {number % 45}"
    assert "duplicate_label:post" in checked(data)[0]
    for node in data["nodes"]:
        node["name"] = node["id"]
    assert not left_out(checked(data)[0])


def test_a_reworded_description(checked):
    data = social()
    # The tests' encoder reads all foreign words as one token, so they are its synonyms.
    data["table"]["wrote"]["description"] = "A reader gave a επιδοκιμάζει to an article."
    data["table"]["likes"]["description"] = "A reader gave a одобрительно to an article."
    descriptions = [data["table"][name]["description"] for name in ("wrote", "likes")]
    assert wording(descriptions)[0, 1] < 0.75
    found, headline, graph = checked(data, "zero_shot")
    assert left_out(found) == {"reworded:likes": 1}
    assert {graph.relations[index].name for index in headline["judge"].relation} == {"reports", "replies"}


def test_a_split_keeps_a_rewording_on_one_side(checked):
    data = social()
    data["table"]["wrote"]["description"] = "A reader has given this article their thumbs up."
    graph = checked(data)[2]
    family = dict(zip(graph.relation_index, families(graph), strict=True))
    assert family["wrote"] == family["likes"] and len(set(family.values())) == len(family) - 1


def test_a_relation_that_is_two_steps_of_others(checked):
    data = social()
    assert not any(name.startswith("path:") for name in checked(data)[0])
    nodes = {node["id"]: node for node in data["nodes"]}
    wrote, cites = ([row for row in data["edges"] if row["relation"] == name] for name in ("wrote", "cites"))
    pairs = {(a["source_id"], b["source_id"]) for a in wrote for b in cites if a["target_id"] == b["target_id"]}
    data["edges"] += [edge(nodes[source], "cited_in", nodes[target]) for source, target in sorted(pairs)]
    data["table"]["cited_in"] = {"description": "Quoted there."}
    data["held_out"]["test"] = ["likes", "cited_in"]
    (finding,) = (finding for finding in checked(data)[0].values() if finding.kind == "path")
    assert (finding.name, finding.outcome, finding.places) == ("path:cited_in", "reported", ("wrote/^cites",))
    assert finding.message.count("100%") == 2

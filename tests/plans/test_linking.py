from itertools import product

import pytest

from higpt_kit.plans import matching
from higpt_kit.plans.index import PlanIndex
from higpt_kit.plans.linking import Linker
from higpt_kit.plans.literals import dates_in, numbers_in
from tests.plans.graphs import build, office

NAMES = ["Ana Núñez", "Søren Weiß", "Spider-Man", "Who", "New York", "York", "Apollo 13", "北京大学", "张伟", "C++"]
LINKER = Linker(PlanIndex(build([("thing", name) for name in NAMES], [], aliases={"New York": ("Big Apple",)})))


@pytest.mark.parametrize(
    ("question", "span", "name"),
    [
        ("who is ANA NUNEZ's boss?", "ANA NUNEZ", "Ana Núñez"),
        ("who is Nu\u0301n\u0303ez", "Nu\u0301n\u0303ez", "Ana Núñez"),
        ("where is Nunez, Ana", "Nunez, Ana", "Ana Núñez"),
        ("who knows soren weiss", "soren weiss", "Søren Weiß"),
        ("who knows sroen weis", "sroen weis", "Søren Weiß"),
        ("who made spiderman", "spiderman", "Spider-Man"),
        ("who lives in new york", "new york", "New York"),
        ("who lives in the big aple", "big aple", "New York"),
        ("who teaches c++?", "c++", "C++"),
        ("张伟的老板是谁", "张伟", "张伟"),
        ("谁在北京大學工作", "北京大學", "北京大学"),
        ("谁在北京工作", "北京", "北京大学"),
    ],
)
def test_the_best_mention(question, span, name):
    best = LINKER.link(question).nodes[0]
    assert (question[best.start : best.end], best.named.name, best.nodes) == (span, name, (NAMES.index(name),))


def test_what_is_not_mentioned():
    assert not LINKER.link("").nodes
    assert not LINKER.link("what is the weather like").nodes
    question = "when was Apollo 11"
    assert [question[each.start : each.end] for each in LINKER.link(question).nodes] == ["Apollo"]


def test_an_ambiguous_name_gives_every_reading():
    mentions = Linker(PlanIndex(office())).link("which sales clerks work with Larsen")
    assert {each.named.name for each in mentions.nodes} == {"Bo Larsen", "Di Larsen"}
    assert mentions.unused([mentions.nodes[0].named]) == []
    assert {(each.column, each.value.lower()) for each in mentions.values} == {("role", "sales clerk")}


def test_numbers_and_dates():
    text = "1,200.5 or -3, 5k, 1.1 million, twenty-two, sixteen, 3万, 二十五个, p17, someone"
    assert [each.value for each in numbers_in(text)] == [1200.5, -3, 5000, 1_100_000, 22, 16, 30_000, 25]
    text = "March 2020, 3/4/2021, 2020年3月5日, 5th of May 1999, 1990, 2020-13-45"
    expected = ["2020-03", "2021-03-04", "2021-04-03", "2020-03-05", "1999-05-05", "1990"]
    assert [each.value for each in dates_in(text)] == expected


def test_the_names_compared_stay_few_when_all_share_their_words(monkeypatch):
    words = [a + b + "ton" for a, b in product(["ba", "ke", "li", "mo", "zu"], ["rr", "ss", "ng", "ck"])]
    names = [" ".join(each) for each in product(words, repeat=3)]
    matcher = matching.Matcher(zip(names, range(len(names)), strict=True))
    compared = []
    wholes = matching._wholes
    monkeypatch.setattr(matching, "_wholes", lambda name, keys: compared.append(name) or wholes(name, keys))
    assert names[matcher.find("who is zusston zusstno zusston").pop(0).items[0]] == "zusston zusston zusston"
    assert len(compared) < 5 * matching.MAX_CANDIDATES < len(names) / 40

import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from higpt_kit import shipped
from higpt_kit.graph.relations import json_schema
from tests.helpers import social, write_graph


def with_mirrors():
    data = social()
    for edge in list(data["edges"]):
        if name := {"friend": "friend", "wrote": "written_by"}.get(edge["relation"]):
            ends = {
                f"{new}_{part}": edge[f"{old}_{part}"]
                for new, old in (("source", "target"), ("target", "source"))
                for part in ("type", "id")
            }
            data["edges"].append(edge | ends | {"relation": name})
    return data


def test_a_draft_measures_the_edges_and_keeps_what_is_written(higpt, tmp_path):
    folder = write_graph(tmp_path, **with_mirrors())
    drafts = YAML().load(higpt("relations", "draft", folder)[1])["relations"]
    assert [name for name, entry in drafts.items() if entry["symmetric"]] == ["friend"]
    assert {name: entry["inverse"] for name, entry in drafts.items() if "inverse" in entry} == {
        "wrote": "written_by",
        "written_by": "wrote",
    }
    assert (drafts["wrote"]["source"], drafts["wrote"]["target"]) == ("user", "post") and " -> p" in drafts["wrote"][
        "description"
    ]
    table = folder / "relations.yaml"
    table.write_text(before := "# mine\n" + table.read_text())
    assert higpt("relations", "draft", folder, "--out", table)[0] == 0
    assert table.read_text().startswith(before) and table.read_text().count("TODO") == 1


def test_lint(higpt, tmp_path):
    data = with_mirrors()
    data["table"]["friend"] |= {"symmetric": False, "example": "{source} likes {target}"}
    data["table"]["likes"] |= {"description": "Likes it.", "target": "user"}
    data["table"]["reports"]["description"] = data["table"]["wrote"]["description"] + "s"
    status, out, _ = higpt("relations", "lint", write_graph(tmp_path, **data) / "relations.yaml", "--json")
    assert status == 1 and all("relations.yaml" in remark["place"] for remark in json.loads(out))
    assert {(remark["relation"], remark["kind"]) for remark in json.loads(out)} == {
        *((name, "contradicts_edges") for name in ("friend", "likes", "wrote")),
        *((name, "no_direction") for name in ("blocks", "cites", "replies")),
        *((name, "indistinct") for name in ("wrote", "reports")),
        ("likes", "repeats_name"),
        ("written_by", "missing"),
    }


@pytest.mark.parametrize("path", sorted(shipped.TABLES.iterdir()), ids=lambda path: path.name)
def test_the_shipped_tables_pass_lint_and_the_schema(higpt, path):
    assert higpt("relations", "lint", path)[:2] == (0, "Nothing to fix.\n")
    jsonschema.validate(YAML(typ="safe").load(path), json_schema())


def test_the_published_schema():
    assert json.loads((Path(__file__).parents[2] / "docs" / "relations.schema.json").read_text()) == json_schema()
    jsonschema.validate({"relations": {"a": "words"}}, json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"relations": {"a": {"description": "words", "symetric": True}}}, json_schema())

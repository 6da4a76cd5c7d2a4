import json
import re
import shutil
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from safetensors.torch import load_file

from higpt_kit.data.importing.mapping import Mapping
from higpt_kit.graph.relations import RelationTable
from higpt_kit.inference.asking import parse_question
from higpt_kit.yamlfile import parse_yaml

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


def test_the_python_examples_run(run, tmp_path, monkeypatch):
    shutil.copytree(run, tmp_path / "runs" / "wordnet")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), {})
    assert (tmp_path / "runs" / "market" / "run.json").exists()


def test_the_examples_of_formats_are_valid():
    assert "follows" in parse_yaml(blocks("formats.md", "yaml")[0], "table").validate(RelationTable).relations
    assert len(parse_yaml(blocks("import.md", "yaml")[0], "mapping").validate(Mapping).edges) == 2
    assert len({parse_question(line).task for line in blocks("questions.md", "json")[0].splitlines()}) == 5


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor.replace("-", " ") in re.findall(
            r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M
        )


def test_the_extensions_run(quick, graph_path, tmp_path, monkeypatch, higpt):
    *classes, usage = blocks("extending.md", "python")
    assert all(len(block.splitlines()) < 40 for block in classes)
    (tmp_path / "my_module.py").write_text("\n".join(classes))
    monkeypatch.syspath_prepend(tmp_path)
    run = tmp_path / "run"
    exec(usage, vars(import_module("my_module")) | {"GRAPH": graph_path, "SETTINGS": [*quick, f"output_dir={run}"]})

    assert "encoder.layers.0.lin_l.weight" in load_file(run / "graph.safetensors")
    assert "forwards or backwards" in " ".join(pd.read_parquet(run / "record" / "texts.parquet")["text"])
    rows = json.loads((run / "report.json").read_text())["rows"]
    assert {"full", "graph", "llm", "cosine", "jaccard"} <= {
        row["system"] for row in rows if row["task"] == "direction"
    }
    assert {row["task"] for row in rows if row["system"] == "jaccard"} == {"direction", "infer", "judge", "rank"}
    for name, cause in (("my_module:Nothing", "can't be imported"), ("os:system", "not a subclass")):
        status, _, error = higpt("eval", run, f"predictors={name}")
        assert status == 2 and cause in error

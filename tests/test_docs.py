import re
import shutil
from pathlib import Path

import pytest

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

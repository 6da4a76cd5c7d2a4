"""What a released version saved keeps opening, and keeps its answers.

Each folder under stored/ holds a graph, two tiny base models, a run on them, and questions with that run's answers.
They are never regenerated: a change of format adds a folder and a migration.
"""

import json
import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize("stored", sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda path: path.name)
def test_a_stored_run_answers_and_evaluates(higpt, stored, tmp_path):
    run = shutil.copytree(stored / "run", tmp_path / "run")
    where = "--graph", stored / "social", f"text.model={stored / 'text'}", f"llm.model={stored / 'llm'}"
    for engine in ("graph", "llm"):
        status, out, _ = higpt("predict", run, *where, "--questions", stored / "questions.jsonl", "--engine", engine)
        assert status == 0
        for now, then in zip(out.splitlines(), (stored / f"{engine}.jsonl").read_text().splitlines(), strict=True):
            assert json.loads(now)["scores"] == pytest.approx(json.loads(then)["scores"], abs=0.02)
    assert higpt("eval", run, *where)[0] == 0

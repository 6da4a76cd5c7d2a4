import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from higpt_kit import shipped
from higpt_kit.cli.parser import build_parser
from higpt_kit.config import Config, load_config

ROOT = Path(__file__).parents[2]


def test_info(higpt, graph_path):
    status, out, _ = higpt("info", graph_path, "--json")
    assert (
        status == 0 and json.loads(out)["nodes"] == {"post": 90, "user": 90} and json.loads(out)["edges"]["cites"] == 80
    )
    assert re.search(r"friend +80 +user <-> user", higpt("info", graph_path)[1])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tune.step=3", "unknown key 'tune.step'. Did you mean 'steps'?"),
        ("encoder.layers=4", "encoder.layers: Input should be less than or equal to 3"),
        ("seed", "key=value"),
        ("graph=nowhere", "nowhere is not a folder"),
        ("holdout=like", "Did you mean 'likes'?"),
        ("llm.model=/no/such/model", "llm.model=/no/such/model can't be loaded"),
        (f"text.model={ROOT / 'prompts'}", "text.model="),
        ("lora.targets=nothing", "lora.targets"),
        ("trackers=nothing", "not installed"),
    ],
)
def test_bad_input_exits_2_before_anything_is_written(higpt, quick, tmp_path, setting, message):
    status, out, error = higpt("train", *quick, f"output_dir={tmp_path / 'run'}", setting)
    assert (status, out) == (2, "") and message in error and "Traceback" not in error
    assert not (tmp_path / "run").exists()


def test_a_config_file_is_located_by_line(higpt, tmp_path):
    (tmp_path / "recipe.yaml").write_text("seed: 1\nlora:\n  rnak: 4\n")
    status, _, error = higpt("train", "--config", tmp_path / "recipe.yaml")
    assert status == 2 and "recipe.yaml, line 3: unknown key 'lora.rnak'. Did you mean 'rank'?" in error


def test_a_run_fixes_its_settings(higpt, run, tmp_path):
    assert higpt("eval", run, "encoder.hidden=8")[0] == higpt("eval", tmp_path)[0] == 2


@pytest.mark.parametrize("recipe", sorted(shipped.RECIPES.glob("*.yaml")), ids=lambda path: path.name)
def test_every_recipe_loads(recipe):
    assert (load_config(recipe) == Config()) == (recipe.name == "default.yaml")
    assert f"--config recipes/{recipe.name}" in recipe.read_text()


def test_the_scripts_under_accelerate(quick, tmp_path):
    def call(*command):
        return subprocess.run(
            [sys.executable, *map(str, command)], cwd=ROOT, capture_output=True, text=True, check=True
        ).stdout

    out = call(
        "-m", "accelerate.commands.launch", "--num_processes=1", "recipes/train.py", *quick, f"output_dir={tmp_path}"
    )
    assert "zero_shot_edges" in out
    before = json.loads((tmp_path / "report.json").read_text())["rows"]
    assert "Passed" in call("eval/check_leakage.py", tmp_path)
    assert "few_shot (5)" in call("eval/run_eval.py", tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["rows"] == before


def test_the_wheel_carries_what_a_run_needs(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert {path.name.partition("-")[0] for path in (tmp_path / "site").iterdir()} == {"higpt_kit"}
    code = (
        "from higpt_kit import shipped; from higpt_kit.cli.main import main; "
        "assert 'site' in shipped.ROOT.parts; main('instructions', 'tune.examples=10')"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert len(done.stdout.splitlines()) == 10


def test_every_command_has_an_example_that_parses():
    for name, parser in build_parser()[1].items():
        words = parser.epilog.split(" > ")[0].split()
        assert words[1 : 2 + len(name)] == ["higpt", *name]
        parser.parse_intermixed_args(words[2 + len(name) :])


def test_help_and_info_load_no_heavy_library(graph_path):
    code = (
        f"import sys; from higpt_kit.cli.main import run; a = set(sys.modules); "
        f"run(['info', {str(graph_path)!r}]); print('numpy' in a, 'torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.endswith(
        "False False\n"
    )


def test_init(higpt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert higpt("init", ".")[0] == 0 and higpt("init", ".")[0] == 2
    Path("prompts/judge.jinja").write_text("Edited. {{ source.text }}")
    status, out, _ = higpt("instructions", "--config", "recipe.yaml", "tune.examples=10")
    assert status == 0 and out.count("Edited.") == 3

"""Two real CPU processes, started from the shipped Accelerate configs, against one process."""

import json
import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from higpt_kit import HiGPT, shipped
from tests.helpers import weights_of

SETTINGS = "tune.accumulation=2", "tune.steps=4", "checkpoint_seconds=0"


def launch(quick, folder, config=None, precision="no", *settings, stop=""):
    """What each process noted."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    (notes := folder / f"notes{stop}").mkdir()
    # One thread everywhere: Adam turns the rounding in a gradient that should be zero into whole steps.
    environment = {"NOTES": str(notes), "STOP_AT": stop, "HIGPT_CACHE": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
    environment |= {
        "PYTHON_CPU_COUNT": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo",
        "DS_ACCELERATOR": "cpu",
    }
    environment |= {"ACCELERATE_USE_CPU": "true"} if config == "multi_gpu" else {}
    environment |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}  # for ninja
    launcher = (
        f"-m accelerate.commands.launch --main_process_ip 127.0.0.1 --main_process_port {port} --mixed_precision "
        f"{precision}"
    )
    start = [*launcher.split(), "--config_file", shipped.RECIPES / "accelerate" / f"{config}.yaml"] if config else []
    command = [
        *start,
        Path(__file__).with_name("watched_train.py"),
        *quick,
        *SETTINGS,
        *settings,
        f"output_dir={folder / 'run'}",
    ]
    done = subprocess.run(
        [sys.executable, *command], env=os.environ | environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0 and done.stdout.count("The graph heads") == (not stop), done.stderr[-6000:]
    return [[json.loads(line) for line in path.read_text().splitlines()] for path in sorted(notes.iterdir())]


def trained_on(notes):
    """Each step's prompts, over all the processes."""
    steps = {}
    for own in notes:
        step = None
        for name, found in own:
            step = found if name == "_step" else step
            if name == "forward" and step is not None:
                steps.setdefault(step, []).extend(found)
    return {step: sorted(prompts) for step, prompts in steps.items()}


def losses(folder):
    return [step["answer"] for step in json.loads((folder / "run" / "history.json").read_text())["tune"]]


@pytest.fixture(scope="module")
def alone(quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    return folder, launch(quick, folder)


needs_deepspeed = pytest.mark.skipif(not find_spec("deepspeed"), reason="DeepSpeed is not installed")


@pytest.mark.parametrize(
    "config", ["multi_gpu", *(pytest.param(f"zero{stage}", marks=needs_deepspeed) for stage in (2, 3))]
)
def test_two_processes_learn_what_one_does_across_a_resume(alone, quick, tmp_path, config):
    first = launch(quick, tmp_path, config, stop="2")
    # DDP must ignore a launcher's mixed precision: fp16 would train with no loss scaler.
    second = launch(quick, tmp_path, config, "fp16" if config == "multi_gpu" else "no")
    assert len(first) == 2 and trained_on(second) | trained_on(first) == trained_on(alone[1])
    assert losses(tmp_path) == pytest.approx(losses(alone[0]), rel=1e-3)
    torch.testing.assert_close(weights_of(tmp_path / "run"), weights_of(alone[0] / "run"), atol=1e-3, rtol=0)
    one, two = ((folder / "run" / "predictions.jsonl").read_text().splitlines() for folder in (alone[0], tmp_path))
    assert len(one) == len(two)
    assert [any(name == "_row" for name, _ in own) for own in first] == [True, False]
    written = [path for own in first for name, path in own if name == "atomic"]
    assert len(written) == len(set(written)) == 2  # the edges and the vectors, which both processes then map
    assert all({path for name, path in own if name == "_open"} == set(written) for own in first)
    here, there = (
        HiGPT.from_pretrained(folder / "run", engine="llm").classify("p1") for folder in (alone[0], tmp_path)
    )
    assert here.scores == pytest.approx(there.scores, abs=0.01)


@needs_deepspeed
def test_zero3_in_bf16_with_gradient_checkpointing(alone, quick, tmp_path):
    launch(
        quick,
        tmp_path,
        "zero3",
        "bf16",
        "precision=bf16",
        "llm.gradient_checkpointing=true",
        "adapt.steps=1",
        "eval.shots=[1]",
    )
    assert losses(tmp_path) == pytest.approx(losses(alone[0]), rel=0.1)

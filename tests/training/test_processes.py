"""Two real CPU processes, started from the shipped Accelerate configs, against one process."""

import json
import os
import runpy
import socket
import subprocess
import sys
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import psutil
import pytest
import torch

from higpt_kit import HiGPT, shipped
from higpt_kit.cli.threads import use_all_cores
from tests.helpers import weights_of
from tests.training.forked import run_forked

SETTINGS = "tune.accumulation=2", "tune.steps=4", "checkpoint_seconds=0"


def fork_ranks(args):
    """In place of torchrun, which would start each rank in a new interpreter."""

    def rank(number):
        os.environ.update(RANK=str(number), LOCAL_RANK=str(number), WORLD_SIZE=size, LOCAL_WORLD_SIZE=size)
        os.environ.update(MASTER_ADDR=args.master_addr, MASTER_PORT=args.master_port)
        sys.argv = [args.training_script, *args.training_script_args]
        runpy.run_path(args.training_script, run_name="__main__")

    size = args.nproc_per_node
    ranks = [get_context("fork").Process(target=rank, args=[number]) for number in range(int(size))]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join(250)
        process.kill()
    sys.exit(any(process.exitcode != 0 for process in ranks))


def as_python(command, environment, log):
    """What `python COMMAND > LOG` does, in this process."""
    import torch.distributed.run
    from accelerate.commands.launch import main as launcher

    os.environ.update(environment)
    torch.set_num_threads(1)
    torch.distributed.run.run = fork_ranks
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if command[0] == "-m":
        sys.argv = command[1:]
        launcher()
    else:
        sys.argv = command
        runpy.run_path(command[0], run_name="__main__")


def launch(quick, folder, config=None, precision="no", *settings, stop="", torchrun=False):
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
    command = list(map(str, command))
    environment = os.environ | environment
    log = folder / f"log{stop}"
    if torchrun:
        with log.open("a") as file:
            status = subprocess.call([sys.executable, *command], env=environment, stdout=file, stderr=file, timeout=600)
    else:
        status = run_forked(as_python, command, environment, log)
    assert status == 0 and log.read_text().count("The graph heads") == (not stop), log.read_text()[-6000:]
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


@pytest.mark.parametrize(
    ("given", "threads"),
    [
        ({"OMP_NUM_THREADS": "1", "ACCELERATE_MIXED_PRECISION": "no"}, "8"),
        ({"OMP_NUM_THREADS": "1", "ACCELERATE_MIXED_PRECISION": "no", "LOCAL_WORLD_SIZE": "2"}, "4"),
        ({"OMP_NUM_THREADS": "3", "ACCELERATE_MIXED_PRECISION": "no"}, "3"),
        ({"OMP_NUM_THREADS": "1"}, "1"),
    ],
)
def test_launched_processes_share_the_cores(monkeypatch, given, threads):
    monkeypatch.setattr(os, "environ", dict(given))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 16)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 8)
    use_all_cores()
    assert os.environ["OMP_NUM_THREADS"] == threads


@pytest.fixture(scope="module")
def alone(quick, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    return folder, launch(quick, folder)


needs_deepspeed = pytest.mark.skipif(not find_spec("deepspeed"), reason="DeepSpeed is not installed")


@pytest.mark.parametrize(
    "config", ["multi_gpu", *(pytest.param(f"zero{stage}", marks=needs_deepspeed) for stage in (2, 3))]
)
def test_two_processes_learn_what_one_does_across_a_resume(alone, quick, tmp_path, config):
    first = launch(quick, tmp_path, config, stop="2", torchrun=config == "multi_gpu")
    # DDP must ignore a launcher's mixed precision: fp16 would train with no loss scaler.
    second = launch(quick, tmp_path, config, "fp16" if config == "multi_gpu" else "no")
    assert len(first) == 2 and trained_on(second) | trained_on(first) == trained_on(alone[1])
    assert losses(tmp_path) == pytest.approx(losses(alone[0]), rel=1e-3)
    torch.testing.assert_close(weights_of(tmp_path / "run"), weights_of(alone[0] / "run"), atol=1e-3, rtol=0)
    one, two = ((folder / "run" / "predictions.jsonl").read_text().splitlines() for folder in (alone[0], tmp_path))
    assert len(one) == len(two)
    assert [any(name == "_database" for name, _ in own) for own in first] == [True, False]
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

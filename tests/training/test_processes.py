import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.helpers import weights_of


def test_two_processes_learn_what_one_does(run, quick, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port} recipes/train.py"
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    # As many threads as here: Adam turns the rounding in a gradient that should be zero into whole steps.
    environment |= {"OMP_NUM_THREADS": str(torch.get_num_threads()), "OMP_WAIT_POLICY": "PASSIVE"}
    command = [sys.executable, *launch.split(), *quick, f"output_dir={tmp_path}"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0 and done.stdout.count("The graph heads") == 1, done.stderr
    one, two = (
        [step["answer"] for step in json.loads((folder / "history.json").read_text())["tune"]]
        for folder in (run, tmp_path)
    )
    assert two == pytest.approx(one, rel=1e-3)
    torch.testing.assert_close(weights_of(tmp_path), weights_of(run), atol=2e-3, rtol=0)
    assert len((tmp_path / "predictions.jsonl").read_text().splitlines()) == len(
        (run / "predictions.jsonl").read_text().splitlines()
    )

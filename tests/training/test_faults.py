"""Killed runs, full disks and damaged files: a clear message, and no finished work lost."""

import json
import os
import random
import resource
import signal
import sys
import threading
import time
from functools import partialmethod
from pathlib import Path

import numpy as np
import pytest
import torch

from higpt_kit import InputError, load_graph, mapped
from higpt_kit.cli.main import run as command
from higpt_kit.config import load_config
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.runs import workspace
from higpt_kit.training.loop import Loop
from tests.helpers import same_weights, triples
from tests.training.forked import run_forked


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def child(arguments, cache, threads, fault, amount, log):
    os.environ["HIGPT_CACHE"], sys.stderr = cache, Path(log).open("w")  # noqa: SIM115
    torch.set_num_threads(threads)
    if fault == "after seconds":  # of a step's start
        step = Loop._step
        Loop._step = lambda *given: threading.Timer(amount, die).start() or step(*given)
    elif fault == "in a save":
        write, saves = Path.write_bytes, iter(range(amount, -1, -1))
        Path.write_bytes = lambda path, data: (
            write(path, data) if next(saves) else die(write(path, data[: len(data) // 2]))
        )
    elif fault == "in publishing":
        move, moves = Path.replace, iter(range(amount, -1, -1))
        Path.replace = lambda path, to: (
            die() if path.parent.name == "finished" and to.parent != path.parent and not next(moves) else move(path, to)
        )
    elif fault == "in the report":
        Path.replace = (lambda move: lambda path, to: die() if to.name == "report.html" else move(path, to))(
            Path.replace
        )
    elif fault == "full disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (amount, amount))
    status = command(arguments)
    sys.stderr.flush()
    os._exit(status)


@pytest.fixture
def attempt(run, quick, tmp_path):
    """Run the same command in a process of its own; give its exit status and standard error."""
    arguments = ["train", *quick, f"output_dir={tmp_path / 'run'}", "checkpoint_seconds=0"]

    def call(fault=None, amount=0):
        given = arguments, os.environ["HIGPT_CACHE"], torch.get_num_threads(), fault, amount, str(tmp_path / "log")
        return run_forked(child, *given), (tmp_path / "log").read_text()

    return call


def test_twenty_kills_change_no_weight(attempt, run, tmp_path):
    draw = random.Random(0)
    faults = [
        ("in a save", draw.randint(0, 1)) if number % 2 else ("after seconds", draw.uniform(0, 0.008))
        for number in range(17)
    ]
    for fault in [*faults, ("in publishing", 2), ("in publishing", 7), ("in the report", 0)]:
        assert attempt(*fault)[0] == -signal.SIGKILL, fault
    assert attempt()[0] == 0 and same_weights(run, tmp_path / "run")
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == sorted(
        path.name for path in run.iterdir() if path.name not in ("on", "ablation.json")
    )


def test_a_stop_between_stages_changes_no_weight(train, run, tmp_path, monkeypatch):
    fit = Loop.fit

    def fit_or_stop(loop, name, stage):
        return sys.exit(name) if stage.name == name else fit(loop, stage)

    for name in ("pretrain", "align", "tune"):
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match=name):
            patch.setattr(Loop, "fit", partialmethod(fit_or_stop, name))
            train(f"output_dir={tmp_path}")
    assert same_weights(run, train(f"output_dir={tmp_path}"))


def test_a_full_disk(attempt, run, tmp_path):
    for size in (20_000, 300_000):
        status, error = attempt("full disk", size)
        assert status == 2 and "Finished work is intact" in error and "Traceback" not in error
    assert (tmp_path / "run" / "in-progress" / "evidence.safetensors").exists()
    assert attempt()[0] == 0 and same_weights(run, tmp_path / "run")


def test_a_diverged_stage_is_retried_alone(train, run, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="The tune stage diverged"):
        train(f"output_dir={tmp_path}", "tune.learning_rate=1e30", "checkpoint_seconds=0")
    taken, step = set(), Loop._step
    monkeypatch.setattr(Loop, "_step", lambda self, stage, *rest: taken.add(stage.name) or step(self, stage, *rest))
    assert same_weights(run, train(f"output_dir={tmp_path}")) and taken == {"tune"}


@pytest.mark.parametrize("advice", ["text.learning_rate=2e-5", "precision=bf16 overwrite=true text.learning_rate=2e-5"])
def test_the_advice_after_the_text_stage_diverges_is_accepted(train, tmp_path, monkeypatch, advice):
    settings = f"output_dir={tmp_path}", "text.steps=4"
    with pytest.raises(InputError, match=r"Lower text.learning_rate and run again.*precision=fp32 overwrite=true"):
        train(*settings, "text.learning_rate=1e30")
    monkeypatch.setattr(Loop, "_step", lambda _, stage, *rest: sys.exit(f"{stage.name} step {rest[-1]}"))
    with pytest.raises(SystemExit, match="text step 0"):
        train(*settings, *advice.split())


def test_a_run_that_finished_meanwhile_is_not_overwritten(run, quick):
    claim = workspace.claimed(run, load_config(None, quick), json.loads((run / "run.json").read_text())["data"], False)
    with pytest.raises(InputError, match="holds a finished run"), claim:
        pass


def test_truncated_caches(encoder, graph_path, tmp_path, monkeypatch):
    monkeypatch.setenv("HIGPT_CACHE", str(tmp_path))
    own, texts = TextEncoder(encoder.ref, encoder.device, encoder.dtype), [f"text {n}" for n in range(500)]
    own.encode(texts)
    os.truncate(own.cache.path, own.cache.path.stat().st_size // 2)
    with pytest.raises(InputError, match="It is only a cache"):
        own.encode(texts)
    plain = triples(load_graph(graph_path))
    monkeypatch.setattr(mapped, "LARGE", 0)
    assert isinstance(load_graph(graph_path).edges.source.base, np.memmap)
    os.truncate(next(tmp_path.glob("arrays/*/target.npy")), 200)
    assert triples(load_graph(graph_path)) == plain


def test_mapped_arrays_follow_their_inputs_and_old_ones_go(tmp_path, monkeypatch):
    monkeypatch.setenv("HIGPT_CACHE", str(tmp_path))
    built = []
    for number in [0, 0, *range(1, 10)]:
        found = mapped.mapped(
            mapped.LARGE, lambda n=number: [bytes(n)], lambda n=number: built.append(n) or {"x": np.full(3, n)}
        )
        assert found["x"][0] == number
        time.sleep(0.01)
    assert built == list(range(10)) and len(list(tmp_path.glob("arrays/*/x.npy"))) == 8

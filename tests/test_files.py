"""Text files, scratch files after a kill, and the cache's locks."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np
import pytest

from higpt_kit import InputError, mapped
from higpt_kit.files import atomic, read_text, require_new, scratch_folder, write_text

# A command that stops halfway through an output and a temporary file, until it is sent a line.
HALFWAY = """
import sys
from pathlib import Path
from select import select
from higpt_kit import files
from higpt_kit.cli import main

def halfway(arguments):
    with files.scratch_folder() as temporary, files.atomic(Path(arguments[0])) as scratch:
        (temporary / "download").write_text("half")
        scratch.write_text("theirs")
        print("writing", flush=True)
        while not select([sys.stdin], [], [], 0.05)[0]:  # Python can miss a signal that just precedes a blocking read
            pass

main.run = halfway
main.main()
"""


@contextmanager
def writing(path):
    command = [sys.executable, "-c", HALFWAY, path]
    environment = os.environ | {"TMPDIR": str(path.parent)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True) as job:
        assert job.stdout.readline() == "writing\n"
        yield job


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_gives_the_encoding(tmp_path, encoding):
    text = "name: Zoë 上海\nnext: 🙂\n"
    (tmp_path / "a").write_bytes(f"\ufeff{text}".encode(encoding))
    assert read_text(tmp_path / "a") == text
    (tmp_path / "a").write_bytes(f"\ufeff{text}".encode(encoding) + b"\xdc\xdc")
    with pytest.raises(InputError, match=r"line 3: the text is not UTF-(8|16)\."):
        read_text(tmp_path / "a")


def test_a_terminated_command_leaves_nothing(tmp_path):
    with writing(tmp_path / "out") as job:
        job.terminate()
        assert job.wait(30) == 128 + signal.SIGTERM
    assert not names(tmp_path)


def test_the_next_write_clears_what_a_kill_left_and_nothing_else(tmp_path):
    with writing(tmp_path / "out") as job:
        job.kill()
    assert len(names(tmp_path)) == 2
    own = {".2024.out", ".higpt-scratch-notes"}
    for name in own:
        write = tmp_path / name / "content"
        write.parent.mkdir()
        write.write_text("the user's")
    write_text(tmp_path / "out", "ours")
    assert names(tmp_path) == {"out", *own}
    assert all((tmp_path / name / "content").exists() for name in own)


def test_a_folder_that_holds_only_a_dead_job_s_scratch_counts_as_new(tmp_path):
    with writing(tmp_path / "out") as job:
        with pytest.raises(InputError, match="exists"):
            require_new(tmp_path)
        job.kill()
    require_new(tmp_path)


def test_live_jobs_keep_their_scratch_files(tmp_path):
    with writing(tmp_path / "theirs") as job, atomic(tmp_path / "outer") as scratch:
        scratch.write_text("outer")
        with scratch_folder(tmp_path):
            write_text(tmp_path / "inner", "inner")
        job.communicate("\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        name: name for name in ("theirs", "outer", "inner")
    }


def test_only_a_job_that_wants_the_same_arrays_waits_for_a_build(tmp_path, monkeypatch):
    monkeypatch.setenv("HIGPT_CACHE", str(tmp_path))
    started = Event()
    release = Event()
    built = []

    def arrays(key):
        def build():
            built.append(key)
            if key == 0:
                started.set()
                release.wait(60)
            return {"x": np.full(3, key)}

        return mapped.mapped(mapped.LARGE, lambda: [bytes([key])], build)["x"][0]

    with ThreadPoolExecutor(3) as pool:
        slow = [pool.submit(arrays, 0) for _ in range(2)]
        started.wait()
        try:
            assert [pool.submit(arrays, key).result(20) for key in range(1, 12)] == list(range(1, 12))
        finally:
            release.set()
    assert [job.result() for job in slow] == [0, 0]
    assert built == list(range(12))
    assert len(list(tmp_path.glob("arrays/*/x.npy"))) == 8
    assert len(names(tmp_path / "arrays")) == 2 * 8 + 1  # each set with its lock, and the lock of eviction

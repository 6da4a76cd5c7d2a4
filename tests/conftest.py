import os

import pytest
import torch
from hypothesis import settings

from higpt_kit.config import load_config
from higpt_kit.features.text_encoder import TextEncoder
from higpt_kit.pipeline.main_job import train_and_evaluate
from higpt_kit.pretrained import resolve
from higpt_kit.progress import log
from tests.helpers import make_encoder, make_llm, social, write_graph

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

QUICK = (
    "encoder.hidden=16 encoder.rank=4 evidence.steps=12 evidence.episodes=6 evidence.edges=60 evidence.batch_size=32 "
    "pretrain.steps=6 pretrain.batch_size=8 align.steps=4 tune.steps=6 tune.batch_size=4 tune.validation=8 "
    "eval.questions=90 eval.llm_questions=12 eval.ranked=9 eval.draws=2 precision=fp32"
)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["HIGPT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def encoder_path(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("text"))


@pytest.fixture(scope="session")
def llm_path(tmp_path_factory):
    return make_llm(tmp_path_factory.mktemp("llm"))


@pytest.fixture(scope="session")
def encoder(encoder_path):
    return TextEncoder(resolve("text.model", str(encoder_path)), torch.device("cpu"), torch.float32)


@pytest.fixture(scope="session")
def graph_path(tmp_path_factory):
    return write_graph(tmp_path_factory.mktemp("graphs") / "social", **social())


@pytest.fixture(scope="session")
def quick(encoder_path, llm_path, graph_path):
    """Settings for a run of a few seconds."""
    return [*QUICK.split(), f"text.model={encoder_path}", f"llm.model={llm_path}", f"graph={graph_path}"]


@pytest.fixture(scope="session")
def train(quick, tmp_path_factory):
    def run(*overrides):
        folder = tmp_path_factory.mktemp("run") / "run"
        return train_and_evaluate(load_config(None, [*quick, f"output_dir={folder}", *overrides]))[0]

    return run


@pytest.fixture(scope="session")
def run(train):
    return train()


@pytest.fixture
def higpt(capsys):
    """Run a command; give its exit status, standard output and standard error."""
    from higpt_kit.cli.main import run as command

    def call(*arguments):
        capsys.readouterr()
        return command([str(argument) for argument in arguments]), *capsys.readouterr()

    yield call
    log.handlers.clear()  # they hold this test's standard error

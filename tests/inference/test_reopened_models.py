"""A run reopens its pretrained models as they were in training."""

import shutil

import numpy as np
import pytest
import torch

from higpt_kit.errors import InputError
from higpt_kit.runs.loading import load_model
from higpt_kit.runs.run_folder import Run


def test_by_default_the_llm_answers_in_fp32(run):
    assert load_model(Run.open(run, ["precision=auto"])).language().model.lm.dtype == torch.float32


@pytest.mark.parametrize("steps", [0, 1])
def test_a_run_keeps_its_prefix(train, steps):
    run = train("text.prefix=oven ", f"text.steps={steps}", "eval.llm_questions=0")
    encoder = load_model(Run.open(run)).encoder
    expected = encoder.model.encode(["oven soup"], prompt="", normalize_embeddings=True)
    np.testing.assert_allclose(encoder.encode(["soup"]), expected, atol=1e-3)


def test_a_changed_model_folder_is_refused(run, llm_path, tmp_path):
    changed = shutil.copytree(llm_path, tmp_path / "llm")
    (changed / "chat_template.jinja").write_text("another template")
    with pytest.raises(InputError, match="is not the model that the run was trained with"):
        _ = load_model(Run.open(run, [f"llm.model={changed}"])).language()

"""Each family against its own `forward(input_ids)`, with prompts on both sides of any window."""

import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoTokenizer

from higpt_kit.config import LoraSettings
from higpt_kit.errors import InputError
from higpt_kit.instructions.chat import Chat
from higpt_kit.instructions.prompt import STATE, VERDICT, Prompt
from higpt_kit.models.llm.causal_lm import PACKED_FAMILIES, ordinary_token, require_usable
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.llm.lora import add_lora, fuse_lora
from higpt_kit.pretrained import scoring_dtype
from tests.helpers import make_llm
from tests.models.tiny_lms import FAMILIES, VOCABULARY, WINDOW, tiny_lm

ANSWERS = [(20, 21, 2), (20, 22, 2), (30, 2)]


def prompts():
    """Two short and two long ones, which share their starts."""
    rng = np.random.default_rng(0)
    shared = rng.integers(3, VOCABULARY, 3 * WINDOW).tolist()
    return [
        Prompt((*shared[:length], last, STATE, 9), ANSWERS, np.zeros((1, 4), "f"), np.ones(3) / 3)
        for length in (WINDOW - 5, 3 * WINDOW)
        for last in (11, 12)
    ]


def adapted(family, dtype=torch.float32):
    lm = tiny_lm(family, dtype)
    require_usable(lm, family)
    lm = add_lora(lm, LoraSettings())
    for name, value in lm.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(value, std=0.05)
    return lm.eval()


@torch.no_grad()
def own_log_probabilities(lm, prompt, said):
    tokens = [ordinary_token(lm) if token == STATE else token for token in prompt.tokens + said]
    return lm(input_ids=torch.tensor([tokens]), use_cache=False).logits[0, -1].log_softmax(dim=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_and_losses_are_the_models_own(family):
    lm = adapted(family)
    firsts = [own_log_probabilities(lm, prompt, ()) for prompt in prompts()]
    seconds = [own_log_probabilities(lm, prompt, (20,)) for prompt in prompts()]
    model = GraphLLM(lm, 4).eval()
    fuse_lora(lm)
    # A graph token that is a word's embedding must be read as that word.
    with torch.no_grad():
        model.projector.centre.copy_(model.embed([ordinary_token(lm)])[0])
        model.projector.linear.bias.zero_()
    for scores, first, second in zip(model.score(prompts()), firsts, seconds, strict=True):
        start = first[[20, 30]].log_softmax(dim=0)
        expected = [*(start[0] + second[[21, 22]].log_softmax(dim=0)), start[1]]
        np.testing.assert_allclose(scores, expected, atol=1e-4)
    for part in (slice(0, 2), slice(2, 4)):
        batch = [(Prompt(each.tokens, [(20, 21)], each.states, np.ones(1)), 0) for each in prompts()[part]]
        losses = [-(first[20] + second[21]) / 2**0.5 for first, second in zip(firsts[part], seconds[part], strict=True)]
        assert model(batch)["answer"].item() == pytest.approx(np.mean(losses), abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_in_bf16_every_trained_weight_gets_a_gradient(family):
    """DDP waits for each one."""
    model = GraphLLM(adapted(family, torch.bfloat16), 4).train()
    fuse_lora(model.lm)
    model([(prompt, 0) for prompt in prompts()[:2]])["answer"].backward()
    assert [name for name, value in model.named_parameters() if value.requires_grad and value.grad is None] == []
    assert model.projector.linear.bias.grad.any()
    assert model.packs == (family in PACKED_FAMILIES)


def test_the_docs_list_the_tested_families():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
    packed, unpacked = (re.search(rf"^\| {row} \|(.*)", page, re.M)[1] for row in ("packed", "unpacked"))
    assert set(re.findall(r"`(\w+)`", packed)) == PACKED_FAMILIES <= FAMILIES.keys()
    assert set(re.findall(r"`(\w+)`", unpacked)) == FAMILIES.keys() - PACKED_FAMILIES


def test_a_model_that_sees_ahead_is_refused_before_training(train, tmp_path):
    with pytest.raises(InputError, match="is not causal"):
        train(f"llm.model={make_llm(tmp_path / 'llm', 'bert')}", f"output_dir={tmp_path / 'run'}")
    assert not (tmp_path / "run").exists()


def test_named_targets_skip_the_vision_tower():
    lm = add_lora(tiny_lm("gemma3"), LoraSettings(targets=("q_proj",)))
    trained = [name for name, value in lm.named_parameters() if value.requires_grad]
    assert len(trained) == 4 and all("language_model" in name for name in trained)


@torch.no_grad()
def test_the_fast_adapter_can_be_disabled_and_merged():
    tokens = torch.tensor([[5, 6, 7]])
    with torch.enable_grad():
        lm = adapted("llama")
    base = tiny_lm("llama")(tokens).logits
    tuned = lm(tokens).logits
    assert (tuned - base).abs().max() > 0.1
    fuse_lora(lm)
    with lm.disable_adapter():
        torch.testing.assert_close(lm(tokens).logits, base)
    lm.merge_adapter()
    torch.testing.assert_close(lm(tokens).logits, tuned, atol=1e-4, rtol=0)


def test_by_default_a_prompt_scores_the_same_in_any_company():
    model = GraphLLM(tiny_lm("llama", scoring_dtype("auto")), 4).eval()
    alone = [model.score([prompt])[0] for prompt in prompts()]
    np.testing.assert_allclose(model.score(prompts()[::-1])[::-1], alone, atol=1e-5)


def test_no_float64_reaches_the_device():
    """Apple's MPS has none."""
    dtypes = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **(kwargs or {}))
            dtypes.add(getattr(result, "dtype", None))
            return result

    model = GraphLLM(adapted("llama"), 4)
    prompt = Prompt((5, STATE, VERDICT, 6), ANSWERS, np.zeros((1, 4), "f"), np.ones(3) / 3)
    with Watch():
        model([(prompt, 0)])["answer"].backward()
        model.score([prompt])
    assert torch.float32 in dtypes and torch.float64 not in dtypes


def test_a_template_that_writes_the_date_gives_the_same_prompt_on_any_day(llm_path):
    tokenizer = AutoTokenizer.from_pretrained(llm_path)
    tokenizer.chat_template = "{{ strftime_now('%Y') }}" + tokenizer.chat_template
    assert str(datetime.now().year) in tokenizer.apply_chat_template([{"role": "user", "content": ""}], tokenize=False)
    assert tokenizer.decode(Chat(tokenizer).head).startswith("2024")

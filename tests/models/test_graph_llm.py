import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from higpt_kit.instructions.prompt import STATE, VERDICT, Prompt
from higpt_kit.models.llm.graph_llm import GraphLLM
from higpt_kit.models.llm.packing import pack
from higpt_kit.pretrained import load_causal_lm, resolve
from tests.helpers import make_llm


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple), min_size=1, max_size=12),
    st.integers(0, 20),
)
def test_a_packed_token_sees_its_own_sequence_alone(sequences, room):
    packed = []
    for tree in pack(sequences, room):
        assert len(tree.tokens) == len(
            {sequences[number][:end] for number in tree.paths for end in range(1, len(sequences[number]) + 1)}
        )
        for number, path in tree.paths.items():
            packed.append(number)
            for position, place in enumerate(path):
                assert tuple(tree.tokens[tree.sees[place]]) == sequences[number][: position + 1]
                assert tree.positions[place] == position
    assert sorted(packed) == list(range(len(sequences)))


def load(tmp_path, kind):
    return GraphLLM(load_causal_lm(resolve("llm.model", str(make_llm(tmp_path, kind))), torch.float32), hidden=4).eval()


def prompts():
    rng, answers = np.random.default_rng(0), [(20, 21, 2), (20, 22, 2), (30, 2), (20, 2)]
    return [
        Prompt(
            (5, 6, 7, last, STATE, 9, STATE, VERDICT, 10),
            answers,
            rng.normal(size=(2, 4)).astype("f"),
            rng.dirichlet(np.ones(4)),
        )
        for last in (11, 12, 11)
    ]


def next_token(model, prompt, said):
    """Log-probabilities from one plain forward pass."""
    vectors, states = [], iter(model.projector(torch.tensor(prompt.states)))
    for token in prompt.tokens + said:
        vectors.append(
            next(states)
            if token == STATE
            else model._verdicts([prompt])[0]
            if token == VERDICT
            else model.embed([token])[0]
        )
    return model.lm(inputs_embeds=torch.stack(vectors)[None]).logits[0, -1].log_softmax(dim=0)


@pytest.mark.parametrize(("kind", "packs"), [("llama", True), ("gpt2", True), ("bloom", False)])
@torch.no_grad()
def test_scores_and_loss_equal_plain_passes(tmp_path, kind, packs):
    model = load(tmp_path, kind)
    assert model.packs == packs
    for prompt, scores in zip(prompts(), model.score(prompts()), strict=True):
        first, second = (
            next_token(model, prompt, ())[[20, 30]].log_softmax(0),
            next_token(model, prompt, (20,))[[21, 22, 2]].log_softmax(0),
        )
        np.testing.assert_allclose(
            scores, [first[0] + second[0], first[0] + second[1], first[1], first[0] + second[2]], atol=1e-4
        )
    # The answer and its end token, and nothing of the prompt.
    expected = [
        -(next_token(model, prompt, ())[30] + next_token(model, prompt, (30,))[2]) / 2**0.5 for prompt in prompts()
    ]
    assert model([(prompt, 2) for prompt in prompts()])["answer"] == pytest.approx(np.mean(expected), abs=1e-4)


def test_bf16_packs_and_scores_alike_before_and_after_a_training_pass(tmp_path):
    model = GraphLLM(load_causal_lm(resolve("llm.model", str(make_llm(tmp_path, "llama"))), torch.bfloat16), 4).eval()
    batch, before = [(prompt, 2) for prompt in prompts()], model.score(prompts())
    loss = model(batch)["answer"]
    assert model.packs and model.lm.config._attn_implementation == "eager"
    with torch.no_grad():
        assert model(batch)["answer"].item() == pytest.approx(loss.item(), rel=0.02)
    np.testing.assert_array_equal(model.score(prompts()), before)


def test_every_graph_token_reaches_the_model(tmp_path):
    model, prompt = load(tmp_path, "llama"), prompts()[0]
    changed = [
        Prompt(prompt.tokens, prompt.answers, prompt.states + np.eye(2, dtype="f")[:, [row]], prompt.belief)
        for row in (0, 1)
    ]
    changed.append(Prompt(prompt.tokens, prompt.answers, prompt.states, prompt.belief[::-1]))
    original, *others = model.score([prompt, *changed])
    assert all(np.abs(scores - original).max() > 1e-3 for scores in others)
